"""Which columns a model reads.

People pass a whole table and let the pipeline pick from it. What it drops may be an identifier, a protected
attribute or the target itself, so shapes and likelihood ratios must not learn from it either.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from ..columns._description import InputColumns
from ..columns._encoder import TableEncoder
from ..core._arrays import IntArray
from ..core._rows import count_rows, take_rows
from ._boosters import RenumberedClasses

_ROWS_SEARCHED = 2_000
_VALUES_TRIED = 8
_COLUMNS_AT_ONCE = 64


def columns_read(model: Any, X: Any) -> list[int] | None:
    """The positions of the columns that get through a fitted model's preprocessing; None for all."""
    if sparse.issparse(X) or len(getattr(X, "shape", ())) != 2 or hasattr(X, "column_names"):
        return None
    if isinstance(model, FrozenEstimator | RenumberedClasses):
        return columns_read(model.estimator, X)
    if isinstance(model, Pipeline):
        if len(model) == 1:
            return columns_read(model[0], X)
        return model[0].columns_.read if isinstance(model[0], TableEncoder) else _probe(model[:-1], X)
    for wrapped in ("best_estimator_", "regressor_"):
        if hasattr(model, wrapped):
            return columns_read(getattr(model, wrapped), X)
    if hasattr(model, "named_estimators_"):  # voting and stacking
        parts = [columns_read(part, X) for part in model.estimators_]
        return None if None in parts else sorted({column for part in parts for column in part or []})
    return None


def _probe(preprocessing: Any, X: Any) -> list[int] | None:
    """Copy one row, put other values of one column into the copies, and see if the output changes."""
    sample = take_rows(X, np.arange(min(count_rows(X), _ROWS_SEARCHED)))
    read: list[int] = []
    try:
        for start in range(0, X.shape[1], _COLUMNS_AT_ONCE):
            columns = np.arange(start, min(start + _COLUMNS_AT_ONCE, X.shape[1]))
            read += columns[_changes(preprocessing.transform(_varied(sample, columns)))].tolist()
    except Exception:  # a step may refuse made-up rows in any way, and then nothing is known
        return None
    return None if len(read) == X.shape[1] else read


def _varied(sample: Any, columns: IntArray) -> Any:
    """A block of rows for each column, within which that column alone varies."""
    first_row = np.zeros(len(columns) * _VALUES_TRIED, dtype=np.int64)
    rows = take_rows(sample, first_row)
    for block, column in enumerate(columns.tolist()):
        values = sample.iloc[:, column] if isinstance(sample, pd.DataFrame) else sample[:, column]
        donors = first_row.copy()
        donors[block * _VALUES_TRIED : (block + 1) * _VALUES_TRIED] = _distinct_rows(np.asarray(values))
        if isinstance(sample, pd.DataFrame):
            rows.isetitem(column, values.array.take(donors))
        elif isinstance(sample, np.ndarray):
            rows[:, column] = values[donors]
        else:
            rows = rows.with_columns(values.gather(donors))
    return rows


def _distinct_rows(values: Any) -> IntArray:
    """Rows whose values span the column, from the least to the greatest if it holds numbers."""
    keys = values if values.dtype.kind in "fiubmM" else values.astype(str)
    rows = np.unique(keys, return_index=True)[1]
    return np.asarray(rows[np.linspace(0, len(rows) - 1, _VALUES_TRIED).round().astype(np.int64)])


def _changes(output: Any) -> Any:
    """Whether the rows of each block differ by more than the rounding of a matrix product."""
    first = np.arange(output.shape[0]) // _VALUES_TRIED * _VALUES_TRIED
    if sparse.issparse(output):
        output = output.tocsr().astype(np.float64)
        differs = np.asarray((output != output[first]).sum(axis=1)) > 0
    else:
        values = InputColumns.of(output).codes(output)
        differs = ~np.isclose(values, values[first], rtol=1e-12, atol=1e-12, equal_nan=True)
    return differs.reshape(len(first) // _VALUES_TRIED, -1).any(axis=1)
