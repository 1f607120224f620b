import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from support import calibrated_on

from tightsplit import (
    ConformalClassifier,
    ConformalRegressor,
    CrossConformalRegressor,
    OnlineConformalRegressor,
)
from tightsplit.audit import audit_model
from tightsplit.core import Calibration, InfiniteIntervalWarning, _calibration

ZERO = FrozenEstimator(DummyRegressor(strategy="constant", constant=0).fit([[0]], [0]))


def draw(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    return X, X[:, 0] + np.exp(X[:, 1] / 2) * rng.normal(size=n_rows)


def fitted(n_rows=99, kind=ConformalRegressor, fit=None, **options):
    """A model that calibrates on every one of the rows."""
    return kind(ZERO, **{"interval_shape": "absolute"} | options).fit(*draw(n_rows), **fit or {})


def figures(audit):
    return [(count.covered, count.required, count.placements) for count in audit.counts]


CONDITIONS = {
    "plain": {},
    "strata": {"strata": np.arange(400) % 3},
    "groups": {"groups": np.random.default_rng(1).integers(120, size=400)},
    "strata of groups": {"groups": np.arange(400) // 3, "strata": np.arange(400) // 3 % 2},
    "shift": {"likelihood_ratio": np.random.default_rng(1).exponential(size=400)},
    "shift in strata": {"likelihood_ratio": np.linspace(0, 2, 400), "strata": np.arange(400) % 2},
}


@pytest.mark.parametrize("shape", ["auto", "absolute", "asymmetric", "scaled", "quantile", "recentred"])
def test_every_shape_is_exact(shape):
    model = ConformalRegressor(Ridge(), [0.8, 0.9], interval_shape=shape, random_state=0).fit(*draw(500))
    audit = audit_model(model, *draw(500, seed=1))
    assert audit.passed
    assert [count.verdict for count in audit.counts] == ["exact"] * 2
    assert audit.counts[0].recalibrated == model.plan_.n_calibration + 1
    assert "cannot show that future rows are exchangeable" in str(audit)


def test_the_count_is_at_the_models_own_calibration_size():
    assert figures(audit_model(fitted(9))) == [(9, 9, 10)]
    assert figures(audit_model(fitted(99), confidence_level=[0.5, 0.999])) == [(50, 50, 100), (100, 100, 100)]
    assert figures(audit_model(fitted(59, interval_shape="asymmetric"))) == [(54, 54, 60)]


@pytest.mark.parametrize("share", [None, 0.3])
@pytest.mark.parametrize("condition", CONDITIONS)
def test_every_kind_of_calibration_passes_with_little_to_spare(condition, share):
    options = {} if share is None else {"interval_shape": "asymmetric", "lower_tail_share": share}
    model = fitted(400, fit=CONDITIONS[condition], confidence_level=[0.5, 0.8], **options)
    audit = audit_model(model)
    assert audit.passed
    assert len(audit.counts) == 2 * len(model.calibration_.sizes)
    # Each end rounds outward by at most the heaviest placement, or by a group and a row.
    heaviest = np.max(CONDITIONS[condition].get("likelihood_ratio", 2))
    assert all(count.covered - count.required <= 2 * heaviest for count in audit.counts)
    json.dumps(audit.to_dict())


class Shrunk(ConformalRegressor):
    """Takes each threshold one rank too low."""

    def calibration_from_scores(self, scores, **labels):
        right = super().calibration_from_scores(scores, **labels)
        return replace(right, scores=np.concatenate([right.scores[:1], right.scores[:-1]]))


class Tuned(ConformalRegressor):
    """Picks the tail share that gives the shortest interval on the calibration scores."""

    def calibration_from_scores(self, scores, **_):
        options = [Calibration.from_scores(scores, lower_tail_share=n / 20) for n in range(2, 19)]
        return min(options, key=lambda option: np.ptp(option.thresholds(0.8)))


class Unweighted(ConformalRegressor):
    def calibration_from_scores(self, scores, **_):
        return Calibration.from_scores(scores)


@pytest.mark.parametrize("n_rows", [99, 20_000])
def test_a_rank_too_low_fails_even_on_a_sample_of_placements(n_rows):
    model = fitted(n_rows)
    right = audit_model(model, max_placements=20)
    model.__class__ = Shrunk
    wrong = audit_model(model, max_placements=20)
    assert (right.verdict, wrong.verdict) == ("passed", "failed")
    assert wrong.counts[0].covered == right.counts[0].covered - 1
    assert f"called for {right.counts[0].recalibrated} of the {n_rows + 1:,} placements" in str(right)


def test_tuning_inside_the_calibration_fails():
    model = Tuned(ZERO, 0.8, interval_shape="asymmetric", lower_tail_share=0.42)
    audits = [audit_model(model.fit(*draw(59, seed))) for seed in range(6)]
    # The count shows it on some score sets only; the departure from the plan shows on all.
    assert "short" in [audit.counts[0].verdict for audit in audits]
    assert {audit.verdict for audit in audits} == {"failed"}


@pytest.mark.parametrize("condition", ["groups", "strata of groups", "shift", "shift in strata"])
def test_forgetting_the_new_rows_weight_fails(condition, monkeypatch):
    model = fitted(400, fit=CONDITIONS[condition], confidence_level=np.arange(60, 80, 3) / 100)
    rank = _calibration.weighted_rank
    monkeypatch.setattr(_calibration, "weighted_rank", lambda *given: rank(*given[:2], 0 * given[2]))
    assert "short" in [count.verdict for count in audit_model(model).counts]


@pytest.mark.parametrize("condition", ["groups", "shift"])
def test_ignoring_groups_or_weights_fails(condition):
    assert audit_model(fitted(400, Unweighted, CONDITIONS[condition])).verdict == "failed"


def test_a_calibration_swapped_after_fitting_fails():
    model = fitted(interval_shape="asymmetric")
    model.calibrated_ = replace(model.calibrated_, scores=replace(model.calibration_, tail_share="1/5"))
    assert not audit_model(model).matches_model


@pytest.mark.parametrize("condition", ["plain", "strata", "shift", "shift in strata"])
def test_a_sample_of_placements_gives_the_full_count_from_real_calls(condition, monkeypatch):
    model = fitted(400, fit=CONDITIONS[condition], confidence_level=[0.1, 0.8], interval_shape="asymmetric")
    full, calls, code = audit_model(model), [], model.calibration_from_scores
    monkeypatch.setattr(model, "calibration_from_scores", lambda s, **k: calls.append(len(s)) or code(s, **k))
    sampled = audit_model(model, max_placements=1)
    assert figures(sampled) == figures(full)
    assert calls == [400] * (1 + sum(count.recalibrated for count in sampled.counts[::2]))
    assert len(calls) < 100


def test_many_groups_are_cut_to_a_stated_sample():
    audit = audit_model(fitted(400, fit={"groups": np.arange(400) // 2}), max_placements=50)
    assert audit.passed
    assert "a sample of 50 of the 201 groups" in str(audit)


def test_tied_scores_and_tiny_strata_pass():
    X, y = draw(200)
    with pytest.warns(InfiniteIntervalWarning):
        model = ConformalRegressor(ZERO, interval_shape="absolute").fit(
            X, y.round(), strata=np.arange(200) < 2
        )
    tiny, large = audit_model(model).counts
    assert "too few scores for a finite bound" in str(tiny)
    assert (tiny.stratum, tiny.covered, tiny.required) == (True, 3, 3)
    assert (large.verdict, large.ties > 190) == ("conservative", True)


def test_time_order_is_said_to_have_no_guarantee():
    model = ConformalRegressor(Ridge(), split="chronological", interval_shape="absolute").fit(*draw(200))
    assert "The count gives no guarantee here" in str(audit_model(model))


def test_cv_plus_has_no_count_and_is_checked_on_labelled_rows_only():
    model, (X, y) = CrossConformalRegressor(Ridge(), cv=4, random_state=0).fit(*draw(200)), draw(300, seed=1)
    alone = audit_model(model)
    assert (alone.verdict, alone.passed, alone.counts) == ("unchecked", False, [])
    assert "No count applies" in str(alone)
    assert [audit_model(model, X, y + drift).verdict for drift in (0, 2)] == ["passed", "failed"]


def test_an_online_model_has_neither_count_nor_band():
    model = OnlineConformalRegressor(Ridge(), interval_shape="absolute").fit(*draw(200))
    assert audit_model(model).verdict == "unchecked"
    with pytest.raises(ValueError, match="no band applies"):
        audit_model(model, *draw(10))


def classes(n_rows, seed=0):
    X, y = draw(n_rows, seed)
    return X, np.array(["low", "middle", "high"])[np.digitize(y, [-0.5, 0.5])]


@pytest.mark.parametrize(("score", "per_class"), [("lac", False), ("aps", False), ("raps", True)])
def test_class_sets_are_exact_and_fail_on_shuffled_labels(score, per_class):
    model = ConformalClassifier(GaussianNB(), [0.7, 0.8], score, 0.5, random_state=0, per_class=per_class)
    X, y = classes(600, seed=1)
    audit = audit_model(model.fit(*classes(300)), X, y)
    assert (audit.passed, {count.verdict for count in audit.counts}) == (True, {"exact"})
    assert (audit.covered == model.predict_set(X)[y[:, None] == model.classes_]).all()
    assert {band.segment for band in audit.coverage.bands} == {None, *(y if per_class else [])}
    assert not audit_model(model, X, y[::-1]).passed


def test_an_unknown_class_is_a_miss_and_only_unknown_ones_an_error():
    model, X = (
        ConformalClassifier(GaussianNB(), split=0.5, random_state=0).fit(*classes(100)),
        np.array([[0, 0], [-1.5, 0]]),
    )
    assert audit_model(model, X, ["other", "low"]).covered.ravel().tolist() == [False, True]
    with pytest.raises(ValueError, match="one of the model's classes"):
        audit_model(model, X, [0, 1])


def test_drift_fails_though_the_count_holds_and_overcoverage_passes():
    model, (X, y) = fitted(999), draw(1000, seed=1)
    drifted = audit_model(model, X, y + 1.5)
    assert (drifted.verdict, drifted.counts[0].verdict) == ("failed", "exact")
    calm = audit_model(model, X, y / 4)
    assert (calm.verdict, calm.coverage.bands[0].verdict) == ("passed", "above")
    lower, upper = model.predict_interval(X).T
    assert (drifted.covered[:, 0] == ((lower <= y + 1.5) & (y + 1.5 <= upper))).all()


def test_segments_show_where_a_constant_width_is_too_short_and_strata_cure_it():
    (X, y), noisy = draw(2000, seed=1), draw(999)[0][:, 1] > 1
    pooled = audit_model(fitted(999), X, y, by=X[:, 1] > 1)
    assert [band.segment for band in pooled.coverage.bands if band.verdict == "below"] == [True]
    assert audit_model(fitted(999, fit={"strata": noisy}), X, y, strata=X[:, 1] > 1).passed


def test_labelled_rows_of_a_grouped_model_count_one_a_group():
    model, (X, y) = fitted(400, fit=CONDITIONS["groups"]), draw(300, seed=1)
    audit = audit_model(model, X, y, groups=np.arange(300) // 5, by=np.arange(300) == 1)
    assert (audit.passed, audit.coverage.bands[0].n_rows, len(audit.covered)) == (True, 60, 300)
    with pytest.raises(ValueError, match="give the groups"):
        audit_model(model, X, y)


def test_equal_likelihood_ratios_give_the_unweighted_band_and_uneven_ones_a_wider():
    (X, y), ones = draw(2000, seed=1), np.ones(2000)

    def low(ratio):
        model = fitted(400, fit={"likelihood_ratio": ratio})
        return audit_model(model, X, y, likelihood_ratio=ones).coverage.bands[0].low

    plain = audit_model(fitted(400), X, y).coverage.bands[0].low
    assert low(ones[:400]) == plain
    assert low(np.exp(draw(400)[0][:, 1])) < plain - 50


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ((Ridge(),), {}, TypeError, "audit_rule"),
        ((ConformalRegressor(),), {}, ValueError, "not fitted"),
        ((fitted(), [[1, 2]]), {}, ValueError, "both X and y"),
        ((fitted(),), {"by": [1]}, ValueError, "both X and y"),
        ((fitted(), [[1, 2]], [np.nan]), {}, ValueError, "row 0"),
        ((fitted(), [[1, 2]], [1, 2]), {}, ValueError, "2 targets"),
        ((fitted(),), {"max_placements": 0}, ValueError, "max_placements"),
    ],
)
def test_bad_arguments_are_refused(arguments, options, error, message):
    with pytest.raises(error, match=message):
        audit_model(*arguments, **options)


def test_a_model_that_chance_excuses_is_still_said_to_cover_too_little():
    model = calibrated_on(np.linspace(0.01, 0.85, 19))
    y = np.linspace(0, 1, 20_001)[1:]
    audit = audit_model(model, np.zeros((20_000, 1)), y)
    (band,) = audit.coverage.bands
    assert (audit.passed, band.falls_short) == (True, True)
    assert band.own_range == pytest.approx(stats.binomtest(band.covered, 20_000).proportion_ci())
    assert "This model covers 80.3% (95% range 79.8% to 80.9%), which is below 90%" in audit.headline()
    assert "arithmetic only" in audit_model(model).headline()
