"""New labels take the place of the calibration rows, and everything follows."""

from copy import deepcopy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression, Ridge
from support import SHAPES, assert_follows_coverage_law, curved_data

from tightsplit import (
    ConformalClassifier,
    ConformalRegressor,
    CrossConformalRegressor,
    InfiniteIntervalWarning,
    InputError,
    OnlineConformalRegressor,
    load,
    metrics,
    save,
)
from tightsplit.audit import audit_model
from tightsplit.report import fit_page

X, Y = curved_data(400)


def drifted(n, seed):
    X, y = curved_data(n, seed)
    return X, y + np.random.default_rng([seed, 1]).normal(1, 1, n)


@pytest.fixture(scope="module")
def fitted():
    return ConformalRegressor(Ridge(), random_state=0).fit(X, Y)


@pytest.mark.parametrize("shape", SHAPES)
def test_its_own_calibration_rows_change_nothing(shape):
    model = ConformalRegressor(Ridge(), interval_shape=shape, random_state=0).fit(X, Y)
    bounds, quantiles, rows = (
        model.predict_interval(X),
        model.predict_quantiles(X, 0.7),
        model.plan_.calibration_indices,
    )
    assert model.recalibrate(X[rows], Y[rows]) is model
    assert_array_equal(model.predict_interval(X), bounds)
    assert_array_equal(model.predict_quantiles(X, 0.7), quantiles)


def test_coverage_after_drift_is_exact_again(fitted):
    model, hits = deepcopy(fitted), []
    for seed in range(1, 61):
        rows, y = drifted(599, seed)
        hits.append(
            metrics.covered(y[99:], model.recalibrate(rows[:99], y[:99]).predict_interval(rows[99:])).sum()
        )
    assert_follows_coverage_law(hits, 500, [90] * 60, [100] * 60)
    assert metrics.coverage(y, fitted.predict_interval(rows)) < 0.8


def test_the_model_and_shape_stay_and_all_else_follows(fitted, tmp_path):
    model, (rows, y) = deepcopy(fitted), drifted(999, 1)
    kept = model.estimator_, model.shape_
    model.recalibrate(rows, y)
    assert (model.estimator_, model.shape_, model.interval_shape_) == (*kept, "recentred")
    assert model.guarantee_ == model.plan_.promise
    assert_allclose(model.guarantee_.coverage_range(), (0.884, 0.915), atol=1e-3)
    assert "Calibrate on 999 newly labelled rows" in model.summary()
    assert np.sum(y <= model.predict_quantiles(rows, 0.8) + 1e-9) == 800
    audit = audit_model(model, *drifted(500, 2))
    assert (audit.passed, audit.counts[0].placements) == (True, 1000)
    assert "on the 999 calibration rows" in fit_page(model, rows, y).to_html()
    save(model, tmp_path / "m")
    assert load(tmp_path / "m").summary() == model.summary()
    assert_array_equal(load(tmp_path / "m").predict_interval(X), model.predict_interval(X))


def test_training_rows_are_refused_and_nothing_is_lost(fitted, tmp_path):
    save(fitted, tmp_path / "m")
    rows, y = drifted(400, 1)
    for model in (deepcopy(fitted), load(tmp_path / "m")):
        with pytest.raises(InputError, match=r"trained on about [34]\d% of these rows"):
            model.recalibrate(np.vstack([X, rows]), np.append(Y, y))
        with pytest.raises(InputError, match="target is missing"):
            model.recalibrate(rows, np.nan * y)
        assert model.summary() == fitted.summary()


def test_too_few_rows_give_infinite_bounds(fitted):
    with pytest.warns(InfiniteIntervalWarning):
        model = deepcopy(fitted).recalibrate(*drifted(8, 1))
    assert not model.guarantee_.is_finite()


@pytest.mark.parametrize("name", ["strata", "groups"])
def test_strata_and_groups_cannot_be_forgotten(name):
    labels = np.arange(400) % (2 if name == "strata" else 50)
    model = ConformalRegressor(Ridge(), interval_shape="absolute", random_state=0).fit(X, Y, **{name: labels})
    with pytest.raises(InputError, match=f"calibrated with {name}"):
        model.recalibrate(*drifted(400, 1))
    if name == "groups":
        with pytest.warns(UserWarning, match="groups that trained the model"):
            model.recalibrate(*drifted(400, 1), groups=labels)
    model.recalibrate(*drifted(400, 1), **{name: labels + 100})
    assert model.guarantee_.sizes == ((200, 200) if name == "strata" else (50,))
    assert audit_model(model).passed


def test_new_labels_replace_the_weights_of_a_shift():
    model = ConformalRegressor(Ridge(), interval_shape="absolute", random_state=0).fit(
        X, Y, deployment_X=X + 0.2
    )
    assert not model.recalibrate(*drifted(99, 1)).guarantee_.shifted
    assert np.ptp(np.diff(model.predict_interval(X))) < 1e-9


def test_a_class_that_is_new_joins_the_sets():
    model = ConformalClassifier(LogisticRegression(), random_state=0).fit(X, np.where(Y > 3, "high", "low"))
    rows, y = drifted(299, 1)
    labels = np.select([y > 7, y > 3], ["extreme", "high"], "low")
    model.recalibrate(rows, labels)
    assert model.classes_.tolist() == ["extreme", "high", "low"]
    assert model.covers(rows, labels, [0.9]).sum() >= 270


def test_an_online_model_starts_afresh_and_cv_plus_refuses():
    model = OnlineConformalRegressor(Ridge(), random_state=0).fit(X[:200], Y[:200]).update(X[200:], Y[200:])
    rows, y = drifted(99, 1)
    model.recalibrate(rows, y)
    assert model.calibration_.n_seen == 0
    assert metrics.covered(y, model.predict_interval(rows)).sum() == 90
    with pytest.raises(InputError, match="Fit it again"):
        CrossConformalRegressor(Ridge(), cv=2).fit(X, Y).recalibrate(rows, y)


def test_training_rows_are_known_however_they_were_stored_since():
    days = pd.date_range("2024-01-01", periods=400, freq="7h", tz="Europe/Paris")
    table = pd.DataFrame({"size": X[:, 0], "day": days, "zone": pd.Categorical(np.arange(400) % 3)})
    model = ConformalRegressor(split=0.8, interval_shape="absolute", random_state=0).fit(table, Y)
    for stored in (table.astype({"day": str, "zone": str}), pl.from_pandas(table.astype({"zone": int}))):
        with pytest.raises(InputError, match="was trained on"):
            model.recalibrate(stored, Y.round(3))
    model.recalibrate(table, Y + np.random.default_rng(0).normal(size=400))  # the same rows, measured again
