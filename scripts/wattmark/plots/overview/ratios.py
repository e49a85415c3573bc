"""The overview of several systems or builds: speed and energy against a baseline, beside the limits."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass, replace

from wattmark.plots.looks import GREY, Look, look_of, short
from wattmark.plots.model import MOST_CURVES, Axis, Bar, Chart, ChartRow, KeyEntry, Plot
from wattmark.plots.overview.rows import LIMITS, MOST_ROWS, setting_of, table_cells, whose, with_mark
from wattmark.plots.panels import left_out
from wattmark.results.causes import LimitRatio
from wattmark.results.grouping import grouped
from wattmark.results.inputs import changed_inputs
from wattmark.results.overview import Overview, Setting
from wattmark.results.result import Result
from wattmark.results.results import Results
from wattmark.results.spread import Spread
from wattmark.results.versus import Factor, Versus, energy_scopes
from wattmark.tables.measurements import Row, flags_cell, spread_cells
from wattmark.words import (
    amount,
    capitalised,
    change,
    clipped,
    joined,
    listed,
    number,
    software_name,
    some_of,
)

WIDEST_IN_PERCENT = (0.2, 2.5)  # ratios beyond these are drawn as multiples, on a log axis
MOST_BARS_IN_A_ROW = 3  # more systems share one line, as markers
CAUSES: dict[str | None, str] = {"memory": "memory bandwidth", "arithmetic": "arithmetic"}
CAUSES |= {"launches": "launching kernels", "": "unclear"}
TIMES = "\N{MULTIPLICATION SIGN}"


def _ratio_cells(part: str, row: ChartRow, pair: Versus, limit: str = "") -> Row:
    cells = table_cells(part, row.name, row.detail, pair.other, pair.metric)
    cells |= {"baseline": pair.base.system.name, "baseline_median": pair.base.median(pair.metric)}
    cells |= spread_cells(pair.speed.value, "speed_ratio", "speed_ratio_min", "speed_ratio_max")
    cells |= {"verdict": pair.speed.word, "flags": flags_cell(pair.speed.value.flags), "likely_limit": limit}
    energy = pair.energy.value if pair.energy else None
    cells |= spread_cells(energy, "energy_ratio", "energy_ratio_min", "energy_ratio_max")
    return cells | {"power_scope": pair.scope}


@dataclass(frozen=True)
class _Ratios:
    """How a chart's ratios are drawn."""

    is_log: bool
    is_crowded: bool  # too many systems for each to have a colour

    def look(self, result: Result) -> Look:
        return Look(GREY, "●") if self.is_crowded else look_of(result.source)

    def placed(self, ratio: Spread) -> Spread:
        if self.is_log:
            return ratio
        median, low, high = (100 * (end - 1) for end in (ratio.median, ratio.low, ratio.high))
        return replace(ratio, median=median, min=low, max=high)

    def text(self, ratio: float) -> str:
        return f"{number(ratio)}{TIMES}" if self.is_log else change(ratio)

    def bars(self, factors: Iterable[tuple[Result, Factor | None]]) -> list[Bar]:
        return [
            Bar(
                "",
                self.placed(f.value),
                self.text(f.value.median),
                self.look(result),
                is_faint=not f.is_clear,
            )
            if f
            else Bar("", None, "", self.look(result))
            for result, f in factors
        ]

    def axis(self, label: str) -> Axis:
        return Axis(
            f"{label},\N{NO-BREAK SPACE}{TIMES if self.is_log else '%'}",
            self.is_log,
            (0.9, 1.1) if self.is_log else (-5, 5),
        )


def _cause(overview: Overview, pair: Versus) -> str:
    cause = overview.cause(pair)
    return cause.kind if cause else ""


def _remark(overview: Overview, setting: Setting) -> str:
    """What holds for every system of the row."""
    kinds = {cause.kind if cause else None for cause in map(overview.cause, setting)}
    has_other_inputs = changed_inputs([setting[0].base, *(pair.other for pair in setting)])
    cause = CAUSES.get(kinds.pop()) if len(kinds) == 1 else ""
    return joined(cause, "input files differ" if has_other_inputs else "", joint="\n")


def _work_row(overview: Overview, setting: Setting, ratios: _Ratios, names_backends: bool) -> ChartRow:
    base, other = setting[0].base, setting[0].other
    name, chosen = base.work_title, [axis for axis in base.axes if base.get(axis) != other.get(axis)]
    if chosen:
        ours, theirs = (
            joined(*(clipped(str(each.get(axis)), 24) for axis in chosen)) for each in (base, other)
        )
        name = f"{name}: {joined(*chosen)} {theirs} against {ours}"
    speeds = ratios.bars((pair.other, pair.speed) for pair in setting)
    energies = ratios.bars((pair.other, pair.energy) for pair in setting)
    sides = [base, *(pair.other for pair in setting)]
    backends = listed(
        dict.fromkeys(software_name(each.kernel_backend) for each in sides if each.kernel_backend)
    )
    detail = joined(setting_of(base, *chosen), backends if names_backends else "")
    return ChartRow(with_mark(clipped(name), *sides), detail, [speeds, energies], _remark(overview, setting))


