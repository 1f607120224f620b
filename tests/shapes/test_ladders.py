"""A target is inside its interval exactly when its score is within the threshold, whatever it can be."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tightsplit.columns._support import Support
from tightsplit.core import Thresholds
from tightsplit.core._ladder import Ladder
from tightsplit.shapes._rule import Rule, Tilt

SUPPORTS = [Support(), Support(1.0), Support(0.5, 0.0), Support(0.0, 0.0, 4.0), Support(2.0, -2.0, 6.0)]
RULES = [
    {},
    {"holds_prediction": True, "least_score": -8.0},
    {"holds_prediction": True, "least_score": -8.0, "tilt": Tilt(0.2, 0.1, (1.0, 2.0))},
    {"holds_prediction": True, "margin": 0.25},
    {"lower_tail_share": 0.3},
]


def random_ladders(rng, n):
    below, above = np.exp(rng.normal(size=(2, 3, n)) * 2)
    return Ladder(rng.normal(2, 3, n), list(below), list(above), (0.6, 1.6), 1.6)


@given(st.integers(0, 1000))
def test_scores_and_targets_are_inverse_and_rise_together(seed):
    rng = np.random.default_rng(seed)
    ladder, scores = random_ladders(rng, 20), np.sort(rng.normal(size=(9, 1)) * 2, axis=0)
    targets = ladder.at(scores)
    assert (np.diff(targets, axis=0) > 0).all()
    assert_allclose(ladder.scores(targets), scores.repeat(20, axis=1), atol=1e-8)


@pytest.mark.parametrize("options", RULES)
@pytest.mark.parametrize("support", SUPPORTS)
@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_score_is_the_least_threshold_that_holds_the_target(support, options, seed):
    rng = np.random.default_rng(seed)
    ladder, prediction, rule = random_ladders(rng, 200), rng.normal(2, 3, 200), Rule(support, **options)
    y = rng.normal(2, 4, 200)
    y[:150] = support.nearest(y[:150])  # the others are off the lattice, and some beyond a limit
    scores = rule.scores(ladder, prediction, y)

    def bounds(thresholds):
        return rule.bounds(ladder, prediction, Thresholds(thresholds[None], thresholds[None]))[:, 0]

    lower, upper = bounds(scores)
    assert np.isfinite(scores).all()
    assert ((lower <= y) & (y <= upper)).all()
    if support.step:
        assert not (np.array([lower, upper]) % support.step).any()
    less = scores * (1 - 1e-6) if "lower_tail_share" in options else scores - 1e-6 * (1 + abs(scores))
    lower, upper = bounds(less)
    open_to_less = (scores != rule.least_score) & (support.nearest(y) == y)
    assert not ((lower <= y) & (y <= upper))[open_to_less].any()


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda rng: rng.normal(size=500), Support()),
        (lambda rng: rng.normal(100, 5, size=500), Support()),
        (lambda rng: rng.poisson(0.3, 500), Support(1.0, 0.0)),
        (lambda rng: rng.integers(2, 11, 500) / 2, Support(0.5, 1.0, 5.0)),
        (lambda rng: rng.lognormal(size=500), Support(0.0, 0.0)),
        (lambda rng: -rng.lognormal(size=500), Support(0.0, -np.inf, 0.0)),
        (lambda rng: np.minimum(rng.normal(size=500), 1.5), Support(0.0, -np.inf, 1.5)),
        (lambda rng: 100 * np.round(rng.normal(0, 50, 500)), Support(100.0)),
        (lambda rng: np.append(np.zeros(499), 7350), Support(1.0, 0.0)),
        (lambda rng: rng.lognormal(size=12), Support()),
    ],
)
def test_what_targets_show(make, expected):
    assert Support.of(make(np.random.default_rng(0)).astype(float)) == expected
