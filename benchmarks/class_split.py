"""Split regret for sets of classes: how much larger the mean set is than at the best split in hindsight.

One calibration set gives a noisy threshold, so none is drawn. Each test row's score, taken as the threshold,
gives a mean set size; the law of the k-th smallest of n scores weighs those into the expected size at any n.
"""

import warnings

import numpy as np
import pandas as pd
from cases import argument_parser, draw
from joblib import Parallel, delayed
from regret import LEVEL, TRAINING_SHARES, true_regret
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from tightsplit import ConformalClassifier
from tightsplit.shapes import APS, LAC

CASES = [
    ("letter", 1000), ("letter", 4000), ("segment", 300), ("segment", 1000),
    ("vehicle", 200), ("vehicle", 500),
]  # fmt: skip
MODELS = {
    "logistic": lambda: LogisticRegression(max_iter=300),
    "neighbours": lambda: KNeighborsClassifier(15, weights="distance"),
    "forest": lambda: RandomForestClassifier(50, random_state=0),
}
SCORES = [LAC(), APS()]
SPLITS = {"50/50": 0.5, "75/25": 0.75, "80/20": 0.8, "90/10": 0.9, "default": "auto"}


def sorted_set_sizes(fit, X, y, classes, rng):
    """For each score, the mean set size that each row's own score would give as the threshold."""
    probabilities = np.zeros((len(y), len(classes)))
    probabilities[:, np.searchsorted(classes, fit.classes_)] = fit.predict_proba(X)
    tables = [score.scores(probabilities, rng.random((len(y), 1))) for score in SCORES]
    own = y[:, None] == classes
    return [np.searchsorted(np.sort(t, axis=None), np.sort(t[own]), side="right") / len(y) for t in tables]


def mean_set_sizes(data, name, n_rows, model, shuffles):
    """Shape (scores, training shares, test rows), averaged over shuffles."""
    total, rng = 0, np.random.default_rng(0)
    for seed in range(1000, 1000 + shuffles):
        X, y, X_test, y_test = draw(data, name, n_rows, seed, "classification")
        fits = (MODELS[model]().fit(X[:size], y[:size]) for size in (TRAINING_SHARES * n_rows).astype(int))
        total += np.array([sorted_set_sizes(fit, X_test, y_test, np.union1d(y, y_test), rng) for fit in fits])
    return total.transpose(1, 0, 2) / shuffles


def run_case(name, n_rows, model, arguments):
    warnings.simplefilter("ignore")
    records = []
    truth = mean_set_sizes(arguments.data, name, n_rows, model, arguments.truth_shuffles)
    for score, sizes in zip(SCORES, truth, strict=True):
        regret = true_regret(sizes, n_rows)
        case = {"case": f"{name}/{n_rows}", "model": model, "score": score.name, "best": regret.argmin()}
        for seed in range(arguments.shuffles):
            X, y, _, _ = draw(arguments.data, name, n_rows, seed, "classification")
            for method, split in SPLITS.items():
                size = (
                    ConformalClassifier(MODELS[model](), LEVEL, score, split, seed).plan(X, y).n_calibration
                )
                loss = 100 * regret[min(size, len(regret) - 1)]
                records.append(case | {"split": method, "regret": loss, "chosen": size})
    return records


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--shuffles", type=int, default=8)
    parser.add_argument("--truth-shuffles", type=int, default=20)
    arguments = parser.parse_args()
    results = Parallel(arguments.jobs)(
        delayed(run_case)(name, n_rows, model, arguments) for name, n_rows in CASES for model in MODELS
    )
    runs, keys = pd.DataFrame([r for records in results for r in records]), ["case", "model", "score"]
    by_case = runs.groupby([*keys, "split"]).regret.mean().unstack()
    sizes = runs[runs.split == "default"].groupby(keys)[["best", "chosen"]].median().add_suffix(" n2")
    print(by_case.join(sizes).round(2).to_string(), end="\n\n")
    print(
        pd.DataFrame({"mean regret, %": by_case.mean(), "worst case, %": by_case.max()}).round(2).to_string()
    )


if __name__ == "__main__":
    main()
