import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from tightsplit import ConformalClassifier, InfiniteIntervalWarning, conformal_rank
from tightsplit.columns._hashes import row_draws
from tightsplit.estimators import table_pipeline
from tightsplit.planning import SplitChoice
from tightsplit.shapes import APS, LAC, RAPS

SCORES = ["lac", "aps", "raps"]


class Oracle(ClassifierMixin, BaseEstimator):
    """The features are the probabilities."""

    def fit(self, X, y=None):
        self.classes_ = np.arange(X.shape[1])
        return self

    def predict_proba(self, X):
        return X

    def predict(self, X):
        return X.argmax(axis=1)


def chances(n, seed=0, concentration=(1, 1, 1, 1)):
    rng = np.random.default_rng(seed)
    X = rng.dirichlet(concentration, n)
    return X, (X.cumsum(axis=1) < rng.random((n, 1))).sum(axis=1)


def calibrated(X, y, score="lac", level=0.9, per_class=False, **columns):
    frozen = FrozenEstimator(Oracle().fit(X))
    return ConformalClassifier(frozen, level, score, random_state=0, per_class=per_class).fit(X, y, **columns)


def hits(sets, y):
    return sets[np.arange(len(y)), y]


def near(share, level, n_calibration, n_test):
    """Within four standard errors of the Beta law and of the test sample, and one rank."""
    error = np.sqrt(level * (1 - level) * (1 / n_calibration + 1 / n_test))
    return abs(share - level) < 4 * error + 1 / n_calibration


@pytest.mark.parametrize("score", [LAC(), APS(), RAPS(penalty=0.2, free_classes=2)])
@given(n_classes=st.integers(1, 9), votes=st.sampled_from([1, 5, 1000]), seed=st.integers(0, 1000))
def test_scores_and_sets_equal_their_definitions_with_ties(score, n_classes, votes, seed):
    rng = np.random.default_rng(seed)
    p, draws = rng.multinomial(votes, [1 / n_classes] * n_classes, 12) / votes, rng.random((12, 1))
    expected = 1 - p
    for row, own in np.ndindex(p.shape) if score.name != "lac" else []:
        ahead = [c for c in range(n_classes) if (p[row, c], -c) > (p[row, own], -own) and p[row, c] > 0]
        penalty = 0.2 * max(len(ahead) + 1 - 2, 0) if score.name == "raps" else 0
        expected[row, own] = p[row, ahead].sum() + draws[row, 0] * p[row, own] + penalty
    scores = score.scores(p, draws)
    np.testing.assert_allclose(scores, expected, atol=1e-12)
    for shape in [(3, 1, 1), (2, 12, 1), (2, 1, n_classes)]:
        thresholds = rng.choice([*scores.ravel(), -1, np.inf], shape)
        np.testing.assert_array_equal(score.sets(p, draws, thresholds), scores <= thresholds)


@pytest.mark.parametrize("score", [*SCORES, APS(randomised=False)])
def test_exactly_k_placements_of_the_new_row_are_covered(score):
    X, y = chances(41, concentration=(3, 3, 3, 3))
    X = X * np.random.default_rng(0).uniform(0.9, 1, (41, 1))  # so that no two rows' totals tie
    covered = [
        calibrated(np.delete(X, row, 0), np.delete(y, row), score, 0.8).predict_set(X[[row]])[0, y[row]]
        for row in range(41)
    ]
    assert sum(covered) == conformal_rank(40, 0.8)


@pytest.mark.parametrize("score", SCORES)
def test_coverage_with_a_planned_split(score):
    shares, expected = [], []
    for seed in range(60):
        X, y = chances(1200, seed)
        model = ConformalClassifier(GaussianNB(), 0.8, score, random_state=seed).fit(X[:200], y[:200])
        shares.append(hits(model.predict_set(X[200:]), y[200:]).mean())
        expected.append(conformal_rank(model.plan_.n_calibration, 0.8) / (model.plan_.n_calibration + 1))
    errors = np.subtract(shares, expected)
    assert abs(errors.mean()) < 4 * errors.std() / np.sqrt(60)


