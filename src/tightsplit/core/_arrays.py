"""Array types, and the checks that name a bad row."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import RowError

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]


def require_rows(good: BoolArray, problem: str, rows: IntArray | None = None) -> None:
    """Raise `problem` unless every row is good. `rows` maps a subset's positions to the user's."""
    if good.all():
        return
    bad = np.flatnonzero(~good) if rows is None else rows[~good]
    raise RowError(problem, row=bad.min(), n_others=len(bad) - 1)


def finite_vector(values: Any, name: str, rows: IntArray | None = None) -> FloatArray:
    """One finite float64 a row, or an error that names the first row without one."""
    vector = np.asarray(values)
    if vector.dtype != np.float64:
        vector = _to_float(vector, name)
    if vector.ndim != 1:
        if vector.ndim and vector.shape[1:] != (1,):
            raise ValueError(f"{name} must hold one number a row, but has shape {vector.shape}.")
        vector = vector.reshape(-1)
    finite = np.isfinite(vector)
    if np.count_nonzero(finite) < len(vector):
        require_rows(finite, f"{name} is missing (NaN) or infinite", rows)
    return vector


def _to_float(vector: NDArray[Any], name: str) -> FloatArray:
    if vector.dtype.kind in "cmM":
        kind = "Complex" if vector.dtype.kind == "c" else "Date or time"
        raise ValueError(f"{kind} data not supported: {name} must hold real numbers.")
    if vector.dtype == object:
        from pandas import isna

        vector = np.where(isna(vector), np.nan, vector)
    try:
        return vector.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from error


def require_length(values: Any, n_rows: int, name: str) -> None:
    """Raise unless there is one value a row."""
    if len(values) != n_rows:
        raise ValueError(f"There are {n_rows:,} rows but {len(values):,} {name}.")


@contextmanager
def rows_at(positions: IntArray) -> Iterator[None]:
    """Give an error about some of the rows, which are at these positions, the row's place among all."""
    try:
        yield
    except RowError as error:
        error.row = None if error.row is None else int(positions[error.row])
        raise
