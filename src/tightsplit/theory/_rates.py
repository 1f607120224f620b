"""A fitted model's error γ = f̂(X) - f(X), as far as the length of an interval depends on it."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ._checks import NotApplicableError, require_count, require_number, require_positive


class ErrorMoments(NamedTuple):
    """The moments of a model's error γ at one training size, in the target's units.

    E₁ and Var₁ are taken over X for one fitted model; the outer E and Var are over training sets.
    Each theorem reads one pair. The default is a model that does not err.

    Attributes:
        bias: E[E₁γ], for Theorem 3.1(a).
        bias_variance: Var[E₁γ].
        mean_square: E[E₁γ²], for Theorems 3.1(a) and 3.1(b).
        mean_square_variance: Var[E₁γ²].
        spread: E[Var₁γ], for Theorem 3.5. None stands for mean_square - bias² - bias_variance.
        spread_variance: Var[Var₁γ]. None stands for mean_square_variance, as for a fixed E₁γ.
    """

    bias: float = 0.0
    bias_variance: float = 0.0
    mean_square: float = 0.0
    mean_square_variance: float = 0.0
    spread: float | None = None
    spread_variance: float | None = None


class ErrorRate(Protocol):
    """How a model's error falls with its training rows. Anything with these members will do."""

    @property
    def least_training_rows(self) -> int:
        """The fewest rows at which the moments exist."""

    def moments(self, n_train: Any, noise_variance: float) -> ErrorMoments:
        """The moments of the model's error after training on so many rows.

        Args:
            n_train: A training size, or an array of sizes.
            noise_variance: The variance of the noise.

        Returns:
            The moments at that size, or at each.
        """


@dataclass(frozen=True)
class LeastSquares:
    """Least squares on d independent standard normal features, with no intercept.

    With noise of variance σ², E[E₁γ²] = σ²d/(n - d - 1) exactly, and with normal noise
    Var[E₁γ²] = σ⁴·2d(n - 1)/((n - d - 1)²(n - d - 3)). Count an intercept as one more feature, which is
    right to first order for the symmetric interval.

    Examples:
        >>> LeastSquares(5).moments(106).mean_square
        0.05
    """

    n_features: int

    def __post_init__(self) -> None:
        require_count(self.n_features, "n_features")

    @property
    def decay(self) -> float:
        """The β of n^-β."""
        return 1.0

    @property
    def least_training_rows(self) -> int:
        """Below d + 4 rows the variance is infinite."""
        return int(self.n_features) + 4

    def moments(self, n_train: Any, noise_variance: float = 1.0) -> ErrorMoments:
        """The exact moments, for `least_training_rows` or more."""
        if not math.isfinite(noise_variance):
            raise NotApplicableError(
                "Least squares has no finite error under noise of infinite variance. "
                "Describe a robust model by a power law."
            )
        d, n = self.n_features, n_train * 1.0
        mean_square = noise_variance * d / (n - d - 1)
        variance = mean_square**2 * 2 * (n - 1) / (d * (n - d - 3))
        return ErrorMoments(mean_square=mean_square, mean_square_variance=variance)


@dataclass(frozen=True)
class PowerLaw:
    """A mean squared error of constant·n^-decay against the true regression function.

    The paper gives the decay of kernel regression (`kernel_decay`) and of networks (`network_decay`).
    The constant depends on the problem, and `through` finds it from one known error.

    Examples:
        >>> round(PowerLaw.through(n_train=100, mean_square=0.2, decay=0.5).moments(400).mean_square, 9)
        0.1

    Attributes:
        decay: β.
        constant: The mean squared error at one row, in the target's units squared.
        bias_share: The mean error E[E₁γ] over the root mean squared error, from -1 to 1.
        variation: Each moment's standard deviation over training sets, relative to its mean.
            At 0, training adds nothing to the variance of length.
    """

    decay: float
    constant: float
    bias_share: float = 0.0
    variation: float = 0.0

    def __post_init__(self) -> None:
        require_positive(self.decay, "decay")
        require_positive(self.constant, "constant")
        require_number(self.variation, "variation", least=0)
        require_number(self.bias_share, "bias_share")
        if self.bias_share**2 * (1 + self.variation**2) > 1:
            raise ValueError(
                "The bias cannot exceed the whole error: bias_share²·(1 + variation²) must be at most 1."
            )

    @classmethod
    def through(
        cls, n_train: int, mean_square: float, decay: float, bias_share: float = 0.0, variation: float = 0.0
    ) -> "PowerLaw":
        """The law whose mean squared error at `n_train` rows is `mean_square`.

        Args:
            n_train: A training size.
            mean_square: The mean squared error at that size.
            decay: As in `PowerLaw`.
            bias_share: Likewise.
            variation: Likewise.

        Returns:
            The law.
        """
        require_positive(mean_square, "mean_square")
        require_positive(decay, "decay")
        try:
            constant = mean_square * require_count(n_train, "n_train") ** float(decay)
        except OverflowError:
            raise ValueError(f"decay is too large to compute with; got {decay!r}.") from None
        return cls(decay, constant, bias_share, variation)

    @property
    def least_training_rows(self) -> int:
        """A power law holds from the first row."""
        return 1

    def moments(self, n_train: Any, noise_variance: float = 1.0) -> ErrorMoments:
        """The moments at a training size. They are absolute, so the noise plays no part."""
        mean_square = self.constant * (n_train * 1.0) ** -self.decay
        bias = self.bias_share * mean_square**0.5
        spread = mean_square * (1 - self.bias_share**2 * (1 + self.variation**2))
        variances = [(self.variation * moment) ** 2 for moment in (bias, mean_square, spread)]
        return ErrorMoments(bias, variances[0], mean_square, variances[1], spread, variances[2])
