"""One sensor's energy over one window. Readings pass through once, so a window may last days."""

from collections.abc import Iterable
from functools import reduce

from wattmark.records.model import SensorEnergy
from wattmark.records.trace import Reading
from wattmark.sensors.base import SensorInfo

# In units of the time that a sensor needs to show a change. An edge is uncertain by up to one.
SHORTEST_WINDOW = 2
SHORTEST_TRUSTED_WINDOW = 20
# With no reading for longer than this, power would be a guess.
LONGEST_GAP_S = 1.0
AGREEMENT = 0.10

Sample = tuple[float, float]  # seconds, and watts or joules


class _Span:
    """Follows one quantity from its last sample before the window to its first after it."""

    def __init__(self, start_s: float, end_s: float) -> None:
        self.start_s, self.end_s = start_s, end_s
        self.covers_window = False
        self._previous: Sample | None = None

    def interval(self, time_s: float, value: float | None) -> tuple[Sample, Sample] | None:
        """The interval that this sample ends, if it reaches into the window."""
        if value is None or self.covers_window:
            return None
        previous = self._previous
        if time_s <= self.start_s or previous:
            self._previous = time_s, value
        if time_s <= self.start_s or not previous:
            return None
        self.covers_window = time_s >= self.end_s
        return previous, (time_s, value)

    def ends_in_window(self, first: Sample, second: Sample) -> tuple[Sample, Sample]:
        """The interval cut to the window, along the straight line between its samples."""
        slope = (second[1] - first[1]) / (second[0] - first[0]) if second[0] > first[0] else 0
        from_s, to_s = max(first[0], self.start_s), min(second[0], self.end_s)
        return (from_s, first[1] + slope * (from_s - first[0])), (
            to_s,
            second[1] - slope * (second[0] - to_s),
        )


class EnergyMeter:
    def __init__(self, start_s: float, end_s: float) -> None:
        self.duration_s = end_s - start_s
        self.first_error = ""
        self._powers, self._sampled_j, self._has_gap = _Span(start_s, end_s), 0.0, False
        self._counter, self._counter_j, self._ran_backwards = _Span(start_s, end_s), 0.0, False
        self._counter_lost = ""
        self._bare_edges_s = {start_s, end_s}  # those with no reading of the counter close by

    def add(self, reading: Reading) -> "EnergyMeter":
        self.first_error = self.first_error or reading.error
        if interval := self._powers.interval(reading.time_s, reading.power_w):
            self._has_gap |= interval[1][0] - interval[0][0] > LONGEST_GAP_S
            (from_s, from_w), (to_s, to_w) = self._powers.ends_in_window(*interval)
            self._sampled_j += (to_s - from_s) * (from_w + to_w) / 2

        if reading.energy_j is not None and reading.time_s <= self._counter.start_s:
            self._counter_lost = ""
        elif not self._counter.covers_window:
            self._counter_lost = self._counter_lost or reading.counter_lost
        if interval := self._counter.interval(reading.time_s, reading.energy_j):
            self._ran_backwards |= interval[1][1] < interval[0][1]
            (_, from_j), (_, to_j) = self._counter.ends_in_window(*interval)
            self._counter_j += to_j - from_j
            self._bare_edges_s = {
                edge_s
                for edge_s in self._bare_edges_s
                if all(abs(time_s - edge_s) > LONGEST_GAP_S for time_s, _ in interval)
            }
        return self

    @property
    def sampled_j(self) -> float | None:
        return self._sampled_j if self._powers.covers_window and not self._has_gap else None

    @property
    def counted(self) -> tuple[float | None, str]:
        """The energy, or None and what is wrong with the counter. No counter at all is no fault."""
        if not self._counter.covers_window or self._bare_edges_s:
            return None, ""
        if self._counter_lost:
            return None, self._counter_lost
        if self._ran_backwards:
            return None, "its counter ran backwards"
        return (self._counter_j, "") if self._counter_j > 0 else (None, "its counter is stuck")


def _metered(readings: Iterable[Reading], start_s: float, end_s: float) -> EnergyMeter:
    return reduce(EnergyMeter.add, readings, EnergyMeter(start_s, end_s))


def sampled_energy_j(readings: list[Reading], start_s: float, end_s: float) -> float | None:
    return _metered(readings, start_s, end_s).sampled_j


def counter_energy_j(readings: list[Reading], start_s: float, end_s: float) -> tuple[float | None, str]:
    return _metered(readings, start_s, end_s).counted


def window_energy(
    info: SensorInfo, readings: list[Reading], start_s: float, end_s: float
) -> tuple[SensorEnergy, set[str]]:
    return best_energy(info, _metered(readings, start_s, end_s))


def best_energy(info: SensorInfo, meter: EnergyMeter) -> tuple[SensorEnergy, set[str]]:
    """The best energy that the sensor offers (counter, then instant power, then averaged), and flags."""
    duration_s, sampled_j, (counter_j, counter_fault) = meter.duration_s, meter.sampled_j, meter.counted
    missing = SensorEnergy(sensor=info.name, kind=info.kind)
    if counter_j is None and sampled_j is None and meter.first_error:
        return missing.model_copy(update={"reason": counter_fault or meter.first_error}), set()

    sampled_response_s = max(info.update_period_s, info.averaging_s)
    response_s = sampled_response_s if counter_j is None else info.update_period_s
    if duration_s < SHORTEST_WINDOW * response_s:
        reason = f"the window is under {SHORTEST_WINDOW * response_s:g} s, too short to have a power"
        return missing.model_copy(update={"reason": reason}), {"short_window"}
    if counter_j is None and sampled_j is None:
        return missing.model_copy(
            update={"reason": counter_fault or "it has no readings for part of the window"}
        ), set()

    flags = {"short_window"} if duration_s < SHORTEST_TRUSTED_WINDOW * response_s else set()
    comparable = duration_s >= SHORTEST_TRUSTED_WINDOW * sampled_response_s
    if counter_fault or (
        counter_j and sampled_j and comparable and abs(sampled_j / counter_j - 1) > AGREEMENT
    ):
        flags.add("sensors_disagree")
    is_overruled = info.has_doubtful_counter and "sensors_disagree" in flags
    believed_j = None if is_overruled else counter_j
    energy = SensorEnergy(
        sensor=info.name,
        kind=info.kind,
        energy_j=believed_j or sampled_j,
        method="counter" if believed_j else "averaged" if info.averaging_s else "instant",
        counter_j=counter_j,
        sampled_j=sampled_j,
    )
    return energy, flags
