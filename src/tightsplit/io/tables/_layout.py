"""From a grid of text to a table: titles, the header, empty rows and columns, and totals."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

import numpy as np
import pandas as pd

from ..._errors import Setting, quoted
from ._cells import clean, is_missing, is_value
from ._options import MAX_COLUMNS, ReadOptions, TableError
from ._summaries import is_units_row, refuse_last_total

Row = list[str]

HEAD_ROWS = 200


@dataclass(frozen=True)
class Layout:
    """Where a grid's table is.

    Attributes:
        header_row: The number of the row that names the columns, from 1; 0 if there is none.
        names: Each column's name by its position. Unnamed empty columns are absent.
        n_titles: How many rows with text lie above the header.
        units_row: The number of a row of units under the header, if there is one.
        index_column: The first column, if the header leaves its name blank, as pandas and R do for row
            labels.
    """

    header_row: int
    names: dict[int, str]
    n_titles: int
    units_row: int | None
    index_column: str | None


def find_layout(file: str, head: list[Row], options: ReadOptions, usual_names: tuple[str, ...]) -> Layout:
    """The layout of a grid from its first rows. `usual_names` serve a file that has no header."""
    rows = {
        number: [clean(cell) for cell in row]
        for number, row in enumerate(head, start=1)
        if "".join(row).strip() and number not in options.skip_rows
    }
    if not rows:
        raise TableError(f"{file} is empty.")
    header_row, given = options.header_row, options.names
    if header_row is None:
        header_row = _find_header(rows)
        if header_row == 0 and not given and not usual_names:
            raise TableError(
                "the table seems to start with data, not with column names.",
                *("Pass ", Setting("header_row", 0), " (the columns are then column_1, column_2, ...), "),
                *(
                    Setting("names"),
                    " to name them, or ",
                    Setting("header_row"),
                    " if a row holds the names.",
                ),
                source=file,
                row=min(rows),
            )
    elif header_row and header_row not in rows:
        raise TableError(f"{Setting('header_row')} points to no text.", source=file, row=header_row)
    header = rows.get(header_row, [])
    used = sorted(_filled([row for number, row in rows.items() if number >= header_row]))
    if len(used) > MAX_COLUMNS:
        raise TableError(f"{file} has {len(used):,} columns; the limit is {MAX_COLUMNS:,}.")
    if not header:
        used = list(range(used[0], used[-1] + 1))
        given = given or (usual_names if options.header_row is None else ())
    if given and len(given) != len(used):
        raise TableError(
            f"{file} has {len(used)} columns, but there are {len(given)} names.",
            "Fix ",
            Setting("names"),
            ".",
        )
    if header and not given:
        used = [position for position in used if position < len(header)]  # longer rows are errors
    written = [" ".join(header[position].split()) if header else "" for position in used]
    names = [name or f"column_{place}" for place, name in enumerate(given or written, start=1)]
    require_distinct_names(file, names, header_row if header else None)
    below = [number for number in rows if number > header_row]
    has_units = header and below and is_units_row(rows[below[0]], [rows[number] for number in below[1:]])
    n_titles = sum(row < header_row for row in rows)
    index = names[0] if header and not given and not written[0] else None
    return Layout(
        header_row, dict(zip(used, names, strict=True)), n_titles, below[0] if has_units else None, index
    )


def require_distinct_names(file: str, names: list[str], row: int | None = None) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            first, second = [position for position, other in enumerate(names, start=1) if other == name][:2]
            raise TableError(
                f"columns {first} and {second} are both named {quoted(name)}.",
                *("Rename one, or name all columns with ", Setting("names"), "."),
                source=file,
                row=row,
            )


def _filled(rows: list[Row]) -> set[int]:
    return {position for row in rows for position, cell in enumerate(row) if cell}


def _find_header(rows: dict[int, Row]) -> int:
    """The row with the most names, up to the first full row of data; 0 if that row is data too."""
    body = list(rows.values())[len(rows) // 2 :][-20:]
    typical = median_high(len(_filled([row])) for row in body)
    values = Counter(position for row in body for position, cell in enumerate(row) if is_value(cell))
    words: dict[int, dict[int, str]] = {}
    for number, row in rows.items():
        filled = {position: cell for position, cell in enumerate(row) if cell}
        words[number] = {position: cell for position, cell in filled.items() if not is_value(cell)}
        if len(filled) >= typical and (not values or any(is_value(filled.get(at, "")) for at in values)):
            break
    best = max(words, key=lambda number: len(set(words[number].values())))
    always_values = [position for position, count in values.items() if 2 * count > len(body)]
    names_one = any(not is_missing(words[best].get(position, "")) for position in always_values)
    has_values = any(is_value(cell) or is_missing(cell) for cell in rows[best] if cell)
    return best if names_one or not has_values or not always_values else 0


def grid_chunks(
    file: str, rows: Iterator[Row], layout: Layout, options: ReadOptions, chunk_rows: int
) -> Iterator[pd.DataFrame]:
    """The rows below the header as frames of text, indexed by the rows' numbers in the file."""
    names, numbered = list(layout.names.values()), _data_rows(file, rows, layout, options)
    chunk = None
    while True:
        numbers: list[int] = []
        cells: list[str] = []  # flat, since a list for each row would keep the garbage collector busy
        for number, row in islice(numbered, chunk_rows):
            numbers.append(number)
            cells += row
        if not numbers:
            break
        grid = np.fromiter(cells, object, len(cells)).reshape(len(numbers), len(names))
        yield (chunk := pd.DataFrame(grid, np.array(numbers), names, dtype=object, copy=False))
    if chunk is not None:
        refuse_last_total(file, chunk, options)


def _data_rows(
    file: str, rows: Iterator[Row], layout: Layout, options: ReadOptions
) -> Iterator[tuple[int, Row]]:
    positions, width = list(layout.names), max(layout.names) + 1
    gaps = [position for position in range(width) if position not in layout.names]
    numbered = islice(enumerate(rows, start=1), layout.units_row or layout.header_row, None)
    for number, row in _with_empty_records(numbered) if width == 1 else numbered:
        if number in options.skip_rows or not (
            row and (width == 1 or row[0].strip() or "".join(row).strip())
        ):
            continue
        if len(row) != width or gaps:
            if len(row) < width or "".join(row[width:] + [row[gap] for gap in gaps]).strip():
                raise _ragged(file, number, row, layout)
            row = [row[position] for position in positions]
        yield number, row


def _with_empty_records(numbered: Iterator[tuple[int, Row]]) -> Iterator[tuple[int, Row]]:
    """In a table of one column, an empty line is a missing value, unless only such lines follow."""
    blank: list[int] = []
    for number, row in numbered:
        if row:
            yield from ((each, [""]) for each in blank)
            yield number, row
            blank = []
        else:
            blank.append(number)


def _ragged(file: str, number: int, row: Row, layout: Layout) -> TableError:
    problem = f"it has {len(row)} cell{'s' * (len(row) > 1)} where the table has {max(layout.names) + 1}"
    if len(row) == max(layout.names) + 1:
        problem = "it has a value in a column with no name"
    return TableError(
        f"{problem}.",
        "Correct it (text with the separator in it needs quotes), leave it out with ",
        *(Setting("skip_rows", [number]), ", or pass the right ", Setting("separator")),
        *(" or ", Setting("header_row"), "."),
        source=file,
        row=number,
    )
