"""What the TensorFlow and JAX workloads share: timing on an invented clock, and memory."""

from types import SimpleNamespace

import pytest

from wattmark.workloads import pacing, worker
from wattmark.workloads.engines import memory, timing
from wattmark.workloads.engines.checks import ReplicaState, check_steps

GPU = {"device_kind": "gpu", "warmup_steps": 1}


class Device:
    """Works through its queue while the host's clock moves on."""

    def __init__(self, monkeypatch, step_s, enqueue_s=1e-5):
        self.step_s, self.enqueue_s = step_s, enqueue_s
        self.now_s = self.free_s = 0.0
        self.calls = []
        for module in (pacing, worker):
            monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: self.now_s))
        monkeypatch.setattr(worker, "report", self.calls.append)

    def step(self):
        self.now_s += self.enqueue_s + (0 if self.calls else 5)  # the first compiles
        self.free_s = max(self.free_s, self.now_s) + self.step_s
        self.calls.append("step")

    def wait(self):
        self.now_s = max(self.free_s, self.now_s) + 2e-4
        self.calls.append("wait")

    def time(self, burst=False, **settings):
        timed = timing.time_window(self.step, self.wait, GPU | settings, burst)
        assert timed.steps_before + timed.steps == self.calls.count("step")
        return timed


@pytest.mark.parametrize("step_s", [5e-5, 1.4e-3, 0.02, 3])
def test_a_window_is_full_and_nothing_waits_inside_it(monkeypatch, step_s):
    device = Device(monkeypatch, step_s)
    timed = device.time(window_s=2.1)
    assert 2.1 <= timed.end_s - timed.start_s <= 2.2 + step_s
    assert device.calls[device.calls.index("edge") :] == ["edge", *["step"] * timed.steps, "wait", "edge"]
    assert timed.steps_per_s == pytest.approx(1 / step_s, rel=1e-3)
    assert timed.steps_before * step_s <= 0.35 + 2 * step_s


def test_a_device_that_speeds_up_still_fills_its_window(monkeypatch):
    device = Device(monkeypatch, 0.01)
    monkeypatch.setattr(worker, "report", lambda _: setattr(device, "step_s", 0.005))
    timed = device.time(window_s=2.1)
    assert timed.end_s - timed.start_s >= 2.1
    assert timed.steps_per_s == pytest.approx(200, rel=1e-3)


def test_bursts_steps_and_endurance_decide_the_length(monkeypatch):
    device = Device(monkeypatch, 1e-3)
    burst = device.time(burst=True, steps=7)
    assert burst.burst
    assert 50 <= burst.steps <= 55
    assert "edge" not in device.calls
    assert Device(monkeypatch, 1e-3).time(steps=7).steps == 7
    assert Device(monkeypatch, 1e-3).time(duration_s=5).marks[-1][0] == pytest.approx(5, abs=0.01)


@pytest.mark.parametrize(
    ("step_s", "kind", "flags"), [(1e-5, "gpu", ("launch_bound",)), (1e-4, "gpu", ()), (1e-5, "cpu", ())]
)
def test_a_gpu_that_waits_for_the_host_is_flagged(monkeypatch, step_s, kind, flags):
    assert Device(monkeypatch, step_s, enqueue_s=4e-5).time(window_s=0.1, device_kind=kind).flags == flags


def test_a_wrapped_counter_passes_and_a_skipped_step_does_not():
    wrapped = [ReplicaState(-(2**31) + 5, None, [])]
    check_steps(wrapped, 2**31 + 5)
    with pytest.raises(worker.WrongAnswerError, match="counted"):
        check_steps(wrapped, 2**31 + 6)


@pytest.mark.parametrize(
    ("groups", "limit_file", "limit", "free_bytes"),
    [
        ("0::/job/step", "job/memory.max", "3072", 2048),
        ("1:cpu:/\n2:memory:/job", "memory/job/memory.limit_in_bytes", "3072", 2048),
        ("0::/job", "job/memory.max", "max", 8192),
    ],
)
def test_a_jobs_limit_counts_before_the_hosts_memory(tmp_path, groups, limit_file, limit, free_bytes):
    files = {"proc/meminfo": "MemAvailable:  8 kB", "proc/self/status": "VmRSS:\t1 kB"}
    for name, text in (files | {"proc/self/cgroup": groups, f"sys/fs/cgroup/{limit_file}": limit}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory.free_host_bytes(tmp_path) == free_bytes


def test_only_the_devices_own_memory_excuses_a_case():
    assert "RESOURCE_EXHAUSTED" in memory.reason_it_did_not_fit(
        RuntimeError("RESOURCE_EXHAUSTED: 9 bytes"), GPU
    )
    for error in (MemoryError(), worker.WrongAnswerError("off"), RuntimeError("CUDA_ERROR_ILLEGAL_ADDRESS")):
        with pytest.raises(type(error)):
            memory.reason_it_did_not_fit(error, GPU)


def test_steps_of_none_leave_the_length_to_the_window(monkeypatch):
    device = Device(monkeypatch, 0.01)
    timed = worker.time_steps(device.step, device.wait, GPU | {"steps": None, "window_s": 2})
    assert timed.end_s - timed.start_s == pytest.approx(2, abs=0.1)
    assert timed.steps_per_s == pytest.approx(100, rel=1e-3)
