"""Numbers as people write them: 1.234,5 €, (12), 15%, 3 kg."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..._errors import Setting, quoted
from ...core._arrays import FloatArray
from ._options import CellError

_CURRENCY = r"[A-Z]{0,2}[$¢£¥₠-₿]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK"
_NUMBER = re.compile(
    rf"(?P<sign>[+-]?)(?:(?P<currency>{_CURRENCY}) ?(?P<late_sign>[+-]?))?(?P<bracket>\()?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?:[eE](?P<exponent>[+-]?[0-9]{1,3}))?(?P<minus>-)?"
    rf"(?(bracket)\))(?: ?(?P<unit>%|{_CURRENCY}|°?[^\W\d_]{{1,8}}(?:/[^\W\d_]{{1,4}})?[23]?))?"
)
_WITH_POINT = re.compile(
    r"(?:[0-9]*|[1-9][0-9]{0,2}(?:(?:,[0-9]{2,3})*,[0-9]{3}|(?:[ '][0-9]{3})+))(?:\.[0-9]*)?"
)
_SWAP_MARKS = str.maketrans(".,", ",.")
_NO_GROUPING = str.maketrans("", "", ", '")
_TYPOGRAPHY = str.maketrans("−–’", "--'")
_GAPS = dict.fromkeys(["", "NA", "?", "#N/A"], "nan")
_LONGEST = 400  # every digit of the largest float

is_currency = re.compile(_CURRENCY).fullmatch


class Number(NamedTuple):
    """A cell's value under each decimal mark that it allows, and its unit."""

    readings: dict[str, float]
    unit: str

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.readings.values())) > 1


def parse_number(cell: str) -> Number | None:
    """Every reading of a cell as a number, or None if there is none.

    Examples:
        >>> parse_number("1,500").readings, parse_number("(1.234,5 €)"), parse_number("7%").readings["."]
        ({'.': 1500.0, ',': 1.5}, Number(readings={',': -1234.5}, unit='€'), 0.07)
    """
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", re.sub("[⁰-₟¹²³](?<=[0-9].)", "^", cell)).translate(_TYPOGRAPHY)
    if cell.startswith("(") and cell.endswith(")"):
        cell = "-" + cell[1:-1]
    found = _NUMBER.fullmatch(cell) if len(cell) <= _LONGEST else None
    if found is None or (found["currency"] and found["unit"]):
        return None
    signs = "".join(filter(None, found.group("sign", "late_sign", "bracket", "minus")))
    if len(signs) > 1:
        return None
    unit = found["currency"] or found["unit"] or ""
    exponent = int(found["exponent"] or 0) - 2 * (unit == "%")
    readings = {
        mark: float(f"{'' if signs in '+' else '-'}{digits.translate(_NO_GROUPING)}e{exponent}")
        for mark, digits in ((".", found["digits"]), (",", found["digits"].translate(_SWAP_MARKS)))
        if _WITH_POINT.fullmatch(digits) and not (mark == "," and digits.endswith(","))
    }
    return Number(readings, unit) if readings else None


def plain_numbers(cells: list[Any], mark: str | None) -> FloatArray | None:
    """The cells as floats, quickly, if each is bare digits with at most this decimal mark, or a gap."""
    spell_gap: Any = _GAPS.get
    try:
        text = "\n".join(cells)
        if any(sign in text for sign in "_.," if sign != mark) or text.count("\n") >= len(cells):
            return None
        if mark == ",":
            cells = text.replace(",", ".").split("\n")
        values = np.fromiter(map(float, map(spell_gap, cells, cells)), np.float64, len(cells))
    except (TypeError, ValueError):
        return None
    return None if np.isinf(values).any() else values


def with_decimal_point(cell: str) -> str:
    """A number that has a decimal comma, with a point instead. Any other text is left alone.

    Examples:
        >>> with_decimal_point("1.234,50 €"), with_decimal_point("1.2.2024")
        ('1234.50 €', '1.2.2024')
    """
    number = parse_number(cell.strip())
    return cell.replace(".", "").replace(",", ".") if number and "," in number.readings else cell


def decimal_marks(numbers: Iterable[Number]) -> set[str]:
    """The decimal marks that some of these numbers prove: 2,5 proves the comma, and 1,500 nothing."""
    return {mark for number in numbers if len(number.readings) == 1 for mark in number.readings}


def number_values(
    numbers: Mapping[str, Number], forced: str | None, assumed: Mapping[str, str]
) -> list[float]:
    """The values of one column's cells, all under one decimal mark.

    Args:
        numbers: The parsed cells.
        forced: The mark that the user gave.
        assumed: For cells like 1,500 (key ",") and 1.500 (key "."), the decimal mark that the rest
            of the file points to, if any.
    """
    proof = next((cell for cell, number in numbers.items() if len(number.readings) == 1), None)
    mark = forced or (None if proof is None else next(iter(numbers[proof].readings)))
    values = []
    for cell, number in numbers.items():
        reading = mark
        if mark is not None and mark not in number.readings:
            other = Setting("decimal", mark) if forced else f"{quoted(proof or '')} in the same column"
            raise CellError(cell, f"and {other} disagree on the decimal mark.", "Correct one of them.")
        if forced is None and number.is_ambiguous:
            hinted = assumed.get("," if "," in cell else ".")
            reading = mark or hinted
            if reading is None or hinted not in (None, reading):
                raise CellError(
                    cell,
                    f"could be {number.readings['.']:.15g} or {number.readings[',']:.15g}.",
                    *("Pass ", Setting("decimal"), " as '.' for the first, or as ',' for the second."),
                )
        values.append(number.readings[reading or "."])
    return values
