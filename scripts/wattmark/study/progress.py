"""How far a series has come: the state of each planned run, and the time still needed."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from wattmark.records.model import Record, Status
from wattmark.study.points import Planned

State = Literal["finished", "failed", "out_of_memory", "skipped", "missing"]

# For a run that has never been made: what it takes beside its windows. They are typical of an H100's host.
JOB_S = 1.0  # outside the run's own duration
KERNEL_START_S = 4.0  # imports, the device, the first warm-up and the last check
FRAMEWORK_START_S = 10.0  # the same, with tracing and compiling
CASE_S = 0.7  # a window's inputs, warm-up and check
BURST_S = 0.15
STEP_S = 0.2


def state_of(records: list[Record], repeat: int) -> tuple[State, Record | None]:
    """From one point's records in one series, oldest first; with the record that says so."""
    finished = [record for record in records if record.status == "ok"]
    for record in finished:
        if record.repeat == repeat:
            return "finished", record
    # Running out of memory is a finding, unless the point has also fitted or had to share the GPU.
    for record in [] if finished else records:
        if record.status == "skipped":
            return "skipped", record
        if record.status == "out_of_memory" and "gpu_shared" not in record.flags:
            return ("out_of_memory" if record.repeat == repeat else "skipped"), record
    attempts = [record for record in records if record.repeat == repeat]
    return ("failed", attempts[-1]) if attempts else ("missing", None)


def is_due(state: State, record: Record | None, invocation: str | None = None) -> bool:
    """A failure is retried by the next invocation, not by the one that met it."""
    return state == "missing" or (
        state == "failed" and record is not None and record.invocation != invocation
    )


@dataclass(frozen=True)
class PlannedRun:
    planned: Planned
    repeat: int
    state: State
    record: Record | None


def planned_runs(points: list[Planned], repeats: int, records: Iterable[Record]) -> list[PlannedRun]:
    by_point = defaultdict(list)
    for record in records:
        by_point[record.point.key].append(record)
    return [
        PlannedRun(planned, repeat, *state_of(by_point[planned.point.key], repeat))
        for repeat in range(1, repeats + 1)
        for planned in points
    ]


class Estimate(NamedTuple):
    seconds: float
    is_whole: bool = True  # false if it leaves out runs of which nothing is known


class RunNews(NamedTuple):
    """What a sweep tells the console as a run starts, and as it ends."""

    what: str
    status: Status | None  # None at the start
    expected_s: float
    runs_left: int  # of its system. At the start, these two include the run
    time_left: Estimate


def declared_s(planned: Planned) -> float | None:
    """From its settings. Those of a user's program say nothing of how long it runs."""
    settings: dict[str, Any] = planned.point.settings
    if planned.variant.skip_reason:
        return 0.0
    if planned.entry.workload.is_users_program:
        return None
    window_s = settings.get("window_s") or STEP_S * settings.get("steps", 0)
    cases = settings.get("cases") or [{}]
    start_s = FRAMEWORK_START_S if "engine" in settings else KERNEL_START_S
    return start_s + float(sum(BURST_S if case.get("burst") else CASE_S + window_s for case in cases))


class Durations:
    """How long runs take, judged by finished ones of the same point, or else of the same workload."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._of_point: dict[str, float] = {}
        self._of_workload: dict[str, dict[str, float]] = defaultdict(dict)
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        if record.imported:  # another tool's log says nothing of how long a run takes here
            return
        if record.status == "ok":
            self._of_point[record.point.key] = record.duration_s
        if record.status == "ok" and "duration_s" not in record.point.settings:
            self._of_workload[record.point.workload][record.point.key] = record.duration_s

    def knows(self, points: Iterable[Planned]) -> bool:
        return all(planned.point.key in self._of_point for planned in points)

    def needed_s(self, points: Iterable[Planned]) -> float | None:
        """None if any of them is of a workload that has never finished."""
        each_s = [seconds for _, seconds in self._each_s(points)]
        return None if None in each_s else sum(filter(None, each_s))

    def estimate(self, points: Iterable[Planned]) -> Estimate:
        """For the user. Where no finished run tells, the points' settings do."""
        each_s = [declared_s(planned) if s is None else s for planned, s in self._each_s(points)]
        return Estimate(sum(JOB_S + seconds for seconds in each_s if seconds is not None), None not in each_s)

    def _each_s(self, points: Iterable[Planned]) -> Iterator[tuple[Planned, float | None]]:
        typical_s = {name: statistics.fmean(known.values()) for name, known in self._of_workload.items()}
        for planned in points:
            guess_s = planned.entry.options.duration_s or typical_s.get(planned.point.workload)
            yield (
                planned,
                0.0 if planned.variant.skip_reason else self._of_point.get(planned.point.key, guess_s),
            )


def estimate_text(estimate: Estimate) -> str:
    """In steps of 10 s or more, which is as well as it is known."""
    text = duration_text(max(round(estimate.seconds, -1), 10))
    if estimate.is_whole:
        return text
    return f"over {text}" if estimate.seconds >= 10 else "not known yet"


def duration_text(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
