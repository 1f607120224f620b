"""Figures and warnings as people read them."""

import contextlib
import inspect
import warnings
from pathlib import Path

from ._levels import Level

_NOT_THE_CALLER = (str(Path(__file__).parent.parent), contextlib.__file__)


def percent(level: Level) -> str:
    """A level for people, never rounded to another level.

    Examples:
        >>> percent(0.9), percent(0.9995)
        ('90%', '99.95%')
    """
    return f"{float(level) * 100:.10g}%"


def number(value: float) -> str:
    """Four digits, with no exponent at everyday sizes.

    Examples:
        >>> number(123456.7), number(0.012345)
        ('123,457', '0.01235')
    """
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the caller's own line, however deep in this package the cause was found."""
    frame, depth = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_NOT_THE_CALLER):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, category, stacklevel=depth)
