"""A second opinion on the target from small networks, which grow with the table."""

from dataclasses import dataclass, replace

import numpy as np

from ..core._arrays import FloatArray, IntArray
from ..core._state import saved_as
from ._descent import Examples, Schedule, Team, train_networks
from ._networks import Networks
from ._protocol import ErrorRows
from ._ramps import Singles

FOLDS = 5
_HUBER_CORNER = 1.2
_CLEAR_SKEW = 0.2
_LEAN = 0.6
_MOST_TIES = 0.05
_MOST_STEPS_IN_REHEARSAL = 700
_MANY_ROWS = 5_000


def schedule_for(n_rows: int, light: bool = False) -> Schedule:
    """Few rows gain most from two unlike teams, and many from wider networks and more steps."""
    if n_rows < _MANY_ROWS:
        steps = int(np.clip(3 * n_rows, 200, 1200 + n_rows // 5))
        teams = (Team(0.6, 0.3),) if light else (Team(1.0), Team(0.15, 3))
        return Schedule((32, 32, 32), steps, 96, 0.02, 12 if light else 16, teams)
    steps, batch = int(min(4000 * (n_rows / 10_000) ** 0.3, 5500)), 128 if n_rows < 30_000 else 256
    return Schedule(
        (32, 24, 16) if light else (64, 64, 32), steps, batch, 0.015, 8 if light else 16, (Team(0.6),)
    )


@saved_as("NetworkOpinions", "networks")
@dataclass(frozen=True, eq=False)
class NetworkOpinions:
    """Networks that each predict the target."""

    networks: Networks

    def shift(self, features: FloatArray, prediction: FloatArray) -> FloatArray:
        """How far each network's answer lies above the prediction: shape (networks, rows)."""
        return self.networks.outputs(features)[:, 0] - prediction


@saved_as("NetworkCentre")
@dataclass(frozen=True)
class NetworkCentre:
    """Predicts the target with five or ten small networks, each of which leaves out a fifth of the rows."""

    def learn(self, rows: ErrorRows) -> tuple[NetworkOpinions, FloatArray]:
        """The networks, and each team's held-out shifts."""
        features, y, weights, folds = rows.features, rows.y, rows.weights, rows.units % FOLDS
        if (more := rows.further) is not None:
            features, y = np.vstack([features, more.features]), np.append(y, more.y)
            weights = None if weights is None or more.weights is None else np.append(weights, more.weights)
            folds = np.append(folds, np.full(len(more.y), -1))
        lean = _lean(rows)
        schedule = schedule_for(len(y), rows.light)
        if rows.rehearsal:
            schedule = replace(schedule, steps=min(schedule.steps, _MOST_STEPS_IN_REHEARSAL))
        networks, held_out = train_networks(
            Examples(features, folds, weights),
            _Huber(y, lean),
            schedule,
            rows.seed,
            "learning the centre",
        )
        if lean:  # back to the median
            offset = float(np.median(rows.y - held_out[:, :, 0].mean(axis=0)))
            networks.biases[-1] += offset
            held_out += offset
        return NetworkOpinions(networks), held_out[:, :, 0] - rows.prediction


def _lean(rows: ErrorRows) -> float:
    """Skewed errors crowd at their short side, which places the target more sharply than the middle."""
    low, median, high = np.quantile(rows.y - rows.prediction, [0.05, 0.5, 0.95])
    skew = (high + low - 2 * median) / ((high - low) or 1)
    tied = np.unique(rows.y, return_counts=True)[1].max() > _MOST_TIES * len(rows.y)
    return 0.0 if tied or abs(skew) < _CLEAR_SKEW else float(np.copysign(_LEAN, skew))


class _Huber:
    """Squared error up to about the typical error, and absolute error beyond it.

    With a `lean` above 0, targets above the answer pull less, and those below it more.
    """

    n_outputs = 1

    def __init__(self, y: FloatArray, lean: float) -> None:
        self._y, self._lean, self._typical = y.astype(np.float32)[:, None], lean, 1.0

    def gradient(self, outputs: Singles, rows: IntArray) -> Singles:
        errors = outputs - self._y[rows]
        self._typical += 0.1 * (float(np.abs(errors).mean()) + 1e-9 - self._typical)
        corner = _HUBER_CORNER * (1 - abs(self._lean)) * self._typical
        return np.clip(errors / corner, self._lean - 1, self._lean + 1)

    def values(self, outputs: Singles, rows: IntArray) -> FloatArray:
        errors = (outputs - self._y[rows])[:, 0]
        return np.asarray(np.abs(errors) + self._lean * errors, dtype=np.float64)
