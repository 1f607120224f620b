"""What a regressor's pilots tell the planner."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core import FloatArray
from ..planning import Split
from ..shapes import rival_residuals
from ._dataset import Dataset
from ._held_out import MOST_HELD_OUT_ROWS
from ._training import Trials, predict_numbers

_CLEAR_GAIN = 0.05


def pilot_values(
    trials: Trials, splits: Sequence[Split], *, signed: bool, corrected: bool
) -> list[FloatArray | None]:
    """Signed residuals or interval lengths of pilots on these rows; `corrected` if the shape may recentre."""
    results = trials.run(splits, _residuals)
    if corrected and results and (largest := results[-1]) is not None:
        improved = _corrected(trials.data, splits[-1], largest)
        if np.abs(improved).mean() < (1 - _CLEAR_GAIN) * np.abs(largest).mean():
            smaller = zip(splits[:-1], results[:-1], strict=True)
            results = [r if r is None else _corrected(trials.data, split, r) for split, r in smaller]
            results.append(improved)
    return results if signed else [r if r is None else 2 * np.abs(r) for r in results]


def _residuals(model: Any, rows: Dataset) -> FloatArray:
    return np.asarray(rows.y - predict_numbers(model, rows.X))


def _corrected(data: Dataset, split: Split, residuals: FloatArray) -> FloatArray:
    train, test = data.take(split[0][:MOST_HELD_OUT_ROWS]), data.take(split[1])
    try:
        return rival_residuals(train.X, train.y, train.units(), test.X, test.y, residuals)
    except ValueError:  # a column's kind can look different on a few rows
        return residuals
