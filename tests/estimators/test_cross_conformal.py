import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    PredefinedSplit,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
)
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from tightsplit import ConformalRegressor, CrossConformalRegressor, InfiniteIntervalWarning, conformal_rank
from tightsplit.core._calibration import widen
from tightsplit.core._cross_selection import cross_bounds, cross_coverage
from tightsplit.estimators import _cross_conformal, table_pipeline
from tightsplit.metrics import coverage


class Line(RegressorMixin, BaseEstimator):
    """Least squares without input checks, for thousands of fits."""

    def fit(self, X, y):
        self.coef_, self.rows_ = np.linalg.lstsq(X, y)[0], X
        return self

    def predict(self, X):
        return X @ self.coef_


class Nearest(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.x_, self.y_ = X[:, 0], y
        return self

    def predict(self, X):
        return self.y_[np.abs(X[:, :1] - self.x_).argmin(axis=1)]


def linear(n, seed=0, d=3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, X.sum(axis=1) + rng.normal(size=n)


def brute_force(predictions, residuals, folds, level):
    """The definition, on the full matrix."""
    k, pad = conformal_rank(len(residuals), level), np.full((len(predictions), 1), np.inf)
    lower = -np.sort(np.hstack([residuals - predictions[:, folds], pad]))[:, k - 1]
    upper = np.sort(np.hstack([residuals + predictions[:, folds], pad]))[:, k - 1]
    return np.column_stack([lower, upper])


@given(
    n=st.integers(2, 3000),
    n_folds=st.sampled_from([2, 3, 10, 37, 3000]),
    spread=st.sampled_from([0, 0.01, 1, 100]),
    decimals=st.sampled_from([0, 1, 12]),
    evenness=st.sampled_from([0.2, 100]),
    seed=st.integers(0, 1000),
)
def test_selection_equals_brute_force_to_the_bit(n, n_folds, spread, decimals, evenness, seed):
    rng = np.random.default_rng(seed)
    folds = np.unique(rng.choice(n_folds, n, p=rng.dirichlet([evenness] * n_folds)), return_inverse=True)[1]
    residuals = rng.exponential(size=n).round(decimals)
    predictions = rng.normal(0, spread, size=(20, folds.max() + 1)).round(decimals)
    levels = [0.5, 0.8, 0.9, 0.99]
    expected = [brute_force(predictions, widen(residuals), folds, level) for level in levels]
    np.testing.assert_array_equal(cross_bounds(predictions, residuals, folds, levels), np.dstack(expected))


@pytest.mark.parametrize(
    "cv",
    [KFold(7), KFold(4, shuffle=True, random_state=1), LeaveOneOut(), PredefinedSplit(np.arange(45) // 20)],
)
def test_intervals_equal_the_definition(cv):
    (X, y), (new, _) = linear(45), linear(30, seed=1)
    folds, residuals, predictions = np.empty(45, dtype=int), np.empty(45), []
    for fold, (train, test) in enumerate(cv.split(X)):
        line = Line().fit(X[train], y[train])
        folds[test], residuals[test] = fold, np.abs(y[test] - line.predict(X[test]))
        predictions.append(line.predict(new))
    model = CrossConformalRegressor(Line(), cv=cv).fit(X, y)
    expected = brute_force(np.column_stack(predictions), residuals, folds, 0.9)
    np.testing.assert_allclose(model.predict_interval(new), expected, rtol=1e-12)
    np.testing.assert_allclose(model.predict(new), Line().fit(X, y).predict(new))


@pytest.mark.parametrize(("cv", "level"), [("jackknife", 0.8), ("jackknife", 0.7), (3, 0.9)])
def test_every_placement_of_the_new_row_counts_up_to_the_guarantee(cv, level):
    # As many features as rows: the least stable fit, where the plain jackknife covers about half.
    X, y = linear(22, d=20)
    hits = []
    for row in range(22):
        rest = np.arange(22) != row
        model = CrossConformalRegressor(Line(), level, cv, random_state=row).fit(X[rest], y[rest])
        hits.append(coverage(y[~rest], model.predict_interval(X[~rest])))
    assert np.mean(hits) >= model.guaranteed_coverage() > 0.3


def test_small_tables_get_the_level_with_shorter_intervals_than_a_split():
    covered, ratios = [], []
    for seed in range(150):
        X, y = linear(329, seed, d=10)
        bounds = (
            CrossConformalRegressor(Line(), random_state=seed).fit(X[:29], y[:29]).predict_interval(X[29:])
        )
        split = ConformalRegressor(Line(), split=0.5, interval_shape="absolute", random_state=seed)
        covered.append(coverage(y[29:], bounds))
        ratios.append(
            np.ptp(bounds, axis=1).mean() / np.ptp(split.fit(X[:29], y[:29]).predict_interval(X[:1]))
        )
    # "Usually near the level": within one rank, and four standard errors.
    assert abs(np.mean(covered) - 0.9) < 1 / 30 + 4 * np.std(covered) / np.sqrt(150)
    assert np.median(ratios) < 0.7


def test_groups_cover_a_new_group_where_rows_do_not():
    with_groups, without = [], []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        groups = np.repeat(np.arange(39), rng.integers(3, 9, 39))
        x, effect = rng.uniform(size=(2, 239))
        X, y = x[groups, None], effect[groups] + rng.normal(0, 0.01, len(groups))
        for results, labels in ((with_groups, groups), (without, None)):
            model = CrossConformalRegressor(Nearest(), random_state=seed).fit(X, y, groups=labels)
            results.append(coverage(effect[39:], model.predict_interval(x[39:, None])))
    assert abs(np.mean(with_groups) - 0.9) < 1 / 40 + 4 * np.std(with_groups) / np.sqrt(100)
    assert np.mean(without) < 0.3


@pytest.mark.parametrize("cv", [4, "jackknife", KFold(3), GroupKFold(5), LeaveOneGroupOut()])
def test_no_group_is_on_both_sides_of_a_fold(cv):
    groups = np.random.default_rng(0).integers(12, size=100)
    X = np.column_stack([groups, np.ones(100)])
    model = CrossConformalRegressor(Line(), cv=cv).fit(X, linear(100)[1], groups=[f"g{g}" for g in groups])
    rows_used = sum(np.bincount(fit.rows_[:, 0].astype(int), minlength=12) for fit in model.estimators_)
    groups_used = sum(np.isin(np.arange(12), fit.rows_[:, 0]) for fit in model.estimators_)
    assert (groups_used == len(model.estimators_) - 1).all()
    np.testing.assert_array_equal(rows_used, groups_used * np.bincount(groups))
    assert len(model.residuals_) == 12
    assert "row of a new group" in model.summary()


def test_the_guarantee_follows_the_folds():
    assert cross_coverage(np.full(10, 10), 0.9) == pytest.approx(0.8 - 0.9 / 11)
    assert cross_coverage(np.array([11] + [10] * 9), 0.9) == pytest.approx(0.8 - 16.2 / 111)
    assert cross_coverage(np.full(5, 200), 0.95) == pytest.approx(0.9 - 1.52 / 201)
    assert cross_coverage(np.full(5, 200), 0.5) == 0
    assert "at least 71.8%" in CrossConformalRegressor(Line()).fit(*linear(100)).summary()
    summary = CrossConformalRegressor(Line(), cv=50).fit(*linear(20)).summary()
    assert summary.startswith("Jackknife+ on 20 rows")
    assert "at least 80.0%" in summary


def test_levels_nest_and_only_one_out_of_reach_is_infinite():
    X, y = linear(30)
    with pytest.warns(InfiniteIntervalWarning, match="99"):
        model = CrossConformalRegressor(Line(), [0.5, 0.9, 0.99]).fit(X, y)
    with pytest.warns(InfiniteIntervalWarning):
        bounds = model.predict_interval(X)
    assert np.isfinite(bounds[..., :2]).all()
    assert np.isinf(bounds[..., 2]).all()
    assert (np.diff(np.hstack([bounds[:, 0, ::-1], bounds[:, 1]])) >= 0).all()
    np.testing.assert_array_equal(model.predict_interval(X, 0.9), bounds[..., 1])
    assert "it needs 99 rows" in model.summary()


def test_a_tied_target_is_inside():
    class Constant(Line):
        def predict(self, X):
            return np.full(len(X), 0.2)

    X, y = linear(20)[0], np.full(20, 0.9)
    assert coverage(y, CrossConformalRegressor(Constant()).fit(X, y).predict_interval(X)) == 1


def test_memory_is_far_below_the_matrix():
    X, y = linear(5000)
    model = CrossConformalRegressor(Line()).fit(X, y)
    tracemalloc.start()
    model.predict_interval(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * 5000 * 8 / 20


def test_batches_of_new_rows_change_nothing(monkeypatch):
    X, y = linear(50)
    model = CrossConformalRegressor(Line(), [0.8, 0.9]).fit(X, y)
    whole = model.predict_interval(X)
    monkeypatch.setattr(_cross_conformal, "_PREDICTIONS_AT_ONCE", 70)
    np.testing.assert_allclose(model.predict_interval(X), whole, rtol=1e-12)
    X[33] = np.nan
    with pytest.raises(ValueError, match="row 33"):
        model.predict_interval(X)


def test_the_seed_alone_decides():
    X, y = linear(60)
    model = CrossConformalRegressor(ExtraTreeRegressor(), random_state=0)
    bounds = model.fit(X, y).predict_interval(X)
    with parallel_config(backend="threading"):
        np.testing.assert_array_equal(clone(model).set_params(n_jobs=2).fit(X, y).predict_interval(X), bounds)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_interval(X), bounds)
    assert (clone(model).set_params(random_state=1).fit(X, y).folds_ != model.folds_).any()


@pytest.mark.parametrize("estimator", [None, table_pipeline(Ridge(), standardise=True)])
def test_frames_with_text_weights_and_bounds(estimator):
    X, y = linear(40)
    frame = pd.DataFrame({"x": X[:, 0], "town": ["a", "b", None, "c"] * 10}, index=np.arange(40)[::-1])
    model = CrossConformalRegressor(estimator, cv=2, random_state=0, target_bounds=(0, None))
    bounds = model.fit(frame, np.abs(y), sample_weight=np.arange(40.0)).predict_interval(frame)
    assert bounds.min() == 0
    assert np.isfinite(bounds).all()


@pytest.mark.parametrize(
    ("options", "arguments", "reason"),
    [
        ({"cv": StratifiedKFold(3)}, {}, "without reading X or y"),
        ({"cv": GroupKFold(3)}, {}, "groups"),
        ({"cv": TimeSeriesSplit(3)}, {}, "exactly once"),
        ({"cv": ShuffleSplit(3, random_state=0)}, {}, "exactly once"),
        ({"cv": RepeatedKFold(random_state=0)}, {}, "exactly once"),
        ({"cv": PredefinedSplit([0] * 30)}, {}, "exactly once"),
        ({"cv": 1}, {}, "2 or more"),
        ({"cv": "loo"}, {}, "jackknife"),
        ({"confidence_level": 0.4}, {}, "0.5 or more"),
        ({"estimator": FrozenEstimator(Line().fit(*linear(9)))}, {}, "frozen"),
        ({}, {"strata": [0] * 30}, "not within a stratum"),
        ({}, {"likelihood_ratio": [1] * 30}, "shifted"),
        ({}, {"groups": [0] * 30}, "two or more groups"),
    ],
)
def test_what_has_no_guarantee_is_refused(options, arguments, reason):
    with pytest.raises(ValueError, match=reason):
        CrossConformalRegressor(Line()).set_params(**options).fit(*linear(30), **arguments)


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_scikit_learn_estimator():
    reason = "A weight trains the model; a repeated row would also calibrate twice."
    excused = {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}
    check_estimator(CrossConformalRegressor(Ridge(), cv=3), expected_failed_checks=excused)


def test_a_sorted_table_is_as_good_as_a_shuffled_one():
    rng = np.random.default_rng(0)
    shops = np.repeat(np.arange(100), 10)
    table, y = (
        pd.DataFrame({"shop": shops.astype(str)}),
        10 * rng.normal(size=100)[shops] + rng.normal(size=1000),
    )
    model = CrossConformalRegressor(table_pipeline(Ridge()), cv=3, random_state=0).fit(table, y)
    assert np.diff(model.predict_interval(table)).mean() < 5  # 3.3 if the shops were known, 33 if not


def test_a_row_more_does_not_cost_the_guarantee():
    X, y = linear(31)
    equal, unequal = (
        CrossConformalRegressor(Line(), cv=cv, random_state=0).fit(X, y) for cv in (10, KFold(10))
    )
    assert (len(equal.residuals_), len(unequal.residuals_)) == (30, 31)
    assert [model.guaranteed_coverage() for model in (equal, unequal)] == pytest.approx(
        [0.739, 0.405], abs=1e-3
    )
