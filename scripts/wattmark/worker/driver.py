"""The driver: it warms a job up, times it, waits for it, checks its answer and reports it.

Every workload's window is made here. How its steps are queued and waited for is up to its pacer.
"""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from wattmark.backends.errors import OutOfMemoryError, UnavailableError
from wattmark.worker import events
from wattmark.worker.marks import Marks
from wattmark.worker.memory import reason_it_did_not_fit
from wattmark.worker.pacing import WARM_UPS, Pacer
from wattmark.worker.ranks import own_rank

Settings = dict[str, Any]
Case = dict[str, Any]  # what tells one window of a run from the others
Metric = dict[str, Any]
BURST_S = 0.05
LAUNCH_BOUND_SHARE = 0.8  # of a step's time, which the host needs to enqueue it


def metric(name: str, unit: str, value: float, better: str = "higher") -> Metric:
    return {"name": name, "unit": unit, "value": value, "better": better}


@dataclass(frozen=True)
class Job:
    """A case that is ready to run. Its functions are called after the window, and `check` first."""

    pacer: Pacer
    check: Callable[[], str]  # says what it saw, or raises WrongAnswerError
    metrics: Callable[[float], list[Metric]]  # from steps a second. The first is the headline
    bytes_read: int = 0  # by a step, from an input meant to be too large for any cache
    settled: Case = field(default_factory=dict)  # what the worker chose, such as a size that fits
    flags: Callable[[], Iterable[str]] = tuple
    warm_up_s: float | None = None  # in place of the usual share of the window


@dataclass(frozen=True)
class Timed:
    start_s: float
    end_s: float
    steps: int
    busy_s: float | None = None  # the steps' time by the pacer's own clock, if it has one
    burst: bool = False
    flags: tuple[str, ...] = ()
    marks: Sequence[tuple[float, float]] = ()  # endurance: seconds into the window, and steps done by then

    @property
    def steps_per_s(self) -> float:
        return self.steps / (self.busy_s or self.end_s - self.start_s)


@dataclass(frozen=True)
class Measured:
    """A window whose answer was right. It holds none of the job's memory, so its report can wait."""

    timed: Timed
    params: Case
    metrics: list[Metric]
    verdict: str
    flags: Sequence[str] = ()

    def report(self) -> None:
        """The headline is a rate of steps, or if lower is better, a time for them."""
        timed, headline = self.timed, self.metrics[0]
        exponent = -1 if headline["better"] == "lower" else 1
        progress = [
            (to_s, headline["value"] * ((done - before) / (to_s - from_s) / timed.steps_per_s) ** exponent)
            for (from_s, before), (to_s, done) in pairwise([(0.0, 0.0), *timed.marks])
        ]
        events.report(
            "window",
            start_s=timed.start_s,
            end_s=timed.end_s,
            steps=timed.steps,
            params=self.params,
            metrics=self.metrics,
            check={"passed": True, "detail": self.verdict},
            flags=[*timed.flags, *self.flags],
            burst=timed.burst,
            progress=progress,
        )


def window_length_s(settings: Settings, burst: bool) -> float:
    """Infinite for a window of so many `steps`."""
    if burst:
        return float(settings.get("burst_s") or min(settings.get("window_s", BURST_S), BURST_S))
    return float(settings.get("duration_s") or settings.get("window_s", math.inf))


def time_window(
    pacer: Pacer, settings: Settings, burst: bool = False, warm_up_s: float | None = None
) -> Timed:
    """Warm up, then time a burst, or else `duration_s`, or else `steps` steps, or else `window_s`."""
    length_s, on_gpu = window_length_s(settings, burst), settings["device_kind"] == "gpu"
    if first_steps := settings.get("warmup_steps", 1):
        pacer.run(first_steps)  # the first compiles or loads the code, so these tell nothing of the pace
    pacer.warm_up(WARM_UPS.next_s(length_s, on_gpu, burst) if warm_up_s is None else warm_up_s)
    if on_gpu:
        pacer.probe()

    marks = Marks(length_s) if settings.get("duration_s") and not burst else None
    count, before = None if burst or marks else settings.get("steps"), pacer.done
    if not burst:  # the runner reads the energy counters at each edge
        events.report("edge", opens=True)
    start_s = time.monotonic()
    busy_s = pacer.run(count) if count else pacer.fill(length_s, marks)
    end_s = time.monotonic()
    if not burst:
        events.report("edge", opens=False)

    steps = pacer.done - before
    is_launch_bound = on_gpu and steps * pacer.enqueue_s() > LAUNCH_BOUND_SHARE * (busy_s or end_s - start_s)
    flags = ("launch_bound",) if is_launch_bound else ()
    return Timed(start_s, end_s, steps, busy_s, burst, flags, marks.kept if marks else ())


def measure(job: Job, params: Case, settings: Settings, burst: bool = False) -> Measured:
    timed = time_window(job.pacer, settings, burst, job.warm_up_s)
    verdict, flags = job.check(), sorted(job.flags())
    if job.bytes_read * timed.steps_per_s / 1e9 > (settings.get("nominal_gb_s") or math.inf):
        flags.append("above_nominal")
    return Measured(timed, params | job.settled, job.metrics(timed.steps_per_s), verdict, flags)


def run_cases(settings: Settings, prepare: Callable[[Case], Job]) -> None:
    """Measure and report each of the `cases`. One that cannot run leaves the others their numbers."""
    for case in settings["cases"]:
        params = {key: value for key, value in case.items() if key != "burst"}
        try:
            measure(prepare(params), params, settings, case.get("burst", False)).report()
        except Exception as error:
            report_absent(params, error, settings)


def report_absent(params: Case, error: Exception, settings: Settings) -> None:
    """Of a case that the device lacks something for, or that does not fit. Any other error is raised."""
    if isinstance(error, UnavailableError):
        events.report("absent", params=params, status="skipped", reason=str(error))
    elif own_rank() and not isinstance(error, OutOfMemoryError):
        raise error  # the other ranks do not know of it, so they would not go on to the next case
    else:
        reason = reason_it_did_not_fit(error, settings)
        events.report("absent", params=params, status="out_of_memory", reason=reason)


def report_software(versions: Mapping[str, str]) -> None:
    events.report("software", versions=dict(versions))
