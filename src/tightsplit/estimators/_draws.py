"""A random draw for each row that depends only on a seed and the row's own features.

A generator would give a row another draw in another batch. A hash does not, and since it is one fixed
function of the features, calibration rows and new rows stay exchangeable.
"""

from itertools import zip_longest
from numbers import Real
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ..core import FloatArray, as_rows

_CELLS_AT_ONCE = 2**16

Words = NDArray[np.uint64]


def row_draws(X: Any, seed: int) -> FloatArray:
    """A number from 0 to 1 for each row, whatever the container, the number type and the other rows."""
    X = as_rows(X)
    if hasattr(X, "tocsr"):
        terms = _words(X.data) * _multipliers(X.shape[1], seed)[X.indices]
        sums = np.diff(np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms)])[X.indptr])
    elif hasattr(X, "columns"):
        sums = np.zeros(len(X), dtype=np.uint64)
        for place, multiplier in enumerate(_multipliers(X.shape[1], seed)):
            column = X.iloc[:, place] if hasattr(X, "iloc") else X[X.columns[place]]
            sums += _words(np.asarray(column)) * multiplier
    else:
        table = _padded(X) if isinstance(X, list) else np.asarray(X)
        table = table.reshape(len(table), -1)
        multipliers, step = _multipliers(table.shape[1], seed), max(_CELLS_AT_ONCE // table.shape[1], 1)
        sums = np.concatenate([_words(table[i : i + step]) @ multipliers for i in range(0, len(table), step)])
    return np.asarray((_mix(sums + np.uint64(seed)) >> 11) * 2.0**-53)


def _padded(rows: list[Any]) -> NDArray[Any]:
    """Rows of unequal length, such as lists of words, are filled up with missing cells."""
    table = np.asarray(rows, dtype=object)
    if table.ndim == 1 and isinstance(rows[0], list | tuple | np.ndarray):
        return np.array(list(zip_longest(*rows)), dtype=object).T
    return table


def _multipliers(n_columns: int, seed: int) -> Words:
    return _mix(np.arange(1, n_columns + 1, dtype=np.uint64) + np.uint64(seed << 32)) | np.uint64(1)


def _mix(words: Words) -> Words:
    """The finaliser of SplitMix64: each bit of the input flips half the bits of the output."""
    words = (words ^ (words >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(words ^ (words >> 31), dtype=np.uint64)


def _words(cells: NDArray[Any]) -> Words:
    """32 bits a cell. Numbers count in single precision; zero and missing cells give 0."""
    if cells.dtype.kind in "biuf":
        with np.errstate(over="ignore"):
            numbers = cells.astype(np.float32)
        numbers[np.isnan(numbers) | (numbers == 0)] = 0
        return numbers.view(np.uint32).astype(np.uint64)
    from pandas import isna

    flat = (cells.astype("datetime64[us]") if cells.dtype.kind == "M" else cells).astype(object).ravel()
    is_number = np.array([isinstance(cell, Real | np.bool_) for cell in flat], dtype=bool)
    is_text = ~is_number & ~isna(flat)
    words = np.zeros(len(flat), dtype=np.uint64)
    words[is_number] = _words(flat[is_number].astype(np.float64))
    words[is_text] = [crc32(str(cell).encode(errors="replace")) for cell in flat[is_text]]
    return words.reshape(cells.shape)
