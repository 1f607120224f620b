"""The planner of decisions: the calibration size with the most power that a demand allows.

    odds of power(n2) = odds of P(n2) · (n1/pilot's rows)^s

P is what simulated calibrations make of held-out scores in the leading third of the rows. The gain s is from
a second model with half the rows, shrunk toward a typical one. Pilots give a score and a hit for each row.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..calibration._curve import ScoreCurve
from ..calibration._demand import Demand
from ..core._arrays import FloatArray
from ._problem import LengthCurve, SplitChoice, SplitProblem

_LEAST_BLOCK = 30
_MOST_BLOCK = 20_000
_SHARES = (0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.58, 0.67)
_IN_DOUBT = 0.5
_NEARLY_AS_SURE = 0.85
_TYPICAL_GAIN = 0.05
_MOST_OBSERVED_GAIN = 1.2
_WEIGHT_OF_OBSERVED = 0.5


@dataclass(frozen=True)
class PowerPlanner:
    """`split="auto"` for a `RiskControlledClassifier`. A `frozen` model's rows only choose the walk."""

    demand: Demand
    frozen: bool

    def block(self, problem: SplitProblem) -> int:
        """How many leading units stay in training."""
        return min(problem.pilot_block, problem.n_units // (4 if self.frozen else 3), _MOST_BLOCK)

    def choose(self, problem: SplitProblem) -> SplitChoice:
        """Run the pilots, and take the size with the greatest predicted power."""
        n, block = problem.n_units, self.block(problem)
        if self.frozen:
            return SplitChoice(n - max(block, 1), "The first rows choose which thresholds the others test.")
        thirds = np.array_split(np.arange(block), 3)
        larger = [(np.concatenate(thirds[:at] + thirds[at + 1 :]), thirds[at]) for at in range(3)]
        smaller = [(thirds[at - 1], thirds[at]) for at in range(3)]
        results = problem.run_pilots([*smaller, *larger]) if block >= _LEAST_BLOCK else []
        before, after = _curve(results[:3]), _curve(results[3:])
        even = max(n // 2, problem.least_calibration)
        if after is None:
            return SplitChoice(
                even, "The model could not be tried on part of the rows, so the rows are split evenly."
            )
        sizes = np.array([*(share * n for share in _SHARES), even], dtype=np.int64)
        sizes = np.unique(np.clip(sizes, problem.least_calibration, problem.most_calibration))
        prospects = [after.prospect(self.demand, size) for size in sizes.tolist()]
        power, chance = np.array([(each.power, each.chance) for each in prospects]).T
        if chance.max() < _IN_DOUBT:
            return SplitChoice(
                even, "Trials on part of the rows leave the bound in doubt, so the rows are split evenly."
            )
        gain, growth = self._gain(before, after, n), (n - sizes) / (2 * block / 3)
        missed = _missed(power, growth**gain)
        best = np.argmin(np.where(chance >= _NEARLY_AS_SURE * chance.max(), missed, np.inf))
        reason = "This is where a better model and a surer threshold gain the most together."
        doubled = _missed(after.prospect(self.demand, 2 * int(sizes[best])).power, (2 * growth[best]) ** gain)
        saved = max(1 - float(doubled / missed[best]), 0.0) if missed[best] else 0.0
        return SplitChoice(int(sizes[best]), reason, LengthCurve(sizes, missed), saved)

    def _gain(self, before: ScoreCurve | None, after: ScoreCurve, n: int) -> float:
        if before is None:
            return _TYPICAL_GAIN
        reached = np.array([each.prospect(self.demand, n).power for each in (before, after)])
        odds = (reached + 0.05) / (1.05 - reached)
        return _TYPICAL_GAIN + _WEIGHT_OF_OBSERVED * float(
            np.clip(np.log2(odds[1] / odds[0]), 0, _MOST_OBSERVED_GAIN)
        )


def _missed(power: Any, odds_ratio: Any) -> FloatArray:
    return np.asarray((1 - power) / (1 - power + power * odds_ratio))


def _curve(results: list[FloatArray | None]) -> ScoreCurve | None:
    if not (worked := [each for each in results if each is not None]):
        return None
    scores, hits = np.concatenate(worked).T
    return ScoreCurve.of(scores, hits > 0)
