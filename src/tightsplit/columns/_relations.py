"""How single columns relate to the target. These only point to columns; nothing predicts from them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from ..core._arrays import FloatArray, IntArray
from ..core._rows import Rows
from ._description import InputColumns
from ._frames import as_frame
from ._kinds import factorized

_BINS = 8
_LEAST_TEXT_VALUES = 20
_LEAST_NUMBER_VALUES = 50
_LEAST_ROWS = 30
_ALL_BUT_EQUAL = 0.995


def as_signal(y: NDArray[Any]) -> FloatArray:
    """Ranks for numbers; for classes, whether a row is of the commonest."""
    if y.dtype.kind == "f":
        return np.asarray(rankdata(y))
    codes = pd.factorize(y)[0]
    return np.asarray(codes == np.bincount(codes).argmax(), dtype=np.float64)


def most_telling(codes: FloatArray, is_category: Sequence[bool], y: NDArray[Any]) -> IntArray:
    """The places of the columns, from that which explains most of the target by itself."""
    signal, explained = as_signal(y), []
    for column, category in zip(codes.T, is_category, strict=True):
        cells = column if category else np.floor(rankdata(column, nan_policy="omit") * _BINS / (len(y) + 1))
        cells = pd.factorize(cells, use_na_sentinel=False)[0]
        counts, sums = np.bincount(cells), np.bincount(cells, signal - signal.mean())
        explained.append((sums**2 / counts).sum() - len(counts) * signal.var())
    return np.argsort(-np.array(explained), kind="stable")


def recurring_entity(columns: InputColumns, X: Rows, y: NDArray[Any]) -> int | None:
    """The position of the column that most looks like a customer: many values, each with its own level.

    Numbers count only if they are whole and even neighbouring values differ clearly, as no measurement does.
    """
    signal, best, found = None, 0.0, None
    for position, values in _many_valued(columns, X):
        signal = as_signal(y) if signal is None else signal
        is_text = columns.kinds[position] == "category"
        cells = (
            factorized(values)[0] + 1 if is_text else np.unique(np.asarray(values), return_inverse=True)[1]
        )
        cells = np.unique(cells, return_inverse=True)[1]
        counts = np.bincount(cells)
        if len(counts) < (_LEAST_TEXT_VALUES if is_text else _LEAST_NUMBER_VALUES) or len(counts) > 0.8 * len(
            y
        ):
            continue
        means = np.bincount(cells, signal) / counts
        within = ((signal - means[cells]) ** 2).sum() / (len(y) - len(counts))
        contrast = np.mean(np.diff(means) ** 2 / (1 / counts[1:] + 1 / counts[:-1])) / max(within, 1e-12)
        is_code = contrast > 1.5 + 6 / len(counts) ** 0.5 and np.count_nonzero(counts == 1) < 0.05 * len(y)
        if (is_text or is_code) and contrast > best:
            best, found = float(contrast), position
    return found


def _many_valued(columns: InputColumns, X: Rows) -> Iterator[tuple[int, pd.Series]]:
    frame = as_frame(X)
    for position in columns.used:
        values, kind = frame.iloc[:, position], columns.kinds[position]
        if kind == "category" or (
            kind == "number" and values.dtype.kind in "fiu" and (values.iloc[:200] % 1 == 0).all()
        ):
            yield position, values


def copies_of_target(columns: InputColumns, codes: FloatArray, y: NDArray[Any]) -> list[int]:
    """The positions of the columns that all but give the target away, from the codes of some rows."""
    if len(y) < _LEAST_ROWS or len(columns.used) < 2:
        return []
    codes = codes[:, : len(columns.used)]
    if y.dtype.kind == "f":
        # A column is a copy if it is in the target's order, or the reverse, whatever its unit.
        ranks = rankdata(codes, axis=0, nan_policy="omit")
        filled, signal = np.isfinite(ranks).mean(axis=0) > 0.5, as_signal(y)
        close = [
            filled[at] and _correlation(ranks[:, at], signal) >= _ALL_BUT_EQUAL for at in range(len(filled))
        ]
    else:
        labels = pd.factorize(y)[0]
        close = [_determines(column, labels) for column in codes.T]
    return [position for position, is_close in zip(columns.used, close, strict=True) if is_close]


def _correlation(ranks: FloatArray, signal: FloatArray) -> float:
    known = np.isfinite(ranks)
    first, second = ranks[known] - ranks[known].mean(), signal[known] - signal[known].mean()
    return float(abs(first @ second) / max(np.sqrt((first @ first) * (second @ second)), 1e-12))


def _determines(column: FloatArray, labels: IntArray) -> bool:
    """Whether the rows' classes all but never change along the column's order."""
    changes = np.count_nonzero(np.diff(labels[np.argsort(column, kind="stable")]))
    outside_commonest = len(labels) - np.bincount(labels).max()
    return bool(outside_commonest >= 10 and changes <= labels.max() + 1 + 0.02 * outside_commonest)
