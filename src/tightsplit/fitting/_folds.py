"""Folds for CV+, cut without a look at the features or the target."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.metadata_routing import get_routing_for_object

from ..core._arrays import IntArray


def assign_folds(cv: Any, n_units: int, unit: str, rng: np.random.Generator) -> IntArray:
    """The fold of each unit, which is a "row" or a "group"."""
    if n_units < 2:
        raise ValueError(f"CV+ needs two or more {unit}s, but found {n_units} sample.")
    if isinstance(cv, str):
        if cv == "jackknife":
            return np.arange(n_units)
    elif isinstance(cv, Integral):
        if int(cv) >= 2:
            return rng.permutation(n_units) % int(cv)
    elif hasattr(cv, "split"):
        return _from_splitter(cv, n_units, unit)
    raise ValueError(
        'cv must be a number of folds (2 or more), "jackknife", or a scikit-learn splitter such as KFold or '
        f"PredefinedSplit; got {cv!r:.80}."
    )


def _from_splitter(splitter: Any, n_units: int, unit: str) -> IntArray:
    name, units = type(splitter).__name__, np.arange(n_units)
    takes_groups = unit == "group" and get_routing_for_object(splitter).consumes("split", ["groups"])
    folds, times_held_out = np.zeros(n_units, dtype=np.int64), np.zeros(n_units, dtype=np.int64)
    trains_on_the_rest = True
    try:
        splits = splitter.split(np.zeros((n_units, 1)), None, units if takes_groups else None)
        for fold, (train, test) in enumerate(splits):
            trains_on_the_rest &= np.array_equal(np.sort(np.concatenate([train, test])), units)
            folds[test] = fold
            times_held_out[test] += 1
    except (TypeError, ValueError, IndexError) as error:
        raise ValueError(
            f"{name} could not split {n_units:,} {unit}s without reading X or y, and folds that depend on "
            f"them have no guarantee. Pass a number of folds as cv. The splitter said: {error}"
        ) from error
    folds = np.unique(folds, return_inverse=True)[1]
    if not trains_on_the_rest or (times_held_out != 1).any() or folds.max() == 0:
        raise ValueError(
            f"{name} does not hold out each {unit} exactly once while training on all the others, so CV+ "
            "would have no guarantee. Pass a number of folds as cv."
        )
    return folds
