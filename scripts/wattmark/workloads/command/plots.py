"""The plots of a user's program: its headline along each axis, its speed-ups, and its other metrics."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from wattmark.plots import power, solution, speed
from wattmark.plots.axes import (
    bar_panels,
    bars_where_fastest,
    by,
    curve_panels,
    has_named_choices,
    numeric_axes,
)
from wattmark.plots.looks import guide, short
from wattmark.plots.model import BY_AXIS, OF_METRIC, SPEED_UP, Axis, Curve, Lines, Panel, Plot
from wattmark.plots.panels import bars, on_a_log_axis
from wattmark.plots.subject import Subject, Value, one_protocol_each
from wattmark.results.grouping import grouped
from wattmark.results.inputs import is_one_job
from wattmark.results.ratios import (
    Ratio,
    curves_along,
    parallel_efficiency,
    parallel_speed_ups,
    scaling_curves,
)
from wattmark.results.result import Result, in_one_scope
from wattmark.tables.measurements import spread_cells
from wattmark.words import joined, some_of
from wattmark.workloads.base import OF_ENDURANCE
from wattmark.workloads.command.options import RESULT

_OF_ENDURANCE = {each.name for each in OF_ENDURANCE}  # its own figure has them


def _has_axes(subject: Subject) -> bool:
    return any(result.axes for result in subject.own)


def _are_lone_commands(values: Sequence[Value]) -> bool:
    """A list of commands on one system, each of which would be a panel with one bar."""
    commands = {value.result.get("variant") for value in values}
    return len({value.result.contender for value in values}) == 1 and len(commands) == len(values) > 1


def _name(value: Value) -> str:
    """Without what the unit or the axis says already: triad_mb_per_s is `triad`, and gflops is nothing."""
    name, unit = value.measurement.name, value.measurement.unit.text.lower()
    spelt = unit.replace("/", "_per_")
    if name in (RESULT.name, spelt, unit.replace("/", "")) or (
        value.result.ladder and name.startswith("by_")
    ):
        return ""
    return name.removesuffix(f"_{spelt}").replace("_", " ")


def _named(value: Value) -> Value:
    """On an axis that says which metric it is, and that shares its scale with no other metric's."""
    return replace(value, unit=joined(_name(value), value.measurement.unit.text) or RESULT.name)


def _title(values: Sequence[Value], along: str = "") -> str:
    """loop time, s by ranks (lower is better)"""
    ways = {value.measurement.unit.better for value in values}
    direction = f"({ways.pop()} is better)" if len(ways) == 1 else ""
    return joined(
        some_of((value.unit for value in values), 2, " or "),
        along and by(along, values),
        direction,
        joint=" ",
    )


def _headlines(subject: Subject) -> list[Value]:
    return list(map(_named, subject.headlines))


def _parallel_axes(results: Sequence[Result]) -> list[str]:
    return list(dict.fromkeys(axis for result in results for axis in result.axes_of("parallel")))


def _why_no_speed_up(results: Sequence[Result], axis: str) -> str:
    labels = some_of(short(own[0].label) for own in curves_along(results, axis) if not is_one_job(own))
    return labels and f"There is no speed-up for {labels}, since its runs read different files."


def _along(values: Sequence[Value], axis: str) -> Plot:
    panels, more = curve_panels(values, axis)
    caption = f"The result {by(axis, values)}. A panel holds one problem, and a curve one system and choice."
    notes = [_why_no_speed_up([value.result for value in values], axis), more]
    name = "scaling" if axis == "devices" else f"{BY_AXIS}_{axis}"
    return Plot(_title(values, axis), caption, panels, notes, name=name)


def _after_a_ladder(subject: Subject, plot: Plot) -> Plot:
    """A whole ladder says more than the bar of its peak."""
    return replace(plot, is_detail=any(result.ladder for result in subject.measured))


def headline(subject: Subject) -> Iterator[Plot]:
    """Along the most telling axis, and as bars where named choices are set side by side."""
    values = _headlines(subject)
    if not (_has_axes(subject) or _are_lone_commands(values)):
        yield speed.by_gpu_count(values, speed.ideal_at)
        return
    axes = numeric_axes(values)
    yield from (_along(values, axis) for axis in axes[:1])
    if not axes or has_named_choices(values):
        caption = "The result of each system and choice, with a panel for each problem."
        yield _after_a_ladder(
            subject, Plot(_title(values), caption, *bars_where_fastest(values), name="results")
        )


def other_axes(subject: Subject) -> Iterator[Plot]:
    values = _headlines(subject) if _has_axes(subject) else []
    return (_along(values, axis) for axis in numeric_axes(values)[1:])


def _ratio_values(ratio: Ratio, axis: str) -> tuple[Value, Value]:
    share = parallel_efficiency(ratio, axis)
    cells = spread_cells(ratio.value, "speed_up", "speed_up_min", "speed_up_max")
    cells |= spread_cells(share, "efficiency_pct", "efficiency_min_pct", "efficiency_max_pct")
    return (
        Value(ratio.result, ratio.value, "speed-up", cells=cells),
        Value(ratio.result, share, "efficiency, %", f"{share.median:.1f}%", cells),
    )


