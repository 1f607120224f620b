"""The intervals of an `--adaptive` model, chunk after chunk, each from the targets of earlier times."""

from typing import Any

import numpy as np
import pandas as pd

from ..core._arrays import FloatArray
from ..io.tables._names import has_column
from ..io.tables._new_rows import NewRows, require_values
from ..io.tables._options import TableError


class Replay:
    """The rows of a chunk's last time are held back, since the next chunk may go on with that time."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._held: tuple[pd.DataFrame, pd.DataFrame] | None = None

    def __call__(
        self, rows: NewRows, cells: pd.DataFrame, X: pd.DataFrame, conditions: dict[str, Any]
    ) -> FloatArray:
        """Shape (rows, 2, levels). Rows without a target teach nothing."""
        model, target, n_rows = self._model, rows.recipe.target, len(X)
        if target is None or not has_column(rows.table.names, target.name):
            return np.asarray(model.regions(X, model.levels, **conditions))
        times: dict[Any, Any] = {
            place: require_values(rows.table, rows.column(cells, each), "time")
            for place, each in enumerate(rows.recipe.time)
        }
        rest = pd.DataFrame(
            {**(times or {0: cells.index}), **conditions, "y": rows.target(cells)}, index=cells.index
        )
        if self._held is not None:
            X, rest = (pd.concat(pair) for pair in zip(self._held, (X, rest), strict=True))
        moments = rest.groupby(list(times) or [0]).ngroup().to_numpy()
        if len(back := np.flatnonzero(np.diff(moments) < 0)):
            raise TableError(
                "it is earlier than the row above.",
                "Sort the rows by time, oldest first.",
                source=rows.table.name,
                row=rest.index[back[0] + 1],
            )
        cut, bounds = int(moments.searchsorted(moments[-1])), []
        if cut:
            given = {name: rest[name].to_numpy()[:cut] for name in conditions}
            replayed = model.replay(
                X.iloc[:cut], rest.y.to_numpy()[:cut], times=moments[:cut], skip_missing=True, **given
            )
            bounds.append(replayed.reshape(cut, 2, -1))
        self._held = X.iloc[cut:], rest.iloc[cut:]
        bounds.append(
            model.regions(
                X.iloc[cut:], model.levels, **{name: rest[name].to_numpy()[cut:] for name in conditions}
            )
        )
        return np.concatenate(bounds)[-n_rows:]
