"""All that a fitted regressor says of some rows, from one pass through its model and its shape."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._errors import Setting
from ..calibration._distribution import RowLaws, ScoreDistribution
from ..calibration._outcomes import TargetOutcomes
from ..calibration._step import Calibrated
from ..core._arrays import BoolArray, FloatArray
from ..core._calibration import Thresholds
from ..core._ladder import Ladder
from ..core._levels import Levels, as_levels, is_single_level
from ..core._rows import Rows
from ..shapes._cut import CutShape
from ..shapes._inverted import Inverted
from ..shapes._protocol import IntervalShape
from ..shapes._widening import Stretched, widened_bounds
from ._bounds import TargetBounds, clip_to, ends_of


@dataclass(frozen=True, eq=False)
class RowAnswers:
    """What `ConformalRegressor.answers` gives. Each method is as its `predict_` namesake there."""

    _rows: Rows
    _models_own: FloatArray
    _shape: IntervalShape
    _calibrated: Calibrated
    _target_bounds: TargetBounds
    _conditions: dict[str, Any]
    _added_variance: FloatArray | None

    @property
    def prediction(self) -> FloatArray:
        """As `predict`, of shape (rows,)."""
        if not (isinstance(self._shape, CutShape) and self._shape.corrects_prediction):
            return self._models_own
        return clip_to(self._target_bounds, self._shape.rule.support.nearest(self._ladder.centre).copy())

    def interval(self, confidence_level: Levels) -> FloatArray:
        """Lower and upper bounds.

        Args:
            confidence_level: Any level or levels.

        Returns:
            Shape (rows, 2), or (rows, 2, levels) for a list of levels.
        """
        bounds = self.bounds_at(self._calibrated.scores.thresholds(confidence_level, **self._conditions))
        return bounds[:, :, 0] if is_single_level(confidence_level) else bounds

    def quantiles(self, quantiles: Levels) -> FloatArray:
        """Quantiles of the target.

        Args:
            quantiles: One q between 0 and 1, or a list of them.

        Returns:
            Shape (rows,), or (rows, quantiles) for a list.
        """
        values = self._distribution.quantiles(
            self._laws, as_levels(quantiles, "quantiles"), **self._conditions
        )
        values = clip_to(self._target_bounds, values).T
        return values[:, 0] if is_single_level(quantiles) else values

    def cdf(self, y: ArrayLike) -> FloatArray:
        """P(Y ≤ y) for each row.

        Args:
            y: One number, one a row, or a table of shape (1, values) or (rows, values).

        Returns:
            Shape (rows,), or (rows, values) for a table.
        """
        values, n_rows = np.asarray(y, dtype=np.float64).T, len(self._models_own)
        if values.ndim > 2 or values.shape[-1:] not in ((), (1,), (n_rows,)) or np.isnan(values).any():
            raise ValueError("y must be one number, one a row, or a table of 1 or as many rows, with no NaN.")
        values, (least, greatest) = (
            np.broadcast_to(values, (*values.shape[:-1], n_rows)),
            ends_of(self._target_bounds),
        )
        chance = self._distribution.cdf(self._laws, values, **self._conditions)
        return np.select([values >= greatest, values < least], [1.0, 0.0], chance).T

    def mean(self) -> FloatArray:
        """The mean of each row's distribution, of shape (rows,)."""
        return self._distribution.mean(self._laws, ends_of(self._target_bounds))

    def shortlist(
        self, *, above: float | None = None, below: float | None = None, false_discovery_rate: float = 0.1
    ) -> BoolArray:
        """A shortlist of the rows whose target lies beyond a value.

        Args:
            above: As in `ConformalRegressor.select`.
            below: Likewise.
            false_discovery_rate: Likewise.

        Returns:
            Whether each row is picked, of shape (rows,).
        """
        value = below if above is None else above
        if value is None or None not in (above, below) or not np.isfinite(value):
            raise ValueError(f"Give one finite number, as {Setting('above')} or as {Setting('below')}.")
        outcomes: TargetOutcomes = self._calibrated.outcomes_for(false_discovery_rate)
        centre = self._ladder.centre if isinstance(self._shape, CutShape) else self._models_own
        return outcomes.select(centre, value, -1 if above is None else 1, false_discovery_rate)

    def signed_scores(self, y: FloatArray) -> FloatArray:
        """How far above its centre each target lies, in its row's own scale, with no allowance."""
        return replace(self, _added_variance=None)._laws.scores(y)

    def bounds_at(self, thresholds: Thresholds) -> FloatArray:
        """The intervals that these thresholds give: shape (rows, 2, levels)."""
        shape, prediction, added, slack = (
            self._shape,
            self._models_own,
            self._added_variance,
            self._calibrated.slack,
        )
        if isinstance(shape, CutShape):
            wider = None if added is None else self._ladder.widened(added)
            bounds = shape.rule.bounds(self._ladder, prediction, thresholds, slack, wider)
        else:
            if added is None:
                bounds = np.asarray(shape.invert(self._rows, prediction, thresholds))
            else:
                bounds = widened_bounds(shape, self._rows, prediction, thresholds, added)
            if slack:
                bounds += np.array([-slack, slack])[:, None, None]
        return clip_to(self._target_bounds, bounds).transpose(2, 0, 1)

    @property
    def _distribution(self) -> ScoreDistribution:
        assert self._calibrated.distribution is not None
        return self._calibrated.distribution

    @cached_property
    def _ladder(self) -> Ladder:
        return self._shape.ladder(self._rows, self._models_own)

    @cached_property
    def _laws(self) -> RowLaws:
        offset, added = self._distribution.offset, self._added_variance
        if offset is None:
            return self._ladder if added is None else self._ladder.widened(added)
        inverted = Inverted(self._shape, self._rows, self._models_own, offset)
        return inverted if added is None else Stretched(inverted, np.sqrt(1 + added))
