"""Counting and taking rows of whatever a model accepts, without converting it."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ._arrays import IntArray


class Shaped(Protocol):
    """A numpy array, a pandas or polars frame or column, an Arrow table, or a sparse matrix."""

    @property
    def shape(self) -> tuple[int, ...]: ...


Rows = Shaped | Sequence[Any]
"""Features in any form that a model takes: a table, or a list of rows or documents."""


def is_sparse(X: Rows) -> bool:
    """Whether X is one of scipy's sparse matrices."""
    return hasattr(X, "tocsr")


def no_features(n_rows: int) -> Rows:
    """What stands for X where there are only predictions."""
    return np.empty((n_rows, 0))


def has_features(X: Rows) -> bool:
    """Whether X is anything but `no_features`."""
    return getattr(X, "shape", ())[1:] != (0,)


def as_rows(X: Any) -> Any:
    """X in a form whose rows can be taken. Frames, arrays and lists are left as they are."""
    if is_sparse(X):
        return X.tocsr()
    if type(X).__name__ == "LazyFrame":
        raise TypeError("X is a lazy frame. Call .collect() on it first.")
    if isinstance(X, list | np.ndarray) or hasattr(X, "iloc") or hasattr(X, "slice"):
        return X
    if isinstance(X, tuple):
        return list(X)
    if hasattr(X, "__array__"):
        return np.asarray(X)
    raise TypeError(f"X must be an array, a data frame, a sparse matrix or a list; got {type(X).__name__}.")


def count_rows(X: Rows) -> int:
    """The number of rows."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take_rows(X: Any, rows: IntArray) -> Any:
    """The rows at these positions, whatever a frame's index says."""
    if isinstance(X, list):
        return [X[row] for row in rows.tolist()]
    if isinstance(X, np.ndarray):
        return X.take(rows, axis=0)
    return X.take(rows) if hasattr(X, "take") else X[rows]
