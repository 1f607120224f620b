"""The whole split that the expansions favour, and how many rows a given length takes."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..core._levels import Level
from ..core._messages import percent
from ._checks import MAX_ROWS, NotApplicableError, require_choice, require_count, require_positive
from ._expansions import Expansion, LengthMoments
from ._rates import ErrorRate

_GRID = 257
# Calibration sizes tried one by one, to each side of the smooth optimum.
_LEAST_WINDOW, _MOST_WINDOW = 100, 20_000


@dataclass(frozen=True)
class BestSplit:
    """A split of rows, and the length that the theory gives it.

    Attributes:
        n_train: Training rows.
        n_calibration: Calibration rows.
        length: The expansion at this split.
    """

    n_train: int
    n_calibration: int
    length: LengthMoments

    @property
    def n_rows(self) -> int:
        """All rows."""
        return self.n_train + self.n_calibration

    @property
    def share(self) -> float:
        """The training share."""
        return self.n_train / self.n_rows


def best_split(
    n_rows: int,
    error: ErrorRate,
    *,
    noise: Any = None,
    confidence_level: Level = 0.9,
    lower_tail_share: Level | None = None,
    objective: Literal["length", "mse"] = "length",
) -> BestSplit:
    """The best whole split of `n_rows`, with exact ranks.

    Examples:
        >>> from tightsplit.theory import LeastSquares
        >>> best_split(300, LeastSquares(5)).n_calibration
        119

    Args:
        n_rows: Training and calibration rows together.
        error: How the model's error falls with training rows.
        noise: The noise's distribution; None is standard normal.
        confidence_level: The coverage asked for.
        lower_tail_share: None for the symmetric interval.
        objective: "length" minimises the mean length (the paper's bias), and "mse" the mean squared
            distance from the oracle's length, which also counts how much the length varies.

    Returns:
        The two sizes, and the moments of the length at them.

    Raises:
        NotApplicableError: If the rows are too few, or the expansion sees no gain in training.
    """
    require_choice(objective, "objective", ("length", "mse"))
    expansion = Expansion(noise, confidence_level, lower_tail_share)
    n_rows, least = require_count(n_rows, "n_rows"), _least_rows(expansion, error)
    if n_rows < least:
        raise NotApplicableError(
            f"At {percent(expansion.level)} the expansion needs at least {least:,} rows, "
            f"{expansion.least_calibration_rows:,} of them to calibrate; got {n_rows:,}."
        )
    return _search(expansion, n_rows, error, objective)


def rows_needed(
    excess: float,
    error: ErrorRate,
    *,
    noise: Any = None,
    confidence_level: Level = 0.9,
    lower_tail_share: Level | None = None,
) -> BestSplit:
    """The fewest rows, and their split, whose mean length is at most 1 + `excess` times the oracle's.

    Examples:
        >>> from tightsplit.theory import LeastSquares
        >>> rows_needed(0.01, LeastSquares(5)).n_rows
        686

    Args:
        excess: The share by which the length may exceed the oracle's, such as 0.05.
        error: As in `best_split`.
        noise: Likewise.
        confidence_level: Likewise.
        lower_tail_share: Likewise.

    Returns:
        The best split of that many rows. Its `n_rows` is their number.
    """
    require_positive(excess, "excess")
    expansion = Expansion(noise, confidence_level, lower_tail_share)

    def suffices(n_rows: int) -> bool:
        return _search(expansion, n_rows, error, "length").length.excess <= excess * expansion.oracle

    # One more row can always go to training, so the best length never grows and bisection is exact.
    low = high = _least_rows(expansion, error)
    while not suffices(high):
        if high >= MAX_ROWS:
            raise ValueError(f"Coming within {percent(excess)} of the oracle would take more than 1e15 rows.")
        low, high = high + 1, min(4 * high, MAX_ROWS)
    return _search(expansion, low + bisect_left(range(low, high), True, key=suffices), error, "length")


def _least_rows(expansion: Expansion, error: ErrorRate) -> int:
    if not hasattr(error, "moments"):
        raise ValueError(f"error must be an error rate, such as LeastSquares or PowerLaw; got {error!r}.")
    return expansion.least_calibration_rows + error.least_training_rows


def _search(expansion: Expansion, n_rows: int, error: ErrorRate, objective: str) -> BestSplit:
    def best_of(sizes: Any, *, whole_ranks: bool) -> int:
        length = expansion.over(n_rows - sizes, sizes, error, whole_ranks=whole_ranks)
        return int(np.argmin(np.nan_to_num(length.mse if objective == "mse" else length.excess, nan=np.inf)))

    # The loss is a sawtooth whose troughs touch the smooth curve of unrounded ranks. So zoom in on that
    # curve's minimum, then try every size within a few teeth of it.
    low, high = least, most = expansion.least_calibration_rows, n_rows - error.least_training_rows
    while high - low > _GRID:
        sizes = np.linspace(low, high, _GRID).astype(np.int64)
        best = best_of(sizes, whole_ranks=False)
        low, high = int(sizes[max(best - 1, 0)]), int(sizes[min(best + 1, _GRID - 1)])
    window = min(max(2 * expansion.period, _LEAST_WINDOW), _MOST_WINDOW)
    sizes = np.arange(max(least, low - window), min(most, high + window) + 1)
    n_calibration = int(sizes[best_of(sizes, whole_ranks=True)])
    length = expansion.at(n_rows - n_calibration, n_calibration, error)
    if length.training <= 0:
        raise NotApplicableError(_why_training_is_idle(length))
    return BestSplit(n_rows - n_calibration, n_calibration, length)


def _why_training_is_idle(length: LengthMoments) -> str:
    state = "vanishes" if length.training == 0 else "is negative"
    opening = f"The expansion cannot choose a split: its training term {state}, "
    if length.theorem == "3.1a":
        return opening + (
            "because with this skewed noise the model's bias shortens the symmetric interval. "
            "Use the asymmetric interval, to which Theorem 3.5 applies."
        )
    return opening + (
        "because the noise's density does not fall away at the interval's ends, or the model's only "
        "error is a shift, which costs the asymmetric interval nothing."
    )
