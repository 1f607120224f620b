"""Levels, exact ranks, thresholds, risk bounds and the law of coverage, on arrays alone.

A level is read as the fraction that was meant, and one integer rule turns it into a rank (`conformal_rank`).
A `Calibration` sorts scores once and reads the thresholds of any level off them. `coverage_range` says how
far the coverage of one calibration set may stray from its mean. `control_risk` does for any bounded loss what
a rank does for misses, and `shortlist` bounds the share of wrong picks.
"""

from ._calibration import Calibration, InfiniteIntervalWarning, Thresholds
from ._conditional import conditional_thresholds
from ._coverage_law import calibration_size_for_tolerance, coverage_bounds, coverage_range
from ._ranks import conformal_rank, interval_ranks, least_calibration_size
from ._risk import control_risk, error_p_values, learn_then_test, risk_p_values
from ._selection import selection_p_values, shortlist

__all__ = [
    "Calibration",
    "InfiniteIntervalWarning",
    "Thresholds",
    "calibration_size_for_tolerance",
    "conditional_thresholds",
    "conformal_rank",
    "control_risk",
    "coverage_bounds",
    "coverage_range",
    "error_p_values",
    "interval_ranks",
    "learn_then_test",
    "least_calibration_size",
    "risk_p_values",
    "selection_p_values",
    "shortlist",
]
