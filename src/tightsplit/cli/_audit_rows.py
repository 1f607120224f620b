"""The labelled rows of `tightsplit audit`: reading them, and writing them in review order."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import io
from ..audit import ModelAudit, ReviewOrder, audit_model, review_order
from ..core import percent
from ..io import Column, TableError, quoted
from ._answers import Answers, Wanted
from ._file_options import FileOptions
from ._recipe import NewRows, new_rows, rows_as_in_file
from ._seen import require_unseen

if TYPE_CHECKING:
    from ._audit import RowOptions

_MOST_SEGMENTS = 1000


@dataclass(frozen=True, eq=False)
class AuditRows:
    """The rows of a table that have a target, as the model takes them."""

    source: NewRows
    cells: pd.DataFrame
    X: pd.DataFrame
    y: pd.Series
    conditions: dict[str, Any]
    groups: Any
    by: pd.Series | None
    n_unlabelled: int
    overlap: list[str]

    def audit(self, model: Any, **options: Any) -> ModelAudit:
        with rows_as_in_file(self.source.table, self.cells.index):
            return audit_model(
                model, self.X, self.y, groups=self.groups, by=self.by, **self.conditions, **options
            )

    def notes(self) -> list[str]:
        count = self.n_unlabelled
        dropped = f"Left out {count:,} row{'s' * (count > 1)} with no {quoted(self.y.name)}."
        return ([dropped] if count else []) + self.overlap + self.source.notes()

    def page_arguments(self) -> dict[str, Any]:
        return {"X": self.X, "y": self.y, "by": self.by, **self.conditions}

    def write_review(self, path: Path, model: Any, audit: ModelAudit, seed: int) -> ReviewOrder:
        """Write the table's own columns, the model's answers and the verdicts, in review order."""
        assert audit.covered is not None
        table, levels = self.source.table, list(audit.confidence_levels)
        segments = self.conditions.get("strata") if self.by is None else self.by
        review = review_order(audit.covered, by=segments, random_state=seed)
        cells, X = self.cells.iloc[review.order], self.X.iloc[review.order]

        added = {"file_row": cells.index} | Answers(model, Wanted(levels, [], [], False))(
            self.source, cells, X
        )
        for column, level in enumerate(levels):
            suffix = f"_{percent(level)[:-1]}" if len(levels) > 1 else ""
            added[f"covered{suffix}"] = audit.covered[review.order, column].astype(np.int64)
            added[f"running_coverage{suffix}"] = review.running_coverage[:, column]
        # The table is often what `predict` wrote, with the targets filled in.
        while set(added) & set(table.names):
            added = {f"audit_{name}": values for name, values in added.items()}
        copy = io.ColumnCopier(
            self.source.features, io.output_format(path, lambda: len(cells) + 1), table.names
        )
        with io.table_writer(path) as write:
            write(copy(cells, X, added))
        return review


def read_audit_rows(
    model_file: Path, model: Any, data: Path, options: "RowOptions", file: FileOptions
) -> AuditRows:
    """Read a table the way that the model's own was read."""
    if options.review is not None:
        io.output_format(options.review)
    with new_rows(model_file, model, data, file) as opened:
        table = opened.table
        target = _target_column(opened, model, options.target)
        by = options.by and io.find_column(table.name, table.names, options.by, "--by")
        groups = options.groups and io.find_column(table.name, table.names, options.groups, "--groups")
        source = NewRows(table, replace(opened.recipe, groups=groups or opened.recipe.groups))
        cells = table.read()

    y = source.column(cells, target)
    if y.isna().all():
        raise TableError(f"{table.name}: no row has a value of {quoted(target.name)}.")
    n_unlabelled, cells, y = int(y.isna().sum()), cells[y.notna()], y.dropna()
    if target.kind == "category":
        classes = {_as_read(label): label for label in model.classes_.tolist()}
        y = y.astype(object).map(lambda label: classes.get(label, label))
    segments = _segments(source, cells, by) if by else None
    X = source.inputs(cells)
    overlap = require_unseen(table.name, source.recipe.digest, X, y)
    return AuditRows(
        source, cells, X, y, source.conditions(cells), source.groups(cells), segments, n_unlabelled, overlap
    )


def _target_column(rows: NewRows, model: Any, wanted: str | None) -> Column:
    table, saved = rows.table, rows.recipe.target
    if wanted is not None:
        name = io.find_column(table.name, table.names, wanted, "--target")
        if saved is None and hasattr(model, "predict_set"):
            return Column(name, "category", categories=list(map(_as_read, model.classes_.tolist())))
        return replace(saved or Column(name, "number"), name=name)
    if saved is None:
        raise TableError("This model was saved from Python, so name the column of true values with --target.")
    if not io.has_column(table.names, saved.name):
        raise TableError(
            f"{table.name} lacks the true values, {quoted(saved.name)}. Name their column with --target."
        )
    return saved


def _as_read(label: Any) -> str:
    """A class as a table's category spells it."""
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def _segments(rows: NewRows, cells: pd.DataFrame, name: str) -> pd.Series:
    segments = rows.column(cells, Column(name, "category")).astype(object).fillna("(missing)")
    if (count := segments.nunique()) > min(_MOST_SEGMENTS, max(2, len(cells) // 2)):
        raise TableError(
            f"{rows.table.name}: --by {quoted(name)} has {count:,} values in {len(cells):,} rows, "
            "too many to check one by one. Name a column of a few categories."
        )
    return segments
