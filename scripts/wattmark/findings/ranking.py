"""One result against others. Only the same work is ranked, and only by the rule of `wattmark compare`."""

import math
import statistics
from dataclasses import replace

from wattmark.findings.finding import JOULES, Evidence, Finding
from wattmark.findings.wording import (
    devices,
    doubts,
    scope,
    setting_words,
    settings,
    system,
    with_range,
    work,
)
from wattmark.records.units import Unit
from wattmark.results.comparison import verdict_of
from wattmark.results.grouping import grouped
from wattmark.results.inputs import changed_inputs
from wattmark.results.pairing import matched_backends
from wattmark.results.score import Score, recency
from wattmark.results.verdict import LONE_RUN_SHARE, Verdict
from wattmark.results.versus import idle_gpus
from wattmark.words import bracketed, counted, joined, listed, number, sentences, some_of, with_quotes
from wattmark.workloads.base import Role

MOST_NAMED = 4
LONGEST_HEADLINE_NAME = 24
_AHEAD = {"per_watt": "does {} the work per watt of", "per_price": "gives {} the rate for the money of"}

Field = list[Evidence]  # of several systems on the same work, the best first


def _score(each: Evidence) -> Score:
    """A rate per watt, or for the price, is judged as the result is, and has its flags."""
    result, value = each.result, each.value.flagged(each.result.flags)
    unit = Unit(each.unit, each.better) if each.better else result.unit
    metric = replace(result.headline, unit=unit, value=value, undisturbed=value)
    if each.quantity == result.headline.name:
        metric = result.headline
    return Score(result, metric, each.value, metric.undisturbed or value)


def _verdict(leader: Evidence, other: Evidence, tolerance_percent: float) -> Verdict:
    """`slower` only if that holds whichever of the two is the baseline."""
    ours, theirs = _score(leader), _score(other)
    verdict, reverse = (
        verdict_of(ours, theirs, tolerance_percent),
        verdict_of(theirs, ours, tolerance_percent),
    )
    return reverse if verdict.word == "slower" and reverse.word != "faster" else verdict


def _percent(factor: float) -> str:
    percent = 100 * abs(factor - 1)
    return f"{percent:.{0 if 9.95 <= percent < 99 else 1}f}%"


def _headline(name: str, side: Evidence, factor: float) -> str:
    """H200: 19% faster. `factor` is how well it does against the other side, and is under 1 if behind."""
    if side.result.unit.is_speed and side.quantity not in _AHEAD:
        more, less, times = "faster", "slower", "as fast"
    else:
        more, less, times = "better", "worse", "as good"
    claim = f"{_percent(factor)} {more if factor > 1 else less}"
    # A percentage of a time, or of an error, could be taken either way round.
    if not 0.5 < factor < 1.995 or side.sign < 0:
        claim = f"{number(factor)}\N{MULTIPLICATION SIGN} {times}"
    if side.quantity == JOULES:
        claim = f"{_percent(1 / factor)} {'less' if factor > 1 else 'more'} energy"
    return f"{name}: {claim}" if len(name) <= LONGEST_HEADLINE_NAME else claim


def _claim(ahead: str, behind: str, first: Evidence, ratio: float) -> str:
    """H200 is 19% faster than H100 in ResNet-50 training"""
    times, is_large = f"{number(ratio)} times", ratio >= 1.995
    if first.quantity == JOULES:
        lead = f"takes {_percent(1 / ratio)} less energy than"
    elif first.quantity in _AHEAD:
        lead = _AHEAD[first.quantity].format(times)
    elif not first.result.unit.is_speed:
        lead = f"does {times} as well as"
    else:
        lead = f"is {times} as fast as" if is_large or first.sign < 0 else f"is {_percent(ratio)} faster than"
    return f"{ahead} {lead} {behind} in {work(first.result)}"


