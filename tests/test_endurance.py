import itertools
import json
import tracemalloc
from pathlib import Path

import pytest

from support.folder import StudyFolder, command
from support.records import gpu_node, make_tables
from support.runs import sweep
from wattmark.records.model import Check, Metric, Window
from wattmark.records.trace import Reading, read_trace, readings, trace_writer
from wattmark.runner.metering import with_power
from wattmark.runner.neighbours import Neighbours
from wattmark.sensors.base import SensorInfo
from wattmark.sensors.machine import Machine
from wattmark.worker import driver
from wattmark.worker.events import PREFIX
from wattmark.worker.pacing import Steps
from wattmark.workloads.endurance import with_drop


def hold(monkeypatch, capfd, duration_s, step_s, better="higher"):
    """Steps on an invented clock. `step_s` takes the time."""
    now_s = [0.0]
    monkeypatch.setattr(driver.time, "monotonic", lambda: now_s[0])

    def step():
        now_s[0] += step_s(now_s[0])

    def metrics(steps_per_s):
        return [driver.metric("result", "", steps_per_s if better == "higher" else 1 / steps_per_s, better)]

    settings = {"device_kind": "cpu", "steps": 5, "duration_s": duration_s}
    driver.measure(driver.Job(Steps(step, lambda: None), lambda: "invented", metrics), {}, settings).report()
    return with_drop(Window.model_validate(json.loads(capfd.readouterr().out.rpartition(PREFIX)[2])))


@pytest.mark.parametrize(("better", "ends", "drop"), [("higher", (10, 8), 20), ("lower", (0.1, 0.125), 25)])
def test_the_drop_is_from_the_first_minute_to_the_last(monkeypatch, capfd, better, ends, drop):
    def step_s(time_s):
        return 0.1 if time_s < 62 else 0.125 if time_s > 36_000 - 62 else 0.2

    window = hold(monkeypatch, capfd, 36_000, step_s, better)
    assert window.end_s - window.start_s == pytest.approx(36_000, abs=0.3)
    assert [metric.value for metric in window.metrics[1:]] == pytest.approx([*ends, drop])
    assert len(window.progress) < 700


def test_a_short_run_compares_its_thirds(monkeypatch, capfd):
    window = hold(monkeypatch, capfd, 30, lambda time_s: 0.01 if time_s < 15 else 0.02)
    assert window.metrics[-1].value == pytest.approx(50)


@pytest.mark.slow
def test_memory_stays_flat_over_an_hour():
    class Gpu:
        info = SensorInfo("gpu0", "gpu", (0,))

    machine = Machine(gpu_node(1), [Gpu()], [], lambda index: set(), None)
    neighbours = Neighbours(machine, {0})
    neighbours.watch()

    def peak_bytes(duration_s):
        with trace_writer(Path("trace")) as write:
            for tick in range(10 * duration_s + 20):
                write("gpu0", Reading(tick / 10, 30.0 * tick if tick % 10 == 0 else None, 300.0))
        window = Window(
            start_s=1,
            end_s=1 + duration_s,
            metrics=[Metric(name="a", unit="")],
            check=Check(passed=True, detail=""),
        )
        tracemalloc.start()
        (powered,) = with_power(
            [window], readings(Path("trace")), machine, machine.node.devices, neighbours, 0
        )
        thinned = read_trace(Path("trace"), period_s=duration_s / 600)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert powered.power.node_w == pytest.approx(300)
        assert powered.energy[0].sampled_j == pytest.approx(300 * duration_s)
        assert {reading.power_w for reading in thinned["gpu0"]} == {300}
        return peak

    assert peak_bytes(3600) < 1.3 * peak_bytes(600)


@pytest.mark.slow
def test_a_program_is_restarted_until_the_time_is_up():
    script = "n=$(cat n 2>/dev/null || echo 100); echo $((n - 10)) > n; sleep 0.5; echo rate: $n"
    options = command(script, duration_s=3, timeout_s=2)
    (record,) = sweep(options)
    (window,) = record.windows
    assert window.end_s - window.start_s >= 2.9
    values = [value for _, value in window.progress]
    assert values[0] == pytest.approx(100)
    assert all(earlier > later for earlier, later in itertools.pairwise(values))
    assert values[-1] < window.metrics[0].value < 100
    make_tables(workloads={"job": options})
    assert float(StudyFolder.table("summary", metric="drop")[0]["median"]) > 10
    assert StudyFolder.table("endurance", quantity="result")[0]["median"] == "100"


@pytest.mark.parametrize(
    ("second_round", "status"), [("exit 3", "crashed"), ("sleep 1; exit 0", "no_metric")]
)
def test_a_round_that_fails_gives_the_run_no_number(second_round, status):
    (record,) = sweep(
        command(f"if [ -e ran ]; then {second_round}; fi; touch ran; echo rate: 1", duration_s=86_400)
    )
    assert (record.status, record.windows) == (status, [])


@pytest.mark.slow
def test_pauses_between_rounds_are_flagged():
    (record,) = sweep(command("sleep 0.5; echo go; sleep 0.5; echo rate: 1", start="go", duration_s=3))
    assert "restarts" in record.windows[0].flags


@pytest.mark.parametrize("backend", ["openmp", "opencl"])
@pytest.mark.slow
@pytest.mark.usefixtures("needs_opencl")
def test_a_kernel_is_held(backend):
    (record,) = sweep({"backend": backend, "duration_s": 3}, name="rayleigh")
    (window,) = record.windows
    assert window.end_s - window.start_s >= 3
    assert [metric.name for metric in window.metrics] == ["rate", "at_start", "at_end", "drop"]
    slices = list(itertools.pairwise([(0, 0), *window.progress]))
    mean = sum((to_s - from_s) * value for (from_s, _), (to_s, value) in slices) / window.progress[-1][0]
    assert mean == pytest.approx(window.metrics[0].value)
