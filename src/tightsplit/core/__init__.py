"""Levels, exact ranks, thresholds and the law of coverage, on arrays alone.

A level is read as the fraction that was meant (`as_fraction`). One integer rule turns it into a rank
(`conformal_rank`). A `Calibration` sorts scores once and reads the thresholds of any level off them.
`coverage_range` says how far the coverage of one calibration set may stray from its mean.
"""

from ._arrays import BoolArray, FloatArray, IntArray, encode_labels, finite_vector, require_rows
from ._calibration import Calibration, InfiniteIntervalWarning, Thresholds, widen
from ._coverage_law import calibration_size_for_tolerance, coverage_bounds, coverage_range
from ._levels import Level, Levels, as_fraction, as_levels, as_tail_share, is_single_level, percent
from ._ranks import conformal_rank, covered_placements, interval_ranks, least_calibration_size, tail_levels

__all__ = [
    "BoolArray",
    "Calibration",
    "FloatArray",
    "InfiniteIntervalWarning",
    "IntArray",
    "Level",
    "Levels",
    "Thresholds",
    "as_fraction",
    "as_levels",
    "as_tail_share",
    "calibration_size_for_tolerance",
    "conformal_rank",
    "coverage_bounds",
    "coverage_range",
    "covered_placements",
    "encode_labels",
    "finite_vector",
    "interval_ranks",
    "is_single_level",
    "least_calibration_size",
    "percent",
    "require_rows",
    "tail_levels",
    "widen",
]
