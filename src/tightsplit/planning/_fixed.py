"""Splits that the user sets."""

from dataclasses import dataclass
from math import floor

from ..core._levels import as_fraction
from ..core._messages import percent
from ..core._state import saved_as
from ._length import LengthPlanner
from ._problem import SplitChoice, SplitProblem


@saved_as("FixedPlanner", "train_share")
@dataclass(frozen=True)
class FixedPlanner:
    """Train on a set share of the rows, rounded down. `split=0.8` is short for this.

    Attributes:
        train_share: That share, between 0 and 1.
    """

    train_share: float

    def choose(self, problem: SplitProblem) -> SplitChoice:
        """The share as it was given, even if that leaves too few rows for the level."""
        share = as_fraction(self.train_share, "The training share in split")
        n_train = max(1, floor(problem.n_units * share))
        return SplitChoice(problem.n_units - n_train, f"The training share was set to {percent(share)}.")


@saved_as("ChronologicalPlanner", "train_share")
@dataclass(frozen=True)
class ChronologicalPlanner:
    """Keep the table's order: early rows train and late rows calibrate.

    Rows in time order are seldom exchangeable, so this split carries no guarantee.

    Attributes:
        train_share: The share that trains. If None, the default planner chooses from the early rows.
    """

    train_share: float | None = None

    def choose(self, problem: SplitProblem) -> SplitChoice:
        """The choice of the planner that the share stands for."""
        planner = LengthPlanner() if self.train_share is None else FixedPlanner(self.train_share)
        return planner.choose(problem)
