"""The overview of one system: each workload's share of its limit."""

from collections.abc import Sequence

from wattmark.plots.looks import look_of
from wattmark.plots.model import Axis, Bar, Chart, ChartRow, Plot
from wattmark.plots.overview.rows import LIMITS, MOST_ROWS, setting_of, table_cells, whose, with_mark
from wattmark.plots.panels import left_out
from wattmark.results.causes import LAUNCH_BOUND
from wattmark.results.overview import Overview
from wattmark.results.result import Result
from wattmark.results.shares import Limit, Share, past_the_limit
from wattmark.results.spread import Spread
from wattmark.tables.measurements import spread_cells
from wattmark.words import POWER_SCOPES, amount, capitalised, clipped, joined, listed, number


def _share_row(
    result: Result, percent: Spread | None, of: str, is_one_system: bool, is_one_scope: bool
) -> ChartRow:
    node_w, scope = result.widest_power.node_w, POWER_SCOPES.get(result.widest_power.scope or "")
    figure = amount(result.merit * result.unit.sign, clipped(result.unit.text, 24))
    figure += f" at {node_w.median:,.0f} W" if node_w else ""
    figure += f"\n({scope})" if scope and not is_one_scope else ""
    bar = Bar("", percent, f"{percent.median:.0f}%" if percent else of, look_of(result.source))
    name = clipped(result.work_title, 40) + ("" if is_one_system else f" on {whose(result)}")
    return ChartRow(
        with_mark(name, result),
        setting_of(result),
        [[bar]],
        joined(figure, of if percent else "", joint="\n"),
    )


def _of(result: Result, share: Share | None, limits: list[Limit]) -> str:
    if share:
        return f"limit: {share.of.removeprefix('the ')}"
    if any(limit.result is result for limit in limits):
        return "The fastest arithmetic that was measured, and so itself a limit."
    return "Limited by launching kernels." if LAUNCH_BOUND in result.flags else "Its limit was not measured."


def _nominal_row(limit: Limit, is_one_system: bool) -> ChartRow:
    percent = limit.value.scaled(100 / limit.nominal) if limit.nominal else None
    bar = Bar(
        "",
        percent,
        f"{percent.median:.0f}%" if percent else "No nominal value is known.",
        look_of(limit.result.source),
    )
    name = capitalised(limit.name) + ("" if is_one_system else f" of {whose(limit.result)}")
    nominal = f"nominal: {number(limit.nominal)}" if limit.nominal else ""
    return ChartRow(
        name, limit.method, [[bar]], joined(amount(limit.value.median, limit.unit), nominal, joint="\n")
    )


def share_plot(overview: Overview, is_scaling_only: bool = False) -> Plot | None:
    has_shares = not is_scaling_only and any(share for _, share in overview.against_limits)
    measured = [] if is_scaling_only else overview.limits
    singles = sorted(
        overview.against_limits if has_shares else [],
        key=lambda pair: -pair[1].percent.median if pair[1] else 0,
    )
    scaled = sorted(overview.against_ideal, key=lambda end: -end.value.median)
    if not (singles or scaled or any(limit.nominal for limit in measured)):
        return None
    count, singles, scaled = len(singles) + len(scaled), singles[:MOST_ROWS], scaled[:MOST_ROWS]
    used = {each for _, share in singles if share for each in share.rests_on}
    limits = [each for each in measured if not each.is_a_workload or each.result in used][:MOST_ROWS]
    shown = [*(result for result, _ in singles), *(end.result for end in scaled), *(e.result for e in limits)]
    is_one = len({result.source for result in shown}) == 1
    powers = (result.widest_power for result in shown[: len(singles) + len(scaled)])
    scopes = {POWER_SCOPES[power.scope] for power in powers if power.scope}
    shares = [share for _, share in singles if share]
    sections: dict[str, Sequence[ChartRow]] = {
        "Workloads": [
            _share_row(r, s.percent if s else None, _of(r, s, measured), is_one, len(scopes) < 2)
            for r, s in singles
        ],
        "Scaling": [
            _share_row(
                e.result,
                e.value,
                "limit: ideal scaling" if singles or limits else "",
                is_one,
                len(scopes) < 2,
            )
            for e in scaled
        ],
        LIMITS: [_nominal_row(limit, is_one) for limit in limits],
    }
    drawn = [
        (part, row)
        for part, own in zip(("workload", "scaling", "limit"), sections.values(), strict=True)
        for row in own
    ]
    metrics = [""] * (len(shown) - len(limits)) + [limit.metric for limit in limits]
    rows = [
        table_cells(part, row.name, row.detail, result, metric)
        | spread_cells(row.cells[0][0].value, "share_pct", "share_min_pct", "share_max_pct")
        | {"remark": row.remark.replace("\n", "; ")}
        for (part, row), result, metric in zip(drawn, shown, metrics, strict=True)
    ]
    chart = Chart(
        title="",
        results=shown,
        rows=rows,
        axes=[
            Axis(
                "Share of the limit, %" if singles or limits else "Share of ideal scaling, %",
                includes=(0, 100),
            )
        ],
        sections=sections,
        remark_heading="Result",
        guides=[100],
    )
    notes = [
        "A share of a measured limit counts only the operations and bytes that the work must use."
        if used
        else "",
        past_the_limit(shares),
        "A measured limit is drawn as a share of its nominal value, where that is known." if limits else "",
        f"Watts are {listed(scopes)}." if len(scopes) == 1 else "",
        left_out(count - len(singles) - len(scaled), "result"),
    ]
    title = f"how near {whose(shown[0]) if is_one else 'each system'} comes to its limits"
    caption = (
        "Work near 100% uses all that the hardware offers. A shorter bar is held back by something else."
    )
    return Plot(title, caption, [chart], notes)
