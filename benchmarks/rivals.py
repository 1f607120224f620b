"""Four strong recipes for intervals, each trained on four fifths of the rows.

A recipe returns the test rows' scores, and a function from a threshold to their bounds.
"""

import numpy as np
from catboost import CatBoostRegressor
from quantile_forest import RandomForestQuantileRegressor
from scipy.special import betainc

from tightsplit import conformal_rank, metrics
from tightsplit.core import Thresholds

LEVEL = 0.9


def catboost(seed, **settings):
    return CatBoostRegressor(
        border_count=64, random_seed=seed, thread_count=1, verbose=0, allow_writing_files=False, **settings
    )


def about(centre, scale, y):
    return np.abs(y - centre) / scale, lambda q: np.column_stack([centre - q * scale, centre + q * scale])


def between(quantiles, y):
    low, high = np.sort(quantiles, axis=1).T
    middle = (low + high) / 2

    def bounds(q):
        return np.column_stack([np.minimum(low - q, middle), np.maximum(high + q, middle)])

    return np.maximum(low - y, y - high), bounds


def absolute(X, y, X_test, y_test, seed):
    return about(catboost(seed).fit(X, y).predict(X_test), 1.0, y_test)


def normalised(X, y, X_test, y_test, seed):
    cut = len(y) * 85 // 100
    model = catboost(seed, loss_function="RMSEWithUncertainty", early_stopping_rounds=50)
    centre, variance = model.fit(X[:cut], y[:cut], eval_set=(X[cut:], y[cut:])).predict(X_test).T
    return about(centre, np.sqrt(variance), y_test)


def multi_quantile(X, y, X_test, y_test, seed):
    model = catboost(seed, loss_function="MultiQuantile:alpha=0.05,0.95", iterations=400, learning_rate=0.06)
    return between(model.fit(X, y).predict(X_test), y_test)


def quantile_forest(X, y, X_test, y_test, seed):
    model = RandomForestQuantileRegressor(100, min_samples_leaf=3, max_features=0.5, random_state=seed)
    return between(model.fit(X, y).predict(X_test, quantiles=[0.07, 0.93]), y_test)


RECIPES = {
    "CatBoost": absolute,
    "CatBoost, normalised": normalised,
    "CatBoost, quantiles": multi_quantile,
    "quantile forest": quantile_forest,
}


def mean_threshold(scores, n_calibration):
    """The threshold that so many calibration rows give on average, which has no calibration noise."""
    rank = conformal_rank(n_calibration, LEVEL)
    weights = np.diff(betainc(rank, n_calibration + 1 - rank, np.linspace(0, 1, len(scores) + 1)))
    return float(weights @ np.sort(scores))


def figures(bounds, y):
    """Mean width, interval score and coverage."""
    return metrics.mean_width(bounds), metrics.interval_score(y, bounds, LEVEL), metrics.coverage(y, bounds)


def rival_figures(recipe, X, y, X_test, y_test, seed):
    cut = len(y) * 4 // 5
    scores, bounds_at = RECIPES[recipe](X[:cut], y[:cut], X_test, y_test, seed)
    return figures(bounds_at(mean_threshold(scores, len(y) - cut)), y_test)


def bounds_without_noise(model, X_test, y_test):
    threshold = mean_threshold(model.conformity_scores(X_test, y_test), model.plan_.n_calibration)
    return model.bounds_at(X_test, Thresholds(np.full((1, 1), -np.inf), np.full((1, 1), threshold)))[:, :, 0]
