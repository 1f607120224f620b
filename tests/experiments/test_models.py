import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from sklearn.neural_network import MLPRegressor
from sklearn.utils.estimator_checks import check_estimator

from tightsplit.experiments import (
    NOISES,
    NadarayaWatsonRegressor,
    ReLUNetworkRegressor,
    f1,
    f2,
    make_data,
    mean_length,
)


@pytest.mark.parametrize("name", NOISES)
def test_noises_are_standardised(name):
    assert NOISES[name].stats() == pytest.approx((0, 1))


@pytest.mark.parametrize(("name", "function", "scale"), [("f1", f1, 0.340), ("f2", f2, 0.262)])
@pytest.mark.parametrize("noise", NOISES)
def test_data_is_the_function_plus_scaled_noise(name, function, scale, noise):
    X, y = make_data(20_000, name, noise, random_state=0)
    assert stats.kstest((y - function(X)) / scale, NOISES[noise].cdf).pvalue > 1e-3
    assert stats.kstest(X.ravel(), "uniform").pvalue > 1e-3


def test_unknown_names_are_refused():
    with pytest.raises(ValueError, match="linear, f1, f2"):
        make_data(10, "f3")


def test_kernel_regression_equals_its_definition():
    X, y = make_data(700, "f1", random_state=1)
    X_new = np.vstack([make_data(300, random_state=2)[0], np.full(5, 9.0), np.full(5, -2.0)])
    model = NadarayaWatsonRegressor(0.8).fit(X, y)
    np.testing.assert_allclose(model.bandwidth_, 0.8 * 700 ** (-1 / 9), rtol=0.05)
    distance = (((X_new[:, None] - X) / model.bandwidth_) ** 2).sum(axis=2)
    weights = np.clip(1 - distance, 0, None) ** 2
    expected = [
        np.average(y, weights=w) if w.any() else y[d.argmin()] for w, d in zip(weights, distance, strict=True)
    ]
    np.testing.assert_allclose(model.predict(X_new), expected, rtol=1e-8)
    assert not weights[-2:].any()


def test_kernel_regression_ignores_units_and_constant_features():
    X, y = make_data(300, "f2", random_state=3)
    changed = np.column_stack([X * [1e-6, 1, 1e6, 1, 1] + [0, 1e6, 0, 0, 0], np.full(300, 0.1)])
    plain, other = (NadarayaWatsonRegressor().fit(Z[:200], y[:200]).predict(Z[200:]) for Z in (X, changed))
    np.testing.assert_allclose(other, plain, rtol=1e-6)


def test_kernel_regression_never_holds_all_the_weights():
    X, y = make_data(4000, random_state=4)
    model = NadarayaWatsonRegressor().fit(X, y)
    tracemalloc.start()
    model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000**2 * 8 / 20


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("model", [NadarayaWatsonRegressor(), ReLUNetworkRegressor(1, epochs=25)])
def test_scikit_learn_conventions(model):
    check_estimator(model)


@pytest.mark.filterwarnings("error")
def test_network_learns_f1():
    X, y = make_data(1500, "f1", random_state=5)
    model = ReLUNetworkRegressor(random_state=0).fit(X[:500], 1000 * y[:500])
    assert model.network_.n_iter_ == 100
    assert np.std(model.predict(X[500:]) / 1000 - f1(X[500:])) < 0.2 * np.std(y)


@pytest.mark.filterwarnings("ignore:Training interrupted")
@pytest.mark.parametrize("epoch", [1, 3])
def test_ctrl_c_is_not_swallowed_by_the_network(monkeypatch, epoch):
    def interrupt(self, *arguments):
        if self.n_iter_ == epoch:
            raise KeyboardInterrupt

    monkeypatch.setattr(MLPRegressor, "_update_no_improvement_count", interrupt)
    with pytest.raises(KeyboardInterrupt):
        ReLUNetworkRegressor(epochs=5).fit(*make_data(50, random_state=6))


@pytest.mark.parametrize(("size", "rank"), [(4, 4), (9, 8), (12, 11)])
def test_mean_length_is_the_mean_over_every_calibration_set(size, rank):
    pool = np.random.default_rng(7).normal(size=12)
    every = [2 * np.sort(np.abs(subset))[rank - 1] for subset in combinations(pool, size)]
    assert mean_length(pool, size, 0.8) == pytest.approx(np.mean(every))
    assert mean_length(pool, 3, 0.8) == np.inf
