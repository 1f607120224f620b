import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from tightsplit.core import conformal_rank
from tightsplit.theory import (
    LeastSquares,
    NotApplicableError,
    PowerLaw,
    best_split,
    length_moments,
    rows_needed,
)
from tightsplit.theory._expansions import Expansion

SKEWED = stats.gamma(2, loc=-2)


def exact_least_squares_length(n, d, n_calibration):
    """With no expansion: 1 + ‖β̂ - β‖² is the inverse of a Beta variable, and scales normal residuals."""
    a, rank = (n - n_calibration - d + 1) / 2, conformal_rank(n_calibration, 0.9)
    scale = np.exp(special.betaln(a - 0.5, d / 2) - special.betaln(a, d / 2))
    z = np.linspace(0, 7, 1401)
    below = special.betainc(rank, n_calibration + 1 - rank, special.erf(z / np.sqrt(2)))
    return 2 * scale * np.trapezoid(1 - below, z)


@pytest.mark.parametrize(
    ("n", "d", "best", "lengths"),
    [
        (100, 5, 39, {39: 3.528, 50: 3.565, 10: 3.871}),
        (300, 5, 119, {}),
        (300, 50, 49, {49: 3.757, 150: 4.069}),
    ],
)
def test_best_split_against_the_exact_law(n, d, best, lengths):
    exact = {size: exact_least_squares_length(n, d, size) for size in range(9, n - d - 3)}
    assert min(exact, key=exact.get) == best
    assert {size: exact[size] for size in lengths} == pytest.approx(lengths, abs=1e-3)
    # With 50 features the model's error is a quarter of the noise, and first order is one trough off.
    found = best_split(n, LeastSquares(d)).n_calibration
    assert found == (best if d == 5 else 39)
    assert exact[found] < 1.001 * exact[best]


@settings(max_examples=30)
@given(
    n=st.integers(700, 30_000),
    level=st.sampled_from([0.5, 2 / 3, 0.9, 0.95, 0.987]),
    tail_share=st.sampled_from([None, 0.5, 0.3]),
    objective=st.sampled_from(["length", "mse"]),
    rate=st.sampled_from([LeastSquares(1), LeastSquares(30), PowerLaw(0.3, 2.0, variation=0.5)]),
)
def test_search_equals_trying_every_size(n, level, tail_share, objective, rate):
    best = best_split(n, rate, confidence_level=level, lower_tail_share=tail_share, objective=objective)
    expansion = Expansion(None, level, tail_share)
    sizes = np.arange(expansion.least_calibration_rows, n - rate.least_training_rows + 1)
    every = expansion.over(n - sizes, sizes, rate)
    assert best.n_rows == n
    assert best.n_calibration == sizes[np.argmin(every.mse if objective == "mse" else every.excess)]


def test_a_billion_rows_reach_the_limiting_share():
    # Both terms fall as 1/rows, so the sizes are as the square roots of their constants.
    limit = length_moments(10**8, 10**8 - 1, LeastSquares(5))
    best = best_split(1e9, LeastSquares(5))
    assert best.n_train / best.n_calibration == pytest.approx(
        (limit.training / limit.calibration) ** 0.5, 1e-4
    )
    assert best.n_calibration % 10 == 9


@pytest.mark.parametrize("excess", [0.2, 0.03, 0.001])
@pytest.mark.parametrize("setting", [{}, {"noise": SKEWED, "lower_tail_share": 0.5}])
def test_rows_needed_is_the_least_that_suffices(excess, setting):
    rate = PowerLaw(0.6, 3.0)
    needed = rows_needed(excess, rate, **setting)
    assert needed == best_split(needed.n_rows, rate, **setting)
    fewer = best_split(needed.n_rows - 1, rate, **setting).length
    assert needed.length.excess <= excess * fewer.oracle < fewer.excess


def test_theorem_3_1a_chooses_a_split_for_a_bias_that_lengthens():
    rate, noise = PowerLaw(1, 1.0, bias_share=-0.8), stats.gumbel_r()
    best = best_split(2000, rate, noise=noise)
    assert best.length.theorem == "3.1a"
    for size in (best.n_calibration + step for step in (-10, -1, 1, 10)):
        assert length_moments(2000 - size, size, rate, noise=noise).mean > best.length.mean


@pytest.mark.parametrize(
    ("rate", "setting", "message"),
    [
        (PowerLaw(1, 1.0, bias_share=0.8), {"noise": stats.gumbel_r()}, "is negative"),
        (LeastSquares(5), {"noise": stats.uniform(-1, 2)}, "does not fall away"),
        (PowerLaw(1, 1.0, bias_share=1), {"lower_tail_share": 0.5}, "shift"),
    ],
)
def test_no_split_is_chosen_when_training_seems_idle(rate, setting, message):
    with pytest.raises(NotApplicableError, match=message):
        best_split(1000, rate, **setting)
    with pytest.raises(NotApplicableError, match=message):
        rows_needed(0.01, rate, **setting)


def test_limits():
    assert best_split(19, LeastSquares(5)).n_calibration == 10
    with pytest.raises(NotApplicableError, match="at least 19 rows"):
        best_split(18, LeastSquares(5))
    with pytest.raises(ValueError, match="n_rows"):
        best_split(10**16, LeastSquares(5))
    with pytest.raises(ValueError, match="more than 1e15 rows"):
        rows_needed(0.001, PowerLaw(0.05, 1.0))
