"""Rows with one column altered, in the container that they came in."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import pandas as pd

from ..columns._frames import as_frame, take_columns
from ..columns._kinds import factorized
from ..core._rows import Rows

_NEW_CATEGORY = "(a value that training did not see)"


def column_of(X: Any, position: int) -> pd.Series:
    return as_frame(take_columns(X, [position])).iloc[:, 0]


def with_columns(X: Any, columns: Mapping[int, pd.Series]) -> Any:
    """A copy of a table with other values in the columns at these positions."""
    if isinstance(X, pd.DataFrame):
        frame = X.copy(deep=False)
        for position, values in columns.items():
            frame.isetitem(position, values.array)
        return frame
    if hasattr(X, "get_columns"):  # polars
        own = X.get_columns()
        return X.with_columns(_like(own[position], values) for position, values in columns.items())
    if hasattr(X, "column_names"):  # Arrow
        return type(X).from_pandas(with_columns(X.to_pandas(), columns), preserve_index=False)
    table = np.array(X, dtype=object if isinstance(X, list) else None)
    if any(values.hasnans for values in columns.values()) and table.dtype.kind in "iub":
        table = table.astype(np.float64)
    for position, values in columns.items():
        table[:, position] = values
    return table.tolist() if isinstance(X, list) else table


def _like(column: Any, values: pd.Series) -> Any:
    cells = (values.astype(object).where(values.notna(), None) if values.hasnans else values).tolist()
    return type(column)(column.name, cells).cast(column.dtype)


def blanked(X: Rows, position: int) -> Rows:
    """The rows with no value in this column."""
    column = column_of(X, position)
    return cast(Rows, with_columns(X, {position: column.mask(np.ones(len(column), dtype=bool))}))


def with_new_category(X: Rows, position: int) -> Rows:
    """The rows with a category in this column that no model knows."""
    column = column_of(X, position)
    values = factorized(column)[1]
    new = _NEW_CATEGORY if any(isinstance(value, str) for value in values) else np.iinfo(np.int32).max
    dtype = "category" if column.dtype == "category" else None
    return cast(Rows, with_columns(X, {position: pd.Series([new] * len(column), dtype=dtype)}))
