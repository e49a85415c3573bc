"""Each check, fed a wrong answer."""

import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from support.workers import assert_metrics_as_declared, outcome_of
from wattmark.worker import driver, events, main
from wattmark.worker.errors import WrongAnswerError
from wattmark.worker.pacing import Steps
from wattmark.worker.replicas import check_steps
from wattmark.workloads.base import Defaults, Outcome, Target
from wattmark.workloads.resnet50 import benchmark, checks
from wattmark.workloads.resnet50.declaration import WORKLOAD

RANDOM = np.random.default_rng(0)
INITIAL = [RANDOM.standard_normal((3, 3, 4, 4), np.float32), np.ones(4, np.float32)]
TRAINED = checks.ReplicaState(500, np.float32(6.5), [INITIAL[0] + np.float32(0.01), INITIAL[1]], [np.ones(4)])


def test_a_sound_run_passes():
    assert "2 replica(s) agree" in checks.check_training([TRAINED, TRAINED], INITIAL)
    check_steps([TRAINED], 500)


@pytest.mark.parametrize(
    ("replicas", "complaint"),
    [
        ([TRAINED, replace(TRAINED, output=np.float32("nan"))], "loss is not finite"),
        ([replace(TRAINED, weights=[INITIAL[0] * np.inf, INITIAL[1]])], "not finite"),
        ([replace(TRAINED, statistics=[np.full(4, np.nan)])], "not finite"),
        ([replace(TRAINED, weights=INITIAL)], "did not move"),
        (
            [replace(TRAINED, weights=[INITIAL[0] * (1 - 500 * 10 * 1e-3 * 4e-5), INITIAL[1]])],
            "beyond weight decay",
        ),
        ([TRAINED, replace(TRAINED, weights=[INITIAL[0] + np.float32(0.0101), INITIAL[1]])], "disagrees"),
        ([TRAINED, replace(TRAINED, weights=[INITIAL[0] * np.nan, INITIAL[1]])], "disagrees"),
    ],
)
def test_wrong_training_fails(replicas, complaint):
    with pytest.raises(WrongAnswerError, match=complaint):
        checks.check_training(replicas, INITIAL)


def test_a_skipped_step_fails():
    with pytest.raises(WrongAnswerError, match="counted"):
        check_steps([TRAINED, replace(TRAINED, steps=499)], 500)


def test_tf32_passed_off_as_fp32_fails():
    logits = RANDOM.standard_normal(1001, np.float32)
    with_10_bits = (logits.view(np.uint32) & np.uint32(0xFFFFE000)).view(np.float32)
    replicas = [replace(TRAINED, output=with_10_bits[None])]
    checks.check_inference(replicas, [logits], "tf32")
    with pytest.raises(WrongAnswerError, match="fp32 allows"):
        checks.check_inference(replicas, [logits], "fp32")


def test_a_nan_in_any_image_fails():
    with pytest.raises(WrongAnswerError, match="not finite"):
        checks.check_inference([replace(TRAINED, output=np.array([[1.0], [np.nan]]))], [np.ones(1)], "bf16")


def test_nothing_waits_inside_the_timed_loop(monkeypatch):
    calls = []
    monkeypatch.setattr(events, "report", lambda event, opens: calls.append(event))
    steps = Steps(lambda: calls.append("step"), lambda: calls.append("wait"))
    timed = driver.time_window(steps, {"device_kind": "cpu", "warmup_steps": 1, "steps": 3}, warm_up_s=0)
    assert calls == ["step", "wait", "edge", "step", "step", "step", "wait", "edge"]
    assert (steps.done, timed.steps) == (4, 3)


def test_the_worker_reports_what_is_declared(monkeypatch):
    program = SimpleNamespace(step=list, wait=list, replicas=lambda: [TRAINED])
    port = SimpleNamespace(versions={}, program=program, arithmetic=SimpleNamespace(initial_weights=INITIAL))
    monkeypatch.setattr(benchmark, "open_port", lambda *_: port)
    settings = {"device_kind": "cpu", "devices": 1, "mode": "training", "batch_size": 2, "warmup_steps": 10}
    windows = outcome_of(monkeypatch, benchmark.run, settings | {"steps": 490}).windows
    assert_metrics_as_declared("resnet50", windows, but_for=["tool_total"])
    with pytest.raises(WrongAnswerError, match="counted"):
        benchmark.run(settings | {"steps": 491})


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (
            RuntimeError("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 9 bytes."),
            "out_of_memory",
        ),
        (
            RuntimeError("Graph execution error:\nOOM when allocating tensor with shape[4096]"),
            "out_of_memory",
        ),
        (MemoryError(), "out_of_memory"),
        (RuntimeError("CUDA_ERROR_ILLEGAL_ADDRESS"), "crashed"),
    ],
)
def test_running_out_of_memory_is_told_from_a_crash(error, status):
    assert main._failure(error)[0] == status


@pytest.mark.parametrize(("engine", "asked", "steps"), [("pytorch", 1, 3), ("pytorch", 5, 5), ("jax", 1, 1)])
def test_pytorchs_graph_is_recorded_before_the_window(engine, asked, steps):
    options = WORKLOAD.options_model(warmup_steps=asked, steps=20)
    variants = WORKLOAD.variants(options, Defaults("quick", engine), Target(True))
    assert {each.settings["warmup_steps"] for each in variants} == {steps}


AUTO = {"engine": "jax", "mode": "training", "precision": "fp32", "batch_size": "auto"}


@pytest.mark.parametrize("largest", [1, 16, 128, 256, 1024, 2048])
def test_auto_finds_the_largest_power_of_two_and_shows_its_progress(largest, caplog):
    tried = []

    def run(settings):
        tried.append(settings)
        return Outcome("ok" if settings["batch_size"] <= largest else "out_of_memory")

    settings = AUTO | {"warmup_steps": 10, "window_s": 10}
    with caplog.at_level("INFO"):
        assert WORKLOAD.settle(settings, Target(True, memory_bytes=16 << 30), [], run).status == "ok"
    said = [int(batch) for batch in re.findall(r"(?:trying|Measuring) batch (\d+)", caplog.text)]
    assert said == [trial["batch_size"] for trial in tried]
    assert largest == 2048 or f"Batch {2 * largest} does not fit" in caplog.text
    assert tried[-1] == settings | {"batch_size": largest}
    assert largest == 2048 or 2 * largest in [trial["batch_size"] for trial in tried]


@pytest.mark.parametrize("status", ["out_of_memory", "crashed"])
def test_auto_gives_no_number_when_it_finds_none(status):
    assert WORKLOAD.settle(AUTO, Target(True), [], lambda _: Outcome(status)).status == status
