import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import sysfs
from support.readings import steady_power
from wattmark.sensors import amd
from wattmark.sensors.machine import probe
from wattmark.study.series import hardware_conditions


def measure(environment=None, **window):
    machine = probe(environment)
    return steady_power(machine, machine.node.devices, **window)


def with_amdsmi(monkeypatch, ticks_a_second, key="energy_accumulator", first=10**9):
    """Returns the function that sets its clock."""
    now = {"s": 0}
    module = SimpleNamespace(
        AmdSmiException=OSError,
        amdsmi_init=lambda: None,
        amdsmi_get_processor_handle_from_bdf=lambda address: address,
        amdsmi_get_energy_count=lambda handle: {
            key: first + int(ticks_a_second * now["s"]),
            "counter_resolution": 15.3,
        },
    )
    monkeypatch.setitem(sys.modules, "amdsmi", module)
    return lambda time_s: now.update(s=time_s)


@pytest.mark.parametrize("files", [["power1_input"], ["power1_average"], ["power1_input", "power1_average"]])
def test_either_power_file(files):
    sysfs.amd_gpu(0, power1_cap=300_000_000, **dict.fromkeys(files, 215_000_000))
    assert measure().power.node_w == pytest.approx(215)
    (gpu,) = probe().node.gpus
    assert (gpu.power_limit_w, gpu.architecture, gpu.name) == (300, "gfx906", "AMD Instinct MI50/MI60")


def test_the_cap_is_no_reading():
    sysfs.amd_gpu(0, power1_cap=300_000_000)
    assert measure().power.node_w is None


@pytest.mark.parametrize("second_die", [{}, {"power1_average": "N/A"}, {"power1_average": 0}])
def test_an_mi250s_first_die_reports_the_card(second_die):
    for card, watts in enumerate([237, 230, 220, 235]):
        sysfs.amd_gpu(2 * card, "0x740c", power1_average=watts * 10**6)
        sysfs.amd_gpu(2 * card + 1, "0x740c", **second_die)
    whole = measure()
    assert (whole.power.node_w, whole.power.gpus_in_use_w, whole.flags) == (
        pytest.approx(922),
        pytest.approx(922),
        set(),
    )
    first = measure({"ROCR_VISIBLE_DEVICES": "0"})
    assert (first.power.gpus_in_use_w, first.flags) == (pytest.approx(237), {"shared_sensor"})
    assert measure({"ROCR_VISIBLE_DEVICES": "1"}).power.gpus_in_use_w is None


def test_a_second_die_alone_has_no_power():
    sysfs.amd_gpu(0, "0x740c")
    power = measure().power
    assert (power.node_w, power.gpus_in_use_w) == (None, None)


@pytest.mark.parametrize("key", ["energy_accumulator", "power"])
def test_the_amdsmi_counter(monkeypatch, key):
    sysfs.amd_gpu(0, power1_input=150_000_000)
    measured = measure(duration_s=1, before_reading=with_amdsmi(monkeypatch, 10_000_000, key))
    assert (measured.power.node_w, measured.energy[0].method) == (pytest.approx(153), "counter")


@pytest.mark.parametrize("ticks_a_second", [0, -1000, 1000])
def test_a_bad_counter_falls_to_sampling_and_is_flagged(monkeypatch, ticks_a_second):
    sysfs.amd_gpu(0, power1_input=200_000_000)
    measured = measure(before_reading=with_amdsmi(monkeypatch, ticks_a_second))
    assert (measured.power.node_w, measured.flags) == (pytest.approx(200), {"sensors_disagree"})


def test_amdsmi_without_rocm_raises_keyerror(monkeypatch):
    Path("amdsmi.py").write_text("raise KeyError('libamd_smi.so')")
    monkeypatch.syspath_prepend(Path.cwd())
    sysfs.amd_gpu(0, power1_input=200_000_000)
    assert measure().power.node_w == pytest.approx(200)


@pytest.mark.parametrize(
    ("masks", "visible"),
    [
        ({"ROCR_VISIBLE_DEVICES": "0,3,4,7", "HIP_VISIBLE_DEVICES": "0,1"}, [0, 3]),
        ({"ROCR_VISIBLE_DEVICES": "1", "HIP_VISIBLE_DEVICES": "1"}, []),
        ({"ROCR_VISIBLE_DEVICES": "2,3", "CUDA_VISIBLE_DEVICES": "2,3"}, [2, 3]),
        ({"CUDA_VISIBLE_DEVICES": "5"}, [5]),
        ({"ROCR_VISIBLE_DEVICES": "GPU-000000000000abc6"}, [6]),
        ({"ROCR_VISIBLE_DEVICES": "gpu-000000000000ABC6, 2"}, [6, 2]),
        ({"ROCR_VISIBLE_DEVICES": "1,GPU-0000"}, [1]),
    ],
)
def test_masks_compose(masks, visible):
    sysfs.amd_node(8)
    machine = probe(masks)
    assert [device.gpu_index for device in machine.node.devices] == visible
    assert bool(machine.gpu_problem) == (not visible)


