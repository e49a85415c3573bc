"""`each_gpu` and `each_node`: the same work on every card or node, each against its peers."""

import statistics
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from wattmark import host_lists
from wattmark.records.flags import DID_NOT_TRAIN, DISTURBED, THROTTLED, in_words
from wattmark.records.model import Better
from wattmark.records.store import Run
from wattmark.results.chance import Chance
from wattmark.results.failures import failure_text, would_have_given
from wattmark.results.grouping import grouped
from wattmark.results.sample import Sample
from wattmark.results.score import Score
from wattmark.results.spread import Spread
from wattmark.results.verdict import (
    Verdict,
    Word,
    change_percent,
    is_behind,
    judge_spreads,
    loss_percent,
    typical,
)
from wattmark.words import clipped, counted, sentences

MOST_LISTED = 16  # cards in a sentence
ONE_IN = 8  # of many peers, the best is the one that leads all but this share: the very best is only lucky


@dataclass(frozen=True)
class Peer:
    """A node, or a card. A card is known by its UUID: a scheduler may give each repeat other indices."""

    identity: str
    gpu: int | None = field(compare=False)  # None for a node
    host: str | None = field(compare=False)
    pci_address: str | None = field(compare=False, default=None)
    uuid: str | None = field(compare=False, default=None)
    serial: str | None = field(compare=False, default=None)

    @classmethod
    def node(cls, run: Run) -> "Peer":
        host = run.node or (run.record.node.host if run.record.node else None)
        return cls(host or "", None, host)

    @classmethod
    def card(cls, run: Run, index: int | None = None) -> "Peer":
        """The run's only card, unless another is named."""
        index, node = int(run.record.device_ids) if index is None else index, run.record.node
        host = cls.node(run).host
        if not (gpu := next((gpu for gpu in node.gpus if gpu.index == index), None) if node else None):
            return cls(f"{host} {index}", index, host)
        return cls(
            f"{run.node or ''} {gpu.uuid or (host, index)}",
            index,
            host,
            gpu.pci_address,
            gpu.uuid,
            gpu.serial,
        )

    @property
    def noun(self) -> str:
        return "node" if self.gpu is None else "card"

    @property
    def name(self) -> str:
        if self.gpu is None:
            return self.identity
        where = " on ".join(filter(None, [self.pci_address, self.host]))
        return f"GPU {self.gpu} ({where})" if where else f"GPU {self.gpu}"

    @property
    def position(self) -> tuple[str, int, str]:
        return self.host or "", self.gpu or 0, self.identity


@dataclass(frozen=True)
class PeerVerdict:
    peer: Peer
    score: Score | None = None  # None if all of its runs failed
    word: Word | Literal["differs"] = "unclear"  # `differs`: it is in a slower group
    others_median: float | None = None
    change_percent: float | None = None
    group: Literal["faster", "slower"] | None = None
    finding: str | None = None  # a sentence, if it is amiss or may be. It never quotes a program
    failure: Sample | None = None
    state: str = ""  # against the median: slow, erratic, or unclear with the reason. Empty if it keeps up

    @property
    def is_fault(self) -> bool:
        return self.word in ("slower", "failed", "differs")

    @property
    def finding_with_cause(self) -> str | None:
        if self.finding and self.failure:
            return f"{self.finding.removesuffix('.')} ({failure_text(self.failure)})"
        return self.finding


@dataclass(frozen=True)
class PeerCheck:
    """One metric of one piece of work, on each card or node of a system."""

    subject: Score  # it names the work and the unit. It is a first card's, if that has a number
    verdicts: list[PeerVerdict]  # by host and index

    @property
    def is_of_cards(self) -> bool:
        return self.verdicts[0].peer.gpu is not None


@dataclass(frozen=True)
class Standard:
    """The rule for one piece of work."""

    better: Better
    tolerance_percent: float
    chance: Chance

    def is_behind(self, usual: Spread, own: Spread) -> bool:
        return is_behind(usual.median, own.median, self.better, self.tolerance_percent)

    def judge(self, usual: Spread, own: Spread) -> Verdict:
        """As `compare` does, but among many peers some fall behind by chance."""
        verdict = judge_spreads(usual, own, self.better, self.tolerance_percent)
        if verdict.word == "slower" and self.chance.explains(
            abs(usual.median - own.median), self._allowed(usual)
        ):
            return Verdict("unclear", "the noise could explain it")
        return verdict

    def standing(self, usual: Spread, own: Spread, minds_each_run: bool) -> tuple[Word, str]:
        """The verdict, and a `PeerVerdict`'s state."""
        verdict = self.judge(usual, own)
        if verdict.word == "slower":
            return verdict.word, "slow"
        if self.is_behind(usual, own):
            return verdict.word, f"unclear ({verdict.reason})"
        return (
            ("unclear", "erratic") if minds_each_run and self._is_erratic(usual, own) else (verdict.word, "")
        )

    def _is_erratic(self, usual: Spread, own: Spread) -> bool:
        """Whether one of its runs is too slow for noise, although its median may be sound."""
        shortfall = usual.median - own.low if self.better == "higher" else own.high - usual.median
        return own.runs > 1 and shortfall > self._allowed(usual) + self.chance.of_a_run

    def _allowed(self, usual: Spread) -> float:
        return abs(usual.median) * (self.tolerance_percent / 100 + 1e-12)


