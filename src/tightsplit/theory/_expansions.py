"""The mean and variance of an interval's length: Theorems 3.1(a), 3.1(b) and 3.5."""

from dataclasses import dataclass, fields
from fractions import Fraction
from math import ceil, floor, isfinite, lcm
from typing import Any, Literal

import numpy as np

from ..core._levels import Level, as_fraction, as_tail_share
from ..core._messages import percent, warn
from ..core._ranks import interval_ranks, tail_levels
from ._checks import NotApplicableError, require_choice, require_count, require_number
from ._noise import Noise
from ._rates import ErrorMoments, ErrorRate

Theorem = Literal["auto", "3.1a", "3.1b", "3.5"]
_REACH = 0.05


@dataclass(frozen=True)
class LengthMoments:
    """An interval's length, term by term: to first order in 1/n_calibration and in the model's error.

    Attributes:
        theorem: "3.1a", "3.1b" or "3.5".
        oracle: The length if the regression function and the noise were known.
        rounding: What rounding the ranks to whole numbers adds; 0 where (n_calibration + 1)·α is whole.
        training: What the model's error adds.
        calibration: What using a sample quantile adds.
        training_variance: The variance from the draw of training rows.
        calibration_variance: The variance from the draw of calibration rows.
    """

    theorem: str
    oracle: float
    rounding: float
    training: float
    calibration: float
    training_variance: float
    calibration_variance: float

    @property
    def excess(self) -> float:
        """The mean length beyond the oracle's, which the paper calls its bias."""
        return self.rounding + self.training + self.calibration

    @property
    def mean(self) -> float:
        """The mean length."""
        return self.oracle + self.excess

    @property
    def variance(self) -> float:
        """The variance of length."""
        return self.training_variance + self.calibration_variance

    @property
    def mse(self) -> float:
        """The mean squared distance from the oracle's length."""
        return self.excess**2 + self.variance


def oracle_length(
    noise: Any = None, confidence_level: Level = 0.9, lower_tail_share: Level | None = None
) -> float:
    """The length of the interval that knows the regression function and the noise.

    Examples:
        >>> round(oracle_length(), 4)
        3.2897

    Args:
        noise: As in `length_moments`.
        confidence_level: Likewise.
        lower_tail_share: Likewise.

    Returns:
        The length, in the units of the noise.
    """
    return Expansion(noise, confidence_level, lower_tail_share).oracle


def length_moments(
    n_train: int,
    n_calibration: int,
    error: ErrorRate | ErrorMoments,
    *,
    noise: Any = None,
    confidence_level: Level = 0.9,
    lower_tail_share: Level | None = None,
    theorem: Theorem = "auto",
) -> LengthMoments:
    """The mean and variance of a split conformal interval's length, for y = f(X) + ε.

    The noise must be independent of X, and the model's error small beside it. Where it is too large for
    Theorem 3.1(a), there is a warning.

    Examples:
        >>> from tightsplit.theory import LeastSquares
        >>> length = length_moments(150, 199, LeastSquares(5))
        >>> length.theorem, round(length.mean, 5), round(length.variance, 6)
        ('3.1b', 3.36413, 0.043464)

    Args:
        n_train: Training rows.
        n_calibration: Calibration rows.
        error: The model's error rate, or its moments at `n_train`.
        noise: The distribution of ε, continuous and from scipy. None is standard normal.
        confidence_level: The coverage asked for.
        lower_tail_share: For the asymmetric interval, the share of the misses that fall below it.
            None is the symmetric interval.
        theorem: "auto" is 3.5 for the asymmetric interval, else 3.1(b) for symmetric noise, else 3.1(a).

    Returns:
        The mean and the variance, and the terms that make them up.

    Raises:
        NotApplicableError: If the case is outside the theorem's conditions. The message says which.
    """
    expansion = Expansion(noise, confidence_level, lower_tail_share, theorem)
    sizes = require_count(n_train, "n_train"), require_count(n_calibration, "n_calibration")
    length = expansion.at(*sizes, error)
    expansion.warn_if_out_of_reach(n_train, error, length)
    return length


