"""When one result is faster than another, slower, or the same. docs/verdicts.md says why."""

import math
import statistics
from dataclasses import dataclass
from typing import Literal

from wattmark.records.flags import DID_NOT_TRAIN, DISTURBED, in_words
from wattmark.records.model import Better
from wattmark.results.result import Measurement
from wattmark.results.spread import Spread

Word = Literal["faster", "slower", "same", "unclear", "failed"]

LONE_RUN_SHARE = 0.05  # a single run is taken to be this far out, either way


@dataclass(frozen=True)
class Verdict:
    word: Word
    reason: str = ""


def change_percent(before: float, after: float) -> float | None:
    return 100 * (after - before) / abs(before) if before else None


def loss_percent(before: float, after: float, better: Better) -> float:
    """By how much `after` is worse."""
    worse = before - after if better == "higher" else after - before
    if not before:
        return math.copysign(math.inf, worse) if worse else 0.0
    return 100 * worse / abs(before)


def is_behind(before: float, after: float, better: Better, tolerance_percent: float) -> bool:
    return loss_percent(before, after, better) > tolerance_percent + 1e-10  # so that rounding decides nothing


def typical(spreads: list[Spread]) -> Spread:
    """Medians throughout, so that a second slow card does not hide the first. Nor may a disturbed one."""
    doubts = DISTURBED | DID_NOT_TRAIN
    spreads = [spread for spread in spreads if not spread.flags & doubts] or spreads
    flags = doubts & frozenset(flag for spread in spreads for flag in spread.flags)
    repeated = [spread for spread in spreads if spread.runs > 1]
    median = statistics.median(spread.median for spread in spreads)
    if not repeated:
        return Spread(median, median, median, 1, flags)
    below = statistics.median(spread.median - spread.low for spread in repeated)
    above = statistics.median(spread.high - spread.median for spread in repeated)
    return Spread(median, median - below, median + above, min(spread.runs for spread in repeated), flags)


def _bounds(own: Spread, other: Spread) -> tuple[float, float]:
    """A single run has no spread of its own, so it is given the usual one, or the other side's."""
    if own.runs > 1:
        return own.low, own.high
    share = max(LONE_RUN_SHARE, (other.high - other.low) / 2 / abs(other.median or 1))
    out = share * abs(own.median)
    return min(own.low, own.median - out), max(own.high, own.median + out)  # a table may give one end


def _by_the_numbers(base: Spread, other: Spread, better: Better, tolerance_percent: float) -> Verdict:
    (base_low, base_high), (low, high) = _bounds(base, other), _bounds(other, base)
    allowed = abs(base.median) * (tolerance_percent / 100 + 1e-12)  # so that rounding decides nothing
    shift, gap = abs(other.median - base.median), max(low - base_high, base_low - high)
    # Three runs and three more fall apart by chance one time in ten, so a bare gap is not enough.
    is_past_spread = gap > 0 and (shift > max(base_high - base_low, high - low) or gap > allowed)
    if shift > allowed and is_past_spread:
        return Verdict("slower" if loss_percent(base.median, other.median, better) > 0 else "faster")
    if min(base.runs, other.runs) == 1:
        return Verdict("unclear", "a single run shows no spread")
    if max(high - base_low, base_high - low) <= allowed:
        return Verdict("same")
    return Verdict("unclear", "inside the spread" if shift > allowed else "the spread passes the tolerance")


def judge_spreads(base: Spread, other: Spread, better: Better, tolerance_percent: float) -> Verdict:
    """A flag takes a verdict back only if it could have caused it."""
    verdict = _by_the_numbers(base, other, better, tolerance_percent)
    if doubt := (base.flags | other.flags) & DID_NOT_TRAIN:
        return Verdict("unclear", in_words(doubt))
    if verdict.word == "slower" and (doubt := other.flags & DISTURBED):
        return Verdict("unclear", in_words(doubt))
    if verdict.word in ("same", "faster") and (doubt := base.flags & DISTURBED):
        return Verdict("unclear", f"the baseline had {in_words(doubt)}")
    return verdict


def judge(base: Measurement, other: Measurement, tolerance_percent: float) -> Verdict:
    """How `other` stands to `base`. Both have a number, for the same work and in the same unit."""
    assert base.undisturbed and other.undisturbed and base.unit == other.unit
    return judge_spreads(base.undisturbed, other.undisturbed, base.unit.better, tolerance_percent)
