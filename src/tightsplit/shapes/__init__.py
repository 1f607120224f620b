"""Interval shapes: each is a score and its inverse.

A shape learns from `TrainingRows`, scores the calibration rows, and turns the calibrated thresholds back
into bounds. It never sees a calibration row while learning, so any shape keeps the guarantee; a good one
makes the intervals short. Subclass `IntervalShape` to add your own.
"""

from ._class_scores import APS, LAC, RAPS, ClassScore, resolve_class_score
from ._constant import Absolute, Asymmetric
from ._features import Features
from ._learned import Auto, Quantile, Recentred, Scaled
from ._names import resolve_shape
from ._protocol import Frame, HeldOut, IntervalShape, ShapeLearner, TrainingRows
from ._quantile_models import QuantileModels
from ._rival import rival_residuals
from ._table import TidyTable

__all__ = [
    "APS",
    "LAC",
    "RAPS",
    "Absolute",
    "Asymmetric",
    "Auto",
    "ClassScore",
    "Features",
    "Frame",
    "HeldOut",
    "IntervalShape",
    "Quantile",
    "QuantileModels",
    "Recentred",
    "Scaled",
    "ShapeLearner",
    "TidyTable",
    "TrainingRows",
    "resolve_class_score",
    "resolve_shape",
    "rival_residuals",
]
