"""A level for this one model, and within overlapping subgroups."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from support import assert_mean_below, assert_mean_within, calibrated_on, curved_data, linear_data

import tightsplit
from tightsplit import ConformalClassifier, ConformalRegressor, InfiniteIntervalWarning, conformal_rank
from tightsplit.audit import audit_model


def people(n, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"smoker": rng.random(n) < 0.3, "region": rng.choice(list("abcd"), n, p=[0.5, 0.3, 0.195, 0.005])}
    )
    return X, rng.normal(size=n) * (1 + 3 * X["smoker"] + 2 * (X["region"] == "b")).to_numpy()


def test_certainty_takes_its_rank_and_says_so():
    model = calibrated_on(np.arange(1.0, 101), certainty=0.9)
    assert model.predict_interval([[0.0]])[0] == pytest.approx([-95, 95])
    assert (
        "With 90% certainty, this one model's coverage is at least 90%. On average it is 94.1%."
        in model.summary()
    )
    assert [(count.covered, count.verdict) for count in audit_model(model).counts] == [(95, "exact")]
    with pytest.warns(InfiniteIntervalWarning, match="22 calibration rows are needed"):
        calibrated_on(np.arange(1.0, 22), certainty=0.9)


@pytest.mark.parametrize("n_rows", [300, 1000, 20_000])
def test_the_planner_prices_the_certain_rank(n_rows):
    X, y = linear_data(n_rows, n_features=30)
    usual, size = (
        ConformalRegressor(Ridge(), interval_shape="absolute", certainty=certainty, random_state=0)
        .plan(X, y)
        .n_calibration
        for certainty in (None, 0.9)
    )
    assert size > usual
    misses = [n + 1 - conformal_rank(n, 0.9, 0.9) for n in (size - 1, size)]
    assert misses[0] < misses[1] or size == n_rows // 2


@pytest.mark.parametrize("options", [{}, {"lower_tail_share": "auto"}, {"lower_tail_share": 0.1}])
def test_learned_shapes_keep_the_certainty_through_a_file_and_new_labels(options, tmp_path):
    model = ConformalRegressor(Ridge(), certainty=0.9, random_state=0, **options).fit(*curved_data(500))
    assert np.isfinite(model.predict_interval(curved_data(5)[0])).all()
    tightsplit.save(model, tmp_path / "model")
    X, y = curved_data(1000, seed=1)
    assert tightsplit.load(tmp_path / "model").recalibrate(X, y).covers(X, y).sum() in (913, 914)


@pytest.mark.parametrize(
    ("options", "fit", "message"),
    [
        ({"certainty": 0.9}, {"groups": np.arange(200) // 2}, "certainty needs independent rows"),
        ({"certainty": 0.9}, {"likelihood_ratio": np.ones(200)}, "certainty needs independent rows"),
        ({"certainty": 0.9, "split": "chronological"}, {}, "certainty needs independent rows"),
        ({"certainty": 0.9, "coverage_tolerance": 0.05}, {}, "plain rank"),
        ({"certainty": 0.1}, {}, "at least 0.5"),
        ({"certainty": 90}, {}, "certainty must be"),
        ({"certainty": 0.9}, {"subgroups": np.arange(200) % 2}, "only on average"),
        ({}, {"subgroups": np.arange(200) % 2, "groups": np.arange(200)}, "only on average"),
        ({}, {"subgroups": np.arange(200) / 7}, "holds measurements"),
        ({}, {"subgroups": np.ones((199, 2))}, "200 rows but 199"),
    ],
)
def test_refusals(options, fit, message):
    with pytest.raises(ValueError, match=message):
        ConformalRegressor(Ridge(), **options).fit(*linear_data(200), **fit)


def test_each_subgroup_is_covered_where_one_threshold_fails():
    shares, plain = [], []
    for seed in range(120):
        (M, y), (new, truth) = people(400, seed), people(300, seed + 1000)
        model = ConformalRegressor(interval_shape="absolute").fit(None, y, prediction=0 * y, subgroups=M)
        covered = model.covers(None, truth, prediction=0 * truth, subgroups=new)[:, 0]
        shares.append(
            [covered[rows].mean() for rows in (new["smoker"], ~new["smoker"], new["region"] == "b")]
        )
        plain.append(
            model.fit(None, y, prediction=0 * y)
            .covers(None, truth, prediction=0 * truth)[new["smoker"]]
            .mean()
        )
    for column in np.transpose(shares):  # each of four slopes can cover one more of about 120 rows
        assert_mean_within(column, 0.9, 0.9 + 4 / 120)
    assert_mean_below(plain, 0.8)


def test_rare_values_are_pooled_where_strata_are_infinite(tmp_path):
    M, y = people(1000)
    X, options = M.assign(smoker=M["smoker"] * 1.0), {"interval_shape": "absolute", "random_state": 0}
    model = ConformalRegressor(**options).fit(X, y, subgroups=M)
    new = pd.DataFrame({"region": ["d", "unheard of", "b"], "smoker": [False, True, True]})
    bounds = model.predict_interval(new, [0.8, 0.9], subgroups=new)
    assert np.isfinite(bounds).all()
    assert (bounds[:, 1, 0] <= bounds[:, 1, 1]).all()
    assert "region = d" in model.guarantee_.aim.subgroups.pooled
    assert "pooled, if need be with the commonest" in model.summary()
    assert model.conditions_ == ("subgroups",)
    tightsplit.save(model, tmp_path / "model")
    assert np.array_equal(
        tightsplit.load(tmp_path / "model").predict_interval(new, [0.8, 0.9], subgroups=new), bounds
    )
    assert (np.diff(model.predict_quantiles(new, [0.1, 0.49, 0.5, 0.9], subgroups=new)) >= 0).all()
    with pytest.raises(ValueError, match="both when calibrating and when predicting"):
        model.predict_interval(new)
    with pytest.raises(ValueError, match="Give the new rows' subgroups"):
        model.recalibrate(*people(100, seed=1))
    later, truth = people(600, seed=1)
    audit = audit_model(model, later, truth, subgroups=later, max_placements=60)
    assert audit.passed
    assert {"smoker", "region = b"} <= {band.segment for band in audit.coverage.bands} & {
        count.stratum for count in audit.counts
    }
    assert (
        model.recalibrate(later, truth, subgroups=later).guarantee_.aim.subgroups.own["smoker"]
        == later["smoker"].sum()
    )


def test_the_planner_makes_room_for_a_small_subgroup():
    X, y = linear_data(1000, n_features=40)
    rare = X[:, 0] > 1.85
    model = ConformalRegressor(Ridge(), interval_shape="absolute", random_state=0).fit(X, y, subgroups=rare)
    assert np.isfinite(model.predict_interval(X, subgroups=rare)).all()
    assert rare[model.plan(X, y).calibration_indices].sum() < 9


@pytest.mark.parametrize("per_class", ["auto", True])
def test_sets_cover_each_subgroups_calibration_rows(per_class):
    X, y = linear_data(1200)
    M, labels = X[:, :2] > 0, y + 3 * (X[:, 0] > 0) * np.sin(99 * X[:, 1]) > 0
    model = ConformalClassifier(LogisticRegression(), per_class=per_class, random_state=0).fit(
        X, labels, subgroups=M
    )
    rows = model.plan_.calibration_indices
    covered = model.covers(X[rows], labels[rows], subgroups=M[rows])[:, 0]
    for inside in (*M[rows].T, *~M[rows].T):
        assert 0.9 <= covered[inside].mean() <= 0.9 + 12 / inside.sum()
    with pytest.raises(ValueError, match="no p-values"):
        model.predict_p_values(X, subgroups=M)


def test_a_blank_is_a_subgroup():
    y, codes = np.arange(90.0), np.repeat([0, 1, np.nan], 30)
    model = ConformalRegressor().fit(None, y + 0.5, prediction=0 * y, subgroups=codes)
    assert model.predict_interval(None, prediction=[0, 0], subgroups=[None, 1])[:, 1] == pytest.approx(
        [87.5, 57.5]
    )
