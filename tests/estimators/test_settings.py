"""Strata, groups, covariate shift, time order and distributions: each guarantee, and the failure it cures."""

from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from support import (
    SHAPES,
    FirstColumn,
    assert_follows_coverage_law,
    assert_mean_below,
    assert_mean_within,
    calibrated_on,
    curved_data,
    linear_data,
)

from tightsplit import ConformalRegressor, InfiniteIntervalWarning, conformal_rank, metrics, plan_split
from tightsplit.planning import SubsamplePlanner


def plain(estimator, seed=0, **options):
    return ConformalRegressor(estimator, interval_shape="absolute", random_state=seed, **options)


def test_strata_cover_the_noisy_minority_that_pooling_fails():
    hits, sizes, pooled = [], [], []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X, noisy = rng.normal(size=(600, 1)), np.concatenate([rng.random(400) < 0.12, np.ones(200, bool)])
        y = X[:, 0] + rng.normal(size=600) * np.where(noisy, 5, 1)
        model = plain(Ridge(), seed).fit(X[:400], y[:400], strata=noisy[:400])
        hits.append(metrics.covered(y[400:], model.predict_interval(X[400:], strata=noisy[400:])).sum())
        sizes.append(dict(model.plan_.stratum_sizes)[True])
        pooled.append(
            metrics.coverage(y[400:], plain(Ridge(), seed).fit(X[:400], y[:400]).predict_interval(X[400:]))
        )
    assert_follows_coverage_law(hits, 200, conformal_rank(np.array(sizes), 0.9), np.array(sizes) + 1)
    assert_mean_below(pooled, 0.6)


def test_each_stratum_is_calibrated_as_if_alone():
    rng = np.random.default_rng(0)
    residuals, strata = rng.normal(size=200), rng.choice(["a", "b", "c"], 200)
    together = calibrated_on(residuals, fit={"strata": strata}).predict_interval(
        np.zeros((3, 1)), strata=list("cab")
    )
    assert_array_equal(
        together, [calibrated_on(residuals[strata == s]).predict_interval([[0]])[0] for s in "cab"]
    )


def test_the_plan_makes_room_for_a_small_stratum_but_not_a_hopeless_one():
    X, y = curved_data(1000)
    strata = np.repeat(["big", "small", "hopeless"], [967, 30, 3])
    with pytest.warns(InfiniteIntervalWarning, match="'hopeless' has"):
        model = plain(KNeighborsRegressor()).fit(X, y, strata=strata)
    assert dict(model.plan_.stratum_sizes)["small"] >= 9
    assert (
        plan_split(KNeighborsRegressor(), X, y, random_state=0).n_calibration
        < model.plan_.n_calibration
        < 600
    )
    with pytest.warns(InfiniteIntervalWarning, match="'new' has 0"):
        bounds = model.predict_interval(X[:3], strata=["small", "hopeless", "new"])
    assert_array_equal(np.isfinite(bounds).all(axis=1), [True, False, False])
    assert "hopeless" in model.summary()


def patients(n_groups, rng):
    """Rows of one patient are near copies, so a neighbour from the same patient gives the target away."""
    groups = np.repeat(np.arange(n_groups), rng.integers(1, 8, n_groups))
    X = rng.normal(size=(n_groups, 2))[groups] + rng.normal(size=(len(groups), 2)) / 100
    return X, rng.normal(size=n_groups)[groups] + rng.normal(size=len(groups)) / 5, groups


def test_groups_cover_a_new_patient_where_rows_do_not():
    grouped, by_row, sizes = [], [], []
    for seed in range(80):
        rng = np.random.default_rng(seed)
        (X, y, groups), (X_new, y_new, _) = patients(100, rng), patients(100, rng)
        model = plain(KNeighborsRegressor(1), seed).fit(X, y, groups=groups)
        grouped.append(metrics.coverage(y_new, model.predict_interval(X_new)))
        sizes.append(model.plan_.group_counts[1])
        by_row.append(
            metrics.coverage(y_new, plain(KNeighborsRegressor(1), seed).fit(X, y).predict_interval(X_new))
        )
    assert_mean_within(grouped, 0.9, 0.9 + np.mean(2 / (np.array(sizes) + 1)))
    assert_mean_below(by_row, 0.7)


