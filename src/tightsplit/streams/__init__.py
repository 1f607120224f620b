"""Intervals and alarms that live in time: forecasts of many series, and the monitor of a model in use."""

from ._forecasts import ForecastIntervals
from ._monitor import Monitor

__all__ = ["ForecastIntervals", "Monitor"]
