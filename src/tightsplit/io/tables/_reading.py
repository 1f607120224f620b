"""A whole table in one call."""

from collections.abc import Container, Iterable, Mapping
from typing import Any

from ...core._messages import warn
from .._atomic import PathLike
from ._columns import Column, ColumnReader, choose_columns
from ._options import MAX_CELLS, ReadOptions, header_row_for
from ._table import open_table


def read_table(
    source: PathLike,
    columns: Iterable[Mapping[str, Any]] | None = None,
    *,
    sheet: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    no_header: bool = False,
    names: Iterable[str] = (),
    skip_rows: Container[int] = (),
    decimal: str | None = None,
    date_order: str | None = None,
    missing: Iterable[str] = (),
    categorical: Iterable[str] = (),
    numeric: Iterable[str] = (),
    max_cells: int = MAX_CELLS,
) -> Any:
    """Read a table into a pandas frame, the way that the command line does.

    Args:
        source: CSV, TSV or whitespace text (perhaps gzipped), ARFF, a workbook, a Parquet file or folder, or
            "-".
        columns: The "columns" in the metadata of a model that `tightsplit fit` wrote, to read just those,
            with the types that it learned. If None, all columns are read and typed.
        sheet: As in `ReadOptions`.
        separator: Likewise.
        encoding: Likewise.
        header_row: Likewise.
        no_header: Whether no row holds column names.
        names: As in `ReadOptions`.
        skip_rows: Likewise.
        decimal: Likewise.
        date_order: Likewise.
        missing: Likewise.
        categorical: Likewise.
        numeric: Likewise.
        max_cells: Likewise.

    Returns:
        Floats, dates and categories, indexed by row number as a spreadsheet shows it.

    Raises:
        TableError: Naming the row and column, if something can be read in no way or in two.
    """
    lists = (
        tuple([each] if isinstance(each, str) else each) for each in (names, missing, categorical, numeric)
    )
    names, missing, categorical, numeric = lists
    header_row = header_row_for(header_row, no_header)
    options = ReadOptions(
        sheet,
        separator,
        encoding,
        header_row,
        names,
        skip_rows,
        decimal,
        date_order,
        missing,
        categorical,
        numeric,
        max_cells,
    )
    with open_table(source, options) as table:
        for doubt in table.encoding_notes():
            warn(doubt)
        cells = table.read()
        typed = choose_columns(table, cells) if columns is None else list(map(Column.from_dict, columns))
        return ColumnReader(table, typed).read(cells)
