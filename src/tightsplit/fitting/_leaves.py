"""Whether a frozen model of trees was trained on some rows, going by the leaves that they fall in.

Each leaf knows how many training rows it had. Fresh rows fall in the leaves with the scatter of two samples:
their own, and the training rows'. For f times as many rows, Pearson's statistic is then at least 1 + f for
each leaf. The training rows themselves have none of that scatter, and a part of them has 1 - f.
"""

import json
import re
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sklearn
from numpy.typing import NDArray
from scipy.special import chdtr
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from ..calibration._residual_checks import TrainingRowsWarning
from ..columns._hashes import row_hashes
from ..core._arrays import FloatArray
from ..core._messages import warn
from ..core._rows import Rows, count_rows, is_sparse, take_rows
from ._boosters import library_of

_TREES_READ = 20
_MOST_ROWS = 50_000
_LEAST_LEAVES = 8
_BY_CHANCE = 1e-4


class _Tree(NamedTuple):
    leaves: NDArray[Any]
    """The node of each row."""
    weights: FloatArray
    """For each node, how much of the training rows ended in it; 0 unless it is a leaf."""


def warn_if_trained_on(model: Any, X: Rows) -> None:
    """Warn if the rows fill a frozen model's leaves more exactly than any fresh rows would."""
    if not isinstance(model, FrozenEstimator):
        return
    try:
        trees, are_counts = _trees(model.estimator, X)
    except Exception:  # the insides of other libraries' models may change
        return
    if trees and _too_exact(trees, are_counts):
        warn(
            "These rows fill the frozen model's leaves just as its training rows did, so it has probably "
            "seen them. Answers calibrated on them will be too narrow: calibrate on rows that it has never "
            "seen.",
            TrainingRowsWarning,
        )


def _too_exact(trees: list[_Tree], are_counts: bool) -> bool:
    n_rows, scatters, sizes = len(trees[0].leaves), [], []
    for leaves, weights in trees:
        filled = weights > 0
        expected = n_rows * weights[filled] / weights.sum()
        found = np.bincount(leaves.astype(np.int64), minlength=len(weights))[filled]
        scatters.append(((found - expected) ** 2 / expected).sum() / max(filled.sum() - 1, 1))
        sizes.append(filled.sum() - 1)
    cells = len(pd.unique(row_hashes(np.column_stack([tree.leaves for tree in trees]), 0)))
    # Trees share splits, so together they are worth only a few independent ones.
    freedom = min(np.mean(sizes) * min(len(trees), 3), cells / 2)
    least = 1 + min(n_rows / trees[0].weights.sum(), 1) / 2 if are_counts else 1
    return bool(freedom >= _LEAST_LEAVES and chdtr(freedom, freedom * np.mean(scatters) / least) < _BY_CHANCE)


def _trees(model: Any, X: Rows) -> tuple[list[_Tree], bool]:
    """The first trees, and whether their weights count rows."""
    if isinstance(model, Pipeline):
        return _trees(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    if hasattr(model, "best_estimator_"):
        return _trees(model.best_estimator_, X)
    library = library_of(model) or type(model).__module__.partition(".")[0]
    if library not in _READERS:
        return [], False
    return _READERS[library](model, X if count_rows(X) <= _MOST_ROWS else take_rows(X, np.arange(_MOST_ROWS)))


def _of_xgboost(model: Any, X: Rows) -> tuple[list[_Tree], bool]:
    # Its weights are sums of second derivatives, which in other losses are even only in the first round.
    are_counts = model.objective == "reg:squarederror"
    booster = model.get_booster()
    rounds = min(_TREES_READ if are_counts else 1, booster.num_boosted_rounds())
    saved = json.loads(booster[:rounds].save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    leaves = model.apply(X, iteration_range=(0, rounds)).reshape(count_rows(X), -1).T
    weights = (np.where(np.array(tree["left_children"]) < 0, tree["sum_hessian"], 0) for tree in saved)
    return list(map(_Tree, leaves, weights))[:_TREES_READ], are_counts


def _of_lightgbm(model: Any, X: Rows) -> tuple[list[_Tree], bool]:
    text = getattr(model, "booster_", model).model_to_string(num_iteration=_TREES_READ)
    counts = (
        np.array(line.split(), dtype=np.float64) for line in re.findall(r"^leaf_count=(.*)$", text, re.M)
    )
    leaves = model.predict(X, pred_leaf=True, num_iteration=_TREES_READ).T
    return list(map(_Tree, leaves, counts))[:_TREES_READ], True


def _of_catboost(model: Any, X: Rows) -> tuple[list[_Tree], bool]:
    from catboost import Pool

    leaves = model.calc_leaf_indexes(
        Pool(X, cat_features=model.get_cat_feature_indices()), 0, min(_TREES_READ, model.tree_count_)
    ).T
    weights = np.split(model.get_leaf_weights(), np.cumsum(model.get_tree_leaf_counts()))
    return list(map(_Tree, leaves, weights)), True


def _of_scikit_learn(model: Any, X: Rows) -> tuple[list[_Tree], bool]:
    if isinstance(model, sklearn.ensemble.HistGradientBoostingRegressor) and model.loss == "squared_error":
        stages = np.array(list(islice(model.staged_predict(X), _TREES_READ + 1)))
        trees = []
        for step, (tree,) in zip(np.diff(stages, axis=0), model._predictors[1:], strict=False):
            own = tree.nodes[tree.nodes["is_leaf"] == 1]  # a row's step is the value of its leaf
            trees.append(
                _Tree(np.abs(step[:, None] - own["value"]).argmin(axis=1), own["count"].astype(float))
            )
        return trees, True
    members = np.ravel(np.array(getattr(model, "estimators_", [model]), dtype=object))[:_TREES_READ]
    if not all(isinstance(member, sklearn.tree.BaseDecisionTree) for member in members) or hasattr(
        model, "estimators_features_"
    ):
        return [], False
    rows = X if is_sparse(X) or hasattr(model, "tree_") else np.asarray(X, dtype=np.float32)
    counts = (np.where(each.tree_.children_left < 0, each.tree_.n_node_samples, 0.0) for each in members)
    return list(map(_Tree, (member.apply(rows) for member in members), counts)), True


_READERS = {
    "xgboost": _of_xgboost,
    "lightgbm": _of_lightgbm,
    "catboost": _of_catboost,
    "sklearn": _of_scikit_learn,
}