def _with_ideal(panel: Panel) -> Panel:
    assert isinstance(panel, Lines)
    spans = dict.fromkeys((curve.points[0][0], curve.points[-1][0]) for curve in panel.curves)
    ideals = [
        Curve.through(guide(), *((x, x / first) for x in np.linspace(first, last, 30)))
        for first, last in spans
    ]
    factors = {x / curve.points[0][0] for curve in panel.curves for x, _ in curve.points}
    y = Axis(
        panel.y.label,
        panel.x.is_log,
        () if panel.x.is_log else (0,),
        {each: f"{each:.3g}" for each in factors},
    )
    return replace(panel, curves=[*ideals, *panel.curves], y=y)


def _speed_up(results: Sequence[Result], axis: str) -> Plot:
    curves = list(parallel_speed_ups(results, axis))
    pairs = [_ratio_values(ratio, axis) for curve in curves for ratio in curve]
    times, more = curve_panels([pair[0] for pair in pairs], axis, Axis)
    shares, _ = curve_panels([pair[1] for pair in pairs], axis, lambda unit: Axis(unit, includes=(0, 100)))
    panels = [
        panel
        for first, second in zip(times, shares, strict=True)
        for panel in (_with_ideal(first), replace(second, title="", remarks=[]))
    ]
    caption = f"How many times as fast the same work runs with more {axis}, and that as a share of the ideal."
    notes = ["Each curve is measured against its own first point. Dotted: ideal scaling.", more]
    return Plot(f"speed-up and efficiency by {axis}", caption, panels, notes, 2, name=f"{SPEED_UP}_{axis}")


def efficiency(subject: Subject) -> Iterator[Plot]:
    measured = [value.result for value in subject.headlines]
    yield from (_speed_up(measured, axis) for axis in _parallel_axes(measured))
    if not _has_axes(subject) or subject.values("scaling_efficiency"):
        yield speed.efficiency(subject)
        return
    values = speed.efficiency_values(
        (each.result, each.value) for own in scaling_curves(measured) for each in own
    )
    panels, more = curve_panels(values, "devices", lambda unit: Axis(unit, includes=(70, 100)))
    yield speed.efficiency_plot(panels, more)


def _of_one_result(values: list[Value]) -> Iterator[Panel]:
    """A panel for each unit, with a bar for each metric. The headline joins those that share its unit."""
    result = values[0].result
    for own in grouped(
        dict.fromkeys(metric.name for metric in (result.headline, *(v.measurement for v in values))),
        lambda name: result.metrics[name].unit,
    ):
        if own == [result.headline.name] and not result.ladder:
            continue
        alike, unit = [Value.of(result, name) for name in own], result.metrics[own[0]].unit
        panel = bars(alike, on_a_log_axis(alike))
        yield replace(
            panel,
            title=joined(short(result.label), panel.title, joint=": "),
            bars=[
                replace(bar, name=_name(value) or value.metric)
                for bar, value in zip(panel.bars, alike, strict=True)
            ],
            axis=replace(panel.axis, label=f"{unit.text or RESULT.name} ({unit.better} is better)"),
        )


def _of_metric(values: list[Value]) -> Plot:
    along = next(iter(numeric_axes(values)), "")
    if along in values[0].result.ladder:
        values = one_protocol_each(values, along)
    panels, more = curve_panels(values, along) if along else bar_panels(values)
    caption = "Another number that the same runs gave. A panel holds one problem."
    if ladder := values[0].result.ladder:
        caption = f"The numbers that each run gave, by {some_of(ladder)}."
    return Plot(_title(values, along), caption, panels, [more], name=f"{OF_METRIC}_{values[0].metric}")


def metrics(subject: Subject) -> Iterator[Plot]:
    """Each judged metric but the headline. Those that vary along no axis share a figure."""
    fullest_first = sorted(subject.measured, key=lambda result: -len(result.metrics))
    order = list(dict.fromkeys(name for result in fullest_first for name in result.metrics))
    judged = (
        _named(Value.of(result, metric.name))
        for result in subject.measured
        for metric in result.judged
        if (result.ladder or metric is not result.headline) and metric.name not in _OF_ENDURANCE
    )
    plain = []
    for own in sorted(
        grouped(judged, lambda value: value.metric), key=lambda own: order.index(own[0].metric)
    ):
        if len({value.result.contender for value in own}) == len(own):
            plain.append(own)
        else:
            yield _of_metric(own)
    values = [value for own in plain for value in own]
    if len({value.result for value in values}) == 1:
        panels = list(_of_one_result(values))
    else:
        panels = [panel for own in plain for panel in bar_panels(own)[0]]
    title = _title(values) if len(plain) == 1 else "metrics"
    yield Plot(title, "The other numbers that the same runs gave.", panels)


def per_watt(subject: Subject) -> Iterator[Plot]:
    """The energy says more, so this comes last. Only the short form has it for a result that is no rate."""
    results = [value.result for value in subject.headlines]
    rated = in_one_scope(result for result in results if result.widest_power.per_watt)
    if not _has_axes(subject) and (rated or all(result.headline.name == RESULT.name for result in results)):
        yield replace(power.per_watt(subject), is_detail=bool(solution.energies_in(subject)))
    elif rated:
        scopes = list({each.scope: each for each in rated.values()}.values())
        values = [power.per_watt_value(result, each, scopes) for result, each in rated.items()]
        notes = [power.scope_note(scopes), power.unused_meter_note(results, rated)]
        plots = solution.bars_or_curves(values, scopes, values[0].unit, "The rate for each watt.", notes)
        yield replace(next(plots), is_detail=True)


PLOTS = {
    "scaling": headline,
    "axes": other_axes,
    "efficiency": efficiency,
    "metrics": metrics,
    "energy": solution.energy,
    "per_watt": per_watt,
    "cost": solution.cost,
}
