"""The options that settle how a table is read."""

import csv
import re
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..io.tables._options import MAX_CELLS, ReadOptions, header_row_for

DataFile = Annotated[
    Path,
    Argument(metavar="DATA", help="A CSV, TSV, text, ARFF, Excel or Parquet table; - is standard input."),
]


@dataclass(frozen=True)
class FileOptions:
    """What every command that reads a table takes. Few files need any of it."""

    sheet: Annotated[str | None, Option("--sheet", metavar="NAME", help="The sheet of a workbook.")] = None
    separator: Annotated[
        str | None, Option("--separator", metavar="CHAR", help="Between cells: a character, tab or space.")
    ] = None
    decimal: Annotated[str | None, Option("--decimal", metavar=".|,", help="The decimal mark.")] = None
    date_order: Annotated[
        str | None, Option("--date-order", metavar="dmy|mdy", help="Whether 01/02 is in February or January.")
    ] = None
    encoding: Annotated[
        str | None, Option("--encoding", metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252.")
    ] = None
    header_row: Annotated[
        int | None, Option("--header-row", min=1, metavar="N", help="The row of the column names.")
    ] = None
    no_header: Annotated[bool, Option("--no-header", help="No row holds column names.")] = False
    names: Annotated[str | None, Option("--names", metavar="A,B,...", help="Names for all columns.")] = None
    skip_rows: Annotated[
        list[str] | None, Option("--skip-rows", metavar="2,7-9", help="Rows of the file to leave out.")
    ] = None
    missing: Annotated[
        list[str] | None,
        Option("--missing", metavar="TEXT", help="Also means no value, as -999. Repeatable."),
    ] = None
    categorical: Annotated[
        list[str] | None, Option("--categorical", metavar="COLUMNS", help="These hold categories.")
    ] = None
    numeric: Annotated[
        list[str] | None, Option("--numeric", metavar="COLUMNS", help="These hold numbers.")
    ] = None
    max_cells: Annotated[
        int, Option("--max-cells", min=1, metavar="N", help="The largest table to hold in memory.")
    ] = MAX_CELLS

    def read_options(self, also_missing: tuple[str, ...] = ()) -> ReadOptions:
        """The same for `tightsplit.io`."""
        return ReadOptions(
            sheet=self.sheet,
            separator=self.separator,
            encoding=self.encoding,
            header_row=header_row_for(self.header_row, self.no_header),
            names=tuple(name.strip() for row in csv.reader([self.names or ""]) for name in row),
            skip_rows=_row_numbers(self.skip_rows or []),
            decimal=self.decimal,
            date_order=self.date_order,
            missing=(*also_missing, *(text.strip() for text in self.missing or ())),
            categorical=tuple(self.categorical or ()),
            numeric=tuple(self.numeric or ()),
            max_cells=self.max_cells,
        )


@dataclass(frozen=True)
class _Ranges:
    ranges: list[range]

    def __contains__(self, row: object) -> bool:
        return any(row in rows for rows in self.ranges)


def _row_numbers(texts: list[str]) -> Container[int]:
    ranges = []
    for text in (part.strip() for joined in texts for part in joined.split(",")):
        found = re.fullmatch(r"(\d+)(?:-(\d+))?", text)
        if not found or not (rows := range(int(found[1]), int(found[2] or found[1]) + 1)):
            raise ValueError(f"--skip-rows takes row numbers and ranges, as in 2,7-9; got {text!r}.")
        ranges.append(rows)
    return _Ranges(ranges) if ranges else ()
