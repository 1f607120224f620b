"""Rows of text from a sheet of an xlsx, xls, xlsb or ods workbook."""

import zipfile
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from ..._errors import Setting, listed, quoted
from ._cells import as_text
from ._layout import Row
from ._names import fold
from ._options import ReadOptions, TableError

MAX_WORKBOOK_BYTES = 2**30


def sheet_rows(name: str, path: Path, options: ReadOptions) -> list[Row]:
    """The rows of the sheet asked for, or of the only one that holds a table."""
    try:
        if (size := _unpacked_size(path)) > MAX_WORKBOOK_BYTES:
            raise TableError(f"{name} unpacks to {size / 2**30:.1f} GB; the limit is 1 GB. Save it as CSV.")
        with path.open("rb") as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
        sheet = workbook.get_sheet_by_name(
            _choose_sheet(name, workbook, options.sheet), load_merged_cells=False
        )
        if sheet.height * sheet.width > options.max_cells:
            raise TableError(
                f"{name} has over {options.max_cells:,} cells.",
                "Save it as CSV, or raise ",
                Setting("max_cells"),
                ".",
            )
        mark = options.decimal or "."  # the sheet's own numbers must read right under the user's mark
        return [
            [as_text(value).replace(".", mark) if type(value) is float else as_text(value) for value in row]
            for row in sheet.to_python(skip_empty_area=False)
        ]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise TableError(f"{name} is not a workbook, or is damaged or locked ({error}).") from None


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
