"""The steps of `tightsplit predict`: read a chunk, have it answered, and write it."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from .._errors import Setting
from ..io.tables._copying import ColumnCopier
from ..io.tables._names import find_columns
from ..io.tables._new_rows import NewRows, rows_as_in_file
from ..io.tables._table import Table
from ..io.tables._writing import output_format, table_writer
from ._ahead import processes_for, worked_ahead, worked_until_slow
from ._answers import Answers, Counts, require_new_names
from ._replay import Replay
from ._terminal import progress


@dataclass(frozen=True)
class Copied:
    """Which of the table's columns are copied, and what the names of the new ones start with."""

    keep: list[str]
    drop: list[str]
    prefix: str

    def names(self, table: Table) -> list[str]:
        dropped = set(find_columns(table.name, table.names, self.drop, Setting("drop")))
        kept = find_columns(table.name, table.names, self.keep, Setting("keep")) or table.names
        return [name for name in kept if name not in dropped]


def write_answers(
    answers: Answers, rows: NewRows, copied: Copied, output: Path, jobs: int | None
) -> tuple[Counts, list[str]]:
    """Gives what was counted, and the names of the new columns."""
    table, kept, counts = rows.table, copied.names(rows.table), Counts()
    copy = ColumnCopier(rows.features, output_format(output, table.count_rows), kept)
    given = rows.features.sources.get(rows.recipe.prediction_column or "", rows.recipe.prediction_column)
    chunks = _answered(answers, rows, jobs)
    with table_writer(output) as write, progress("Predicted", unit="rows") as advance, closing(chunks):
        for (cells, X), answer in chunks:
            with rows_as_in_file(table, cells.index):
                counts.add(columns := answer())
            added = {copied.prefix + name: values for name, values in columns.items()}
            if given == f"{copied.prefix}prediction" and given in kept:
                del added[given]
            require_new_names(table, list(added), kept)
            write(copy(cells, X, added))
            advance(len(cells))
        if not counts.n_rows:
            raise ValueError(f"{table.name} has column names but no rows.")
    return counts, list(added)


def _answered(
    answers: Answers, rows: NewRows, jobs: int | None
) -> Generator[tuple[Any, Callable[[], Any]], None, None]:
    questions, n_processes = _questions(answers, rows), 1 if answers.adapts else processes_for(jobs)
    if jobs is None and n_processes > 1:
        yield from worked_until_slow(answers, questions, rows.table.count_rows)
    if (first := next(questions, None)) is not None:
        yield from worked_ahead(answers, chain([first], questions), n_processes)


def _questions(answers: Answers, rows: NewRows) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Each chunk, and the arguments for its answers.

    Reading stays here, since each chunk follows the earlier ones.
    """
    replay = Replay(answers.model)
    for cells in rows.table.chunks():
        X = rows.inputs(cells)
        yield (
            (cells, X),
            (X, rows.conditions(cells), partial(replay, rows, cells, X) if answers.adapts else None),
        )
