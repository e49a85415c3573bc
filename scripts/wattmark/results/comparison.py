"""B against the baseline A: a verdict for each shared result, and whether B passes."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from wattmark.records.flags import DID_NOT_TRAIN, THROTTLED, in_words
from wattmark.results.failures import failure_text, would_have_given
from wattmark.results.pairing import Pair, Side, pair_up
from wattmark.results.peers import Peer, PeerCheck
from wattmark.results.results import Results
from wattmark.results.sample import Sample
from wattmark.results.score import Score
from wattmark.results.verdict import Verdict, change_percent, is_behind, judge
from wattmark.study.editions import newest_editions

Outcome = Literal["pass", "regression", "nothing_comparable", "inconclusive"]
FailOn = Literal["unclear", "missing", "throttled"]
_MAY_HAVE_FAILED = Verdict("unclear", "a result of 0 or less may come from work that failed")


@dataclass(frozen=True)
class Judged:
    pair: Pair
    verdict: Verdict
    outcome: Outcome

    @property
    def change_percent(self) -> float | None:
        return change_percent(self.pair.a.value.median, self.pair.b.value.median) if self.pair.b else None


@dataclass(frozen=True)
class Comparison:
    judged: list[Judged]
    only_a: dict[Score, Sample | None]  # with the other side's failure, if it tried
    only_b: dict[Score, Sample | None]
    other_failures: list[Sample]  # of B, on work that A has no number for
    outcome: Outcome
    reasons: list[str]  # for a regression, or an inconclusive outcome

    @property
    def largest(self) -> Judged | None:
        """The headline result whose median moved most, either way."""
        moved = (row for row in self.judged if row.change_percent is not None and row.pair.a.is_headline)
        return max(moved, key=lambda row: abs(row.change_percent or 0), default=None)


def verdict_of(a: Score, b: Score, tolerance_percent: float) -> Verdict:
    """As `judge`, but a number that may come from failed work is never called the same or faster."""
    verdict = judge(a.metric, b.metric, tolerance_percent)
    # A rate or a time of 0 never gets here. In any other unit, or in none, a failed run may still print it.
    lows = a.undisturbed.low, b.undisturbed.low
    if min(lows) <= 0 and verdict.word != "slower" and not (verdict.word == "same" and max(lows) <= 0):
        return _MAY_HAVE_FAILED
    records = (run.record for run in b.result.system.runs_in(b.result.series))
    wrong = (
        each for each in records if each.status == "check_failed" and each.point.key == b.result.point.key
    )
    if verdict.word in ("same", "faster") and any(wrong):
        return Verdict("unclear", "an earlier run failed its check")
    return verdict


def _judged(pair: Pair, tolerance_percent: float, fail_on: Collection[FailOn]) -> Judged:
    if pair.failure or not pair.b:
        reason = failure_text(pair.failure) if pair.failure else ""
        return Judged(pair, Verdict("failed", f"in some runs, {reason}" if pair.b else reason), "regression")
    verdict, ours, theirs = (
        verdict_of(pair.a, pair.b, tolerance_percent),
        pair.a.undisturbed,
        pair.b.undisturbed,
    )
    if verdict.word == "slower" or (pair.is_throttled and "throttled" in fail_on):
        return Judged(pair, verdict, "regression")
    if verdict.word != "unclear":
        return Judged(pair, verdict, "pass")
    if verdict == _MAY_HAVE_FAILED or (ours.flags | theirs.flags) & DID_NOT_TRAIN:  # its speed shows nothing
        return Judged(pair, verdict, "inconclusive")
    if not is_behind(ours.median, theirs.median, pair.a.metric.unit.better, tolerance_percent):
        return Judged(pair, verdict, "inconclusive" if "unclear" in fail_on else "pass")
    # Heat comes and goes, so it widens the very spread that would otherwise excuse it.
    if heat := pair.b.value.flags & THROTTLED:
        return Judged(
            pair, Verdict("unclear", f"{verdict.reason}; behind, and {in_words(heat)}"), "regression"
        )
    return Judged(
        pair, Verdict("unclear", f"{verdict.reason}; behind by more than the tolerance"), "inconclusive"
    )


def _card_faults(checks: list[PeerCheck]) -> Iterator[tuple[Hashable, Peer, str]]:
    for check in checks:
        for each in (each for each in check.verdicts if each.finding):
            # With no UUID, one host name and index in two systems may well be two cards.
            card = each.peer.uuid or (check.subject.result.system.name, each.peer)
            yield (card, check.subject.work), each.peer, each.word


def _new_card_faults(a: Results, b: Results) -> Counter[str]:
    """Cards by verdict. A fault that the same card had before a change is no regression of that change."""
    known = {
        (where, excused)
        for where, _, word in _card_faults(a.cards)
        for excused in ("unclear", *(("slower", "differs") if word in ("slower", "differs") else (word,)))
    }
    new = {(card, word) for where, card, word in _card_faults(b.cards) if (where, word) not in known}
    return Counter(word for _, word in new)


def _side(results: Results) -> Side:
    newest = {run.folder for system in results.systems for run in newest_editions(system.runs)}
    return Side(results.current, [failure for failure in results.failures if failure.run.folder in newest])


def _other_failures(a: Side, b: Side, only_b: Collection[Score], judged: list[Judged]) -> list[Sample]:
    known, told = [score.result for score in (*a.scores, *b.scores)], {row.pair.failure for row in judged}
    found = [each for each in b.failures if not any(would_have_given(each, result) for result in known)]
    found += (each for score in only_b for each in b.failures_on(score).values())
    left = (each for each in found if each.status != "skipped" and each not in told)
    return list({(each.point.key, each.window_key, each.status): each for each in left}.values())


def _wrong_answers(failures: list[Sample]) -> set[Hashable]:
    return {each.work() for each in failures if each.status == each.record.status == "check_failed"}


def compare(a: Results, b: Results, fail_on: Collection[FailOn]) -> Comparison:
    """Each side is one series of one system. The tolerance is that of their study."""
    ours, theirs = _side(a), _side(b)
    judged = [_judged(pair, a.study.tolerance, fail_on) for pair in pair_up(ours, theirs)]
    if all(row.verdict.word == "unclear" for row in judged):  # nothing shows that B is as good as A
        judged = [replace(row, outcome="inconclusive") if row.outcome == "pass" else row for row in judged]
    paired = {score for row in judged for score in (row.pair.a, row.pair.b)}
    only_a = {score: theirs.failure_on(score) for score in ours.scores if score not in paired}
    only_b = {score: ours.failure_on(score) for score in theirs.scores if score not in paired}
    others, cards = _other_failures(ours, theirs, only_b, judged), _new_card_faults(a, b)
    if not judged:
        return Comparison([], only_a, only_b, others, "nothing_comparable", [])

    regressed = Counter(row.verdict.word for row in judged if row.outcome == "regression")
    regressions = {
        "slower": regressed["slower"],
        "failed": regressed["failed"],
        "throttled": regressed.total() - regressed["slower"] - regressed["failed"],
        # A wrong answer needs no baseline, unless A gave one too.
        "wrong answer(s) on other work": len(_wrong_answers(others) - _wrong_answers(ours.failures)),
        "slow card(s)": cards["slower"],
        "card(s) in a slower group": cards["differs"],
        "failed card(s)": cards["failed"],
    }
    doubts = {
        "unclear": sum(row.outcome == "inconclusive" for row in judged),
        "missing": len(only_a) if "missing" in fail_on else 0,
        "card(s) that may be slow": cards["unclear"],
    }
    reasons = [f"{count} {what}" for what, count in (regressions | doubts).items() if count]
    outcome: Outcome = "regression" if any(regressions.values()) else "inconclusive" if reasons else "pass"
    return Comparison(judged, only_a, only_b, others, outcome, reasons)
