"""Sensors that another package adds."""

import re
from pathlib import Path

import pytest

from support import sysfs
from support.folder import REPOSITORY, command
from support.readings import steady_power
from wattmark import doctor
from wattmark.errors import UserError
from wattmark.records.trace import read_trace
from wattmark.sensors.machine import probe

ENTRY = {"sensors": "lab = {module}:find_sensors"}
METERS = """
import time
from wattmark.records.trace import Reading
from wattmark.sensors.base import SensorInfo

class Meter:
    def __init__(self, name, kind, watts, gpus=()):
        self.info, self.watts = SensorInfo(name, kind, gpus), watts

    def read(self, with_counter):
        return Reading(time.time(), power_w=self.watts * 1)

def find_sensors(sysfs, gpus):
    return [Meter(*meter) for meter in %r], []
"""
SOCKETS = [("socket0", "package", 70), ("socket1", "package", 80)]
CARDS = [("card0", "gpu", 110, (0,)), ("card1", "gpu", 120, (1,))]


def measured(rapl_w=None):
    """With the first GPU in use, if there is one."""
    zone = sysfs.rapl_zone("intel-rapl:0", "package-0") if rapl_w is not None else None
    machine = probe()

    def count(time_s):
        if zone:
            sysfs.write(zone, energy_uj=round(rapl_w * 1e6 * time_s))

    return steady_power(machine, machine.node.devices[:1], before_reading=count)


@pytest.mark.parametrize("rapl_w", [None, 0], ids=["no RAPL", "RAPL is stuck"])
def test_a_plugin_stands_in_for_rapl_and_is_named(install, rapl_w):
    install(METERS % [*SOCKETS, ("memory", "dram", 10)], **ENTRY)
    sysfs.amd_node(2)
    found = measured(rapl_w)
    assert (found.power.node_w, found.power.scope, found.flags) == (pytest.approx(360), "cpu+gpu", set())
    assert found.power.notes == ["The power includes sensors of the plugin lab."]


def test_nothing_is_counted_twice(install):
    install(METERS % [*SOCKETS, *CARDS, ("pdu", "node", 900)], **ENTRY)
    install(METERS % SOCKETS, "other-plugin", sensors="other = {module}:find_sensors")
    sysfs.amd_node(2)
    assert measured().power.node_sensors == ["gpu0", "gpu1", "lab:socket0", "lab:socket1"]
    found = measured(rapl_w=50)
    assert (found.power.node_w, found.power.gpus_in_use_w) == pytest.approx((250, 100))
    assert (found.power.whole_node_w, found.power.whole_node_meter) == (pytest.approx(900), "lab:pdu")
    assert {each.sensor: each.energy_j for each in found.energy}["lab:pdu"] == pytest.approx(9000)


def test_a_plugin_stands_in_for_all_gpus_if_one_has_no_power(install):
    install(METERS % CARDS, **ENTRY)
    (sysfs.amd_node(2)[1] / "power1_average").unlink()
    power = measured().power
    assert (power.node_w, power.gpus_in_use_w, power.scope) == (pytest.approx(230), pytest.approx(110), "gpu")


def test_a_plugins_cpu_is_not_added_to_an_apu(install):
    install(METERS % SOCKETS, **ENTRY)
    sysfs.amd_gpu(0, "0x74a0", power1_average=300 * 10**6)
    assert measured().power.node_w == pytest.approx(300)


@pytest.mark.parametrize(("watts", "why"), [(None, "TypeError"), (-5, "impossible"), (1e5, "impossible")])
def test_a_sensor_that_fails_costs_only_its_own_part(install, watts, why):
    install(METERS % [SOCKETS[0], ("socket1", "package", watts)], **ENTRY)
    sysfs.amd_node(1)
    power = measured().power
    assert (power.node_w, power.scope) == (pytest.approx(100), "gpu")
    assert any(note.startswith("No power from lab:socket1") and why in note for note in power.notes)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import not_installed", "ModuleNotFoundError"),
        ("find_sensors = 5", "not callable"),
        ("def find_sensors(sysfs, gpus): return [object()], []", "no attribute 'info'"),
        (METERS % [("pdu", "rack", 900)], "a kind from gpu, package, dram, node"),
        (METERS % [SOCKETS[0], SOCKETS[0]], "name of its own"),
        (METERS % CARDS[:1], "each GPU of the node once"),
        (METERS % [("card", "gpu", 100)], "each GPU of the node once"),
    ],
    ids=range(7),
)  # fmt: skip
def test_a_broken_plugin_is_named_with_its_package(install, source, cause):
    install(source, **ENTRY)
    sysfs.amd_node(2)
    with pytest.raises(UserError, match=rf"lab-plugin adds `lab`.*{cause}.*pip uninstall lab-plugin"):
        probe()


def test_doctor_shows_each_of_a_plugins_sensors(install, monkeypatch):
    install(METERS % [*SOCKETS, ("pdu", "node", 900), ("memory", "dram", None)], **ENTRY)
    monkeypatch.setattr("wattmark.runner.idle.IDLE_S", 0.5)
    found = {finding.text: finding.is_well for finding in doctor._sensors(probe())}
    assert [text for text, is_well in found.items() if is_well] == [
        "150 W now, from lab:socket0, lab:socket1 (scope cpu)",
    ]
    assert [text[:39] for text, is_well in found.items() if not is_well] == [
        "No power from lab:memory: reading it fa"
    ]


@pytest.mark.slow
def test_the_manuals_sensor_reaches_the_trace_and_the_tables(install, folder):
    manual = (REPOSITORY / "docs/extending.md").read_text()
    install(re.search(r"```python\n(# lab_wattmark/sockets.py.*?)```", manual, re.S)[1], **ENTRY)
    for index in (0, 1):
        sysfs.write(sysfs.root() / f"class/hwmon/hwmon{index}", name="lab_socket", power1_input=60_000_000)
    folder.configure(repeats=1, workloads={"job": command("sleep 2.5; echo rate: 600")})
    folder.run("--until", "tables")
    [row], [run] = folder.headlines("summary"), folder.runs()
    assert (float(row["power_w"]), row["power_scope"], float(row["per_watt"])) == pytest.approx(
        (120, "cpu", 5)
    )
    trace = read_trace(Path(run.folder, run.record.artefacts["trace"]))
    assert {reading.power_w for name in ("lab:hwmon0", "lab:hwmon1") for reading in trace[name]} == {60}
