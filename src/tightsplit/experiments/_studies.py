"""One repeat of each of the paper's experiments: a draw of data in, a length for every share out.

A repeat draws its rows once. Training sets of all shares are leading blocks of that draw, and all are
judged on the same held-out rows, so the differences between shares are measured more closely than
the lengths themselves.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from sklearn.neural_network import MLPRegressor

from ..core._arrays import FloatArray
from ..core._ranks import least_calibration_size
from ._generators import NOISES, draw_targets
from ._kernel import bandwidth, kernel_means
from ._mean_length import mean_length
from ._network import ReLUNetworkRegressor, trained_for

LEVEL = Fraction(9, 10)
SIZES = (100, 300, 500, 800, 2000)
N_SUBSETS = 4
CONCRETE_PERCENTS = tuple(range(40, 100, 5))
# At the largest share, a subset must still have enough rows to calibrate.
LEAST_CONCRETE_ROWS = (N_SUBSETS + 1) * (
    (least_calibration_size(LEVEL) - 1) * 100 // (100 - max(CONCRETE_PERCENTS)) + 1
)

_FINE_PERCENTS = (*range(30, 80, 5), *range(80, 100, 2))
_COARSE_PERCENTS = (30, 40, 50, 60, 70, 75, 80, 85, 90, 92, 94, 96, 98)

# (training rows, their columns of targets, new rows, rows in all, seed) -> a column of predictions a target
Predictor = Callable[[FloatArray, FloatArray, FloatArray, int, int], FloatArray]


def _least_squares(X: FloatArray, targets: FloatArray, X_new: FloatArray, n: int, seed: int) -> FloatArray:
    return np.asarray(X_new @ np.linalg.lstsq(X, targets)[0], dtype=np.float64)


def _kernel(X: FloatArray, targets: FloatArray, X_new: FloatArray, n: int, seed: int) -> FloatArray:
    return kernel_means(X, targets, X_new, bandwidth(X))


def _networks(X: FloatArray, targets: FloatArray, X_new: FloatArray, n: int, seed: int) -> FloatArray:
    network = ReLUNetworkRegressor(hidden_layers=1 if n <= 300 else 2, random_state=seed)
    return np.column_stack([network.fit(X, y).predict(X_new) for y in targets.T])


def _minibatch_networks(
    X: FloatArray, targets: FloatArray, X_new: FloatArray, n: int, seed: int
) -> FloatArray:
    """The same layout with scikit-learn's defaults, on raw data, so that more rows also mean more steps."""
    layers, (old, new) = (32,) * (1 if n <= 300 else 2), (rows.astype(np.float32) for rows in (X, X_new))
    networks = (
        trained_for(100, MLPRegressor(hidden_layer_sizes=layers, random_state=seed), old, y)
        for y in targets.T.astype(np.float32)
    )
    return np.column_stack([network.predict(new) for network in networks]).astype(np.float64)


@dataclass(frozen=True)
class Study:
    """One model's rows of Figure 1.

    Attributes:
        model: Its name in tables.
        predict: Fits and predicts.
        functions: The regression functions that it learns, one row of panels each.
        grid: Training shares, in per cent.
        pool: Held-out rows that calibration sets are drawn from; more where predicting is cheap.
        batch_size: Repeats that run, and are saved, together.
        cost: Roughly the seconds of one repeat at the largest size, to pace the progress bar.
        drawn: Whether it is in the figure. If not, it runs at the least and the greatest size alone.
    """

    model: str
    predict: Predictor
    functions: tuple[str, ...]
    grid: tuple[int, ...]
    pool: int
    batch_size: int
    cost: float
    drawn: bool = True

    @property
    def sizes(self) -> tuple[int, ...]:
        """The numbers of rows at which it runs."""
        return SIZES if self.drawn else (SIZES[0], SIZES[-1])

    def n_repeats(self, repeats: int, network_repeats: int) -> int:
        """Networks are slow, and minibatches slower still."""
        return {"network": network_repeats, "minibatch": max(network_repeats // 4, 2)}.get(
            self.model, repeats
        )

    def experiment(self, n: int) -> str:
        """The name of its results on n rows."""
        return f"{self.model}-{n}"

    def percents(self, n: int) -> list[int]:
        """The shares that leave enough of n rows for a finite interval."""
        return [p for p in self.grid if n - training_rows(n, p) >= least_calibration_size(LEVEL)]

    def repeat(self, n: int, rng: np.random.Generator) -> FloatArray:
        """Mean lengths (functions, noises, shares) on one draw of n rows."""
        X, targets = draw_targets(n, self.functions, tuple(NOISES), rng)
        X_pool, pool_targets = draw_targets(self.pool, self.functions, tuple(NOISES), rng)
        seed = int(rng.integers(2**32))
        lengths = []
        for n_train in (training_rows(n, p) for p in self.percents(n)):
            predictions = self.predict(X[:n_train], targets[:n_train], X_pool, n, seed)
            lengths.append(mean_length(pool_targets - predictions, n - n_train, LEVEL))
        return np.transpose(lengths).reshape(len(self.functions), len(NOISES), -1)


STUDIES = (
    Study("linear", _least_squares, ("linear",), _FINE_PERCENTS, pool=2000, batch_size=50, cost=0.006),
    Study("kernel", _kernel, ("f1", "f2"), _FINE_PERCENTS, pool=1500, batch_size=50, cost=0.08),
    Study("network", _networks, ("f1", "f2"), _COARSE_PERCENTS, pool=4000, batch_size=1, cost=5.5),
    Study(
        "minibatch",
        _minibatch_networks,
        ("f1", "f2"),
        _COARSE_PERCENTS,
        pool=4000,
        batch_size=1,
        cost=15,
        drawn=False,
    ),
)


def training_rows(n: int, percent: int) -> int:
    """⌊n·share⌋, in integers."""
    return n * percent // 100


def concrete_sizes(n_rows: int) -> tuple[int, int]:
    """The rows of one subset and of all four, a fifth being left for testing: 206 and 824 of 1,030."""
    subset = n_rows // (N_SUBSETS + 1)
    return subset, N_SUBSETS * subset


def concrete_repeat(X: FloatArray, y: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Lengths (2, blocks, shares) on one shuffle. The blocks are the four subsets, then their union.

    First comes the mean length, with every row outside training as the pool; then the length from the
    block's own calibration rows, which is all that the subsampling procedure gets to see.
    """
    order, seed = rng.permutation(len(y)), int(rng.integers(2**32))
    subset, union = concrete_sizes(len(y))
    blocks = [(k * subset, subset) for k in range(N_SUBSETS)] + [(0, union)]
    lengths = np.empty((2, len(blocks), len(CONCRETE_PERCENTS)))
    for block, (start, size) in enumerate(blocks):
        for column, percent in enumerate(CONCRETE_PERCENTS):
            train, rest = np.split(np.roll(order, -start), [training_rows(size, percent)])
            network = ReLUNetworkRegressor(random_state=seed).fit(X[train], y[train])
            residuals, n_calibration = y[rest] - network.predict(X[rest]), size - len(train)
            pools = (residuals, residuals[:n_calibration])
            lengths[:, block, column] = [mean_length(pool, n_calibration, LEVEL) for pool in pools]
    return lengths
