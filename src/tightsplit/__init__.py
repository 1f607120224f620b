"""The shortest prediction intervals that keep the conformal coverage guarantee.

Rows flow one way, and each step has its own package:

    table -> shuffle -> plan -> train, learn shape -> calibrate -> intervals -> audit, report
    io                  planning      shapes          core        estimators   audit  report

One rule keeps the guarantee exact: everything that is chosen or learned comes from rows that end
up in training. Calibration rows are read once, for their scores.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from .core import InfiniteIntervalWarning, conformal_rank
    from .estimators import (
        ConformalClassifier,
        ConformalRegressor,
        CrossConformalRegressor,
        OnlineConformalRegressor,
        TrainingRowsWarning,
        plan_split,
    )
    from .io import load, save
    from .planning import SplitPlan

__all__ = [
    "ConformalClassifier",
    "ConformalRegressor",
    "CrossConformalRegressor",
    "InfiniteIntervalWarning",
    "OnlineConformalRegressor",
    "SplitPlan",
    "TrainingRowsWarning",
    "conformal_rank",
    "load",
    "plan_split",
    "save",
]

_PACKAGES = (
    "audit", "balance", "core", "diagnostics", "estimators", "experiments", "io", "metrics", "planning",
    "report", "shapes", "theory",
)  # fmt: skip
_HOME = dict.fromkeys(__all__, "estimators") | {
    "InfiniteIntervalWarning": "core",
    "conformal_rank": "core",
    "SplitPlan": "planning",
    "load": "io",
    "save": "io",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line and `tightsplit.balance` start at once."""
    if name in _PACKAGES:
        return import_module(f".{name}", __name__)
    if name in _HOME:
        return getattr(import_module(f".{_HOME[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_PACKAGES])
