"""The bounds of CV+ and jackknife+, without the matrix of every residual against every new row.

A bound is the r-th smallest of n sums: a residual, plus the prediction of the model that left its fold out.
Within one of the K folds the sums are in the order of the residuals, whatever the new row. So cut the sorted
folds into blocks of s values. At any value, at most one block a fold straddles it, and these hold at most
K(s - 1) values on the wrong side. Hence:

- the j blocks that start lowest hold the answer if j·s - K(s - 1) ≥ r, and the others can go;
- the j blocks that end lowest come before it if j·s + K(s - 1) < r, and can go too, lowering r by j·s.

About 2K blocks are left. Cut them finer and repeat, down to single values: O(K log n) work a row.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from ._arrays import FloatArray, IntArray
from ._calibration import widen
from ._levels import Level, Levels, as_fraction, as_levels
from ._ranks import conformal_rank

_CUTS = 4
_CELLS_AT_ONCE = 2**14  # few enough to stay in the processor's cache


def cross_bounds(
    predictions: FloatArray, residuals: FloatArray, folds: IntArray, confidence_level: Levels
) -> FloatArray:
    """The CV+ intervals, of shape (rows, 2, levels).

    Examples:
        >>> residuals, folds = np.array([1.0, 2, 3, 4]), np.array([0, 1, 0, 1])
        >>> cross_bounds(np.array([[10.0, 20.0]]), residuals, folds, 0.6).round(9)
        array([[[ 9.],
                [22.]]])

    Args:
        predictions: Shape (rows, folds): each new row's prediction by the model that left out each fold.
        residuals: The absolute out-of-fold residuals.
        folds: The fold of each residual, from 0.
        confidence_level: One level or several.
    """
    levels = as_levels(confidence_level)
    order = np.lexsort((-residuals, folds))
    values, folds = -widen(residuals[order]), folds[order]
    bounds = np.empty((len(predictions), 2, len(levels)))
    for column, level in enumerate(levels):
        rank = len(values) + 1 - conformal_rank(len(values), level)
        if rank == 0:
            bounds[:, :, column] = -np.inf, np.inf
            continue
        blocks = _Blocks.of(values, folds, rank)
        step = max(_CELLS_AT_ONCE // (len(blocks.values) // blocks.size), 1)
        for start in range(0, len(predictions), step):
            rows = slice(start, start + step)
            bounds[rows, 0, column] = blocks.select(predictions[rows], rank)
            bounds[rows, 1, column] = -blocks.select(-predictions[rows], rank)
    return bounds


def cross_coverage(fold_sizes: IntArray, confidence_level: Level) -> float:
    """The coverage that CV+ guarantees with these folds: 1 - 2α, less a term that is 0 for jackknife+.

    The term is 2(1 - α)(K - 1)/(n + K) for any folds, since twice a weighted mean of the folds' p-values is a
    p-value. Equal folds may take (1 - K/n)/(K + 1) instead. See Barber, Candès, Ramdas and Tibshirani,
    *Predictive inference with the jackknife+*.

    Examples:
        >>> cross_coverage(np.ones(50, dtype=int), 0.9), round(cross_coverage(np.full(10, 100), 0.9), 3)
        (0.8, 0.784)
    """
    n, n_folds = int(fold_sizes.sum()), len(fold_sizes)
    slack = as_fraction(confidence_level) * Fraction(2 * (n_folds - 1), n + n_folds)
    if fold_sizes.min() == fold_sizes.max():
        slack = min(slack, Fraction(n - n_folds, n * (n_folds + 1)))
    return max(float(2 * as_fraction(confidence_level) - 1 - slack), 0.0)


@dataclass(frozen=True, eq=False)
class _Blocks:
    """The folds' sorted values end to end, each fold filled up with infinities to whole blocks of `size`."""

    values: FloatArray
    folds: IntArray
    size: int

    @classmethod
    def of(cls, values: FloatArray, folds: IntArray, rank: int) -> Self:
        counts = np.bincount(folds)
        place = np.arange(len(values)) - (np.cumsum(counts) - counts)[folds]
        counts, needed = np.minimum(counts, rank), place < rank
        size = 1
        while counts.mean() > 2 * _CUTS * size:
            size *= _CUTS
        room = -(-counts // size) * size
        padded = np.full(room.sum(), np.inf)
        padded[((np.cumsum(room) - room)[folds] + place)[needed]] = values[needed]
        return cls(padded, np.repeat(np.arange(len(room)), room), size)

    def select(self, offsets: FloatArray, rank: int) -> FloatArray:
        """For each row of offsets, the rank-th smallest of value + the offset of the value's fold."""
        n_rows, n_folds = offsets.shape
        row_starts = n_folds * np.arange(n_rows)[:, None]

        def sums(places: IntArray) -> FloatArray:
            return np.asarray(self.values.take(places) + offsets.take(row_starts + self.folds.take(places)))

        size, starts = self.size, np.arange(0, len(self.values), self.size)[None, :]
        while size > 1:
            straddling = n_folds * (size - 1)
            enough = -(-(rank + straddling) // size)
            if enough < starts.shape[1]:
                lowest_first = np.argpartition(sums(starts), enough - 1)
                starts = np.take_along_axis(starts, lowest_first[:, :enough], axis=1)
            before = (rank - 1 - straddling) // size
            if before > 0:
                lowest_first = np.argpartition(sums(starts + size - 1), before - 1)
                starts = np.take_along_axis(starts, lowest_first[:, before:], axis=1)
                rank -= before * size
            size //= _CUTS
            starts = np.hstack([starts + cut * size for cut in range(_CUTS)])
        return np.partition(sums(starts), rank - 1)[:, rank - 1]