def contrast(
    topic: str, place: str, sides: dict[Evidence, str], tolerance_percent: float, of_laggard: bool = False
) -> Finding:
    """`sides` has two results, each with its name. `place` opens a sentence: `On 1 GPU (fp32)`.

    The headline is about the better, unless `of_laggard`.
    """
    first, second = pair = tuple(sorted(sides, key=lambda each: -each.merit))
    unit, verdict = first.result.unit, _verdict(first, second, tolerance_percent)
    figures = f"{with_range(first.value, first.unit)} against {with_range(second.value)}"
    figures = joined(figures, "where lower is better" if first.sign < 0 and first.quantity != JOULES else "")
    if verdict.word != "slower":
        reason = verdict.reason or f"within the tolerance of {tolerance_percent:g}%"
        reason = reason.replace("the baseline", "one of them")  # which need not be the study's baseline
        why = (
            f"That is {reason}"
            if reason.startswith(("within", "inside"))
            else f"No difference is claimed: {reason}"
        )
        claim = f"{sides[first]} and {sides[second]} show no clear difference in {work(first.result)}"
        claim += {JOULES: ", in energy", "per_watt": ", per watt", "per_price": ", for the price"}.get(
            first.quantity, ""
        )
        text = sentences(f"{claim}. {place}, they give {figures}. {why}.", doubts(*pair))
        return Finding(topic, "No clear difference", text, evidence=pair, claim=claim)
    ratio = (first.value.median / second.value.median) ** first.sign
    claim = _claim(sides[first], sides[second], first, ratio)
    verb = "takes" if first.quantity == JOULES or (unit.kind == "time" and first.sign < 0) else "gives"
    is_of_laggard = of_laggard and first.quantity == first.result.headline.name and unit.is_rate
    if is_of_laggard:
        claim = f"{sides[second]} is {_percent(1 / ratio)} slower than {sides[first]} in {work(first.result)}"
        figures = f"{with_range(second.value, second.unit)} against {with_range(first.value)}"
    text = f"{claim}. {place}, it {verb} {figures}."
    side, factor = (second, 1 / ratio) if of_laggard else (first, ratio)
    return Finding(
        topic,
        _headline(sides[side], side, factor),
        sentences(text, doubts(*pair)),
        evidence=pair,
        ratio=ratio,
        claim=claim,
        is_of_laggard=is_of_laggard,
    )


def _field_led_by(leader: Evidence, by_system: list[list[Evidence]]) -> Field:
    """Each system's result that `compare` would set against the leader's."""
    ours = next([each.result for each in own] for own in by_system if leader in own)
    field: Field = []
    for own in by_system:
        matched = matched_backends(ours, [each.result for each in own]).items()
        field += (
            each for each in own if (leader.result.kernel_backend, each.result.kernel_backend) in matched
        )
    field.sort(key=lambda each: (-each.merit, each is not leader))
    return field if field[0] is leader else []


def fields_of(evidence: list[Evidence], *but: str) -> list[Field]:
    """Those that most systems share come first. The work may differ in the settings `but`."""
    fields = []
    positive = (each for each in evidence if each.value.low > 0)
    for same in grouped(positive, lambda each: (each.result.work(*but), each.result.is_cpu)):
        twins = grouped(same, lambda each: (each.result.system, each.result.kernel_backend))
        same = [max(own, key=lambda each: recency(each.result)) for own in twins]
        by_system = grouped(same, lambda each: each.result.system)
        for own in grouped(same, lambda each: each.result.kernel_backend):
            fields.append(_field_led_by(max(own, key=lambda each: each.merit), by_system))
    shared = [field for field in fields if len(field) > 1]
    return sorted(shared, key=lambda field: (field[0].result.is_cpu, -len(field), -field[0].merit))


def clearly_behind(field: Field, tolerance_percent: float) -> Field:
    """The worst first. Among n alike systems, the extremes lie about sqrt(2 ln n) ranges apart by chance."""
    if len(field) > 2:
        shares = [
            (value.high - value.low) / value.median if value.runs > 1 else LONE_RUN_SHARE
            for value in (_score(each).undisturbed for each in field)
        ]
        by_chance_percent = 100 * statistics.median(shares) * math.sqrt(2 * math.log(len(field)))
        tolerance_percent = max(tolerance_percent, by_chance_percent)
    return [each for each in field[:0:-1] if _verdict(field[0], each, tolerance_percent).word == "slower"]