def test_rocm_numbers_gpus_in_its_own_order():
    sysfs.amd_gpu(0, rocm_position=1, power1_input=30_000_000)
    sysfs.amd_gpu(1, rocm_position=0, power1_input=280_000_000)
    assert measure({"ROCR_VISIBLE_DEVICES": "0"}).power.gpus_in_use_w == pytest.approx(280)


@pytest.mark.parametrize(
    ("pci_id", "more", "watts"),
    [("0x74a0", {}, 400), ("0x15bf", {"in1_label": "vddnb"}, 400), ("0x74a1", {}, 500)],
)
def test_an_apus_reading_holds_its_cpu(pci_id, more, watts):
    sysfs.amd_gpu(0, pci_id, power1_input=400_000_000, **more)
    zone = sysfs.rapl_zone("intel-rapl:0", "package-0")
    power = measure(before_reading=lambda time_s: sysfs.write(zone, energy_uj=int(1e8 * time_s))).power
    assert (power.node_w, power.scope) == (pytest.approx(watts), "cpu+gpu")


def test_cpu_work_is_not_given_the_power_of_idle_gpus():
    sysfs.amd_node(2)
    assert steady_power(probe(), []).power.node_w is None


def test_a_junction_at_its_limit_is_throttling():
    sysfs.amd_node(1, temp1_input=70_000, temp2_input=100_000, temp2_crit=100_000)
    assert measure().flags == {"thermal_throttling"}


def test_a_card_with_no_counter_reads_all_ones_and_is_not_flagged(monkeypatch):
    sysfs.amd_gpu(0, power1_input=200_000_000)
    measured = measure(before_reading=with_amdsmi(monkeypatch, 0, first=2**64 - 1))
    assert (measured.power.node_w, measured.flags) == (pytest.approx(200), set())


def kfd_node(number, more, memory_bytes=0):
    """One of the first card's."""
    folder = sysfs.root() / f"class/kfd/kfd/topology/nodes/{number}"
    sysfs.write(
        folder, properties=f"simd_count 152\nlocation_id {0x1000 | number - 1}\n{more}", gpu_id=number
    )
    sysfs.write(folder / "mem_banks/0", properties=f"heap_type 1\nsize_in_bytes {memory_bytes}")


@pytest.mark.parametrize("granted", [1, 8])
def test_a_partition_has_its_own_memory_and_series(granted):
    card = sysfs.amd_gpu(0, "0x74a1", power1_input=400_000_000).parents[1]
    sysfs.write(card, current_compute_partition="SPX")
    whole = hardware_conditions(probe().node, uses_gpus=True)
    sysfs.write(card, current_compute_partition="CPX")
    for number in range(1, granted + 1):
        kfd_node(number, "", memory_bytes=4 << 30)
    node = probe().node
    assert [(device.name, device.memory_bytes) for device in node.devices] == granted * [
        ("AMD Instinct MI300X (1/8)", 4 << 30)
    ]
    assert hardware_conditions(node, uses_gpus=True) != whole
    assert measure().flags == {"shared_sensor"}


def test_rocm_does_not_number_a_gpu_whose_device_file_is_missing(monkeypatch):
    sysfs.amd_gpu(0, power1_input=30_000_000)
    sysfs.amd_gpu(1, power1_input=280_000_000)
    kfd_node(1, "drm_render_minor 128")
    monkeypatch.setattr(amd, "RENDER_NODES", sysfs.write(Path("dri"), renderD129=""))
    assert measure({"ROCR_VISIBLE_DEVICES": "0"}).power.gpus_in_use_w == pytest.approx(280)
    sysfs.write(Path("dri"), renderD128="")
    assert measure({"ROCR_VISIBLE_DEVICES": "0"}).power.gpus_in_use_w == pytest.approx(30)


def test_a_sysfs_given_by_name_needs_no_device_files(monkeypatch):
    sysfs.amd_gpu(0, power1_input=280_000_000)
    kfd_node(1, "drm_render_minor 128")
    monkeypatch.setattr(amd, "RENDER_NODES", Path("absent"))
    assert measure().power.gpus_in_use_w == pytest.approx(280)


def test_an_old_ati_display_chip_is_no_gpu():
    sysfs.amd_gpu(0, power1_input=200_000_000)
    chip = sysfs.write(sysfs.root() / "class/drm/card1/device", vendor="0x1002", device="0x515e")
    (chip / "driver").symlink_to(sysfs.write(sysfs.root() / "bus/pci/drivers/radeon"))
    assert measure().power.node_w == pytest.approx(200)


@pytest.mark.parametrize(
    ("second", "notes"),
    [
        ("XUUUUUUU", []),
        ("XUUDUUUU", ["gpu1: 6 xGMI links are up, against 7 on another GPU."]),
        ("DDDDDDDD", []),
    ],
)
def test_an_xgmi_link_that_is_down_is_named(monkeypatch, second, notes):
    sysfs.amd_node(2)
    sysfs.write(sysfs.root() / "class/kfd/kfd/topology/nodes/1/io_links/1", properties="type 11\nnode_to 2")
    with_amdsmi(monkeypatch, 0)
    states = {"0000:10:00.0": "XUUUUUUU", "0000:11:00.0": second}
    sys.modules["amdsmi"].amdsmi_get_gpu_xgmi_link_status = lambda card: {"status": list(states[card])}
    assert probe().node.topology.notes == notes
