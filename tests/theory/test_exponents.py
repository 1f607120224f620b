import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightsplit.theory import (
    PowerLaw,
    best_split,
    extrapolate_share,
    kernel_decay,
    network_decay,
    split_exponent,
)


@pytest.mark.parametrize(
    ("n", "size", "share", "exponent", "root"),
    [(2000, 300, 0.75, 9 / 4, 0.90526), (824, 206, 0.66, 5, 0.88117), (2000, 100, 0.6, 7 / 2, 0.94638)],
)
def test_roots_of_the_papers_examples(n, size, share, exponent, root):
    assert extrapolate_share(share, size, n, exponent) == pytest.approx(root, abs=5e-6)


@given(st.floats(0.01, 0.99), st.integers(10, 1000), st.integers(1000, 10**9), st.floats(0.1, 100))
def test_extrapolation_keeps_the_ratio(share, size, n, exponent):
    def log_ratio(x, rows):
        return math.log(x * rows) - exponent * (math.log1p(-x) + math.log(rows))

    found = extrapolate_share(share, size, n, exponent)
    assert 0 < found < 1
    # The share's own rounding, magnified by the slope of the ratio.
    assert log_ratio(found, n) == pytest.approx(
        log_ratio(share, size), abs=1e-11 + 1e-15 * exponent / (1 - found)
    )


def test_extremes_and_fixed_points():
    assert 1 - extrapolate_share(0.5, 100, 1e9, 100) == pytest.approx(50e-9 * (1e9 / 50) ** 0.01, rel=1e-6)
    assert extrapolate_share(0.37, 50, 1e9, 1) == pytest.approx(0.37)
    assert extrapolate_share(0.37, 50, 50, 7) == pytest.approx(0.37)


@pytest.mark.parametrize("d", [1, 5, 8])
def test_exponents_of_the_three_families(d):
    assert (split_exponent(1), split_exponent(1, "mse")) == (1, 0.5)
    assert split_exponent(kernel_decay(d)) == pytest.approx(1 + d / 4)
    assert split_exponent(kernel_decay(d), "mse") == pytest.approx(1 / 2 + d / 8)
    assert split_exponent(network_decay([(3, 2), (1, d), (2, d)])) == pytest.approx(1 + d / 2)


def test_the_length_exponent_is_how_the_best_split_grows():
    rate = PowerLaw(kernel_decay(5), 1.0)
    small, large = best_split(10**8, rate), best_split(10**11, rate)
    growth = np.log(large.n_train / small.n_train) / np.log(large.n_calibration / small.n_calibration)
    assert growth == pytest.approx(split_exponent(rate.decay, "length"), abs=1e-3)
    assert round(growth, 2) == 1.38


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: extrapolate_share(1, 10, 100, 2), "share"),
        (lambda: extrapolate_share(0.5, 0, 100, 2), "subsample_size"),
        (lambda: extrapolate_share(0.5, 10, 100, math.nan), "exponent"),
        (lambda: network_decay([]), "at least one"),
        (lambda: network_decay([(1, 2.5)]), "order"),
        (lambda: split_exponent(1, "variance"), "objective"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
