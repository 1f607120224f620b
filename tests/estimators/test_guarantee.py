"""The rank rule, the one rule and the coverage that follows from them, through the estimator."""

from fractions import Fraction
from math import ceil, floor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from support import SHAPES, FirstColumn, assert_follows_coverage_law, calibrated_on, curved_data, linear_data

from tightsplit import ConformalRegressor, InfiniteIntervalWarning, metrics, plan_split
from tightsplit.calibration._residual_checks import TrainingRowsWarning
from tightsplit.estimators import table_pipeline
from tightsplit.shapes import Asymmetric, QuantileModels, Scaled

LEVELS = ["0.7", "0.8", "0.85", "0.9", "0.95", "0.99"]
ALL_SHAPES = [
    *SHAPES,
    Asymmetric("auto"),
    Scaled(DecisionTreeRegressor(max_depth=2)),
    QuantileModels(Ridge(), DecisionTreeRegressor(max_depth=3)),
]


@pytest.mark.filterwarnings("ignore::tightsplit.InfiniteIntervalWarning")
@pytest.mark.parametrize("shape", ["absolute", "asymmetric"])
def test_ranks_equal_rational_arithmetic(shape):
    for n in range(1, 301):
        model = calibrated_on(
            np.arange(n, 0, -1.0), interval_shape=shape, confidence_level=[float(x) for x in LEVELS]
        )
        by_rank = [-np.inf, *range(1, n + 1), np.inf]
        expected = []
        for level in map(Fraction, LEVELS):
            if shape == "absolute":
                half_width = by_rank[ceil((n + 1) * level)]
                expected.append((-half_width, half_width))
            else:
                expected.append(
                    (by_rank[floor((n + 1) * (1 - level) / 2)], by_rank[ceil((n + 1) * (1 + level) / 2)])
                )
        assert_allclose(model.predict_interval([[0.0]])[0].T, expected, rtol=1e-14)


def everything_learned(model, X):
    plan, prediction = model.plan_, model.predict(X)
    frame = model.shape_.location_and_scales(X, prediction)
    return [
        plan.train_indices,
        plan.curve.length,
        [plan.lower_tail_share or -1, *model.shape_.candidate_widths.values()],
        prediction,
        *frame,
        model.conformity_scores(X, prediction + 1),
    ]


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("shape", ALL_SHAPES, ids=str)
def test_overwriting_the_calibration_rows_changes_nothing_learned(shape, frozen):
    X, y = curved_data(240, noise="skewed")
    estimator = FrozenEstimator(Ridge().fit(*curved_data(50, 1))) if frozen else Ridge()
    first = ConformalRegressor(estimator, interval_shape=shape, random_state=0).fit(X, y)
    if not first.plan_.n_train:
        assert shape in ("absolute", "asymmetric")
        return
    rows = first.plan_.calibration_indices
    X_other, y_other = X.copy(), y.copy()
    X_other[rows], y_other[rows] = 5 * X[rows][::-1] + 1, -100 * y[rows]
    second = ConformalRegressor(estimator, interval_shape=shape, random_state=0).fit(X_other, y_other)
    for before, after in zip(everything_learned(first, X), everything_learned(second, X), strict=True):
        assert_array_equal(before, after)
    assert metrics.mean_width(second.predict_interval(X)) > metrics.mean_width(first.predict_interval(X))


@pytest.mark.parametrize("setting", ["plain", "strata", "groups", "deployment_X"])
def test_nor_does_it_change_the_encoding_of_a_mixed_table(setting):
    X, y = curved_data(300)
    table = pd.DataFrame(X, columns=list("abc")).assign(kind=np.where(X[:, 0] > 0, "p", "q"))
    labels = {
        "strata": np.arange(300) % 2,
        "groups": np.arange(300) // 2,
        "deployment_X": table[X[:, 1] > -1].copy(),
    }
    extra = {key: value for key, value in labels.items() if key == setting}
    estimator = table_pipeline(Ridge(), standardise=True)
    first = ConformalRegressor(estimator, random_state=0).fit(table, y, **extra)
    other, y_other = table.copy(), y.copy()
    other.iloc[first.plan_.calibration_indices] = [50.0, np.nan, -3.0, "never seen"]
    y_other[first.plan_.calibration_indices] = 7
    second = ConformalRegressor(estimator, random_state=0).fit(other, y_other, **extra)
    for before, after in zip(
        everything_learned(first, table), everything_learned(second, table), strict=True
    ):
        assert_array_equal(before, after)
    if setting == "deployment_X":
        assert_array_equal(first.likelihood_ratio_(table), second.likelihood_ratio_(table))


@pytest.mark.parametrize("noise", ["skewed", "heavy"])
@pytest.mark.parametrize("shape", ALL_SHAPES, ids=str)
def test_coverage_follows_its_law_with_the_planner_on(shape, noise):
    # With 150 fits a rank that is off by one lies 10 standard errors out; 12 fits show a leak.
    n_fits, n, n_test = 150 if shape in ("absolute", "asymmetric") else 12, 80, 300
    hits, covered, placements = [], [], []
    for seed in range(n_fits):
        X, y = curved_data(n + n_test, seed, noise)
        model = ConformalRegressor(KNeighborsRegressor(1), 0.8, interval_shape=shape, random_state=seed)
        hits.append(metrics.covered(y[n:], model.fit(X[:n], y[:n]).predict_interval(X[n:])).sum())
        size = model.plan_.n_calibration + 1
        lower_alpha = Fraction(model.plan_.lower_tail_share or 0).limit_denominator(100) / 5
        covered.append(ceil(size * (Fraction(4, 5) + lower_alpha)) - floor(size * lower_alpha))
        placements.append(size)
    assert_follows_coverage_law(hits, n_test, covered, placements)


