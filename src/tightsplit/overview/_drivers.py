"""Which columns a model's answers follow: how far those move when one column is shuffled among the rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..columns._relations import most_telling
from ..core._arrays import FloatArray
from ..core._rows import has_features
from ..fitting._altering import column_of, with_columns
from ._rows import LabelledRows, Said

_MOST_COLUMNS = 30
_ROWS_SHUFFLED = 150
_CELLS_AT_ONCE = 2_000_000
_LEAST_SHARE = 0.05
_LEAST_CHANGE = 0.01


@dataclass(frozen=True)
class Drivers:
    """The share of all movement that each column causes, by its position, the largest first.

    `uncertainty` is empty if the intervals' widths, or the sets' sizes, hardly follow any column.
    """

    prediction: dict[int, float]
    uncertainty: dict[int, float]

    @classmethod
    def of(cls, model: Any, rows: LabelledRows, positions: list[int]) -> Self:
        """Among the columns at these positions."""
        rows = rows.sample(_ROWS_SHUFFLED)
        n_rows, usual = len(rows.numbers), Said.of(model, rows.X, rows.conditions)
        at_once = max(_CELLS_AT_ONCE // (n_rows * (model.inputs_.width or 1)), 1)
        moves = [
            _moves(model, rows, usual, positions[start : start + at_once])
            for start in range(0, len(positions), at_once)
        ]
        centres, sizes = np.concatenate(moves, axis=1) if moves else np.empty((2, 0))
        return cls(_shares(positions, centres), _shares(positions, sizes))


def telling_columns(model: Any, rows: LabelledRows) -> list[int]:
    """The positions of the columns that the model reads; of very many, those that say most of the target."""
    columns = model.inputs_
    if len(columns.used) <= _MOST_COLUMNS or not has_features(rows.X):
        return list(columns.used) if has_features(rows.X) else []
    categories, y = [columns.kinds[at] == "category" for at in columns.used], np.asarray(rows.y)
    order = most_telling(columns.codes(rows.X), categories, y if y.ndim == 1 else y[:, 0])
    return [columns.used[place] for place in order[:_MOST_COLUMNS]]


def _moves(model: Any, rows: LabelledRows, usual: Said, positions: list[int]) -> FloatArray:
    """Shape (2, columns): for the prediction and the size, as shares of their usual spread and value."""
    n_rows = len(rows.numbers)
    repeated = rows.take(np.tile(np.arange(n_rows), len(positions)))
    shuffled, order = {}, np.random.default_rng(0).permutation(n_rows)
    for place, position in enumerate(positions):
        sources = np.tile(np.arange(n_rows), (len(positions), 1))
        sources[place] = order
        shuffled[position] = column_of(rows.X, position).take(sources.ravel())
    said = Said.of(model, with_columns(repeated.X, shuffled), repeated.conditions)
    spreads = usual.centres.std(axis=0) if model.task == "regression" else usual.centres.std()
    moves = []
    for before, after, scale in (
        (usual.centres, said.centres, spreads),
        (usual.sizes, said.sizes, np.median(usual.sizes, axis=0)),
    ):
        with np.errstate(invalid="ignore", divide="ignore"):
            change = np.abs(after.reshape(len(positions), *before.shape) - before) / np.where(
                scale > 0, scale, 1
            )
        moves.append(np.nan_to_num(change, posinf=0).mean(axis=(1, 2)))
    return np.array(moves)


def _shares(positions: list[int], moves: FloatArray) -> dict[int, float]:
    if moves.max(initial=0) < _LEAST_CHANGE:
        return {}
    shares = moves / moves.sum()
    order = np.argsort(-shares, kind="stable")
    return {positions[at]: float(shares[at]) for at in order if at == order[0] or shares[at] >= _LEAST_SHARE}
