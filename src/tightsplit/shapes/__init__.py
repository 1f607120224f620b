"""Interval shapes: each is a score and its inverse.

A shape learns from `TrainingRows`, scores the calibration rows, and turns the calibrated thresholds back
into bounds. It never sees a calibration row while learning, so any shape keeps the guarantee; a good one
makes the intervals short. Subclass `IntervalShape` to add your own.
"""

from ._class_scores import APS, LAC, RAPS, ClassScore
from ._constant import Absolute, Asymmetric
from ._learned import Auto, Quantile, Recentred, Scaled
from ._protocol import HeldOut, IntervalShape, TrainingRows
from ._quantile_models import QuantileModels

__all__ = [
    "APS",
    "LAC",
    "RAPS",
    "Absolute",
    "Asymmetric",
    "Auto",
    "ClassScore",
    "HeldOut",
    "IntervalShape",
    "Quantile",
    "QuantileModels",
    "Recentred",
    "Scaled",
    "TrainingRows",
]