class GroupWatcher(Ridge):
    """Its first feature is the group. It notes any group that it both trains on and predicts."""

    overlaps: ClassVar[list] = []

    def fit(self, X, y):
        self.seen_ = set(X[:, 0])
        return super().fit(X, y)

    def predict(self, X):
        self.overlaps.append(self.seen_ & set(X[:, 0]))
        return super().predict(X)


SEARCH = GridSearchCV(GroupWatcher(), {"alpha": [1]}, cv=2)


@pytest.mark.parametrize("estimator", [GroupWatcher(), SEARCH, make_pipeline("passthrough", SEARCH)])
@pytest.mark.parametrize("split", ["auto", "subsample", 0.7])
def test_no_group_is_on_both_sides_of_any_split(estimator, split, monkeypatch):
    # Asking which columns a model reads is no split: it takes training rows, and ignores the answers.
    monkeypatch.setattr("tightsplit.fitting._columns_read._probe", lambda *_: np.ones(1, dtype=bool))
    rng = np.random.default_rng(0)
    X, y, groups = patients(200, rng)
    order = rng.permutation(len(y))
    GroupWatcher.overlaps.clear()
    planner = SubsamplePlanner(exponent=1) if split == "subsample" else split
    model = ConformalRegressor(estimator, split=planner, interval_shape="scaled", random_state=0)
    model.fit(np.column_stack([groups, X])[order], y[order], groups=groups[order])
    assert len(GroupWatcher.overlaps) >= 4
    assert not any(GroupWatcher.overlaps)
    assert model.plan_.coverage_range() is None