def test_aps_covers_hard_rows_and_lac_has_the_smaller_sets():
    (X, y), (new, truth) = chances(5000, 0, [0.3] * 8), chances(20_000, 1, [0.3] * 8)
    lac, aps = (calibrated(X, y, score).predict_set(new) for score in ("lac", "aps"))
    raps = calibrated(X, y, RAPS(penalty=0.2)).predict_set(new)
    for rows in (new.max(axis=1) < 0.3, new.max(axis=1) > 0.6):
        assert near(hits(aps, truth)[rows].mean(), 0.9, 5000, rows.sum())
    # Rows with a long tail of unlikely classes are the ones that LAC gives up on.
    rows = np.where(new < 0.07, new, 0).sum(axis=1) > 0.15
    assert near(hits(aps, truth)[rows].mean(), 0.9, 5000, rows.sum())
    assert not near(hits(lac, truth)[rows].mean(), 0.9, 5000, rows.sum())
    assert lac.sum() < aps.sum()
    assert raps.sum(axis=1).max() < aps.sum(axis=1).max()


def test_per_class_covers_a_rare_class_that_pooling_gives_up():
    (X, y), (new, truth) = chances(20_000, 0, (5, 5, 0.5)), chances(20_000, 1, (5, 5, 0.5))
    assert hits(calibrated(X, y).predict_set(new), truth)[truth == 2].mean() < 0.3
    for score in SCORES:
        covered = hits(calibrated(X, y, score, per_class=True).predict_set(new), truth)
        for name in range(3):
            assert near(covered[truth == name].mean(), 0.9, np.sum(y == name), np.sum(truth == name))


def test_per_class_plans_enough_rows_for_the_rare_class():
    X, y = chances(1000, 0, (5, 5, 0.35))
    model = ConformalClassifier(GaussianNB(), random_state=0, per_class=True).fit(X, y)
    assert dict(model.plan_.stratum_sizes)[2] == np.sum(y[model.plan_.calibration_indices] == 2) >= 9
    assert "Each class is a stratum" in model.summary()


@pytest.mark.parametrize("per_class", [False, True])
@pytest.mark.parametrize("stratified", [False, True])
@pytest.mark.parametrize("shifted", [False, True])
def test_p_values_and_sets_equal_brute_force(per_class, stratified, shifted):
    X, y = chances(359)
    X = np.round(X, 1)
    site = np.where(X[:, 0] > 0.2, "north", "south") if stratified else np.zeros(359)
    weight = 1 + np.round(2 * X[:, 1]) * shifted

    def columns(rows):
        return {
            "strata": site[rows] if stratified else None,
            "likelihood_ratio": weight[rows] if shifted else None,
        }

    old, new = slice(299), slice(299, None)
    model = calibrated(X[old], y[old], "lac", [0.5, 0.7], per_class, **columns(old))
    scores, expected = 1 - hits(X[old], y[old]), np.empty((60, 4))
    for row, name in np.ndindex(60, 4):
        peers = weight[old] * (site[old] == site[new][row]) * ((y[old] == name) | (not per_class))
        own = weight[new][row]
        expected[row, name] = (peers @ (scores >= 1 - X[new][row, name]) + own) / (peers.sum() + own)
    p_values = model.predict_p_values(X[new], **columns(new))
    np.testing.assert_allclose(p_values, expected, atol=1e-12)
    np.testing.assert_array_equal(model.predict_set(X[new], **columns(new)), p_values[..., None] > [0.5, 0.3])
    strata = model.calibration_strata(y[old], columns(old)["strata"])
    again = model.calibration_from_scores(model.conformity_scores(X[old], y[old]), strata=strata)
    np.testing.assert_array_equal(again.scores, model.calibration_.scores)


def test_shift_weights_restore_coverage():
    (X, y), (new, truth) = chances(8000, 0, (1, 1, 1)), chances(20_000, 1, (3, 3, 3))
    ratio, new_ratio = X.prod(axis=1) ** 2, new.prod(axis=1) ** 2
    model = calibrated(X, y, likelihood_ratio=ratio)
    size = model.calibration_.effective_size
    assert near(hits(model.predict_set(new, likelihood_ratio=new_ratio), truth).mean(), 0.9, size, 20_000)
    assert not near(hits(calibrated(X, y).predict_set(new), truth).mean(), 0.9, size, 20_000)
    estimated = ConformalClassifier(GaussianNB(), random_state=0).fit(
        X[:600], y[:600], deployment_X=new[:300]
    )
    assert estimated.predict_set(new[:5]).shape == (5, 3)
    assert "count as" in estimated.summary()


