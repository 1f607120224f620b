"""Several targets."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import MultiTaskLasso, Ridge
from support import assert_follows_coverage_law

import tightsplit
from tightsplit import MultiOutputConformalRegressor, conformal_rank
from tightsplit.audit import audit_model

UNITS = np.array([1, 1000, 0.01, 5])


def paths(n, seed=0):
    """Four targets in very different units, whose errors are mostly shared."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, (X[:, :1] + rng.normal(size=(n, 1)) + 0.2 * rng.normal(size=(n, 4))) * UNITS


def exact(X):
    return X[:, :1] * UNITS


@pytest.mark.parametrize(
    "options", [{}, {"interval_shape": "asymmetric"}, {"lower_tail_share": 0}, {"lower_tail_share": 1}]
)
def test_all_targets_are_covered_at_once_as_the_law_says(options):
    hits, ranks, placements = [], [], []
    for seed in range(150):
        (X, Y), new = paths(100, seed), paths(200, seed + 1000)
        model = MultiOutputConformalRegressor(exact, 0.8, random_state=seed, **options).fit(X, Y)
        hits.append(model.covers(*new).sum())
        ranks.append(conformal_rank(model.plan_.n_calibration, 0.8))
        placements.append(model.plan_.n_calibration + 1)
    assert_follows_coverage_law(hits, 200, ranks, placements)


def test_the_box_is_clearly_smaller_than_bonferronis_in_every_target():
    (X, Y), options = paths(4000), {"interval_shape": "absolute", "random_state": 0}
    box = MultiOutputConformalRegressor(Ridge(), **options).fit(X, Y).predict_interval(X[:1])
    each = (
        MultiOutputConformalRegressor(Ridge(), 0.975, joint=False, **options)
        .fit(X, Y)
        .predict_interval(X[:1])
    )
    # The normal quantiles are about 1.83 and 2.24.
    assert np.diff(box).ravel() / np.diff(each).ravel() == pytest.approx([0.82] * 4, abs=0.08)


MODELS = {
    "a copy for each": lambda: Ridge(),
    "default": lambda: None,
    "only all at once": lambda: MultiTaskLasso(1e-4),
    "frozen": lambda: FrozenEstimator(Ridge().fit(*paths(300, seed=9))),
}


@pytest.mark.parametrize("joint", [True, False])
@pytest.mark.parametrize("kind", MODELS)
def test_every_kind_of_model_calibrates_saves_and_recalibrates(kind, joint, tmp_path):
    (X, Y), (later, truth) = paths(200), paths(299, seed=1)
    model = MultiOutputConformalRegressor(MODELS[kind](), joint=joint, random_state=0).fit(X, Y)
    assert model.predict_interval(later, [0.5, 0.9]).shape == (299, 4, 2, 2)
    assert model.predict(later).shape == (299, 4)
    assert len({each.plan_.calibration_indices.tobytes() for each in (model, *model.regressors_)}) == 1
    assert audit_model(model, later, truth).passed
    tightsplit.save(model, tmp_path / "model")
    loaded = tightsplit.load(tmp_path / "model")
    assert np.array_equal(loaded.predict_interval(later), model.predict_interval(later))
    covered = loaded.recalibrate(later, truth).covers_each(later, truth)[:, :, 0]
    assert (covered.all(axis=1).sum(keepdims=True) if joint else covered.sum(axis=0)).tolist() == [270] * (
        1 if joint else 4
    )
    assert ("at once." if joint else "by itself;") in loaded.summary()


def test_calibration_rows_choose_nothing():
    X, Y = paths(400)
    first = MultiOutputConformalRegressor(Ridge(), random_state=0).fit(X, Y)
    rows = first.plan_.calibration_indices
    X[rows], Y[rows] = paths(len(rows), seed=1)
    second = clone(first).fit(X, Y)
    assert np.array_equal(second.plan_.train_indices, first.plan_.train_indices)
    assert np.array_equal(second.box_.up, first.box_.up)
    assert np.array_equal(second.predict(X), first.predict(X))


def test_predictions_alone_go_by_name_with_strata_and_a_certainty(tmp_path):
    X, Y = paths(600)
    targets, predicted = (pd.DataFrame(each, columns=list("abcd")) for each in (Y, exact(X)))
    model = MultiOutputConformalRegressor(certainty=0.9, random_state=0)
    model.fit(None, targets, prediction=predicted[list("dcba")], strata=X[:, 1] > 0)
    tightsplit.save(model, tmp_path / "model")
    covered = tightsplit.load(tmp_path / "model").covers(
        None, targets[list("badc")], prediction=predicted, strata=X[:, 1] > 0
    )
    rows = model.plan_.calibration_indices
    assert covered[rows].sum() == sum(conformal_rank(size, 0.9, 0.95) for size in model.guarantee_.sizes)
    assert model.target_names_ == list("abcd")


def test_bad_targets_are_named():
    X, Y = paths(100)
    with pytest.raises(ValueError, match=r"shape \(rows, targets\)"):
        MultiOutputConformalRegressor(Ridge()).fit(X, Y[:, 0])
    with pytest.raises(ValueError, match=r"prediction must have shape \(rows, 4\)"):
        MultiOutputConformalRegressor().fit(X, Y, prediction=Y[:, :2])
    with pytest.raises(ValueError, match="another order"):
        MultiOutputConformalRegressor().fit(X, Y, prediction=Y[:, ::-1])
    Y[7, 2] = np.nan
    with pytest.raises(ValueError, match="row 7"):
        MultiOutputConformalRegressor(Ridge()).fit(X, Y)
