import time

import pynvml
import pytest

from support import sysfs
from support.folder import command
from support.nvml import FakeGpu, FakeNvml
from support.runs import sweep
from wattmark import paths
from wattmark.acceptance.judging import judge
from wattmark.records.store import Store
from wattmark.runner import health
from wattmark.runner.run import Runner
from wattmark.study.loading import checked_study

JOB = command("sleep 0.35; echo rate: 1")
H100 = {
    **{"Serial": "1650123456789", "VbiosVersion": "96.00.74.00.01", "EccMode": [1, 1], "TotalEccErrors": 0},
    **{"RemappedRows": (0, 0, 0, 0), "PcieReplayCounter": 500, "CrcByLink": [7000, 0]},
    **{"CurrPcieLinkGeneration": 1, "MaxPcieLinkGeneration": 5},
}


@pytest.fixture
def meanwhile(monkeypatch):
    """Gives a function that takes what happens as the work starts."""
    monkeypatch.setattr(health, "LINK_PERIOD_S", 0.02)
    monkeypatch.setattr("wattmark.runner.sweep.idle_power", lambda *arguments: None)
    measure = Runner.measure

    def install(change):
        monkeypatch.setattr(
            Runner, "measure", lambda *arguments, **keys: change() or measure(*arguments, **keys)
        )

    return install


def health_verdicts():
    study = checked_study({"workloads": {"job": JOB}, "systems": {"node": {}}, "repeats": 1})
    (node,) = judge(study, Store(paths.RESULTS), "node").nodes
    return {check.title: own[0].verdict for check, own in node.findings if check.kind == "health"}


def nvidia(monkeypatch, **keys):
    gpu = FakeGpu(100, health=dict(H100), nvlinks=["switch", "switch"], pcie_widths=(16, 16), **keys)
    nvml = FakeNvml(monkeypatch, [gpu])
    monkeypatch.setattr(FakeNvml, "time_s", property(lambda _: time.monotonic()), raising=False)
    return gpu, nvml


def test_a_sound_nvidia_card_passes_although_its_link_idles_and_its_counters_are_old(monkeypatch, meanwhile):
    gpu, _ = nvidia(monkeypatch, reasons=pynvml.nvmlClocksEventReasonSwPowerCap)
    meanwhile(lambda: gpu.health.update(CurrPcieLinkGeneration=5))
    (record,) = sweep(JOB)
    assert (record.node.gpus[0].serial, record.node.gpus[0].firmware) == ("1650123456789", "96.00.74.00.01")
    assert (record.health[0].clock_mhz, record.health[0].temperature_c) == (1500, 60)
    assert set(health_verdicts().values()) == {"pass"}


def test_faults_that_arise_on_an_nvidia_card_during_the_work(monkeypatch, meanwhile):
    gpu, _ = nvidia(monkeypatch, reasons=pynvml.nvmlClocksEventReasonHwPowerBrakeSlowdown)
    worse = {
        "TotalEccErrors": 1,
        "RemappedRows": (0, 1, 1, 0),
        "PcieReplayCounter": 600,
        "CrcByLink": [7000, 900],
    }
    busy = {"CurrPcieLinkGeneration": 3, "UtilizationRates": pynvml.c_nvmlUtilization_t(gpu=100)}
    meanwhile(lambda: gpu.health.update(worse | busy))
    (record,) = sweep(JOB)
    assert (record.health[0].pcie_replays, record.health[0].link_errors) == (100, 900)
    assert {name for name, verdict in health_verdicts().items() if verdict == "fail"} == {
        *("uncorrected errors", "memory remaps", "PCIe replays", "PCIe generation", "GPU link errors"),
        "hardware slowdown",
    }


def test_a_card_that_falls_off_the_bus(monkeypatch, meanwhile):
    gpu, _ = nvidia(monkeypatch)
    meanwhile(lambda: gpu.health.clear() or gpu.nvlinks.clear())
    sweep(JOB)
    assert health_verdicts()["card answers"] == "fail"


def amd_card(**monitor):
    """Behind its own switch, whose outer link is the one that counts."""
    slot = sysfs.pci_device(sysfs.root() / "devices/pci0000:00", "0000:00:01.0")
    edge = sysfs.pci_device(slot, "0000:01:00.0", vendor="0x1002", max_link_speed="16.0 GT/s PCIe")
    inner = sysfs.pci_device(edge, "0000:02:00.0", vendor="0x1002")
    card = sysfs.amd_gpu(0, below=inner, power1_average=10**8, **monitor).parents[1]
    sysfs.pci_device(inner, card.name, vendor="0x1002", current_link_speed="16.0 GT/s PCIe")
    return edge, card


def test_an_amd_card_is_read_from_sysfs(meanwhile):
    edge, card = amd_card(temp2_input=110_000, temp2_crit=110_000, freq1_input=9 * 10**8)
    sysfs.write(card, serial_number="PCB046982-0071", vbios_version="113-D1631700-111", pcie_replay_count=3)
    errors = dict.fromkeys(["umc_err_count", "gfx_err_count", "xgmi_wafl_err_count"], "ue: 0\nce: 5")
    reserved = "0x00000001 : 0x00001000 : R"
    sysfs.write(card / "ras", features="feature mask: 0x3fbb", gpu_vram_bad_pages=reserved, **errors)

    def change():
        sysfs.write(edge, current_link_speed="8.0 GT/s PCIe")  # all that its slot can do
        pending = f"{reserved}\n0x00000002 : 0x00001000 : P"
        sysfs.write(card / "ras", umc_err_count="ue: 2\nce: 5", gpu_vram_bad_pages=pending)

    meanwhile(change)
    (record,) = sweep(JOB)
    assert (record.node.gpus[0].serial, record.health[0].uncorrected_errors) == ("PCB046982-0071", 2)
    assert health_verdicts() == {
        **dict.fromkeys(
            ["card answers", "ECC", "PCIe link width", "PCIe generation", "PCIe replays"], "pass"
        ),
        **dict.fromkeys(["uncorrected errors", "memory remaps", "thermal throttling"], "fail"),
        **dict.fromkeys(["GPU links up", "hardware slowdown"], "not_checked"),
        "GPU link errors": "pass",
    }


def test_what_cannot_be_read_is_not_checked(meanwhile):
    sysfs.amd_node(1)
    sweep(JOB)
    assert set(health_verdicts().values()) == {"not_checked"}
