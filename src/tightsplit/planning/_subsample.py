"""The subsampling procedure of *On Optimal Data Splitting for Split Conformal Prediction*, section 3.5."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from math import floor
from numbers import Integral, Real

import numpy as np

from ..core._arrays import FloatArray
from ..core._calibration import Calibration
from ..core._levels import as_levels
from ..core._messages import percent
from ..core._ranks import least_calibration_size
from ..core._state import saved_as
from ..theory import NotApplicableError, extrapolate_share
from ._problem import PilotRunner, SplitChoice, SplitProblem


@dataclass(frozen=True, eq=False)
class SubsampleEstimate:
    """What the subsampling procedure found.

    Attributes:
        share: The training share for all the rows, from equation 3.1.
        subsample_share: The mean of the subsets' best shares, the paper's ĉ.
        subsample_size: The rows in each subset, the paper's ℓ.
        exponent: The b that equation 3.1 was given.
        grid: The shares tried in the last round.
        lengths: Each subset's length (subsets, shares); infinite where a share could not be used.
    """

    share: float
    subsample_share: float
    subsample_size: int
    exponent: float
    grid: FloatArray = field(repr=False)
    lengths: FloatArray = field(repr=False)


@saved_as("SubsamplePlanner", "exponent n_subsets subsample_size grid refinements")
@dataclass(frozen=True)
class SubsamplePlanner:
    """The paper's procedure: find the best share on small subsets, and extrapolate. `split="subsample"`.

    The subsets come from the leading half of the shuffled rows, which then stays in training. If that
    half is too small, fewer subsets are cut; if not even one fits, the rows are split evenly.

    Attributes:
        exponent: The b of n_train ∝ n_calibration^b. If None, the estimator takes it from the model's family.
        n_subsets: How many disjoint subsets to cut.
        subsample_size: The rows in each; if None, as many as fit.
        grid: The training shares to try on each subset.
        refinements: Further rounds, each on a grid half as wide and centred on the last result.
    """

    exponent: float | None = None
    n_subsets: int = 5
    subsample_size: int | None = None
    grid: Sequence[float] = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
    refinements: int = 0

    def __post_init__(self) -> None:
        as_levels(self.grid, "Each share of grid")
        if self.exponent is not None and not (isinstance(self.exponent, Real) and 0 < self.exponent < np.inf):
            raise ValueError(f"exponent must be a positive number; got {self.exponent!r}.")
        size = 2 if self.subsample_size is None else self.subsample_size
        counts = (
            ("n_subsets", self.n_subsets, 1),
            ("subsample_size", size, 2),
            ("refinements", self.refinements, 0),
        )
        for name, value, least in counts:
            if not isinstance(value, Integral) or value < least:
                raise ValueError(f"{name} must be a whole number, {least} or more; got {value!r}.")

    def choose(self, problem: SplitProblem) -> SplitChoice:
        """The procedure's share, moved if need be to leave enough rows, all unread, for calibration."""
        n, levels, tail_share = problem.n_units, problem.levels, problem.lower_tail_share
        size = self.subsample_size or self._least_size(least_calibration_size(levels, tail_share))
        fitting = replace(self, n_subsets=max(min(self.n_subsets, problem.pilot_block // size), 1))
        try:
            found = fitting.estimate(problem.run_pilots, problem.pilot_block, n, levels, tail_share)
        except NotApplicableError as error:
            share, reason = 0.5, f"The rows are split evenly, for subsampling could not run. {error}"
        else:
            share = found.share
            reason = (
                f"Subsampling ({fitting.n_subsets} subsets of {found.subsample_size:,}) found a best "
                f"training share of {found.subsample_share:.1%}, which the exponent {found.exponent:.3g} "
                f"carries to {share:.1%}."
            )
        wanted = n - floor(n * Fraction(share).limit_denominator(10**9))
        if wanted < problem.least_calibration:
            return SplitChoice(problem.least_calibration, f"{reason} Calibration needs more rows than that.")
        if wanted > problem.most_calibration:
            return SplitChoice(problem.most_calibration, f"{reason} All the subsets' rows stay in training.")
        return SplitChoice(wanted, reason)

    def estimate(
        self,
        run_pilots: PilotRunner,
        n_readable: int,
        n_rows: int,
        levels: tuple[Fraction, ...],
        lower_tail_share: Fraction | None,
    ) -> SubsampleEstimate:
        """Run the procedure on the first `n_readable` of the shuffled rows, and extrapolate to `n_rows`.

        Raises:
            NotApplicableError: If no share of the grid gives a subset a finite interval (Remark 3.9).
        """
        if self.exponent is None:
            raise ValueError("Outside an estimator there is no model to take the exponent from; give one.")
        needed = least_calibration_size(levels, lower_tail_share)
        size = self.subsample_size or n_readable // self.n_subsets
        least_size = self._least_size(needed)
        if size < least_size or self.n_subsets * size > n_readable:
            raise NotApplicableError(
                f"At {percent(max(levels))} a subset needs at least {least_size:,} rows, and "
                f"{n_readable:,} rows may be read; asked for {self.n_subsets} × {size:,}."
            )
        subsets = np.arange(self.n_subsets * size).reshape(self.n_subsets, size)

        def best_share(grid: list[Fraction]) -> tuple[Fraction, FloatArray]:
            cuts = [floor(size * share) for share in grid]
            usable = {cut for cut in cuts if 1 <= cut <= size - needed}
            trials = [(k, cut) for k in range(self.n_subsets) for cut in sorted(usable)]
            scores = run_pilots([(subsets[k, :cut], subsets[k, cut:]) for k, cut in trials])
            found = {t: _length(s, levels, lower_tail_share) for t, s in zip(trials, scores, strict=True)}
            lengths = np.array([[found.get((k, cut), np.inf) for cut in cuts] for k in range(self.n_subsets)])
            winners = [grid[row.argmin()] for row in lengths if np.isfinite(row).any()]
            if not winners:
                raise NotApplicableError(f"The model gave no finite interval on subsets of {size:,} rows.")
            return sum(winners, Fraction()) / len(winners), lengths

        grid = sorted(set(as_levels(self.grid)))
        share, lengths = best_share(grid)
        for _ in range(self.refinements):
            grid = _finer(grid, share)
            share, lengths = best_share(grid)
        extrapolated = extrapolate_share(float(share), size, n_rows, self.exponent)
        return SubsampleEstimate(
            extrapolated, float(share), size, self.exponent, np.array(grid, float), lengths
        )

    def _least_size(self, n_calibration: int) -> int:
        """The least ℓ at which some share p has ⌊ℓp⌋ ≥ 1 rows to train and enough left to calibrate."""
        return min(max(floor((n_calibration - 1) / (1 - p)) + 1, -(-1 // p)) for p in as_levels(self.grid))


def _finer(grid: list[Fraction], centre: Fraction) -> list[Fraction]:
    """The grid at half its size, with its middle on `centre`."""
    middle = (grid[0] + grid[-1]) / 2
    return [share for old in grid if 0 < (share := centre + (old - middle) / 2) < 1]


def _length(scores: FloatArray | None, levels: tuple[Fraction, ...], tail_share: Fraction | None) -> float:
    """The length, averaged over the levels, from a pilot's scores. An open end counts for nothing."""
    if scores is None:
        return np.inf
    lower, upper = Calibration.from_scores(scores, lower_tail_share=tail_share).thresholds(levels)
    return float(np.mean((0 if tail_share == 1 else upper) - (lower if tail_share else 0)))
