"""Out-of-fold predictions of the training rows, for a shape to learn from."""

from itertools import pairwise
from typing import Any

import numpy as np

from ..core import FloatArray, IntArray
from ..planning import RowOrder
from ..shapes import HeldOut
from ._dataset import Dataset
from ._training import Trials, predict_numbers

_FOLDS = 3
_LARGE_TABLE = 100_000
_MOST_HELD_OUT_ROWS = 30_000


def held_out_predictions(trials: Trials, order: RowOrder, n_train_units: int) -> HeldOut | None:
    """Predict training rows by models that did not see them. Folds that the model cannot fit are left out."""
    positions = np.arange(n_train_units)
    if len(trials.data) >= _LARGE_TABLE:
        cut = n_train_units // 3
        folds = [(positions[:cut], positions[cut:])]
    else:
        edges = np.linspace(0, n_train_units, _FOLDS + 1).astype(int)
        folds = [(np.delete(positions, slice(*edge)), positions[slice(*edge)]) for edge in pairwise(edges)]
    splits = [(order.rows_of(train), order.rows_of(test)[:_MOST_HELD_OUT_ROWS]) for train, test in folds]
    results = trials.run(splits, _predictions)
    usable = [
        (train, test, values)
        for (train, test), values in zip(splits, results, strict=True)
        if values is not None
    ]
    if not usable:
        return None
    trains, tests, predictions = zip(*usable, strict=True)
    rows = trials.data.take(np.concatenate(tests))
    return HeldOut(rows.X, rows.y, np.concatenate(predictions), _units(rows), min(map(len, trains)))


def frozen_predictions(model: Any, data: Dataset, rows: IntArray) -> HeldOut:
    """A model that was fitted beforehand has seen none of the rows."""
    rows = rows[:_MOST_HELD_OUT_ROWS]
    taken = data.take(rows)
    return HeldOut(taken.X, taken.y, predict_numbers(model, taken.X, rows), _units(taken))


def _predictions(model: Any, rows: Dataset) -> FloatArray:
    return predict_numbers(model, rows.X)


def _units(rows: Dataset) -> IntArray:
    if rows.groups is None:
        return np.arange(len(rows))
    return np.cumsum(np.diff(rows.groups.codes, prepend=rows.groups.codes[0]) != 0)
