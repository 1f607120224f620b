"""Writing a table a chunk at a time, as CSV, TSV, xlsx or Parquet. Users' text stays text."""

import gzip
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from ..._errors import printable
from .._atomic import PathLike, atomic_write
from ._cells import as_text
from ._numbers import parse_number
from ._options import TableError
from ._sheet import require_sheet_size, sheet_writer

Write = Callable[[pd.DataFrame], None]

_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx", ".tsv": "tsv", ".tab": "tsv"}
_NOT_WRITTEN = {
    ".model",
    ".html",
    ".xls",
    ".xlsm",
    ".xlsb",
    ".ods",
    ".json",
    ".jsonl",
    ".zip",
    ".bz2",
    ".xz",
    ".zst",
    ".feather",
}
# In cells joined by NUL: one that a spreadsheet might run. Plain negative numbers are passed over at once.
_MAY_BE_FORMULA = re.compile(r"\0\s*(?:[=@]|[+-](?![0-9.]*(?:e[+-]?[0-9]+)?\0))")


def output_format(path: PathLike, n_rows: Callable[[], int] = lambda: 0) -> str:
    """What a file of this name is written as. What cannot be written is refused here, before any work."""
    name = str(path).lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    file_format = _FORMATS.get(suffix, "csv")
    if suffix in _NOT_WRITTEN or (name.endswith(".gz") and file_format not in ("csv", "tsv")):
        raise TableError(f"Cannot write {path}. End the name in .csv, .tsv, .csv.gz, .xlsx or .parquet.")
    if file_format == "xlsx":
        require_sheet_size(n_rows() - 1)
    return file_format


@contextmanager
def table_writer(path: PathLike) -> Iterator[Write]:
    """Yields `write(frame)`. The file appears only if the block ends well. "-" is standard output."""
    file_format = output_format(path)
    with ExitStack() as stack:
        stream: Any = sys.stdout.buffer if str(path) == "-" else stack.enter_context(atomic_write(path))
        if str(path).lower().endswith(".gz"):
            stream = stack.enter_context(gzip.GzipFile("", "wb", compresslevel=3, fileobj=stream, mtime=0))
        if file_format == "parquet":
            from ._parquet import parquet_writer

            yield stack.enter_context(parquet_writer(stream))
        elif file_format == "xlsx":
            yield stack.enter_context(sheet_writer(stream))
        else:
            yield _text_writer(stream, "\t" if file_format == "tsv" else ",", on_terminal=stream.isatty())


def _text_writer(stream: BinaryIO, separator: str, *, on_terminal: bool) -> Write:
    started = False
    needs_quotes = re.compile(f'[{separator}"\r\n]').search

    def fields(cells: list[str]) -> list[str]:
        # Deciding for a whole column at once is several times faster than the csv module.
        cells = _inert(cells)
        if not any(map("".join(cells).__contains__, ('"', separator, "\r", "\n"))):
            return cells
        return ['"' + cell.replace('"', '""') + '"' if needs_quotes(cell) else cell for cell in cells]

    def write(chunk: pd.DataFrame) -> None:
        nonlocal started
        header = [] if started else [separator.join(fields(list(chunk.columns)))]
        started = True
        columns = [
            _floats(cells) if cells.dtype.kind == "f" else fields(_texts(cells)) for _, cells in chunk.items()
        ]
        text = "\n".join([*header, *map(separator.join, zip(*columns, strict=True)), ""])
        stream.write((printable(text) if on_terminal else text).encode())
        stream.flush()

    return write


def _floats(cells: pd.Series) -> list[str]:
    texts = list(map(repr, cells.to_numpy(dtype=np.float64, na_value=np.nan).tolist()))
    return ["" if text == "nan" else text for text in texts] if "nan" in texts else texts


def _texts(cells: pd.Series) -> list[str]:
    values: list[Any] = cells.tolist()
    return values if set(map(type, values)) <= {str} else list(map(as_text, values))


def _inert(cells: list[str]) -> list[str]:
    """Put a quote before each cell that a spreadsheet would run as a formula."""
    if not _MAY_BE_FORMULA.search("\0".join(["", *cells, ""])):
        return cells
    risky = {
        cell for cell in set(cells) if _MAY_BE_FORMULA.match(f"\0{cell}\0") and not parse_number(cell.strip())
    }
    return [f"'{cell}" if cell in risky else cell for cell in cells]