def test_one_level_can_be_infinite_while_another_is_not():
    with pytest.warns(
        InfiniteIntervalWarning, match="at 90%: 9 calibration rows are needed, and there are 6"
    ):
        bounds = calibrated_on([1, 2, 3, 4, 5, 6], confidence_level=0.8).predict_interval([[0]], [0.8, 0.9])
    assert_allclose(bounds[0], [[-6, -np.inf], [6, np.inf]])


@pytest.mark.filterwarnings("error")
def test_the_asymmetric_interval_needs_19_residuals():
    assert_allclose(
        calibrated_on(np.arange(19), interval_shape="asymmetric").predict_interval([[0]]), [[0, 18]]
    )
    with pytest.warns(InfiniteIntervalWarning, match="19 calibration rows"):
        bounds = calibrated_on(np.arange(18), interval_shape="asymmetric").predict_interval([[0]])
    assert_array_equal(bounds, [[-np.inf, np.inf]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("share", "expected"), [(0, [-np.inf, 9]), (1, [1, np.inf])])
def test_a_one_sided_interval_is_no_cause_for_warning(share, expected):
    model = calibrated_on(np.arange(1, 10), interval_shape="asymmetric", lower_tail_share=share)
    assert_allclose(model.predict_interval([[0]]), [expected])


@pytest.mark.parametrize("shape", SHAPES)
def test_150_rows_give_finite_intervals_at_99_percent(shape):
    X, y = linear_data(150)
    level = 0.98 if shape == "asymmetric" else 0.99
    assert np.isfinite(
        ConformalRegressor(Ridge(), level, interval_shape=shape).fit(X, y).predict_interval(X)
    ).all()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("prediction", "target"), [(0.2, 0.9), (0.9, 0.2), (1e9 + 0.3, 1.1), (1.1, np.float32(0.7))]
)
def test_tied_targets_lie_inside_their_interval(shape, prediction, target):
    X, y = np.full((130, 1), prediction), np.full(130, target)
    frozen = FrozenEstimator(FirstColumn().fit(X))
    model = ConformalRegressor(frozen, interval_shape=shape, random_state=0).fit(X, y)
    assert metrics.coverage(y, model.predict_interval(X)) == 1
    assert metrics.coverage(y[:1], model.predict_interval(X[:1])) == 1


@given(st.floats(-1e12, 1e12), st.floats(-1e12, 1e12), st.sampled_from(["absolute", "asymmetric"]))
def test_any_tied_pair_lies_inside_in_floating_point(prediction, target, shape):
    X, y = np.full((19, 1), prediction), np.full(19, target)
    model = ConformalRegressor(FrozenEstimator(FirstColumn().fit(X)), interval_shape=shape).fit(X, y)
    assert metrics.coverage(y, model.predict_interval(X)) == 1


def test_a_frozen_model_on_its_own_training_rows_is_called_out():
    X, y = linear_data(100)
    with pytest.warns(TrainingRowsWarning, match="look like its training rows"):
        model = ConformalRegressor(FrozenEstimator(DecisionTreeRegressor().fit(X, y))).fit(X, y)
    assert "never have seen" in model.summary()


def test_a_frozen_part_draws_the_same_caveat():
    X, y = linear_data(100)
    frozen = FrozenEstimator(Ridge().fit(X, y))
    for model in (
        ConformalRegressor(make_pipeline(frozen), interval_shape="absolute"),
        ConformalRegressor(Ridge(), interval_shape=QuantileModels(frozen, frozen)),
    ):
        assert "never have seen" in model.fit(X, y).summary()
    assert "never have seen" not in str(plan_split(Ridge(), X, y))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("residuals", [np.arange(100) > 95, np.append(np.linspace(-1, 1, 99), 1e12)])
def test_mostly_zero_targets_and_outliers_are_not_taken_for_training_rows(residuals):
    assert calibrated_on(residuals).plan_.n_calibration == 100


@pytest.mark.parametrize("shape", ["absolute", "auto"])
def test_tied_targets_stay_inside_whatever_the_batch(shape):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        kinds, prices, rows = (
            rng.uniform(0, 100, (3, 12)),
            rng.integers(100, 900, 3),
            rng.integers(3, size=100),
        )
        model = ConformalRegressor(Ridge(), interval_shape=shape, random_state=0).fit(
            kinds[rows], prices[rows]
        )
        singly = np.vstack([model.predict_interval(kind[None]) for kind in kinds])
        assert metrics.coverage(prices, singly) == 1
        assert metrics.coverage(prices[rows], model.predict_interval(np.asfortranarray(kinds[rows]))) == 1


def test_a_warning_points_at_the_callers_line():
    with pytest.warns(InfiniteIntervalWarning) as caught:
        ConformalRegressor(Ridge()).fit(*linear_data(5))
    assert caught[0].filename == __file__
