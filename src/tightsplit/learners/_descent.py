"""Training networks side by side, each without one fold, so that every row gets a held-out answer.

All take one step of AdamW at once, which costs little more than one network's step. Each input has a
learned gain that moves quickly, so that useless inputs fade (Holzmüller, Grinsztajn and Steinwart, "Better by
Default: Strong Pre-Tuned MLPs and Boosted Trees on Tabular Data"). What is kept is a running mean of the
weights, at the step where the held-out loss was least.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..core._arrays import FloatArray, IntArray
from ..core._progress import report
from ._networks import Networks, activate
from ._ramps import Ramps, Singles
from ._threads import one_blas_thread

_CHECKS = 20
_PATIENCE = 8
_WARM_UP = 0.05
_DECAY = 0.05
_RATE_OF_GAINS = 4.0
_RATE_OF_LAST_LAYER = 0.3
_STEPS_AN_AVERAGE = 4
_MOST_CHECKED = 1_500


class Loss(Protocol):
    """What the networks minimise. Outputs of 0 should be a fair first guess."""

    @property
    def n_outputs(self) -> int: ...

    def gradient(self, outputs: Singles, rows: IntArray) -> Singles:
        """For outputs of shape (networks, rows, outputs) on these rows (networks, rows)."""
        ...

    def values(self, outputs: Singles, rows: IntArray) -> FloatArray:
        """Each row's loss, for outputs of shape (rows, outputs)."""
        ...


class Team(NamedTuple):
    """How readily networks follow fine detail.

    Attributes:
        ramp_gain: The first gain of the ramps.
        pooling: Adam gives all weights equal steps. Above 0, those with small gradients move more slowly, so
            that a faint signal is learned before the noise is.
    """

    ramp_gain: float
    pooling: float = 0.0


@dataclass(frozen=True)
class Schedule:
    """How large the networks are, and how they train.

    Attributes:
        widths: The units of each hidden layer.
        steps: The most steps.
        batch: The rows of each network in a step.
        rate: The highest learning rate.
        ramps: The most ramps of a feature.
        teams: Each has a network for each fold.
    """

    widths: tuple[int, ...]
    steps: int
    batch: int
    rate: float
    ramps: int
    teams: tuple[Team, ...]


@dataclass(frozen=True, eq=False)
class Examples:
    """What to learn from.

    Attributes:
        features: Shape (rows, features).
        folds: Each row's fold, from 0; -1 for rows that always train, which come last.
        weights: How much each row counts; None for all alike.
        gains: The first gain of each feature; None for 1.
    """

    features: FloatArray
    folds: IntArray
    weights: FloatArray | None = None
    gains: FloatArray | None = None


class _Parameters:
    """One vector, with views of it as each layer's weights and biases, and as the inputs' gains."""

    def __init__(self, n_networks: int, sizes: list[int], fill: float = 0.0) -> None:
        shapes = [*pairwise(sizes), *((1, size) for size in sizes[1:]), (sizes[0], 1)]
        ends = np.cumsum([n_networks * rows * columns for rows, columns in shapes])
        self.vector = np.full(ends[-1], fill, dtype=np.float32)
        parts = np.split(self.vector, ends[:-1])
        *views, self.gains = (
            part.reshape(n_networks, *shape) for part, shape in zip(parts, shapes, strict=True)
        )
        self.weights, self.biases = views[: len(sizes) - 1], views[len(sizes) - 1 :]

    def with_gains(self) -> list[Singles]:
        return [self.weights[0] * self.gains, *self.weights[1:]]

    def forward(self, inputs: Singles) -> tuple[list[Singles], list[Singles]]:
        """The values of each layer, from the inputs to the outputs, and the hidden ones' smooth signs."""
        values, signs = [inputs], []
        for layer, (weights, biases) in enumerate(zip(self.with_gains(), self.biases, strict=True)):
            if layer:
                signs.append(activate(values[-1]))
            values.append(values[-1] @ weights)
            values[-1] += biases
        return values, signs

    def backward(
        self, values: list[Singles], signs: list[Singles], error: Singles, into: "_Parameters"
    ) -> None:
        ones = np.ones((1, error.shape[1]), dtype=np.float32)
        for layer in reversed(range(len(self.weights))):
            np.matmul(values[layer].transpose(0, 2, 1), error, out=into.weights[layer])
            np.matmul(ones, error, out=into.biases[layer])
            if layer:
                error = error @ np.ascontiguousarray(self.weights[layer].transpose(0, 2, 1))
                sign = signs[layer - 1]
                error += error * sign * (2 - sign * sign)
        np.einsum("niu,niu->ni", into.weights[0], self.weights[0], out=into.gains[:, :, 0])
        into.weights[0] *= self.gains


