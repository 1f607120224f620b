"""Data, models and statistical checks that several test modules share."""

import numpy as np
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.frozen import FrozenEstimator

from tightsplit import ConformalRegressor

SHAPES = ["absolute", "asymmetric", "scaled", "quantile", "recentred", "auto"]
# A two-sided band of this many standard errors fails a correct method once in 15,000 seeds.
STANDARD_ERRORS = 4

NOISES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(size=n),
    "heavy": lambda rng, n: rng.standard_t(2, size=n),
}


def curved_data(n, seed=0, noise="normal"):
    """A curve that a linear model misses, with noise that grows along the second feature."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, size=(n, 3))
    return X, X[:, 2] + 2 * X[:, 0] ** 2 + np.exp(X[:, 1] / 2) * NOISES[noise](rng, n) / 2


def linear_data(n, seed=0, n_features=3, noise="normal"):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, n_features))
    return X, X.sum(axis=1) + NOISES[noise](rng, n)


class FirstColumn(RegressorMixin, BaseEstimator):
    """Predicts the first feature."""

    def fit(self, X, y=None):
        self.fitted_ = True
        return self

    def predict(self, X):
        return np.asarray(X)[:, 0]


def calibrated_on(residuals, prediction=0.0, fit=None, **options):
    """An estimator whose calibration residuals are exactly these."""
    options.setdefault("interval_shape", "absolute")
    X = np.full((len(residuals), 1), prediction)
    model = ConformalRegressor(FrozenEstimator(FirstColumn().fit(X)), **options)
    return model.fit(X, prediction + np.asarray(residuals), **(fit or {}))


def assert_follows_coverage_law(hits, n_test, covered, placements):
    """The hits of independent fits are beta-binomial, so their sum has a known mean and variance."""
    laws = stats.betabinom(n_test, np.array(covered), np.array(placements) - covered)
    z = (np.sum(hits) - laws.mean().sum()) / np.sqrt(laws.var().sum())
    assert abs(z) < STANDARD_ERRORS


def assert_mean_within(samples, least, most):
    """The mean of independent samples lies in [least, most], give or take its standard error."""
    margin = STANDARD_ERRORS * stats.sem(samples)
    assert least - margin <= np.mean(samples) <= most + margin


def assert_mean_below(samples, value):
    assert np.mean(samples) + STANDARD_ERRORS * stats.sem(samples) < value
