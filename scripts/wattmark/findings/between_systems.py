"""Which system is ahead in a workload, by how much, on what energy, and why."""

from collections.abc import Iterator
from dataclasses import replace

from wattmark.findings.finding import JOULES, Evidence, Finding, Importance
from wattmark.findings.limits import at_power_limit, why
from wattmark.findings.ranking import Field, fields_of, not_ranked
from wattmark.findings.subjects import Subject
from wattmark.findings.workloads import leading_first, ranked_of
from wattmark.results.grouping import grouped
from wattmark.results.overview import overview_of
from wattmark.results.results import Results
from wattmark.results.versus import Versus, versus
from wattmark.words import (
    POWER_SCOPES,
    change,
    counted,
    number,
    sentences,
)

MOST_AGAINST_A_BASELINE = 8  # among more systems, the one that stands out matters more


def _for_its_energy(pair: Versus) -> str:
    """To follow a claim on speed."""
    if not (pair.energy and pair.energy.is_clear):
        return ", on the same energy" if pair.energy and pair.energy.word == "same" else ""
    ratio = pair.energy.value.median
    if ratio >= 1.995:
        return f", on {number(ratio)} times the energy"
    return f", on {abs(ratio - 1):.0%} {'less' if ratio < 1 else 'more'} energy"


def _elsewhere(results: Results, pair: Versus, fields: list[Field]) -> str:
    """The fastest setting may flatter the winner. A program with axes has its tally in place of this."""
    by_system = ({each.result.system: each.result for each in own} for own in fields)
    both = ((own.get(pair.base.system), own.get(pair.other.system)) for own in by_system)
    others = (versus(a, b, results.study.tolerance) for a, b in both if a and b and b is not pair.other)
    if pair.other.axes or not (ratios := sorted(each.speed.value.median for each in others)):
        return ""
    span = " to ".join(dict.fromkeys(map(change, (ratios[0], ratios[-1]))))
    return f"In {counted(len(ratios), 'other setting')}, the difference is {span}."


def _explained(results: Results, finding: Finding, fields: list[Field]) -> Finding:
    """A ranking of two systems, with their energy for the same work and the likely limit."""
    first, second = (each.result for each in finding.evidence[:2])
    pair = versus(*((first, second) if finding.is_of_laggard else (second, first)), results.study.tolerance)
    cause, energy = overview_of(results).cause(pair), _for_its_energy(pair)
    told = (first.headline.name, *(("per_watt", JOULES) if energy else ()))
    if not (finding.ratio and first.unit.is_speed):
        return replace(
            finding,
            text=sentences(finding.text, why(cause) if cause and cause.kind else ""),
            also_tells=told[:1],
        )
    scope = f"The energy is from {POWER_SCOPES[pair.scope]}." if energy and pair.scope else ""
    claim = finding.claim + energy
    text = sentences(
        f"{claim}.",
        finding.detail,
        why(cause),
        _elsewhere(results, pair, fields),
        at_power_limit(pair),
        scope,
    )
    is_explained = cause and cause.kind in ("arithmetic", "memory")
    importance = min(finding.importance, Importance.EXPLANATION) if is_explained else finding.importance
    return replace(finding, text=text, claim=claim, also_tells=told, importance=importance)


def between_systems(results: Results, subject: Subject) -> Iterator[Finding]:
    """On the fewest GPUs and on the most."""
    topic, evidence = "System against system", [Evidence.of(result) for result in subject.results]
    every = fields_of(evidence)
    by_count = grouped(leading_first(every, subject), lambda field: field[0].result.devices)
    fields = sorted((own[0] for own in by_count), key=lambda field: field[0].result.devices)
    overview, tolerance = overview_of(results), results.study.tolerance
    is_few = len(results.systems) <= MOST_AGAINST_A_BASELINE or results.study.baseline
    baseline = overview.baseline.name if overview.baseline and is_few else None
    shown = fields[:1] + fields[1:][-1:]
    for index, field in enumerate(shown):
        finding = ranked_of(topic, field, every, tolerance, baseline)
        finding = replace(finding, importance=subject.detail_importance if index else subject.importance)
        yield _explained(results, finding, every) if finding.ratio or len(field) == 2 else finding
    if apart := not_ranked(topic, evidence, every):
        yield replace(
            apart,
            importance=max(
                subject.importance, Importance.APPLICATION_DETAIL if shown else Importance.LEADING
            ),
        )
