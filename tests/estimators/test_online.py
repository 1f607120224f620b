import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from math import ceil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import check_estimator

from tightsplit import InfiniteIntervalWarning, OnlineConformalRegressor, load, save
from tightsplit.metrics import coverage, covered

pytestmark = pytest.mark.filterwarnings("ignore::tightsplit.InfiniteIntervalWarning")


class Zero(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.fitted_ = True
        return self

    def predict(self, X):
        return np.zeros(len(X))


def blank(n):
    return np.zeros((n, 1))


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def started(level=0.9, **options):
    frozen = FrozenEstimator(Zero().fit(None, None))
    return OnlineConformalRegressor(frozen, level, **options).fit(blank(200), noise(200, seed=99))


def in_batches(model, y, sizes):
    bounds = []
    for batch in np.split(y, np.cumsum(sizes)[:-1]):
        bounds.append(model.predict_interval(blank(len(batch))))
        model.update(blank(len(batch)), batch)
    return np.concatenate(bounds)


TIME = np.arange(2000)
DRIFTS = {
    "growing": noise(2000) * (1 + TIME / 200),
    "shrinking": noise(2000) * 0.995**TIME,
    "jump": noise(2000) + 10 * (TIME > 700),
    "bursts": noise(2000) * np.where(TIME % 400 < 100, 8, 1),
    "ever worse": 3 * 1.01**TIME,
}


@pytest.mark.parametrize("drift", DRIFTS)
def test_the_bound_holds_at_every_step_where_a_fixed_interval_fails(drift):
    y, model = DRIFTS[drift], started(step_size=0.02, allow_infinite=True)
    assert abs(coverage(y, model.regressor_.predict_interval(blank(2000))) - 0.9) > 0.08
    hits = covered(y, model.replay(blank(2000), y))
    excess = np.cumsum(~hits) - 0.1 * (TIME + 1)
    assert excess.max() < 0.1 / 0.02 + 1
    assert excess.min() > -0.9 / 0.02 - 1
    assert model.coverage_bounds() == pytest.approx((0.9 - 5.9 / 2000, 0.9 + 45.1 / 2000))
    assert model.n_covered_ == hits.sum()
    assert f"by more than 6. So far {hits.mean():.1%}" in model.summary()


@given(
    sizes=st.lists(st.integers(1, 30), min_size=20, max_size=60),
    level=st.sampled_from([0.5, 0.8, 0.95]),
    step=st.sampled_from([None, 0.05, 0.9]),
    always_miss=st.booleans(),
    infinite=st.booleans(),
)
def test_the_bound_holds_against_a_stream_that_reads_each_interval(sizes, level, step, always_miss, infinite):
    model, hits = started(level, step_size=step, allow_infinite=infinite), 0
    for size in sizes:
        bounds = model.predict_interval(blank(size))
        y = np.full(size, min(bounds[0, 1], 1e6) * 1.01 + 1 if always_miss else max(bounds[0, 1], 1e-9) / 2)
        hits += covered(y, bounds).sum()
        low, high = model.update(blank(size), y).coverage_bounds()
        assert low <= hits / model.calibration_.n_seen <= high
    assert model.n_covered_ == hits


def test_it_is_the_published_recursion():
    y, alpha, scores, expected = (
        DRIFTS["bursts"][:600] * 1.02 ** TIME[:600],
        Fraction(1, 10),
        list(abs(noise(200, seed=99))),
        [],
    )
    for target in y:
        rank = ceil(101 * (1 - alpha))
        expected.append(np.inf if rank > 100 else sorted(scores[-100:])[rank - 1])
        alpha += Fraction(1, 100) * (Fraction(1, 10) - int(abs(target) > expected[-1]))
        scores.append(abs(target))
    with pytest.warns(InfiniteIntervalWarning):
        bounds = started(step_size=0.01, window=100, allow_infinite=True).replay(blank(600), y)
    np.testing.assert_allclose(bounds[:, 1], expected, rtol=1e-14)


@pytest.mark.parametrize("shape", ["absolute", "asymmetric"])
def test_replay_equals_the_loop_and_levels_nest(shape):
    y = np.concatenate([DRIFTS["bursts"][:150], 0.9 ** TIME[:150]])
    one, other = (started([0.8, 0.5, 0.85], step_size=0.1, interval_shape=shape) for _ in range(2))
    bounds = one.replay(blank(300), y)
    np.testing.assert_array_equal(bounds, in_batches(other, y, [1] * 300))
    assert one.summary() == other.summary()
    ends = np.hstack([bounds[:, 0, [2, 0, 1]], bounds[:, 1, [1, 0, 2]]])
    assert (ends[:, 1:] >= ends[:, :-1]).all()
    for column, level in enumerate([0.8, 0.5, 0.85]):
        assert coverage(y, bounds[..., column]) >= one.coverage_bounds(level)[0]


def test_large_batches_do_not_make_the_intervals_swing():
    y = noise(20_000)
    bounds = in_batches(started(), y, [1000] * 20)
    # A quantile of 500 scores has a standard error of 0.065 here.
    assert np.abs(bounds[1000:, 1] - 1.645).max() < 4 * 0.065


def test_exact_predictions_do_not_bank_hits_against_later_drift():
    model = started(step_size=0.05)
    assert coverage(np.zeros(1000), model.replay(blank(1000), np.zeros(1000))) == 1
    y = 1.01 ** TIME[:200]
    assert np.sum(~covered(y, model.replay(blank(200), y))) <= 0.1 * 200 + 1 / 0.05 + 2


def test_early_rows_train_and_late_rows_give_the_first_scores():
    frame = pd.DataFrame({"x": noise(100), "day": ["Mon", "Tue"] * 50}, index=np.arange(100)[::-1])
    y = pd.Series(noise(100, seed=1), index=frame.index)
    model = OnlineConformalRegressor(train_share=0.6, window=30).fit(frame, y)
    np.testing.assert_array_equal(model.regressor_.plan_.train_indices, np.arange(60))
    np.testing.assert_allclose(model.calibration_.scores, np.abs(y - model.predict(frame)).to_numpy()[70:])
    model.update(frame.iloc[:1], 0.5)
    restored = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(restored.replay(frame, y), model.replay(frame, y))
    assert model.fit(frame, y).calibration_.n_seen == 0


@pytest.mark.parametrize("method", ["update", "replay"])
@pytest.mark.parametrize(("y", "reason"), [([0, np.nan], "row 1"), ([0], "2 rows"), ([0, 99], "outside")])
def test_bad_targets_change_nothing(method, y, reason):
    model = started(target_bounds=(-9, 9))
    state = model.calibration_
    with pytest.raises(ValueError, match=reason):
        getattr(model, method)(blank(2), y)
    assert model.calibration_ is state


def test_bad_settings_are_named():
    for name, value in [("step_size", 0), ("step_size", 2), ("window", 8), ("window", 50.5)]:
        with pytest.raises(ValueError, match=name):
            started(**{name: value})
    with pytest.raises(ValueError, match="Only the levels"):
        started().coverage_bounds(0.8)
    with pytest.raises(NotFittedError):
        OnlineConformalRegressor().update(blank(1), [0])


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_scikit_learn_estimator():
    reason = "A weight trains the model; a repeated row would also calibrate twice."
    excused = {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}
    check_estimator(OnlineConformalRegressor(Ridge()), expected_failed_checks=excused)


@pytest.mark.parametrize("features", ["equal", "distinct"])
@pytest.mark.parametrize("infinite", [False, True])
def test_late_labels_are_judged_by_the_intervals_that_were_issued(features, infinite, tmp_path):
    y, X = DRIFTS["bursts"][:700], blank(900) if features == "equal" else noise(900, seed=1)[:, None]
    first, second = (
        OnlineConformalRegressor(allow_infinite=infinite).fit(X[700:], noise(200), prediction=np.zeros(200))
        for _ in range(2)
    )
    bounds = []
    for row in range(730):
        if row == 350:
            save(first, tmp_path / "m")
            first = load(tmp_path / "m")
        if row < 700:
            bounds.append(first.predict_interval(X[[row]], prediction=[0.0])[0])
        if row >= 30:
            first.update(X[[row - 30]], y[[row - 30]], prediction=[0.0])
    np.testing.assert_array_equal(second.replay(X[:700], y, prediction=np.zeros(700), delay=30), bounds)
    hits = covered(y, np.array(bounds))
    assert f"So far {hits.mean():.1%}" in first.summary()
    assert "at most 31 awaited" in first.summary()
    assert np.isfinite(bounds).all() != infinite
    assert (np.cumsum(~hits) - 0.1 * (TIME[:700] + 1)).max() <= first.calibration_.slack()[0, 0]
    assert not infinite or first.calibration_.slack()[0, 0] == pytest.approx(47.9)


def test_intervals_from_another_copy_can_be_handed_in():
    model = started().update(blank(3), [0.0, 0.0, 5.0], intervals=[[1, 2], [1, 2], [4, 6]])
    assert (model.n_covered_[0], model.calibration_.misses[0]) == (1, 2)


def test_weekly_batches_stay_finite_and_recover_after_a_shock():
    y = noise(168 * 40) + 15 * (np.arange(168 * 40) >= 168 * 5)
    bounds = in_batches(started(), y, [168] * 40)
    assert np.abs(bounds).max() < 2 * np.abs(y).max()
    assert coverage(y[168 * 6 :], bounds[168 * 6 :]) == pytest.approx(0.91, abs=0.02)


def test_each_stratum_keeps_the_level_even_a_new_one():
    rng = np.random.default_rng(0)
    city = np.append(rng.integers(3, size=600), rng.integers(4, size=4000))
    y = rng.normal(size=4600) * 4.0**city
    model = OnlineConformalRegressor().fit(None, y[:600], strata=city[:600], prediction=np.zeros(600))
    bounds = model.replay(None, y[600:], strata=city[600:], prediction=np.zeros(4000))
    assert np.isfinite(bounds).all()
    for code in range(4):
        missed = ~covered(y[600:], bounds)[city[600:] == code]
        assert abs(missed.sum() - 0.1 * len(missed)) <= 21
    with pytest.raises(ValueError, match="strata"):
        model.predict_interval(None, prediction=[0.0])


def test_rows_of_one_time_do_not_see_each_others_targets():
    y, times = noise(100), np.arange(100) // 10
    plain, shocked = (started().replay(blank(100), each, times=times) for each in (y, y + 50 * (times == 5)))
    np.testing.assert_array_equal(plain[:60], shocked[:60])
    assert (shocked[60:70, 1] > plain[60:70, 1]).all()


def test_threads_lose_no_row():
    model, parts = started(), np.split(noise(1600), 8)
    with ThreadPoolExecutor(8) as threads:
        bounds = list(threads.map(lambda y: model.replay(blank(200), y), parts))
    assert model.calibration_.n_seen == 1600
    assert model.n_covered_ == covered(np.concatenate(parts), np.concatenate(bounds)).sum()
