"""The interconnect worker, run in the test's own process, on sizes and windows that take no time."""

import json

from wattmark.records.model import Topology
from wattmark.workloads import worker
from wattmark.workloads.interconnect import benchmark
from wattmark.workloads.interconnect.spec import METHODS, layout
from wattmark.workloads.worker_reader import WorkerReader

SIZE_BYTES = 1 << 16


def worker_settings(gpu_indices=(0,), topology=None, **changes):
    return {
        "backend": "cuda",
        "device_kind": "gpu",
        "devices": len(gpu_indices),
        "size_bytes": SIZE_BYTES,
        "methods": list(METHODS),
        "detail": "none",
        "window_s": 1e-7,
        "burst_s": 1e-7,
        **layout(tuple(gpu_indices), topology or Topology()),
        **changes,
    }


def run_worker(monkeypatch, settings):
    reader = WorkerReader()

    def report(event, **content):
        reader.feed(worker.PREFIX + json.dumps({"event": event, **content}), 0)

    for module in (worker, benchmark):
        monkeypatch.setattr(module, "report", report)
    monkeypatch.setattr(benchmark, "WAKING_S", 0)
    benchmark.run(settings)
    return reader.finish(True, 0)


def by_case(items, size_bytes=SIZE_BYTES):
    """Windows or absences of one size, by method, mode, source and target."""
    keys = ("variant", "mode", "source", "target")
    return {
        tuple(item.params[key] for key in keys): item for item in items if item.params["bytes"] == size_bytes
    }
