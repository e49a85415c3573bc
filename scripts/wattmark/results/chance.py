"""How far behind a sound node or card may fall by chance, when very many of them are judged."""

import math
import statistics
from dataclasses import dataclass

from wattmark.results.spread import Spread

FALSE_ALARM_RATE = 0.01  # for all of a system's verdicts together
LEAST_PEERS = 10  # to tell how much sound ones differ
WILD = 3  # times the usual noise: a peer's own counts for no more than this
_NORMAL = statistics.NormalDist()


def _students_t(probability: float, freedom: float) -> float:
    """The value that is passed with this probability, by a closed form that is within a few percent."""
    z, freedom = -_NORMAL.inv_cdf(probability), max(freedom, 3)
    return math.sqrt(freedom * math.expm1(z * z * (freedom - 1.5) / (freedom - 1) ** 2))


def _deviation(spread: Spread) -> float:
    """Of one run, from the range of several. The divisor is about the RMS range of normal values."""
    runs = spread.runs
    return (spread.high - spread.low) / (2 * _NORMAL.inv_cdf(0.5 ** (1 / runs)) * (1 + 0.55 / runs))


def _pooled_deviation(repeated: list[Spread]) -> float:
    deviations = list(map(_deviation, repeated))
    most = WILD * statistics.median(deviations)
    return math.sqrt(statistics.fmean(min(each, most) ** 2 for each in deviations))


@dataclass(frozen=True)
class Chance:
    """Margins in the metric's unit. A few faulty peers widen none of them."""

    of_a_run: float  # from the noise between repeats
    of_a_median: float  # the same, for the median of a peer's repeats
    of_a_peer: float  # with the differences between sound peers too

    @classmethod
    def of(cls, spreads: list[Spread], verdict_count: int) -> "Chance":
        """`spreads` has one for each peer. Each verdict gets an equal share of the false alarms."""
        probability, count = FALSE_ALARM_RATE / verdict_count, len(spreads)
        medians = [spread.median for spread in spreads]
        middle, of_a_peer = statistics.median(medians), 0.0
        standard_too = math.sqrt(1 + 1 / count)  # the median that a peer is held to has noise of its own
        # An estimate by medians rests on fewer values, in effect, than a standard deviation does.
        if count >= LEAST_PEERS:
            between = statistics.median(abs(median - middle) for median in medians) / _NORMAL.inv_cdf(0.75)
            of_a_peer = between * standard_too * _students_t(probability, 0.37 * count)
        if not (repeated := [spread for spread in spreads if spread.runs > 1]):
            return cls(0, of_a_peer, of_a_peer)
        freedom = 0.9 * sum(spread.runs - 1 for spread in repeated)  # a range tells less than every value
        of_a_run = _pooled_deviation(repeated) * _students_t(probability, freedom)
        runs = statistics.median(spread.runs for spread in repeated)
        of_a_median = of_a_run * standard_too * (1 if runs <= 2 else 1.2) / math.sqrt(runs)
        return cls(of_a_run, of_a_median, max(of_a_peer, of_a_median))

    def explains(self, shortfall: float, tolerated: float) -> bool:
        """Unless the peer surely stands apart from the others, or is surely past the tolerance."""
        return shortfall <= min(self.of_a_peer, tolerated + self.of_a_median)
