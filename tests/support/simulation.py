"""Fleets of random results, put to the rule that `wattmark accept` applies."""

from collections import Counter

import numpy as np

from wattmark.results.chance import Chance
from wattmark.results.peers import Standard, fleet_median
from wattmark.results.spread import Spread

TESTS, REPEATS, TOLERANCE_PERCENT = 10, 3, 5


def _verdicts(random, truths, run_percent, judged):
    """Of the first `judged` nodes, in one test."""
    runs = np.sort(truths[:, None] * (1 + run_percent / 100 * random.standard_normal((len(truths), REPEATS))))
    spreads = [Spread(median, low, high, REPEATS) for low, median, high in runs.tolist()]
    standard = Standard("higher", TOLERANCE_PERCENT, Chance.of(spreads, TESTS * len(spreads)))
    usual = fleet_median(spreads, "higher")
    # A node whose every run is within the tolerance needs no judging, which saves most of the time.
    floor = usual.median * (1 - TOLERANCE_PERCENT / 100)
    states = (own.low < floor and standard.standing(usual, own, True)[1] for own in spreads[:judged])
    return ["fail" if state == "slow" else "undecided" if state else "pass" for state in states]


def _truths(random, count, node_percent):
    """A sound node is within the tolerance, so none is drawn further out than 4%."""
    return 100 + np.clip(node_percent * random.standard_normal(count), -4, 4)


def sound_fleet_states(random, count, run_percent, node_percent):
    """How many nodes get each verdict."""
    tests = [
        _verdicts(random, _truths(random, count, node_percent), run_percent, count) for _ in range(TESTS)
    ]
    return Counter(min(own, key=["fail", "undecided", "pass"].index) for own in zip(*tests, strict=True))


def slow_node_states(random, count, run_percent, node_percent, loss_percent, fleets):
    """Of one node in each fleet, which is slow in only one of the tests."""
    truths = (np.append(100 - loss_percent, _truths(random, count - 1, node_percent)) for _ in range(fleets))
    return Counter(_verdicts(random, own, run_percent, 1)[0] for own in truths)
