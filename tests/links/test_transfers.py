"""The worker: on invented CUDA and HIP devices, and for real on PoCL's."""

import json
import os
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from fake_cupy import World
from link_runs import SIZE_BYTES, by_case, run_worker, worker_settings

from support.kernels import ARCHITECTURES, compiler_complaints, cpu_device, cpu_settings, oclgrind_complaints
from support.workers import assert_metrics_as_declared
from wattmark import paths
from wattmark.backends import numa, opencl_ports
from wattmark.backends.errors import OutOfMemoryError
from wattmark.records.model import NumaNode, Topology
from wattmark.worker.errors import WrongAnswerError
from wattmark.workloads.interconnect import ends
from wattmark.workloads.interconnect.cases import cases_at
from wattmark.workloads.interconnect.declaration import METHODS
from wattmark.workloads.worker_reader import WorkerReader

RATES_GB_S = {"explicit": 50, "pageable": 10, "mapped": 40, "managed": 4, "prefetch": 30}
TWO_NODES = Topology(numa_nodes=[NumaNode(index=index, cpus="0") for index in (0, 1)])


@pytest.fixture
def world(monkeypatch):
    return World(monkeypatch)


@pytest.mark.parametrize("is_hip", [False, True])
def test_each_method_reports_its_own_rate_in_its_own_direction(monkeypatch, is_hip):
    world = World(monkeypatch, is_hip)
    # Moving pages back takes a different time, so a figure that included it would show.
    world.rate_gb_s = lambda method, source, target: RATES_GB_S[method] * (1 if source < target else 0.5)
    outcome = run_worker(monkeypatch, worker_settings((2, 5)))
    windows = by_case(outcome.windows)
    assert not outcome.absent
    for method, rate in RATES_GB_S.items():
        for first, second in [("host", "gpu2"), ("host", "gpu5")] + [("gpu2", "gpu5")] * (
            method != "pageable"
        ):
            there, back = (windows[(method, "one_way", *link)] for link in ((first, second), (second, first)))
            assert there.metrics[0].value == pytest.approx(rate, rel=0.01)
            assert back.metrics[0].value == pytest.approx(rate / 2, rel=0.01)
            assert (method, "both_ways", first, second) in windows
    # Twice the bytes, in the time of the slower direction.
    assert windows["mapped", "both_ways", "gpu2", "gpu5"].metrics[0].value == pytest.approx(40, rel=0.01)
    assert [case[2:] for case, window in windows.items() if not window.burst] == [
        ("host", "gpu2"),
        ("gpu2", "host"),
        ("gpu2", "gpu5"),
    ]
    assert world.pinned_flags == {0x20000003 if is_hip else 3}


def test_copies_that_hold_their_thread_still_go_both_ways_at_once(world, monkeypatch):
    threads, real = {}, world.transfer

    def transfer(method, target, source, size_bytes, stream):
        threads[stream.ptr] = threading.get_ident()
        real(method, target, source, size_bytes, stream)

    world.transfer = transfer
    run_worker(monkeypatch, worker_settings(methods=["pageable"]))
    assert len(set(threads.values())) == 2


def test_latency_waits_for_each_transfer_and_the_ladder_does_not(world, monkeypatch):
    world.wait_s = 5e-6
    settings = worker_settings(methods=["explicit"], detail="quick", burst_s=1e-3)
    windows = run_worker(monkeypatch, settings).windows
    assert_metrics_as_declared("interconnect", windows)
    smallest = by_case(windows, 256)
    latency = smallest["explicit", "latency", "host", "gpu0"].metrics[0]
    assert (latency.value, latency.unit, latency.better) == (pytest.approx(5.0256), "us", "lower")
    assert smallest["explicit", "one_way", "host", "gpu0"].metrics[0].value > 5


@pytest.mark.parametrize("method", ["explicit", "pageable", "mapped"])
@pytest.mark.parametrize("fault", ["nothing", "last word", "only the warm-up"])
def test_a_transfer_that_did_not_arrive_fails_the_check(world, monkeypatch, method, fault):
    calls = Counter()

    def arrives(kind, size_bytes):
        calls[kind] += 1
        faulty = {
            "nothing": 0,
            "last word": size_bytes - 4,
            "only the warm-up": size_bytes * (calls[kind] == 1),
        }
        return faulty[fault] if kind == method else size_bytes

    world.arrives = arrives
    wrong = "1" if fault == "last word" else "16,384"
    with pytest.raises(WrongAnswerError, match=f"^{wrong} of 16,384 .* {method} transfer from host to gpu0"):
        run_worker(monkeypatch, worker_settings())


