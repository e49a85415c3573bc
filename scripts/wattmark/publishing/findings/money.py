"""What the work costs, for a study that gives prices."""

from collections.abc import Iterator

from wattmark.publishing.findings import wording
from wattmark.publishing.findings.contrasts import Measure, leader_against_next, like_fields
from wattmark.publishing.findings.finding import Finding, Rank, Ranked
from wattmark.publishing.findings.rates import representative
from wattmark.publishing.findings.results import SAME_WINDOW, Result, Row, Tables, best
from wattmark.publishing.findings.spread import Span

PRICE_UNITS = 1000


def _for_the_price(results: list[Result], costs: dict[tuple[str, ...], Row]) -> Finding | None:
    """Of whole nodes only, since that is what a price buys, whatever their number of GPUs."""

    def span(result: Result) -> Span:
        row = costs[result.cells(*SAME_WINDOW)]
        own = Span.of(row["per_price"], row["per_price_min"], row["per_price_max"], row["repeats"])
        return Span(PRICE_UNITS * own.median, PRICE_UNITS * own.low, PRICE_UNITS * own.high, own.runs)

    if not (priced := [result for result in results if costs[result.cells(*SAME_WINDOW)]["per_price"]]):
        return None
    currency = costs[priced[0].cells(*SAME_WINDOW)]["currency"] or "units of money"
    measure = Measure(span, f" per {PRICE_UNITS:,} {currency}", "gives {} the rate for the money of")
    if fields := like_fields(priced, measure):
        return leader_against_next("For the price", fields[0], measure)
    top = best(representative(priced))
    unit = top["unit"] + measure.unit_suffix
    text = (
        f"{wording.work(top)} on {wording.system(top)} gives {wording.with_range(span(top), unit)} of the "
        f"node's price{wording.where(top)}.{wording.doubts(top)}"
    )
    return Finding(f"For {PRICE_UNITS:,} {currency}", wording.amount(span(top).median, top["unit"]), text)


def _electricity(results: list[Result], costs: dict[tuple[str, ...], Row]) -> Finding | None:
    if not (
        billed := [result for result in results if costs[result.cells(*SAME_WINDOW)]["cost_per_million"]]
    ):
        return None
    top = best(representative(billed))
    row = costs[top.cells(*SAME_WINDOW)]
    bill = wording.amount(float(row["cost_per_million"]), row["currency"])
    energy = wording.amount(float(row["kwh_per_million"]), "kWh")
    text = (
        f"{wording.work(top)} on {wording.system(top)} takes {energy} "
        f"for a million {row['counted']} ({wording.scope(top)}), which cost {bill}"
        f"{wording.where(top)}.{wording.doubts(top)}"
    )
    return Finding(f"Electricity for a million {row['counted']}", bill, text)


def costs(tables: Tables) -> Iterator[Ranked]:
    rows = {tuple(row[column] for column in SAME_WINDOW): row for row in tables.table("cost")}
    for results, _, rank in tables.works():
        known = [result for result in results if result.cells(*SAME_WINDOW) in rows]
        if rank == Rank.LEADING_DETAIL or results[0]["kind"] == "command":
            found = _for_the_price(known, rows), _electricity(known, rows)
            yield from ((rank, finding) for finding in found if finding)
