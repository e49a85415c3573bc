"""One sensor's energy over one window: the best of what it offers, or the reason why there is none."""

import math
from collections.abc import Sequence

from wattmark.records.model import SensorEnergy
from wattmark.records.plausible import MOST_IMPOSSIBLE_SHARE
from wattmark.records.trace import Reading
from wattmark.sensors.base import IMPOSSIBLE, SensorInfo
from wattmark.sensors.integrals import CounterAtEdges, CounterAtSteps, SampledPower

# In units of the time that a sensor needs to show a change. An edge is uncertain by up to one.
SHORTEST_WINDOW = 2
SHORTEST_TRUSTED_WINDOW = 20
SHORTEST_FOR_UNTIMED_STEPS = 100  # one step more or less is then 1%
AGREEMENT = 0.10


class EnergyMeter:
    def __init__(self, info: SensorInfo, start_s: float, end_s: float, slices: int = 1) -> None:
        self.info, self._start_s, self._end_s = info, start_s, end_s
        self._duration_s = end_s - start_s
        self._sampled = SampledPower(info, start_s, end_s, slices)
        self._at_edges = CounterAtEdges(info, start_s, end_s, slices)
        self._at_steps = CounterAtSteps(info, start_s, end_s)
        self._error = ""
        self._believed_count = self._impossible_count = 0
        self.least_w = math.inf  # in the window or round it

    def add(self, reading: Reading) -> None:
        is_inside = self._start_s <= reading.time_s <= self._end_s
        if reading.error and (is_inside or not self._error):
            self._error = reading.error
        if is_inside:
            self._believed_count += reading.power_w is not None
            self._impossible_count += reading.error.startswith(IMPOSSIBLE)
        self.least_w = min(self.least_w, reading.power_w or math.inf)
        self._sampled.add(reading)
        (self._at_edges if reading.step_s is None else self._at_steps).add(reading)

    @property
    def has_ever_counted(self) -> bool:
        return self._at_edges.has_moved or self._believed_count > 0

    @property
    def slices_j(self) -> Sequence[float] | None:
        """How the energy is spread over the window. A stepped counter is read too seldom to show that."""
        if self._sampled_j is not None:
            return self._sampled.slices_j
        return None if self.info.has_stepped_counter else self._at_edges.slices_j

    @property
    def note(self) -> str:
        if not self._impossible_count:
            return ""
        return (
            f"{self._impossible_count} reading(s) of {self.info.name} were left out, "
            f"because the hardware cannot draw over {self.info.most_w:,.0f} W."
        )

    @property
    def _sampled_j(self) -> float | None:
        most_impossible = MOST_IMPOSSIBLE_SHARE * (self._believed_count + self._impossible_count)
        return self._sampled.energy_j if self._impossible_count <= most_impossible else None

    def _counted(self) -> tuple[float | None, str]:
        """The energy, or None and what is wrong with the counter."""
        info = self.info
        counter_j, fault = self._at_steps.result
        if counter_j is None and not fault:
            counter_j, fault = self._at_edges.result
            is_coarse = self._duration_s < SHORTEST_FOR_UNTIMED_STEPS * info.update_period_s
            has_steps = info.has_stepped_counter or info.has_coarse_counter
            if has_steps and is_coarse and self._sampled_j and not info.averaging_s:
                counter_j = None  # instant power is the closer of the two
        if counter_j and counter_j > info.most_w * (self._duration_s + info.update_period_s):
            return None, f"its counter jumped by {counter_j:,.0f} J, more than the hardware can draw"
        return counter_j, fault

    def best_energy(self) -> tuple[SensorEnergy, set[str]]:
        """From the counter, or else instant power, or else averaged power; with the flags that it earns."""
        info, duration_s, sampled_j = self.info, self._duration_s, self._sampled_j
        counter_j, counter_fault = self._counted()

        def missing(reason: str) -> SensorEnergy:
            return SensorEnergy(sensor=info.name, kind=info.kind, reason=reason)

        if counter_j is None and sampled_j is None and self._error:
            return missing(counter_fault or self._error), set()
        sampled_response_s = max(info.update_period_s, info.averaging_s)
        response_s = sampled_response_s if counter_j is None else info.update_period_s
        if duration_s < SHORTEST_WINDOW * response_s:
            reason = f"the window is under {SHORTEST_WINDOW * response_s:g} s, too short to have a power"
            return missing(reason), {"short_window"}
        if counter_j is None and sampled_j is None:
            return missing(counter_fault or "it has no readings for part of the window"), set()

        flags = {"short_window"} if duration_s < SHORTEST_TRUSTED_WINDOW * response_s else set()
        flags |= {"sensors_disagree"} if counter_fault else set()
        both = {"counter_j": counter_j, "sampled_j": sampled_j}
        comparable = duration_s >= SHORTEST_TRUSTED_WINDOW * sampled_response_s
        if counter_j and sampled_j and comparable and abs(sampled_j / counter_j - 1) > AGREEMENT:
            flags.add("sensors_disagree")
            if not info.has_doubtful_counter:
                reason = (
                    f"its energy counter gives {counter_j / duration_s:,.0f} W and its power readings "
                    f"give {sampled_j / duration_s:,.0f} W, and nothing shows which is right"
                )
                return missing(reason).model_copy(update=both), flags
            counter_j = None
        energy = SensorEnergy(
            sensor=info.name,
            kind=info.kind,
            energy_j=counter_j or sampled_j,
            method="counter" if counter_j else "averaged" if info.averaging_s else "instant",
        )
        return energy.model_copy(update=both), flags
