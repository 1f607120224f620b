"""What a cell holds, and from that what a column holds."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...core._arrays import IntArray
from ._dates import parse_date, parse_time
from ._numbers import is_currency, parse_number

Kind = Literal["number", "category", "boolean", "date", "time", "empty"]

BOOLEANS = {"true": 1.0, "false": 0.0}
_MISSING = {"", "?", "na", "n/a", "nan", "null", "<na>", "nat", "\\n"} | {
    f"#{error}" for error in ("n/a", "na", "div/0!", "value!", "ref!", "name?", "num!", "null!")
}
# These can be categories ("None" is a kind of garage), so they are missing only among values.
_NO_VALUE = {"none", "-", "--", "–", "—", ".", "..", "n.a.", "missing"}
_CODE = re.compile(r"0[0-9]+|[0-9]{16,}|\+[0-9]{9,}")
_PLAIN_NUMBERS = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?\n)+")
_LETTER_AND_DIGIT = re.compile(r"(?=.*[0-9])(?=.*[^\W\d_])")
_GUARDED_FORMULA = re.compile(r"'\s*[=@+-]")
_FEW_STRAY_WORDS = 3
_FEW_DISTINCT = 20
_ENOUGH_DISTINCT = 1000


def clean(cell: str) -> str:
    """Text without padding, and with accents in one form.

    The quote that keeps a spreadsheet from running a cell is no part of it.
    """
    cell = cell.strip().strip("\0")
    if cell[:1] == "'" and _GUARDED_FORMULA.match(cell):
        cell = cell[1:].strip()
    return cell if cell.isascii() else unicodedata.normalize("NFC", cell)


def as_text(value: Any) -> str:
    """A workbook's or Parquet file's value as a CSV file would hold it."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds()), 6), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}".rstrip("0").removesuffix(".")
        return "-" * (value < timedelta(0)) + clock
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


def distinct_cells(cells: pd.Series, most: int | None = None) -> tuple[IntArray, list[str]]:
    """Each row's code, and the cleaned text that each code (up to `most`) stands for."""
    try:
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    except (TypeError, NotImplementedError):  # lists and records
        codes, distinct = pd.factorize(np.array([as_text(cell) for cell in cells.tolist()], dtype=object))
    return codes, [clean(as_text(value)) for value in distinct[:most].tolist()]


def is_missing(cell: str, extra: Collection[str] = (), *, among_values: bool = True) -> bool:
    """Whether a cleaned cell is one of the spellings of a missing value."""
    folded = cell.lower()
    return folded in _MISSING or cell in extra or (among_values and folded in _NO_VALUE)


def is_value(cell: str) -> bool:
    """Whether a cell is data that could hardly be a column's name."""
    number = parse_number(cell)
    if number is not None:
        return not _is_word(number.unit)
    return cell.lower() in BOOLEANS or bool(parse_date(cell)) or parse_time(cell) is not None


def _is_word(unit: str) -> bool:
    return unit not in ("", "%") and not is_currency(unit)


def stored_kind(cells: pd.Series) -> Kind | None:
    """The kind that a typed file gives a column; None for text."""
    kinds: dict[str, Kind] = {
        "i": "number",
        "u": "number",
        "f": "number",
        "b": "boolean",
        "M": "date",
        "m": "time",
    }
    return "number" if str(cells.dtype).startswith("decimal") else kinds.get(cells.dtype.kind)


def choose_kind(cells: pd.Series, missing: Collection[str] = ()) -> Kind:
    """What a column holds.

    One that is mostly values is of their kind, so that a few stray words are an error.

    Examples:
        >>> [choose_kind(pd.Series(cells)) for cells in (["1", "2", "n/a", "two"], ["007", "113"], ["None"])]
        ['number', 'category', 'category']
    """
    if (kind := stored_kind(cells)) is not None:
        return kind if cells.notna().any() else "empty"
    if cells.dtype == object and _PLAIN_NUMBERS.fullmatch("\n".join([*cells.tolist(), ""])):
        return "number"
    codes, distinct = distinct_cells(cells, most=_ENOUGH_DISTINCT)
    counts: Counter[str] = Counter()
    for cell, count in zip(distinct, np.bincount(codes).tolist(), strict=False):
        if not is_missing(cell, missing):
            counts[cell] += count
    if not counts:
        return (
            "empty" if all(is_missing(cell, missing, among_values=False) for cell in distinct) else "category"
        )
    matches: dict[Kind, list[str]] = {
        "number": _numbers_among(counts),
        "boolean": [cell for cell in counts if cell.lower() in BOOLEANS],
    }
    if len(matches["number"]) < len(counts):
        matches["date"] = [cell for cell in counts if parse_date(cell)]
        matches["time"] = [cell for cell in counts if parse_time(cell) is not None]
    kind = max(matches, key=lambda kind: len(matches[kind]))
    if kind == "boolean":  # a third answer, such as "unsure", makes these categories
        return kind if len(matches[kind]) == len(counts) else "category"
    most_rows = sum(counts[cell] for cell in matches[kind]) >= 0.9 * counts.total()
    if kind == "number" and _are_codes(counts, matches[kind]):
        return "category"
    return kind if most_rows or 2 * len(matches[kind]) > len(counts) else "category"


def _are_codes(counts: Counter[str], numbers: list[str]) -> bool:
    """Whether the cells that are no plain numbers are too many, and too varied, to be slips."""
    units = {cell: number.unit for cell in counts if (number := parse_number(cell))}
    plain = {cell for cell, unit in units.items() if not _is_word(unit)}
    suffixes = {unit for cell, unit in units.items() if cell not in plain and " " not in cell}
    # Numbers in two units are still numbers, but 12A and 12B beside 12 are not.
    quantities = plain if 2 * len(plain) > len(numbers) and len(suffixes) > 1 else units.keys()
    others = counts.keys() - quantities
    share = sum(counts[cell] for cell in others) / counts.total()
    if sum(bool(_LETTER_AND_DIGIT.match(cell)) for cell in others) > 1 and share > 0.05:
        return True
    return share > 0.1 and (
        len(others) > _FEW_STRAY_WORDS or 2 * len(counts) <= min(2 * _FEW_DISTINCT, counts.total())
    )


def mixes_numbers_with_text(cells: pd.Series) -> bool:
    """Whether most of a column's distinct values are numbers, but not all, and they are many."""
    distinct = [cell for cell in distinct_cells(cells, most=_ENOUGH_DISTINCT)[1] if not is_missing(cell)]
    n_numbers = sum(map(is_value, distinct))
    return max(len(distinct) / 2, _FEW_DISTINCT) < n_numbers < len(distinct)


def _numbers_among(cells: Mapping[str, int]) -> list[str]:
    """The cells that are quantities, unlike the codes 007, 2B and 3rd."""
    numbers = {cell: number for cell in cells if (number := parse_number(cell))}
    if any(map(_CODE.fullmatch, numbers)) and all(cell.lstrip("+").isalnum() for cell in numbers):
        return []
    words = Counter(number.unit for number in numbers.values() if _is_word(number.unit))
    unit = max(words, key=words.__getitem__, default="")
    if len(cells) <= _FEW_DISTINCT and words[unit] < len(cells):
        unit = ""
    return [cell for cell, number in numbers.items() if number.unit == unit or not _is_word(number.unit)]