def test_level_09_needs_nine_groups_however_many_rows():
    nine = calibrated_on(np.arange(27), fit={"groups": np.arange(27) // 3})
    assert_allclose(nine.predict_interval([[0]]), [[-26, 26]])
    with pytest.warns(InfiniteIntervalWarning, match="9 calibration groups"):
        calibrated_on(np.arange(800), fit={"groups": np.arange(800) // 100})


def shifted(n, mean, rng):
    X = rng.normal(mean, size=(n, 1))
    return X, X[:, 0] + np.exp(X[:, 0]) * rng.normal(size=n)


@pytest.mark.filterwarnings("ignore::tightsplit.InfiniteIntervalWarning")
def test_likelihood_ratios_restore_coverage_under_shift():
    known, estimated, ignored = [], [], []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        (X, y), (X_new, y_new) = shifted(600, 0, rng), shifted(400, 0.8, rng)
        model = plain(Ridge(), seed).fit(X, y, likelihood_ratio=np.exp(0.8 * X[:, 0]))
        known.append(
            metrics.coverage(y_new, model.predict_interval(X_new, likelihood_ratio=np.exp(0.8 * X_new[:, 0])))
        )
        ignored.append(metrics.coverage(y_new, plain(Ridge(), seed).fit(X, y).predict_interval(X_new)))
        if seed < 10:
            learned = plain(Ridge(), seed).fit(X, y, deployment_X=shifted(400, 0.8, rng)[0])
            estimated.append(metrics.coverage(y_new, learned.predict_interval(X_new)))
    size = model.calibration_.effective_size
    assert f"count as {size:,.0f}" in model.summary()
    assert_mean_within(known, 0.9, 0.9 + 2 / size)
    assert_mean_within(estimated, 0.9, 0.9 + 2 / size)
    assert_mean_below(ignored, 0.82)


def test_a_chronological_split_keeps_the_order_and_promises_nothing():
    model = plain(Ridge(), split="chronological").fit(*linear_data(200))
    assert_array_equal(model.plan_.calibration_indices, np.arange(model.plan_.n_train, 200))
    assert "no coverage guarantee" in model.summary()
    assert model.plan_.coverage_bounds() is None


ONES, PAIRS = np.ones(100), np.arange(100) // 2


@pytest.mark.parametrize(
    ("options", "at_fit", "at_predict", "message"),
    [
        ({}, {"likelihood_ratio": ONES}, {}, "both when calibrating and for the new rows"),
        ({}, {}, {"likelihood_ratio": ONES}, "both when calibrating and for the new rows"),
        ({}, {"groups": PAIRS}, {"likelihood_ratio": ONES}, "both when calibrating and for the new rows"),
        ({}, {"strata": ONES}, {}, "strata both when"),
        ({}, {}, {"strata": ONES}, "strata both when"),
        ({}, {"strata": ONES}, {"strata": [1]}, "100 rows but 1 labels"),
        ({}, {"groups": PAIRS, "likelihood_ratio": ONES}, {}, "no guarantee"),
        ({}, {"groups": PAIRS, "strata": np.arange(100) % 2}, {}, "spans two strata"),
        ({}, {"likelihood_ratio": ONES, "deployment_X": np.ones((20, 3))}, {}, "not both"),
        ({"split": "chronological"}, {"groups": PAIRS}, {}, "exchangeable"),
        ({"coverage_tolerance": 0.1}, {"groups": PAIRS}, {}, "Beta law"),
    ],
)
def test_combinations_without_a_guarantee_are_refused(options, at_fit, at_predict, message):
    X, y = linear_data(100)
    with pytest.raises(ValueError, match=message):
        plain(Ridge(), **options).fit(X, y, **at_fit).predict_interval(X, **at_predict)


def test_quantiles_and_cdf_are_order_statistics():
    model = calibrated_on(np.arange(1, 20.0), prediction=100)
    assert_allclose(model.predict_quantiles([[0]], [0.9, 0.05, 0.12, 0.5, 0.52]), [[18, 1, 2, 10, 11]])
    assert_allclose(
        model.predict_cdf([[0]], [[-np.inf, 0, 1, 10.5, 19, np.inf]]), [[0, 0.025, 0.075, 0.525, 0.975, 1]]
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_distributions_are_monotone_and_calibrated_on_average(shape):
    X, y = curved_data(4000, noise="skewed")
    model = ConformalRegressor(Ridge(), split=0.2, interval_shape=shape, random_state=0).fit(
        X[:2000], y[:2000]
    )
    X, y, n = X[2000:], y[2000:], model.plan_.n_calibration
    levels = np.linspace(0.05, 0.95, 19)
    quantiles = model.predict_quantiles(X, levels)
    assert (np.diff(quantiles) >= 0).all()
    assert (np.diff(model.predict_cdf(X, [np.linspace(-5, 30, 50)])) >= 0).all()
    assert_allclose(model.predict_cdf(X, quantiles), np.tile(levels, (len(X), 1)), atol=2 / n)
    # The two-sample Kolmogorov bound, failed once in 10,000 seeds.
    bound = stats.kstwobign.isf(1e-4) * np.sqrt(1 / n + 1 / len(y))
    assert stats.kstest(model.predict_cdf(X, y), "uniform").statistic < bound


def test_distributions_follow_strata_and_bounds():
    strata = np.repeat(["low", "high"], 19)
    y = np.concatenate([np.arange(1, 20.0), np.arange(101, 120.0)])
    frozen = FrozenEstimator(FirstColumn().fit(y))
    model = plain(frozen, target_bounds=(0, 200)).fit(np.zeros((38, 1)), y, strata=strata)
    assert_allclose(model.predict_quantiles([[0], [150]], 0.5, strata=["low", "high"]), [10, 200])
    assert_allclose(
        model.predict_cdf([[0], [0], [150]], [50, 50, 200], strata=["low", "high", "high"]), [0.975, 0.025, 1]
    )
    with pytest.warns(InfiniteIntervalWarning, match="no calibration rows.*'new'"):
        model.predict_cdf([[0]], 50, strata=["new"])


def test_a_small_fixed_share_works_under_shift():
    assert plan_split(Ridge(), *linear_data(100), split=0.3, likelihood_ratio=ONES).n_train == 30


def test_a_stratum_that_misses_the_wished_size_is_reported():
    with pytest.warns(UserWarning, match="asks for 30 calibration rows a stratum, but 1 have fewer"):
        plan_split(Ridge(), *linear_data(200), split=0.5, min_calibration_size=30, strata=np.arange(200) < 40)


@pytest.mark.filterwarnings("ignore::tightsplit.InfiniteIntervalWarning")
def test_two_groups_give_infinite_bounds():
    X, y = linear_data(100)
    model = ConformalRegressor(Ridge(), split=0.5).fit(X, y, groups=np.arange(100) % 2)
    assert np.isinf(model.predict_interval(X)).all()
