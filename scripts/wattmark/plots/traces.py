"""The plots against time: a run's power, temperature and clock, and for an endurance run its result too."""

from collections.abc import Iterator
from dataclasses import replace

from wattmark.plots.looks import Look, guide, look_of, short
from wattmark.plots.model import Axis, Curve, KeyEntry, Lines, Plot
from wattmark.plots.panels import each_system_first, left_out, names
from wattmark.plots.power import SCOPES, has_other_gpu_power, per_watt_reasons
from wattmark.plots.subject import Subject
from wattmark.results.spread import Spread
from wattmark.results.traces import Band, Traced
from wattmark.tables.traces import trace_rows
from wattmark.words import joined, number
from wattmark.workloads.base import AT_END, AT_START, DROP

SENSORS = {
    "power_w": "power, W",
    "temperature_c": "hottest, \N{DEGREE SIGN}C",
    "clock_mhz": "lowest clock, MHz",
}
IN_USE, IDLE = KeyEntry("GPUs in use", Look(dash="dashed")), KeyEntry("idle", guide())
MOST_HELD, END_SPAN_S = 8, 60
TIME_UNITS = {3 * 3600: ("hours", 3600), 300: ("minutes", 60), 0: ("seconds", 1)}  # by the least window
NOTE = "Shaded: the timed window. Temperature and clock are of the devices in use."


def _curve(band: Band, look: Look, unit_s: float) -> Curve:
    columns = zip(band.time_s / unit_s, band.median, band.min, band.max, strict=True)
    return Curve(look, [(time, Spread(median, low, high, None)) for time, median, low, high in columns])


def _panels(traced: Traced, labels: dict[str, str], x: Axis, unit_s: float = 1) -> Iterator[Lines]:
    """One for each quantity. The first has the title and the rows."""
    result, bands, look = traced.result, traced.bands, Look(look_of(traced.result.source).colour)
    heading = short(result.label) + (" (flagged)" if result.flags else "")
    title, rows = f"{heading}\n{names([[result]])[0]}".strip(), list(trace_rows(traced))
    for quantity, label in labels.items():
        curves, key = [_curve(bands[quantity], look, unit_s)] if quantity in bands else [], []
        if quantity == "power_w" and curves:
            title = joined(title, f"Power: {SCOPES[result.power.scope]}", joint="\n")
            if "gpu_power_w" in bands and has_other_gpu_power(result):
                curves.append(_curve(bands["gpu_power_w"], replace(look, dash="dashed"), unit_s))
                key.append(IN_USE)
            if idle_w := result.power.idle_w:
                (start, _), (end, _) = curves[0].points[0], curves[0].points[-1]
                curves.append(Curve.through(IDLE.look, (start, idle_w), (end, idle_w)))
                key.append(IDLE)
        y, shaded = Axis(label), (0, traced.window_s / unit_s)
        yield Lines(title=title, results=[result], rows=rows, key=key, x=x, y=y, curves=curves, shaded=shaded)
        title, rows = "", []


def _read(traces: list[Traced]) -> dict[str, str]:
    return {
        quantity: label
        for quantity, label in SENSORS.items()
        if any(quantity in each.bands for each in traces)
    }


def trace(subject: Subject) -> Plot:
    traces = [each for each in subject.study.traces if subject.has(each.result)]
    labels, systems = _read(traces), {each.result.system for each in traces}
    x = Axis("seconds from the window's start", includes=(0, *(each.window_s for each in traces)))
    untraced = (value.result for value in subject.headlines if value.result.system not in systems)
    return Plot(
        "power, temperature and clock",
        "Power, temperature and clock during each system's heaviest run. Its settings stand above it.",
        [panel for each in traces for panel in _panels(each, labels, x)],
        [NOTE, *per_watt_reasons(each for each in untraced if not each.widest_power.node_w)],
        together=len(labels),
        is_detail=True,
    )


def _drop_text(traced: Traced) -> str:
    start, end, drop = (traced.result.median(metric.name) for metric in (AT_START, AT_END, DROP))
    if start is None or end is None or drop is None:
        return "There are too few results for a drop."
    span = "minute" if traced.window_s >= 3 * END_SPAN_S else "third"
    change = "drop" if drop >= 0 else "gain"
    return f"First {span} {number(start)}, last {number(end)}: {change} of {abs(drop):.1f}%."


def endurance(subject: Subject) -> Plot:
    held = sorted(
        (each for each in subject.study.endurance if subject.has(each.result)),
        key=lambda each: not each.result.in_study,
    )
    shown, panels, sensors = each_system_first(held, lambda each: each.result, MOST_HELD), [], _read(held)
    for each in shown:
        unit, unit_s = next(unit for from_s, unit in TIME_UNITS.items() if each.window_s >= from_s)
        labels = {"result": each.result.unit.text or "result", **sensors}
        first, *others = _panels(each, labels, Axis(unit, includes=(0, each.window_s / unit_s)), unit_s)
        panels += [replace(first, remarks=[_drop_text(each)]), *others]
    caption = "Result, power, temperature and clock while the work is held, with the drop from start to end."
    notes = [NOTE, left_out(len(held) - len(shown), "point", "endurance.csv")]
    return Plot("endurance", caption, panels, notes, together=1 + len(sensors))
