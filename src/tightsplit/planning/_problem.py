"""What a planner is asked, and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol, runtime_checkable

import numpy as np

from ..core._arrays import FloatArray, IntArray
from ..core._state import saved_as

LEAST_TRAINING = 2
_FULL_BLOCK_UP_TO = 5_000

Split = tuple[IntArray, IntArray]
"""The positions, in the shuffled order, that a pilot trains on and is judged on."""


@saved_as("Pilot", "n_train n_test error")
@dataclass(frozen=True)
class Pilot:
    """One trial fit.

    Attributes:
        n_train: The number of rows that it trained on.
        n_test: The number that it was judged on.
        error: Why it failed, if it did.
    """

    n_train: int
    n_test: int
    error: str | None = None


PilotRunner = Callable[[Sequence[Split]], list[FloatArray | None]]


@saved_as("LengthCurve", "n_calibration length")
@dataclass(frozen=True, eq=False)
class LengthCurve:
    """The predicted mean length, averaged over the levels, at each candidate calibration size.

    Attributes:
        n_calibration: The candidate calibration sizes, rising, of shape (sizes,).
        length: The predicted mean length at each, of shape (sizes,).
    """

    n_calibration: IntArray
    length: FloatArray

    def at(self, n_calibration: int) -> float:
        """The predicted length at one size.

        Args:
            n_calibration: The calibration size.

        Returns:
            The length, which is infinite if the size is too small for the level.
        """
        return float(np.interp(n_calibration, self.n_calibration, self.length, left=np.inf))


@dataclass(frozen=True)
class SplitChoice:
    """A planner's answer.

    Attributes:
        n_calibration: How many units calibrate.
        reason: Why, as a sentence for the summary.
        curve: The predicted lengths behind the choice, if there are any.
        gain_from_doubling: The share by which twice the rows are predicted to shorten them.
    """

    n_calibration: int
    reason: str
    curve: LengthCurve | None = None
    gain_from_doubling: float | None = None


@dataclass(eq=False)
class SplitProblem:
    """The question put to a planner. Sizes count units: rows, or whole groups.

    Attributes:
        n_units: How many there are to divide.
        levels: The levels to plan for; those out of reach of this many units are left out if any is not.
        lower_tail_share: As in `interval_ranks`.
        least_calibration: No choice may be smaller. It allows for the levels, the user's wishes and strata.
        runner: Runs pilots. Call it through `run_pilots`.
        strata: Each unit's stratum in shuffled order, -1 where the stratum is too small to serve.
        efficiency: The effective calibration size as a share of the true one; below 1 with weights or
            subgroups.
        units_read: How far into the order anything has looked. These units stay in training.
        headroom: Gives the logarithm of how many times smaller a quick rival's errors are than those of the
            last pilot, on the same rows. It costs a fit.
        certainty: As in `interval_ranks`, for each stratum's rank.
        stratum_levels: The level of each stratum's code, if they have their own.
    """

    n_units: int
    levels: tuple[Fraction, ...]
    lower_tail_share: Fraction | None
    least_calibration: int
    runner: PilotRunner
    strata: IntArray | None = None
    efficiency: float = 1.0
    units_read: int = 0
    headroom: Callable[[], float] = float
    certainty: float | None = None
    stratum_levels: FloatArray | None = None

    def strata_at(self, level: Fraction) -> IntArray | None:
        """`strata`, with -1 also for those that have another level."""
        if self.strata is None or self.stratum_levels is None:
            return self.strata
        return np.where(self.stratum_levels[self.strata] == float(level), self.strata, -1)

    @property
    def pilot_block(self) -> int:
        """How many leading units the first pilots should keep to."""
        return min(self.n_units // 2, self.n_units - self.least_calibration)

    @property
    def first_block(self) -> int:
        """How many leading units our own planners keep in training, whatever they find."""
        return min(self.pilot_block, max(_FULL_BLOCK_UP_TO, self.n_units // 20))

    @property
    def most_calibration(self) -> int:
        """The largest choice that is still open: it leaves every unit read so far, and two at least."""
        return max(self.n_units - max(self.units_read, LEAST_TRAINING), 0)

    def run_pilots(self, splits: Sequence[Split]) -> list[FloatArray | None]:
        """Fit and judge a pilot on each split, in parallel.

        The last three pilots are not fitted again if they recur.

        Args:
            splits: For each pilot, the positions of the shuffled units that train it and of those that judge
                it.

        Returns:
            For each split an array with one value a judged row, or None if the model could not be fitted.
                Under a symmetric rule the value is the mean length (or set size) that would result if that
                row's score were the threshold; with a tail share it is the signed residual.
        """
        reach = max((int(part.max(initial=-1)) + 1 for split in splits for part in split), default=0)
        if reach > self.n_units - self.least_calibration:
            raise ValueError(
                f"Pilots may read the first {self.n_units - self.least_calibration:,} units, not {reach:,}: "
                "the rest are needed for calibration."
            )
        self.units_read = max(self.units_read, reach)
        return self.runner(splits)


@runtime_checkable
class Planner(Protocol):
    """Anything with this method can be passed as `split=`."""

    def choose(self, problem: SplitProblem) -> SplitChoice:
        """Decide how many rows calibrate.

        Args:
            problem: The sizes, the levels, and the means to run pilots.

        Returns:
            A calibration size from `problem.least_calibration` to `problem.most_calibration`, and the reason
                for it.
        """
        ...
