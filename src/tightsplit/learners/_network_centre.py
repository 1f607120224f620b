"""A second opinion on the target from small networks, which grow with the table."""

from dataclasses import dataclass, replace

import numpy as np

from ..core._arrays import FloatArray, IntArray
from ..core._state import saved_as
from ._descent import Examples, Schedule, train_networks
from ._networks import Networks
from ._protocol import ErrorRows
from ._ramps import Singles

FOLDS = 5
_HUBER_CORNER = 1.2
_MOST_STEPS_IN_REHEARSAL = 700
_MANY_ROWS = 5_000


def schedule_for(n_rows: int, light: bool = False) -> Schedule:
    """Few rows gain most from two unlike teams, and many from wider networks and more steps."""
    if n_rows < _MANY_ROWS:
        steps = int(np.clip(3 * n_rows, 200, 1200 + n_rows // 5))
        return Schedule((32, 32, 32), steps, 96, 0.02, 12 if light else 16, (0.6,) if light else (1.0, 0.15))
    steps, batch = int(min(4000 * (n_rows / 10_000) ** 0.3, 5500)), 128 if n_rows < 30_000 else 256
    return Schedule((32, 24, 16) if light else (64, 64, 32), steps, batch, 0.015, 8 if light else 16, (0.6,))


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
        schedule = schedule_for(len(y), rows.light)
        if rows.rehearsal:
            schedule = replace(schedule, steps=min(schedule.steps, _MOST_STEPS_IN_REHEARSAL))
        networks, held_out = train_networks(
            Examples(features, folds, weights),
            _Huber(y),
            schedule,
            rows.seed,
            "learning the centre",
        )
        return NetworkOpinions(networks), held_out[:, :, 0] - rows.prediction


class _Huber:
    """Squared error up to about the typical error, and absolute error beyond it."""

    n_outputs = 1

    def __init__(self, y: FloatArray) -> None:
        self._y, self._typical = y.astype(np.float32)[:, None], 1.0

    def gradient(self, outputs: Singles, rows: IntArray) -> Singles:
        errors = outputs - self._y[rows]
        self._typical += 0.1 * (float(np.abs(errors).mean()) + 1e-9 - self._typical)
        return np.clip(errors / (_HUBER_CORNER * self._typical), -1, 1)

    def values(self, outputs: Singles, rows: IntArray) -> FloatArray:
        return np.asarray(np.abs(outputs - self._y[rows])[:, 0], dtype=np.float64)
