"""What a user can say about a file, and the error that asks them to."""

from collections.abc import Container
from dataclasses import dataclass

from ..._errors import InputError, Setting

MAX_CELLS = 50_000_000
MAX_COLUMNS = 10_000


@dataclass(frozen=True)
class ReadOptions:
    """Settles what a file leaves open. Each field is the command-line option of the same name.

    Attributes:
        sheet: A workbook's sheet, by name or by position from 1.
        separator: One character, "tab", or "space" for any run of spaces and tabs.
        encoding: Needed only for text that is not UTF-8, UTF-16 or Windows-1252.
        header_row: The row of the column names, counting from 1; 0 if there is none.
        names: Names for all columns, in place of the file's own.
        skip_rows: Rows to leave out, numbered as in a spreadsheet.
        decimal: "." or ",".
        date_order: "dmy" or "mdy".
        missing: More spellings of a missing value.
        categorical: Columns that hold categories, whatever they look like.
        numeric: Columns that hold numbers, whatever they look like.
        max_cells: The most cells to hold in memory at once.
    """

    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    names: tuple[str, ...] = ()
    skip_rows: Container[int] = ()
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    max_cells: int = MAX_CELLS

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise TableError(f"{Setting('decimal')} must be '.' or ','; got {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise TableError(f"{Setting('date_order')} must be dmy or mdy; got {self.date_order!r}.")


def header_row_for(header_row: int | None, no_header: bool) -> int | None:
    """The two ways to say where the header is, as one."""
    if no_header and header_row:
        raise TableError(f"Give {Setting('no_header')} or {Setting('header_row')}, not both.")
    return 0 if no_header else header_row


class TableError(InputError):
    """A table cannot be read, or not in just one way. See `InputError` for its place and remedy as data."""


class CellError(Exception):
    """A problem with one of a column's distinct values. Whoever knows its row makes it a `TableError`.

    If it is `skippable`, that error also offers to leave the row out.
    """

    def __init__(self, cell: str, problem: str, *remedy: str | Setting, skippable: bool = False) -> None:
        super().__init__(cell, problem)
        self.cell, self.problem, self.remedy, self.skippable = cell, problem, remedy, skippable
