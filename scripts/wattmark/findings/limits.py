"""What the measured limits say: how two systems differ in them, and which work follows which."""

from collections.abc import Iterator

from wattmark.findings.finding import Evidence, Finding, Importance
from wattmark.findings.wording import doubts, system, work
from wattmark.results.causes import Cause, LimitRatio
from wattmark.results.grouping import grouped
from wattmark.results.headlines import is_at_power_limit, quotable
from wattmark.results.overview import Overview, overview_of
from wattmark.results.result import Result
from wattmark.results.results import Results
from wattmark.results.shares import MEMORY_BANDWIDTH, PAST_ITS_LIMIT_PERCENT, Limit, past_the_limit
from wattmark.results.versus import Versus
from wattmark.words import amount, change, joined, listed, number, sentences, some_of

MOST_SYSTEMS = 2  # that get findings of their own against the baseline
MOST_NAMED = 4


def _of_limit(each: LimitRatio) -> str:
    return f"{each.base.name} ({change(each.median)})"


def why(cause: Cause | None) -> str:
    """A sentence on the likely limit, with the measurement that it rests on."""
    if cause is None:
        return ""
    if cause.kind == "launches":
        return "On both, it is limited by how fast the host launches kernels."
    if cause.shares:
        base, other = (f"{share.percent.median:.0f}%" for share in cause.shares)
        return sentences(
            f"The likely limit is {cause.kind}: they reach {other} and {base} of {cause.shares[0].of}.",
            past_the_limit(cause.shares),
        )
    if cause.kind:
        return (
            f"The likely limit is {cause.kind}, since it follows the measured {_of_limit(cause.ratios[0])}."
        )
    return f"The difference lies between those in {listed(map(_of_limit, cause.ratios))}."


def at_power_limit(pair: Versus) -> str:
    capped = [each.system.label for each in (pair.other, pair.base) if is_at_power_limit(each)]
    if not capped:
        return ""
    return "Both ran at their power limit." if capped[1:] else f"{capped[0]} ran at its power limit."


def _evidence(limit: Limit) -> Evidence:
    return Evidence.of(limit.result, limit.metric)


def _kind(overview: Overview, ratio: LimitRatio) -> str:
    """Two GPUs may differ in their matrix units alone, so the vector units do not speak for those."""
    if ratio.base.kind != "arithmetic":
        return MEMORY_BANDWIDTH if ratio.base.kind == "memory" else ratio.base.kind
    of_matrices = {
        each.versus.speed.word
        for each in overview.all_limit_ratios
        if each.base.is_a_workload and each.other.result.system is ratio.other.result.system
    }
    return "arithmetic" if of_matrices == {"same"} else "vector arithmetic"


def _difference(overview: Overview, own: list[LimitRatio]) -> Finding:
    base, other = system(own[0].base.result), system(own[0].other.result)
    clear = sorted((e for e in own if e.versus.speed.is_clear), key=lambda e: -max(e.median, 1 / e.median))
    by_kind = {_kind(overview, same[0]): same for same in grouped(own, lambda each: each.base.kind)}
    alike = [kind for kind, same in by_kind.items() if all(each.versus.speed.word == "same" for each in same)]
    same = listed(kind for kind in alike if kind != "links")
    if clear:
        times = listed(f"{number(each.median)} times the {each.base.name}" for each in clear[:2])
        claim = joined(f"{other} has {times} of {base}", same and f"and the same {same}")
        headline = f"{number(clear[0].median)}\N{MULTIPLICATION SIGN} the {clear[0].base.name}"
    else:
        claim, headline = (
            f"{other} shows no clear difference from {base} in {listed(by_kind)}",
            "No clear difference",
        )
    told = [*clear, *(each for each in own if each not in clear and each.base.kind != "links")][:3] or own[:1]
    figures = (
        f"{amount(e.other.value.median, e.other.unit)} against {number(e.base.value.median)} in {e.base.name}"
        for e in told
    )
    is_vector = any(each.base.kind == "arithmetic" for each in told)
    evidence = tuple(_evidence(limit) for each in told for limit in (each.other, each.base))
    text = sentences(
        f"{claim}. It sustains {listed(figures)}.",
        "The arithmetic is that of the vector units." if is_vector else "",
        doubts(*evidence),
    )
    importance = Importance.EXPLANATION if clear else Importance.HARDWARE
    return Finding("Measured limits", headline, text, False, importance, evidence, claim=claim)


