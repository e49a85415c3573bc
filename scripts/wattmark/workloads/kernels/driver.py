"""Running a worker's cases on one device: prepare, time, check, report."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wattmark.backends import host, nominal
from wattmark.backends.base import Array, Buffer, Device, Queue
from wattmark.backends.devices import open_devices
from wattmark.backends.errors import OutOfMemoryError, UnavailableError
from wattmark.workloads import worker
from wattmark.workloads.kernels.timing import time_kernels

Case = dict[str, Any]
Metrics = list[dict[str, Any]]
# A prime, so that no stride of a kernel lines up with a tiled input.
TILE_LENGTH = 1_000_003


@dataclass(frozen=True)
class Job:
    """A case that is ready to run."""

    step: Callable[[], None]
    check: Callable[[], str]  # says what it saw, or raises WrongAnswerError
    metrics: Callable[[float], Metrics]  # from steps a second
    bytes_read: int = 0  # by a step, from an input meant to be too large for any cache
    settled: Case = field(default_factory=dict)  # what the worker chose, such as a size that fits
    uses_host: bool = False
    queue: Queue | None = None  # if not the device's


def run_cases(settings: dict[str, Any], prepare: Callable[[Device, Case], Job]) -> None:
    (device,) = open_devices(settings)
    worker.report("software", versions=dict(device.info.versions))
    for case in settings["cases"]:
        params = {key: value for key, value in case.items() if key != "burst"}
        try:
            _run_case(prepare(device, params), device, params, settings, case.get("burst", False))
        except UnavailableError as error:
            worker.report_absent(params, "skipped", str(error))
        except OutOfMemoryError as error:
            worker.report_absent(params, "out_of_memory", str(error))


def _run_case(job: Job, device: Device, params: Case, settings: dict[str, Any], burst: bool) -> None:
    timed = time_kernels(
        job.queue or device.queue, job.step, settings, burst, only_launches=not job.uses_host
    )
    verdict = job.check()
    gb_s = job.bytes_read * timed.steps_per_s / 1e9
    flags = ["above_nominal"] if gb_s > (settings.get("nominal_gb_s") or np.inf) else []
    timed.report(job.metrics(timed.steps_per_s), verdict, params | job.settled, flags)


def rates(device: Device | None, things: str, count_a_step: int) -> Callable[[float], Metrics]:
    """A rate, and where the device's nominal GFLOP/s is known, the rate for each of those."""
    peak_gflop_s = device and nominal.peak_gflop_s(device.info)

    def metrics(steps_per_s: float) -> Metrics:
        per_s = count_a_step * steps_per_s
        found = [worker.metric("rate", f"G {things}/s", per_s / 1e9)]
        if peak_gflop_s:
            found.append(
                worker.metric("per_nominal", f"M {things}/s per GFLOP/s", per_s / 1e6 / peak_gflop_s)
            )
        return found

    return metrics


def tiled(device: Device, tile: Array, count: int) -> Buffer:
    """`tile` over and over. Making gigabytes of random numbers on the host would outlast the benchmark."""
    buffer = device.allocate(count, tile.dtype)
    device.queue.write(buffer, tile[:count])
    filled = tile.size
    while filled < count:
        device.queue.copy(buffer, filled, buffer, 0, min(filled, count - filled))
        filled *= 2
    return buffer


def fitting_bytes(device: Device, wanted_bytes: int) -> int:
    """From the device's total memory, not what is free, so that every repeat gets the same size."""
    while wanted_bytes > min(device.info.memory_bytes // 4, device.info.largest_buffer_bytes):
        wanted_bytes //= 2
    return wanted_bytes


def require_host_memory(size_bytes: int) -> None:
    if size_bytes > host.memory_bytes() / 2:
        raise OutOfMemoryError(
            f"Making and checking it needs {size_bytes / 1e9:.3g} GB of the host's memory, over half of it."
        )


def require_groups(device: Device, variant: str, group: int = 1, local_bytes: int = 0) -> None:
    info = device.info
    if not info.largest_group:
        raise UnavailableError(f"`{variant}` needs work groups. On a CPU, `backend: opencl` has them.")
    if group > info.largest_group:
        raise UnavailableError(f"This device's work groups hold at most {info.largest_group} items.")
    if local_bytes > info.local_memory_bytes:
        raise UnavailableError(f"A work group has only {info.local_memory_bytes} bytes of local memory.")


def sample(count: int, most: int) -> Array:
    """Indices to check: both ends, where a launch's bounds go wrong, and seeded ones between."""
    return np.unique([0, count - 1, *np.random.default_rng(count).integers(count, size=most - 2)])


def check_close(what: str, errors: Array, allowed: float) -> str:
    if not (worst := float(np.max(errors))) <= allowed:
        raise worker.WrongAnswerError(f"The {what} are off by {worst:.1e}, and {allowed:.0e} is allowed.")
    return f"{errors.size} {what} within {worst:.1e} of NumPy's"
