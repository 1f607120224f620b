"""Levels, exact ranks, thresholds and the law of coverage, on arrays alone.

A level is read as the fraction that was meant (`as_fraction`). One integer rule turns it into a rank
(`conformal_rank`). A `Calibration` sorts scores once and reads the thresholds of any level off them.
`coverage_range` says how far the coverage of one calibration set may stray from its mean.
"""

from ._adaptive import AdaptiveCalibration
from ._arrays import BoolArray, FloatArray, IntArray, finite_vector, require_length, require_rows
from ._calibration import Calibration, InfiniteIntervalWarning, Thresholds, widen
from ._coverage_law import calibration_size_for_tolerance, coverage_bounds, coverage_range
from ._cross_selection import cross_bounds, cross_coverage
from ._labels import Labels, encode_labels, order_by_code, require_constant_within
from ._levels import Level, Levels, as_fraction, as_levels, as_tail_share, is_single_level
from ._messages import number, percent, warn
from ._ranks import conformal_rank, covered_placements, interval_ranks, least_calibration_size, tail_levels
from ._rows import as_rows, count_rows, take_rows
from ._smoothing import rank_weights, smooth_quantile
from ._weighted import effective_size

__all__ = [
    "AdaptiveCalibration",
    "BoolArray",
    "Calibration",
    "FloatArray",
    "InfiniteIntervalWarning",
    "IntArray",
    "Labels",
    "Level",
    "Levels",
    "Thresholds",
    "as_fraction",
    "as_levels",
    "as_rows",
    "as_tail_share",
    "calibration_size_for_tolerance",
    "conformal_rank",
    "count_rows",
    "coverage_bounds",
    "coverage_range",
    "covered_placements",
    "cross_bounds",
    "cross_coverage",
    "effective_size",
    "encode_labels",
    "finite_vector",
    "interval_ranks",
    "is_single_level",
    "least_calibration_size",
    "number",
    "order_by_code",
    "percent",
    "rank_weights",
    "require_constant_within",
    "require_length",
    "require_rows",
    "smooth_quantile",
    "tail_levels",
    "take_rows",
    "warn",
    "widen",
]
