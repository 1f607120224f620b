"""How far the target strays on each side: a small forest on the held-out errors.

Each tree is grown on part of the units, so the trees that left a row out give an honest estimate for it.
A leaf holds three numbers: the mean size of its errors, and their low and high quantiles.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.tree import ExtraTreeRegressor

from ..core._arrays import FloatArray, IntArray
from ..core._labels import order_by_code
from ..core._state import saved_as
from ._protocol import ErrorRows
from ._trees import Trees, for_trees

_FOLDS = 3
_ROUNDS = 10
_LEAST_LEAF = 4
_MOST_LEAVES = 800
_OUTLIER_QUANTILE = 0.99


@saved_as("SpreadForest", "trees leaves unit")
@dataclass(frozen=True, eq=False)
class SpreadForest:
    """Estimates, in units of the typical error, of an error's size and of its reach below and above.

    Attributes:
        trees: Sort rows into leaves.
        leaves: The three numbers of each node.
        unit: The typical error.
    """

    trees: Trees
    leaves: FloatArray
    unit: float

    def estimates(self, features: FloatArray) -> FloatArray:
        """The three numbers (rows, 3), averaged over the trees."""
        total = np.zeros((len(features), 3))
        for nodes in self.trees.leaves(features):
            total += self.leaves.take(nodes, axis=0)
        return total / len(self.trees.sizes)


@saved_as("ForestSpread")
@dataclass(frozen=True)
class ForestSpread:
    """Learns the size of the errors, and their low and high quantiles, with a forest of 30 small trees."""

    def learn(self, rows: ErrorRows) -> tuple[SpreadForest, FloatArray]:
        """The forest, and its held-out estimates (rows, 3)."""
        rng, errors = np.random.default_rng(rows.seed), rows.y - rows.prediction
        limit = np.quantile(np.abs(errors), _OUTLIER_QUANTILE) or np.inf
        errors = np.clip(errors, -limit, limit)
        unit = float(np.abs(errors).mean()) or 1.0
        order = np.argsort(errors)
        features, errors, units = for_trees(rows.features[order]), errors[order] / unit, rows.units[order]
        targets = np.column_stack([np.abs(errors), errors / 2])
        leaf_size = max(_LEAST_LEAF, len(errors) // _MOST_LEAVES)

        trees, leaves, held_out = [], [], np.zeros((len(errors), 3))
        for _ in range(_ROUNDS):
            folds = rng.permutation(units.max() + 1)[units] % _FOLDS
            for inside in (folds != fold for fold in range(_FOLDS)):
                tree = ExtraTreeRegressor(
                    min_samples_leaf=leaf_size, max_features=0.5, random_state=int(rng.integers(2**31))
                )
                tree.fit(features[inside], targets[inside], check_input=False)
                nodes = tree.apply(features, check_input=False)
                trees.append(tree)
                leaves.append(_leaf_table(nodes[inside], errors[inside], rows.tail, tree.tree_.node_count))
                held_out[order[~inside]] += leaves[-1][nodes[~inside]] / _ROUNDS
        return SpreadForest(Trees.of(trees), np.vstack(leaves), unit), held_out


def _leaf_table(nodes: IntArray, sorted_errors: FloatArray, tail: float, n_nodes: int) -> FloatArray:
    counts = np.bincount(nodes, minlength=n_nodes)
    by_leaf = sorted_errors[order_by_code(nodes, n_nodes)]
    ends, skipped = np.cumsum(counts), (tail * counts).astype(np.int64)
    low, high = by_leaf.take([ends - counts + skipped, ends - 1 - skipped], mode="clip")
    return np.column_stack(
        [np.bincount(nodes, np.abs(sorted_errors), n_nodes) / np.maximum(counts, 1), -low, high]
    )
