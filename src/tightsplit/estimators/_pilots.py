"""What a regressor's pilots tell the planner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core import FloatArray
from ..planning import Split
from ..shapes import rival_residuals
from ._columns_read import columns_read
from ._dataset import Dataset
from ._held_out import MOST_HELD_OUT_ROWS
from ._training import predict_numbers
from ._trials import Trials

_CLEAR_GAIN = 0.05


@dataclass(eq=False)
class RegressionPilots:
    """Runs pilots on rows of the table, and gives their signed residuals or interval lengths.

    Attributes:
        trials: Fits the model.
        signed: Whether the planner needs signed residuals.
        may_correct: Whether the shape can recentre the intervals.
        corrected: Whether that clearly helped the latest pilots, so that they were recentred too.
    """

    trials: Trials
    signed: bool
    may_correct: bool
    corrected: bool = False

    def __call__(self, splits: Sequence[Split]) -> list[FloatArray | None]:
        results = self.trials.run(splits, _residuals)
        if self.may_correct and results and (largest := results[-1]) is not None:
            train = splits[-1][0]
            columns = columns_read(
                self.trials.model_of(train), self.trials.data.take(train[:MOST_HELD_OUT_ROWS]).X
            )
            improved = self._correct(splits[-1], largest, columns)
            self.corrected = bool(np.abs(improved).mean() < (1 - _CLEAR_GAIN) * np.abs(largest).mean())
            if self.corrected:
                smaller = zip(splits[:-1], results[:-1], strict=True)
                results = [
                    *(r if r is None else self._correct(split, r, columns) for split, r in smaller),
                    improved,
                ]
        return results if self.signed else [r if r is None else 2 * np.abs(r) for r in results]

    def _correct(self, split: Split, residuals: FloatArray, columns: list[int] | None) -> FloatArray:
        train, test = self.trials.data.take(split[0][:MOST_HELD_OUT_ROWS]), self.trials.data.take(split[1])
        try:
            return rival_residuals(train.X, train.y, train.units(), test.X, test.y, residuals, columns)
        except ValueError:  # a column's kind can look different on a few rows
            return residuals


def _residuals(model: Any, rows: Dataset) -> FloatArray:
    return np.asarray(rows.y - predict_numbers(model, rows.X))
