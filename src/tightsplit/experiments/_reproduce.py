"""The paper's two figures from start to finish."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..core._arrays import FloatArray, finite_vector, require_length, require_rows
from ._batches import Batch, run_batches
from ._claims import Claim, concrete_claims, synthetic_claims
from ._figures import draw_figure1, draw_figure2
from ._studies import CONCRETE_PERCENTS, LEAST_CONCRETE_ROWS, SIZES, STUDIES, concrete_repeat
from ._tables import concrete_table, synthetic_table

_CONCRETE_OPENML_ID = 44959
_CONCRETE_COST = 1.5


@dataclass(frozen=True, eq=False)
class Reproduction:
    """The numbers of a run.

    Attributes:
        tables: Each figure's numbers, under the figure's number.
        claims: Each number of the paper's section 4 beside the measured one.
    """

    tables: dict[int, pd.DataFrame]
    claims: pd.DataFrame

    def draw(self, figure: int) -> Figure:
        """Draw one of the paper's figures from this run's numbers.

        Args:
            figure: 1 or 2.

        Returns:
            The matplotlib figure.
        """
        return {1: draw_figure1, 2: draw_figure2}[figure](self.tables[figure])


def load_concrete() -> tuple[FloatArray, FloatArray]:
    """I-Cheng Yeh's concrete compressive strength data from OpenML, through scikit-learn's cache.

    Returns:
        The features, of shape (rows, features), and the strengths, of shape (rows,).
    """
    from sklearn.datasets import fetch_openml

    X, y = fetch_openml(data_id=_CONCRETE_OPENML_ID, return_X_y=True)
    return np.asarray(X, dtype=np.float64), np.asarray(y, dtype=np.float64)


def reproduce(
    figures: Collection[int] = (1, 2),
    *,
    concrete: tuple[ArrayLike, ArrayLike] | None = None,
    repeats: int = 1000,
    network_repeats: int = 80,
    seed: int = 0,
    checkpoints: str | PathLike[str] | None = None,
    n_jobs: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Reproduction:
    """Run the paper's experiments. The result is the same for any `n_jobs`, and after any interruption.

    Args:
        figures: Which to run: 1 is the synthetic data, and 2 the concrete data.
        concrete: The features and target for Figure 2. If None, `load_concrete` downloads them.
        repeats: Draws of data for the linear and kernel rows.
        network_repeats: Draws for the network rows, and shuffles for Figure 2. The paper has 1,000.
            Networks with minibatches get a quarter as many.
        seed: Seeds everything.
        checkpoints: A folder that keeps finished repeats. A later run does only those that are missing.
        n_jobs: As in joblib, whose active backend does the work.
        progress: Called with the share of the work that is done, from 0 to 1.

    Returns:
        Each figure's numbers, and the paper's claims beside the measured values.
    """
    if not figures or not set(figures) <= {1, 2}:
        raise ValueError(f"The paper has figures 1 and 2; got {figures!r}.")
    for name, count in (("repeats", repeats), ("network_repeats", network_repeats)):
        if not isinstance(count, Integral) or count < 2:
            raise ValueError(
                f"{name} must be a whole number, 2 or more to give a standard error; got {count!r}."
            )
    batches = list(_synthetic_batches(repeats, network_repeats, seed)) if 1 in figures else []
    if 2 in figures:
        X, y = _checked(*(load_concrete() if concrete is None else concrete))
        batches += _concrete_batches(X, y, network_repeats, seed)
    results = run_batches(batches, None if checkpoints is None else Path(checkpoints), n_jobs, progress)
    tables, claims = {}, list[Claim]()
    if 1 in figures:
        tables[1] = synthetic_table(results)
        claims += synthetic_claims(tables[1])
    if 2 in figures:
        tables[2] = concrete_table(results["concrete"], len(y))
        claims += concrete_claims(tables[2])
    return Reproduction(tables, pd.DataFrame(claims))


def _synthetic_batches(repeats: int, network_repeats: int, seed: int) -> Iterator[Batch]:
    for study in STUDIES:
        count = study.n_repeats(repeats, network_repeats)
        for start in range(0, count, study.batch_size):
            indices = range(start, min(start + study.batch_size, count))
            for n in study.sizes:
                settings, cost = f"{study.grid} {study.pool}", study.cost * (n / SIZES[-1]) ** 0.75
                yield Batch(study.experiment(n), settings, partial(study.repeat, n), indices, seed, cost)


def _concrete_batches(X: FloatArray, y: FloatArray, repeats: int, seed: int) -> Iterator[Batch]:
    settings = f"{CONCRETE_PERCENTS} {hashlib.sha256(np.column_stack([X, y]).tobytes()).hexdigest()}"
    for i in range(repeats):
        yield Batch(
            "concrete", settings, partial(concrete_repeat, X, y), range(i, i + 1), seed, _CONCRETE_COST
        )


def _checked(X: ArrayLike, y: ArrayLike) -> tuple[FloatArray, FloatArray]:
    try:
        features = np.asarray(X, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The features for Figure 2 must all be numbers: {error}") from error
    if features.ndim != 2 or not features.shape[1] or len(features) < LEAST_CONCRETE_ROWS:
        raise ValueError(
            f"Figure 2 needs a table of features with at least {LEAST_CONCRETE_ROWS:,} rows (the concrete "
            f"data has 1,030); got shape {features.shape}."
        )
    require_rows(np.asarray(np.isfinite(features).all(axis=1)), "A feature is missing (NaN) or infinite")
    target = finite_vector(y, "The target")
    require_length(target, len(features), "targets")
    return features, target
