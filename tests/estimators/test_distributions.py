"""Predictions, intervals, one-sided bounds, quantiles and probabilities all come from one distribution."""

import io
import sys
from functools import cache
from zipfile import ZipFile

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats
from sklearn.linear_model import QuantileRegressor, Ridge
from support import STANDARD_ERRORS, assert_follows_coverage_law, curved_data

from tightsplit import ConformalClassifier, ConformalRegressor, conformal_rank, metrics
from tightsplit.core import _progress
from tightsplit.io import load, save
from tightsplit.shapes import IntervalShape, QuantileModels

TARGETS = {
    "counts": lambda rng, x: rng.poisson(0.25 * np.exp(x)).astype(float),
    "ratings": lambda rng, x: np.clip(np.round(3.6 + x + rng.normal(size=len(x))), 1, 5),
    "claims": lambda rng, x: (rng.random(len(x)) < 0.3 + x / 6) * rng.gamma(2, 500, len(x)),
    "capped": lambda rng, x: np.minimum(x + rng.normal(size=len(x)) / 2, 0.7),
    "fanning": lambda rng, x: 5 * x + (1.6 + x) * rng.normal(size=len(x)),
    "second mode": lambda rng, x: x + rng.normal(size=len(x)) / 10 + 5 * (rng.random(len(x)) < 0.3 * (x > 0)),
}
PILES = {"counts": 0, "ratings": 4, "claims": 0, "capped": np.nextafter(0.7, 0)}


def table(kind, n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1.5, 1.5, (n, 2))
    return X, TARGETS[kind](rng, X[:, 0])


@cache
def fitted(kind, shape="auto", **options):
    return ConformalRegressor(Ridge(), interval_shape=shape, split=0.4, random_state=0, **options).fit(
        *table(kind, 3000)
    )


def chance_error(chance, *sizes):
    return STANDARD_ERRORS * np.sqrt(chance * (1 - chance) * sum(1 / size for size in sizes))


@pytest.mark.parametrize("shape", ["auto", "absolute"])
@pytest.mark.parametrize("kind", PILES)
def test_probabilities_count_a_point_mass(kind, shape):
    model, (X, y) = fitted(kind, shape), table(kind, 20_000, seed=1)
    truth = np.mean(y <= PILES[kind])
    assert model.predict_cdf(X, PILES[kind]).mean() == pytest.approx(
        truth, abs=chance_error(truth, 1800, 20_000)
    )


def test_the_chance_of_no_claim_follows_the_row_though_its_size_does_not():
    X, _ = table("claims", 2000, seed=1)
    truth = 0.7 - X[:, 0] / 6
    chances = fitted("claims").predict_cdf(X, [[-1, 0, 1, 500, 1e6]])
    assert np.abs(chances[:, 1] - truth).mean() < 0.5 * np.abs(truth.mean() - truth).mean()
    assert (np.diff(chances, axis=1) >= 0).all()


def test_the_chance_of_no_count_follows_the_row_and_is_flat_between_counts():
    model, (X, _) = fitted("counts"), table("counts", 2000, seed=1)
    truth = stats.poisson.cdf(0, 0.25 * np.exp(X[:, 0]))
    below, at, between = model.predict_cdf(X, [[-0.01, 0, 0.99]]).T
    assert np.abs(at - truth).mean() < 0.4 * np.abs(truth.mean() - truth).mean()
    assert_array_equal(between, at)
    assert not below.any()


@pytest.mark.parametrize("kind", TARGETS)
def test_means_add_up_to_the_total(kind):
    X, y = table(kind, 20_000, seed=1)
    error = STANDARD_ERRORS * y.std() * np.sqrt(1 / 1800 + 1 / 20_000)
    assert fitted(kind).predict_mean(X).mean() == pytest.approx(y.mean(), abs=error)


@pytest.mark.parametrize(("kind", "least", "greatest"), [("counts", 0, np.inf), ("ratings", 1, 5)])
def test_bounds_and_quantiles_are_values_that_the_target_can_take(kind, least, greatest):
    model, (X, y) = fitted(kind), table(kind, 20_000, seed=1)
    bounds, quantiles = (
        model.predict_interval(X, [0.5, 0.9, 0.99]),
        model.predict_quantiles(X, [0.1, 0.49, 0.5, 0.9]),
    )
    for values in (bounds, quantiles):
        assert_array_equal(values, np.clip(np.round(values), least, greatest))
    assert (np.diff(quantiles, axis=1) >= 0).all()
    assert metrics.coverage(y, bounds[:, :, 1]) == pytest.approx(0.9, abs=chance_error(0.9, 1800, 20_000))
    assert metrics.mean_width(bounds[:, :, 1]) < 0.7 * metrics.mean_width(
        fitted(kind, "absolute").predict_interval(X)
    )
    assert f"the bounds are whole numbers and at least {least}" in model.summary()


