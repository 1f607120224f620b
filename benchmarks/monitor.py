"""False alarms and the delay of `Monitor`, beside MAPIE's `OnlineMartingaleTest` on the same streams."""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from mapie.exchangeability_testing import OnlineMartingaleTest
from mapie.regression import SplitConformalRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression

from tightsplit import ConformalRegressor, Monitor

RATE = 0.01
CALIBRATION_ROWS = 499
ROWS_AFTER = 1_000
CHANGES = {
    "none": (0, 1),
    "noise x 1.5": (0, 1.5),
    "noise x 2": (0, 2),
    "bias of 0.5": (0.5, 1),
    "bias of 1": (1, 1),
}


def run(change, calm, seed):
    """After how many rows of the change each method sounds: below 1 for a false alarm, infinite for none."""
    warnings.simplefilter("ignore")
    rng, start = np.random.default_rng([seed, calm]), CALIBRATION_ROWS + calm
    X, noise = rng.normal(size=(start + ROWS_AFTER, 3)), rng.normal(size=start + ROWS_AFTER)
    bias, scale = CHANGES[change]
    noise[start:] = bias + scale * noise[start:]
    y, exact = X.sum(axis=1) + noise, LinearRegression().fit(X[:9], X[:9].sum(axis=1))
    old, new = (X[:CALIBRATION_ROWS], y[:CALIBRATION_ROWS]), (X[CALIBRATION_ROWS:], y[CALIBRATION_ROWS:])
    model = ConformalRegressor(FrozenEstimator(exact), interval_shape="absolute").fit(*old)
    ours = Monitor(model, RATE, seed).update(*new).alarm_row_
    # MAPIE's test starts from nothing, so it is shown the calibration rows first.
    peer = OnlineMartingaleTest(
        SplitConformalRegressor(exact, prefit=True), test_level=RATE, random_state=seed
    )
    above = np.flatnonzero(np.array(peer.update(X, y).martingale_value_history) > 1 / RATE)
    rows = {
        "tightsplit": np.inf if ours is None else ours - calm,
        "MAPIE": above[0] - start if len(above) else np.inf,
    }
    return [(change, calm, method, row + 1) for method, row in rows.items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--runs", type=int, default=60, help="of each change; ten times as many have none")
    arguments = parser.parse_args()
    results = Parallel(arguments.jobs)(
        delayed(run)(change, calm, seed)
        for change in CHANGES
        for calm in ([1_000] if change == "none" else [0, 1_000, 5_000])
        for seed in range(arguments.runs * (10 if change == "none" else 1))
    )
    runs = pd.DataFrame(
        [each for result in results for each in result], columns=["change", "calm", "method", "delay"]
    )
    calm, changed = runs[runs.change == "none"], runs[(runs.change != "none") & (runs.delay > 0)]
    print("Share of false alarms:", np.isfinite(calm.delay).groupby(calm.method).mean().round(4).to_dict())
    delays = (
        changed.groupby(["change", "calm", "method"], sort=False)
        .delay.quantile(0.5, interpolation="lower")
        .unstack()
    )
    print(delays.assign(ratio=delays.tightsplit / delays.MAPIE).round(2).to_string())


if __name__ == "__main__":
    main()
