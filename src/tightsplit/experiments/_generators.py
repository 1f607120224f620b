"""The paper's synthetic data: three regression functions on the unit cube, and three noises."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from ..core._arrays import FloatArray

N_FEATURES = 5

_LOGNORMAL_SD = np.sqrt((np.e - 1) * np.e)

NOISES: dict[str, Any] = {
    "normal": stats.norm(),
    "t": stats.t(5, scale=np.sqrt(3 / 5)),
    "lognormal": stats.lognorm(1, loc=-np.sqrt(np.e) / _LOGNORMAL_SD, scale=1 / _LOGNORMAL_SD),
}
"""The paper's noise distributions by name, each with mean 0 and variance 1."""
"""The paper's noises as scipy distributions, each with mean 0 and variance 1."""


def linear(X: FloatArray) -> FloatArray:
    """x₁ + … + x₅. The paper gives no coefficients; least-squares residuals do not depend on them."""
    return np.asarray(X.sum(axis=1))


def f1(X: FloatArray) -> FloatArray:
    """3x₁ + tan x₂ + x₃³ + log(x₄ + 0.1) + √(x₅ + 0.1).

    Args:
        X: Shape (rows, 5).

    Returns:
        Shape (rows,).
    """
    x1, x2, x3, x4, x5 = X.T
    return np.asarray(3 * x1 + np.tan(x2) + x3**3 + np.log(x4 + 0.1) + np.sqrt(x5 + 0.1))


def f2(X: FloatArray) -> FloatArray:
    """exp ‖x‖.

    Args:
        X: Shape (rows, 5).

    Returns:
        Shape (rows,).
    """
    return np.asarray(np.exp(np.linalg.norm(X, axis=1)))


class Signal(NamedTuple):
    """A regression function, and the standard deviation of the noise that is added to it."""

    function: Callable[[FloatArray], FloatArray]
    noise_scale: float


# For f1 and f2, the paper's printed values: about 20% of the function's interquartile range.
SIGNALS = {"linear": Signal(linear, 1.0), "f1": Signal(f1, 0.340), "f2": Signal(f2, 0.262)}


def make_data(
    n_rows: int,
    function: str = "linear",
    noise: str = "normal",
    random_state: int | np.random.Generator | None = None,
) -> tuple[FloatArray, FloatArray]:
    """Draw X, uniform on [0, 1]⁵, and y = f(X) + λ·ε.

    Examples:
        >>> X, y = make_data(100, "f1", "lognormal", random_state=0)
        >>> X.shape, y.shape
        ((100, 5), (100,))

    Args:
        n_rows: How many rows to draw.
        function: "linear" (λ = 1), "f1" (λ = 0.340) or "f2" (λ = 0.262).
        noise: "normal", "t" (5 degrees of freedom) or "lognormal", each with mean 0 and variance 1.
        random_state: A seed or a numpy generator.

    Returns:
        X, of shape (n_rows, 5), and y, of shape (n_rows,).
    """
    for kind, name, known in (("function", function, SIGNALS), ("noise", noise, NOISES)):
        if name not in known:
            raise ValueError(f"{kind} must be one of {', '.join(known)}; got {name!r}.")
    X, targets = draw_targets(n_rows, (function,), (noise,), np.random.default_rng(random_state))
    return X, targets[:, 0]


def draw_targets(
    n_rows: int, functions: tuple[str, ...], noises: tuple[str, ...], rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """One X, and a column of targets for each function and noise, the noise varying fastest."""
    X = rng.random((n_rows, N_FEATURES))
    errors = np.column_stack([NOISES[name].rvs(n_rows, random_state=rng) for name in noises])
    signals = [SIGNALS[name] for name in functions]
    return X, np.hstack([signal.function(X)[:, None] + signal.noise_scale * errors for signal in signals])