class Expansion:
    """One theorem, for one noise and one level, ready to be evaluated at many splits."""

    def __init__(self, noise: Any, level: Level, tail_share: Level | None, theorem: Theorem = "auto") -> None:
        self.noise, self.level, self.tail_share = Noise(noise), as_fraction(level), as_tail_share(tail_share)
        self.theorem = _resolve(theorem, self.noise, self.tail_share)
        self.alphas = [1 - end for end in tail_levels(self.level, self.tail_share)]
        # Ranks need no rounding once in this many calibration sizes.
        self.period = lcm(*(alpha.denominator for alpha in self.alphas))
        below, above = map(float, self.alphas)
        self.oracle = float(self._parts(below, above, 1, ErrorMoments())[0])

    @property
    def least_calibration_rows(self) -> int:
        """The theorems ask for α(n₂ + 1) ≥ 1 + 1/β at each end, where β is the noise's tail index.

        A finite variance also needs more than 2/β ranks beyond the threshold, which matters for β ≤ 2.
        """
        index = Fraction(str(min(self.noise.tail_index, 1e9)))
        beyond = max(1 + 1 / index, Fraction(floor(2 / index) + 1))
        return ceil(beyond / min(alpha for alpha in self.alphas if alpha)) - 1

    def at(self, n_train: int, n_calibration: int, error: ErrorRate | ErrorMoments) -> LengthMoments:
        """The expansion at one split, after checking that it applies."""
        if n_calibration < self.least_calibration_rows:
            raise NotApplicableError(
                f"{percent(self.level)} is too extreme a level for {n_calibration:,} calibration rows: "
                f"with this noise the expansion needs at least {self.least_calibration_rows:,}."
            )
        if isinstance(error, ErrorMoments):
            _check_moments(error, self.theorem)
        elif n_train < error.least_training_rows:
            raise NotApplicableError(
                f"This model needs at least {error.least_training_rows:,} training rows; got {n_train:,}."
            )
        terms = self.over(n_train, n_calibration, error)
        values = [float(getattr(terms, field.name)) for field in fields(terms)[1:]]
        if not all(map(isfinite, values)):
            raise NotApplicableError(
                "The noise's density must be positive and smooth at the interval's ends, and is not."
            )
        return LengthMoments(self.theorem, *values)

    def warn_if_out_of_reach(
        self, n_train: int, error: ErrorRate | ErrorMoments, length: LengthMoments
    ) -> None:
        """Compare the training term with what a normal error of that size adds, which needs no expansion."""
        moments = error if isinstance(error, ErrorMoments) else error.moments(n_train, self.noise.variance)
        if self.theorem != "3.1a" or not (spread := max(moments.mean_square - moments.bias**2, 0.0)):
            return
        exact = 2 * self.noise.blurred_reach(float(1 - self.level), moments.bias, spread**0.5)
        if abs(length.oracle + length.training - exact) > _REACH * exact:
            warn(
                "The model's error is not small beside the features of this noise, so the expansion is out "
                f"of its reach: it adds {length.training:.2g} for training, where a normal error adds "
                f"{exact - length.oracle:.2g}."
            )

    def over(
        self, n_train: Any, n_calibration: Any, error: ErrorRate | ErrorMoments, *, whole_ranks: bool = True
    ) -> LengthMoments:
        """The expansion, unchecked, with an array in each field if the sizes are arrays."""
        moments = error if isinstance(error, ErrorMoments) else error.moments(n_train, self.noise.variance)
        below, above = map(float, self.alphas)
        if whole_ranks:
            first, last = interval_ranks(n_calibration, self.level, self.tail_share)
            below, above = first / (n_calibration + 1), (n_calibration + 1 - last) / (n_calibration + 1)
        leading, *corrections = self._parts(below, above, n_calibration, moments)
        return LengthMoments(self.theorem, self.oracle, leading - self.oracle, *corrections)

    def _parts(self, below: Any, above: Any, n_calibration: Any, error: ErrorMoments) -> tuple[Any, ...]:
        """The length at the ranks' mean levels, then the four corrections of `LengthMoments`."""
        # A threshold is Q(U), where U is a uniform order statistic: expand Q around U's mean. The model's
        # error blurs the noise, which moves Q by a sensitivity times one moment of that error.
        upper_variance = above * (1 - above) / (n_calibration + 2)
        if self.theorem != "3.5":
            end = self.noise.absolute(above)
            shift = 2 * end.sensitivity
            training = shift * error.mean_square, shift**2 * error.mean_square_variance
            # As printed, 3.1(a) has the bias alone, by which any skew would make an unbiased model's error
            # free.
            if self.theorem == "3.1a":
                shift = 2 * self.noise.bias_sensitivity(end.value)
                training = training[0] + shift * error.bias, training[1] + shift**2 * error.bias_variance
            calibration = upper_variance * end.curvature, 4 * upper_variance * end.slope**2
            return 2 * end.value, training[0], calibration[0], training[1], calibration[1]
        lower, upper = self.noise.lower(below), self.noise.upper(above)
        lower_variance = below * (1 - below) / (n_calibration + 2)
        covariance = below * above / (n_calibration + 2)
        shift, (spread, spread_variance) = upper.sensitivity - lower.sensitivity, _spread(error)
        return (
            upper.value - lower.value,
            shift * spread,
            (upper_variance * upper.curvature - lower_variance * lower.curvature) / 2,
            shift**2 * spread_variance,
            lower_variance * lower.slope**2
            + upper_variance * upper.slope**2
            - 2 * covariance * lower.slope * upper.slope,
        )


def _resolve(theorem: Theorem, noise: Noise, tail_share: Fraction | None) -> str:
    require_choice(theorem, "theorem", ("auto", "3.1a", "3.1b", "3.5"))
    if tail_share in (0, 1):
        raise NotApplicableError("A one-sided interval has no finite length: both tails need a share.")
    if theorem == "auto":
        return "3.5" if tail_share is not None else "3.1b" if noise.is_symmetric else "3.1a"
    if (theorem == "3.5") != (tail_share is not None):
        raise NotApplicableError(
            "Theorem 3.5 is for the asymmetric interval, which needs a lower_tail_share; "
            "Theorem 3.1 is for the symmetric interval, which has none."
        )
    if theorem == "3.1b" and not noise.is_symmetric:
        raise NotApplicableError(
            "Theorem 3.1(b) needs noise that is symmetric about 0, and this noise is skewed or off centre. "
            "Use Theorem 3.1(a), or the asymmetric interval."
        )
    return theorem


def _spread(error: ErrorMoments) -> tuple[Any, Any]:
    implied = error.mean_square - error.bias**2 - error.bias_variance
    return (
        implied if error.spread is None else error.spread,
        error.mean_square_variance if error.spread_variance is None else error.spread_variance,
    )


def _check_moments(error: ErrorMoments, theorem: str) -> None:
    for name, value in error._asdict().items():
        if value is not None:
            require_number(value, name, least=-np.inf if name == "bias" else 0)
    # Theorem 3.1(a) can do with the bias alone, so there the mean square may be left out.
    implied = theorem == "3.1b" or (theorem == "3.5" and error.spread is None)
    if implied and error.mean_square < (error.bias**2 + error.bias_variance) * (1 - 1e-9):
        raise ValueError("mean_square includes the bias, so it must be at least bias² + bias_variance.")
