"""An acceptance in words, for the terminal and the PDF alike."""

from collections.abc import Iterable, Iterator

from wattmark import host_lists
from wattmark.acceptance.model import Acceptance, Check, NodeReport, Outcome, Verdict
from wattmark.results.grouping import grouped
from wattmark.words import clipped, counted, joined, listed, sentences

HEADLINES = {"pass": "Accepted", "fail": "Not accepted", "undecided": "Not decided"}
WORDS: dict[Verdict, str] = {
    "fail": "failed",
    "undecided": "not decided",
    "not_measured": "not measured",
    "not_checked": "not checked",
    "pass": "passed",
}
MOST_CAUSES = 3
FEW_NODES = 5  # of more with one verdict, only the first cause of each is told
MOST_GROUPS = 20  # of each verdict, in the terminal
_BOUNDS = {"min": "at least", "max": "at most", "equal": ""}


def figure(value: float | str | None, unit: str = "", digits: int = 4) -> str:
    if not isinstance(value, int | float):
        return value or ""
    number = f"{value:,.{max(digits, len(f'{abs(value):.0f}'))}g}"
    return f"{number}%" if unit == "%" else sentences(number, unit)


def _digits(outcome: Outcome) -> int:
    """Enough that a value which misses its limit does not look equal to it."""
    differ = (n for n in range(4, 17) if figure(outcome.value, digits=n) != figure(outcome.limit, digits=n))
    return next(differ, 4)


def measured(check: Check, outcome: Outcome) -> str:
    return figure(outcome.value, check.unit, _digits(outcome))


def repeats_text(outcome: Outcome) -> str:
    if not (runs := outcome.repeats) or runs.low == runs.high:
        return ""
    low, high = (figure(end, digits=_digits(outcome)) for end in (runs.low, runs.high))
    return f"{low} to {high} in {counted(runs.runs, 'run')}"


def limit_text(check: Check, outcome: Outcome) -> str:
    if not isinstance(outcome.limit, int | float):
        return outcome.limit or ""
    digits = 12 if check.kind == "limit" else _digits(outcome)
    return sentences(_BOUNDS[check.bound], figure(outcome.limit, check.unit, digits))


def gpus_text(indices: Iterable[int | None]) -> str:
    """GPU 3, GPUs 0 and 2, GPUs 0 to 7"""
    gpus = sorted({index for index in indices if index is not None})
    if gpus[2:] and gpus[-1] - gpus[0] == len(gpus) - 1:
        return f"GPUs {gpus[0]} to {gpus[-1]}"
    return f"GPU{'s' if gpus[1:] else ''} {listed(map(str, gpus))}" if gpus else ""


def counts_text(acceptance: Acceptance) -> str:
    """Of 48 nodes, 45 passed, 2 failed and 1 was not measured."""
    parts = []
    for verdict in ("pass", "fail", "undecided", "not_measured"):
        if count := acceptance.counts[verdict]:
            verb = "" if verdict in ("pass", "fail") else "was" if count == 1 else "were"
            parts.append(sentences(f"{count:,}", verb, WORDS[verdict]))
    return f"Of {counted(len(acceptance.nodes), 'node')}, {listed(parts)}."


def _cause(node: NodeReport, check: Check, outcomes: list[Outcome]) -> str:
    cards = gpus_text(each.card.gpu for each in outcomes if each.card)
    subject = joined(check.title if check.kind in ("limit", "fleet", "runs") and node.has_runs else "", cards)
    return joined(subject, outcomes[0].detail, joint=": ")


def causes(node: NodeReport, most: int) -> list[str]:
    """In brief. Faults of the hardware come first, since they tend to explain the others."""
    own = [pair for pair in node.concerns if pair[1][0].verdict == node.verdict]
    own.sort(key=lambda pair: ("health", "runs", "same", "limit", "fleet").index(pair[0].kind))
    more = len(own) - most
    rest = (
        [f"{counted(more, 'more check')} {'has' if more == 1 else 'have'} the same verdict."]
        if more > 0
        else []
    )
    return [*(_cause(node, *pair) for pair in own[:most]), *rest]


def by_cause(acceptance: Acceptance, verdict: Verdict) -> Iterator[tuple[str, list[str], list[NodeReport]]]:
    """A host list for each set of causes."""
    most = MOST_CAUSES if acceptance.counts[verdict] <= FEW_NODES else 1
    told = ((causes(node, most), node) for node in acceptance.nodes if node.verdict == verdict)
    for own in grouped(told, lambda pair: tuple(pair[0])):
        yield host_lists.fold(node.name for _, node in own), own[0][0], [node for _, node in own]


def unchecked_text(acceptance: Acceptance) -> str:
    names = [
        check.title
        for check in acceptance.checks
        if check.kind in ("health", "same")
        and any(each.verdict == "not_checked" for own in check.outcomes.values() for each in own)
    ]
    return f"Not checked on some or all nodes: {clipped(listed(names), 400)}." if names else ""


def terminal_lines(acceptance: Acceptance) -> Iterator[str]:
    yield f"{acceptance.system}: {counts_text(acceptance)}"
    for verdict in ("fail", "undecided", "not_measured"):
        groups = list(by_cause(acceptance, verdict))
        for hosts, causes, nodes in groups[:MOST_GROUPS]:
            yield f"\n{hosts}: {WORDS[verdict]}"
            yield from (f"    {cause}" for cause in causes)
            if len(nodes) == 1 and nodes[0].differences:
                yield f"    How it differs from the rest: {'; '.join(nodes[0].differences)}."
            if len(nodes) == 1:
                yield f"    To measure it: {nodes[0].command}"
        if more := sum(len(nodes) for *_, nodes in groups[MOST_GROUPS:]):
            yield f"\n... and {more} more in acceptance.csv"
    yield ""
    yield from filter(None, [unchecked_text(acceptance), *acceptance.notes])
