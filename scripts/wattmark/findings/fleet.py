"""How far a fleet's nodes are spread, and which of them stand out."""

import statistics
from collections.abc import Iterator

from wattmark import host_lists
from wattmark.findings.finding import Finding, Importance
from wattmark.findings.wording import system, where, work
from wattmark.records.flags import DID_NOT_TRAIN
from wattmark.results.fleet import Fleet
from wattmark.results.grouping import grouped
from wattmark.results.peers import PeerCheck, PeerVerdict, concerns
from wattmark.results.results import Results
from wattmark.study.fleets import listed_nodes
from wattmark.words import amount, bracketed, clipped, counted, number, sentences, some_of

MOST_NAMED = 5
LONGEST_LIST = 80


def _spread(check: PeerCheck) -> str:
    result, unit = check.subject.result, check.subject.metric.unit.text
    medians = [each.score.value.median for each in check.verdicts if each.score]
    peers = counted(len(medians), "GPU" if check.is_of_cards else "node")
    return (
        f"The {peers} of {system(result)} give {number(min(medians))} to {amount(max(medians), unit)}, "
        f"with a median of {number(statistics.median(medians))}, in {work(result)}{where(result)}."
    )


def _outlier(own: list[PeerVerdict]) -> str:
    """`own` is one node's, the worst first."""
    worst, is_whole = own[0], any(each.peer.gpu is None for each in own)
    cards = "" if is_whole else f"GPU {worst.peer.gpu}" if len(own) == 1 else counted(len(own), "GPU")
    how = "a run failed"
    if worst.word != "failed" and worst.score:
        how = f"{abs(worst.change_percent or 0):.0f}% behind in {worst.score.result.title}"
    return f"{worst.peer.host}{bracketed(cards, how)}"


def _hosts(opening: str, hosts: list[str]) -> str:
    return f"{opening}: {clipped(host_lists.fold(hosts), LONGEST_LIST)}." if hosts else ""


def _finding(fleet: Fleet, checks: list[PeerCheck]) -> Finding:
    found = sorted((worst for worst, *_ in concerns(checks)), key=lambda each: -abs(each.change_percent or 0))
    outliers = grouped((each for each in found if each.word in ("slower", "failed")), lambda e: e.peer.host)
    behind, noisy = ([e.peer.host or "" for e in found if e.word == word] for word in ("differs", "unclear"))
    absent = sorted((listed_nodes(fleet.system.config) or set()) - {member.name for member in fleet.members})
    leading = min(
        checks, key=lambda check: (check.subject.result.workload.rank, -check.subject.result.devices)
    )
    text = sentences(
        _spread(leading),
        f"Outliers: {some_of(map(_outlier, outliers), MOST_NAMED)}." if outliers else "",
        _hosts("In a slower group", behind),
        _hosts("Too noisy to judge", noisy),
        _hosts("Not measured", absent),
    )
    count = len({*behind, *(own[0].peer.host for own in outliers)})
    calm = "None clearly slow" if found else "No slow node"
    headline = f"{count} of {counted(len(fleet.members), 'node')} amiss" if count else calm
    return Finding("Each node", headline, text, bool(count), Importance.FAULT)


def fleet_spreads(results: Results) -> Iterator[Finding]:
    for fleet in results.fleets:
        judged = (check for check in fleet.checks if check.verdicts[1:])
        if checks := [check for check in judged if not check.subject.result.flags & DID_NOT_TRAIN]:
            yield _finding(fleet, checks)