def _limit_row(alike: list[LimitRatio], ratios: _Ratios) -> ChartRow:
    first = alike[0]
    figures = (
        f"{amount(first.other.value.median, first.other.unit)}\nagainst {number(first.base.value.median)}"
    )
    speeds = ratios.bars((each.other.result, each.versus.speed) for each in alike)
    return ChartRow(
        capitalised(first.base.name), first.base.method, [speeds, []], "" if alike[1:] else figures
    )


def _energy_note(pairs: list[Versus]) -> str:
    if not (scopes := energy_scopes(pairs)):
        return "There is no energy, since the two sides have no power that can be compared."
    lacking = (
        "" if all(pair.energy for pair in pairs) else " Where it is missing, there is no power to compare."
    )
    return scopes + lacking


def _absent_note(results: Results, overview: Overview, pairs: list[Versus]) -> str:
    shown = {each.system for pair in pairs for each in (pair.base, pair.other)}
    absent = some_of((short(each.label) for each in results.systems if each.runs and each not in shown), 4)
    compared = {pair.base.work_title for pair in pairs}
    works = some_of(
        (clipped(own[0].work_title, 30) for own in overview.works if own[0].work_title not in compared), 4
    )
    lacking = joined(absent, works, joint="; ")
    return (
        lacking and f"Not compared, for want of the same work on the baseline and another system: {lacking}."
    )


def ratio_plot(
    results: Results, overview: Overview, settings: list[Setting], limits: list[LimitRatio]
) -> Plot:
    shown = sorted(
        settings[:MOST_ROWS],
        key=lambda own: -statistics.geometric_mean(each.speed.value.median for each in own),
    )
    works = [pair for own in shown for pair in own]
    pairs = [*works, *(each.versus for each in limits)]
    others = {pair.other.source: pair.other for pair in pairs}
    spreads = [factor.value for pair in pairs for factor in (pair.speed, pair.energy) if factor]
    is_log = (
        min(each.low for each in spreads) < WIDEST_IN_PERCENT[0]
        or max(each.high for each in spreads) > WIDEST_IN_PERCENT[1]
    )
    ratios = _Ratios(is_log, len(others) > MOST_CURVES)
    by_limit = grouped(limits, lambda each: each.base.key)
    backends = {each.kernel_backend for pair in works for each in (pair.base, pair.other)} - {None}
    work_rows = [_work_row(overview, own, ratios, len(backends) > 1) for own in shown]
    limit_rows = [_limit_row(own, ratios) for own in by_limit]
    rows = [
        _ratio_cells("workload", row, pair, _cause(overview, pair))
        for row, own in zip(work_rows, shown, strict=True)
        for pair in own
    ]
    rows += (
        _ratio_cells("limit", row, e.versus)
        for row, own in zip(limit_rows, by_limit, strict=True)
        for e in own
    )
    base, is_of_systems = pairs[0].base, pairs[0].base.system is not pairs[0].other.system
    axes = [ratios.axis("Speed"), ratios.axis("Energy for the same work")]
    marked = [each for each in limits if each.versus.speed.is_clear and each.base.kind != "links"]
    key = sorted(others.values(), key=lambda result: result.source.colour_index)
    chart = Chart(
        title="",
        results=[each for pair in pairs for each in (pair.base, pair.other)],
        rows=rows,
        key=[KeyEntry(whose(each), ratios.look(each)) for each in key if key[1:] and not ratios.is_crowded],
        axes=axes if any(pair.energy for pair in works) else axes[:1],
        hints=["more is better", "less is better"],
        origin=1 if is_log else 0,
        sections={"Workloads": work_rows, LIMITS: limit_rows},
        remark_heading="Likely limit" if any(row["likely_limit"] for row in rows) else "",
        guides=[ratios.placed(each.versus.speed.value).median for each in marked if len(others) == 1],
        as_markers=max([*map(len, shown), *map(len, by_limit)]) > MOST_BARS_IN_A_ROW,
    )
    named = whose(key[0]) if len(key) == 1 else f"{len(key)} systems"
    title = (
        f"{named} against {whose(base)}" if is_of_systems else f"each choice against the first, on {named}"
    )
    asked = results.study.baseline
    notes = [
        "Whiskers span the repeats." if any(each.runs > 1 for each in spreads) else "",
        "A pale mark is no clear difference."
        if any(f and not f.is_clear for p in pairs for f in (p.speed, p.energy))
        else "",
        "Dotted: the ratio of a measured limit." if chart.guides else "",
        _energy_note(works) if works else "",
        _absent_note(results, overview, [*pairs, *(pair for own in settings for pair in own)])
        if is_of_systems
        else "",
        f"The baseline that the config names, {asked}, shares no work with another system."
        if asked and asked != base.system.name
        else "",
        left_out(len(settings) - len(shown), "setting"),
    ]
    caption = "Each row is the same work on both sides. A mark to the right of the line is faster"
    caption += ", and one to the left in the second column takes less energy." if chart.axes[1:] else "."
    if limits and works:
        caption += " Work that changes as much as one of the measured limits is likely to be bound by it."
    return Plot(title, caption, [chart], notes)
