"""Folds for CV+, cut without a look at the features or the target."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils.metadata_routing import get_routing_for_object

from ..core._arrays import IntArray
from ..planning._order import RowOrder
from ._dataset import Dataset

ALWAYS_TRAINS = -1
LEFT_OUT = -2


@dataclass(frozen=True, eq=False)
class Folds:
    """The folds of a table.

    Attributes:
        of_rows: Each row's fold, `ALWAYS_TRAINS`, or `LEFT_OUT` for a copy.
        order: The records, shuffled. The guarantee needs a model that ignores their order, as any then does.
        scored: The rows that give a residual: those in folds, or one of each group there.
    """

    of_rows: IntArray
    order: IntArray
    scored: IntArray

    @classmethod
    def cut(cls, cv: Any, data: Dataset, seed: int, needed: int) -> Self:
        rng = np.random.default_rng(seed)
        records = np.arange(len(data)) if data.records is None else data.records
        of_rows, leaders = np.full(len(data), LEFT_OUT), records
        if data.groups is not None:
            groups = data.groups.codes
            of_rows[records] = assign_folds(cv, len(data.groups.names), "group", rng, needed)[groups[records]]
            shuffled = rng.permutation(records)
            leaders = shuffled[RowOrder.of(len(records), groups[shuffled], None).leaders()]
        elif isinstance(cv, str | Integral):
            of_rows[records] = assign_folds(cv, len(records), "row", rng, needed)
        else:  # a splitter may hold a fold for each row of the table
            of_rows[records] = np.unique(
                assign_folds(cv, len(data), "row", rng, needed)[records], return_inverse=True
            )[1]
        order = RowOrder.of(len(data), None if data.groups is None else data.groups.codes, rng)
        return cls(of_rows, order.among(data.records).rows, leaders[of_rows[leaders] >= 0])

    def training_rows(self, fold: int) -> IntArray:
        return np.asarray(self.order[self.of_rows[self.order] != fold])


def assign_folds(cv: Any, n_units: int, unit: str, rng: np.random.Generator, needed: int) -> IntArray:
    """The fold of each unit, which is a "row" or a "group". Finite bounds take `needed` units in folds."""
    if n_units < 2:
        raise ValueError(f"CV+ needs two or more {unit}s, but found {n_units} sample.")
    if isinstance(cv, str):
        if cv == "jackknife":
            return np.arange(n_units)
    elif isinstance(cv, Integral):
        if int(cv) >= 2:
            return _equal_folds(rng.permutation(n_units), int(cv), needed)
    elif hasattr(cv, "split"):
        return _from_splitter(cv, n_units, unit)
    raise ValueError(
        'cv must be a number of folds (2 or more), "jackknife", or a scikit-learn splitter such as KFold or '
        f"PredefinedSplit; got {cv!r:.80}."
    )


def _equal_folds(places: IntArray, n_folds: int, needed: int) -> IntArray:
    """Unequal folds have a far weaker guarantee, so the units that are left over train in every fold."""
    n_units = len(places)
    if n_units < 2 * n_folds:
        return places
    in_folds = n_units - n_units % n_folds
    return np.where((places < in_folds) | (in_folds < needed), places % n_folds, ALWAYS_TRAINS)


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
