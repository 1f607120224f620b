"""Rows of text from a sheet of an xlsx, xls, xlsb or ods workbook."""

import zipfile
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetVisibleEnum

from ..._errors import Setting, listed, quoted
from ._cells import as_text
from ._layout import Row
from ._names import fold
from ._options import ReadOptions, TableError

MAX_WORKBOOK_BYTES = 2**30


def sheet_rows(name: str, path: Path, options: ReadOptions) -> list[Row]:
    """The rows of the sheet asked for, or of the only visible one that holds a table."""
    try:
        if (size := _unpacked_size(path)) > MAX_WORKBOOK_BYTES:
            raise TableError(f"{name} unpacks to {size / 2**30:.1f} GB; the limit is 1 GB. Save it as CSV.")
        with path.open("rb") as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
        rows = _typed_rows(name, workbook, _choose_sheet(name, workbook, options.sheet), options)
        mark = options.decimal or "."  # the sheet's own numbers must read right under the user's mark
        return [
            row
            and [
                as_text(value).replace(".", mark) if type(value) is float else as_text(value) for value in row
            ]
            for row in rows
        ]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise TableError(f"{name} is not a workbook, or is damaged or locked ({error}).") from None


def _typed_rows(
    name: str, workbook: CalamineWorkbook, sheet_name: str, options: ReadOptions
) -> list[list[Any]]:
    """From the sheet's first row and first filled column. Empty rows have no cells, and so cost nothing."""
    try:
        sheet = workbook.get_sheet_by_name(sheet_name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = workbook.get_sheet_by_name(sheet_name, load_merged_cells=False), []
    if sheet.start is None:
        return []
    nothing: list[Any] = []
    rows, n_cells = [], 0
    for row in sheet.iter_rows():
        rows.append(nothing if row.count("") == len(row) else row)
        if (n_cells := n_cells + len(rows[-1])) > options.max_cells:
            raise TableError(
                f"{name} has over {options.max_cells:,} cells.",
                "Save it as CSV, or raise ",
                Setting("max_cells"),
                ".",
            )
    for (top, left), (bottom, right) in merged:
        _fill(rows[top : bottom + 1], left - sheet.start[1], right - sheet.start[1])
    return rows


def _fill(rows: list[list[Any]], left: int, right: int) -> None:
    """Give each cell of a merged block its value.

    A title or a heading, in a row of text, is not spread sideways.
    """
    if not rows or not 0 <= left < len(rows[0]):
        return
    value = rows[0][left]
    for row in filter(None, rows):
        end = min(right + 1, len(row)) if any(type(cell) is not str for cell in row) else left + 1
        row[left:end] = [value] * (end - left)


def _unpacked_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _holds_a_table(workbook: CalamineWorkbook, name: str) -> bool:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    return min(sheet.height, sheet.width) > 1


def _choose_sheet(name: str, workbook: CalamineWorkbook, wanted: str | None) -> str:
    sheets = workbook.sheet_names
    if wanted is None:
        sheets = [
            each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible
        ] or sheets
        filled = sheets if len(sheets) == 1 else [s for s in sheets if _holds_a_table(workbook, s)]
        if len(filled) > 1:
            raise TableError(
                f"{name} has data in the sheets {listed(filled)}.", "Choose one with ", Setting("sheet"), "."
            )
        return (filled or sheets)[0]
    by_position = {str(position): sheet for position, sheet in enumerate(sheets, start=1)}
    known = by_position | {fold(sheet): sheet for sheet in sheets}
    if wanted not in sheets and fold(wanted) not in known:
        raise TableError(f"{name} has no sheet {quoted(wanted)}. Its sheets are {listed(sheets)}.")
    return wanted if wanted in sheets else known[fold(wanted)]
