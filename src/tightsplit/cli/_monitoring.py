"""The steps of `tightsplit monitor`."""

from pathlib import Path

import numpy as np
import pandas as pd

from .._errors import quoted
from ..estimators._base import ConformalEstimator
from ..io.model_files._file import load
from ..io.tables._names import has_column
from ..io.tables._new_rows import NewRows, rows_as_in_file
from ..streams._monitor import Monitor
from ..streams._readings import fingerprint
from ._terminal import note, note_all


def resumed_monitor(
    model: ConformalEstimator, state: Path | None, rate: float | None, seed: int, trust: list[str] | None
) -> Monitor:
    """The monitor in the state file if it watches this very model, and else a new one."""
    if state is not None and state.exists():
        saved = load(state, trusted=trust or ())
        if not isinstance(saved, Monitor):
            raise ValueError(f"{state} holds no state of `tightsplit monitor`. Give --state another name.")
        if fingerprint(saved.model) == fingerprint(model):
            if rate not in (None, saved.false_alarm_rate):
                raise ValueError(
                    f"{state} keeps to the false-alarm rate {saved.false_alarm_rate:g}; leave out "
                    "--false-alarm-rate."
                )
            return saved
        note(f"The model has changed since {state} was written, so the monitor starts afresh.")
        rate = rate or saved.false_alarm_rate
    return Monitor(model, random_state=seed) if rate is None else Monitor(model, rate, seed)


def show_rows(monitor: Monitor, rows: NewRows) -> pd.Series:
    """Show the monitor a table. Returns the row in the file of each of its new row numbers."""
    table, target, model = rows.table, rows.recipe.target, monitor.model
    cells, n_before = table.read(), monitor.readings_.n_rows
    y = pd.Series(np.nan, cells.index)
    if target is not None and has_column(table.names, target.name) and rows.target(cells).notna().any():
        labelled, known = rows.labelled(cells, model.classes_ if model.task == "classification" else None)
        note_all(rows.recipe.require_unseen(table.name, rows.inputs(labelled), known))
        y = known.astype(object).reindex(cells.index)
    elif target is None:
        note(
            "This model was saved from Python, so only the inputs are watched. Name any true values with "
            "--target."
        )
    elif not has_column(table.names, target.name):
        note(
            f"{table.name} has no column {quoted(target.name)}, so only the inputs are watched. --target "
            "names another."
        )
    with rows_as_in_file(table, cells.index):
        monitor.update(rows.inputs(cells), y, **rows.conditions(cells))
    n_new = monitor.readings_.n_rows - n_before
    return pd.Series(cells.index[len(cells) - n_new :], range(n_before, n_before + n_new), dtype=object)
