"""For each workload: its best result, per watt and for the money, and how it scales."""

from collections.abc import Iterator
from dataclasses import replace

from wattmark.findings.finding import Evidence, Finding, Importance
from wattmark.findings.ranking import Field, contrast, fields_of, ranked, with_tally
from wattmark.findings.subjects import Subject, best
from wattmark.findings.wording import (
    devices,
    doubts,
    power,
    scope,
    setting_words,
    settings,
    system,
    with_range,
    work,
)
from wattmark.results.cost import JOULES_A_KWH, PRICE_UNITS, Cost, batches_of, price_words
from wattmark.results.grouping import grouped
from wattmark.results.headlines import is_preferred
from wattmark.results.overview import overview_of
from wattmark.results.problems import of_leading_problem
from wattmark.results.ratios import ideal, scaling_curves, speed_ups
from wattmark.results.result import Result, in_one_scope
from wattmark.results.results import Results
from wattmark.results.shares import past_the_limit, share_of
from wattmark.results.spread import Spread
from wattmark.results.verdict import judge_spreads
from wattmark.words import (
    amount,
    batch_for,
    bracketed,
    clipped,
    energy_amount,
    number,
    sentences,
    things,
)


def alone(
    topic: str, importance: Importance, evidence: list[Evidence], verb: str, after: str = "", remark: str = ""
) -> Finding:
    """One system's number, the first of the evidence, with nothing to set it against."""
    quoted, result = evidence[0], evidence[0].result
    figure, low, high = amount(quoted.value.median, quoted.unit), quoted.value.low, quoted.value.high
    claim = f"{work(result)} on {system(result)} {verb} {figure}"
    span = f"Its repeats span {number(low)} to {number(high)}." if number(low) != number(high) else ""
    text = sentences(
        f"{claim}.",
        f"It ran on {devices(result)}{bracketed(settings(result))}{after}.",
        span,
        remark,
        doubts(*evidence),
    )
    return Finding(topic, figure, text, False, importance, tuple(evidence), claim=claim)


def best_of(evidence: list[Evidence]) -> Evidence:
    by_result = {each.result: each for each in evidence}
    return by_result[best(list(by_result))]


def leading_first(fields: list[Field], subject: Subject) -> list[Field]:
    """A program with axes is quoted for one problem throughout, and where it is fastest."""
    if not subject.results[0].axes:
        return sorted(fields, key=lambda f: (f[0].result.is_cpu, -len(f), not is_preferred(f[0].result)))
    leading = set(of_leading_problem(subject.results))
    return sorted(
        fields,
        key=lambda field: (field[0].result not in leading, -len(field), -max(e.result.merit for e in field)),
    )


def ranked_of(
    topic: str, field: Field, fields: list[Field], tolerance_percent: float, baseline: str | None = None
) -> Finding:
    """For a program with axes, it also says how the two systems stand in the other `fields`."""
    finding = ranked(topic, field, tolerance_percent, baseline)
    if not (field[0].result.axes and (finding.ratio or len(field) == 2)):
        return finding
    ours, theirs = (each.result.system for each in finding.evidence[:2])
    by_system = ({each.result.system: each for each in own} for own in fields)
    pairs = [(own[ours], own[theirs]) for own in by_system if ours in own and theirs in own]
    return with_tally(finding, ours.label, pairs, tolerance_percent)


def best_result(results: Results, subject: Subject) -> Iterator[Finding]:
    top = best(subject.results)
    more = []
    if share := share_of(top, overview_of(results).limits):
        more.append(Evidence(top, "share_of_bound", share.percent, "%"))
        more += map(Evidence.of, share.rests_on)
    remark = sentences(
        "Lower is better." if top.unit.better == "lower" and top.unit.kind != "time" else "",
        f"That is {share.percent.median:.0f}% of {share.of}." if share else "",
        past_the_limit([share] if share else []),
    )
    verb = "takes" if top.unit.kind == "time" else "reaches"
    yield alone(work(top), subject.importance, [Evidence.of(top), *more], verb, power(top), remark)


def widest(field: Field) -> tuple[bool, int, int]:
    """Node power counts the idle GPUs too, so the widest run is the fairest."""
    return not field[0].result.is_cpu, field[0].result.devices, len(field)


def per_watt(results: Results, subject: Subject) -> Iterator[Finding]:
    importance = subject.detail_importance
    powered = list(powers := in_one_scope(subject.results))
    evidence = [
        Evidence(result, "per_watt", each.per_watt, result.unit.per_watt, power=each)
        for result, each in powers.items()
        if each.per_watt
    ]
    by_scope = grouped((e for e in evidence if powers[e.result].scope), lambda e: powers[e.result].scope)
    if fields := [field for own in by_scope for field in fields_of(own)]:
        field = max(leading_first(fields, subject), key=widest)
        yield replace(ranked_of("Per watt", field, fields, results.study.tolerance), importance=importance)
    elif evidence and importance < Importance.MINOR:
        top = best_of(evidence)
        yield alone("Per watt", importance, [top], "gives", power(top.result, top.power))
    elif powered and not evidence and (powered[0].unit.is_rate or powered[0].unit.why_no_rate):
        result = best(powered)
        text = f"{work(result)} on {system(result)} ran{power(result)}. {result.why_no_per_watt}"
        yield Finding("Per watt", f"None for {clipped(result.title, 24)}", text, False, Importance.UNCLEAR)


