"""What only the files of earlier releases hold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core._arrays import FloatArray
from ...core._state import saved_as
from ._safety import require_safe


@saved_as("GrownForest", "trees leaves unit")
@dataclass(frozen=True, eq=False)
class GrownForest:
    """The spread of format 1: scikit-learn's trees, and for each the three numbers of its nodes."""

    trees: list[Any]
    leaves: list[FloatArray]
    unit: float

    def estimates(self, features: FloatArray) -> FloatArray:
        rows, total = np.ascontiguousarray(features, dtype=np.float32), np.zeros((len(features), 3))
        for tree, leaves in zip(self.trees, self.leaves, strict=True):
            require_safe(rows.shape[1] == tree.n_features_in_, "a tree has a number of features out of range")
            total += leaves.take(tree.tree_.apply(rows), axis=0)
        return total / len(self.trees)