@pytest.mark.parametrize("options", [{}, {"lower_tail_share": 0}, {"lower_tail_share": 1}])
@pytest.mark.parametrize("kind", ["ratings", "capped"])
def test_rounding_and_limits_keep_the_exact_law_of_coverage(kind, options):
    model = ConformalRegressor(Ridge(), 0.7, random_state=0, **options).fit(*table(kind, 400))
    hits = []
    for seed in range(1, 151):
        X, y = table(kind, 129, seed)
        hits.append(model.recalibrate(X[:29], y[:29]).covers(X[29:], y[29:], [0.7]).sum())
    assert_follows_coverage_law(hits, 100, [conformal_rank(29, 0.7)] * 150, 30)


def test_targets_off_the_lattice_are_counted():
    model = ConformalRegressor(Ridge(), random_state=0).fit(*table("ratings", 400))
    X, y = table("ratings", 22_000, seed=1)
    y = np.clip(y + np.random.default_rng(0).uniform(-0.5, 0.5, len(y)), 1, 5)
    bounds = model.recalibrate(X[:2000], y[:2000]).predict_interval(X[2000:])
    assert metrics.coverage(y[2000:], bounds) == pytest.approx(0.9, abs=chance_error(0.9, 2000, 20_000))


def test_recalibration_lifts_a_cap_that_has_moved_and_concedes_a_row_for_it():
    model = ConformalRegressor(Ridge(), random_state=0).fit(*table("capped", 400))
    X, y = table("capped", 22_000, seed=1)
    assert "at most 0.7" in model.summary()
    bounds = model.recalibrate(X[:2000], y[:2000] + 0.2).predict_interval(X[2000:])
    assert "at most 0.7" not in model.summary()
    assert np.isinf(model.calibration_.scores).sum() == 1
    assert metrics.coverage(y[2000:] + 0.2, bounds) == pytest.approx(0.9, abs=chance_error(0.9, 2000, 20_000))


@pytest.mark.parametrize("share", [0, 1])
def test_a_one_sided_bound_follows_the_row(share):
    model, (X, y) = fitted("fanning", lower_tail_share=share), table("fanning", 20_000, seed=1)
    bounds, hard = model.predict_interval(X), X[:, 0] > 0.9
    assert np.isinf(bounds[:, share]).all()
    assert metrics.coverage(y[hard], bounds[hard]) == pytest.approx(
        0.9, abs=chance_error(0.9, 1200 / 5, 1800) / 2
    )
    constant = fitted("fanning", "asymmetric", lower_tail_share=share).predict_interval(X)
    assert metrics.coverage(y[hard], constant[hard]) < 0.8


def test_quantiles_reach_across_to_a_second_mode_only_where_there_is_one():
    model, X = fitted("second mode"), np.array([[-1.0, 0], [1.0, 0]])
    errors = model.predict_quantiles(X, [0.3, 0.9]) - X[:, :1]
    assert errors == pytest.approx(np.array([[0, 0], [0, 5]]), abs=0.6)


class Relative(IntervalShape):
    learns = False

    def score(self, X, prediction, y):
        return np.abs(y - prediction) / (1.6 + X[:, 0])

    def invert(self, X, prediction, thresholds):
        return prediction - thresholds.upper * (1.6 + X[:, 0]), prediction + thresholds.upper * (
            1.6 + X[:, 0]
        )


@pytest.mark.parametrize(
    "shape", [Relative(), QuantileModels(*(QuantileRegressor(quantile=q, alpha=0) for q in (0.05, 0.95)))]
)
def test_quantiles_and_probabilities_follow_any_shape(shape):
    model = ConformalRegressor(Ridge(), interval_shape=shape, split=0.4, random_state=0).fit(
        *table("fanning", 3000)
    )
    X, y = table("fanning", 20_000, seed=1)
    levels = np.array([0.05, 0.4, 0.6, 0.95])
    quantiles = model.predict_quantiles(X, levels.tolist())
    assert (np.diff(quantiles, axis=1) >= 0).all()
    assert np.polyfit(1.6 + X[:, 0], quantiles[:, -1] - quantiles[:, 0], 1)[0] == pytest.approx(
        3.29, rel=0.15
    )
    assert (
        np.abs((y[:, None] <= quantiles).mean(axis=0) - levels) < chance_error(levels, 1800, 20_000)
    ).all()
    assert model.predict_cdf(X, quantiles[:, [0, -1]]).mean(axis=0) == pytest.approx(
        [0.05, 0.95], abs=2 / 1800
    )


