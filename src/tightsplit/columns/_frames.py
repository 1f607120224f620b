"""Any table as a pandas frame, and its columns by position, whatever holds it."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from ..core._rows import Rows, is_sparse


def is_table(X: Rows) -> bool:
    """Whether X has dense rows and columns, unlike documents, images or a sparse matrix."""
    if isinstance(X, Sequence):
        rows = all(isinstance(row, list | tuple | np.ndarray) for row in X)
        return rows and len({len(row) for row in X}) == 1 and np.array(X[:1], dtype=object).ndim == 2
    return len(X.shape) == 2 and not is_sparse(X)


def is_numeric_matrix(X: Rows) -> bool:
    """Whether X is a plain array of numbers, which needs no reading column by column."""
    return isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "fiub"


def column_labels(X: Any) -> list[Any] | None:
    """The names of a frame's columns; None for anything else."""
    if isinstance(X, pd.DataFrame):
        return list(X.columns.tolist())
    for attribute in ("column_names", "columns"):  # Arrow, and polars
        if hasattr(X, attribute):
            return list(getattr(X, attribute))
    return None


def take_columns(X: Any, positions: list[int]) -> Any:
    """Some columns of a table, in the same kind of container."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, positions]
    if (labels := column_labels(X)) is not None:
        return X.select([labels[position] for position in positions])
    return np.asarray(X, dtype=object if isinstance(X, list) else None)[:, positions]


def with_blank_columns(X: Any, names: list[Any]) -> Any:
    """A frame with further columns that hold no value."""
    blank = np.full(len(X), np.nan)
    if isinstance(X, pd.DataFrame):
        return X.reindex(columns=[*X.columns, *names])
    if hasattr(X, "get_columns"):
        return X.with_columns(type(X.to_series())(name, blank) for name in names)
    return reduce(lambda table, name: table.append_column(name, [blank]), names, X)


def as_frame(X: Any) -> pd.DataFrame:
    """A table as a pandas frame."""
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "get_columns"):  # polars, which needs pyarrow for its own to_pandas
        return pd.DataFrame({column.name: _from_polars(column) for column in X.get_columns()}, copy=False)
    if hasattr(X, "column_names"):
        return X.to_pandas()
    values = np.asarray(X, dtype=object if isinstance(X, list) else None)
    if values.ndim != 2:
        raise ValueError(
            f"Expected a table of rows and columns, got {values.ndim} dimensions. Reshape your data."
        )
    return pd.DataFrame(values, copy=False)


def _from_polars(column: Any) -> Any:
    values = column.to_numpy() if not column.dtype.is_nested() else np.full(len(column), np.nan)
    if values.dtype.kind == "M":  # pandas has no unit as coarse as a day
        values = values.astype("datetime64[us]")
    # A Series keeps pandas from guessing at objects; other arrays are quicker without one.
    return pd.Series(values, dtype=object, copy=False) if values.dtype == object else values
