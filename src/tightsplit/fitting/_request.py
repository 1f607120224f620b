"""What the user asks of a split, and the question that this puts to a planner."""

from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._errors import InputError, Setting
from ..core._arrays import IntArray
from ..core._coverage_law import calibration_size_for_tolerance
from ..core._labels import order_by_code
from ..core._messages import warn
from ..core._ranks import least_calibration_size
from ..core._rows import Rows
from ..planning._fixed import ChronologicalPlanner, FixedPlanner
from ..planning._length import LengthPlanner
from ..planning._order import RowOrder
from ..planning._problem import LEAST_TRAINING, PilotRunner, Planner, SplitProblem
from ..planning._subsample import SubsamplePlanner
from ._dataset import Dataset
from ._exponents import with_exponent

_MOST_CALIBRATION_FOR_A_STRATUM = 0.75
MOST_HELD_OUT_ROWS = 20_000
"""A shape has no use for more rows than this."""


def resolve_planner(split: Any, estimator: Any, X: Rows) -> Planner:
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


@dataclass(frozen=True, eq=False)
class SplitRequest:
    """What the split must achieve.

    Attributes:
        planner: Chooses the size.
        levels: The levels to plan for.
        lower_tail_share: As in `interval_ranks`.
        min_calibration_size: The user's least size, for each stratum.
        coverage_tolerance: How near the level one model's coverage should be, 9 times in 10.
        frozen: Whether the model was fitted beforehand.
        pretrained: Whether any part of the model or the shape was.
        shape_learns: Whether a shape needs training rows.
        units_read: How many leading units an earlier choice has read, so that they must train.
        unseen_share: As in `SplitPlan`.
    """

    planner: Planner
    levels: tuple[Fraction, ...]
    lower_tail_share: Fraction | None
    min_calibration_size: int | None
    coverage_tolerance: float | None
    frozen: bool
    pretrained: bool
    shape_learns: bool
    units_read: int = 0
    unseen_share: float = 0.0

    @property
    def chronological(self) -> bool:
        """Whether the rows keep their order."""
        return isinstance(self.planner, ChronologicalPlanner)

    @property
    def wished_size(self) -> int:
        """The least calibration size that the user's settings allow."""
        size = 0 if self.min_calibration_size is None else self.min_calibration_size
        if not isinstance(size, Integral) or size < 0:
            raise ValueError(f"min_calibration_size must be a whole number of rows; got {size!r}.")
        tolerance, share = self.coverage_tolerance, self.lower_tail_share
        if tolerance is None:
            return size
        return max(size, *(calibration_size_for_tolerance(tolerance, level, share) for level in self.levels))

    def refuse_without_guarantee(self, grouped: bool, shifted: bool) -> None:
        """Raise if rows of this kind cannot be given what is asked."""
        if grouped and shifted:
            raise ValueError(
                "groups cannot be combined with covariate shift: a likelihood ratio of single rows does "
                "not say how likely a whole group is, so there would be no guarantee."
            )
        if self.chronological and (grouped or shifted):
            raise ValueError(
                "A chronological split cannot be combined with groups or covariate shift: their guarantees "
                "need shuffled, exchangeable rows."
            )
        if self.coverage_tolerance is not None and (grouped or shifted or self.chronological):
            raise InputError(
                f"{Setting('coverage_tolerance')} rests on the Beta law of coverage, which does not hold "
                "with groups, covariate shift or time order.",
                *("Set ", Setting("min_calibration_size"), " instead."),
            )

    def require_size(self, size: int, stratum_sizes: list[tuple[Any, int]] | None) -> None:
        """Raise if the calibration is smaller than the user wished, and warn of a stratum that is."""
        wished = self.wished_size
        short = [size for _, size in stratum_sizes or [] if size < wished]
        if size >= wished and not short:
            return
        settings = f"{Setting('min_calibration_size')} or {Setting('coverage_tolerance')}"
        asks = f"{settings} asks for {wished:,} calibration rows"
        if size < wished:
            raise InputError(f"{asks}, but there are {size:,}.", "Ask for less, or add rows.")
        warn(f"{asks} a stratum, but {len(short):,} have fewer, down to {min(short):,}.")

    def pose(self, data: Dataset, order: RowOrder, runner: PilotRunner) -> SplitProblem:
        """The question for the planner, with the rows that it must leave in training already marked."""
        n_units, share = order.n_units, self.lower_tail_share
        room = n_units if self.frozen else max(n_units - LEAST_TRAINING, 0)
        levels = tuple(level for level in self.levels if least_calibration_size(level, share) <= room)
        # With no level in reach the bounds are infinite anyway, so most rows may as well train.
        needed = least_calibration_size(levels, share) if levels else n_units // 5
        least = min(max(needed, self.wished_size), room)
        problem = SplitProblem(n_units, levels or self.levels, share, least, runner)
        if data.strata is not None and levels:
            most = max(least, min(int(_MOST_CALIBRATION_FOR_A_STRATUM * n_units), n_units - self.units_read))
            problem.strata, problem.least_calibration = _serve_strata(
                data.strata.codes[order.leaders()], needed, least, most
            )
        if self.frozen:
            problem.least_calibration = max(problem.least_calibration, n_units - MOST_HELD_OUT_ROWS)
        if (fixed := self.fixed_planner) is not None:
            problem.units_read = min(n_units - fixed.choose(problem).n_calibration, problem.first_block)
        elif isinstance(self.planner, LengthPlanner | SubsamplePlanner | ChronologicalPlanner):
            problem.units_read = problem.first_block
        problem.units_read = max(problem.units_read, self.units_read)
        return problem

    @property
    def fixed_planner(self) -> FixedPlanner | None:
        """The planner, if the user has set the share."""
        if isinstance(self.planner, ChronologicalPlanner) and self.planner.train_share is not None:
            return FixedPlanner(self.planner.train_share)
        return self.planner if isinstance(self.planner, FixedPlanner) else None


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
