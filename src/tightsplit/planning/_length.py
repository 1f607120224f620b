"""The default planner: the whole calibration size with the least predicted mean length.

    length(n2) = W(n1) · C(n2),    W ∝ n1^-s,    C = 1 + tail slope · tail_excess(n2)

1. Three nested pilots inside the leading half give s and the tail slope, and so a first answer.
2. If that answer leaves room, one more pilot trains on the whole leading half and is judged further on,
   among rows that are now sure to train. The larger pilot is nearer to the final model.
3. Every whole n2 that is still open is priced with its exact rank.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from math import lcm

import numpy as np

from ..core._arrays import FloatArray, IntArray
from ..core._certain import sizes_that_allow
from ..core._ranks import conformal_rank, interval_ranks, least_calibration_size, tail_levels
from ..core._state import saved_as
from ._evidence import STEEPEST_DECAY, TYPICAL_DECAY, Evidence, decay_to_come, typical_tail_slope
from ._penalty import mean_over_strata, tail_excess
from ._problem import LengthCurve, SplitChoice, SplitProblem

_LEAST_BLOCK = 8
_MOST_JUDGED = 10_000
_ROOM_TO_GROW = 1.5
_EVERY_SIZE_UP_TO = 2_000
_TAIL_INDEX = 0.05
_WEIGHT_OF_LATER_PILOTS = 0.8
# One model's coverage strays by about 1/√n2. A small price on that gives near-ties to the larger n2.
_PRICE_OF_SPREAD = 0.01


@saved_as("LengthPlanner")
@dataclass(frozen=True)
class LengthPlanner:
    """Minimise the model's learning curve times the price of calibration. This is `split="auto"`.

    Its pilots train on fewer than n rows in all, and on fewer than n/10 from 100,000 rows.
    """

    def choose(self, problem: SplitProblem) -> SplitChoice:
        """Run the pilots, and take the size with the least predicted length."""
        n, block = problem.n_units, problem.first_block
        stages: list[Evidence] = []
        if block >= _LEAST_BLOCK:
            stages += _pilots(problem, [block // 8, block // 4, block // 2], block)
            reach = min(block + block // 2, n - int(_ROOM_TO_GROW * _best(problem, stages)[0]))
            if reach - block >= block / 5:
                stages += _pilots(problem, [block // 4, block // 2, block], reach)
        added_decay = decay_to_come(stages, problem.headroom)
        size, curve = _best(problem, stages, added_decay)
        if not stages:
            reason = (
                "The model could not be tried on part of the rows, so this is the best split for a typical "
                "model."
            )
            return SplitChoice(size, reason)
        reason = (
            "Moving rows either way would widen the answers: the model would be worse, or its errors less "
            "well known."
        )
        if size == problem.least_calibration:
            reason = "The level, the strata or your settings need this many calibration rows."
        elif size > 0.9 * problem.most_calibration:
            reason = "Learning from more rows would gain little, so many are used to measure the errors."
        return SplitChoice(size, reason, curve, _gain_from_doubling(problem, stages, size, added_decay))


def _gain_from_doubling(
    problem: SplitProblem, stages: list[Evidence], size: int, added_decay: float
) -> float | None:
    """Both parts double, and the model's gain is that of the learning curve half way there."""
    level, n, pooled = problem.levels[0], problem.n_units, replace(problem, strata=None)
    now, then = _calibration_factor(pooled, stages, level, np.array([size, 2 * size + 1]))
    if not np.isfinite(now):
        return None
    return max(1 - float(then / now) * 2 ** -_decay(stages, level, int(n * 2**0.5), added_decay), 0.0)


def _decay(stages: list[Evidence], level: Fraction, n: int, added_decay: float) -> float:
    if not stages:
        return TYPICAL_DECAY
    first, last = (stage.decay(float(level), n) for stage in (stages[0], stages[-1]))
    return float(
        min(
            first ** (1 - _WEIGHT_OF_LATER_PILOTS) * last**_WEIGHT_OF_LATER_PILOTS + added_decay,
            STEEPEST_DECAY,
        )
    )


def _pilots(problem: SplitProblem, sizes: list[int], reach: int) -> list[Evidence]:
    judged = np.arange(sizes[-1], min(reach, sizes[-1] + _MOST_JUDGED))
    results = problem.run_pilots([(np.arange(size), judged) for size in sizes])
    evidence = Evidence.of(sizes, results, signed=problem.lower_tail_share is not None)
    return [] if evidence is None else [evidence]