class _Descent:
    """The networks as they train."""

    def __init__(
        self, sizes: list[int], gains: FloatArray, pooling: FloatArray, rng: np.random.Generator
    ) -> None:
        self.now, self.mean, self._gradient, self._decay = (_Parameters(len(gains), sizes) for _ in range(4))
        self._rates = _Parameters(len(gains), sizes, fill=1.0)
        for weights, biases in zip(self.now.weights[:-1], self.now.biases[:-1], strict=True):
            weights[:] = rng.normal(size=weights.shape) / np.sqrt(max(weights.shape[1], 1))
            biases[:] = 0.3 * rng.normal(size=biases.shape)
        self.now.gains[:, :, 0] = gains
        self.mean.vector[:] = self.now.vector
        self._rates.gains[:], self._rates.weights[-1][:] = (
            _RATE_OF_GAINS * self.now.gains,
            _RATE_OF_LAST_LAYER,
        )
        for decaying in (*self._decay.weights, self._decay.gains):
            decaying[:] = _DECAY
        self._momentum, self._square = np.zeros((2, len(self.now.vector)), dtype=np.float32)
        self._steps, self._pooling = 0, _Parameters(len(gains), sizes)
        for part in (*self._pooling.weights, *self._pooling.biases, self._pooling.gains):
            part[:] = pooling[:, None, None]

    def step(self, inputs: Singles, rows: IntArray, loss: Loss, weights: Any, rate: float) -> None:
        values, signs = self.now.forward(inputs.take(rows, axis=0))
        error = loss.gradient(values[-1], rows)
        self.now.backward(values, signs, error if weights is None else error * weights[rows], self._gradient)
        self._steps += 1
        gradient, now = self._gradient.vector, self.now.vector
        self._momentum += 0.1 * (gradient - self._momentum)
        self._square += 0.05 * (gradient * gradient + 1e-12 - self._square)
        move = self._momentum / np.sqrt(self._square + self._pooling.vector * self._square.mean())
        move *= self._rates.vector
        move *= (1 - 0.95**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        move += self._decay.vector * now
        now -= rate * move
        if self._steps % _STEPS_AN_AVERAGE == 0:
            self.mean.vector += min(_STEPS_AN_AVERAGE / (1 + 0.1 * self._steps), 1) * (now - self.mean.vector)


@one_blas_thread()
def train_networks(
    examples: Examples, loss: Loss, schedule: Schedule, seed: int, doing: str, mixing: Singles | None = None
) -> tuple[Networks, Singles]:
    """The networks, and each team's held-out outputs for the rows in folds: shape (teams, rows, outputs).

    The outputs of both are multiplied by any `mixing`.
    """
    rng, ramps = np.random.default_rng(seed), Ramps.learn(examples.features, schedule.ramps)
    inputs, folds = ramps.of(examples.features), np.unique(examples.folds[examples.folds >= 0])
    left_out = np.tile(folds, len(schedule.teams))
    ramp_gains, pooling = np.repeat(schedule.teams, len(folds), axis=0).T
    gains = np.ones((len(left_out), len(ramps.sources)))
    gains[:, ramps.n_plain :] = ramp_gains[:, None]
    if examples.gains is not None:
        gains *= examples.gains[ramps.sources]
    descent = _Descent([len(ramps.sources), *schedule.widths, loss.n_outputs], gains, pooling, rng)
    training = [np.flatnonzero(examples.folds != fold) for fold in left_out]
    weights = examples.weights
    if weights is not None:
        weights = (weights / weights.mean()).astype(np.float32)[:, None]

    check = _HeldOut(inputs, examples.folds, left_out, _MOST_CHECKED)
    least, best, waited = check.loss(descent.mean, loss, weights), descent.mean.vector.copy(), 0
    steps, batch = schedule.steps // _CHECKS, min(schedule.batch, *map(len, training))
    for stage in range(_CHECKS):
        report(f"{doing}, {stage / _CHECKS:.0%}")
        drawn = np.array([_draw(rows, steps * batch, rng) for rows in training])
        for step, rows in enumerate(np.split(drawn, steps, axis=1), start=stage * steps):
            done = (step + 0.5) / (steps * _CHECKS)
            rate = schedule.rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
            descent.step(inputs, rows, loss, weights, rate)
        if (value := check.loss(descent.mean, loss, weights)) < least:
            least, best, waited = value, descent.mean.vector.copy(), 0
        elif (waited := waited + 1) == _PATIENCE:
            break
    descent.mean.vector[:] = best
    held_out = _HeldOut(inputs, examples.folds, left_out, len(inputs)).outputs(descent.mean)
    layers, biases = descent.mean.with_gains(), descent.mean.biases
    if mixing is not None:
        layers[-1], biases[-1], held_out = (each @ mixing for each in (layers[-1], biases[-1], held_out))
    return Networks.on_grids(ramps, layers, biases, inputs[:_MOST_CHECKED]), held_out


def _draw(rows: IntArray, count: int, rng: np.random.Generator) -> IntArray:
    """So many of the rows in random order, each about equally often."""
    if count <= len(rows):
        return rng.choice(rows, count, replace=False)
    return rng.permuted(np.tile(rows, (-(-count // len(rows)), 1)), axis=1).ravel()[:count]


class _HeldOut:
    """The rows that each network leaves out, or the first `most` of them."""

    def __init__(self, inputs: Singles, folds: IntArray, left_out: IntArray, most: int) -> None:
        own = [np.flatnonzero(folds == fold)[:most] for fold in left_out]
        rows = np.array([np.resize(each, max(map(len, own))) for each in own])
        self._inputs, self._n_folds = inputs[rows], len(set(left_out.tolist()))
        self._rows, self._places = np.unique(rows[: self._n_folds], return_index=True)

    def outputs(self, parameters: _Parameters) -> Singles:
        outputs = parameters.forward(self._inputs)[0][-1]
        return outputs.reshape(len(outputs) // self._n_folds, -1, outputs.shape[2])[:, self._places]

    def loss(self, parameters: _Parameters, loss: Loss, weights: Any) -> float:
        values = loss.values(self.outputs(parameters).mean(axis=0), self._rows)
        return float(np.mean(values if weights is None else values * weights[self._rows, 0]))
