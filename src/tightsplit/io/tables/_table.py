"""Opening any table as named columns of untouched cells."""

import gzip
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import numpy as np
import pandas as pd

from ..._errors import Setting
from .._atomic import PathLike
from ._cells import clean
from ._layout import HEAD_ROWS, Row, find_layout, grid_chunks
from ._numbers import decimal_marks, parse_number
from ._options import MAX_COLUMNS, ReadOptions, TableError
from ._summaries import refuse_summaries

_TEXT_CHUNK_CELLS = 500_000
_TYPED_CHUNK_CELLS = 2_000_000
_MAGIC = {b"PAR1": "parquet", b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook", b"\x1f\x8b": "gzip"}


@dataclass(frozen=True)
class Table:
    """An open table. Its cells are text, or typed values from Parquet; `ColumnReader` gives them meaning.

    Attributes:
        name: The file, as messages call it.
        names: The columns.
        options: What the user said about it.
        chunks: Gives frames of cells in order, indexed by row number as a spreadsheet shows it.
        count_rows: Gives the number of rows, or for text the number of lines, without parsing.
        decimals: The decimal mark to assume for 1,500 (key ",") and 1.500 (key "."), where one is known.
        has_header: Whether the names come from the file.
        n_titles: How many rows of text above the header were passed over.
        units_row: The row of units under the header that was passed over, if any.
        index_column: A column that only labels the rows: a first one with a blank name, or pandas' index.
        guessed_encoding: The encoding of text that is not UTF-8, unless the user gave it.
    """

    name: str
    names: list[str]
    options: ReadOptions
    chunks: Callable[[], Iterator[pd.DataFrame]]
    count_rows: Callable[[], int]
    decimals: dict[str, str] = field(default_factory=lambda: {".": "."})
    has_header: bool = True
    n_titles: int = 0
    units_row: int | None = None
    index_column: str | None = None
    guessed_encoding: str | None = None

    def encoding_notes(self) -> list[str]:
        """Nearly any bytes fit Windows-1252, so only the user can tell whether it was right."""
        if self.guessed_encoding is None:
            return []
        return [
            f"{self.name} is not in UTF-8, so it was read as {self.guessed_encoding}. If letters look "
            f"wrong, pass its {Setting('encoding')}, such as cp1250 for Polish or Czech."
        ]

    def notes(self) -> list[str]:
        """That, and the rows that were passed over."""
        notes = self.encoding_notes()
        if self.n_titles:
            notes.append(
                f"Passed over {self.n_titles} row{'s' * (self.n_titles > 1)} of text above the column names."
            )
        return notes + [f"Passed over row {self.units_row}, which holds units."] * bool(self.units_row)

    def read(self) -> pd.DataFrame:
        """All cells in one frame. A table that is too large for that is refused before it is parsed."""
        n_rows = self.count_rows()
        if n_rows * len(self.names) > self.options.max_cells:
            raise TableError(
                f"{self.name} has about {n_rows:,} rows of {len(self.names):,} columns, over the limit of "
                f"{self.options.max_cells:,} cells in memory.",
                *("Use a random sample, or raise ", Setting("max_cells"), "."),
            )
        chunks = list(self.chunks())
        if not chunks:
            raise TableError(f"{self.name} has column names but no rows.")
        cells = pd.concat(chunks)
        if all(dtype == np.object_ for dtype in cells.dtypes):  # Parquet is not laid out by hand
            refuse_summaries(self.name, cells, self.options)
        return cells


@contextmanager
def open_table(
    source: PathLike, options: ReadOptions | None = None, usual_names: tuple[str, ...] = ()
) -> Iterator[Table]:
    """Open text, gzipped text, a workbook, or Parquet or a folder of it, known by its content.

    "-" is standard input.

    `usual_names` are given to the columns of a file that turns out to have no header.
    """
    options, path, name = options or ReadOptions(), Path(source), str(source)
    with ExitStack() as stack:
        if name == "-":
            if sys.stdin.isatty():
                raise TableError("'-' stands for standard input, but nothing is piped in.")
            name, path = "standard input", _spool(sys.stdin.buffer, stack)
        elif (
            not path.is_file() and not path.is_dir()
        ):  # a pipe can be read only once; anything else fails to open
            path = _spool(stack.enter_context(path.open("rb")), stack)
        if _format(path) == "gzip":
            try:
                path = _spool(stack.enter_context(gzip.open(path)), stack)  # type: ignore[arg-type]
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise TableError(f"{name} is not a whole gzip file ({error}).") from None
        yield _open(name, path, options, usual_names)


def _spool(stream: IO[bytes], stack: ExitStack) -> Path:
    copy = Path(stack.enter_context(TemporaryDirectory(prefix="tightsplit-"))) / "table"
    with copy.open("wb") as target:
        shutil.copyfileobj(stream, target)
    return copy


def _format(path: Path) -> str:
    if path.is_dir():
        return "parquet"
    with path.open("rb") as stream:
        start = stream.read(4)
    return _MAGIC.get(start) or _MAGIC.get(start[:2], "text")


def _open(name: str, path: Path, options: ReadOptions, usual_names: tuple[str, ...]) -> Table:
    file_format = _format(path)
    if file_format == "workbook":
        from ._workbook import sheet_rows

        rows = sheet_rows(name, path, options)
        return _grid_table(
            name, partial(iter, rows), lambda: sum(map(bool, rows)), None, options, usual_names
        )
    if options.sheet is not None:
        raise TableError(
            f"{name} is not a workbook, so it has no sheets.", "Leave out ", Setting("sheet"), "."
        )
    if file_format == "parquet":
        return _parquet_table(name, path, options)
    from ._delimited import DelimitedFile

    text = DelimitedFile(name, path, options)
    if text.arff is None:
        table = _grid_table(name, text.rows, text.count_lines, text.separator, options, usual_names)
    else:
        told = replace(
            options,
            header_row=text.arff.header_row,
            categorical=(*options.categorical, *text.arff.coded(options)),
        )
        table = _grid_table(name, text.rows, text.count_lines, text.separator, told, usual_names)
    guessed = options.encoding is None and text.encoding != "utf_8"
    return replace(table, guessed_encoding=text.encoding.replace("_", "-") if guessed else None)


def _parquet_table(name: str, path: Path, options: ReadOptions) -> Table:
    from ._parquet import ParquetSource

    source = ParquetSource(name, path)
    stored = source.schema.names
    if not 0 < len(stored) <= MAX_COLUMNS:
        raise TableError(f"{name} has {len(stored):,} columns; there must be from 1 to {MAX_COLUMNS:,}.")
    if options.names or options.header_row is not None:
        raise TableError(
            f"{name} names its own columns.",
            "Leave out ",
            Setting("names"),
            " and ",
            Setting("header_row", 0 if options.header_row == 0 else None),
            ".",
        )

    def chunks() -> Iterator[pd.DataFrame]:
        for chunk in source.chunks(_TYPED_CHUNK_CELLS // len(stored)):
            yield chunk[[row not in options.skip_rows for row in chunk.index]] if options.skip_rows else chunk

    return Table(name, stored, options, chunks, lambda: source.n_rows, index_column=source.index_column)


def _grid_table(
    name: str,
    rows: Callable[[], Iterator[Row]],
    count_rows: Callable[[], int],
    separator: str | None,
    options: ReadOptions,
    usual_names: tuple[str, ...],
) -> Table:
    head = list(islice(rows(), HEAD_ROWS + (options.header_row or 0)))
    layout = find_layout(name, head, options, usual_names)
    names = list(layout.names.values())
    return Table(
        name,
        names,
        options,
        lambda: grid_chunks(name, rows(), layout, options, _TEXT_CHUNK_CELLS // len(names)),
        count_rows,
        _assumed_decimals(head[layout.header_row :], separator),
        layout.header_row > 0,
        layout.n_titles,
        layout.units_row,
        layout.index_column,
    )


def _assumed_decimals(rows: list[Row], separator: str | None) -> dict[str, str]:
    """How to read 1,500 and 1.500, going by the numbers in the first rows that can be read only one way."""
    if separator is None:  # a workbook's own numbers have points, whatever is typed in its text cells
        return {".": "."}
    cells = {cell for row in rows for cell in row if "," in cell or "." in cell}
    marks = decimal_marks(filter(None, (parse_number(clean(cell)) for cell in cells)))
    if len(marks) == 1:
        return dict.fromkeys(".,", marks.pop())
    # Where a point groups thousands, tables are not separated by commas or spaces.
    return {".": "."} if separator in (",", " ") else {}
