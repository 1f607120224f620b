"""Reading a level as the simple fraction that the user meant."""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import usual_share

Level = float | Fraction
Levels = Level | Sequence[Level] | NDArray[np.floating[Any]]


@lru_cache(maxsize=4096)
def _intended_fraction(value: float) -> Fraction:
    exact = Fraction(value)
    single_precision = float(np.float32(value)) == value
    slack, digits = (2.0**-23, 6) if single_precision else (2.0**-50, 12)
    candidates = (exact.limit_denominator(1000), round(exact, digits), exact.limit_denominator(10**6))
    return next((c for c in candidates if 0 < c < 1 and abs(c - exact) <= slack), exact)


def as_fraction(level: Level, name: str = "confidence_level") -> Fraction:
    """The fraction, strictly between 0 and 1, that a float stands for.

    Examples:
        >>> as_fraction(0.9), as_fraction(1 - 0.1), as_fraction(np.float32(0.9)), as_fraction(2 / 3)
        (Fraction(9, 10), Fraction(9, 10), Fraction(9, 10), Fraction(2, 3))
    """
    if type(level) is Fraction and 0 < level.numerator < level.denominator:
        return level
    if not isinstance(level, float | Real) or not 0 < level < 1:
        raise ValueError(
            f"{name} must be a number strictly between 0 and 1, such as {usual_share(name)}; got {level!r}."
        )
    return _intended_fraction(float(level))


def is_single_level(confidence_level: Levels) -> bool:
    """Whether results for this argument have no axis of levels."""
    if isinstance(confidence_level, float | list | tuple):
        return isinstance(confidence_level, float)
    return np.ndim(confidence_level) == 0  # type: ignore[arg-type]


def as_levels(confidence_level: Any, name: str = "confidence_level") -> tuple[Fraction, ...]:
    """One level or several as fractions, in the order given."""
    if is_single_level(confidence_level):
        return (as_fraction(confidence_level, name),)
    if len(confidence_level) == 0:
        raise ValueError(f"{name} is empty; give at least one.")
    return tuple(as_fraction(level, name) for level in confidence_level)


def as_tail_share(share: Level | None) -> Fraction | None:
    """The share of the misses that fall below the interval. None stands for a symmetric rule."""
    if share is None:
        return None
    if not isinstance(share, Real) or not 0 <= share <= 1:
        raise ValueError(f"lower_tail_share must be a number from 0 to 1; got {share!r}.")
    return Fraction(int(share)) if share in (0, 1) else as_fraction(share)