def costs(results: Results, subject: Subject) -> Iterator[Finding]:
    importance, study, ours = subject.detail_importance, results.study, set(subject.results)
    if importance != Importance.LEADING_DETAIL and not subject.results[0].workload.is_users_program:
        return
    known = {cost.result: cost for cost in results.costs if cost.result in ours}
    money = price_words(study)
    priced = [
        Evidence(
            result, "per_price", cost.per_price.scaled(PRICE_UNITS), f"{cost.rate_unit} per {money}", "higher"
        )
        for result, cost in known.items()
        if cost.per_price
    ]
    if fields := fields_of(priced, "devices"):  # a price buys the whole node, whatever its number of GPUs
        field = leading_first(fields, subject)[0]
        yield replace(ranked("For the price", field, study.tolerance), importance=importance)
    elif priced:
        top = best_of(priced)
        finding = alone(f"For {money}", importance, [top], "gives", remark="The price is the whole node's.")
        yield replace(finding, headline=amount(top.value.median, known[top.result].rate_unit))
    if billed := [result for result, cost in known.items() if cost.cost_per_million]:
        yield _bill(known[best(billed)], study.currency or "", importance)


def _bill(cost: Cost, currency: str, importance: Importance) -> Finding:
    """A run of a user's program may cost a millionth of a cent, or hundreds."""
    result, each = cost.result, cost.bill(cost.joules_each)
    assert each and cost.joules_each
    batch, count = (
        batch_for(each.median) if result.workload.is_users_program else batches_of([cost])[cost.counted]
    )
    joules, what = count * cost.joules_each.median, things(batch, cost.counted)
    energy = (
        energy_amount(joules) if result.workload.is_users_program else amount(joules / JOULES_A_KWH, "kWh")
    )
    bill = Evidence(result, "bill", each.scaled(count), currency)
    return alone(
        f"Electricity for {what}",
        importance,
        [bill],
        f"takes {energy} for {what} ({scope(result, of=cost.power)}), which cost",
    )


def near_ideal(perfect: Spread, found: Evidence) -> str:
    """By the numbers alone. A flag is told after it, and does not make 20% of the ideal look like 100%."""
    base, other = (replace(spread, flags=frozenset()) for spread in (perfect, found.value))
    verdict = judge_spreads(base, other, found.result.unit.better, 0)
    return f"That is no clear difference from ideal ({verdict.reason})." if verdict.word == "unclear" else ""


def _start(base: Result, end: Result) -> str:
    if base.is_cpu and base.nodes == 1:
        return "one node"
    return devices(base) if base.devices > 1 or end.nodes > 1 else "one"


def scaling(results: Results, subject: Subject) -> Iterator[Finding]:
    """Each system's widest curve. They may differ in batch and precision, so none is ranked."""
    ends = [curve[-1] for curve in scaling_curves(subject.results)]
    leading = set(of_leading_problem([end.result for end in ends])) if ends else set()
    ends.sort(
        key=lambda end: (end.result in leading, end.result.devices, end.result.merit, end.base.merit),
        reverse=True,
    )
    for index, (end, *_) in enumerate(grouped(ends, lambda end: end.result.system)):
        result, many, one = end.result, Evidence.of(end.result), Evidence.of(end.base)
        share = f"{end.value.median:.1f}%"
        claim = f"{work(result)} on {system(result)} reaches {share} of ideal scaling on {devices(result)}"
        text = sentences(
            f"{claim}. It gives {with_range(many.value, many.unit)}, against {with_range(one.value)}",
            f"on {_start(end.base, result)}{bracketed(settings(result))}.",
            near_ideal(ideal(end.base, result.devices), many),
            doubts(one, many),
        )
        importance = max(subject.detail_importance, Importance.APPLICATION_DETAIL if index else 0)
        evidence = (Evidence(result, "efficiency", end.value, "%"), many, one)
        yield Finding("Scaling efficiency", share, text, False, Importance(importance), evidence, claim=claim)


def tuning(results: Results, subject: Subject) -> Iterator[Finding]:
    """For each system: the fastest pair, on its fewest devices, that differs in one setting alone."""
    for key, topic in (("precision", "Precision"), ("xla", "XLA")):
        pairs = [
            (plain.result, max((ratio.result for ratio in others), key=lambda result: result.merit))
            for plain, *others in speed_ups(subject.results, key)
        ]
        pairs = [pair for pair in pairs if all(side.get(key) is not None for side in pair)]
        pairs.sort(key=lambda pair: (pair[0].devices, -max(side.merit for side in pair)))
        for index, (pair, *_) in enumerate(grouped(pairs, lambda pair: pair[0].system)):
            plain = pair[0]
            rest = "" if plain.is_cpu else devices(plain), settings(plain, but=[key])
            names = (setting_words(side)[key].replace("no XLA", "plain execution") for side in pair)
            sides = dict(zip(map(Evidence.of, pair), names, strict=True))
            finding = contrast(topic, f"On {system(plain, *rest)}", sides, results.study.tolerance)
            importance = (
                Importance.MINOR if index else max(subject.detail_importance, Importance.APPLICATION_DETAIL)
            )
            yield replace(finding, importance=importance if finding.ratio else Importance.UNCLEAR)
