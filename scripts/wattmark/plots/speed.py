"""The plots of a workload's speed: side by side, and by GPU count, precision and batch size."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from wattmark.plots.looks import Look, guide
from wattmark.plots.model import MOST_CURVES, Axis, Curve, Lines, Panel, Plot
from wattmark.plots.panels import (
    axis_along,
    bars,
    curve_along,
    devices_axis,
    devices_word,
    is_wide,
    lines,
    on_a_log_axis,
    problems,
)
from wattmark.plots.subject import Subject, Value, is_own, one_batch_each, one_protocol_each
from wattmark.results.grouping import grouped
from wattmark.results.ratios import ideal, precision_rank, scales_from, scaling_curves, speed_ups
from wattmark.results.result import Result
from wattmark.results.spread import Spread
from wattmark.tables.measurements import spread_cells
from wattmark.words import counted

EFFICIENCY = "share of ideal scaling, %"


def _has_a_curve(values: list[Value], along: str) -> bool:
    own = (value for value in values if is_own(value.result))
    return any(len(curve) > 1 for curve in grouped(own, lambda value: value.curve(along)))


def _is_one_gpu(result: Result) -> bool:
    return result.devices == 1 and not result.is_cpu


def _units(values: list[Value]) -> str:
    return " or ".join(dict.fromkeys(value.unit for value in values))


def _side_by_side(problem: list[Value]) -> Panel:
    """A reference stands beside the study's own on as many GPUs, if it has such a result."""
    counts = {value.result.devices for value in problem if is_own(value.result)}
    curves = grouped(problem, lambda value: value.curve("devices"))
    return bars([value for own in curves for value in [v for v in own if v.result.devices in counts] or own])


def _lines_by_gpus(
    problem: list[Value],
    axes: tuple[Axis, Axis],
    draw: Callable[[list[Value], Look], list[Curve]] | None = None,
) -> Iterator[Lines]:
    """A fleet's curves lie on top of each other, so its keys give the number at which each one ends."""
    is_fleet = len({value.result.system for value in problem if is_own(value.result)}) > MOST_CURVES

    def end(curve: list[Value]) -> str:
        last = curve[-1]
        where = "" if last.result.is_cpu else f" on {counted(last.result.devices, 'GPU')}"
        return last.words + where if is_fleet else ""

    return lines(problem, "devices", axes, draw, end)


def by_gpu_count(
    values: list[Value], ideal_at: Callable[[Value, float], float], is_log: bool = False
) -> Plot:
    """Bars where no system has more than one count, since a line through one point says nothing."""
    found, more = problems(one_batch_each(values), "devices")
    is_log = is_log or is_wide([value.result for value in values])
    x, panels, notes = devices_axis(values, is_log), list[Panel](), set[str]()

    def with_guide(curve: list[Value], look: Look) -> list[Curve]:
        base, last, points = curve[0], curve[-1].result, []
        if base.result.is_cpu and last.nodes == 1:
            points = [(count, base.spread.median) for count in (1.0, max(x.ticks))]
            notes.add("A CPU's result is drawn across its panel, for comparison.")
        elif scales_from(base.result, last) and base.result.unit.is_speed:
            counts = np.linspace(base.result.devices, last.devices, 30)
            points = [(count, ideal_at(base, count)) for count in counts]
            notes.add(
                f"Dotted: ideal scaling from {'one GPU' if _is_one_gpu(base.result) else 'the first point'}."
            )
        return [Curve.through(guide(look.colour), *points), curve_along("devices", curve, look)]

    for problem in found:
        if _has_a_curve(problem, "devices"):
            panels += _lines_by_gpus(problem, (x, Axis(problem[0].unit, is_log)), with_guide)
        else:
            panels.append(_side_by_side(problem))
    ways = {value.result.unit.better for value in values}
    direction = f" ({ways.pop()} is better)" if len(ways) == 1 else ""
    if any(isinstance(panel, Lines) for panel in panels):
        title = f"{_units(values)} by number of {x.label}{direction}"
        return Plot(title, f"The result on each number of {x.label}.", panels, [*sorted(notes), more])
    caption = "The result of each system, with a panel for each setting."
    return Plot(_units(values) + direction, caption, panels, [more], name="results")


def ideal_at(base: Value, count: float) -> float:
    return ideal(base.result, count).median


def scaling(subject: Subject) -> Plot:
    return by_gpu_count(subject.headlines, ideal_at)


def efficiency_values(shares: Iterable[tuple[Result, Spread]]) -> list[Value]:
    columns = "efficiency_pct", "efficiency_min_pct", "efficiency_max_pct"
    return [
        Value(result, share, EFFICIENCY, f"{share.median:.1f}%", spread_cells(share, *columns))
        for result, share in shares
    ]


