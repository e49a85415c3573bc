"""How far a fleet's nodes are spread, and which of them stand out."""

import statistics
from collections.abc import Iterator

from wattmark import host_lists
from wattmark.findings.finding import Finding, Importance
from wattmark.findings.wording import system, where, work
from wattmark.records.flags import DID_NOT_TRAIN
from wattmark.results.fleet import Fleet
from wattmark.results.peers import PeerCheck, PeerVerdict, concerns
from wattmark.results.results import Results
from wattmark.study.fleets import listed_nodes
from wattmark.words import amount, clipped, counted, number, sentences, some_of

MOST_NAMED = 5
LONGEST_LIST = 80


def _spread(check: PeerCheck) -> str:
    result, unit = check.subject.result, check.subject.metric.unit.text
    medians = [each.score.value.median for each in check.verdicts if each.score]
    span = f"{number(min(medians))} to {amount(max(medians), unit)}"
    return (
        f"The {counted(len(medians), 'node')} of {system(result)} give {span}, with a median of "
        f"{number(statistics.median(medians))}, in {work(result)}{where(result)}."
    )


def _outlier(worst: PeerVerdict) -> str:
    if worst.word == "failed" or not worst.score:
        return f"{worst.peer.name} (failed)"
    return f"{worst.peer.name} ({abs(worst.change_percent or 0):.0f}% behind in {worst.score.result.title})"


def _hosts(opening: str, hosts: list[str]) -> str:
    return f"{opening}: {clipped(host_lists.fold(hosts), LONGEST_LIST)}." if hosts else ""


def _finding(fleet: Fleet, checks: list[PeerCheck]) -> Finding:
    found = sorted((worst for worst, *_ in concerns(checks)), key=lambda each: -abs(each.change_percent or 0))
    outliers = [each for each in found if each.word in ("slower", "failed")]
    behind = [each.peer.name for each in found if each.word == "differs"]
    absent = sorted((listed_nodes(fleet.system.config) or set()) - {member.name for member in fleet.members})
    leading = min(
        checks, key=lambda check: (check.subject.result.workload.rank, -check.subject.result.devices)
    )
    text = sentences(
        _spread(leading),
        f"Outliers: {some_of(map(_outlier, outliers), MOST_NAMED)}." if outliers else "",
        _hosts("In a slower group", behind),
        _hosts("Too noisy to judge", [each.peer.name for each in found if each.word == "unclear"]),
        _hosts("Not measured", absent),
    )
    if count := len(outliers) + len(behind):
        return Finding(
            "Each node", f"{count} of {len(fleet.members)} nodes behind", text, True, Importance.FAULT
        )
    return Finding(
        "Each node", "None clearly slow" if found else "No slow node", text, False, Importance.FAULT
    )


def fleet_spreads(results: Results) -> Iterator[Finding]:
    for fleet in results.fleets:
        of_nodes = (check for check in fleet.checks if not check.is_of_cards and check.verdicts[1:])
        if checks := [check for check in of_nodes if not check.subject.result.flags & DID_NOT_TRAIN]:
            yield _finding(fleet, checks)
