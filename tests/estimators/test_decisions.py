"""Decisions within a bound, a level for each class, and shortlists."""

import io
import zipfile

import numpy as np
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from support import assert_mean_within, linear_data

import tightsplit
from tightsplit import (
    ConformalClassifier,
    ConformalRegressor,
    RiskControlledClassifier,
    UnmetDemandWarning,
    conformal_rank,
)
from tightsplit.audit import audit_model


def uniform_chances(n, seed):
    """True probabilities, uniform from 0 to 1, so that every metric of a threshold has a formula."""
    rng = np.random.default_rng(seed)
    chances = rng.random(n)
    return chances, (rng.random(n) < chances).astype(int)


def frauds(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    return X, np.where(rng.random(n) < expit(3 * X[:, 0] - 3), "fraud", "ok")


BOUNDS = {
    "min_precision": (0.8, lambda t: (1 + t) / 2 < 0.8),
    "min_recall": (0.8, lambda t: 1 - t**2 < 0.8),
    "max_false_positive_rate": (0.2, lambda t: (1 - t) ** 2 > 0.2),
    "min_accuracy": (0.9, lambda t: (1 + t) / 2 < 0.9),
}


@pytest.mark.filterwarnings("ignore", category=UnmetDemandWarning)
@pytest.mark.parametrize("name", BOUNDS)
def test_the_bound_is_broken_about_as_often_as_allowed(name):
    (value, is_broken), broken = BOUNDS[name], []
    for seed in range(250):
        chances, y = uniform_chances(1000, seed)
        model = RiskControlledClassifier(**{name: value}, certainty=0.7, random_state=seed)
        broken.append(is_broken(model.fit(None, y, probabilities=chances).threshold_))
    # Whole counts and the steps of a walk cost up to half of the chance that is allowed.
    assert_mean_within(broken, 0.15, 0.3)


def test_recall_takes_the_certain_rank_among_the_positives():
    chances, y = uniform_chances(400, 0)
    model = RiskControlledClassifier(min_recall=0.9).fit(None, y, probabilities=chances)
    assert model.plan_.n_calibration == 400
    assert model.predict(None, probabilities=chances)[y == 1].sum() == conformal_rank(int(y.sum()), 0.9, 0.9)


def test_tied_scores_stay_on_the_safe_side():
    chances, y = np.repeat([0.1, 0.5, 0.9], 200), np.tile([0, 0, 0, 1], 150)
    for options, flagged in (({"min_recall": 0.5}, [0, 1, 1]), ({"max_false_positive_rate": 0.5}, [0, 0, 1])):
        model = RiskControlledClassifier(**options).fit(None, y, probabilities=chances)
        assert model.predict(None, probabilities=[0.1, 0.5, 0.9]).tolist() == flagged


def test_calibration_rows_choose_nothing_but_the_threshold():
    X, y = frauds(1500)
    first = RiskControlledClassifier(LogisticRegression(), min_precision=0.7, random_state=0).fit(X, y)
    rows = first.plan_.calibration_indices
    X[rows], y[rows] = frauds(len(rows), seed=1)
    second = clone(first).fit(X, y)
    assert np.array_equal(second.plan_.train_indices, first.plan_.train_indices)
    assert np.array_equal(second.curve_.hits, first.curve_.hits)
    assert np.array_equal(second.estimator_.coef_, first.estimator_.coef_)
    assert first.positive_class_ == "fraud"
    assert np.array_equal(first.plan(X, y).train_indices, first.plan_.train_indices)


def test_an_unmet_demand_says_what_would_do_and_that_is_true():
    chances, y = uniform_chances(300, 0)
    with pytest.warns(UnmetDemandWarning, match="allow a precision of about .* it would take about"):
        model = RiskControlledClassifier(min_precision=0.96, random_state=0).fit(
            None, y, probabilities=chances
        )
    promise = model.guarantee_
    assert not promise.met
    assert not model.predict(None, probabilities=[1.0]).any()
    assert (
        model.set_params(min_precision=promise.attainable)
        .recalibrate(None, y, probabilities=chances)
        .guarantee_.met
    )
    assert 0.75 < promise.attainable < 0.96 < 1 - 1 / promise.rows_needed


def test_a_hopeless_demand_does_not_ask_for_more_rows():
    chances, y = uniform_chances(3000, 0)
    with pytest.warns(UnmetDemandWarning, match="unlikely to help"):
        RiskControlledClassifier(min_precision=0.9, random_state=0).fit(
            None, y * (np.arange(3000) % 2), probabilities=chances
        )


def test_too_few_positives_flag_everything():
    y = np.arange(200) < 10
    with pytest.warns(UnmetDemandWarning, match="allow a recall of about 79%"):
        model = RiskControlledClassifier(min_recall=0.95).fit(None, y, probabilities=np.linspace(1, 0, 200))
    assert model.predict(None, probabilities=[0.0]).all()
    assert model.guarantee_.rows_needed > 45 * 20


def test_unanswered_rows_are_none_among_many_classes():
    X, y = linear_data(1500)
    labels = np.array(list("abc"))[np.digitize(y, [-1, 1])]
    model = RiskControlledClassifier(LogisticRegression(), min_accuracy=0.85, random_state=0).fit(X, labels)
    assert model.predict([[3, 3, 3], [0.4, 0.3, 0.3], [-3, -3, -3]]).tolist() == ["c", None, "a"]


@pytest.mark.parametrize(
    ("options", "fit", "message"),
    [
        ({}, {}, "just one of"),
        ({"min_recall": 0.9, "min_precision": 0.9}, {}, "just one of"),
        ({"min_recall": 90}, {}, "min_recall must be"),
        ({"min_recall": 0.9}, {"groups": np.arange(100)}, "no guarantee with groups"),
        ({"min_recall": 0.9, "split": "chronological"}, {}, "time order"),
        ({"min_recall": 0.9}, {}, "Name it with positive_class"),
        ({"min_recall": 0.9, "positive_class": "c"}, {}, "no class 'c'"),
    ],
)
def test_refusals(options, fit, message):
    labels = np.tile(["a", "b"] if "split" not in options else [0, 1], 50)
    with pytest.raises(ValueError, match=message):
        RiskControlledClassifier(LogisticRegression(), **options).fit(linear_data(100)[0], labels, **fit)


def test_decisions_are_saved_recalibrated_and_audited(tmp_path):
    model = RiskControlledClassifier(min_precision=0.7, random_state=0).fit(*frauds(1200))
    tightsplit.save(model, tmp_path / "model")
    loaded, (X, y) = tightsplit.load(tmp_path / "model"), frauds(2000, seed=1)
    assert np.array_equal(loaded.predict(X), model.predict(X))
    assert loaded.summary() == model.summary()
    assert audit_model(loaded, X, y).passed
    assert audit_model(loaded, X, y[::-1]).verdict == "failed"
    with pytest.raises(ValueError, match="trained on"):
        loaded.recalibrate(*frauds(1200))
    assert loaded.recalibrate(X, y).guarantee_.sizes == (2000,)


@pytest.mark.parametrize("certainty", [None, 0.9])
def test_each_class_gets_its_own_rank(certainty):
    chances, y = uniform_chances(1000, 0)
    levels = {1: 0.99, 0: 0.8}
    model = ConformalClassifier(confidence_level=levels, certainty=certainty).fit(
        None, y, probabilities=chances
    )
    sets = model.predict_set(None, probabilities=chances)
    for label, level in levels.items():
        assert sets[y == label, label].sum() == conformal_rank(
            int((y == label).sum()), level, certainty and 0.95
        )
    assert "99% for 1; 80% for 0" in model.summary()
    audit = audit_model(model, None, y, probabilities=chances)
    assert audit.passed
    assert {(count.stratum, count.confidence_level, count.verdict) for count in audit.counts} == {
        (1, 0.99, "exact"),
        (0, 0.8, "exact"),
    }
    assert {(band.segment, band.confidence_level) for band in audit.coverage.bands} == {
        (None, 0.8),
        (1, 0.99),
        (0, 0.8),
    }


def test_the_planner_makes_room_for_the_class_with_the_high_level(tmp_path):
    X, y = frauds(2000)
    plans = [
        ConformalClassifier(LogisticRegression(), levels, random_state=0)
        for levels in ({"fraud": 0.995, "ok": 0.8}, {"fraud": 0.8, "ok": 0.995})
    ]
    for model, label in zip(plans, ("fraud", "ok"), strict=True):
        assert dict(model.fit(X, y).plan_.stratum_sizes)[label] >= 199
    assert plans[0].plan_.n_calibration > plans[1].plan_.n_calibration
    tightsplit.save(plans[0], tmp_path / "model")
    assert np.array_equal(tightsplit.load(tmp_path / "model").predict_set(X), plans[0].predict_set(X))


@pytest.mark.parametrize(
    ("levels", "message"),
    [({"fraud": 0.9}, "no level for 'ok'"), ({"fraud": 0.9, "ok": 0.8, "Ok": 0.8}, "names 'Ok'")],
)
def test_levels_must_match_the_classes(levels, message):
    with pytest.raises(ValueError, match=message):
        ConformalClassifier(LogisticRegression(), levels).fit(*frauds(200))


def test_select_gives_the_reference_shortlist():
    y, centres, new = (
        np.array([0, 0, 0, 0, 1, 0, 1, 1, 1]),
        np.arange(1.0, 10),
        np.array([8.5, 6.5, 5.5, 2.5]),
    )
    first_two = [True, True, False, False]
    regressor = ConformalRegressor().fit(None, y, prediction=centres)
    assert regressor.select(None, above=0, false_discovery_rate=0.25, prediction=new).tolist() == first_two
    regressor.fit(None, -y, prediction=-centres)
    assert regressor.select(None, below=0, false_discovery_rate=0.25, prediction=-new).tolist() == first_two
    classifier = ConformalClassifier().fit(None, y, probabilities=centres / 10)
    assert classifier.select(None, 1, 0.25, probabilities=new / 10).tolist() == first_two


@pytest.mark.parametrize("beyond", [0.0, 0.377])
def test_the_regressors_false_discovery_rate(beyond):
    rng, shares = np.random.default_rng(0), []
    for _ in range(1200):
        centre = rng.normal(size=150)
        y = centre + rng.normal(size=150)
        model = ConformalRegressor().fit(None, y[:100], prediction=centre[:100])
        picked = model.select(None, above=beyond, false_discovery_rate=0.2, prediction=centre[100:])
        shares.append((picked & (y[100:] <= beyond)).sum() / max(picked.sum(), 1))
    # Off a round number, up to a range of rows count as wrong that are not.
    assert_mean_within(shares, *((0.188, 0.192) if beyond == 0 else (0.12, 0.2)))


def test_the_classifiers_false_discovery_rate_for_a_rare_class():
    shares = []
    for seed in range(400):
        chances = np.random.default_rng([seed, 1]).random(1500) ** 8
        y = np.random.default_rng([seed, 2]).random(1500) < chances
        model = ConformalClassifier().fit(None, y[:1000], probabilities=chances[:1000])
        picked = model.select(None, True, 0.3, probabilities=chances[1000:])
        shares.append((picked & ~y[1000:]).sum() / max(picked.sum(), 1))
    assert np.isfinite(model.calibrated_.outcomes.value.floors[1])
    assert_mean_within(shares, 0.29, 0.3)


def test_a_file_that_can_select_holds_no_target_and_no_prediction(tmp_path):
    X, y = linear_data(600)
    y = (1000 * y).round()
    model = ConformalRegressor(Ridge(), interval_shape="absolute", split=0.5, random_state=0).fit(X, y)
    tightsplit.save(model, tmp_path / "model")
    loaded = tightsplit.load(tmp_path / "model")
    assert np.array_equal(loaded.select(X, above=500), model.select(X, above=500))
    assert 0 < loaded.select(X, above=500).sum() < 600
    outcomes, rows = loaded.calibrated_.outcomes.value, model.plan_.calibration_indices
    assert np.bincount(outcomes.ranges)[::2].min() >= 5
    assert not np.isin(outcomes.cuts, y[rows]).any()
    with zipfile.ZipFile(tmp_path / "model") as zipped:
        arrays = [
            np.load(io.BytesIO(zipped.read(name))) for name in zipped.namelist() if name.startswith("arrays/")
        ]
    assert not any(
        np.isin(array, model.predict(X[rows])).any() for array in arrays if array.dtype.kind == "f"
    )


def test_select_refuses_what_has_no_guarantee():
    X, y = linear_data(300)
    model = ConformalRegressor(Ridge(), interval_shape="absolute", random_state=0)
    with pytest.raises(ValueError, match="no guarantee with groups"):
        model.fit(X, y, groups=np.arange(300) // 3).select(X, above=0)
    with pytest.raises(ValueError, match="one finite number"):
        model.fit(X, y).select(X, above=0, below=1)
    with pytest.warns(UserWarning, match="needs 999 calibration rows"):
        assert not model.select(X, above=0, false_discovery_rate=0.001).any()


@pytest.mark.filterwarnings("ignore", category=UnmetDemandWarning)
@pytest.mark.parametrize("precision", [0.08, 0.1, 0.15, 0.8])
def test_a_weak_model_never_starves_calibration(precision):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2500, 60))
    y = rng.random(2500) < expit(0.4 * X[:, 0] - 2.8)
    model = RiskControlledClassifier(LogisticRegression(), min_precision=precision, random_state=0).fit(X, y)
    assert model.plan_.n_calibration >= 1000
    assert model.guarantee_.met or model.guarantee_.attainable >= 0.03


def test_a_lone_column_for_the_first_class_is_not_taken_for_the_second():
    chances, y = uniform_chances(300, 0)
    labels, model = (
        np.where(y, "fraud", "ok"),
        RiskControlledClassifier(min_recall=0.8, positive_class="fraud"),
    )
    with pytest.raises(ValueError, match=r"pass classes=\['fraud'\]"):
        model.fit(None, labels, probabilities=chances)
    model.fit(None, labels, probabilities=chances, classes=["fraud"])
    assert model.predict(None, probabilities=[0.01, 0.99]).tolist() == ["ok", "fraud"]