def test_groups_stay_whole_and_need_one_class_each_for_per_class():
    X, y = chances(400)
    groups = np.arange(400) // 4
    plan = ConformalClassifier(GaussianNB(), random_state=0).fit(X, y, groups=groups).plan_
    assert not set(groups[plan.train_indices]) & set(groups[plan.calibration_indices])
    model = ConformalClassifier(GaussianNB(), 0.7, random_state=0, per_class=True)
    assert model.fit(X, groups % 2, groups=groups).predict_set(X).shape == (400, 2)
    with pytest.raises(ValueError, match="group that holds two classes"):
        model.fit(X, y, groups=groups)


@pytest.mark.parametrize("score", SCORES)
def test_calibration_rows_teach_nothing(score):
    X, y = chances(400)
    model = ConformalClassifier(GaussianNB(), conformity_score=score, random_state=0).fit(X, y)
    rows, (other_X, other_y) = model.plan_.calibration_indices, (X.copy(), y.copy())
    other_X[rows], other_y[rows] = chances(len(rows), 1)
    other_y[rows[0]] = -1  # even a class of their own
    other = clone(model).fit(other_X, other_y)
    np.testing.assert_array_equal(other.plan_.calibration_indices, rows)
    np.testing.assert_array_equal(other.conformity_scores(X, y), model.conformity_scores(X, y))
    np.testing.assert_array_equal(model.plan(X, y).calibration_indices, rows)


def test_the_planner_is_handed_mean_set_sizes():
    class Spy:
        def choose(self, problem):
            (self.sizes,) = problem.run_pilots([(np.arange(50), np.arange(50, 100))])
            return SplitChoice(100, "")

    X, y = chances(200)
    rows = ConformalClassifier(Oracle(), split=(spy := Spy())).plan(X, y).train_indices[50:]
    expected = [np.sum(X[rows] >= own) / 50 for own in hits(X[rows], y[rows])]
    np.testing.assert_allclose(spy.sizes, expected)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("n_trained", [1, 2])
def test_a_class_missing_from_training_is_still_covered(score, n_trained):
    X = chances(200)[0]
    y = np.array(["cat", "owl"])[np.arange(200) % n_trained]
    model = ConformalClassifier(LogisticRegression(), 0.9, score, split=0.5, random_state=0)
    y[model.plan(X, y).calibration_indices[:30]] = "dog"
    model.fit(X, y)
    assert model.classes_.tolist() == ["cat", "dog", "owl"][: n_trained + 1]
    assert not model.predict_proba(X)[:, 1].any()
    assert model.predict_set(X)[:, 1].all()
    assert "no row of 'dog'" in model.summary()
    assert model.conformity_scores(X[:1], ["eel"]) == np.inf


def test_a_class_without_calibration_rows_is_never_ruled_out():
    X, y = chances(300)
    model = calibrated(X[y < 3], y[y < 3], per_class=False)
    assert model.classes_.tolist() == [0, 1, 2, 3]
    assert model.plan_.n_train == 0
    with pytest.warns(InfiniteIntervalWarning, match="3"):
        sets = calibrated(X[y < 3], y[y < 3], per_class=True).predict_set(X)
    assert sets.all(axis=0).tolist() == [False, False, False, True]


@pytest.mark.parametrize("score", ["aps", "raps"])
def test_a_row_gets_the_same_set_in_any_batch(score):
    X, y = chances(500)
    model = ConformalClassifier(DecisionTreeClassifier(max_depth=2), 0.6, score, random_state=0).fit(X, y)
    sets = model.predict_set(X)
    np.testing.assert_array_equal(model.predict_set(X[::-1]), sets[::-1])
    np.testing.assert_array_equal([model.predict_set(row[None])[0] for row in X[:50]], sets[:50])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_set(X), sets)
    np.testing.assert_array_equal(clone(model).fit(X, y).predict_set(X), sets)
    assert len(np.unique(model.conformity_scores(X, y))) == 500  # four leaves, yet no ties


