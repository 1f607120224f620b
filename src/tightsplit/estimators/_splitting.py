"""From a dataset and the user's wishes to a `SplitPlan`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import ceil
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..core import (
    FloatArray,
    IntArray,
    calibration_size_for_tolerance,
    effective_size,
    least_calibration_size,
    order_by_code,
    warn,
)
from ..planning import (
    LEAST_TRAINING,
    ChronologicalPlanner,
    FixedPlanner,
    LengthPlanner,
    PilotRunner,
    Planner,
    RowOrder,
    Split,
    SplitChoice,
    SplitPlan,
    SplitProblem,
    SubsamplePlanner,
)
from ._dataset import Dataset
from ._held_out import MOST_HELD_OUT_ROWS
from ._subsample import with_exponent
from ._trials import Trials

_MOST_CALIBRATION_FOR_A_STRATUM = 0.75


def resolve_planner(split: Any, estimator: Any, X: Any) -> Planner:
    """The planner that `split=` stands for."""
    if isinstance(split, SubsamplePlanner):
        return with_exponent(split, estimator, X)
    if isinstance(split, Real):
        return FixedPlanner(float(split))
    if split == "auto":
        return LengthPlanner()
    if split == "subsample":
        return with_exponent(SubsamplePlanner(), estimator, X)
    if split == "chronological":
        return ChronologicalPlanner()
    if isinstance(split, Planner):
        return split
    raise ValueError(
        f'split must be "auto", "subsample", "chronological", a training share such as 0.8, '
        f"or a planner; got {split!r}."
    )


@dataclass(frozen=True)
class SplitRequest:
    """What the split must achieve.

    Attributes:
        planner: Chooses the size.
        levels: The levels to plan for.
        lower_tail_share: As in `interval_ranks`.
        min_calibration_size: The user's least size, for each stratum.
        coverage_tolerance: How near the level one model's coverage should be, 9 times in 10.
        likelihood_ratio: Under covariate shift, gives the ratios of some rows from those rows alone.
        frozen: Whether the model was fitted beforehand.
        pretrained: Whether any part of the model or the shape was.
        needs_training: False if nothing is learned, so that every row can calibrate.
        measure: What the lengths are.
    """

    planner: Planner
    levels: tuple[Fraction, ...]
    lower_tail_share: Fraction | None
    min_calibration_size: int | None
    coverage_tolerance: float | None
    likelihood_ratio: Callable[[Dataset], FloatArray] | None
    frozen: bool
    pretrained: bool
    needs_training: bool
    measure: str

    @property
    def chronological(self) -> bool:
        """Whether the rows keep their order."""
        return isinstance(self.planner, ChronologicalPlanner)


def make_plan(
    request: SplitRequest, trials: Trials, run: PilotRunner, seed: int
) -> tuple[SplitPlan, RowOrder]:
    """Shuffle once and cut. `run` runs pilots through `trials`, given their rows in the table."""
    data = trials.data
    _refuse_without_guarantee(request, data)
    rng = np.random.default_rng(seed)
    shuffled = request.needs_training and not request.chronological
    order = RowOrder.of(
        len(data), None if data.groups is None else data.groups.codes, rng if shuffled else None
    )
    wished = _wished_size(request)
    if request.needs_training:

        def runner(splits: Sequence[Split]) -> list[FloatArray | None]:
            return run([(order.rows_of(train), order.rows_of(test)) for train, test in splits])

        choice = _choose(request, _pose(request, data, order, wished, runner))
    else:
        choice = SplitChoice(order.n_units, "Nothing is learned from the rows, so every one calibrates.")
    if choice.n_calibration < wished:
        raise ValueError(
            f"min_calibration_size or coverage_tolerance asks for {wished:,} calibration rows, "
            f"but this split of {order.n_units:,} gives {choice.n_calibration:,}. Ask for less, or add rows."
        )
    n_train_units = order.n_units - choice.n_calibration
    cut = order.rows_before(n_train_units)
    plan = SplitPlan(
        train_indices=order.rows[:cut],
        calibration_indices=order.rows[cut:],
        confidence_levels=tuple(map(float, request.levels)),
        reason=choice.reason,
        lower_tail_share=None if request.lower_tail_share is None else float(request.lower_tail_share),
        curve=choice.curve,
        pilots=() if request.frozen else tuple(trials.pilots.values()),
        stratum_sizes=_stratum_sizes(data, order, n_train_units),
        group_counts=None if data.groups is None else (n_train_units, choice.n_calibration),
        weighted=request.likelihood_ratio is not None,
        chronological=request.chronological,
        frozen=request.frozen,
        pretrained=request.pretrained,
        measure=request.measure,
    )
    if short := [size for _, size in plan.stratum_sizes or [] if size < wished]:
        warn(
            f"min_calibration_size or coverage_tolerance asks for {wished:,} calibration rows a stratum, but "
            f"{len(short):,} have fewer, down to {min(short):,}."
        )
    return plan, order


def _refuse_without_guarantee(request: SplitRequest, data: Dataset) -> None:
    grouped, shifted = data.groups is not None, request.likelihood_ratio is not None
    if grouped and shifted:
        raise ValueError(
            "groups cannot be combined with covariate shift: a likelihood ratio of single rows does not say "
            "how likely a whole group is, so there would be no guarantee."
        )
    if request.chronological and (grouped or shifted):
        raise ValueError(
            "A chronological split cannot be combined with groups or covariate shift: their guarantees need "
            "shuffled, exchangeable rows."
        )
    if request.coverage_tolerance is not None and (grouped or shifted or request.chronological):
        raise ValueError(
            "coverage_tolerance rests on the Beta law of coverage, which does not hold with groups, "
            "covariate shift or time order. Set min_calibration_size instead."
        )


def _wished_size(request: SplitRequest) -> int:
    size = 0 if request.min_calibration_size is None else request.min_calibration_size
    if not isinstance(size, Integral) or size < 0:
        raise ValueError(f"min_calibration_size must be a whole number of rows; got {size!r}.")
    tolerance, share = request.coverage_tolerance, request.lower_tail_share
    if tolerance is None:
        return size
    return max(size, *(calibration_size_for_tolerance(tolerance, level, share) for level in request.levels))


def _pose(
    request: SplitRequest,
    data: Dataset,
    order: RowOrder,
    wished: int,
    runner: PilotRunner,
) -> SplitProblem:
    n_units, share = order.n_units, request.lower_tail_share
    room = n_units if request.frozen else max(n_units - LEAST_TRAINING, 0)
    levels = tuple(level for level in request.levels if least_calibration_size(level, share) <= room)
    # With no level in reach the bounds are infinite anyway, so most rows may as well train.
    least = min(max(least_calibration_size(levels, share) if levels else n_units // 5, wished), room)
    problem = SplitProblem(n_units, levels or request.levels, share, least, runner)
    if data.strata is not None and levels:
        needed = least_calibration_size(levels, share)
        problem.strata, problem.least_calibration = _serve_strata(
            data.strata.codes[order.leaders()],
            needed,
            least,
            max(least, int(_MOST_CALIBRATION_FOR_A_STRATUM * n_units)),
        )
    if request.frozen:  # a shape has no use for more rows than this
        problem.least_calibration = max(problem.least_calibration, n_units - MOST_HELD_OUT_ROWS)
    fixed = isinstance(request.planner, FixedPlanner)
    if request.likelihood_ratio is not None and levels and problem.pilot_block and not fixed:
        problem.units_read = problem.pilot_block
        ratios = request.likelihood_ratio(data.take(order.rows[: problem.units_read]))
        if ratios.any():
            problem.efficiency = effective_size(ratios) / len(ratios)
            # A new row is bounded only if the calibration rows outweigh it by the usual factor; allow double.
            for_heaviest = ceil(2 * least_calibration_size(levels, share) * ratios.max() / ratios.mean())
            problem.least_calibration = max(
                problem.least_calibration, min(for_heaviest, problem.most_calibration)
            )
    return problem


def _serve_strata(strata: IntArray, needed: int, wished: int, most: int) -> tuple[IntArray, int]:
    """Mark as -1 the strata that stay too small, and find the size that gives each other one its rows.

    Reading every row's stratum is allowed: coverage per stratum holds given all the labels.
    """
    backwards = strata[::-1][:most]
    counts = np.bincount(backwards, minlength=strata.max() + 1)
    served = counts >= needed
    if not served.any():
        return np.full(len(strata), -1), wished
    by_stratum = order_by_code(backwards, len(counts))
    last_wanted = (np.cumsum(counts) - counts + np.minimum(counts, wished) - 1)[served]
    return np.where(served[strata], strata, -1), max(wished, int(by_stratum[last_wanted].max()) + 1)


def _choose(request: SplitRequest, problem: SplitProblem) -> SplitChoice:
    choice = request.planner.choose(problem)
    # The one rule: whatever a pilot has read stays in training.
    most = problem.n_units - problem.units_read
    if not 0 <= choice.n_calibration <= most:
        raise ValueError(
            f"The planner chose {choice.n_calibration:,} calibration rows, but at most {most:,} are unread."
        )
    return choice


def _stratum_sizes(data: Dataset, order: RowOrder, n_train_units: int) -> list[tuple[Any, int]] | None:
    if data.strata is None:
        return None
    whole_table = n_train_units == 0 and data.groups is None
    codes = data.strata.codes if whole_table else data.strata.codes[order.leaders()[n_train_units:]]
    return list(
        zip(data.strata.names, np.bincount(codes, minlength=len(data.strata.names)).tolist(), strict=True)
    )
