"""Width and interval score of `ConformalRegressor()` over the best of four strong recipes for each table."""

import time
import warnings

import numpy as np
import pandas as pd
from cases import argument_parser, draw, geometric_mean
from joblib import Memory, Parallel, delayed
from rivals import LEVEL, RECIPES, bounds_without_noise, figures, rival_figures

from tightsplit import ConformalRegressor

CASES = [
    ("concrete", 824), ("airfoil", 1000), ("energy", 500), ("kin8nm", 2000), ("power_plant", 1000),
    ("wine_white", 1000), ("abalone", 500), ("bike", 2000), ("california", 2000), ("diamonds", 2000),
    ("insurance", 800), ("protein", 2000), ("cpu_act", 1000), ("ames", 1000),
]  # fmt: skip
# No constant in the package was set by looking at these.
UNSEEN_CASES = [
    ("Boston", 350), ("CPS1988", 2000), ("College", 500), ("Sacramento", 600), ("quakes", 600),
    ("meats", 150), ("BudgetFood", 1500), ("hotel_rates", 3000), ("MathAchieve", 1000), ("storms", 2000),
    ("deliveries", 6000),
]  # fmt: skip
LARGE_CASES = [("bike", 15_000), ("california", 18_000), ("protein", 43_000), ("diamonds", 51_000)]
OURS = "tightsplit"


def run_case(name, n_rows, seed, arguments):
    warnings.simplefilter("ignore")
    X, y, X_test, y_test = rows = draw(arguments.data, name, n_rows, seed)
    rival = Memory(arguments.cache, verbose=0).cache(rival_figures)
    started = time.perf_counter()
    model = ConformalRegressor(confidence_level=LEVEL, random_state=seed).fit(X, y)
    seconds = time.perf_counter() - started
    ours = (name, OURS, *figures(bounds_without_noise(model, X_test, y_test), y_test), seconds)
    return [ours, *((name, recipe, *rival(recipe, *rows, seed), np.nan) for recipe in RECIPES)]


def against_the_best(runs):
    """For each table, our figures over those of the shortest rival, and over the best score of any."""
    means = runs.groupby(["table", "method"], sort=False).mean()
    ours, rivals = means.xs(OURS, level="method"), means.drop(OURS, level="method")
    shortest = rivals.loc[rivals.width.groupby("table").idxmin()].reset_index("method")
    return pd.DataFrame(
        {
            "width": ours.width / shortest.width,
            "score": ours.score / shortest.score,
            "over best score": ours.score / rivals.score.groupby("table").min(),
            "coverage": ours.coverage,
            "seconds": ours.seconds,
            "shortest rival": shortest.method,
            "its coverage": shortest.coverage,
        }
    )


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--cases", choices=["tuned", "unseen", "large"], default="tuned")
    parser.add_argument("--shuffles", type=int, default=2)
    parser.add_argument("--cache", help="a folder that keeps the rivals' figures between runs")
    arguments = parser.parse_args()
    results = Parallel(arguments.jobs)(
        delayed(run_case)(name, n_rows, seed, arguments)
        for name, n_rows in {"tuned": CASES, "unseen": UNSEEN_CASES, "large": LARGE_CASES}[arguments.cases]
        for seed in range(arguments.shuffles)
    )
    columns = ["table", "method", "width", "score", "coverage", "seconds"]
    table = against_the_best(pd.DataFrame([each for records in results for each in records], columns=columns))
    print(table.round(3).to_string(), end="\n\n")
    print(table.iloc[:, :5].agg([geometric_mean, "max"]).round(3).to_string())


if __name__ == "__main__":
    main()
