"""The default planner: the whole calibration size with the least predicted mean length."""

from dataclasses import dataclass

import numpy as np

from ..core import FloatArray, IntArray, smooth_quantile, tail_levels
from ._penalty import mean_over_strata, tail_excess
from ._problem import LengthCurve, SplitChoice, SplitProblem


@dataclass(frozen=True)
class LengthPlanner:
    """Minimise W(n1)·C(n2): the model's learning curve times the price of calibration. `split="auto"`."""

    def choose(self, problem: SplitProblem) -> SplitChoice:
        n, block = (
            problem.n_units,
            min(
                problem.pilot_block, problem.n_units // 10 if problem.n_units >= 100_000 else problem.n_units
            ),
        )
        sizes = np.unique(
            np.concatenate(
                [
                    np.arange(min(n, 3000)),
                    np.geomspace(1, max(n - 1, 1), 300).astype(np.int64),
                    [n // 2, n // 5],
                ]
            )
        )
        width, decay = np.nan, 0.12
        if block >= 20:
            test = np.arange(int(block * 0.6), block)
            small, large = problem.run_pilots([(np.arange(int(block * f)), test) for f in (0.15, 0.6)])
            if small is not None and large is not None:
                low, high = (float(smooth_quantile(np.sort(np.abs(v)), 0.8)) for v in (small, large))
                if low > 0 and high > 0:
                    width, decay = high, float(np.clip(0.6 * np.log(low / high) / np.log(4), 0.015, 0.6))
        length = ((n - sizes) / max(0.6 * block, 1)) ** -decay * (1 + 0.4 * self._excess(problem, sizes))
        allowed = (sizes >= problem.least_calibration) & (sizes <= problem.most_calibration)
        best = int(sizes[allowed][np.argmin(length[allowed])]) if allowed.any() else problem.least_calibration
        finite = np.isfinite(length) & (sizes >= problem.least_calibration)
        curve = (
            LengthCurve(sizes[finite], width * length[finite])
            if np.isfinite(width) and finite.any()
            else None
        )
        return SplitChoice(best, "This split has the least predicted length.", curve)

    def _excess(self, problem: SplitProblem, sizes: IntArray) -> FloatArray:
        ends = [
            end for level in problem.levels for end in tail_levels(level, problem.lower_tail_share) if end < 1
        ]
        counts = sizes if problem.strata is None else np.arange(problem.n_units + 1)
        excess: FloatArray = np.mean([tail_excess(counts, end, 0.05) for end in ends], axis=0)
        return excess if problem.strata is None else mean_over_strata(excess, problem.strata)[sizes]
