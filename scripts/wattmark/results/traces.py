"""A result's sensors over time, with its repeats aligned on the start of their windows."""

import logging
import math
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wattmark.records.model import Window
from wattmark.records.trace import Reading, Trace, of_node, read_trace
from wattmark.results.grouping import grouped
from wattmark.results.result import Result

MOST_TRACES = 50  # of one result. A fleet's has thousands, and each takes long to read
MOST_TIMES = 600
THINNED_FROM_S = 120
LEAD_S = 10.0  # shown before the window, when that is more than half of it
Curve = NDArray[np.float64]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Band:
    """One quantity's median and range over the repeats."""

    time_s: Curve  # from the start of the window
    median: Curve
    min: Curve
    max: Curve


@dataclass(frozen=True)
class Traced:
    result: Result
    window_s: float
    bands: dict[str, Band]  # result, power_w, gpu_power_w, temperature_c and clock_mhz, where there are any


def _curve(readings: list[Reading], field: str, times_s: Curve) -> Curve:
    known = [
        (reading.time_s, value) for reading in readings if (value := getattr(reading, field)) is not None
    ]
    if len(known) < 2:
        return np.full_like(times_s, np.nan)
    read_s, values = np.array(known).T
    return np.asarray(np.interp(times_s, read_s, values, left=np.nan, right=np.nan))


def _power_w(readings: list[Reading], times_s: Curve) -> Curve:
    if any(reading.power_w is not None for reading in readings):
        return _curve(readings, "power_w", times_s)
    return np.asarray(np.gradient(_curve(readings, "energy_j", times_s), times_s))


def _quantities(window: Window, ids: str, trace: Trace, times_s: Curve) -> dict[str, Curve]:
    power = window.power
    working = ["cpu"] if ids == "cpu" else [f"gpu{index}" for index in ids.split(",")]
    working = [of_node(n, name) for n in range(1, len(window.shares) + 1) for name in working] or working
    quantities = {
        "temperature_c": np.max(
            [_curve(trace.get(name, []), "temperature_c", times_s) for name in working], axis=0
        ),
        "clock_mhz": np.min([_curve(trace.get(name, []), "clock_mhz", times_s) for name in working], axis=0),
    }
    for quantity, sensors in (("power_w", power.node_sensors), ("gpu_power_w", power.in_use_sensors)):
        if sensors:
            quantities[quantity] = np.sum(
                [_power_w(trace.get(name, []), times_s) for name in sensors], axis=0
            )
    return quantities


def _result(window: Window, times_s: Curve) -> Curve:
    """An endurance run's headline, at seconds into its window."""
    ends_s, values = np.array(window.progress).T
    slices = np.searchsorted(ends_s, times_s).clip(max=len(values) - 1)
    return np.where((times_s >= 0) & (times_s <= ends_s[-1]), values[slices], np.nan)


def _band(times_s: Curve, curves: list[Curve]) -> Band | None:
    values = np.array(curves)
    known = np.isfinite(values).any(axis=0)
    if not known.any():
        return None
    ends = (statistic(values[:, known], axis=0) for statistic in (np.nanmedian, np.nanmin, np.nanmax))
    return Band(times_s[known], *ends)


def _traced(result: Result) -> Traced | None:
    timed = [
        (sample.run, sample.window, sample.window.start_s or 0, sample.window_s)
        for sample in result.finished
        if sample.window and sample.window_s
        if "trace" in sample.record.artefacts and sample.power.scope == result.power.scope
    ]
    if not timed:
        return None
    timed = timed[:: math.ceil(len(timed) / MOST_TRACES)]
    window_s = float(np.median([length_s for *_, length_s in timed]))
    lead_s = min(max(LEAD_S, window_s / 2), *(start_s for *_, start_s, _ in timed))
    span_s = lead_s + window_s + min(lead_s, window_s / 2)
    times_s = np.linspace(0, span_s, int(np.clip(10 * span_s, 3, MOST_TIMES))) - lead_s

    repeats: dict[str, list[Curve]] = {}
    for run, window, start_s, _ in timed:
        if window.progress:
            repeats.setdefault("result", []).append(_result(window, times_s))
        path = run.folder / run.record.artefacts["trace"]
        try:
            trace = read_trace(path, period_s=span_s / MOST_TIMES if span_s > THINNED_FROM_S else 0)
        except (OSError, EOFError, ValueError, zlib.error) as error:
            log.warning("Passed over the damaged trace %s: %s", path, error)
            continue
        for quantity, curve in _quantities(window, result.device_ids, trace, times_s + start_s).items():
            repeats.setdefault(quantity, []).append(curve)
    bands = {quantity: band for quantity, curves in repeats.items() if (band := _band(times_s, curves))}
    return Traced(result, window_s, bands) if bands else None


def _effort(result: Result) -> tuple[object, ...]:
    """Training, on the most devices, with the best result."""
    # Unlike cases have no best result.
    power_w = result.power.node_w.median if (result.case or result.axes) and result.power.node_w else 0
    return (
        result.series,
        result.in_study,
        result.get("mode") != "inference",
        result.devices,
        power_w,
        result.merit,
    )


def hardest_traces(results: Iterable[Result]) -> Iterator[Traced]:
    """One for each system and workload."""
    timed = (result for result in results if result.value and not (result.is_burst or result.ladder))
    for own in grouped(timed, lambda result: (result.system, result.name)):
        yield from filter(None, [_traced(max(own, key=_effort))])


def endurance_traces(results: Iterable[Result]) -> Iterator[Traced]:
    yield from filter(None, (_traced(each) for each in results if each.value and each.held_s is not None))