def test_draws_are_uniform_and_ignore_the_container():
    X = np.indices((40, 30, 4)).reshape(3, -1).T
    draws = row_draws(X, 1)
    assert 0.001 < stats.kstest(draws, "uniform").pvalue < 0.999
    assert abs(np.corrcoef(draws, row_draws(X, 2))[0, 1]) < 4 / np.sqrt(len(X))
    containers = [
        np.float32,
        np.ndarray.tolist,
        sparse.csr_array,
        sparse.coo_matrix,
        pd.DataFrame,
        pl.DataFrame,
    ]
    for container in [*containers, lambda X: pd.DataFrame(X).astype("Int64")]:
        np.testing.assert_array_equal(row_draws(container(X), 1), draws)
    frame = pd.DataFrame({"n": [1, 2, None], "text": ["a", None, "é"], "flag": [True, None, False]})
    one_by_one = [row_draws(pd.DataFrame([row]), 1)[0] for row in frame.to_dict("records")]
    np.testing.assert_array_equal(row_draws(frame, 1), one_by_one)
    words = [["a"], ["a", "b", "c"], ["b", "a"]]
    np.testing.assert_array_equal(row_draws(words, 1), [row_draws([row], 1)[0] for row in words])


@pytest.mark.parametrize("estimator", [None, table_pipeline(RidgeClassifier(), standardise=True)])
def test_frames_with_text_and_text_labels(estimator):
    X, codes = chances(120, concentration=(0.2, 0.2, 0.2))
    frame = pd.DataFrame(
        {"x": X[:, 0], "hint": np.array(["a", "b", None])[codes]}, index=np.arange(120)[::-1]
    )
    y = pd.Series(np.array(["owl", "cat", "dog"])[codes], dtype="category")
    model = ConformalClassifier(estimator, [0.8, 0.9], "aps", split=0.7, random_state=0).fit(frame, y)
    sets = model.predict_set(frame)
    assert model.classes_.tolist() == ["cat", "dog", "owl"]
    assert (model.predict(frame) == y).all()
    assert (sets[..., 0] <= sets[..., 1]).all()
    np.testing.assert_array_equal(model.predict_set(frame, 0.9), sets[..., 1])
    np.testing.assert_array_equal(model.predict_set(frame.assign(note="new").iloc[:, ::-1]), sets)


def test_documents_in_a_list():
    documents = [f"{'good' if i % 2 else 'bad'} film number n{i}" for i in range(100)]
    pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
    model = ConformalClassifier(pipeline, 0.7, "raps", random_state=0).fit(documents, [False, True] * 50)
    assert model.predict_set(documents).sum(axis=0).min() > 20
    assert model.classes_.tolist() == [False, True]


@pytest.mark.parametrize(
    ("options", "y", "reason"),
    [
        ({}, ["a", None] * 10, "missing in row 1"),
        ({}, ["a", np.nan] * 10, "missing in row 1"),
        ({}, ["1", 1] * 10, "mix text and numbers"),
        ({}, np.linspace(0, 1, 20), "continuous"),
        ({"conformity_score": "top"}, [0, 1] * 10, "conformity_score"),
        ({"estimator": Ridge()}, [0, 1] * 10, "cannot rank classes"),
        (
            {"estimator": FrozenEstimator(Oracle().fit(np.eye(4)))},
            ["0", "1"] * 10,
            "knows none of these labels",
        ),
    ],
)
def test_bad_input_is_named(options, y, reason):
    with pytest.raises(ValueError, match=reason):
        ConformalClassifier(GaussianNB()).set_params(**options).fit(chances(20)[0], y)


def test_bad_new_rows_are_named():
    X, y = chances(400)
    with pytest.raises(ValueError, match="Give strata"):
        calibrated(X, y, per_class=True).predict_set(X, strata=y)
    model = calibrated(X, y)
    X[7, 2] = np.nan
    with pytest.raises(ValueError, match="in row 7"):
        model.predict_set(X)
    with pytest.raises(ValueError, match="penalty"):
        RAPS(penalty=-1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", [{}, {"conformity_score": "aps", "per_class": True}])
def test_it_is_a_scikit_learn_estimator(options):
    reason = "A weight trains the model; a repeated row would also calibrate twice."
    excused = {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}
    check_estimator(ConformalClassifier(LogisticRegression(), **options), expected_failed_checks=excused)
