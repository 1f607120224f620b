"""Thresholds that follow features of the row.

Gibbs, Cherian and Candès, *Conformal prediction with conditional guarantees*. The threshold of a new row is
φ(x)·β, where β is the quantile regression of the scores on φ, with the new row's score taken as infinite.
That β is the multiplier of the equalities in

    maximise Σ η_i s_i    with    -α ≤ η_i ≤ 1 - α    and    Σ η_i φ(x_i) = -(1 - α) φ(x).

One new row moves the regression only a little. So most η_i are fixed at the bound that they have without it,
and the programme is solved for the rows near the regression. If no fixed row has changed sides, that is the
exact solution; otherwise more rows are freed.
"""

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import BoolArray, FloatArray, require_length, require_rows
from ._levels import Level, as_fraction

_FIRST_REACH = 6
_ROWS_FOR_A_START = 2_000
# The new row pulls a hair less than it should, which picks the least of several equally good thresholds.
_TIE_BREAK = 1e-7
_TOLERANCE = 1e-10


class ConditionalQuantile:
    """The thresholds of one level, for calibration scores with these features."""

    def __init__(self, scores: FloatArray, features: FloatArray, level: float) -> None:
        finite = scores[np.isfinite(scores)]
        self._least, greatest = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
        self._unit = (
            (float(np.median(finite[finite > self._least])) - self._least) if greatest > self._least else 1.0
        )
        # An infinite score stands far above the others, and a threshold that gets there is infinite.
        far = 3 * (greatest - self._least) / self._unit + 1
        self._infinite_from = far * 0.99 if np.isposinf(scores).any() else np.inf
        self._scores = np.clip((scores - self._least) / self._unit, -far, far)
        self._features, self._level = features, level
        self._kinds = [np.flatnonzero(column) for column in features.T]
        self._kinds += [np.flatnonzero(column == 0) for column in features.T]
        self._known: dict[bytes, float] = {}
        nobody, some = np.zeros(features.shape[1]), np.zeros(len(scores), dtype=bool)
        some[:: len(scores) // _ROWS_FOR_A_START + 1] = True
        self._start_from(self._solve(some, nobody) if len(scores) else None)
        if not some.all():
            self._start_from(self._regression(nobody))

    def threshold(self, features: FloatArray) -> float:
        """For a new row with these features. It is never below the least score."""
        if (key := features.tobytes()) not in self._known:
            slopes = self._regression(features) if len(self._scores) else None
            fitted = np.inf if slopes is None else max(float(features @ slopes), 0.0)
            fitted = np.inf if fitted >= self._infinite_from else fitted + _TOLERANCE * (1 + fitted)
            self._known[key] = float(self._least + self._unit * fitted)
        return self._known[key]

    def _start_from(self, slopes: FloatArray | None) -> None:
        """Note each row's side, and how many rows of its own kind lie between it and this regression."""
        residuals = self._scores - (0.0 if slopes is None else self._features @ slopes)
        self._above, self._distance = residuals > 0, np.full(len(residuals), len(residuals))
        for rows in self._kinds:
            nearest_first = rows[np.argsort(np.abs(residuals[rows]), kind="stable")]
            for side in (
                nearest_first[self._above[nearest_first]],
                nearest_first[~self._above[nearest_first]],
            ):
                self._distance[side] = np.minimum(self._distance[side], np.arange(len(side)))

    def _regression(self, new: FloatArray) -> FloatArray | None:
        """The slopes with a new row at infinity, or None if that row pulls them there."""
        reach = _FIRST_REACH
        while True:
            free = self._distance < reach
            fixed = np.where(free, 0.0, np.where(self._above, self._level, self._level - 1))
            slopes = self._solve(free, (self._level - _TIE_BREAK) * new + fixed @ self._features)
            if free.all():
                return slopes
            if slopes is not None and (fixed * (self._scores - self._features @ slopes) >= -_TOLERANCE).all():
                return slopes
            reach *= 4

    def _solve(self, rows: BoolArray, pull: FloatArray) -> FloatArray | None:
        from scipy.optimize import linprog

        solution = linprog(
            -self._scores[rows],
            A_eq=self._features[rows].T,
            b_eq=-pull,
            bounds=(self._level - 1, self._level),
            method="highs-ds",
            options={
                "presolve": False,
                "primal_feasibility_tolerance": _TOLERANCE,
                "dual_feasibility_tolerance": _TOLERANCE,
            },
        )
        return np.asarray(-solution.eqlin.marginals) if solution.success else None


def conditional_thresholds(
    scores: ArrayLike, features: ArrayLike, new_features: ArrayLike, confidence_level: Level
) -> FloatArray:
    """A threshold for each new row, that keeps the level in every group that the features can mark.

    If rows are exchangeable, the level holds under every weighting of them that is a linear function of the
    features and never negative: in each group that has an indicator, for one.

    Examples:
        >>> scores, x = [1, 3, 2, 5, 4, 7, 6, 10, 8, 12], np.arange(1, 11)[:, None]
        >>> conditional_thresholds(scores, x, [[4], [6], [10]], 0.8).round(3)
        array([ 5.333,  7.667, 12.5  ])

    Args:
        scores: Shape (rows,); larger is worse.
        features: Shape (rows, features), chosen without reading the scores. A constant is added.
        new_features: Shape (new rows, features).
        confidence_level: The level.

    Returns:
        Thresholds of shape (new rows,), infinite where the scores are too few.
    """
    values = np.asarray(scores, dtype=np.float64)
    require_rows(~np.isnan(values), "The score is missing (NaN)")
    old, new = _with_constant(features), _with_constant(new_features)
    require_length(old, len(values), "rows of features")
    if old.shape[1] != new.shape[1]:
        raise ValueError(f"There are {old.shape[1] - 1} features, but the new rows have {new.shape[1] - 1}.")
    quantile = ConditionalQuantile(values, old, float(as_fraction(confidence_level)))
    return np.array([quantile.threshold(row) for row in new])


def _with_constant(features: ArrayLike) -> FloatArray:
    table = np.column_stack([np.ones(np.shape(features)[0]), np.asarray(features, dtype=np.float64)])
    require_rows(np.asarray(np.isfinite(table).all(axis=1)), "A feature is missing (NaN) or infinite")
    return table
