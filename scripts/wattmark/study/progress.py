"""How far a series has come: the state of each planned run, and the time still needed."""

import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from wattmark.records.model import Record
from wattmark.study.points import Planned

State = Literal["finished", "failed", "out_of_memory", "skipped", "missing"]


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
        typical_s = {name: statistics.fmean(known.values()) for name, known in self._of_workload.items()}
        total_s = 0.0
        for planned in points:
            guess_s = planned.entry.options.duration_s or typical_s.get(planned.point.workload)
            duration_s = self._of_point.get(planned.point.key, guess_s)
            if duration_s is None:
                return None
            total_s += duration_s
        return total_s


def duration_text(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