def ranked(topic: str, field: Field, tolerance_percent: float, baseline: str | None = None) -> Finding:
    """The best against the `baseline` or the next. If those are level: a typical one against the worst."""
    leader, behind = field[0], clearly_behind(field, tolerance_percent)
    pair, about_all = field[:2], ""
    if base := next((each for each in behind if each.result.system.name == baseline), None):
        pair = [leader, base]
    elif behind and field[1] not in behind:
        backend = behind[0].result.kernel_backend
        level = [each for each in field if each not in behind and each.result.kernel_backend == backend]
        typical = level[(len(level) - 1) // 2] if level else leader
        is_clear = _verdict(typical, behind[0], tolerance_percent).word == "slower"
        pair = [typical if is_clear else leader, behind[0]]
    if len(field) > 2 and behind:
        names = some_of((system(each.result) for each in behind), MOST_NAMED)
        verb = "are" if behind[1:] else "is"
        about_all = (
            f"Of {len(field)} systems, {names} {verb} clearly behind the best, {system(leader.result)}."
        )
    first, second = (each.result for each in pair)
    differing = [
        key for key, words in setting_words(first).items() if words != setting_words(second).get(key)
    ]
    is_whole = len({each.result.devices for each in field}) > 1
    opening = f"On {'whole nodes' if is_whole else devices(first)}"
    opening += bracketed(
        settings(first, but=differing),
        scope(first, second, of=leader.power) if leader.quantity in ("per_watt", JOULES) else "",
    )
    if len(field) > 2 and not behind:
        ends = f"from {number(field[-1].value.median)} to {number(leader.value.median)} {leader.unit}".strip()
        evidence = (leader, *field[:0:-1])
        claim = f"{len(field)} systems show no clear difference in {work(first)}"
        text = sentences(f"{claim}. {opening}, their medians run {ends}.", doubts(*field))
        return Finding(topic, "No clear difference", text, evidence=evidence, claim=claim)
    # On one side only, idle GPUs may decide the ranking, so the claim itself names them.
    idle = [idle_gpus(each.result, each.power.scope or "") if each.power else 0 for each in pair]
    sides = {}
    for each, count in zip(pair, idle, strict=True):
        with_idle = f"with {counted(count, 'idle GPU')}" if count > 0 and idle[0] != idle[1] else ""
        own = (setting_words(each.result).get(key, "") for key in differing)
        role = "a typical system" if each is pair[0] and each is not leader else ""
        sides[each] = system(each.result, role, devices(each.result) if is_whole else "", *own, with_idle)
    finding = contrast(topic, opening, sides, tolerance_percent, of_laggard=not base and pair != field[:2])
    evidence = tuple(dict.fromkeys([*finding.evidence, leader, *behind]))
    inputs = (
        "Their input files differ, so it may not be the same work." if changed_inputs([first, second]) else ""
    )
    return replace(finding, text=sentences(finding.text, about_all, inputs), evidence=evidence)


def with_tally(
    finding: Finding, leader: str, pairs: list[tuple[Evidence, Evidence]], tolerance_percent: float
) -> Finding:
    """A ranking is of one setting. `pairs` has its two sides, the `leader` first, in each that they share."""
    if len(pairs) < 2:
        return finding
    ahead = sum(_verdict(ours, theirs, tolerance_percent).word == "slower" for ours, theirs in pairs)
    behind = sum(_verdict(theirs, ours, tolerance_percent).word == "slower" for ours, theirs in pairs)
    if not (ahead or behind):
        return finding
    shared = f"{len(pairs):,} settings that both ran"
    tally = f"{leader} is clearly ahead in {'all' if ahead == len(pairs) else f'{ahead} of the'} {shared}"
    return replace(
        finding,
        text=sentences(finding.text, joined(tally, f"and behind in {behind}" if behind else "") + "."),
    )


def _problem(each: Evidence) -> object:
    result = each.result
    ways = (key for key in result.work_settings if result.role(key) != Role.AXIS and key != "duration_s")
    return result.work(*ways), result.is_cpu


def not_ranked(topic: str, evidence: list[Evidence], fields: list[Field]) -> Finding | None:
    """Where a system solved the same problem as another, but in a way that no field shares."""
    placed = {each.result.system for field in fields for each in field}
    problems = []
    for same in grouped((each for each in evidence if each.value.low > 0), _problem):
        bests = [max(own, key=lambda each: each.merit) for own in grouped(same, lambda e: e.result.system)]
        apart = [each for each in bests if each.result.system not in placed]
        if apart and bests[1:]:
            problems.append([*[each for each in bests if each not in apart][:1], *apart])
    if not problems:
        return None
    entries = max(problems, key=lambda own: (not own[0].result.is_cpu, len(own), max(e.merit for e in own)))
    shown, first = entries[:MOST_NAMED], entries[0].result
    ways = [each.result.work_settings for each in entries]
    keys = sorted({key for way in ways for key in way if any(way[key] != other.get(key) for other in ways)})
    figures = [f"{system(e.result, settings(e.result))} gives {with_range(e.value, e.unit)}" for e in shown]
    text = sentences(
        f"{work(first)} on {devices(first)}: {listed(figures)}.",
        f"{len(entries) - len(shown)} more are in summary.csv." if entries[MOST_NAMED:] else "",
        with_quotes(
            f"They are not ranked, since they differ in {listed(f'`{k}`' for k in keys or ['backend'])}."
        ),
        doubts(*shown),
    )
    claim = f"{listed(system(each.result) for each in shown)} did not run the same {work(first)}"
    return Finding(topic, "Not the same work", text, evidence=tuple(shown), claim=claim)