def test_a_managed_pass_that_did_not_run_fails_the_check(world, monkeypatch):
    monkeypatch.setattr("fake_cupy.Queue._stamp", lambda self, address, count: self.stream.occupy(1e-6))
    with pytest.raises(WrongAnswerError, match=r"^16 of .* managed transfer"):
        run_worker(monkeypatch, worker_settings())


def test_data_from_another_source_fails_the_check(world, monkeypatch):
    real = world.transfer
    sources = []

    def from_the_first_source(method, target, source, size_bytes, stream):
        sources.append(source)
        real(method, target, sources[0], size_bytes, stream)

    world.transfer = from_the_first_source
    with pytest.raises(WrongAnswerError, match="from gpu0 to host"):
        run_worker(monkeypatch, worker_settings())


@pytest.mark.parametrize("method", ["managed", "prefetch"])
def test_pages_that_stay_where_they_are_give_no_number(world, monkeypatch, method):
    world.migrates = lambda kind: kind != method
    outcome = run_worker(monkeypatch, worker_settings(methods=[method], detail="quick"))
    assert {window.params["variant"] for window in outcome.windows} == {"explicit"}
    assert [absence.reason[:39] for absence in outcome.absent] == [
        "The pages of managed memory do not move"
    ] * 3


def test_without_peer_access_copies_are_called_staged_and_mapping_is_a_finding(world, monkeypatch):
    world.has_peer_access = lambda first, second: False
    outcome = run_worker(monkeypatch, worker_settings((0, 1)))
    for (_, _, *link), window in by_case(outcome.windows).items():
        assert window.flags == ([] if "host" in link else ["staged"])
    assert {(case[0], "host" in case) for case in by_case(outcome.absent)} == {("mapped", False)}
    assert "no peer access" in outcome.absent[0].reason


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"facts": {"canMapHostMemory": 1, "managedMemory": 1, "concurrentManagedAccess": 0}}, "skipped", "no managed"),
        ({"free_bytes": 4 * SIZE_BYTES - 1}, "out_of_memory", "half of what the GPU has free"),
        ({"prefetch_status": 801}, "skipped", "refuses a prefetch"),
    ],
)  # fmt: skip
def test_missing_managed_memory_is_a_finding(world, monkeypatch, change, status, words):
    vars(world).update(change)
    outcome = run_worker(monkeypatch, worker_settings())
    assert {case[0] for case in by_case(outcome.windows)} == {"explicit", "pageable", "mapped"}
    assert len(outcome.absent) == 6
    assert all(absence.status == status and words in absence.reason for absence in outcome.absent)
    assert world.managed_bytes == 0 or "prefetch_status" in change


def test_a_size_past_the_hosts_memory_is_refused(world, monkeypatch):
    with pytest.raises(OutOfMemoryError, match="size_mib"):
        run_worker(monkeypatch, worker_settings(size_bytes=1 << 42))


@pytest.mark.parametrize(
    ("found", "flags_by_node"),
    [(None, {"numa0": ["numa_unconfirmed"], "numa1": ["numa_unconfirmed"]}), ([0] * 64, {"numa0": []})],
)
def test_host_memory_is_on_the_node_named_or_that_is_said(world, monkeypatch, found, flags_by_node):
    monkeypatch.setattr(numa, "nodes_of", lambda array: found)
    outcome = run_worker(monkeypatch, worker_settings(topology=TWO_NODES))
    seen = [(max(case[2:]), window.flags) for case, window in by_case(outcome.windows).items()]
    assert sorted(seen) == sorted([*flags_by_node.items()] * 15)
    assert len(outcome.absent) == 30 - len(seen)
    assert all("NUMA node 1" in absence.reason for absence in outcome.absent)


def test_the_kernel_places_and_finds_pages_and_the_thread_is_freed_afterwards():
    allowed, touched = os.sched_getaffinity(0), np.ones(1 << 24, np.uint32)
    if not (nodes := numa.nodes_of(touched)):
        pytest.skip("needs the NUMA system calls")
    with numa.placed_on(nodes[0], [min(allowed), 9999]):
        assert os.sched_getaffinity(0) == {min(allowed)}
        assert f"prefer:{nodes[0]}" in Path("/proc/thread-self/numa_maps").read_text()
        assert set(numa.nodes_of(np.ones(1 << 24, np.uint32))) == {nodes[0]}
    assert os.sched_getaffinity(0) == allowed
    assert "prefer:" not in Path("/proc/thread-self/numa_maps").read_text()
    assert numa.nodes_of(np.empty(1 << 26, np.uint32)) is None  # never touched, so nowhere


