"""Whether two results differ by more than their repeats do."""

from typing import NamedTuple

# Three runs of one thing fall wholly beside three more one time in ten, so a sliver is no difference.
LEAST_DIFFERENCE = 0.02
# Twice the spread at which a point is flagged.
LEAST_DIFFERENCE_OF_SINGLE_RUNS = 0.10


class Span(NamedTuple):
    median: float
    low: float
    high: float
    runs: int

    @classmethod
    def of(cls, median: str, low: str, high: str, runs: str) -> "Span":
        """From a table's cells. An imported row that lacks an end is as unsure as one run."""
        count = int(runs or 1 + (low != high)) if low and high else 1
        return cls(float(median), float(low or median), float(high or median), count)


def why_unclear(first: Span, second: Span) -> str | None:
    """None if one is clearly above the other."""
    lower, upper = sorted((first, second))
    shift, gap = upper.median - lower.median, upper.low - lower.high
    if gap > LEAST_DIFFERENCE_OF_SINGLE_RUNS * abs(lower.high):
        return None
    if min(first.runs, second.runs) < 2:
        return "a single run leaves the spread unknown"
    if gap <= 0:
        return "the ranges overlap"
    if shift < LEAST_DIFFERENCE * abs(lower.median):
        return f"the medians are within {LEAST_DIFFERENCE:.0%}"
    widest = max(first.high - first.low, second.high - second.low)
    return "the repeats differ by more than the medians" if shift <= widest else None
