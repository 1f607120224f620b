"""Levels, exact ranks, thresholds and the law of coverage, on arrays alone.

A level is read as the fraction that was meant, and one integer rule turns it into a rank (`conformal_rank`).
A `Calibration` sorts scores once and reads the thresholds of any level off them. `coverage_range` says how
far the coverage of one calibration set may stray from its mean.
"""

from ._calibration import Calibration, InfiniteIntervalWarning, Thresholds
from ._coverage_law import calibration_size_for_tolerance, coverage_bounds, coverage_range
from ._ranks import conformal_rank, interval_ranks, least_calibration_size

__all__ = [
    "Calibration",
    "InfiniteIntervalWarning",
    "Thresholds",
    "calibration_size_for_tolerance",
    "conformal_rank",
    "coverage_bounds",
    "coverage_range",
    "interval_ranks",
    "least_calibration_size",
]
