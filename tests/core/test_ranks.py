from fractions import Fraction
from math import ceil, floor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tightsplit import conformal_rank
from tightsplit.core import (
    calibration_size_for_tolerance,
    coverage_bounds,
    coverage_range,
    interval_ranks,
    least_calibration_size,
)
from tightsplit.core._levels import as_fraction

levels = st.fractions(Fraction(1, 200), Fraction(199, 200), max_denominator=1000)
shares = st.none() | st.fractions(0, 1, max_denominator=20)


@pytest.mark.parametrize(
    "level", [0.9, 1 - 0.1, np.float32(0.9), float(np.float32(0.9)), 0.3 * 3, Fraction(9, 10)]
)
def test_every_spelling_of_a_level_gives_the_same_ranks(level):
    assert [conformal_rank(n, level) for n in (8, 9, 19, 99)] == [9, 9, 18, 90]


@given(levels)
def test_a_float_is_read_as_the_fraction_that_it_came_from(level):
    assert as_fraction(float(level)) == as_fraction(np.float32(level)) == level


def test_a_level_just_above_a_simple_fraction_is_not_rounded_down():
    assert conformal_rank(9, 0.9000001) == 10
    assert as_fraction(0.9999) == as_fraction(np.float32(0.9999)) == Fraction(9999, 10000)


@pytest.mark.parametrize("level", [0, 1, 90, -0.1, np.nan, "0.9", None, True])
def test_a_bad_level_is_refused(level):
    with pytest.raises(ValueError, match="between 0 and 1"):
        conformal_rank(10, level)


@pytest.mark.parametrize("size", [-1, 2.5])
def test_a_bad_size_is_refused(size):
    with pytest.raises(ValueError, match="whole number"):
        conformal_rank(size, 0.9)


@given(st.integers(0, 10**12), levels, shares)
def test_ranks_equal_rational_arithmetic(n, level, share):
    lower_alpha = (1 - level) * (share or 0)
    expected = floor((n + 1) * lower_alpha), ceil((n + 1) * (level + lower_alpha))
    assert interval_ranks(n, level, share) == expected
    assert tuple(ranks[0] for ranks in interval_ranks(np.array([n]), level, share)) == expected


def test_arrays_of_sizes_do_not_overflow_at_an_irregular_level():
    level = np.pi / 4
    assert conformal_rank(np.array([10**9]), level)[0] == ceil((10**9 + 1) * Fraction(level))


@given(levels, shares)
def test_the_least_size_is_the_first_with_finite_ends(level, share):
    def finite(n):
        lower, upper = interval_ranks(n, level, share)
        return (lower >= 1 or not share) and (upper <= n or share == 1)

    least = least_calibration_size(level, share)
    assert finite(least)
    assert not finite(least - 1)


@pytest.mark.parametrize(("n", "ends"), [(19, (0.774, 0.981)), (99, (0.847, 0.944)), (999, (0.884, 0.915))])
def test_the_beta_law(n, ends):
    assert coverage_range(n, 0.9) == pytest.approx(ends, abs=5e-4)
    assert coverage_bounds(n, 0.9) == pytest.approx((0.9, 0.9 + 1 / (n + 1)))
    assert coverage_bounds(n, 0.9, 0.5) == pytest.approx((0.9, min(1, 0.9 + 2 / (n + 1))))


@pytest.mark.parametrize(("tolerance", "level"), [(0.02, 0.9), (0.05, 0.8), (0.005, 0.99), (0.03, 0.95)])
def test_the_size_for_a_tolerance_is_where_it_starts_to_hold_for_good(tolerance, level):
    size = calibration_size_for_tolerance(tolerance, level)
    sizes = np.arange(size - 1, 5 * size)
    law = stats.beta(conformal_rank(sizes, level), sizes + 1 - conformal_rank(sizes, level))
    holds = law.cdf(level + tolerance) - law.cdf(level - tolerance) >= 0.9
    assert not holds[0]
    assert holds[1:].all()
