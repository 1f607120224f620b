"""The shortest prediction intervals that keep the conformal coverage guarantee.

Rows flow one way, and each step has its own package:

    table -> columns -> shuffle, plan -> train   -> learn the shape  -> calibrate   -> intervals
    io       columns    planning         fitting    shapes, learners    calibration    estimators

One rule keeps the guarantee exact: everything that is chosen or learned comes from rows that end
up in training. Calibration rows set the threshold, and can otherwise only widen an interval.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from ._errors import InputError
    from .calibration._guarantee import Guarantee
    from .calibration._residual_checks import TrainingRowsWarning
    from .calibration._risk import UnmetDemandWarning
    from .core._calibration import InfiniteIntervalWarning
    from .core._ranks import conformal_rank
    from .estimators._classifier import ConformalClassifier
    from .estimators._cross_conformal import CrossConformalRegressor
    from .estimators._multi_output import MultiOutputConformalRegressor
    from .estimators._online import OnlineConformalRegressor
    from .estimators._plan_split import plan_split
    from .estimators._regressor import ConformalRegressor
    from .estimators._risk_controlled import RiskControlledClassifier
    from .fitting._findings import TableWarning
    from .io.model_files._file import load, save
    from .planning._plan import SplitPlan
    from .streams._forecasts import ForecastIntervals
    from .streams._monitor import Monitor

__all__ = [
    "ConformalClassifier",
    "ConformalRegressor",
    "CrossConformalRegressor",
    "ForecastIntervals",
    "Guarantee",
    "InfiniteIntervalWarning",
    "InputError",
    "Monitor",
    "MultiOutputConformalRegressor",
    "OnlineConformalRegressor",
    "RiskControlledClassifier",
    "SplitPlan",
    "TableWarning",
    "TrainingRowsWarning",
    "UnmetDemandWarning",
    "conformal_rank",
    "load",
    "plan_split",
    "save",
]

_PACKAGES = (
    "audit", "balance", "calibration", "core", "diagnostics", "estimators", "experiments", "io", "learners",
    "metrics", "planning", "report", "shapes", "streams", "theory",
)  # fmt: skip
_HOME = dict.fromkeys(__all__, "estimators") | {
    "InfiniteIntervalWarning": "core",
    "conformal_rank": "core",
    "Guarantee": "calibration",
    "InputError": "_errors",
    "TrainingRowsWarning": "calibration._residual_checks",
    "UnmetDemandWarning": "calibration._risk",
    "TableWarning": "fitting._findings",
    "SplitPlan": "planning",
    "ForecastIntervals": "streams",
    "Monitor": "streams",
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
