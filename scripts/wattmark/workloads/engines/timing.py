"""Timing steps that take anything from microseconds to seconds, in a window that is never too short."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from wattmark.workloads import worker
from wattmark.workloads.kernels.timing import BURST_S, warm_up_s

SPARE_STEPS_SHARE = 0.03  # so that a window seldom needs topping up
PROBES, PROBE_STEPS = 3, 4  # too few steps to fill a framework's queue, which would make the host wait
SLOWEST_PROBED_STEP_S = 0.005
LAUNCH_BOUND_SHARE = 0.8  # of a step's time, spent in enqueueing it


class _Steps:
    def __init__(self, step: Callable[[], None], synchronise: Callable[[], None]) -> None:
        self._step, self._synchronise = step, synchronise
        self.done = 0

    def run(self, count: int) -> tuple[float, float]:
        """The seconds that a step took to enqueue, and to finish. Nothing waits between them."""
        start_s, step = time.monotonic(), self._step
        for _ in range(count):
            step()
        enqueued_s = time.monotonic()
        self._synchronise()
        self.done += count
        return (enqueued_s - start_s) / count, (time.monotonic() - start_s) / count

    def warm_up(self, length_s: float) -> float:
        """In growing rounds. Returns a step's seconds in the last, where the wait for it counts least."""
        end_s, count = time.monotonic() + length_s, 1
        while True:
            _, step_s = self.run(count)
            left = math.ceil((end_s - time.monotonic()) / step_s)
            if left < count:
                return step_s
            count = min(4 * count, left)

    def fill(self, length_s: float, step_s: float) -> None:
        end_s = time.monotonic() + length_s
        while (left_s := end_s - time.monotonic()) > 0:
            self.run(math.ceil((left_s + SPARE_STEPS_SHARE * length_s) / step_s))


def time_window(
    step: Callable[[], None], synchronise: Callable[[], None], settings: dict[str, Any], burst: bool = False
) -> worker.Timed:
    """Warm up, then time a burst, `duration_s`, `steps`, or at least `window_s`."""
    steps = _Steps(step, synchronise)
    window_s = min(settings.get("window_s", math.inf), BURST_S if burst else math.inf)
    steps.run(settings["warmup_steps"])  # the first compiles, so these tell nothing of the pace
    step_s = steps.warm_up(warm_up_s(window_s))
    enqueue_s = 0.0
    if settings["device_kind"] == "gpu" and step_s < SLOWEST_PROBED_STEP_S:
        enqueue_s = statistics.median(steps.run(PROBE_STEPS)[0] for _ in range(PROBES))

    steps_before = steps.done
    if settings.get("duration_s"):
        timed = worker.time_steps(step, synchronise, settings | {"warmup_steps": 0})
        timed = replace(timed, steps_before=steps_before + timed.steps_before)
    else:
        _edge(burst)
        start_s = time.monotonic()
        if "steps" in settings and not burst:
            steps.run(settings["steps"])
        else:
            steps.fill(window_s, step_s)
        timed = worker.Timed(start_s, time.monotonic(), steps.done - steps_before, steps_before, burst=burst)
        _edge(burst)
    is_launch_bound = enqueue_s * timed.steps_per_s > LAUNCH_BOUND_SHARE
    return replace(timed, flags=("launch_bound",) if is_launch_bound else ())


def _edge(burst: bool) -> None:
    if not burst:
        worker.report("edge")
