"""How the best split grows with the number of rows, when only the rate of the model's error is known."""

import math
from collections.abc import Iterable
from typing import Literal

import numpy as np

from ..core._levels import as_fraction
from ._checks import require_choice, require_count, require_positive


def kernel_decay(n_features: int) -> float:
    """β = 4/(4 + d): Nadaraya-Watson's mean squared error falls as n^-β at bandwidth n^(-1/(4 + d)).

    Examples:
        >>> kernel_decay(4)
        0.5

    Args:
        n_features: The number d of features.

    Returns:
        The decay β.
    """
    return 4 / (4 + require_count(n_features, "n_features"))


def network_decay(pairs: Iterable[tuple[float, int]]) -> float:
    """β = 2p/(2p + K) for a ReLU network, from the pair with the least p/K.

    This is an upper bound on the error, and its factor (log n)⁶ is left out, as in the paper.

    Examples:
        >>> network_decay([(2, 1), (1, 8)])
        0.2

    Args:
        pairs: The smoothness p and the number of arguments K of each function that the regression
            function is composed of.

    Returns:
        The decay β.
    """
    decays = []
    for smoothness, order in pairs:
        require_positive(smoothness, "The smoothness p")
        decays.append(2 * smoothness / (2 * smoothness + require_count(order, "The order K")))
    if not decays:
        raise ValueError("Give at least one (smoothness, order) pair.")
    return min(decays)


def split_exponent(decay: float, objective: Literal["bias", "mse", "length"] = "bias") -> float:
    """The b of n_train ∝ n_calibration^b, for a mean squared error that falls as n_train^-decay.

    | objective | b | It makes |
    |---|---|---|
    | "bias" | 1/β | the two terms of the mean length equal in order (the paper's choice) |
    | "mse" | 1/(2β) | the two terms of the length's mean squared error equal in order |
    | "length" | 2/(1 + β) | their sum, the mean length, least |

    The last follows from equating the slopes of A·n₁^-β and B/n₂, since n₁ + n₂ is fixed.

    Examples:
        >>> [round(split_exponent(kernel_decay(5), objective), 3) for objective in ("bias", "mse", "length")]
        [2.25, 1.125, 1.385]

    Args:
        decay: The β of the table.
        objective: Which row of the table.

    Returns:
        The exponent b.
    """
    require_positive(decay, "decay")
    exponents = {"bias": 1 / decay, "mse": 1 / (2 * decay), "length": 2 / (1 + decay)}
    require_choice(objective, "objective", tuple(exponents))
    return exponents[objective]


def extrapolate_share(share: float, subsample_size: float, n: float, exponent: float) -> float:
    """Carry the best training share c on ℓ rows to n rows, by the paper's equation 3.1.

    The result x keeps n_train/n_calibration^b fixed: x = (n/ℓ)^(b - 1) · c/(1 - c)^b · (1 - x)^b.

    Examples:
        >>> round(extrapolate_share(0.75, 300, 2000, exponent=9 / 4), 5)
        0.90526

    Args:
        share: The best share c on the subsample.
        subsample_size: Its number of rows, ℓ.
        n: The number of rows to carry it to.
        exponent: The b, as from `split_exponent`.

    Returns:
        The training share x.
    """
    from scipy.optimize import brentq
    from scipy.special import expit

    as_fraction(share, "share")
    for value, name in ((subsample_size, "subsample_size"), (n, "n"), (exponent, "exponent")):
        require_positive(value, name)

    # log x - b·log(1 - x) rises with the log odds of x, in which neither end of (0, 1) loses precision.
    def log_ratio(log_odds: float) -> float:
        return float(exponent * np.logaddexp(0, log_odds) - np.logaddexp(0, -log_odds))

    goal = (exponent - 1) * math.log(n / subsample_size) + math.log(share) - exponent * math.log1p(-share)
    low, high = -abs(goal) - exponent - 1, (abs(goal) + 1) / exponent
    return float(expit(brentq(lambda log_odds: log_ratio(log_odds) - goal, low, high, xtol=1e-15)))