def test_duration_holds_one_copy_and_records_its_course(world, monkeypatch):
    world.rate_gb_s = lambda method, source, target: 0.01 if world.now_s < 4 else 0.005
    (window,) = run_worker(monkeypatch, worker_settings((0, 1), duration_s=6)).windows
    assert not window.burst
    assert window.end_s - window.start_s == pytest.approx(6, abs=0.3)
    assert [window.progress[0][1], window.progress[-1][1]] == pytest.approx([0.01, 0.005], rel=0.01)


@pytest.mark.parametrize(("detail", "size_bytes", "most"), [("quick", 1 << 27, 800), ("full", 1 << 30, 1400)])
def test_eight_gpus_get_every_link_once_and_a_bounded_ladder(detail, size_bytes, most):
    settings = worker_settings(range(8), TWO_NODES, detail=detail, size_bytes=size_bytes)
    cases = [case for host in settings["hosts"] for case in cases_at(host, settings)]
    assert len(set(cases)) == len(cases) < most
    large = Counter((case.method, case.mode) for case in cases if case.size_bytes == size_bytes)
    for method in METHODS:
        links = 16 + 28 * (method != "pageable")
        assert (large[method, "one_way"], large[method, "both_ways"]) == (2 * links, links)
    assert min(case.size_bytes for case in cases) == 256


def opencl_settings(count):
    return worker_settings(range(count), **cpu_settings("opencl", devices=count), size_bytes=3 << 20)


@pytest.mark.usefixtures("needs_opencl")
def test_real_transfers_between_three_opencl_devices():
    settings = opencl_settings(3) | {"detail": "quick"}
    module = "wattmark.workloads.interconnect.benchmark"
    done = subprocess.run(
        [sys.executable, paths.BOOT, "wattmark.worker.main", module, json.dumps(settings)],
        env=os.environ | {"POCL_DEVICES": "pthread pthread pthread"},
        capture_output=True,
        text=True,
    )
    reader = WorkerReader()
    for line in done.stdout.splitlines():
        reader.feed(line, 0)
    outcome = reader.finish(done.returncode == 0, 0)
    assert outcome.status == "ok", done.stderr
    windows = by_case(outcome.windows, 3 << 20)
    assert Counter(case[0] for case in windows) == {"explicit": 18, "pageable": 9}
    assert windows["explicit", "both_ways", "gpu1", "gpu2"].flags == ["staged"]
    assert {absence.params["variant"] for absence in outcome.absent} == {"mapped", "managed", "prefetch"}


@pytest.mark.parametrize("lost", ["to the device", "to the host"])
@pytest.mark.usefixtures("needs_opencl")
def test_a_real_copy_that_is_one_word_short_fails_the_check(monkeypatch, lost):
    real = opencl_ports.Port.copier

    def copier(self, queue, target, source, count):
        return real(self, queue, target, source, count - (bool(target.buffer) == (lost == "to the device")))

    monkeypatch.setattr(opencl_ports.Port, "copier", copier)
    with pytest.raises(WrongAnswerError, match=r"^1 of 786,432 words"):
        run_worker(monkeypatch, opencl_settings(1))


def run_kernels(count):
    gpu = ends.Gpu("gpu0", opencl_ports.Port(cpu_device("opencl")), count)
    target, source = gpu.inbox.buffer, gpu.outbox.buffer
    gpu.erase(gpu.inbox, count)
    gpu.launcher(gpu.queues[0], "move", count // 4, target, source, np.int64(count // 4 - 1))()
    assert gpu.count_wrong(gpu.inbox, count, gpu.salt) == 4
    gpu.launcher(gpu.queues[0], "stamp", count, source, np.int64(count))()
    assert gpu.count_wrong(gpu.outbox, count, gpu.salt, stamps=1) == 0
    assert gpu.count_wrong(gpu.outbox, count, gpu.salt) == -(-count // ends.PAGE_WORDS)


@pytest.mark.parametrize("count", [64, 300_004])
def test_the_kernels_reach_every_word_and_no_more(count):
    run_kernels(count)


@pytest.mark.slow
def test_the_kernels_have_no_race_or_stray_access():
    assert not oclgrind_complaints(__name__, "run_kernels", 10_004)


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_kernels_compile_for_gpus(architecture):
    assert not compiler_complaints(architecture, ends.KERNELS, ends.DEFINES)
