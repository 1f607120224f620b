"""How far the target strays on each side: a small forest on the held-out errors.

Each tree is grown on part of the units, so the trees that left a row out give an honest estimate for it.
A leaf holds three numbers: the mean size of its errors, and their low and high quantiles.
"""

from dataclasses import dataclass

import numpy as np

from ..columns._kinds import FREQUENT
from ..core._arrays import FloatArray, IntArray
from ..core._labels import order_by_code
from ..core._state import saved_as
from ._protocol import ErrorRows
from ._trees import MOST_LEAVES, Nodes, Trees

_FOLDS = 3
_ROUNDS = 10
_ROWS_A_SMALLEST_LEAF = 800
_OUTLIER_QUANTILE = 0.99
_GRAIN = 2.0**-8


@saved_as("SpreadForest", "trees unit")
@dataclass(frozen=True, eq=False)
class SpreadForest:
    """Estimates, in units of the typical error, of an error's size and of its reach below and above.

    Attributes:
        trees: Have the three numbers in their leaves.
        unit: The typical error.
    """

    trees: Trees
    unit: float

    def estimates(self, features: FloatArray) -> FloatArray:
        """The three numbers (rows, 3), averaged over the trees."""
        total, ones = np.empty((len(features), 3)), np.ones(len(self.trees.values))
        for rows, values in self.trees.leaf_values(features.astype(np.float32)):
            total[rows] = ones @ values
        return total / len(ones)


@saved_as("ForestSpread")
@dataclass(frozen=True)
class ForestSpread:
    """Learns the size of the errors, and their low and high quantiles, with a forest of 30 small trees."""

    def learn(self, rows: ErrorRows) -> tuple[SpreadForest, FloatArray]:
        """The forest, and its held-out estimates (rows, 3)."""
        from sklearn.tree import ExtraTreeRegressor  # slow to import, and needless for predicting

        rng, errors = np.random.default_rng(rows.seed), rows.y - rows.prediction
        limit = np.quantile(np.abs(errors), _OUTLIER_QUANTILE) or np.inf
        errors = np.clip(errors, -limit, limit)
        unit = float(np.abs(errors).mean()) or 1.0
        order = np.argsort(errors)
        features = np.ascontiguousarray(rows.features[order], dtype=np.float32)
        errors, units = errors[order] / unit, rows.units[order]
        targets = np.column_stack([np.abs(errors), errors / 2])
        leaf_size = max(FREQUENT, len(errors) // _ROWS_A_SMALLEST_LEAF)

        trees, held_out = [], np.zeros((len(errors), 3))
        for _ in range(_ROUNDS):
            folds = rng.permutation(units.max() + 1)[units] % _FOLDS
            for inside in (folds != fold for fold in range(_FOLDS)):
                tree = ExtraTreeRegressor(
                    min_samples_leaf=leaf_size,
                    max_leaf_nodes=MOST_LEAVES,
                    max_features=0.5,
                    random_state=int(rng.integers(2**31)),
                )
                tree.fit(features[inside], targets[inside], check_input=False)
                nodes, grown = tree.apply(features, check_input=False), tree.tree_
                values = _leaf_table(nodes[inside], errors[inside], rows.tail, grown.node_count)
                tests = grown.feature, grown.threshold, grown.missing_go_to_left
                trees.append(Nodes(grown.children_left, grown.children_right, *tests, values))
                held_out[order[~inside]] += values[nodes[~inside]] / _ROUNDS
        return SpreadForest(Trees.of(trees), unit), held_out


def _leaf_table(nodes: IntArray, sorted_errors: FloatArray, tail: float, n_nodes: int) -> FloatArray:
    counts = np.bincount(nodes, minlength=n_nodes)
    by_leaf = sorted_errors[order_by_code(nodes, n_nodes)]
    ends, skipped = np.cumsum(counts), (tail * counts).astype(np.int64)
    low, high = by_leaf.take([ends - counts + skipped, ends - 1 - skipped], mode="clip")
    sizes = np.bincount(nodes, np.abs(sorted_errors), n_nodes) / np.maximum(counts, 1)
    # On a grid, sums are exact in any order, and no row's own error is kept.
    return np.round(np.column_stack([sizes, -low, high]) / _GRAIN) * _GRAIN
