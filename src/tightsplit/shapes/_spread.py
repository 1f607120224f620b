"""How far the target strays on each side: a small forest on the held-out errors.

Each tree is grown on part of the units, so the trees that left a row out give an honest estimate for it.
A leaf holds three numbers: the mean size of its errors, and their low and high quantiles.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.tree import ExtraTreeRegressor

from ..core import FloatArray, IntArray, order_by_code

_FOLDS = 3
_ROUNDS = 10
_LEAST_LEAF = 4
_MOST_LEAVES = 800
_FLOOR = 0.1
_OUTLIER_QUANTILE = 0.99


@dataclass(frozen=True, eq=False)
class SpreadForest:
    """Estimates, in units of the typical error, of an error's size and of its reach below and above.

    Attributes:
        trees: Sort rows into leaves.
        leaves: For each tree, the three numbers of each node.
        unit: The typical error.
    """

    trees: list[Any]
    leaves: list[FloatArray]
    unit: float

    @classmethod
    def learn(
        cls, features: FloatArray, errors: FloatArray, units: IntArray, tail: float, rng: np.random.Generator
    ) -> tuple[Self, FloatArray]:
        """The forest for quantiles `tail` and 1 - `tail`, and its held-out estimates (rows, 3)."""
        limit = np.quantile(np.abs(errors), _OUTLIER_QUANTILE) or np.inf
        errors = np.clip(errors, -limit, limit)
        unit = float(np.abs(errors).mean()) or 1.0
        order = np.argsort(errors)
        rows, errors, units = _for_trees(features[order]), errors[order] / unit, units[order]
        targets = np.column_stack([np.abs(errors), errors / 2])
        leaf_size = max(_LEAST_LEAF, len(errors) // _MOST_LEAVES)

        trees, leaves, held_out = [], [], np.zeros((len(errors), 3))
        for _ in range(_ROUNDS):
            folds = rng.permutation(units.max() + 1)[units] % _FOLDS
            for inside in (folds != fold for fold in range(_FOLDS)):
                tree = ExtraTreeRegressor(
                    min_samples_leaf=leaf_size, max_features=0.5, random_state=int(rng.integers(2**31))
                )
                nodes = tree.fit(rows[inside], targets[inside], check_input=False).apply(
                    rows, check_input=False
                )
                trees.append(tree)
                leaves.append(_leaf_table(nodes[inside], errors[inside], tail, tree.tree_.node_count))
                held_out[order[~inside]] += leaves[-1][nodes[~inside]] / _ROUNDS
        return cls(trees, leaves, unit), held_out

    def estimates(self, features: FloatArray) -> FloatArray:
        """The three numbers (rows, 3), averaged over the trees."""
        rows, total = _for_trees(features), np.zeros((len(features), 3))
        for tree, leaves in zip(self.trees, self.leaves, strict=True):
            if tree.tree_.n_features != rows.shape[1]:  # the compiled walk does not check
                raise ValueError("The shape's trees do not match its features: the model is damaged.")
            total += leaves.take(tree.tree_.apply(rows), axis=0)
        return total / len(self.trees)


def side_scales(estimates: FloatArray, power: float, sidedness: float) -> tuple[FloatArray, FloatArray]:
    """Positive scales below and above.

    A `power` under 1 damps noisy estimates, and one above 1 undoes the forest's smoothing.
    `sidedness` runs from 0, the mean size on both sides, to 1, each side's own quantile.
    """
    size = estimates[:, 0] + _FLOOR
    if not sidedness:
        return (size**power,) * 2
    below, above = (
        (1 - sidedness) * size + sidedness * (np.maximum(reach, 0) + _FLOOR) for reach in estimates[:, 1:].T
    )
    return below**power, above**power


def _leaf_table(nodes: IntArray, sorted_errors: FloatArray, tail: float, n_nodes: int) -> FloatArray:
    counts = np.bincount(nodes, minlength=n_nodes)
    by_leaf = sorted_errors[order_by_code(nodes, n_nodes)]
    ends, skipped = np.cumsum(counts), (tail * counts).astype(np.int64)
    low, high = by_leaf.take([ends - counts + skipped, ends - 1 - skipped], mode="clip")
    return np.column_stack(
        [np.bincount(nodes, np.abs(sorted_errors), n_nodes) / np.maximum(counts, 1), -low, high]
    )


def _for_trees(features: FloatArray) -> Any:
    return np.ascontiguousarray(features, dtype=np.float32)