def test_our_own_prediction_is_the_centre_and_a_users_stays_theirs():
    (X, y), (new, truth) = curved_data(600), curved_data(2000, seed=1)
    ours = ConformalRegressor(target_bounds=(y.min(), y.max()), random_state=0).fit(X, y)
    prediction, (lower, upper) = ours.predict(new), ours.predict_interval(new).T
    assert np.abs(truth - prediction).mean() < np.abs(truth - ours.estimator_.predict(new)).mean()
    assert ((lower <= prediction) & (prediction <= upper)).all()
    assert np.isin(prediction[(prediction == lower) | (prediction == upper)], ours.target_bounds).all()
    assert_array_equal(ours.predict_interval(new, prediction=prediction).T, [lower, upper])
    far = ours.predict(1e3 * new)
    assert y.min() <= far.min() <= far.max() <= y.max()

    theirs, freed = (
        ConformalRegressor(Ridge(), correct_prediction=wish, random_state=0).fit(X, y)
        for wish in ("auto", True)
    )
    assert_array_equal(theirs.predict(new), theirs.estimator_.predict(new))
    assert metrics.covered(theirs.predict(new), theirs.predict_interval(new)).all()
    gain = 1 - np.abs(truth - freed.predict(new)).mean() / np.abs(truth - theirs.predict(new)).mean()
    said = theirs.summary().partition("correct_prediction=True would make its errors ")[2][:2]
    assert int(said) / 100 == pytest.approx(gain, abs=0.06)
    assert metrics.mean_width(freed.predict_interval(new)) < 0.8 * metrics.mean_width(
        theirs.predict_interval(new)
    )
    assert "correct_prediction" not in freed.summary()


def test_rows_of_no_weight_do_not_move_our_prediction():
    X, y = curved_data(600)
    spoilt = np.arange(600) % 5 < 3
    model = ConformalRegressor(random_state=0).fit(X, y + 10 * spoilt, sample_weight=1.0 * ~spoilt)
    assert abs(np.median(model.predict(X) - y)) < 0.5


def test_answers_gives_all_from_one_call_of_the_model():
    calls = []
    X, y = table("fanning", 300)
    model = ConformalRegressor(lambda rows: calls.append(1) or 5 * rows[:, 0], random_state=0).fit(X, y)
    expected = (
        model.predict(X),
        model.predict_interval(X),
        model.predict_quantiles(X, 0.2),
        model.predict_mean(X),
    )
    calls.clear()
    answers = model.answers(X)
    for got, wanted in zip(
        (answers.prediction, answers.interval(0.9), answers.quantiles(0.2), answers.mean()),
        expected,
        strict=True,
    ):
        assert_array_equal(got, wanted)
    assert len(calls) == 1


@pytest.mark.parametrize("kind", [ConformalRegressor, ConformalClassifier])
def test_a_default_models_file_holds_nothing_of_scikit_learns(kind, tmp_path):
    X, y = table("ratings", 200)
    model = kind(random_state=0).fit(X, y)
    save(model, tmp_path / "m")
    with ZipFile(tmp_path / "m") as zipped:
        assert {name for name in zipped.namelist() if not name.endswith(".npy")} == {
            "tightsplit.json",
            "state.json",
        }
    assert_array_equal(load(tmp_path / "m").regions(X, [0.8]), model.regions(X, [0.8]))


@pytest.mark.parametrize("at_terminal", [False, True])
def test_progress_shows_only_on_a_terminal_and_is_wiped(at_terminal, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: at_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    ConformalRegressor(Ridge(), random_state=0).fit(*curved_data(100))
    assert ("learning the centre, 10%" in stream.getvalue()) == at_terminal
    assert stream.getvalue().endswith(" \r") == at_terminal


@pytest.mark.parametrize(("share", "seed"), [(0.002, 0), (0.02, 1), (0.05, 2), (0.1, 3)])
def test_rare_claims_give_no_absurd_answer(share, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(5, size=(4000, 4))
    y = (rng.random(4000) < share * 2 * stats.norm.cdf(X[:, 0])) * rng.lognormal(7, 1.2, 4000)
    model = ConformalRegressor(random_state=seed).fit(X[:1000], y[:1000])
    answers = model.answers(X[1000:])
    assert answers.interval(0.99).max() < 5 * y.max()
    assert 0 <= answers.mean().mean() < 3 * max(y.mean(), y[:1000].mean())
    assert answers.prediction.max() < 0.5 * np.median(y[y > 0])
    assert "100% shorter" not in model.summary()


def test_a_floor_that_no_target_lies_on_has_no_chance():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2))
    y = np.exp(X[:, 0] + 1.5 * rng.normal(size=1000))
    model = ConformalRegressor(Ridge(), interval_shape="scaled", random_state=0).fit(X, y)
    assert model.predict_interval(X).min() == 0
    assert model.predict_cdf(X, 0).mean() < 0.01


def test_a_constant_target_is_certain():
    X, _ = table("counts", 200)
    model = ConformalRegressor(random_state=0).fit(X, np.full(200, 7.3))
    assert model.interval_shape_ == "absolute"
    assert (model.predict(X) == 7.3).all()
    assert (model.predict_cdf(X, [[7.29, 7.3]]) == [0, 1]).all()


def test_recalibration_drops_a_step_that_the_new_targets_break():
    model = ConformalRegressor(Ridge(), random_state=0).fit(*table("counts", 400))
    X, y = table("counts", 500, seed=1)
    assert (model.recalibrate(X, 1.1 * y).predict_interval(X) % 1).any()
