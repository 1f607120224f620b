"""Small decision trees as plain arrays, which mean the same under any scikit-learn.

No tree is walked. Its leaves are the bits of a word, from left to right. Each test that sends a row to the
right rules out the leaves on its left, and the row's leaf is the lowest bit that remains. So one look-up for
each feature serves all the trees at once (Lucchese et al., "QuickScorer: A Fast Algorithm to Rank Documents
with Additive Ensembles of Regression Trees").
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..core._arrays import BoolArray, FloatArray, IntArray
from ..core._state import public_state, saved_as

MOST_LEAVES = 64
_BYTES_IN_CACHE = 400_000
_ROWS_AT_ONCE = 16_384


class Nodes(NamedTuple):
    """One tree as a library keeps it, with its root first. A leaf has no `left` above 0."""

    left: IntArray
    right: IntArray
    feature: IntArray
    threshold: FloatArray
    gap_goes_left: BoolArray
    values: FloatArray


@saved_as("Trees", "tree feature threshold gap_goes_left ruled_out values")
@dataclass(frozen=True, eq=False)
class Trees:
    """The tests and leaves of several trees. A row goes left where its feature is at most the threshold.

    Attributes:
        tree: For each test, its tree.
        feature: The feature that it reads.
        threshold: What that is tested against.
        gap_goes_left: Whether a missing value does.
        ruled_out: The leaves on its left, as bits.
        values: Shape (trees, leaves), or (trees, leaves, numbers).
    """

    tree: IntArray = field(repr=False)
    feature: IntArray = field(repr=False)
    threshold: FloatArray = field(repr=False)
    gap_goes_left: BoolArray = field(repr=False)
    ruled_out: NDArray[np.unsignedinteger] = field(repr=False)
    values: FloatArray = field(repr=False)

    @classmethod
    def of(cls, trees: Iterable[Nodes]) -> Self:
        """The same trees, each of at most `MOST_LEAVES` leaves."""
        tests, ruled_out, values = [], [], []
        for number, nodes in enumerate(trees):
            leaves, splits, bits = _in_order(nodes.left.tolist(), nodes.right.tolist())
            own = nodes.feature[splits], nodes.threshold[splits], nodes.gap_goes_left[splits]
            tests.append((np.full(len(splits), number), *own))
            ruled_out += bits
            values.append(nodes.values[leaves])
        table = np.zeros((len(values), max(map(len, values)), *values[0].shape[1:]), dtype=values[0].dtype)
        for row, own_values in zip(table, values, strict=True):
            row[: len(own_values)] = own_values
        word = np.min_scalar_type(2 ** table.shape[1] - 1)
        tree, feature, threshold, gap_goes_left = map(np.concatenate, zip(*tests, strict=True))
        return cls(
            tree,
            feature.astype(np.int64),
            threshold,
            gap_goes_left.astype(bool),
            np.array(ruled_out, word),
            table,
        )

    def leaf_values(self, features: NDArray[np.floating]) -> Iterator[tuple[slice, FloatArray]]:
        """Some rows at a time, the values of their leaves: shape (rows, trees), or (rows, trees, numbers)."""
        cuts, remaining = self._tables
        n_trees, n_leaves, *numbers = self.values.shape
        values, before = self.values.reshape(-1, *numbers), np.arange(n_trees) * n_leaves - 1
        step = max(_BYTES_IN_CACHE // (n_trees * max(len(cuts) * remaining.itemsize, 16)), 1)
        for first in range(0, len(features), _ROWS_AT_ONCE):
            block = features[first : first + _ROWS_AT_ONCE]
            places = np.zeros((max(len(cuts), 1), len(block)), dtype=np.int64)
            for own, (feature, start, thresholds) in zip(places, cuts, strict=False):
                np.add(thresholds.searchsorted(block[:, feature]), start, out=own)
            for start in range(0, len(block), step):
                words = np.bitwise_and.reduce(remaining.take(places[:, start : start + step], axis=0))
                words ^= words - 1
                rows = slice(first + start, first + start + len(words))
                yield rows, values.take(np.bitwise_count(words) + before, axis=0)

    def __getstate__(self) -> dict[str, Any]:
        return public_state(self)

    @cached_property
    def _tables(self) -> tuple[list[tuple[int, int, FloatArray]], NDArray[np.unsignedinteger]]:
        """Each feature's first line and thresholds; and lines of the leaves that remain between thresholds.

        A gap sorts after infinity, and so has the last line of its feature. The very first line is for trees
        that have no test.
        """
        everything = ~np.zeros((1, len(self.values)), dtype=self.ruled_out.dtype)
        cuts, lines, start = [], [everything], 1
        for feature in np.unique(self.feature).tolist():
            own = np.flatnonzero(self.feature == feature)
            thresholds = np.unique(np.append(self.threshold[own], np.inf))
            table, tree, kept = (
                everything.repeat(len(thresholds) + 1, axis=0),
                self.tree[own],
                ~self.ruled_out[own],
            )
            np.bitwise_and.at(table, (thresholds.searchsorted(self.threshold[own]) + 1, tree), kept)
            np.bitwise_and.accumulate(table, out=table)
            table[-1], right = everything, ~self.gap_goes_left[own]
            np.bitwise_and.at(table[-1], tree[right], kept[right])
            cuts.append((feature, start, thresholds))
            lines.append(table)
            start += len(table)
        return cuts, np.vstack(lines)


def _in_order(left: list[int], right: list[int]) -> tuple[list[int], list[int], list[int]]:
    """A tree's leaves from left to right, its other nodes, and for each of those the leaves on its left."""
    leaves: list[int] = []
    splits, bits = [], []

    def visit(node: int) -> None:
        if left[node] <= 0:
            leaves.append(node)
            return
        first = len(leaves)
        visit(left[node])
        splits.append(node)
        bits.append(2 ** len(leaves) - 2**first)
        visit(right[node])

    visit(0)
    return leaves, splits, bits
