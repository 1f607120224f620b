"""Estimating, on held-out training rows, what a shape will cost once it is calibrated."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

import numpy as np

from ..core._arrays import FloatArray, IntArray
from ..core._calibration import Thresholds
from ..core._ladder import Ladder
from ..core._levels import as_tail_share
from ..core._ranks import interval_ranks, least_calibration_size, tail_levels
from ..core._smoothing import rank_weights
from ._protocol import HeldOut, TrainingRows
from ._rule import Rule, Tilt

_BLOCKS = 8
_WEIGHT_OF_WIDTH = 0.25
_DAMPINGS = (0.0, 0.1, 0.2)
_LEANS = (0.0, 0.1, -0.1)
_MISSES_WORTH_A_TILT = 2.0
_MOST_TAIL_SHARES = 20
_LEAST_MISSES_TO_CHOOSE_TAILS = 4


@dataclass(frozen=True, eq=False)
class Judge:
    """Held-out rows, the calibration that is to come, and the rule that cuts the intervals."""

    prediction: FloatArray
    y: FloatArray
    units: IntArray
    levels: tuple[Fraction, ...]
    n_calibration: int
    rule: Rule

    @classmethod
    def of(cls, held_out: HeldOut, rows: TrainingRows, rule: Rule) -> Self:
        return cls(held_out.prediction, held_out.y, held_out.units, rows.levels, rows.n_calibration, rule)

    def with_share(self, share: float) -> Self:
        return replace(self, rule=replace(self.rule, lower_tail_share=share))

    def width_and_cost(self, ladder: Ladder) -> tuple[float, float]:
        """The expected mean width, and the cost by which shapes are ranked. An open end stops at the target.

        The cost mixes log width with log interval score, so that width is not bought by giving up
        on hard rows.
        """
        bounds = self.rule.bounds(ladder, self.prediction, self.thresholds(ladder))
        lower, upper = np.where(np.isinf(bounds), self.y, bounds)
        widths, share = np.abs(upper - lower).mean(axis=1), as_tail_share(self.rule.lower_tail_share)
        # A miss on a side costs the inverse of the chance that is allowed for it.
        allowed = np.outer(
            [1 / 2, 1 / 2] if share is None else [share, 1 - share], [1 - each for each in self.levels]
        )
        missed_by = np.maximum([lower - self.y, self.y - upper], 0).mean(axis=2)
        penalties = missed_by / np.where(allowed > 0, allowed, 1).astype(np.float64)
        interval_scores = (upper - lower).mean(axis=1) + penalties.sum(axis=0)
        logs = np.log(np.maximum([widths, interval_scores], np.finfo(float).tiny)).mean(axis=1)
        return float(widths.mean()), float(_WEIGHT_OF_WIDTH * logs[0] + (1 - _WEIGHT_OF_WIDTH) * logs[1])

    def thresholds(self, ladder: Ladder) -> Thresholds:
        """The expected thresholds of the levels."""
        scores, share = (
            np.sort(self.rule.scores(ladder, self.prediction, self.y)),
            as_tail_share(self.rule.lower_tail_share),
        )
        table = np.full((2, len(self.levels), 1), np.inf)
        table[0] = -np.inf
        for place, level in enumerate(self.levels):
            size = max(self.n_calibration, least_calibration_size(level, share))
            for end, (rank, tail) in enumerate(
                zip(interval_ranks(size, level, share), tail_levels(level, share), strict=True)
            ):
                if tail < 1:
                    table[end, place] = rank_weights(len(scores), rank, size) @ scores
        return Thresholds(table[0], table[1])

    def shortest_share(self, ladder: Ladder) -> float:
        """Of the shares that divide the misses into whole ranks and keep both ends finite, the shortest."""
        if len(self.y) * (1 - max(self.levels)) < _LEAST_MISSES_TO_CHOOSE_TAILS:
            return 0.5
        misses = min(int((self.n_calibration + 1) * (1 - max(self.levels))), _MOST_TAIL_SHARES)
        shares = [Fraction(below, misses) for below in range(1, misses)]
        finite = [
            float(each) for each in shares if least_calibration_size(self.levels, each) <= self.n_calibration
        ]
        return min([0.5, *finite], key=lambda share: self.with_share(share).width_and_cost(ladder)[0])

    def tilted(self, ladder: Ladder) -> Self:
        """With the tilt that costs least, if it gains more than chance would give on so few misses."""
        if self.rule.lower_tail_share is not None:
            return self
        below, above = (float(np.mean(scale)) for scale in ladder.location[1:])
        tilts = [Tilt(damping, lean, (below, above)) for damping in _DAMPINGS for lean in _LEANS][1:]
        judges = [self, *(replace(self, rule=replace(self.rule, tilt=tilt)) for tilt in tilts)]
        costs = np.array([judge.width_and_cost(ladder)[1] for judge in judges])
        costs[0] -= _MISSES_WORTH_A_TILT / (len(self.y) * float(1 - max(self.levels)))
        return judges[int(costs.argmin())]

    def standard_error(self, ladder: Ladder, rival: "Judge", rivals_ladder: Ladder) -> float:
        """Of the difference in cost, by a jackknife over blocks of units."""
        blocks = [self.units % _BLOCKS != block for block in range(_BLOCKS)]
        differences = [self._cost_on(kept, ladder) - rival._cost_on(kept, rivals_ladder) for kept in blocks]
        return float(np.sqrt((_BLOCKS - 1) * np.var(differences)))

    def _cost_on(self, kept: np.ndarray, ladder: Ladder) -> float:
        judge = replace(self, prediction=self.prediction[kept], y=self.y[kept], units=self.units[kept])
        return judge.width_and_cost(ladder.take(kept))[1]
