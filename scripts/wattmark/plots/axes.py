"""Panels for results with axes of the user's own: curves along a numeric axis, and bars for the rest."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from wattmark.plots.looks import Look, numbered_look
from wattmark.plots.model import MOST_CURVES, Axis, Curve, Panel
from wattmark.plots.panels import (
    MOST_PROBLEMS,
    WIDEST_EVEN_STEPS,
    devices_axis,
    devices_word,
    each_system_first,
    left_out,
    lines,
    on_a_log_axis,
    side_by_side,
)
from wattmark.plots.subject import Value
from wattmark.results.grouping import grouped
from wattmark.results.inputs import changed_inputs
from wattmark.results.problems import parallel_settings, where_fastest
from wattmark.results.result import Result
from wattmark.words import table_number
from wattmark.workloads.base import Role

MOST_BARS, MOST_LINES = 24, 2 * MOST_CURVES  # of one problem, unless there are more systems
FEW_LINES = 6
OTHER_INPUTS = "Their input files differ, so they may not be the same work."
AT_ITS_FASTEST = "Each system is shown on the ranks, threads or GPUs that gave its best result."
Panels = tuple[list[Panel], str]  # with a note on what was left out


def varies(values: Iterable[Value], setting: str) -> bool:
    """For one system at least, with all else equal."""
    return any(len(own) > 1 for own in grouped(values, lambda value: value.curve(setting)))


def numeric_axes(values: Sequence[Value]) -> list[str]:
    """Those that give a curve, the most telling first: a ladder, ranks or threads, GPUs, and the rest."""
    results = [value.result for value in values]
    names = [axis for each in results for axis in reversed(each.ladder)]
    names += [axis for each in results for axis in each.axes_of("parallel")]
    names += [
        "devices",
        *(axis for role in ("choice", "problem") for each in results for axis in each.axes_of(role)),
    ]
    return [
        axis
        for axis in dict.fromkeys(names)
        if all(each.position(axis) is not None for each in results if axis in each.settings)
        if varies([value for value in values if axis in value.result.settings], axis)
    ]


def _problems(values: Iterable[Value], within: Callable[[Result], tuple[str, ...]]) -> list[list[Value]]:
    return grouped(values, lambda value: (value.unit, value.result.key(Role.AXIS, but=within(value.result))))


def _some(problems: list[list[Value]], most: int = MOST_PROBLEMS) -> list[list[Value]]:
    """Those that most systems share, and then the last, which are the largest. No system is dropped."""
    kept, seen = set[int](), set[Hashable]()
    sources = [{value.result.source for value in own} for own in problems]
    for index in sorted(range(len(problems)), key=lambda index: (-len(sources[index]), -index)):
        if len(kept) < most or sources[index] - seen:
            kept.add(index)
            seen |= sources[index]
    return [problems[index] for index in sorted(kept)]


def _best(groups: list[list[Value]], most: int) -> list[Value]:
    """The values of the best groups, and of each system's best, in the order in which they came."""
    ranked = sorted(groups, key=lambda own: -max(value.result.merit for value in own))
    kept = {own[0] for own in each_system_first(ranked, lambda own: own[0].result, most)}
    return [value for own in groups if own[0] in kept for value in own]


def _finished(panels: Iterable[Panel], values: Sequence[Value], table: str = "summary.csv") -> Panels:
    panels = [
        replace(panel, remarks=[*panel.remarks, OTHER_INPUTS]) if changed_inputs(panel.results) else panel
        for panel in panels
    ]
    return panels, left_out(len(values) - sum(len(panel.results) for panel in panels), "result", table)


def bar_panels(values: Sequence[Value], most: int = MOST_PROBLEMS, table: str = "summary.csv") -> Panels:
    """A panel for each problem, with a bar for each system and choice."""
    problems = _problems(values, parallel_settings)
    lone = _best([own for own in problems if len(own) == 1], MOST_BARS)
    shown = [
        _best([[value] for value in own], MOST_BARS)
        for own in _some([own for own in problems if own[1:]], most)
    ]
    is_log = on_a_log_axis(value for own in (lone, *shown) for value in own)
    return _finished(side_by_side([*shown, *([value] for value in lone)], is_log), values, table)


def _tick(axis: str, position: float) -> str:
    for size, unit in ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB")):
        if "byte" in axis.lower() and position and position % size == 0:
            return f"{position / size:,.0f} {unit}"
    return f"{position:,.0f}" if position % 1 == 0 and abs(position) < 1e9 else table_number(position)


