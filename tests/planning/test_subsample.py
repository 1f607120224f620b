from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR, LinearSVR

from tightsplit import ConformalRegressor, plan_split
from tightsplit.core import least_calibration_size
from tightsplit.estimators import subsample_split
from tightsplit.experiments import NadarayaWatsonRegressor, make_data
from tightsplit.fitting._exponents import family_exponent
from tightsplit.planning import SplitProblem, SubsamplePlanner
from tightsplit.theory import NotApplicableError, extrapolate_share

LEVELS = (Fraction(9, 10),)


def best_at(*cuts, size=100):
    """Pilots whose length on subset k is least when it trains on cuts[k] rows."""
    return lambda splits: [
        np.full(len(test), 1.0 + abs(len(train) - cuts[train[0] // size])) for train, test in splits
    ]


def test_the_mean_of_the_subsets_winners_is_extrapolated():
    seen = []

    def run(splits):
        seen.extend(splits)
        return best_at(50, 70, 70, 90)(splits)

    found = SubsamplePlanner(2.25, n_subsets=4).estimate(run, 403, 5000, LEVELS, None)
    assert (found.subsample_share, found.subsample_size) == (0.7, 100)
    assert found.share == extrapolate_share(0.7, 100, 5000, 2.25)
    cuts = [(k, cut) for k in range(4) for cut in (40, 50, 60, 70, 80, 90)]
    for (k, cut), (train, test) in zip(cuts, seen, strict=True):
        assert len(train) == cut
        assert [*train, *test] == list(range(100 * k, 100 * k + 100))


def test_refinement_closes_in():
    found = [
        SubsamplePlanner(1, n_subsets=1, refinements=rounds).estimate(best_at(63), 100, 100, LEVELS, None)
        for rounds in (0, 1, 3)
    ]
    assert [int(100 * each.subsample_share) for each in found] == [60, 62, 63]
    np.testing.assert_allclose(found[1].grid, [0.475, 0.525, 0.575, 0.625, 0.675, 0.725])


@pytest.mark.parametrize(("tail_share", "share", "unused"), [(None, 0.9, 0), (Fraction(1, 2), 0.8, 1)])
def test_shares_with_an_infinite_interval_are_skipped(tail_share, share, unused):
    def run(splits):
        return [np.linspace(-1, 1, len(test)) / len(train) ** 3 for train, test in splits]

    found = SubsamplePlanner(1, n_subsets=1).estimate(run, 100, 100, LEVELS, tail_share)
    assert (found.subsample_share, np.isinf(found.lengths).sum()) == (share, unused)


@pytest.mark.parametrize(("tail_share", "length"), [(None, 54), (Fraction(1, 2), 54), (0, 54), (1, -6)])
def test_lengths_are_read_at_the_conformal_ranks(tail_share, length):
    planner = SubsamplePlanner(1, n_subsets=1, grid=[0.41])
    found = planner.estimate(lambda splits: [np.arange(1.0, 60)], 100, 100, LEVELS, tail_share)
    assert found.lengths[0, 0] == pytest.approx(length)


def test_remark_3_9_names_the_least_subset():
    X, y = make_data(70, random_state=0)
    assert subsample_split(Ridge(), X, y, random_state=0).subsample_share == 0.4
    with pytest.raises(NotApplicableError, match="at least 14 rows"):
        subsample_split(Ridge(), X[:69], y[:69])
    with pytest.raises(NotApplicableError, match="5 × 20"):
        subsample_split(Ridge(), X, y, subsample_size=20)


@given(
    n=st.integers(21, 3000),
    exponent=st.floats(0.2, 100),
    tail_share=st.sampled_from([None, Fraction(1, 2)]),
    refinements=st.integers(0, 2),
    seed=st.integers(0, 99),
)
def test_the_planner_leaves_enough_unread_rows(n, exponent, tail_share, refinements, seed):
    rng, least = np.random.default_rng(seed), least_calibration_size(LEVELS, tail_share)
    problem = SplitProblem(n, LEVELS, tail_share, least, lambda s: [rng.random(len(test)) for _, test in s])
    choice = SubsamplePlanner(exponent, refinements=refinements).choose(problem)
    assert problem.units_read <= n // 2
    assert least <= choice.n_calibration <= n - max(problem.units_read, 1)


@pytest.mark.parametrize("shape", ["absolute", "asymmetric"])
def test_calibration_rows_do_not_touch_the_plan(shape):
    X, y = make_data(600, "f1", "lognormal", random_state=1)
    model = ConformalRegressor(KNeighborsRegressor(), split="subsample", interval_shape=shape, random_state=0)
    plan = model.fit(X, y).plan_
    assert "Subsampling (5 subsets of 60)" in plan.reason
    assert "exponent 2.25" in plan.reason
    X[plan.calibration_indices], y[plan.calibration_indices] = 7.0, -1e6
    again = model.fit(X, y).plan_
    assert again.reason == plan.reason
    np.testing.assert_array_equal(again.calibration_indices, plan.calibration_indices)


def test_small_tables_get_fewer_subsets_and_then_an_even_split():
    X, y = make_data(60, random_state=2)
    assert "(2 subsets of 15)" in plan_split(Ridge(), X, y, split="subsample", random_state=0).reason
    tiny = plan_split(Ridge(), X[:24], y[:24], split="subsample", random_state=0)
    assert (tiny.n_calibration, "split evenly" in tiny.reason) == (12, True)


def test_a_model_that_fails_on_subsets():
    X, y = make_data(200, random_state=3)
    with pytest.raises(NotApplicableError, match="n_neighbors"):
        subsample_split(KNeighborsRegressor(50), X, y)
    assert plan_split(KNeighborsRegressor(50), X, y, split="subsample", random_state=0).n_train == 100


@pytest.mark.parametrize(("tail_share", "length"), [(None, 6), (0.5, 0)])
def test_the_function_measures_the_interval_asked_for(tail_share, length):
    # Without an intercept every residual is 3: a pure bias.
    model, X, y = LinearRegression(fit_intercept=False), np.zeros((500, 2)), np.full(500, 3.0)
    found = subsample_split(model, X, y, lower_tail_share=tail_share, grid=[0.5], exponent=2, random_state=0)
    np.testing.assert_allclose(found.lengths, length, atol=1e-12)
    assert found.share == extrapolate_share(0.5, 100, 500, 2)


@pytest.mark.parametrize(
    ("model", "exponent"),
    [
        (make_pipeline(StandardScaler(), GridSearchCV(Ridge(), {"alpha": [1, 2]})), 1),
        (TransformedTargetRegressor(), 1),
        (LinearSVR(), 1),
        (SVR(), 3),
        (NadarayaWatsonRegressor(), 3),
        (TransformedTargetRegressor(KNeighborsRegressor()), 3),
        (MLPRegressor(), 5),
        (RandomForestRegressor(), 5),
    ],
)
def test_family_exponents_with_eight_features(model, exponent):
    assert family_exponent(model, 8) == pytest.approx(exponent)


@pytest.mark.parametrize(
    "setting",
    [{"exponent": 0}, {"n_subsets": 0}, {"subsample_size": 1.5}, {"grid": [0.5, 1]}, {"refinements": -1}],
)
def test_bad_settings(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        SubsamplePlanner(**setting)
