"""The meters that need no config, and the CPU sensors that stand in for RAPL."""

import os
import time

import pytest

from meters.meter_support import acpi, cray, first_answer
from support import sysfs
from support.readings import steady_power
from wattmark.sensors.cray import find_counters
from wattmark.sensors.machine import probe
from wattmark.sensors.meter_config import Meter


def measured(before_reading=lambda time_s: None, **options):
    machine = probe()
    return steady_power(machine, machine.node.devices, before_reading=before_reading, **options)


def hsmp(*watts):
    for index, each in enumerate(watts):
        folder = sysfs.root() / f"class/hwmon/hwmon{index + 20}"
        sysfs.write(folder, name="amd_hsmp_hwmon", power1_input=each * 10**6, power1_cap=400 * 10**6)


@pytest.mark.parametrize(("duration_s", "method"), [(3, "instant"), (12, "counter")])
def test_cray_gives_the_node_and_stands_in_for_rapl(duration_s, method):
    cray()
    hsmp(70)
    sysfs.amd_node(2, power_w=200)
    found = measured(cray, duration_s=duration_s)
    power = found.power
    assert (power.whole_node_w, power.node_w, power.all_gpus_w) == pytest.approx((640, 530, 400))
    assert (power.whole_node_meter, power.scope, found.flags) == ("cray", "cpu+gpu", set())
    assert power.notes == ["RAPL gives no power here, so the CPU's is from HPE Cray's pm_counters."]
    assert found.energy[-1].method == method


def test_rapl_is_preferred_and_takes_no_other_sources_memory():
    def count(time_s):
        cray(time_s)
        sysfs.rapl_zone("intel-rapl:0", "package-0", round(80e6 * time_s))

    count(0)
    power = measured(count).power
    assert (power.node_w, power.whole_node_w) == pytest.approx((80, 640))
    assert power.node_sensors == ["package-0"]


def test_crays_counters_that_are_not_updated_give_nothing():
    cray()
    clock = iter([0, 0.5, 2, 2.1])
    node = find_counters(sysfs.root(), lambda: next(clock))[0]
    assert [node.read(True).power_w for _ in range(3)] == [640, 640, None]
    cray(2)
    assert node.read(True).power_w == 640


def test_hsmp_stands_in_for_rapl_that_only_root_can_read():
    for path, name in (("intel-rapl:0", "package-0"), ("intel-rapl:0:0", "dram")):
        (counter := sysfs.rapl_zone(path, name) / "energy_uj").unlink()
        counter.mkdir()
    hsmp(110, 130)
    power = measured().power
    assert (power.node_w, power.scope, power.whole_node_w) == (pytest.approx(240), "cpu", None)
    assert power.notes == [
        "RAPL gives no power here, so the CPU's is from amd_hsmp, which leaves out the memory."
    ]


def test_a_socket_with_no_power_leaves_the_cpu_missing():
    hsmp(110, 0)
    power = measured().power
    assert power.node_w is None
    assert any("hsmp:socket1" in note for note in power.notes)


def test_graces_socket_is_counted_once_and_none_of_its_meters_is_the_node():
    for index, (part, watts) in enumerate({"Module": 700, "Grace": 120, "CPU": 80, "SysIO": 5}.items()):
        acpi(index, watts, "device", power1_oem_info=f"{part} Power Socket 0", power1_average_interval=50)
    power = measured().power
    assert (power.node_w, power.node_sensors, power.whole_node_meter) == (
        pytest.approx(120),
        ["grace:socket0"],
        None,
    )
    assert "Grace's ACPI meters" in power.notes[0]


def node_meters(meter=None):
    return [sensor for sensor in probe(meter=meter).sensors if sensor.info.kind == "node"]


@pytest.mark.parametrize("below", ["", "device"])
def test_the_acpi_meter_is_found_in_either_place(below):
    acpi(3, 415, below, power1_average_interval=2000, power1_cap=900 * 10**6)
    [meter] = node_meters()
    assert (first_answer(meter), meter.info.averaging_s) == (pytest.approx(415), 2)


def test_acpi_meters_that_are_not_the_nodes_give_nothing():
    acpi(0, 20, power1_is_battery=1)
    assert node_meters() == []
    acpi(1, 0)
    assert "reads 0 W" in first_answer(*node_meters())
    acpi(2, 300)
    assert node_meters() == []
    assert any("several power meters" in note for note in probe().notes)


def test_firmware_that_hangs_holds_up_nothing():
    (file := acpi(0, 300) / "power1_average").unlink()
    os.mkfifo(file)  # reading it blocks
    [meter] = node_meters()
    with meter.polling():
        time.sleep(0.05)
        assert meter.read(True).error == "it does not answer"
    file.write_text("1")


def test_a_systems_meter_takes_the_place_of_those_that_are_found():
    cray()
    assert [each.info.name for each in node_meters(Meter(command="echo 5"))] == ["command"]
    assert node_meters(Meter()) == []
