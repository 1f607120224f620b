"""The default's interval score over that of the true quantiles, and the share of rows left short."""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from rivals import LEVEL, bounds_without_noise
from scipy import stats

from tightsplit import ConformalRegressor, metrics

TEST_ROWS = 10_000
SHORT = 0.8
LAWS = {
    "normal": lambda mean, X: stats.norm(mean),
    "unequal": lambda mean, X: stats.norm(mean, 0.3 + 2.5 * X[:, 5]),
    "lognormal": lambda mean, X: stats.lognorm(1.0, mean),
    "t(3)": lambda mean, X: stats.t(3, mean),
    "Poisson": lambda mean, X: stats.poisson(mean / 2),
}


def draw(noise, n_rows, rng):
    """Friedman's first function of 8 features; the targets, and their law."""
    X = rng.random((n_rows, 8))
    mean = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]
    law = LAWS[noise](mean, X)
    return X, law.rvs(random_state=rng).astype(float), law


def run_case(noise, n_rows, seed):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng([seed, n_rows])
    (X, y, _), (X_test, y_test, law) = draw(noise, n_rows, rng), draw(noise, TEST_ROWS, rng)
    bounds = bounds_without_noise(ConformalRegressor(random_state=seed).fit(X, y), X_test, y_test)
    true = law.ppf(np.array([[1 - LEVEL], [1 + LEVEL]]) / 2).T
    ratio = metrics.interval_score(y_test, bounds, LEVEL) / metrics.interval_score(y_test, true, LEVEL)
    chances = law.cdf(bounds[:, 1]) - law.cdf(bounds[:, 0] - 1e-9)
    return noise, n_rows, ratio, np.mean(chances < SHORT)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 10_000])
    parser.add_argument("--shuffles", type=int, default=3)
    arguments = parser.parse_args()
    records = Parallel(arguments.jobs)(
        delayed(run_case)(noise, n_rows, seed)
        for noise in LAWS
        for n_rows in arguments.rows
        for seed in range(arguments.shuffles)
    )
    runs = pd.DataFrame(records, columns=["noise", "rows", "score", f"share under {SHORT}"])
    print(runs.groupby(["noise", "rows"], sort=False).mean().unstack().round(3).to_string())


if __name__ == "__main__":
    main()