def fleet_median(spreads: list[Spread], better: Better) -> Spread:
    """Of an even number it is the better of the middle two, so that one of two nodes can be the slow one.

    A disturbance can only slow a peer, so disturbed ones count only where they make the median better.
    """
    middle, best = (statistics.median_high, max) if better == "higher" else (statistics.median_low, min)
    trained = [each for each in spreads if not each.flags & DID_NOT_TRAIN] or spreads
    sound = [each for each in trained if not each.flags & DISTURBED] or trained
    median, usual = best(middle(each.median for each in own) for own in (sound, trained)), typical(spreads)
    shift = median - usual.median
    return replace(usual, median=median, min=usual.low + shift, max=usual.high + shift)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99_999.5 else f"{value:.5g}"


@dataclass(frozen=True)
class _Work:
    scores: dict[Peer, Score]
    standard: Standard
    is_of_a_fleet: bool

    def _usual(self, scores: list[Score], median: Callable[[list[Spread]], Spread]) -> tuple[Spread, float]:
        """What a verdict rests on, and the figure that is shown for it."""
        shown = median([replace(each.value, flags=each.undisturbed.flags) for each in scores])
        return median([each.undisturbed for each in scores]), shown.median

    @cached_property
    def _of_the_fleet(self) -> tuple[Spread, float]:
        return self._usual(list(self.scores.values()), lambda own: fleet_median(own, self.standard.better))

    def verdict(self, peer: Peer) -> PeerVerdict:
        """A fleet has one median for all. A lone node has few cards, so each is left out of its own."""
        own = self.scores[peer]
        if len(self.scores) == 1:
            return PeerVerdict(peer, own)
        if self.is_of_a_fleet:
            (usual, shown), whose = self._of_the_fleet, "the fleet's"
        else:
            others = [score for other, score in self.scores.items() if other != peer]
            (usual, shown), whose = self._usual(others, typical), "the others'"
        word, state = self.standard.standing(usual, own.undisturbed, self.is_of_a_fleet)
        median, unit, finding = own.value.median, own.metric.unit, None
        if state == "erratic":
            median = own.undisturbed.low if unit.better == "higher" else own.undisturbed.high
        if state:
            result = sentences("one run gave" if state == "erratic" else "", _figure(median), unit.text)
            behind = f"{loss_percent(shown, median, unit.better):.1f}% behind {whose} {_figure(shown)}"
            heat = own.undisturbed.flags & THROTTLED if state == "slow" else None
            finding = f"{peer.name} is {state}: {result}, {behind}, on {own.describe()}."
            finding += f" It was {in_words(heat)}." if heat else ""
        change = change_percent(shown, own.value.median)
        return PeerVerdict(peer, own, word, shown, change, finding=finding, state=state)


def _group_names(peers: list[Peer], with_hosts: bool) -> str:
    if peers[0].gpu is None or len(peers) > MOST_LISTED:
        hosts = clipped(host_lists.fold(peer.host or "" for peer in peers), 100)
        return hosts if peers[0].gpu is None else f"{counted(len(peers), 'GPU')} on {hosts}"
    names = []
    for cards in grouped(peers, lambda card: card.host):
        *others, last = (str(card.gpu) for card in cards)
        name = f"GPUs {', '.join(others)} and {last}" if others else f"GPU {last}"
        names.append(f"{name} on {cards[0].host}" if with_hosts and cards[0].host else name)
    return " and ".join(names)


def _group_text(group: dict[Peer, Score], with_hosts: bool) -> str:
    """GPUs 0, 1 and 2 give 69 to 70 images/s"""
    medians = [score.value.median for score in group.values()]
    span = " to ".join(dict.fromkeys(_figure(end) for end in (min(medians), max(medians))))
    unit, verb = next(iter(group.values())).metric.unit.text, "gives" if len(group) == 1 else "give"
    return f"{_group_names(list(group), with_hosts)} {verb} {span} {unit}".strip()


