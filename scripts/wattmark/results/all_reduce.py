"""How much of a training's loss in scaling the measured all-reduce could explain.

It rests on what workloads declare: the bytes that a step sums over its devices. One that is limited by
the links does nothing else in a step, and so gives the time of an all-reduce of that size.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from wattmark.results.ratios import Ratio
from wattmark.results.result import Result
from wattmark.results.spread import median_of


@dataclass(frozen=True)
class AllReduceShare:
    lost_s: float  # of each step, against ideal scaling
    all_reduce_s: float  # what the all-reduce adds to the base's, if none of it overlaps with arithmetic
    size_bytes: int
    measured: Result  # the all-reduce nearest to that size

    @property
    def share(self) -> float:
        return min(self.all_reduce_s / self.lost_s, 1)


def _summed_bytes(result: Result) -> int:
    """A run that sharded itself to fit has no all-reduce, and only its flag tells."""
    return 0 if "sharded" in result.flags else result.workload.all_reduced_bytes(result.settings) or 0


def _step_s(result: Result) -> float | None:
    return median_of(
        each.window_s / each.window.steps
        for each in result.finished
        if each.window and each.window.steps and each.window_s
    )


def _setup(result: Result) -> tuple[object, ...]:
    """An all-reduce on other GPUs, or under other variables, says nothing of this run's."""
    steering = (str(result.get(key)) for key in ("device_ids", "env", "setup"))
    return result.contender, result.series, result.devices, result.nodes, *steering


def _all_reduce_s(training: Result, size_bytes: int, results: list[Result]) -> tuple[float, Result] | None:
    """Between measured sizes it is interpolated. Past the largest, that one's rate holds."""
    rungs = {
        _summed_bytes(each): (step_s, each)
        for each in results
        if each.workload.limited_by == "links" and each.held_s is None and _setup(each) == _setup(training)
        if (step_s := _step_s(each)) and _summed_bytes(each)
    }
    if not rungs:
        return None
    sizes = sorted(rungs)
    time_s = float(np.interp(size_bytes, sizes, [rungs[size][0] for size in sizes]))
    time_s *= size_bytes / np.clip(size_bytes, sizes[0], sizes[-1])
    return time_s, rungs[min(sizes, key=lambda size: abs(np.log(size / size_bytes)))][1]


def all_reduce_share(efficiency: Ratio, results: Iterable[Result]) -> AllReduceShare | None:
    """`efficiency` is in percent. None if the training's all-reduce was not measured."""
    wide, base, every = efficiency.result, efficiency.base, list(results)
    # A row of an imported table has no steps, and may lack the settings that give a size.
    if not (
        (step_s := _step_s(wide)) and (size_bytes := _summed_bytes(wide)) and efficiency.value.median < 100
    ):
        return None
    at_base = _all_reduce_s(base, size_bytes, every) if base.devices > 1 else (0.0, base)
    if not (at_base and (found := _all_reduce_s(wide, size_bytes, every))):
        return None
    lost_s = step_s * (1 - efficiency.value.median / 100)
    return AllReduceShare(lost_s, max(found[0] - at_base[0], 0), size_bytes, found[1])
