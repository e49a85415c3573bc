"""A window's power by a meter of the whole node. Such a meter is slow, so its number needs more care."""

import math
from dataclasses import dataclass

from wattmark.records.model import SensorEnergy
from wattmark.records.trace import Reading
from wattmark.sensors.base import SensorInfo
from wattmark.sensors.energy import SHORTEST_TRUSTED_WINDOW
from wattmark.sensors.integrals import LONGEST_GAP_S
from wattmark.sensors.polled import NO_ANSWER

NO_WHOLE_NODE = "No whole-node power from"
FEWEST_ANSWERS = 10
MOST_UNREAD_SHARE = 0.1  # of the window
MOST_LAG_ERROR = 0.03  # by which readings from before the work may move the mean
LEAST_SHARE_OF_PARTS = 0.95  # the sensors of the parts are good to about 5%
NOTICED_RISE = 0.2  # of a meter's reading. No meter is so coarse that it misses this
WALL_WATTS_A_WATT = 1.25  # of the parts, at most, with the losses of the power supplies
SPARE = 1.1  # on a length that is worked out from one run, so that it does for the next


def shortest_window_s(info: SensorInfo) -> float:
    return SHORTEST_TRUSTED_WINDOW * max(info.update_period_s, info.averaging_s)


def _needs(window_s: float) -> str:
    return f"It needs a window of {math.ceil(round(window_s, 3)):,} s or more"


@dataclass(frozen=True)
class Parts:
    """What the quick sensors of the CPUs and GPUs saw, which a meter is checked against."""

    mean_w: float | None
    rise_w: float  # how far that lies above their lowest readings, in the window or round it
    opening_w: float | None  # their mean over the meter's `opening_s`


@dataclass(frozen=True)
class _Sum:
    read_s: float = 0
    energy_j: float = 0


class WholeNodeMeter:
    """Each reading holds until the next, since the run does not wait for one after its window."""

    def __init__(self, info: SensorInfo, start_s: float, end_s: float) -> None:
        self.info, self._start_s, self._end_s = info, start_s, end_s
        self.opening_s = shortest_window_s(info) / 2  # the part of the window in which lag is looked for
        self.has_answered = False
        self._duration_s = end_s - start_s
        self._previous: Reading | None = None
        self._last_w: float | None = None
        self._error = ""
        self._answers: int | None = None  # in the window, of a meter that says when they came
        self._least_w = math.inf  # before the window
        self._sum = self._at_opening = _Sum()
        # Up to the window's first change, the reading is from before the window. Up to its second, it may
        # be a mean that reaches back before it.
        self._at_changes: list[_Sum] = []

    def add(self, reading: Reading) -> None:
        if reading.power_w is None and reading.energy_j is not None:
            self.has_answered = True
            return
        previous, self._previous = self._previous, reading
        if previous and previous.power_w and reading.time_s - previous.time_s <= LONGEST_GAP_S:
            span_s = max(min(reading.time_s, self._end_s) - max(previous.time_s, self._start_s), 0)
            self._sum = _Sum(self._sum.read_s + span_s, self._sum.energy_j + span_s * previous.power_w)
        if reading.time_s <= self._start_s + self.opening_s:
            self._at_opening = self._sum
        share = (reading.time_s - self._start_s) / (self._duration_s or math.inf)  # of the window, so far
        if not reading.power_w:
            if share <= 1 and reading.error not in ("", NO_ANSWER):
                self._error = reading.error
            return
        self.has_answered = True
        if reading.step_s is not None:
            is_new = 0 <= share <= 1 and not (previous and previous.step_s == reading.step_s)
            self._answers = (self._answers or 0) + is_new
        if self._last_w is not None and reading.power_w != self._last_w:
            # A fall at the very end is the work ending, and says nothing of its start.
            latest = 0.5 if self._at_changes else 1 if reading.power_w > self._last_w else 0.9
            if 0 < share < latest and len(self._at_changes) < 2:
                self._at_changes.append(self._sum)
        self._last_w = reading.power_w
        self._least_w = min(self._least_w, reading.power_w) if share <= 0 else self._least_w

    def energy(self, usual: SensorEnergy, parts: Parts) -> SensorEnergy:
        """`usual` is by the rules for any sensor, which hold for a meter that counts energy."""
        shortest_s, energy = shortest_window_s(self.info), usual
        if self._error and not self.has_answered:
            reason = self._error
        elif self._duration_s < shortest_s:
            reason = f"the window is too short for so slow a meter. {_needs(shortest_s)}"
        elif usual.counter_j is not None or (self.has_answered and self._last_w is None):
            reason = usual.reason or ""
        elif not (reason := self._why_too_few_readings() or self._why_behind(parts)):
            energy_j = self._mean_w(_Sum()) * self._duration_s
            method = "averaged" if self.info.averaging_s else "instant"
            found = {"energy_j": energy_j, "sampled_j": energy_j, "method": method, "reason": None}
            energy = usual.model_copy(update=found)
        mean_w = 0 if reason else (energy.energy_j or 0) / self._duration_s
        if mean_w and parts.mean_w and mean_w < LEAST_SHARE_OF_PARTS * parts.mean_w:
            reason = (
                f"it reads {mean_w:,.0f} W while the CPUs and GPUs alone draw {parts.mean_w:,.0f} W, "
                "so it does not cover the whole node"
            )
        missing = {"energy_j": None, "method": None, "reason": reason}
        return energy.model_copy(update=missing) if reason else energy

    def _mean_w(self, since: _Sum) -> float:
        since = since if since.read_s < self._sum.read_s else _Sum()
        return (self._sum.energy_j - since.energy_j) / (self._sum.read_s - since.read_s)

    def _why_too_few_readings(self) -> str:
        if not self._sum.read_s:
            return self._error or NO_ANSWER
        if (unread_s := self._duration_s - self._sum.read_s) > MOST_UNREAD_SHARE * self._duration_s:
            missed = f"it gave no reading for {unread_s:.1f} s of the window"
            if self._previous and not self._previous.power_w:  # it never came back
                return self._error or f"it stopped answering, and {missed.removeprefix('it ')}"
            return self._error or f"{missed}. {_needs(SPARE * unread_s / MOST_UNREAD_SHARE)}"
        if self._answers is not None and self._answers < FEWEST_ANSWERS:
            needed_s = SPARE * FEWEST_ANSWERS * self._duration_s / max(self._answers - 1, 1)
            return f"it answered only {self._answers} time(s) in the window. {_needs(needed_s)}"
        return ""

    def _why_behind(self, parts: Parts) -> str:
        mean_w = self._mean_w(_Sum())
        has_followed = self._at_changes or mean_w - self._least_w > parts.rise_w / 2
        if not has_followed and parts.rise_w > NOTICED_RISE * mean_w:
            return (
                f"it stayed at {mean_w:,.0f} W while the other sensors rose by {parts.rise_w:,.0f} W, "
                "so it is stuck, or too slow for this window"
            )
        errors = [abs(mean_w / self._mean_w(since) - 1) for since in self._at_changes]
        if parts.mean_w and parts.opening_w:  # a low opening is real as far as the parts show it too
            real_w = (parts.mean_w - parts.opening_w) * self.opening_s / (self._duration_s - self.opening_s)
            errors.append(1 - (mean_w + WALL_WATTS_A_WATT * max(real_w, 0)) / self._mean_w(self._at_opening))
        if (error := max(errors, default=0)) <= MOST_LAG_ERROR:
            return ""
        needed_s = SPARE * self._duration_s * error / MOST_LAG_ERROR
        return f"it lags behind the work, which would move its mean by {error:.0%}. {_needs(needed_s)}"