def _across(values: Sequence[Value], along: str, is_under_a_log: bool) -> tuple[Axis, dict[float, float]]:
    """With the place of each position. On a log axis, 0 stands at half of the least other one."""
    positions = sorted({value.result.position(along) or 0 for value in values})
    above = [position for position in positions if position > 0] or [1]
    is_wide = above[-1] > WIDEST_EVEN_STEPS * above[0] or along in values[0].result.ladder
    is_log = positions[0] >= 0 and (is_wide or is_under_a_log)  # so that ideal scaling is a straight line
    places = {position: position or above[0] / 2 if is_log else position for position in positions}
    ticks = {place: _tick(along, position) for position, place in places.items()}
    return devices_axis(values, is_log) if along == "devices" else Axis(along, is_log, (), ticks), places


def _colours(problems: list[list[Value]], along: str) -> Callable[[Value], Look | None]:
    """With one system, colour is free to tell its builds apart."""

    values = [value for own in problems for value in own]
    settings = {
        key for value in values for key in value.result.settings if value.result.role(key) != Role.PROTOCOL
    }
    telling = [
        key
        for key in sorted(settings - {along})
        if any(len({str(value.result.get(key)) for value in own}) > 1 for own in problems)
    ]

    def way(value: Value) -> Hashable:
        return value.result.contender, *(str(value.result.get(key)) for key in telling)

    ways = list(dict.fromkeys(map(way, values)))
    is_free = len({value.result.source for value in values}) == 1 and 1 < len(ways) <= MOST_CURVES
    return lambda value: numbered_look(ways.index(way(value))) if is_free else None


def curve_panels(
    values: Sequence[Value],
    along: str,
    y: Callable[[str], Axis] | None = None,
) -> Panels:
    """A panel for each problem, with a curve for each system and choice. `y` gives the axis for a unit."""
    usable = [value for value in values if value.result.position(along) is not None]
    problems = []
    for own in _problems(usable, lambda result: (along, *parallel_settings(result))):
        is_few = len(grouped(own, lambda value: value.curve(along))) <= FEW_LINES
        problems += [own] if is_few else _problems(own, lambda _: (along,))
    problems = [_best(grouped(own, lambda value: value.curve(along)), MOST_LINES) for own in _some(problems)]
    shown = [value for own in problems for value in own]
    if not shown:
        return [], ""
    # A ladder's rate is read for the level at which it ends, and a log axis would hide that.
    is_log = (
        on_a_log_axis(shown) and not y and not (shown[0].result.ladder and shown[0].measurement.unit.is_rate)
    )
    (x, places), colours = _across(shown, along, is_log), _colours(problems, along)
    is_fleet = len({value.result.system for value in shown}) > MOST_CURVES

    def draw(curve: list[Value], look: Look) -> list[Curve]:
        return [Curve(look, [(places[value.result.position(along) or 0], value.spread) for value in curve])]

    def end(curve: list[Value]) -> str:
        """A fleet's curves lie on top of each other."""
        return f"{curve[-1].words} at {curve[-1].result.get(along)}" if is_fleet else ""

    panels = (
        panel
        for own in problems
        for panel in lines(
            own, along, (x, y(own[0].unit) if y else Axis(own[0].unit, is_log)), draw, end, colours
        )
    )
    return _finished(panels, values)


def by(axis: str, values: Iterable[Value]) -> str:
    return (
        f"by number of {devices_word(value.result for value in values)}"
        if axis == "devices"
        else f"by {axis}"
    )


def has_named_choices(values: Sequence[Value]) -> bool:
    """Such as builds, which are best compared as bars."""
    axes = {
        axis
        for value in values
        for axis in value.result.axes_of("choice")
        if value.result.position(axis) is None
    }
    return any(varies(values, axis) for axis in axes)


def bars_where_fastest(
    values: Sequence[Value], most: int = MOST_PROBLEMS, table: str = "summary.csv"
) -> tuple[list[Panel], list[str]]:
    """With notes."""
    kept = set(where_fastest([value.result for value in values]))
    shown = [value for value in values if value.result in kept]
    panels, more = bar_panels(shown, most, table)
    return panels, [AT_ITS_FASTEST if len(shown) < len(values) else "", more]
