"""The labelled rows of `tightsplit audit`: reading them, and writing them in review order."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._errors import Setting, quoted
from ..audit import ModelAudit, ReviewOrder, audit_model, review_order
from ..core._messages import percent
from ..estimators._base import ConformalEstimator
from ..io.tables._columns import Column
from ..io.tables._names import find_column
from ..io.tables._new_rows import NewRows, rows_as_in_file
from ..io.tables._options import TableError
from ..io.tables._writing import output_format
from ._answers import Answers, Wanted, write_rows
from ._file_options import FileOptions
from ._options import NewColumns
from ._saved import NewlyLabelled, new_rows

if TYPE_CHECKING:
    from ._audit import RowOptions

_MOST_SEGMENTS = 1000


@dataclass(frozen=True, eq=False)
class AuditRows:
    """Labelled rows, the segments to check them by, and notes on any that the model has seen."""

    labelled: NewlyLabelled
    by: pd.Series | None
    overlap: list[str]

    def audit(self, model: ConformalEstimator, **options: Any) -> ModelAudit:
        rows = self.labelled
        with rows_as_in_file(rows.source.table, rows.cells.index):
            return audit_model(
                model, rows.X, rows.y, groups=rows.groups, by=self.by, **rows.conditions, **options
            )

    def notes(self) -> list[str]:
        return self.overlap + self.labelled.notes()

    def page_arguments(self) -> dict[str, Any]:
        return {"X": self.labelled.X, "y": self.labelled.y, "by": self.by, **self.labelled.conditions}

    def write_review(self, path: Path, model: Any, audit: ModelAudit, seed: int) -> ReviewOrder:
        """Write the table's own columns, the model's answers and the verdicts, in review order."""
        if audit.covered is None:
            raise ValueError("--review orders rows by whether they are covered, so it is not for decisions.")
        rows = self.labelled
        levels = list(audit.confidence_levels)
        segments = rows.conditions.get("strata") if self.by is None else self.by
        review = review_order(audit.covered, by=segments, random_state=seed)
        cells, X = rows.cells.iloc[review.order], rows.X.iloc[review.order]

        added = {"file_row": cells.index} | Answers(
            model, Wanted([] if levels == list(model.levels) else levels, [], [], mean=False, p_values=False)
        )(X, rows.source.conditions(cells))
        for column, level in enumerate(levels):
            suffix = f"_{percent(level)[:-1]}" if len(levels) > 1 else ""
            added[f"covered{suffix}"] = audit.covered[review.order, column].astype(np.int64)
            added[f"running_coverage{suffix}"] = review.running_coverage[:, column]
        # The table is often what `predict` wrote, with the targets filled in.
        write_rows(rows.source, cells, X, added, "audit_", path)
        return review


def read_audit_rows(
    model_file: Path,
    model: ConformalEstimator,
    data: Path,
    options: "RowOptions",
    columns: NewColumns,
    file: FileOptions,
) -> AuditRows:
    """Read a table the way that the model's own was read."""
    if options.review is not None:
        output_format(options.review)
    with new_rows(
        model_file, model, data, columns, file, target=options.target, groups=options.groups
    ) as source:
        table = source.table
        by = options.by and find_column(table.name, table.names, options.by, Setting("by"))
        rows = NewlyLabelled.read(source, model)
    segments = _segments(source, rows.cells, by) if by else None
    return AuditRows(rows, segments, source.recipe.require_unseen(table.name, rows.X, rows.y))


def _segments(rows: NewRows, cells: pd.DataFrame, name: str) -> pd.Series:
    segments = rows.column(cells, Column(name, "category")).astype(object).fillna("(missing)")
    if (count := segments.nunique()) > min(_MOST_SEGMENTS, max(2, len(cells) // 2)):
        raise TableError(
            f"{rows.table.name}: --by {quoted(name)} has {count:,} values in {len(cells):,} rows, "
            "too many to check one by one. Name a column of a few categories."
        )
    return segments