def _best(
    problem: SplitProblem, stages: list[Evidence], added_decay: float = 0.0
) -> tuple[int, LengthCurve | None]:
    sizes = _candidates(problem)
    lengths = np.array(
        [_relative_length(problem, stages, level, sizes, added_decay) for level in problem.levels]
    )
    finite = np.isfinite(lengths).all(axis=0)
    most = problem.most_calibration
    if (
        problem.first_block >= _LEAST_BLOCK and not stages
    ):  # a model that refuses small samples should keep its rows
        most = min(most, problem.n_units // 10)
    allowed = finite & (sizes >= problem.least_calibration) & (sizes <= most)
    if not allowed.any():
        return problem.least_calibration, None
    # Each level counts alike, whatever its width.
    cost = np.log(lengths[:, allowed]).mean(axis=0) + _PRICE_OF_SPREAD / np.sqrt(sizes[allowed])
    best = int(sizes[allowed][np.argmin(cost)])
    if not stages:
        return best, None
    widths = np.array([stages[-1].width(level, problem.lower_tail_share) for level in problem.levels])
    curve = LengthCurve(sizes[finite], widths @ lengths[:, finite] / len(widths))
    return best, curve if widths.any() else None


def _candidates(problem: SplitProblem) -> IntArray:
    """Every small size; of the large ones, the troughs of the sawtooth and the usual fixed splits."""
    n = problem.n_units
    ends = [end for level in problem.levels for end in tail_levels(level, problem.lower_tail_share)]
    period = lcm(*(end.denominator for end in ends))
    period = period if period <= _EVERY_SIZE_UP_TO else 1
    large = np.geomspace(_EVERY_SIZE_UP_TO, max(n, _EVERY_SIZE_UP_TO), 400).astype(np.int64)
    troughs = large // period * period - 1
    if problem.certainty is not None:
        level = max(problem.levels)
        misses = np.unique(large + 1 - conformal_rank(large, level, problem.certainty))
        troughs = sizes_that_allow(np.maximum(misses, 1), float(level), problem.certainty)
    named = [n - n // 2, n - 4 * n // 5, problem.least_calibration]
    sizes = np.unique(np.concatenate([np.arange(_EVERY_SIZE_UP_TO), troughs, named]))
    return np.asarray(sizes[(sizes >= 1) & (sizes <= max(0.9 * n, problem.least_calibration)) & (sizes < n)])


def _relative_length(
    problem: SplitProblem, stages: list[Evidence], level: Fraction, sizes: IntArray, added_decay: float
) -> FloatArray:
    """The predicted length at each size, as a multiple of the largest pilot's."""
    n = problem.n_units
    anchor = stages[-1].sizes[-1] if stages else n
    learning = ((n - sizes) / anchor) ** -_decay(stages, level, n, added_decay)
    return np.asarray(learning * _calibration_factor(problem, stages, level, sizes))


def _calibration_factor(
    problem: SplitProblem, stages: list[Evidence], level: Fraction, sizes: IntArray
) -> FloatArray:
    """How many times longer intervals are at each size than with endless calibration rows."""
    share = problem.lower_tail_share
    strata, needed = problem.strata_at(level), least_calibration_size(level, share, problem.certainty)
    counts = sizes if strata is None else np.arange(np.bincount(strata + 1).max() + 1)
    effective = np.maximum(counts * problem.efficiency, np.minimum(counts, needed)).astype(np.int64)
    lower, upper = interval_ranks(effective, level, share, problem.certainty)
    penalties = []
    for end, misses in zip(tail_levels(level, share), (lower, effective + 1 - upper), strict=True):
        if end == 1:
            continue
        # One end of a signed interval lies about where the symmetric one with twice its misses does.
        like = float(end) if share is None else max(2 * float(end) - 1, 0.5)
        slope = np.mean([stage.tail_slope(like) for stage in stages] or [typical_tail_slope(like)])
        penalties.append(slope * tail_excess(effective, misses, end, _TAIL_INDEX))
    penalty = np.mean(penalties, axis=0)
    if strata is not None:
        penalty = mean_over_strata(penalty, strata)[sizes]
    return np.asarray(1 + penalty)
