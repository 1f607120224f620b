"""Gradient boosting that grows with the table. scikit-learn trains it, and it is kept as plain arrays."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin

from ..columns._description import moments
from ..columns._encoding import standardise
from ..core._arrays import FloatArray, IntArray
from ..core._state import saved_as
from ._threads import one_openmp_thread
from ._trees import Nodes, Trees

_ROWS_WORTH_THREADS = 50_000
_MOST_FEATURES = 1_000
_FEATURES_KEPT = 300
_ROWS_SCREENED = 2_000


@saved_as("BoostedTrees", "trees start")
@dataclass(frozen=True, eq=False)
class BoostedTrees:
    """Sums of trees. The trees take turns among the outputs, each of which has a value to `start` from."""

    trees: Trees
    start: FloatArray

    @classmethod
    def fit(cls, boosting: Any, X: FloatArray, y: ArrayLike, weights: ArrayLike | None) -> Self:
        """Train scikit-learn's histogram boosting, and read its trees.

        Of very many features it gets the most telling.
        """
        kept = np.arange(X.shape[1])
        if len(kept) > _MOST_FEATURES:
            X = X[:, kept := telling_features(X, np.asarray(y), _FEATURES_KEPT)]
        with one_openmp_thread() if len(X) < _ROWS_WORTH_THREADS else nullcontext():
            boosting.fit(X, y, sample_weight=weights)
        fields = ("left", "right", "feature_idx", "num_threshold", "missing_go_to_left", "value")
        trees = (
            Nodes(*(tree.nodes[name] for name in fields)) for turn in boosting._predictors for tree in turn
        )
        found = Trees.of(trees)
        return cls(replace(found, feature=kept[found.feature]), np.ravel(boosting._baseline_prediction))

    def sums(self, X: FloatArray) -> FloatArray:
        """Shape (rows, outputs)."""
        result = np.empty((len(X), len(self.start)))
        for rows, values in self.trees.leaf_values(X):
            result[rows] = values.reshape(len(values), -1, len(self.start)).sum(axis=1)
        return result + self.start


def telling_features(X: FloatArray, y: NDArray[Any], most: int) -> IntArray:
    """The positions of the features that differ most among the classes, or among the quarters of a number."""
    X, y = X[:_ROWS_SCREENED], y[:_ROWS_SCREENED]
    bands = np.searchsorted(np.quantile(y, [0.25, 0.5, 0.75]), y) if y.dtype.kind == "f" else y
    members = bands == np.unique(bands)[:, None]
    centre, scale = moments(X)
    sums = members @ standardise(X.copy(), centre, np.where(scale > 0, scale, 1))
    return np.sort(
        np.argsort(-(sums**2 / members.sum(axis=1, keepdims=True)).sum(axis=0), kind="stable")[:most]
    )


def boosting_settings(n_rows: int, seed: int | None) -> dict[str, Any]:
    """Larger trees for more rows, and for very many, fewer of them."""
    rounds = int(np.clip(min(0.6 * n_rows, 350 * (n_rows / 3_000) ** -0.22), 50, 350))
    return {
        "max_iter": rounds,
        "learning_rate": 0.1 if n_rows < 300 else 0.07 if n_rows < 4_000 else 27 / rounds,
        "max_leaf_nodes": 8 if n_rows < 300 else 16 if n_rows < 4_000 else 32 if n_rows < 30_000 else 64,
        "min_samples_leaf": 5 if n_rows < 4_000 else 20,
        "max_features": 0.6,
        "l2_regularization": 3.0,
        "early_stopping": False,  # it would hold out rows at random, across groups
        "random_state": seed,
    }


@saved_as("Boosting", "random_state", fitted="trees_")
class Boosting(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The trees of the default regressor, for a matrix in which NaN is a gap."""

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: FloatArray, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        from sklearn.ensemble import (
            HistGradientBoostingRegressor,  # slow to import, and needless for predicting
        )

        boosting = HistGradientBoostingRegressor(**boosting_settings(len(X), self.random_state))
        self.trees_ = BoostedTrees.fit(boosting, X, y, sample_weight)
        return self

    def predict(self, X: FloatArray) -> FloatArray:
        return self.trees_.sums(X)[:, 0]
