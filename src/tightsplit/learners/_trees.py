"""Decision trees as plain arrays, which mean the same under any scikit-learn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import ExtraTreeRegressor

from ..core._arrays import FloatArray, IntArray
from ..core._state import public_state, saved_as

_NODE_FIELDS = ("left_child", "right_child", "feature", "threshold")


class UnsafeStructureError(ValueError):
    """A part of a model points outside itself."""


def require_safe(condition: Any, fault: str) -> None:
    if not np.all(condition):
        raise UnsafeStructureError(fault)


def check_nodes(splits: Any, left: Any, right: Any, feature: Any, width: int) -> None:
    """Children come after their parents, so every path ends at a leaf."""
    parents = np.flatnonzero(splits)
    require_safe(len(splits) > 0, "a tree has no nodes")
    for child in (left[parents], right[parents]):
        require_safe((parents < child) & (child < len(splits)), "a tree has a node index out of range")
    require_safe(
        (feature[parents] >= 0) & (feature[parents] < width), "a tree has a feature index out of range"
    )


@saved_as("Trees", "n_features sizes left right feature threshold")
@dataclass(frozen=True, eq=False)
class Trees:
    """Several trees, with their nodes end to end. A row goes left where its feature is at most the threshold.

    Attributes:
        n_features: The width of the rows.
        sizes: The number of nodes in each tree.
        left: Each node's left child, counted within its tree; -1 for a leaf.
        right: Likewise.
        feature: The feature that each node tests.
        threshold: What it is tested against, in single precision.
    """

    n_features: int
    sizes: IntArray
    left: IntArray = field(repr=False)
    right: IntArray = field(repr=False)
    feature: IntArray = field(repr=False)
    threshold: FloatArray = field(repr=False)

    @classmethod
    def of(cls, estimators: Sequence[Any]) -> Self:
        """The structure of scikit-learn's fitted trees."""
        trees = [estimator.tree_ for estimator in estimators]
        names = ("children_left", "children_right", "feature", "threshold")
        arrays = [np.concatenate([getattr(tree, name) for tree in trees]) for name in names]
        return cls(int(trees[0].n_features), np.array([tree.node_count for tree in trees]), *arrays)

    def leaves(self, features: FloatArray) -> Iterator[IntArray]:
        """For each tree, the leaf of each row, counted over all the nodes."""
        rows = for_trees(features)
        require_safe(rows.shape[1] == self.n_features, "the trees have a number of features out of range")
        for start, tree in self._compiled:
            yield start + tree.apply(rows)

    def __getstate__(self) -> dict[str, Any]:
        return public_state(self)

    @cached_property
    def _compiled(self) -> list[tuple[int, Any]]:
        """The trees in the form that the installed scikit-learn walks, many times faster than numpy can."""
        stump = ExtraTreeRegressor(random_state=0).fit(np.eye(2, self.n_features), [0, 1])
        build, arguments, state = stump.tree_.__reduce__()
        nodes = np.repeat(state["nodes"][:1], len(self.left))
        for name, values in zip(
            _NODE_FIELDS, (self.left, self.right, self.feature, self.threshold), strict=True
        ):
            nodes[name] = values
        compiled = []
        for start, own in zip(
            np.cumsum(self.sizes) - self.sizes, np.split(nodes, np.cumsum(self.sizes)[:-1]), strict=True
        ):
            left, right = own["left_child"], own["right_child"]
            check_nodes((left != -1) | (right != -1), left, right, own["feature"], self.n_features)
            tree = build(*arguments)
            tree.__setstate__(
                state | {"node_count": len(own), "nodes": own, "values": np.zeros((len(own), 1, 1))}
            )
            compiled.append((int(start), tree))
        return compiled


def for_trees(features: FloatArray) -> NDArray[np.float32]:
    """Features as compiled trees read them."""
    return np.ascontiguousarray(features, dtype=np.float32)
