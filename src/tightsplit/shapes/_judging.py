"""Estimating, on held-out training rows, what a shape will cost once it is calibrated."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from ..core._arrays import FloatArray, IntArray
from ..core._ranks import conformal_rank, least_calibration_size
from ..core._smoothing import rank_weights
from ._local import local_bounds, local_scores
from ._protocol import CentreAndScales

_BLOCKS = 8
_WEIGHT_OF_WIDTH = 0.25


@dataclass(frozen=True, eq=False)
class Judge:
    """Held-out rows, and the calibration that is to come."""

    prediction: FloatArray
    y: FloatArray
    units: IntArray
    levels: tuple[Fraction, ...]
    n_calibration: int

    def width_and_cost(self, location: CentreAndScales) -> tuple[float, float]:
        """The expected mean width, and the cost by which shapes are ranked.

        The cost mixes log width with log interval score, so that width is not bought by giving up
        on hard rows.
        """
        scores = np.sort(local_scores(location, self.prediction, self.y))
        widths, interval_scores = [], []
        for level, weights in zip(self.levels, self._threshold_weights, strict=True):
            lower, upper = local_bounds(location, self.prediction, float(weights @ scores))
            missed_by = np.maximum(np.maximum(lower - self.y, self.y - upper), 0).mean()
            widths.append((upper - lower).mean())
            interval_scores.append(widths[-1] + 2 * missed_by / float(1 - level))
        logs = np.log(np.maximum([widths, interval_scores], np.finfo(float).tiny)).mean(axis=1)
        cost = _WEIGHT_OF_WIDTH * logs[0] + (1 - _WEIGHT_OF_WIDTH) * logs[1]
        return float(np.mean(widths)), float(cost)

    def threshold(self, location: CentreAndScales) -> float:
        """The expected threshold, averaged over the levels."""
        scores = np.sort(local_scores(location, self.prediction, self.y))
        return float(np.mean([weights @ scores for weights in self._threshold_weights]))

    def standard_error(self, location: CentreAndScales, rival: CentreAndScales) -> float:
        """Of the difference in cost, by a jackknife over blocks of units."""
        differences = []
        for block in range(_BLOCKS):
            kept = self.units % _BLOCKS != block
            judge = Judge(
                self.prediction[kept], self.y[kept], self.units[kept], self.levels, self.n_calibration
            )
            costs = [judge.width_and_cost(_of_rows(candidate, kept))[1] for candidate in (location, rival)]
            differences.append(costs[0] - costs[1])
        return float(np.sqrt((_BLOCKS - 1) * np.var(differences)))

    @cached_property
    def _threshold_weights(self) -> list[FloatArray]:
        sizes = [max(self.n_calibration, least_calibration_size(level)) for level in self.levels]
        return [
            rank_weights(len(self.y), conformal_rank(size, level), size)
            for size, level in zip(sizes, self.levels, strict=True)
        ]


def _of_rows(location: CentreAndScales, kept: np.ndarray) -> CentreAndScales:
    centre, below, above = (np.broadcast_to(part, kept.shape)[kept] for part in location)
    return centre, below, above
