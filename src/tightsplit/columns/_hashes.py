"""Hashes of rows, which depend on their values alone: not on the container, the number type or the batch.

Saved models rely on them, so they must never change.
"""

from itertools import zip_longest
from numbers import Real
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pandas.api import types

from ..core._arrays import FloatArray
from ..core._rows import Rows, as_rows, is_sparse
from ._frames import column_labels

_CELLS_AT_ONCE = 2**16

Words = NDArray[np.uint64]


def row_draws(X: Rows, seed: int) -> FloatArray:
    """A random number from 0 to 1 for each row.

    A generator would give a row another draw in another batch. A hash does not, and since it is one fixed
    function of the features, calibration rows and new rows stay exchangeable.
    """
    return np.asarray((row_hashes(X, seed) >> 11) * 2.0**-53)


def labelled_hashes(X: Rows, y: ArrayLike) -> Words:
    """A hash of each row together with its target, or the first of several."""
    target = np.asarray(y)
    return _mix(row_hashes(X, 0) + _words(target if target.ndim == 1 else target[:, 0]))


def row_hashes(X: Any, seed: int) -> Words:
    """64 bits for each row."""
    X = as_rows(X)
    if is_sparse(X):
        terms = _words(X.data) * _multipliers(X.shape[1], seed)[X.indices]
        sums = np.diff(np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms)])[X.indptr])
    elif (labels := column_labels(X)) is not None:
        sums = np.zeros(len(X), dtype=np.uint64)
        for place, multiplier in enumerate(_multipliers(X.shape[1], seed)):
            column = X.iloc[:, place] if hasattr(X, "iloc") else X[labels[place]]
            sums += _words(np.asarray(column)) * multiplier
    else:
        table = _padded(X) if isinstance(X, list) else np.asarray(X)
        table = table.reshape(len(table), int(np.prod(table.shape[1:])))
        multipliers, step = (
            _multipliers(table.shape[1], seed),
            max(_CELLS_AT_ONCE // max(table.shape[1], 1), 1),
        )
        sums = np.concatenate([_words(table[i : i + step]) @ multipliers for i in range(0, len(table), step)])
    return _mix(sums + np.uint64(seed))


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
    flat = (cells.astype("datetime64[us]") if cells.dtype.kind == "M" else cells).astype(object).ravel()
    if types.infer_dtype(flat) == "string":  # text repeats, so each value is hashed once
        codes, texts = pd.factorize(flat)
        hashes = [crc32(text.encode(errors="replace")) for text in texts.tolist()]
        return np.array([*hashes, 0], dtype=np.uint64).take(np.reshape(codes, cells.shape))
    is_number = np.array([isinstance(cell, Real | np.bool_) for cell in flat], dtype=bool)
    is_text = ~is_number & ~pd.isna(flat)
    words = np.zeros(len(flat), dtype=np.uint64)
    words[is_number] = _words(flat[is_number].astype(np.float64))
    words[is_text] = [crc32(str(cell).encode(errors="replace")) for cell in flat[is_text]]
    return words.reshape(cells.shape)
