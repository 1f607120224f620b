"""Subgroups beside MAPIE and beside strata, and the joint box beside Bonferroni's. MAPIE needs cvxpy here."""

import warnings
from time import perf_counter

import numpy as np
import pandas as pd
from cases import argument_parser
from mapie.conditional_conformal_prediction import ConditionalSplitConformalRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression

from tightsplit import ConformalRegressor, MultiOutputConformalRegressor

N_NEW = 10_000


def timed(call):
    start = perf_counter()
    return call(), perf_counter() - start


def subgroup_speed(n_calibration, n_subgroups):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_calibration + N_NEW, n_subgroups))
    y = X.sum(axis=1) + rng.normal(size=len(X)) * (1 + (X[:, :2] > 0.5).sum(axis=1))
    (old, new), exact = np.split(X, [n_calibration]), LinearRegression().fit(X, X.sum(axis=1))
    ours = ConformalRegressor(FrozenEstimator(exact), interval_shape="absolute").fit(
        old, y[:n_calibration], subgroups=old > 0.5
    )
    peer = ConditionalSplitConformalRegressor(
        lambda rows: np.column_stack([np.ones(len(rows)), rows > 0.5]), exact
    )
    peer.conformalize(old, y[:n_calibration])
    (bounds, own), (theirs, rival) = (
        timed(lambda: ours.predict_interval(new, subgroups=new > 0.5)),
        timed(lambda: peer.predict_interval(new)[1][:, :, 0]),
    )
    print(
        f"{n_calibration:,} calibration rows, {n_subgroups} subgroups: {own:.2f} s against {rival:.1f} s, "
        f"{rival / own:.0f} times faster; width {np.diff(bounds).mean() / np.diff(theirs).mean():.3f} of "
        "theirs"
    )


def neighbourhoods(folder):
    table = pd.read_csv(folder / "regression" / "ames.csv").sample(frac=1, random_state=0)
    y, by = table.pop(table.columns[-1]), table["Neighborhood"]
    old, new = slice(2000), slice(2000, None)
    for keyword in (None, "strata", "subgroups"):
        given = [{keyword: by[rows]} if keyword else {} for rows in (old, new)]
        model = ConformalRegressor(random_state=0).fit(table[old], y[old], **given[0])
        widths = np.diff(model.predict_interval(table[new], **given[1]))
        print(
            f"Ames, {keyword}: {model.plan_.n_train:,} rows train, {np.isinf(widths).mean():.1%} of bounds "
            f"are infinite, median width {np.median(widths):,.0f}, coverage "
            f"{model.covers(table[new], y[new], **given[1]).mean():.3f}"
        )


def boxes(name, X, Y, n_rows, shuffles):
    ratios, covered = [], []
    for seed in range(shuffles):
        old, new = np.split(np.random.default_rng(seed).permutation(len(Y)), [n_rows])
        box = MultiOutputConformalRegressor(random_state=seed).fit(X[old], Y[old])
        each = MultiOutputConformalRegressor(None, 1 - 0.1 / Y.shape[1], joint=False, random_state=seed).fit(
            X[old], Y[old]
        )
        widths = [np.diff(model.predict_interval(X[new])).mean(axis=0) for model in (box, each)]
        ratios.append(np.log(widths[0] / widths[1]).mean())
        covered.append([model.covers(X[new], Y[new]).mean() for model in (box, each)])
    side = np.exp(np.mean(ratios))
    print(
        f"{name}: each side {side:.2f} of Bonferroni's, volume {side ** Y.shape[1]:.2f}; coverage "
        f"{np.mean(covered, axis=0).round(3)}"
    )


def main():
    folder = argument_parser(__doc__).parse_args().data
    warnings.simplefilter("ignore")
    loads = (
        pd.read_excel(folder / "as-published" / "ENB2012_data.xlsx", engine="calamine")
        .dropna(how="all")
        .to_numpy()
    )
    boxes("ENB2012's two loads", loads[:, :8], loads[:, 8:10], 600, 5)
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(2000, 12)).cumsum(axis=1)
    boxes("Six steps of a random walk", walks[:, :6], walks[:, 6:], 1000, 1)
    neighbourhoods(folder)
    subgroup_speed(2_000, 5)
    subgroup_speed(10_000, 8)


if __name__ == "__main__":
    main()
