"""A check, how each node did in it, and the verdict that follows."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

from wattmark.results.fleet import Fleet
from wattmark.results.peers import Peer
from wattmark.results.spread import Spread

Verdict = Literal["fail", "undecided", "not_measured", "not_checked", "pass"]  # the gravest first
Kind = Literal["limit", "fleet", "runs", "health", "same"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


@dataclass(frozen=True)
class Outcome:
    """Of one check on one node, or on one of its cards."""

    verdict: Verdict
    detail: str = ""  # a sentence, unless it passed
    value: float | str | None = None
    limit: float | str | None = None
    card: Peer | None = None
    repeats: Spread | None = None


@dataclass(frozen=True, eq=False)
class Check:
    kind: Kind
    title: str
    column: str  # of the grid, where several checks may share one
    outcomes: dict[str, list[Outcome]]  # by node
    bound: Literal["min", "max", "equal"] = "equal"
    unit: str = ""
    limit: float | None = None  # a contract's, which is known for a node with no result too

    @property
    def name(self) -> str:
        return f"{self.kind}: {self.title}"

    def gravest(self, node: str) -> list[Outcome]:
        """The node's outcomes that have its verdict, with the worst value first."""
        verdict = gravest(each.verdict for each in self.outcomes[node])
        sign = -1 if self.bound == "max" else 1
        return sorted(
            (each for each in self.outcomes[node] if each.verdict == verdict),
            key=lambda each: sign * each.value if isinstance(each.value, int | float) else 0,
        )


def gravest(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=VERDICTS.index)


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    """What could not be read is shown, and holds nobody back."""
    return gravest(["pass", *(verdict for verdict in verdicts if verdict != "not_checked")])


@dataclass(frozen=True, eq=False)
class NodeReport:
    name: str
    findings: list[tuple[Check, list[Outcome]]]  # each check, with its gravest outcomes
    has_runs: bool
    differences: list[str]  # from the rest of the fleet
    command: str  # that measures it again

    @cached_property
    def verdict(self) -> Verdict:
        return overall(outcomes[0].verdict for _, outcomes in self.findings)

    @cached_property
    def concerns(self) -> list[tuple[Check, list[Outcome]]]:
        """What keeps it from passing, the gravest first. A node with no runs has one cause for all."""
        found = [pair for pair in self.findings if pair[1][0].verdict not in ("pass", "not_checked")]
        return (
            sorted(found, key=lambda pair: VERDICTS.index(pair[1][0].verdict)) if self.has_runs else found[:1]
        )


@dataclass(frozen=True, eq=False)
class Acceptance:
    """Of one system."""

    fleet: Fleet  # the nodes that have runs
    checks: list[Check]
    nodes: list[NodeReport]
    notes: list[str] = field(default_factory=list)

    @property
    def system(self) -> str:
        return self.fleet.system.name

    @cached_property
    def counts(self) -> Counter[Verdict]:
        return Counter(node.verdict for node in self.nodes)


def result_of(acceptances: list[Acceptance]) -> Literal["pass", "fail", "undecided"]:
    verdict = overall(node.verdict for each in acceptances for node in each.nodes)
    return "pass" if verdict == "pass" else "fail" if verdict == "fail" else "undecided"
