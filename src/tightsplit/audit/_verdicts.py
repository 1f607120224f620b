"""Reading the verdicts of rows, and the labels that divide them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core._arrays import BoolArray, IntArray, require_length, require_rows
from ..core._labels import Labels, encode_labels


def as_verdicts(covered: ArrayLike) -> BoolArray:
    """Check verdicts, and give them an axis of levels.

    Args:
        covered: True and false or 1 and 0, of shape (rows,) or (rows, levels).

    Returns:
        Booleans, of shape (rows, levels).
    """
    table = np.asarray(covered)
    if table.ndim not in (1, 2) or 0 in table.shape:
        raise ValueError(f"covered must have shape (rows,) or (rows, levels), not empty; got {table.shape}.")
    table = table.reshape(len(table), -1)
    if table.dtype == object:
        from pandas import isna

        table = np.where(isna(table), np.nan, table)
    require_rows(np.asarray(np.isin(table, (0, 1)).all(axis=1)), "The verdict is not true or false")
    return table.astype(bool)


def row_labels(labels: Any, n_rows: int, name: str) -> Labels:
    """One label a row, as codes of the labels that occur."""
    encoded = encode_labels(labels, name)
    require_length(encoded.codes, n_rows, f"labels in {name}")
    return encoded.among(slice(None))


def members(codes: IntArray) -> list[IntArray]:
    """The rows that have the code 0, those that have the code 1, and so on."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
