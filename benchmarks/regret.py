"""Split regret: how much longer the mean `absolute` interval is than at the best split in hindsight."""

import warnings

import numpy as np
import pandas as pd
from cases import CASES, MODELS, UNSEEN_CASES, argument_parser, draw
from joblib import Memory, Parallel, delayed
from scipy import special

from tightsplit import conformal_rank, plan_split
from tightsplit.estimators import subsample_split
from tightsplit.planning import SubsamplePlanner

LEVEL = 0.9
TRAINING_SHARES = np.array([0.35, 0.5, 0.65, 0.8, 0.97])


def mean_sorted_residuals(data, name, n_rows, model, shuffles):
    """For each training share, the sorted absolute test residuals averaged over shuffles."""
    total = 0
    for seed in range(1000, 1000 + shuffles):
        X, y, X_test, y_test = draw(data, name, n_rows, seed)
        fits = (MODELS[model]().fit(X[:size], y[:size]) for size in (TRAINING_SHARES * n_rows).astype(int))
        total += np.array([np.sort(np.abs(y_test - fit.predict(X_test))) for fit in fits])
    return total / shuffles


def true_regret(residuals, n_rows):
    """The regret at each calibration size 0, 1, ..., infinite where the interval is."""
    sizes = np.arange(9, int((1 - TRAINING_SHARES[0]) * n_rows) + 1)
    ranks = conformal_rank(sizes, LEVEL)[:, None]
    knots = np.linspace(0, 1, residuals.shape[1] + 1)
    thresholds = np.diff(special.betainc(ranks, sizes[:, None] + 1 - ranks, knots)) @ residuals.T
    quadratics = np.polyfit(np.log(TRAINING_SHARES), np.log(thresholds.T), 2)
    length = np.exp(np.polyval(quadratics, np.log(1 - sizes / n_rows)))
    return np.concatenate([np.full(9, np.inf), length / length.min() - 1])


def calibration_sizes(model, X, y, seed, with_paper):
    """Each method's choice, and the rows that it fitted to decide."""
    n_rows, n_features = X.shape
    splits = {"50/50": 0.5, "75/25": 0.75, "80/20": 0.8, "90/10": 0.9, "default": "auto"}
    yield "4√n, on a trough", round(0.4 * n_rows**0.5) * 10 - 1, 0
    if with_paper:
        exponent = {"ridge": 1, "neighbours": 1 + n_features / 4}.get(model, 1 + n_features / 2)
        splits["paper, on training rows"] = SubsamplePlanner(exponent=exponent)
        found = subsample_split(MODELS[model](), X, y, LEVEL, exponent=exponent, random_state=seed)
        fitted = found.subsample_size * (np.isfinite(found.lengths) @ found.grid).sum()
        yield "paper, on all rows", max(n_rows - int(found.share * n_rows), 9), fitted
    for method, split in splits.items():
        plan = plan_split(MODELS[model](), X, y, LEVEL, split, seed)
        yield method, plan.n_calibration, plan.rows_fitted


def run_case(data, name, n_rows, model, arguments):
    warnings.simplefilter("ignore")
    cached = Memory(arguments.cache, verbose=0).cache(mean_sorted_residuals)
    regret = true_regret(cached(data, name, n_rows, model, arguments.truth_shuffles), n_rows)
    records = []
    for seed in range(arguments.shuffles):
        X, y, _, _ = draw(data, name, n_rows, seed)
        for method, size, fitted in calibration_sizes(model, X, y, seed, not arguments.without_paper):
            loss = regret[min(size, len(regret) - 1)]
            records.append((f"{name}/{n_rows}", model, method, 100 * loss, fitted / n_rows))
    return records


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--models", nargs="+", default=["ridge", "neighbours", "boosting"], choices=MODELS)
    parser.add_argument("--unseen", action="store_true", help="cases that no constant was tuned on")
    parser.add_argument("--shuffles", type=int, default=10)
    parser.add_argument("--truth-shuffles", type=int, default=30)
    parser.add_argument("--without-paper", action="store_true")
    parser.add_argument("--cache", help="a folder that keeps the true curves between runs")
    arguments = parser.parse_args()
    results = Parallel(arguments.jobs)(
        delayed(run_case)(arguments.data, name, n_rows, model, arguments)
        for name, n_rows in (UNSEEN_CASES if arguments.unseen else CASES)
        for model in arguments.models
    )
    runs = pd.DataFrame(
        [r for records in results for r in records], columns=["case", "model", "split", "regret", "fitted"]
    )
    by_case = runs.groupby(["case", "model", "split"]).regret.mean().unstack()
    print(by_case.round(2).to_string(), end="\n\n")
    summary = {
        "mean regret, %": by_case.mean(),
        "worst case, %": by_case.max(),
        "most rows fitted / n": runs.groupby("split").fitted.max(),
    }
    print(pd.DataFrame(summary).round(2).to_string())


if __name__ == "__main__":
    main()
