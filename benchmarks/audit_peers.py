"""The placement audit of MAPIE, crepes, puncc and tightsplit, each through its public interface.

python benchmarks/audit_peers.py

A model that always predicts 0 makes each target its own residual.
"""

import argparse
import warnings
from importlib.metadata import version

import crepes
import numpy as np
from deel.puncc.api.prediction import BasePredictor
from deel.puncc.regression import SplitCP
from mapie.conformity_scores import AbsoluteConformityScore
from mapie.regression import SplitConformalRegressor
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator

from tightsplit import ConformalRegressor
from tightsplit.audit import audit_rule

ROW = np.zeros((1, 1))
ZERO = DummyRegressor(strategy="constant", constant=0).fit(ROW, [0])
SIZES = (9, 19, 20, 50, 99, 100)


def rows(scores):
    return np.zeros((len(scores), 1))


def by_mapie(scores, level, symmetric=True, **options):
    model = SplitConformalRegressor(ZERO, level, AbsoluteConformityScore(sym=symmetric), prefit=True)
    return model.conformalize(rows(scores), scores).predict_interval(ROW, **options)[1]


def by_crepes(scores, level):
    return crepes.ConformalRegressor().fit(scores).predict_int(np.zeros(1), confidence=level)


def by_puncc(scores, level):
    model = SplitCP(BasePredictor(ZERO, is_trained=True), train=False)
    model.fit(X_calib=rows(scores), y_calib=scores)
    return model.predict(ROW, alpha=round(1 - level, 12))[1:]


def by_tightsplit(scores, level, shape="absolute"):
    model = ConformalRegressor(FrozenEstimator(ZERO), level, interval_shape=shape)
    return model.fit(rows(scores), scores).predict_interval(ROW)


SYMMETRIC = {
    "tightsplit": by_tightsplit,
    "MAPIE": by_mapie,
    "crepes": by_crepes,
    "puncc": by_puncc,
    "np.quantile": lambda scores, level: np.array([-1, 1]) * np.quantile(np.abs(scores), level),
}
ASYMMETRIC = {
    "tightsplit, asymmetric": lambda scores, level: by_tightsplit(scores, level, "asymmetric"),
    "MAPIE, asymmetric": lambda scores, level: by_mapie(scores, level, symmetric=False),
    "MAPIE, minimize_interval_width": lambda scores, level: by_mapie(
        scores, level, symmetric=False, minimize_interval_width=True
    ),
}


def audit(rule, scores, level):
    return audit_rule(lambda rest: rule(rest, level), scores, level)


def by_size(level):
    print(f"Placements covered/required at level {level}")
    print(f"{'calibration scores':<20}" + "".join(f"{size:>9}" for size in SIZES))
    for name, rule in SYMMETRIC.items():
        cells = []
        for size in SIZES:
            try:
                result = audit(rule, np.random.default_rng(size).normal(size=size + 1), level)
                cells.append(f"{result.covered}/{result.required}")
            except ValueError:
                cells.append("refuses")
        print(f"{name:<20}" + "".join(f"{cell:>9}" for cell in cells), flush=True)


def by_score_set(level, size, n_sets):
    print(f"\n{n_sets} sets of {size} + 1 normal residuals at level {level}")
    for name, rule in ASYMMETRIC.items():
        results = [audit(rule, np.random.default_rng(i).normal(size=size + 1), level) for i in range(n_sets)]
        counts = [result.covered for result in results]
        print(
            f"{name:<32} short on {sum(not result.passed for result in results):>2}; "
            f"covers {min(counts)} to {max(counts)}, and {results[0].required} are required",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=20, help="score sets for the asymmetric rules")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # every library warns of too few scores at the smallest size
    print(", ".join(f"{name} {version(name)}" for name in ("mapie", "crepes", "puncc")), end="\n\n")
    by_size(0.9)
    by_score_set(0.8, 199, arguments.sets)
