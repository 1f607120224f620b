"""Which columns a model reads.

People pass a whole table and let the model pick from it. What it drops may be an identifier, a protected
attribute or the target itself, so shapes must not learn from it either.

The model is asked about rows with one column altered. That column is read if the answers change, or if
anything changes that reaches one of a library's learners: a tree or a lasso may have had no use for a column
that still tells how large the errors are.
"""

from typing import Any, cast

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from ..columns._cells import Cells
from ..columns._frames import as_frame, is_numeric_matrix, is_table, take_columns
from ..columns._kinds import factorized
from ..core._arrays import BoolArray, IntArray
from ..core._rows import Rows, count_rows, is_sparse, take_rows
from ..learners._families import is_ours
from ..learners._models import ColumnOutputs, EachTarget, FunctionModel
from ._altering import with_columns
from ._boosters import unwrapped
from ._copies import parts_of
from ._parts import copy_with, parts

_LIBRARIES = ("sklearn.", "xgboost.", "lightgbm.", "catboost.")
_METHODS = ("predict_proba", "decision_function", "predict")
_ROWS_SEARCHED = 2_000
_MOST_ROWS_A_COLUMN = 64
_LEAST_ROWS_A_COLUMN = 4
_CELLS_IN_ALL = 2_000_000
_COLUMNS_AT_ONCE = 64


def columns_read(model: Any, X: Rows) -> list[int] | None:
    """The positions of the columns that a fitted model reads; None for all, or where that cannot be told."""
    if isinstance(model, EachTarget):
        each = [columns_read(own, X) for own in model.models]
        return None if None in each else sorted({position for read in each for position in read or ()})
    if is_ours(model):
        return cast(list[int] | None, model[0].columns_.read)
    if (
        not is_table(X)
        or _is_learner(model)
        or (isinstance(model, FunctionModel) and not _hides_columns(model))
    ):
        return None
    try:
        changes = _probe(model, take_rows(X, np.arange(min(count_rows(X), _ROWS_SEARCHED))))
    except Exception:  # a model may refuse made-up rows in any way, and then nothing is known
        return None
    return np.flatnonzero(changes).tolist() if changes.any() and not changes.all() else None


def _hides_columns(model: FunctionModel) -> bool:
    return model.function is not None and not isinstance(model.function, ColumnOutputs)


def _is_learner(model: Any) -> bool:
    """Whether this is a library's predictor with no preprocessing and none of the user's code in it."""
    model = unwrapped(model)
    if (
        not type(model).__module__.startswith(_LIBRARIES)
        or not hasattr(model, "predict")
        or isinstance(model, Pipeline)
    ):
        return False
    held = (part for part in parts_of(model) if part is not model and hasattr(part, "fit"))
    return all(map(_is_learner, held))


class _Listener:
    """Stands in for a learner, and notes what it is asked about."""

    def __init__(self, learner: Any, heard: list[Any]) -> None:
        self._learner, self._heard = learner, heard

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._learner, name)
        if name not in _METHODS:
            return found

        def listening(X: Rows, **options: Any) -> Any:
            self._heard.append(X)
            return found(X, **options)

        return listening


def _probe(model: Any, sample: Rows) -> BoolArray:
    heard: list[Any] = []
    learners = filter(_is_learner, parts(model, _is_learner))
    listeners = {id(learner): _Listener(learner, heard) for learner in learners}
    listened_to = copy_with(model, listeners) if listeners else model
    methods = _METHODS[-1:] if getattr(model, "classes_", None) is None else _METHODS
    ask = next(getattr(listened_to, name) for name in methods if hasattr(model, name))
    width = Cells(sample, None).width
    n_rows = int(np.clip(_CELLS_IN_ALL // width**2, _LEAST_ROWS_A_COLUMN, _MOST_ROWS_A_COLUMN))
    changes = []
    for start in range(0, width, _COLUMNS_AT_ONCE):
        columns = range(start, min(start + _COLUMNS_AT_ONCE, width))
        heard.clear()
        answers = np.asarray(ask(_varied(sample, columns, n_rows)))
        outputs = [*heard, answers.reshape(len(answers), -1)]
        changes.append(np.any([_changes(output, n_rows) for output in outputs], axis=0))
    return np.concatenate(changes)


def _varied(sample: Rows, columns: range, n_rows: int) -> Rows:
    """Some rows as they are, and then again for each column, with values that span it in their place."""
    base = np.tile(np.linspace(0, count_rows(sample) - 1, n_rows).astype(np.int64), len(columns) + 1)
    part, altered = as_frame(take_columns(sample, list(columns))), {}
    for block, (position, (_, values)) in enumerate(zip(columns, part.items(), strict=True), start=1):
        donors = base.copy()
        donors[block * n_rows : (block + 1) * n_rows] = _spanning_rows(values, n_rows)
        altered[position] = values.take(donors)
    return cast(Rows, with_columns(take_rows(sample, base), altered))


def _spanning_rows(column: pd.Series, count: int) -> IntArray:
    """Rows whose values span the column, from the least to the greatest if it holds numbers."""
    values = np.asarray(column)
    rows = np.unique(values if values.dtype.kind in "fiubmM" else values.astype(str), return_index=True)[1]
    spread = rows[np.linspace(0, len(rows) - 1, count).round().astype(np.int64)]
    return np.random.default_rng(0).permutation(spread)  # or a sorted column would get its own values back


def _changes(output: Any, n_rows: int) -> BoolArray:
    """Whether each later block of rows differs from the first by more than the rounding of a product."""
    first = np.arange(count_rows(output)) % n_rows
    if is_sparse(output):
        output = output.tocsr().astype(np.float64)
        differs = np.asarray((output != output[first]).sum(axis=1)) > 0
    elif is_numeric_matrix(output):
        differs = _differs(output, first)
    else:
        differs = np.column_stack([_differs(column, first) for _, column in as_frame(output).items()])
    return np.asarray(differs.reshape(len(first) // n_rows, -1)[1:].any(axis=1))


def _differs(values: Any, first: IntArray) -> BoolArray:
    if np.asarray(values).dtype.kind != "f":
        codes = values if isinstance(values, np.ndarray) else factorized(values)[0]
        return np.asarray(codes != codes[first])
    numbers = np.asarray(values)
    size = np.abs(np.nan_to_num(numbers, posinf=0, neginf=0)).max(axis=0)
    tolerance = size * (1e-12 if numbers.dtype == np.float64 else 1e-6)
    return np.asarray(~np.isclose(numbers, numbers[first], rtol=0, atol=tolerance, equal_nan=True))
