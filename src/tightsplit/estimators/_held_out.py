"""Out-of-fold predictions of the training rows, for a shape to learn from."""

from typing import Any

import numpy as np

from ..core import FloatArray, IntArray
from ..planning import RowOrder
from ..shapes import HeldOut
from ._dataset import Dataset
from ._training import predict_numbers
from ._trials import Trials

MOST_HELD_OUT_ROWS = 20_000
_MANY_TRAINING_ROWS = 50_000
_MOST_ROWS_FITTED = 3.5


def held_out_predictions(trials: Trials, order: RowOrder, n_train_units: int) -> HeldOut | None:
    """Predict training rows by models that did not see them, leaving out folds that the model cannot fit."""
    splits, n_rows = [], 0
    for train, test in _folds(trials, order, n_train_units):
        if n_rows < MOST_HELD_OUT_ROWS and len(train) and len(test):
            splits.append((order.rows_of(train), order.rows_of(test)[: MOST_HELD_OUT_ROWS - n_rows]))
            n_rows += len(splits[-1][1])
    results = trials.run(splits, _predictions)
    usable = [(test, values) for (_, test), values in zip(splits, results, strict=True) if values is not None]
    if not usable:
        return None
    tests, predictions = map(np.concatenate, zip(*usable, strict=True))
    rows = trials.data.take(tests)
    return HeldOut(rows.X, rows.y, predictions, rows.units())


def frozen_predictions(model: Any, data: Dataset, rows: IntArray) -> HeldOut:
    """A model that was fitted beforehand has seen none of the rows."""
    rows = rows[:MOST_HELD_OUT_ROWS]
    taken = data.take(rows)
    return HeldOut(taken.X, taken.y, predict_numbers(model, taken.X, rows), taken.units())


def _folds(trials: Trials, order: RowOrder, n_units: int) -> list[tuple[IntArray, IntArray]]:
    """Three folds. The largest pilot serves as the first if it is large enough, or if the budget needs it."""
    positions = np.arange(n_units)
    n_train = order.rows_before(n_units)
    if n_train >= _MANY_TRAINING_ROWS:
        return [(positions[: n_units // 3], positions[n_units // 3 :])]
    sizes = [pilot.n_train for pilot in trials.pilots.values()]
    largest = max(
        (size for size in sizes if size < n_train and trials.model_of(order.rows[:size]) is not None),
        default=0,
    )
    # The table's size is inferred, since the sizes of calibration groups must not steer anything.
    over_budget = sum(sizes) + 3 * n_train > _MOST_ROWS_FITTED * n_train * order.n_units / n_units
    cut = (
        order.units_before(largest)
        if largest and (over_budget or 2 * largest >= n_train)
        else 2 * n_units // 3
    )
    blocks = [slice(cut, n_units), slice(0, cut // 2), slice(cut // 2, cut)]
    return [(np.delete(positions, block), positions[block]) for block in blocks]


def _predictions(model: Any, rows: Dataset) -> FloatArray:
    return predict_numbers(model, rows.X)
