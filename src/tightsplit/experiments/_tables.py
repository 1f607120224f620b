"""From the repeats' lengths to the numbers of the two figures."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..core._arrays import FloatArray
from ..theory import oracle_length
from ._generators import NOISES, SIGNALS
from ._studies import CONCRETE_PERCENTS, LEVEL, N_SUBSETS, STUDIES, concrete_sizes, training_rows


def synthetic_table(results: Mapping[str, FloatArray]) -> pd.DataFrame:
    """Figure 1: a row for each model, function, noise, size and share."""
    oracles = {name: oracle_length(noise, LEVEL) for name, noise in NOISES.items()}
    curves = []
    for study, n in ((each, size) for each in STUDIES for size in each.sizes):
        lengths = results[study.experiment(n)]
        for (i, function), (j, noise) in product(enumerate(study.functions), enumerate(NOISES)):
            labels = {"model": study.model, "function": function, "noise": noise}
            oracle = {"oracle_length": SIGNALS[function].noise_scale * oracles[noise]}
            curves.append(pd.DataFrame(labels | _curve(n, study.percents(n), lengths[:, i, j]) | oracle))
    return pd.concat(curves, ignore_index=True)


def concrete_table(lengths: FloatArray, n_rows: int) -> pd.DataFrame:
    """Figure 2: a row for each size and share, from lengths (repeats, 2, blocks, shares).

    `chosen` is how often a share had the shortest interval, as the subsampling procedure measures it, and
    `chosen_of_six` the same on the paper's example grid: 0.4, 0.5, … 0.9. `pick_deviation` is the standard
    deviation, from shuffle to shuffle, of the mean share that the blocks choose on that grid.
    """
    curves = []
    for n, blocks in zip(concrete_sizes(n_rows), (slice(N_SUBSETS), slice(N_SUBSETS, None)), strict=True):
        mean, single = lengths[:, 0, blocks], lengths[:, 1, blocks]
        of_six = np.where(np.array(CONCRETE_PERCENTS) % 10 == 0, single, np.inf)
        curve = _curve(n, list(CONCRETE_PERCENTS), mean.mean(axis=1))
        picks = np.take(CONCRETE_PERCENTS, of_six.argmin(axis=-1)).mean(axis=1) / 100
        wins = {"chosen": _wins(single), "chosen_of_six": _wins(of_six), "pick_deviation": picks.std(ddof=1)}
        curves.append(pd.DataFrame(curve | wins))
    return pd.concat(curves, ignore_index=True)


def best_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The row of each curve where the mean length is least."""
    keys = [key for key in ("model", "function", "noise", "n") if key in table]
    return table.loc[table.groupby(keys, sort=False)["length"].idxmin()]


def _wins(lengths: FloatArray) -> FloatArray:
    winners = lengths.argmin(axis=-1).ravel()
    return np.bincount(winners, minlength=lengths.shape[-1]) / len(winners)


def _curve(n: int, percents: list[int], lengths: FloatArray) -> dict[str, Any]:
    """The mean over repeats at each share, its standard error, and that of its gap to the least mean."""
    mean = lengths.mean(axis=0)
    gaps = lengths - lengths[:, [mean.argmin()]]
    n_train = np.array([training_rows(n, percent) for percent in percents])
    return {
        "n": n,
        "share": np.array(percents) / 100,
        "n_train": n_train,
        "n_calibration": n - n_train,
        "repeats": len(lengths),
        "length": mean,
        "standard_error": lengths.std(axis=0, ddof=1) / np.sqrt(len(lengths)),
        "gap_standard_error": gaps.std(axis=0, ddof=1) / np.sqrt(len(lengths)),
    }
