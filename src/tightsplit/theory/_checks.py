"""Checks on arguments, and the error for a case that the theorems do not reach."""

import math
from numbers import Integral, Real
from typing import Any

# Beyond this, neighbouring whole numbers are no longer told apart in floating point.
MAX_ROWS = 10**15


class NotApplicableError(ValueError):
    """The arguments are well formed, but the paper's theorems say nothing of this case."""


def require_count(value: Any, name: str) -> int:
    """A whole number from 1 to `MAX_ROWS`. A whole float such as 1e9 will do."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not whole or not 1 <= int(value) <= MAX_ROWS:
        raise ValueError(f"{name} must be a whole number from 1 to 1e15; got {value!r}.")
    return int(value)


def require_number(value: Any, name: str, least: float = -math.inf) -> None:
    """A finite number, `least` or more."""
    if not isinstance(value, Real) or not math.isfinite(value) or value < least:
        bound = f", {least:g} or more" if math.isfinite(least) else ""
        raise ValueError(f"{name} must be a finite number{bound}; got {value!r}.")


def require_positive(value: Any, name: str) -> None:
    """A finite number above 0."""
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a positive number; got {value!r}.")


def require_choice(value: Any, name: str, choices: tuple[str, ...]) -> None:
    """One of the named choices."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
