"""What a model does on labelled rows, as a section of a page."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import diagnostics, metrics
from ..audit import covered_rows
from ..core._arrays import IntArray, require_length
from ..core._calibration import InfiniteIntervalWarning
from ..core._levels import as_levels
from ..core._messages import number, percent
from ..core._rows import as_rows, count_rows, no_features, take_rows
from ._coverage import plot_coverage, plot_coverage_by_level, plot_intervals
from ._page import Plot, Section

_MOST_ROWS = 20_000
_UNEVEN = " Red marks rows that are covered clearly less often than the level."


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """Rows with their targets, and whatever else has one value a row.

    Attributes:
        X: As the model takes them.
        y: Their targets.
        conditions: The keywords that the model needs beside X.
        by: A feature by which to show coverage, or None.
    """

    X: Any
    y: Any
    conditions: dict[str, Any]
    by: Any

    @classmethod
    def checked(cls, X: Any, y: Any, by: Any, **conditions: Any) -> "LabelledRows":
        """Refuse columns of another length."""
        given = {name: as_rows(values) for name, values in conditions.items() if values is not None}
        if y is None or (X is None and not given.keys() & {"prediction", "probabilities"}):
            raise ValueError("To show labelled rows, give both X and y.")
        X = no_features(len(y)) if X is None else X
        rows = cls(as_rows(X), as_rows(y), given, None if by is None else as_rows(by))
        for name, values in {"y": y, "by": by, **given}.items():
            if values is not None:
                require_length(values, count_rows(rows.X), f"values of {name}")
        return rows

    def take(self, rows: IntArray) -> "LabelledRows":
        """Some of the rows."""
        conditions = {name: take_rows(values, rows) for name, values in self.conditions.items()}
        by = None if self.by is None else take_rows(self.by, rows)
        return LabelledRows(take_rows(self.X, rows), take_rows(self.y, rows), conditions, by)


def rows_section(model: Any, rows: LabelledRows, target: str, *, unseen: bool) -> tuple[Section, float]:
    """The section, and the rows' mean width or set size at the first level.

    Rows that are not `unseen` are the calibration rows, and the section says so.
    """
    n_rows, paragraphs = len(rows.y), []
    if n_rows > _MOST_ROWS:
        rows = rows.take(np.random.default_rng(0).choice(n_rows, _MOST_ROWS, replace=False))
        paragraphs.append(f"The figures here are from a random {_MOST_ROWS:,} of the rows.")
    levels, has_classes = as_levels(model.confidence_level), model.task == "classification"
    level, whose = float(levels[0]), "" if unseen else " on the calibration rows"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InfiniteIntervalWarning)  # the table shows them
        covered = covered_rows(model, rows.X, rows.y, levels, **rows.conditions)
        answers = model.regions(rows.X, levels, **rows.conditions)
    if has_classes:
        sizes = answers.sum(axis=1).mean(axis=0)
        plots, tables = (
            [],
            [
                diagnostics.coverage_by(covered[:, 0], np.ravel(rows.y).astype(str), name="true class"),
                diagnostics.coverage_by(covered[:, 0], answers[:, :, 0].sum(axis=1), name="set size"),
            ],
        )
    else:
        sizes, bounds = metrics.mean_width(answers), answers[:, :, 0]
        given = {name: rows.conditions[name] for name in rows.conditions.keys() & {"prediction"}}
        prediction = model.predict(rows.X, **given)
        caption = f"Each bar is a row's {percent(level)} interval, and each mark its true value{whose}."
        plots = [Plot(plot_intervals(rows.y, bounds, prediction, target=target), caption)]
        tables = [
            diagnostics.coverage_by_prediction(rows.y, bounds, prediction),
            diagnostics.coverage_by_width(rows.y, bounds),
        ]
    tables = [table for table in tables if len(table.labels) > 1]
    for values, name in ((rows.conditions.get("strata"), "stratum"), (rows.by, "")):
        if values is not None:
            tables.append(diagnostics.coverage_by(covered[:, 0], values, name=name))
    caption = f"Measured on the {'labelled' if unseen else 'calibration'} rows."
    for each in tables:
        plots.append(Plot(plot_coverage(each, level), caption + _UNEVEN * bool((each.high < level).any())))
    if unseen:
        curve = diagnostics.coverage_by_level(model, rows.X, rows.y, **rows.conditions)
        caption = "The range allows for the luck of these rows, and not for that of the calibration rows."
        plots.append(Plot(plot_coverage_by_level(curve), caption))

    table: list[list[object]] = [
        ["Level", f"Covered{whose}", "Share", "Mean set size" if has_classes else "Mean width"]
    ]
    for asked, hits, size in zip(levels, covered.T, sizes, strict=True):
        shown = number(size) if np.isfinite(size) else "infinite"
        table.append([percent(asked), f"{hits.sum():,} of {len(hits):,}", f"{hits.mean():.1%}", shown])
    if unseen:
        paragraphs.append("These figures are fair only if the model has never seen these rows.")
        return Section(f"On the {n_rows:,} labelled rows", paragraphs, plots, table), sizes[0]
    caution = (
        "These rows set the threshold, so their overall coverage is near the level by construction and "
        "proves nothing. They do show how evenly the misses fall. For a real test, audit new rows."
    )
    return Section(f"On the {n_rows:,} calibration rows", paragraphs, plots, table, caution), sizes[0]
