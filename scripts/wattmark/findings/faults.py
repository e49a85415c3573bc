"""What is amiss: slow links and cards, wiring faults, a drop under long load, and points with no number."""

from collections import Counter
from collections.abc import Iterator

from wattmark.findings.finding import Evidence, Finding, Importance
from wattmark.findings.wording import devices, doubts, flagged, system, work
from wattmark.records.flags import DID_NOT_TRAIN
from wattmark.results.case import held_text
from wattmark.results.grouping import grouped
from wattmark.results.headlines import quotable
from wattmark.results.peers import concerns
from wattmark.results.result import Result
from wattmark.results.results import Results
from wattmark.results.topology import parts_of
from wattmark.words import FAILURES, counted, listed, sentences
from wattmark.workloads.base import DROP

MOST_NAMED = 3
LEAST_DROP_PERCENT = 2
LEAST_DROP_OF_ONE_RUN_PERCENT = 10
NEAR_ITS_KIND = 0.98  # a slow link whose best run reaches this share may only have been disturbed


def _first_few(lines: list[str], table: str) -> str:
    more = len(lines) - MOST_NAMED
    return sentences(*lines[:MOST_NAMED], f"{more} more are in {table}." if more > 0 else "")


def slow_links(results: Results) -> Iterator[Finding]:
    slow = [
        (link.gb_s / link.kind_gb_s, link)
        for link in results.links
        if link.is_slow and link.kind_gb_s and link.result.value
        if link.result.value.high < NEAR_ITS_KIND * link.kind_gb_s
    ]
    worst_first = [link for _, link in sorted(slow, key=lambda pair: pair[0])]
    for own in grouped(worst_first, lambda link: link.result.system):
        links = [first for first, *_ in grouped(own, lambda link: (link.source, link.target))]
        evidence = tuple(Evidence.of(link.result) for link in links)
        named = _first_few([link.finding or "" for link in links], "links.csv")
        text = sentences(f"On {system(links[0].result)}, {named}", doubts(*evidence))
        yield Finding("Slow links", counted(len(links), "slow link"), text, True, Importance.FAULT, evidence)


def slow_cards(results: Results) -> Iterator[Finding]:
    """A fleet's are told with its nodes."""
    alone = (check for check in results.cards if not check.subject.result.system.is_fleet)
    trained = (check for check in alone if not check.subject.result.flags & DID_NOT_TRAIN)
    for checks in grouped(trained, lambda check: check.subject.result.system):
        name = system(checks[0].subject.result)
        verdicts = [verdict for check in checks for verdict in check.verdicts]
        count = len({verdict.peer for verdict in verdicts})
        if faults := [worst for worst, *_ in concerns(checks) if worst.is_fault]:
            evidence = tuple(Evidence.of(e.score.result, e.score.metric.name) for e in faults if e.score)
            # The cards of a group share one sentence.
            lines = _first_few(list(dict.fromkeys(each.finding or "" for each in faults)), "gpus.csv")
            text = sentences(f"On {name}, {lines.replace('The cards', 'the cards', 1)}", doubts(*evidence))
            is_split = all(each.word == "differs" for each in faults)
            headline = "The GPUs differ" if is_split else f"{len(faults)} of {count} GPUs amiss"
            yield Finding("Each GPU", headline, text, True, Importance.FAULT, evidence)
        elif count > 1:
            unsure = len({verdict.peer for verdict in verdicts if verdict.word == "unclear"})
            text = sentences(
                f"On {name}, none of {count} GPUs is clearly slower than the others on the same work.",
                f"For {unsure} of them the runs are too few or too spread to be sure." if unsure else "",
                next((each.finding for each in verdicts if each.group == "slower" and each.finding), ""),
                flagged(flag for each in verdicts if each.score for flag in each.score.result.flags),
            )
            headline = "None clearly slow" if unsure else "No slow GPU"
            yield Finding("Each GPU", headline, text, False, Importance.HARDWARE)


def wiring_faults(results: Results) -> Iterator[Finding]:
    for each in results.systems:
        if faults := [part.finding for part in parts_of(each, results.links) if part.finding]:
            text = f"{each.label} is not wired as it could be. {_first_few(faults, 'topology.csv')}"
            yield Finding("Wiring", counted(len(faults), "wiring fault"), text, True, Importance.FAULT)


def _is_clear(drop: Evidence) -> bool:
    """A run is compared with itself, so every repeat must show the drop."""
    return drop.value.low > (LEAST_DROP_PERCENT if drop.value.runs > 1 else LEAST_DROP_OF_ONE_RUN_PERCENT)


def drops(results: Results) -> Iterator[Finding]:
    """Each system's worst, on any card."""
    held = (each for each in quotable(results.current) if each.held_s and not each.is_on_logical_devices)
    found = [Evidence.of(result, DROP.name) for result in held if result.median(DROP.name) is not None]
    for own in grouped(found, lambda drop: drop.result.system):
        worst = max(own, key=lambda drop: (_is_clear(drop), drop.value.median))
        result, percent, is_clear = worst.result, worst.value, _is_clear(worst)
        change = f"{abs(percent.median):.1f}% {'worse' if percent.median > 0 else 'better'} than it began"
        change = change if round(percent.median, 1) else "as it began"
        if percent.runs > 1:
            change += f" (a drop of {percent.low:.1f}% to {percent.high:.1f}% over the repeats)"
        text = sentences(
            f"{held_text(result.held_s).capitalize()} on {devices(result)}, {work(result)} on",
            f"{system(result)} ends {change}{'' if is_clear else ', which is no clear drop'}.",
            doubts(worst),
        )
        headline = f"{percent.median:.1f}% drop" if is_clear else "No clear drop"
        importance = Importance.FAULT if is_clear else Importance.HARDWARE
        yield Finding("Endurance", headline, text, is_clear, importance, (worst,))


def _places(points: list[Result]) -> str:
    counts = Counter(f"{result.name} on {result.system.label}{result.source.suffix}" for result in points)
    named = [f"{count} of {place}" for place, count in counts.most_common(MOST_NAMED)]
    return listed([*named, "others"] if len(counts) > MOST_NAMED else named)


def failures(results: Results) -> Iterator[Finding]:
    """Not fitting in memory is no fault. A cause is a program's own words, and not for a poster."""
    if failed := {(r.system, r.point.key): r for r in results.current if "failed" in r.flags}:
        runs = {s.run.folder: s.status for s in results.samples if (s.system, s.point.key) in failed}
        fates = Counter(FAILURES[status] for status in runs.values() if status in FAILURES)
        told = listed(f"{count} {fate}" for fate, count in fates.most_common())
        text = f"Points with no finished run: {_places(list(failed.values()))}."
        text = sentences(text, f"Of their runs, {told}." if told else "")
        yield Finding("Failures", f"{counted(len(failed), 'point')} failed", text, True, Importance.FAILURE)
    if untrained := {(r.system, r.point.key): r for r in results.current if r.flags & DID_NOT_TRAIN}:
        places, count = _places(list(untrained.values())), counted(len(untrained), "point")
        text = f"Points whose loss went to NaN, so that they did not train: {places}. No finding uses them."
        yield Finding("Did not train", f"{count} left out", text, True, Importance.FAILURE)
