"""Predictions and targets in, one record out: thresholds, the distribution, and the `Guarantee`.

Nothing here trains or chooses. `fit` ends in this step, and `recalibrate` is this step alone.
"""

from ._guarantee import Guarantee

__all__ = ["Guarantee"]