def efficiency_plot(panels: list[Panel], more: str) -> Plot:
    caption = "The result on N GPUs as a share of N times that of one GPU, within one series."
    notes = ["100% is the median on one GPU, scaled by the GPU count.", more]
    results = [result for panel in panels for result in panel.results]
    if any(result.nodes > 1 for result in results):
        caption = "The result as a share of ideal scaling from the curve's first point, within one series."
        notes[0] = (
            f"100% is the median at a curve's first point, scaled by the number of {devices_word(results)}."
        )
    return Plot("scaling efficiency", caption, panels, notes)


def efficiency(subject: Subject) -> Plot:
    shares = [(each.result, each.value) for curve in scaling_curves(subject.measured) for each in curve]
    # An archive of `export --relative` holds the ratios themselves.
    shares += [(value.result, value.spread) for value in subject.values("scaling_efficiency")]
    values = efficiency_values(shares)
    found, more = problems(one_batch_each(values), "devices")
    axes = devices_axis(values), Axis(EFFICIENCY, includes=(70, 100))
    return efficiency_plot([panel for problem in found for panel in _lines_by_gpus(problem, axes)], more)


def _by_precision(own: list[Result]) -> list[Value]:
    """At the batch size with the most precisions. Any other precision is at its best, with no speed-up."""
    groups = speed_ups(own, "precision", "xla")
    ratios = max(groups, key=lambda group: (len(group), max(each.result.merit for each in group)), default=[])
    factors, values = {each.result: each.value.median for each in ratios}, []
    for same in grouped(
        sorted(own, key=precision_rank), lambda each: (each.get("precision"), each.get("xla"))
    ):
        value = Value.of(max(same, key=lambda result: (result in factors, result.merit)))
        factor = factors.get(value.result)
        text = f"{value.words} ({factor:.2f}\N{MULTIPLICATION SIGN})" if factor else ""
        values.append(replace(value, text=text, cells={"speed_up": factor}))
    return values


def precision(subject: Subject) -> Plot:
    single = [
        value for value in subject.headlines if value.result.devices == 1 and value.result.get("precision")
    ]
    panels = [
        bars(values)
        for problem in problems(single, "precision")[0]
        for own in grouped(problem, lambda value: (value.result.contender, value.result.get("engine")))
        if len(values := _by_precision([value.result for value in own])) > 1
    ]
    notes = ["In brackets: the speed-up over the bar marked 1.00, at the same batch size."]
    caption = "The result of one device in each precision and XLA setting that was measured."
    has_ratio = any(row["speed_up"] for panel in panels for row in panel.rows)
    return Plot("one device, by precision", caption, panels, notes if has_ratio else [])


def batch_size(subject: Subject) -> Plot:
    values = []
    sized = (value for value in subject.headlines if isinstance(value.result.get("batch_size"), int))
    for own in grouped(sized, lambda value: value.result.contender):
        fewest = min(value.result.devices for value in own)
        values += [value for value in own if value.result.devices == fewest]
    swept = [
        own for own in problems(values, "devices", most=len(values))[0] if _has_a_curve(own, "batch_size")
    ]
    found, more = problems((value for own in swept for value in own), "devices")
    x = axis_along("batch size of each device", "batch_size", values, is_log=True)
    panels = [panel for own in found for panel in lines(own, "batch_size", (x, Axis(own[0].unit)))]
    caption = "The result against the batch size of each device, on each system's fewest devices."
    return Plot(f"{_units(values)} by batch size", caption, panels, [more])


def rates(
    subject: Subject,
    metric: str = "rate",
    within: tuple[str, ...] = ("variant", "precision"),
    along: str = "",
) -> Plot:
    """The settings `within` tell a panel's bars apart, or else it has curves `along` one."""
    values = subject.values(metric, *filter(None, ["size", along]))
    found, more = problems(one_protocol_each(values, along), along) if along else problems(values, *within)
    is_log, panels = on_a_log_axis(values), list[Panel]()
    for own in found:
        if along and _has_a_curve(own, along):
            panels += lines(
                own, along, (axis_along(along, along, values, is_log=True), Axis(own[0].unit, is_log))
            )
        else:  # each variant's systems stand together
            variants = grouped(own, lambda value: tuple(map(value.result.get, within)))
            panels.append(bars([value for same in variants for value in same], is_log))
    caption = (
        f"The rate for each number of {along}." if along else "The rate of each system, where more is better."
    )
    return Plot(_units(values), caption, panels, [more])


def per_nominal(
    subject: Subject, within: tuple[str, ...] = ("variant", "precision"), along: str = ""
) -> Plot:
    plot = rates(subject, "per_nominal", within, along)
    caption = (
        "The rate over the device's nominal fp32 peak, which compares architectures whatever their size."
    )
    notes = ["Nominal: 2 x GHz x multiprocessors x fp32 lanes.", *plot.notes]
    return Plot("rate for each nominal GFLOP/s", caption, plot.panels, notes)
