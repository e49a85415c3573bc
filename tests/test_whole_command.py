"""A command with no `start` or `stop`: its rate is the work's, and its power is the whole command's."""

from types import SimpleNamespace

import pytest

from support import sysfs
from support.folder import StudyFolder, command
from support.records import make_tables
from support.runs import sweep
from wattmark.findings import all_findings
from wattmark.plots.catalogue import plots_of
from wattmark.records.model import Check, Metric, Window
from wattmark.records.trace import Reading
from wattmark.runner import idle
from wattmark.runner.metering import with_power
from wattmark.sensors.machine import probe


def metered(watts_at, duration_s, **more):
    sysfs.amd_node(1)
    machine = probe()
    window = Window(
        start_s=0,
        end_s=duration_s,
        metrics=[Metric(name="result", unit="cells/s", value=600)],
        check=Check(passed=True, detail=""),
        flags=["whole_command"],
        **more,
    )
    times_s = (tick / 10 - 0.05 for tick in range(10 * duration_s + 2))
    readings = (("gpu0", Reading(time_s, power_w=watts_at(time_s))) for time_s in times_s)
    alone = SimpleNamespace(flags=lambda *span: set())
    return with_power([window], readings, machine, machine.node.devices, alone, 0)[0]


@pytest.mark.parametrize(
    ("watts_at", "duration_s", "mean_w", "is_steady"),
    [
        (lambda s: 300, 4, 300, True),
        (lambda s: 100 if s < 2 else 300, 600, 299.33, True),
        (lambda s: 100 if s < 2 else 300, 4, 200, False),
        (lambda s: 100 if s < 10 else 300, 100, 280, False),
        (lambda s: 100 if s < 99 else 300, 100, 102, False),
        (lambda s: 400 if s < 20 else 300, 100, 320, False),
    ],
    ids=["flat", "a brief start-up", "half idle", "a tenth idle", "brief work", "a hungry start-up"],
)
def test_only_a_steady_power_is_the_works(watts_at, duration_s, mean_w, is_steady):
    window = metered(watts_at, duration_s)
    assert window.power.node_w == pytest.approx(mean_w, rel=1e-3)
    assert window.flags == ([] if is_steady else ["whole_command"])
    assert "cover the whole command" in window.power.notes[0]


def test_the_start_ups_of_an_endurance_run_do_not_average_away():
    assert metered(lambda s: 100 if s % 1 < 0.5 else 300, 60, progress=[(60, 600)]).flags == ["whole_command"]


@pytest.mark.slow
def test_a_program_that_idles_and_then_works_has_an_energy_and_no_per_watt(monkeypatch):
    monkeypatch.setattr(idle, "IDLE_S", 0.3)
    (monitor,) = sysfs.amd_node(1, power_w=100)
    workload = command(f"sleep 2; echo 300000000 > p; mv p {monitor}/power1_average; sleep 2; echo rate: 600")
    sweep(workload)
    results = make_tables(workloads={"job": workload}, repeats=1, electricity_price=0.3)
    printed = [each.text for each in all_findings(results)] + [n for p in plots_of(results) for n in p.notes]
    assert [text for text in printed if "`" in text] == []
    assert any("Set “start” and “stop”" in text for text in printed)
    (row,) = StudyFolder.headlines("summary")
    assert (float(row["power_w"]), float(row["energy_j"])) == pytest.approx((200, 800), rel=0.1)
    assert (row["median"], row["per_watt"], row["per_gpu_watt"]) == ("600", "", "")
    assert "whole_command" in row["flags"]
    assert "Set `start` and `stop`" in row["notes"]
    (cost,) = StudyFolder.table("cost")
    assert (cost["kwh_per_million"], cost["joules_each"]) == ("", "")
    assert float(cost["cost_per_run"]) == pytest.approx(0.3 * float(row["energy_j"]) / 3.6e6)


def test_a_command_with_no_power_earns_no_flag():
    (record,) = sweep(command("echo rate: 1"))
    assert "whole_command" not in record.windows[0].flags
