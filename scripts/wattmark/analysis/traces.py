"""traces.csv: one point's sensors over time, its repeats aligned on the start of their windows."""

import logging
import zlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from wattmark.analysis.runs import Row, window_key
from wattmark.records.model import Window
from wattmark.records.store import Run
from wattmark.records.trace import Reading, Trace, read_trace

TRACE_COLUMNS = [
    "system",
    "workload",
    "point",
    "quantity",
    "time_s",
    "window_s",
    "median",
    "min",
    "max",
    "window",
]
MOST_TIMES = 600
THINNED_FROM_S = 120
LEAD_S = 10.0  # shown before the window, when that is more than half of it
Curve = NDArray[np.float64]

log = logging.getLogger(__name__)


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


def trace_rows(runs: list[Run], summary: Row) -> Iterator[Row]:
    """For the window of one row of the summary."""
    timed = [
        (run, window, window.start_s, window.end_s - window.start_s)
        for run in runs
        for window in run.record.windows
        if "trace" in run.record.artefacts
        and window_key(window.params) == summary.get("window")
        and window.power.scope == summary["power_scope"]
        and window.start_s is not None
        and window.end_s
    ]
    if not timed:
        return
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
        for quantity, curve in _quantities(window, summary["device_ids"], trace, times_s + start_s).items():
            repeats.setdefault(quantity, []).append(curve)

    shared = {key: summary[key] for key in ("system", "workload", "point", "window")} | {"window_s": window_s}
    for quantity, curves in repeats.items():
        for time_s, values in zip(times_s, np.transpose(curves), strict=True):
            if len(known := values[np.isfinite(values)]):
                spread = {"median": np.median(known), "min": known.min(), "max": known.max()}
                numbers = {key: float(f"{value:.6g}") for key, value in spread.items()}
                yield shared | {"quantity": quantity, "time_s": round(float(time_s), 3)} | numbers
