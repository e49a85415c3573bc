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
        """From a table's cells. An imported table may give no range, which leaves it as unsure as one run."""
        if not (low and high):
            return cls(float(median), float(median), float(median), 1)
        return cls(float(median), float(low), float(high), int(runs or 1 + (low != high)))


def why_unclear(first: Span, second: Span) -> str | None:
    """None if one is clearly above the other."""
    lower, upper = sorted((first, second))
    gap = upper.low - lower.high
    if min(first.runs, second.runs) < 2:
        is_large = gap > LEAST_DIFFERENCE_OF_SINGLE_RUNS * abs(lower.high)
        return None if is_large else "a single run leaves the spread unknown"
    if gap <= 0:
        return "the ranges overlap"
    is_sliver = upper.median - lower.median < LEAST_DIFFERENCE * abs(lower.median)
    return f"the medians are within {LEAST_DIFFERENCE:.0%}" if is_sliver else None
