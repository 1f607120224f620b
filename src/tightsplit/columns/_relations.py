"""How single columns relate to the target. These only point to columns; nothing predicts from them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from ..core._arrays import FloatArray, IntArray
from ..core._labels import means_by_code
from ..core._rows import Rows
from ._description import InputColumns
from ._frames import as_frame
from ._kinds import factorized

_BINS = 8
_LEAST_TEXT_VALUES = 20
_LEAST_NUMBER_VALUES = 12
_LEAST_ROUGHNESS = 0.3
_COLUMNS_ALLOWED_FOR = 3
_ROWS_SCREENED = 1_000
_LEAST_ROWS = 30
_ALL_BUT_EQUAL = 0.995
_LEAST_TIMES = 4
_YEARS = (1800, 2100)
_NO_END = 2_500_000  # days from 1970 to near 9999-12-31, which databases write for a contract that runs on


def as_signal(y: NDArray[Any]) -> FloatArray:
    """Ranks for numbers; for classes, whether a row is of the commonest."""
    if y.dtype.kind == "f":
        return np.asarray(scipy.stats.rankdata(y))
    codes = pd.factorize(y)[0]
    return np.asarray(codes == np.bincount(codes).argmax(), dtype=np.float64)


def most_telling(codes: FloatArray, is_category: Sequence[bool], y: NDArray[Any]) -> IntArray:
    """The places of the columns, from that which explains most of the target by itself."""
    signal, explained = as_signal(y), []
    for column, category in zip(codes.T, is_category, strict=True):
        cells = _cells(column, category)
        counts, sums = np.bincount(cells), np.bincount(cells, signal - signal.mean())
        explained.append((sums**2 / counts).sum() - len(counts) * signal.var())
    return np.argsort(-np.array(explained), kind="stable")


def _cells(column: FloatArray, is_category: bool) -> IntArray:
    cells = (
        column
        if is_category
        else np.floor(scipy.stats.rankdata(column, nan_policy="omit") * _BINS / (len(column) + 1))
    )
    return np.asarray(pd.factorize(cells, use_na_sentinel=False)[0])


def recurring_entity(columns: InputColumns, X: Rows, y: NDArray[Any], apart_from: int | None) -> int | None:
    """The position of the column that most looks like a customer: many values, each with its own level.

    Numbers count only if they are whole and even neighbouring values differ clearly, as no measurement does.
    """
    if not (candidates := {at: cells for at, cells in _many_valued(columns, X) if at != apart_from}):
        return None
    signal, telling, contrasts = as_signal(y), _telling_cells(columns, X, y), {}
    for position, cells in candidates.items():
        # What other columns explain within one customer, such as growth with age, would hide the levels.
        rest = signal
        for other in (other for at, other in telling.items() if at != position):
            rest = rest - means_by_code(other, rest - means_by_code(cells, rest)[cells])[other]
        counts, means = np.bincount(cells), means_by_code(cells, rest)
        within = ((rest - means[cells]) ** 2).sum() / (len(y) - len(counts))
        contrast = np.mean(np.diff(means) ** 2 / (1 / counts[1:] + 1 / counts[:-1])) / max(within, 1e-12)
        is_code = (
            contrast > 1.5 + 6 / len(counts) ** 0.5
            and np.count_nonzero(counts == 1) < 0.05 * len(y)
            and np.mean(np.diff(means) ** 2) > _LEAST_ROUGHNESS * 2 * means.var()
        )
        if is_code or columns.kinds[position] == "category":
            contrasts[position] = float(contrast)
    return max(contrasts, key=contrasts.__getitem__, default=None)


def _telling_cells(columns: InputColumns, X: Rows, y: NDArray[Any]) -> dict[int, IntArray]:
    """The few columns of numbers that tell most of the target, in bins, by their positions."""
    places = [place for place, at in enumerate(columns.used) if columns.kinds[at] != "category"]
    codes = columns.codes(X)[:, places]
    order = most_telling(codes[:_ROWS_SCREENED], [False] * len(places), y[:_ROWS_SCREENED])
    return {columns.used[places[at]]: _cells(codes[:, at], False) for at in order[:_COLUMNS_ALLOWED_FOR]}


def _many_valued(columns: InputColumns, X: Rows) -> Iterator[tuple[int, IntArray]]:
    """Each column of many recurring categories or whole numbers, and the place of each row's value."""
    frame = as_frame(X)
    for position in columns.used:
        values, kind = frame.iloc[:, position], columns.kinds[position]
        if kind == "category":
            codes, least = factorized(values)[0], _LEAST_TEXT_VALUES
        elif kind == "number" and values.dtype.kind in "fiu" and (values.iloc[:200] % 1 == 0).all():
            codes, least = np.asarray(values), _LEAST_NUMBER_VALUES
        else:
            continue
        distinct, cells = np.unique(codes, return_inverse=True)
        if least <= len(distinct) <= 0.8 * len(values):
            yield position, cells


def latest_date(columns: InputColumns, codes: FloatArray) -> int | None:
    """The position of the latest column of dates, so none of birth or of no end; else of years."""
    dates = _known_values(columns, codes, "date")
    known = {at: days for at, days in dates.items() if days.max() < _NO_END} or {
        at: values
        for at, values in _known_values(columns, codes, "number").items()
        if _YEARS[0] <= values.min() < values.max() <= _YEARS[1] and (values % 1 == 0).all()
    }
    return max(known, key=lambda at: np.median(known[at]), default=None)


def rising_numbers(columns: InputColumns, codes: FloatArray) -> Iterator[int]:
    """The positions of whole numbers that only rise down these rows, as a period or a timestamp does."""
    for position, values in _known_values(columns, codes, "number").items():
        steps = np.diff(values)
        if (steps >= 0).all() and np.count_nonzero(steps) >= _LEAST_TIMES and (values % 1 == 0).all():
            yield position


def _known_values(columns: InputColumns, codes: FloatArray, kind: str) -> dict[int, FloatArray]:
    of_kind = (pair for pair in zip(columns.used, codes.T, strict=False) if columns.kinds[pair[0]] == kind)
    return {at: known for at, values in of_kind if len(known := values[np.isfinite(values)])}


def copies_of_target(columns: InputColumns, codes: FloatArray, y: NDArray[Any]) -> list[int]:
    """The positions of the columns that all but give the target away, from the codes of some rows."""
    if len(y) < _LEAST_ROWS or len(columns.used) < 2:
        return []
    codes = codes[:, : len(columns.used)]
    if y.dtype.kind == "f":
        # A column is a copy if it is in the target's order, or the reverse, whatever its unit.
        ranks = scipy.stats.rankdata(codes, axis=0, nan_policy="omit")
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
