"""Reading an energy counter that moves in steps, as NVML's does every 0.1 s.

A reading holds the energy up to the last step, not up to the moment of reading. Taken for that moment, it
would put a window of 2 s out by up to 5%. A reading costs 4 ms of a core, so the counter cannot be watched.
Its period is steady, though: a few readings find one step, and that gives the time of every other.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from wattmark.records.trace import Reading

# In units of the period: how closely a step is located, and from which doubt it is located again.
LOCATED_WITHIN = 0.12
MOST_DOUBT = 0.4
# The GPU's timer against the host's clock. Two H100s gave 4e-6 and 4e-5.
MOST_DRIFT = 2e-4
MOST_HALVINGS = 8
TRIES = 2
# Threads that meet inside NVML spin while they wait: eight at once took six times the CPU.
_ONE_READER = threading.Lock()


class Look(NamedTuple):
    """The counter had this value at some moment between the two times."""

    before_s: float
    after_s: float
    energy_j: float | None


@dataclass(frozen=True)
class _Step:
    """A step falls between the two times."""

    earliest_s: float
    latest_s: float

    @property
    def time_s(self) -> float:
        return (self.earliest_s + self.latest_s) / 2

    @property
    def doubt_s(self) -> float:
        return self.latest_s - self.earliest_s


class SteppedCounter:
    """Until its steps are located, or if they cannot be, its readings have no `step_s`."""

    def __init__(
        self,
        read_j: Callable[[], float | None],
        period_s: float,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._read_j, self._period_s, self._clock, self._sleep = read_j, period_s, clock, sleep
        self._known: _Step | None = None

    @property
    def is_located(self) -> bool:
        return self._known is not None

    def locate_steps(self) -> None:
        """Takes about four periods."""
        self._known = next(filter(None, (self._bisect() for _ in range(TRIES))), None)

    def keep_located(self) -> None:
        """Call it every few seconds: the doubt grows as the two clocks drift."""
        if self._known and self._next_step(self._clock()).doubt_s > MOST_DOUBT * self._period_s:
            self.locate_steps()

    def dated(self, look: Look) -> list[Reading]:
        """The reading with the time of its step. That may need a second one, after a wait."""
        if self._known is None or look.energy_j is None:
            return [Reading(look.after_s, look.energy_j)]
        step = self._next_step(look.before_s)
        if look.after_s < step.earliest_s:
            return [Reading(look.after_s, look.energy_j, step_s=step.time_s - self._period_s)]
        # The reading met a step. One made just after that step shows on which side it fell.
        later = self.look(step.latest_s)
        if later.after_s >= step.earliest_s + self._period_s:
            return []  # the host was too slow to tell
        dated = [Reading(later.after_s, later.energy_j, step_s=step.time_s)]
        if later.energy_j == look.energy_j:
            return dated
        return [Reading(look.after_s, look.energy_j, step_s=step.time_s - self._period_s), *dated]

    def next_step_s(self) -> float:
        """By when the counter will have moved again; now, if its steps are not located."""
        return self._next_step(self._clock()).latest_s if self._known else self._clock()

    def _next_step(self, time_s: float) -> _Step:
        """The first that may still be to come at that time."""
        assert self._known
        drift_s = MOST_DRIFT * abs(time_s - self._known.time_s)
        earliest_s, latest_s = self._known.earliest_s - drift_s, self._known.latest_s + drift_s
        # The margin lets a wait that ends at a step's latest time count as past it.
        ahead_s = math.ceil((time_s - latest_s) / self._period_s + 0.001) * self._period_s
        return _Step(earliest_s + ahead_s, latest_s + ahead_s)

    def _bisect(self) -> _Step | None:
        """Each reading halves the span in which the next step lies."""
        last = self.look()
        if last.energy_j is None:
            return None
        step, read_s = _Step(last.before_s, last.after_s + self._period_s), last.after_s - last.before_s
        # An H100 stalls for 16 ms just after a step. A reading that waited for it overstates the span's end.
        stall_s = 0.0
        for _ in range(MOST_HALVINGS):
            look = self.look(step.time_s - (stall_s + read_s) / 2)
            read_s = min(read_s, look.after_s - look.before_s)
            if look.energy_j == last.energy_j:
                step = _Step(look.before_s, step.latest_s)
                stall_s = stall_s if stall_s + read_s < step.doubt_s else 0
            else:
                latest_s = min(look.after_s, step.latest_s)
                stall_s = max(latest_s - look.before_s - read_s, 0)
                step, last = _Step(step.earliest_s + self._period_s, latest_s + self._period_s), look
            if step.doubt_s <= LOCATED_WITHIN * self._period_s:
                break
        is_close = 0 < step.doubt_s <= MOST_DOUBT * self._period_s / 2
        return step if is_close and self._holds(step, last.energy_j) else None

    def _holds(self, step: _Step, before_j: float | None) -> bool:
        """Whether the counter moves at that step, stands still for a period, and then moves again."""
        margin_s = LOCATED_WITHIN * self._period_s
        after = self.look(step.latest_s)
        before_next = self.look(step.earliest_s + self._period_s - margin_s)
        after_next = self.look(step.latest_s + self._period_s)
        return before_j != after.energy_j == before_next.energy_j != after_next.energy_j

    def look(self, at_s: float = 0) -> Look:
        """The counter as it is now, or as it will be at that time."""
        self._wait_until(at_s)
        with _ONE_READER:
            before_s, energy_j = self._clock(), self._read_j()
            return Look(before_s, self._clock(), energy_j)

    def _wait_until(self, time_s: float) -> None:
        if (wait_s := time_s - self._clock()) > 0:
            self._sleep(wait_s)


def read_all(counters: Mapping[str, SteppedCounter], after_next_step: bool) -> Iterator[tuple[str, Reading]]:
    """None should step while it waits its turn. So the soonest goes first, and dating comes last."""
    turns = sorted((counter.next_step_s(), name) for name, counter in counters.items())
    looks = [(name, counters[name].look(step_s if after_next_step else 0)) for step_s, name in turns]
    for name, look in looks:
        for reading in counters[name].dated(look):
            yield name, reading
