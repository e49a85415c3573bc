"""The rule by which one set of repeats is judged against another."""

import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wattmark.results.spread import Spread
from wattmark.results.verdict import judge_spreads

TIGHT = [99.5, 100, 100.5]


def word(a, b, better="higher", tolerance=5, a_flags=(), b_flags=()):
    spreads = Spread.of(a, frozenset(a_flags)), Spread.of(b, frozenset(b_flags))
    return judge_spreads(*spreads, better, tolerance).word


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (TIGHT, [96.5, 97, 97.5], "same"),  # outside the spread, inside the tolerance
        ([100, 100], [95, 95], "same"),
        (TIGHT, [93.5, 94, 94.5], "slower"),
        (TIGHT, [105.5, 106, 106.5], "faster"),
        (TIGHT, [94, 96, 97], "unclear"),  # astride the tolerance
        (TIGHT, [80, 100, 120], "unclear"),  # equal medians show nothing
        (TIGHT, [85, 90, 100], "unclear"),
        ([92, 100, 108], [85, 90, 91], "unclear"),  # apart, as chance often has it
        (TIGHT, [10, 40, 80], "slower"),  # wide, and even its best is far behind
        ([100], [100], "unclear"),
        (TIGHT, [100], "unclear"),
        ([100], [92], "unclear"),
        ([100], [88], "slower"),
        ([100], [112], "faster"),
        ([85, 100, 115], [75], "unclear"),  # the lone run is as noisy as the other side
        ([0, 0], [0, 0], "same"),
        ([0, 0], [1, 1], "faster"),
        ([-100, -100], [-110, -110], "slower"),
    ],
)
def test_a_verdict_needs_both_spread_and_tolerance(a, b, expected):
    assert word(a, b) == expected
    assert word(a, b, "lower") == {"slower": "faster", "faster": "slower"}.get(expected, expected)


@pytest.mark.parametrize(
    ("level", "a_flag", "b_flag", "expected"),
    [
        (80, "", "gpu_shared", "unclear"),
        (80, "", "cpu_load", "unclear"),
        (100, "", "cpu_load", "same"),
        (120, "", "gpu_shared", "faster"),
        (80, "gpu_shared", "", "slower"),
        (100, "gpu_shared", "", "unclear"),
        (120, "cpu_load", "", "unclear"),
        (80, "", "thermal_throttling", "slower"),
        (80, "", "short_window", "slower"),
        (120, "", "loss_not_finite", "unclear"),
        (80, "loss_not_finite", "", "unclear"),
    ],
)
def test_a_flag_takes_back_only_a_verdict_that_it_could_have_caused(level, a_flag, b_flag, expected):
    assert word(TIGHT, [level] * 3, a_flags=[a_flag], b_flags=[b_flag]) == expected


repeats = st.lists(st.floats(50, 150), min_size=1, max_size=5)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(repeats, repeats, st.floats(0, 30))
def test_no_claim_goes_beyond_the_data(a, b, tolerance):
    found, allowed = word(a, b, tolerance=tolerance), tolerance / 100 * Spread.of(a).median
    if found == "same":
        assert min(len(a), len(b)) > 1
        assert all(abs(one - other) <= allowed + 1e-6 for one in a for other in b)
    if found == "slower":
        assert max(b) < min(a)
        assert Spread.of(a).median - Spread.of(b).median > allowed
    if found == "faster":
        assert min(b) > max(a)


@pytest.mark.parametrize(
    ("noise", "loss", "least", "most"),
    [(1, 0, 0, 0), (2, 0, 0, 0.003), (5, 0, 0, 0.025), (1, 8, 0.99, 1), (2, 10, 0.93, 1)],
)
def test_how_often_three_repeats_are_called_slower(noise, loss, least, most):
    """The figures of docs/verdicts.md. Noise is a standard deviation, in percent."""
    draw = random.Random(1).gauss
    words = Counter(
        word(*([draw(mean, noise) for _ in range(3)] for mean in (100, 100 - loss))) for _ in range(2000)
    )
    assert least <= words["slower"] / 2000 <= most
