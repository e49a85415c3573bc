"""One sensor's energy over one window, from its readings."""

from itertools import pairwise

import numpy as np

from wattmark.records.model import SensorEnergy
from wattmark.records.trace import Reading
from wattmark.sensors.base import SensorInfo

# In units of the time that a sensor needs to show a change. An edge is uncertain by up to one.
SHORTEST_WINDOW = 2
SHORTEST_TRUSTED_WINDOW = 20
# With no reading for longer than this, power would be a guess.
LONGEST_GAP_S = 1.0
AGREEMENT = 0.10

Series = list[tuple[float, float]]


def _around(series: Series, start_s: float, end_s: float) -> Series:
    """The readings from the last before the window to the first after it; none if an edge is bare."""
    before = [index for index, (time_s, _) in enumerate(series) if time_s <= start_s]
    after = [index for index, (time_s, _) in enumerate(series) if time_s >= end_s]
    return series[before[-1] : after[0] + 1] if before and after else []


def sampled_energy_j(readings: list[Reading], start_s: float, end_s: float) -> float | None:
    series = _around([(r.time_s, r.power_w) for r in readings if r.power_w is not None], start_s, end_s)
    if not series:
        return None
    times, powers = np.array(series).T
    if np.diff(times).max(initial=0) > LONGEST_GAP_S:
        return None
    knots = times.clip(start_s, end_s)
    levels = np.interp(knots, times, powers)
    return float(np.sum(np.diff(knots) * (levels[1:] + levels[:-1]) / 2))


def counter_energy_j(readings: list[Reading], start_s: float, end_s: float) -> tuple[float | None, str]:
    """The energy, or None and what is wrong with the counter. No counter at all is no fault."""
    series = _around([(r.time_s, r.energy_j) for r in readings if r.energy_j is not None], start_s, end_s)
    if not series:
        return None, ""
    times, energies = np.array(series).T
    if any(np.abs(times - edge_s).min() > LONGEST_GAP_S for edge_s in (start_s, end_s)):
        return None, ""
    for reading in readings:
        if reading.counter_lost and times[0] < reading.time_s <= times[-1]:
            return None, reading.counter_lost
    if any(later < earlier for earlier, later in pairwise(energies)):
        return None, "its counter ran backwards"
    energy_j = float(np.interp(end_s, times, energies) - np.interp(start_s, times, energies))
    return (energy_j, "") if energy_j > 0 else (None, "its counter is stuck")


def window_energy(
    info: SensorInfo, readings: list[Reading], start_s: float, end_s: float
) -> tuple[SensorEnergy, set[str]]:
    """The best energy that the sensor offers (counter, then instant power, then averaged), and flags."""
    duration_s = end_s - start_s
    counter_j, counter_fault = counter_energy_j(readings, start_s, end_s)
    sampled_j = sampled_energy_j(readings, start_s, end_s)
    missing = SensorEnergy(sensor=info.name, kind=info.kind)
    if (
        counter_j is None
        and sampled_j is None
        and (error := next((r.error for r in readings if r.error), ""))
    ):
        return missing.model_copy(update={"reason": counter_fault or error}), set()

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
    energy = SensorEnergy(
        sensor=info.name,
        kind=info.kind,
        energy_j=counter_j or sampled_j,
        method="counter" if counter_j else "averaged" if info.averaging_s else "instant",
        counter_j=counter_j,
        sampled_j=sampled_j,
    )
    return energy, flags
