"""The steps of `tightsplit forecast`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._errors import InputError, Setting
from ..io.model_files._file import load, load_metadata, save
from ..io.tables._columns import Column, ColumnReader, choose_columns
from ..io.tables._copying import ColumnCopier
from ..io.tables._names import find_column, find_columns, has_column
from ..io.tables._new_rows import labels, rows_as_in_file
from ..io.tables._table import Table, open_table
from ..io.tables._writing import output_format, table_writer
from ..streams._forecast_table import ColumnNames
from ..streams._forecasts import ForecastIntervals
from ._answers import bound_columns, require_new_names
from ._file_options import FileOptions
from ._forecast import ForecastColumns
from ._options import DEFAULT_LEVEL
from ._terminal import note_all

_KEY = "forecast_columns"
_ROLES = ("series", "time", "cutoff", "target", "forecast")


class ForecastJob:
    """A `ForecastIntervals`, fresh or resumed, and how its tables are read."""

    def __init__(
        self, state: Path | None, asked: ForecastColumns, levels: list[float], step: str | None
    ) -> None:
        self._state, self._asked, self._known = state, asked, {}
        self.notes: list[str] = []
        self.n_rows = 0
        if state is None or not state.exists():
            length = float(step) if step and step.replace(".", "", 1).isdecimal() else step
            self.intervals = ForecastIntervals(
                levels if len(levels) > 1 else [*levels, DEFAULT_LEVEL][0], step=length
            )
            return
        self.intervals = load(state)
        if not isinstance(self.intervals, ForecastIntervals):
            raise ValueError(f"{state} holds no state of `tightsplit forecast`. Give --state another name.")
        if levels and levels != self.intervals.levels:
            raise ValueError(
                f"{state} tracks the levels {self.intervals.levels}; leave out --level, or start afresh."
            )
        self._known = {each["name"]: Column.from_dict(each) for each in load_metadata(state).get(_KEY, [])}

    def take_actuals(self, path: Path, file: FileOptions) -> None:
        shared = replace(file.read_options(), sheet=None, header_row=None, names=(), skip_rows=())
        with open_table(path, shared) as table:
            cells = table.read()
            _, values = self._read(table, cells, ("series", "time", "target"))
            with rows_as_in_file(table, cells.index):
                self.intervals.update(values)

    def issue(self, path: Path, file: FileOptions, output: Path, prefix: str) -> None:
        """Write the table with its bounds. Where there are none yet, the cells stay blank."""
        with open_table(path, file.read_options()) as table:
            note_all(table.notes())
            file_format, cells = output_format(output, table.count_rows), table.read()
            resumed = self.intervals.__sklearn_is_fitted__()
            reader, values = self._read(table, cells, _ROLES)
            with rows_as_in_file(table, cells.index):
                bounds = (self.intervals.predict_interval if resumed else self.intervals.replay)(values)
        self.n_rows, bounds = len(cells), bounds.reshape(len(cells), 2, -1)
        if n_early := np.count_nonzero(np.isinf(bounds).any(axis=(1, 2))):
            if n_early == len(cells):
                raise InputError(
                    "No forecast can be bounded, since too few errors were known by its cutoff.",
                    "Add earlier cutoffs with their actuals.",
                )
            self.notes.append(
                f"{n_early:,} early forecasts have no bounds, since too few errors were known by then."
            )
        columns = bound_columns(np.where(np.isinf(bounds), np.nan, bounds), self.intervals.levels)
        added = {prefix + name: column for name, column in columns.items()}
        require_new_names(table, list(added), table.names)
        with table_writer(output) as write:
            write(ColumnCopier(reader, file_format, table.names)(cells, values, added))

    def save(self) -> None:
        if self._state is not None:
            save(self.intervals, self._state, {_KEY: list(map(asdict, self._known.values()))})

    def to_dict(self) -> dict[str, Any]:
        intervals = self.intervals
        coverage = [
            {
                "confidence_level": level,
                "by_horizon": intervals.coverage_by_horizon(level).reset_index().to_dict("records"),
                "by_series": intervals.coverage_by_series(level).reset_index().to_dict("records"),
            }
            for level in intervals.levels
        ]
        return {
            "n_rows": self.n_rows,
            "levels": coverage,
            "summary": intervals.summary(),
            "notes": self.notes,
        }

    def _read(
        self, table: Table, cells: pd.DataFrame, roles: tuple[str, ...]
    ) -> tuple[ColumnReader, pd.DataFrame]:
        """These columns, typed as in earlier tables. The estimator is told their names in this one."""
        names, wanted = self._names(table, roles), []
        for role, found in names.items():
            for name in found:
                if role in ("time", "cutoff"):
                    fresh = choose_columns(table, cells[[name]])[0]
                else:
                    fresh = Column(name, "category" if role == "series" else "number")
                wanted.append(self._known.get(name, fresh))
        reader = ColumnReader(table, wanted)
        values = reader.read(cells)
        for name in names["series"]:
            spelt = {*(reader.columns[name].categories or ()), *values[name].cat.categories}
            reader.columns[name], values[name] = (
                replace(reader.columns[name], categories=sorted(spelt)),
                labels(values[name]),
            )
        self._known |= reader.columns
        self.notes += reader.notes()
        series = names.pop("series")
        self.intervals.set_params(
            series=series[0] if len(series) == 1 else series or None,
            **{role: found[0] for role, found in names.items() if found},
        )
        return reader, values

    def _names(self, table: Table, roles: tuple[str, ...]) -> dict[str, list[str]]:
        usual = ColumnNames(*(getattr(self.intervals, role) for role in _ROLES))
        series = usual.series_in(["unique_id"] * has_column(table.names, "unique_id"))
        names = {
            "series": find_columns(table.name, table.names, self._asked.series or series, Setting("series"))
        }
        for role in roles[1:]:
            wanted = getattr(self._asked, role) or getattr(usual, role)
            if (
                role == "target"
                and "cutoff" in roles
                and self.intervals.__sklearn_is_fitted__()
                and not (self._asked.target or has_column(table.names, wanted))
            ):
                names[role] = []
                continue
            if role == "forecast" and not has_column(table.names, wanted):
                taken = {name for found in names.values() for name in found}
                wanted = replace(usual, forecast=wanted).forecast_in(
                    [name for name in table.names if name not in taken]
                )
            names[role] = [find_column(table.name, table.names, wanted, Setting(role))]
        return names
