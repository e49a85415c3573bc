"""For a user's program: which choice wins, its energy to solution, and how it scales with ranks."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from wattmark.findings.finding import JOULES, Evidence, Finding, Importance
from wattmark.findings.ranking import MOST_NAMED, clearly_behind, contrast, fields_of, with_tally
from wattmark.findings.subjects import Subject, best
from wattmark.findings.wording import devices, doubts, power, scope, settings, system, with_range, work
from wattmark.findings.workloads import alone, leading_first, near_ideal, ranked_of, widest
from wattmark.results.energy import Energy, energies_of
from wattmark.results.grouping import grouped
from wattmark.results.inputs import changed_inputs
from wattmark.results.problems import of_leading_problem, total_merit, where_fastest
from wattmark.results.ratios import ideal_speed_up, parallel_efficiency, parallel_speed_ups
from wattmark.results.result import Result
from wattmark.results.results import Results
from wattmark.words import bracketed, clipped, energy_unit, listed, number, sentences, some_of

ENERGY_TOPIC = "Energy to solution"
Energies = dict[Result, Energy]
LONGEST_NAME = 40
MOST_SYSTEMS = 8  # the fastest get a finding of their own for each axis


def _evidence(energies: Energies, results: Iterable[Result], like: Sequence[Result]) -> list[Evidence]:
    """Of those of the results whose work is known, in a unit that suits the results `like`."""
    usual = [energies[result].joules.median for result in like if result in energies]
    known = {result: each for result in results if (each := energies.get(result)) and each.work}
    unit, size = energy_unit(*usual or [each.joules.median for each in known.values()] or [1])
    return [
        Evidence(result, JOULES, each.joules.scaled(1 / size), f"{unit} {each.piece}", "lower", each.power)
        for result, each in known.items()
    ]


def _comparable(
    energies: Energies, results: Iterable[Result], like: Sequence[Result]
) -> list[list[Evidence]]:
    evidence = (each for each in _evidence(energies, results, like) if energies[each.result].basis)
    return grouped(evidence, lambda each: energies[each.result].basis)


def _alone(energies: Energies, top: Result, importance: Importance) -> Finding:
    """A list of commands is not ranked, since nothing says that they do the same work. Each is told."""

    def setting(result: Result) -> Hashable:
        return result.contender, result.work("variant", "command"), energies[result].covers

    commands = [result for result in energies if result is not top and setting(result) == setting(top)]
    evidence = _evidence(energies, [top, *commands[:MOST_NAMED]], [top])
    others = listed(
        f"{settings(each.result)} takes {with_range(each.value, each.unit)}" for each in evidence[1:]
    )
    return alone(
        ENERGY_TOPIC,
        importance,
        evidence,
        "takes",
        power(top, energies[top].power),
        others and f"Of its other commands, {others}.",
    )


def energy(results: Results, subject: Subject) -> Iterator[Finding]:
    energies, importance = energies_of(subject.results), subject.detail_importance
    if not (known := [result for result, each in energies.items() if each.work]):
        return
    top = best(known)
    fields = [field for own in _comparable(energies, known, [top]) for field in fields_of(own)]
    if fields and not energies[top].power.per_watt:  # or else the ranking per watt is the same one
        field = max(leading_first(fields, subject), key=widest)
        yield replace(ranked_of(ENERGY_TOPIC, field, fields, results.study.tolerance), importance=importance)
    else:
        yield _alone(energies, top, importance)


def _rivals(results: Sequence[Result], axis: str) -> list[list[Result]]:
    """Those of one series that differ in this axis alone, and read the same data."""
    chosen = (
        result
        for result in results
        if result.axes.get(axis) == "choice" and result.value and result.value.low > 0
    )
    alike = grouped(chosen, lambda result: (result.contender, result.series, result.work(axis)))
    return [own for own in alike if own[1:] and not changed_inputs(own)]


def _choice(
    topic: str,
    axis: str,
    field: list[Evidence],
    everywhere: list[list[Evidence]],
    tolerance_percent: float,
) -> Finding:
    """The best against the nearest that is clearly behind it, or else against the next."""

    def name(each: Evidence) -> str:
        value = clipped(str(each.result.get(axis)), LONGEST_NAME)
        return value if each.result.position(axis) is None else f"{axis} {value}"

    field = sorted(field, key=lambda each: -each.merit)
    leader, behind = field[0], clearly_behind(field, tolerance_percent)
    other, result = behind[-1] if behind else field[1], leader.result
    details = "" if result.is_cpu else devices(result), settings(result, but=[axis])
    covered = scope(result, of=leader.power) if leader.quantity == JOULES else ""
    opening = f"On {system(result, *details, covered)}"
    finding = contrast(topic, opening, {each: name(each) for each in (leader, other)}, tolerance_percent)
    ours, theirs = (each.result.get(axis) for each in (leader, other))
    by_value = ({each.result.get(axis): each for each in own} for own in everywhere)
    pairs = [(own[ours], own[theirs]) for own in by_value if ours in own and theirs in own]
    finding = with_tally(finding, name(leader), pairs, tolerance_percent)
    level = some_of((name(each) for each in field[1:] if each not in behind), MOST_NAMED)
    last = field[-1]
    text = sentences(
        finding.text,
        f"There is no clear difference between {name(leader)} and {level}." if behind and level else "",
        f"The last of {len(field)} is {name(last)}, with {with_range(last.value, last.unit)}."
        if last is not other
        else "",
    )
    return replace(finding, text=text, evidence=tuple(dict.fromkeys([*finding.evidence, last])))


def choices(results: Results, subject: Subject) -> Iterator[Finding]:
    """For each system and axis, such as `build`: in result and in energy, where its bars are drawn."""
    tolerance, joules = results.study.tolerance, energies_of(subject.results)
    for axis in dict.fromkeys(axis for result in subject.results for axis in result.axes_of("choice")):
        systems = grouped(_rivals(subject.results, axis), lambda rivals: rivals[0].contender)
        tops = [best(where_fastest([result for rivals in own for result in rivals])) for own in systems]
        for own, top in sorted(zip(systems, tops, strict=True), key=lambda each: -total_merit(each[1]))[
            :MOST_SYSTEMS
        ]:
            field = next(rivals for rivals in own if top in rivals)
            everywhere = [list(map(Evidence.of, rivals)) for rivals in own]
            found = [_choice(f"Choice of {axis}", axis, list(map(Evidence.of, field)), everywhere, tolerance)]
            energies = [same for rivals in own for same in _comparable(joules, rivals, field) if same[1:]]
            for same in energies:
                if any(each.result is top for each in same):
                    found.append(_choice(f"Energy by {axis}", axis, same, energies, tolerance))
            is_first = top is max(tops, key=total_merit)
            yield from (
                replace(each, importance=subject.importance if is_first else Importance.MINOR)
                for each in found
            )


def parallel_scaling(results: Results, subject: Subject) -> Iterator[Finding]:
    """For each system and axis, such as `ranks`: its fastest curve on the leading problem, end to end."""
    for axis in dict.fromkeys(axis for result in subject.results for axis in result.axes_of("parallel")):
        if not (ends := [curve[-1] for curve in parallel_speed_ups(subject.results, axis)]):
            continue
        leading = set(of_leading_problem([end.result for end in ends]))
        ends.sort(
            key=lambda end: (end.result in leading, ideal_speed_up(end, axis), end.result.merit), reverse=True
        )
        for index, (end, *_) in enumerate(grouped(ends, lambda end: end.result.system)[:MOST_SYSTEMS]):
            result, many, few = end.result, Evidence.of(end.result), Evidence.of(end.base)
            share = parallel_efficiency(end, axis)
            ideal = few.value.scaled(ideal_speed_up(end, axis) ** result.unit.sign)
            claim = f"{work(result)} on {system(result)} reaches {share.median:.1f}% of ideal scaling "
            claim += f"with {axis} = {result.get(axis)}"
            text = sentences(
                f"{claim}. It is {number(end.value.median)} times as fast as with {end.base.get(axis)}:",
                f"{with_range(many.value, many.unit)} against {with_range(few.value)}"
                f"{bracketed('' if result.is_cpu else devices(result), settings(result, but=[axis]))}.",
                near_ideal(ideal, many),
                doubts(few, many),
            )
            importance = Importance.MINOR if index else subject.detail_importance
            evidence = (Evidence(result, "efficiency", share, "%"), many, few)
            yield Finding(
                f"Scaling with {axis}",
                f"{share.median:.1f}% efficient",
                text,
                False,
                importance,
                evidence,
                claim=claim,
            )