def limit_differences(results: Results) -> Iterator[Finding]:
    """For the systems that differ most from the baseline."""
    overview = overview_of(results)
    systems = grouped(overview.limit_ratios, lambda each: each.other.result.system)
    systems.sort(key=lambda own: -max(max(each.median, 1 / each.median) for each in own))
    return (_difference(overview, own) for own in systems[:MOST_SYSTEMS])


def level_work(results: Results) -> Iterator[Finding]:
    """Where a system is better in one limit only: the work that the other limit holds level."""
    overview = overview_of(results)
    level = [
        (pair, cause)
        for own in overview.between_systems
        for pair in own
        if pair.speed.word == "same" and (cause := overview.cause(pair)) and cause.kind and cause.ratios
        if cause.ratios[0].versus.speed.word == "same"
    ]
    for own in grouped(level, lambda each: (each[0].other.system, each[1].kind))[:MOST_SYSTEMS]:
        pairs = [same[0] for same in grouped((pair for pair, _ in own), lambda pair: work(pair.base))]
        base, other, kind = system(pairs[0].base), system(pairs[0].other), own[0][1].kind
        has_exceptions = any(
            pair.speed.is_clear and pair.base.workload.limited_by == kind and pair.base.devices == 1
            for result, pair in overview.against_baseline.items()
            if result.system is pairs[0].other.system
        )
        which = "Some work" if has_exceptions else "Work"
        claim = f"{which} that {kind} limits runs no faster or slower on {other} than on {base}"
        named = some_of((f"{work(p.base)} ({change(p.speed.value.median)})" for p in pairs), MOST_NAMED)
        evidence = tuple(Evidence.of(result) for pair in pairs for result in (pair.other, pair.base))
        text = sentences(
            f"{claim}. {named} {'stay' if pairs[1:] else 'stays'} within the tolerance of",
            f"{results.study.tolerance:g}%, as the measured {_kind(overview, own[0][1].ratios[0])} does.",
            doubts(*evidence),
        )
        topic = f"Limited by {kind}"
        yield Finding(topic, "No gain", text, False, Importance.EXPLANATION, evidence, claim=claim)


def nearest_to_a_limit(results: Results) -> Iterator[Finding]:
    """Where there is no other system to compare with."""
    overview = overview_of(results)
    bound = (s for _, s in overview.against_limits if s and s.percent.median <= PAST_ITS_LIMIT_PERCENT)
    by_source = grouped(sorted(bound, key=lambda s: -s.percent.median), lambda share: share.result.source)
    if overview.baseline or not (shares := next((own for own in by_source if own[1:]), None)):
        return
    first, *others = shares[:MOST_NAMED]
    percent = f"{first.percent.median:.0f}%"
    claim = f"{work(first.result)} comes nearest to a limit of {system(first.result)}"
    evidence = tuple(Evidence(each.result, "share_of_bound", each.percent, "%") for each in (first, *others))
    text = sentences(
        f"{claim}. It reaches {percent} of {first.of}.",
        *(f"{work(each.result)} reaches {each.percent.median:.0f}% of {each.of}." for each in others),
        past_the_limit([first]),
        doubts(*evidence),
    )
    headline = f"{percent} of its limit"
    yield Finding("Share of the limit", headline, text, False, Importance.EXPLANATION, evidence, claim=claim)


def _at_its_limit(own: list[Result]) -> str:
    node = own[0].record.node
    limits_w = {gpu.power_limit_w for gpu in node.gpus} if node else set()
    watts = f" of {limit_w:,.0f} W" if len(limits_w) == 1 and (limit_w := limits_w.pop()) else ""
    return f"{some_of(map(work, own), MOST_NAMED + 1)} ran at the limit{watts} on {system(own[0])}."


def power_limits(results: Results) -> Iterator[Finding]:
    if systems := grouped(filter(is_at_power_limit, quotable(results.shown)), lambda result: result.system):
        names = some_of((system(own[0]) for own in systems), MOST_NAMED)
        claim = f"Some work runs at the power limit of {names}"
        text = sentences(
            f"{claim}.",
            *map(_at_its_limit, systems[:MOST_NAMED]),
            "A GPU then lowers its clock, which is normal under heavy load.",
        )
        yield Finding("Power limit", "Reached", text, False, Importance.HARDWARE, claim=claim)