def _in_groups(verdicts: dict[Peer, PeerVerdict], standard: Standard) -> Iterator[PeerVerdict]:
    """Where most peers are behind the best, the median one is among them, and so shows none as slow."""
    scores = {
        peer: each.score
        for peer, each in verdicts.items()
        if each.score and not each.score.undisturbed.flags & DID_NOT_TRAIN
    }
    unnamed = {peer: score for peer, score in scores.items() if not verdicts[peer].finding}
    if len(unnamed) < 2:
        return
    ranked = sorted(unnamed.values(), key=lambda own: -own.undisturbed.median * own.metric.unit.sign)
    best, *rest = ranked[(len(ranked) - 1) // ONE_IN :]
    top = best.undisturbed
    if not standard.is_behind(top, typical([score.undisturbed for score in rest])):
        return
    slower = {peer: own for peer, own in scores.items() if standard.is_behind(top, own.undisturbed)}
    faster = {peer: own for peer, own in scores.items() if peer not in slower}
    judged = {peer: standard.judge(top, own.undisturbed) for peer, own in slower.items() if peer in unnamed}
    subject = f"The {next(iter(scores)).noun}s"
    is_sure = any(verdict.word == "slower" for verdict in judged.values())
    opening = (
        f"{subject} differ" if is_sure else f"{subject} may differ ({next(iter(judged.values())).reason})"
    )
    with_hosts = len({peer.host for peer in scores}) > 1
    loss = loss_percent(best.value.median, typical([score.value for score in rest]).median, standard.better)
    finding = (
        f"{opening}: {_group_text(faster, with_hosts)}, and {_group_text(slower, with_hosts)}, "
        f"typically {loss:.1f}% behind the best, on {best.describe()}."
    )
    for peer in scores:
        own = replace(verdicts[peer], group="slower" if peer in slower else "faster")
        if verdict := judged.get(peer):
            own = replace(own, word="differs" if verdict.word == "slower" else "unclear", finding=finding)
        yield own


def _check(work: _Work, failures: list[Sample]) -> PeerCheck:
    scores = work.scores
    subject = min(scores.values(), key=lambda score: score.result.card is not None)
    verdicts = {peer: work.verdict(peer) for peer in scores}
    verdicts |= {verdict.peer: verdict for verdict in _in_groups(verdicts, work.standard)}
    peer_of = Peer.node if next(iter(scores)).gpu is None else Peer.card
    failed = {peer_of(each.run): each for each in failures if would_have_given(each, subject.result)}
    # A program that fails now and then on every card points to none of them.
    some_never_failed = bool(scores.keys() - failed.keys())
    for peer, failure in failed.items():
        if peer not in scores or some_never_failed:
            finding = f"{peer.name} failed on {subject.describe()}, which others ran."
            own = verdicts.get(peer, PeerVerdict(peer))
            verdicts[peer] = replace(own, word="failed", finding=finding, failure=failure)
    return PeerCheck(subject, [verdicts[peer] for peer in sorted(verdicts, key=lambda peer: peer.position)])


def peer_checks(
    scores: Iterable[tuple[Peer, Score]],
    failures: list[Sample],
    tolerance_percent: float,
    is_of_a_fleet: bool,
) -> list[PeerCheck]:
    """One for each metric of each piece of work."""
    by_work: dict[Hashable, dict[Peer, Score]] = {}
    for peer, score in sorted(scores, key=lambda pair: pair[0].position):
        by_work.setdefault(score.work, {})[peer] = score
    verdict_count, checks = sum(map(len, by_work.values())), []
    failures = [failure for failure in failures if failure.status != "skipped"]
    for own in by_work.values():
        chance = Chance.of([score.undisturbed for score in own.values()], verdict_count)
        standard = Standard(next(iter(own.values())).metric.unit.better, tolerance_percent, chance)
        checks.append(_check(_Work(own, standard, is_of_a_fleet), failures))
    return checks


def _severity(verdict: PeerVerdict) -> tuple[bool, bool, float]:
    """A card in a slower group is like the median card, so its change is no measure of it."""
    is_like_the_others = verdict.group == "slower" and verdict.word != "slower"
    change = 0 if is_like_the_others else abs(verdict.change_percent or 0)
    return verdict.word == "failed", verdict.word == "slower", change


def concerns(checks: list[PeerCheck]) -> list[list[PeerVerdict]]:
    """For each peer that is amiss, or else may be: the verdicts that say so, the worst first."""
    found = (verdict for check in checks for verdict in check.verdicts if verdict.finding)
    return [
        sorted([each for each in own if each.is_fault] or own, key=_severity, reverse=True)
        for own in grouped(found, lambda verdict: verdict.peer)
    ]


def concern_lines(checks: list[PeerCheck]) -> list[str]:
    """For the console: a line for each of one system's peers that is amiss. Those of a group share one."""
    lines: dict[str | None, str] = {}
    for worst, *others in concerns(checks):
        lines.setdefault(worst.finding_with_cause, f" Likewise on {len(others)} more." if others else "")
    return [f"{finding}{more}" for finding, more in lines.items()]
