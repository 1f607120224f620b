"""Dates and times of day as people write them."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

from ..._errors import Setting
from ._options import CellError

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate(_MONTHS.split(), start=1)
    for spelling in (name, name[:3], name[:4])
}
_CLOCK = re.compile(
    r"(\d{1,6})(?::(\d\d)(?::(\d\d(?:\.\d+)?))?|\.(\d\d)\.(\d\d))(?: ?([ap])\.?m\.?)?", re.IGNORECASE
)
_DAYS_BEFORE_CLOCK = re.compile(r"(-?\d{1,6}) days?,? \+?(.+)")  # as Python and pandas write durations
_DAY_AND_CLOCK = re.compile(r"(.{6,20}?)(?:(?:T|,? +)(\d\d?[:.]\d\d.{0,16}?) ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?")
_YEAR, _NAME = r"(?P<year>\d{4}|\d\d)", r"(?P<name>[A-Za-z]{3,9})\.?"
_UNORDERED = r"(?P<day>\d\d?)(?P<mark>[-/])(?P<month>\d\d?)(?P=mark)" + _YEAR
_DAYS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<year>[12]\d{3}|9999|0001)([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        _UNORDERED,
        rf"(?P<day>\d\d?)[- ]{_NAME}[- ]{_YEAR}",
        rf"{_NAME} (?:(?P<day>\d\d?),? )?(?P<year>\d{{4}})",
    )
]
_SERIAL = re.compile(r"[1-6][0-9]{4}(?:[.,][0-9]+)?")  # from 1927 to 2091, so that no year or code is one
_SERIAL_OF_1970 = 25569
_COMPACT = re.compile(r"((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})")
ANY_ORDER = "any"


def parse_time(cell: str) -> float | None:
    """A time of day or a duration in hours, or None.

    Examples:
        >>> parse_time("18:30"), parse_time("6:30 pm"), parse_time("18.30.00"), parse_time("18.30")
        (18.5, 18.5, 18.5, None)
        >>> parse_time("136:30:00"), parse_time("-0:15"), parse_time("1 days 12:00:00")
        (136.5, -0.25, 36.0)
    """
    days = _DAYS_BEFORE_CLOCK.fullmatch(cell)
    found = _CLOCK.fullmatch(days[2] if days else cell.removeprefix("-"))
    if found is None or (found[4] and len(found[1]) > 2):
        return None
    hour, minute, second = int(found[1]), int(found[2] or found[4]), float(found[3] or found[5] or 0)
    if found[6]:
        hour = hour % 12 + 12 * (found[6].lower() == "p")
    if minute >= 60 or second >= 61:
        return None
    hours = hour + minute / 60 + second / 3600
    return 24 * int(days[1]) + hours if days else -hours if cell[0] == "-" else hours


def parse_date(cell: str) -> dict[str, float]:
    """A cell's readings as seconds since 1970 in UTC, under "dmy" and "mdy" or under `ANY_ORDER`.

    Examples:
        >>> list(parse_date("01/02/2024")), list(parse_date("1/31/24 6:00 PM")), parse_date("2 Jan 1970")
        (['dmy', 'mdy'], ['mdy'], {'any': 86400.0})
    """
    whole = _DAY_AND_CLOCK.fullmatch(cell)
    found = whole and next(filter(None, (pattern.fullmatch(whole[1]) for pattern in _DAYS)), None)
    if not whole or not found or (hours := parse_time(whole[2] or "0:00")) is None:
        return {}
    parts = found.groupdict()
    year, day = int(parts["year"]), int(parts.get("day") or 1)
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    month = int(parts["month"]) if "month" in parts else _MONTH_NUMBERS.get(parts["name"].lower(), 0)
    orders = {"dmy": (month, day), "mdy": (day, month)} if "mark" in parts else {ANY_ORDER: (month, day)}
    seconds = round(hours * 3600, 6) - _zone_seconds(whole[3])
    readings = {}
    for order, month_and_day in orders.items():
        try:
            readings[order] = datetime(year, *month_and_day, tzinfo=UTC).timestamp() + seconds
        except ValueError:
            continue
    return readings


def parse_date_number(cell: str) -> dict[str, float]:
    """The same for a number in a column that is known to hold dates: Excel's count of days, or 20240131.

    Examples:
        >>> parse_date_number("25570.5"), parse_date_number("19700102"), parse_date_number("2024")
        ({'any': 129600}, {'any': 86400.0}, {})
    """
    if _SERIAL.fullmatch(cell):
        return {ANY_ORDER: round((float(cell.replace(",", ".")) - _SERIAL_OF_1970) * 86400)}
    return parse_date("-".join(found.groups())) if (found := _COMPACT.fullmatch(cell)) else {}


def _zone_seconds(zone: str | None) -> int:
    if zone is None or zone[0] not in "+-":
        return 0
    return int(f"{zone[0]}1") * (3600 * int(zone[1:3]) + 60 * int(zone[3:].lstrip(":") or 0))


def date_values(
    dates: Mapping[str, dict[str, float]], settled: str | None, assumed: str | None
) -> tuple[list[float], str | None]:
    """The values of one column's cells, all in one order of day and month, and that order if it mattered.

    A `settled` order is kept to; an `assumed` one is used only if no cell proves an order.
    """
    ordered = {cell: readings for cell, readings in dates.items() if ANY_ORDER not in readings}
    proven = next((order for readings in ordered.values() if len(readings) == 1 for order in readings), None)
    unclear = next((cell for cell, readings in ordered.items() if len(set(readings.values())) > 1), None)
    order = settled or proven or (assumed if unclear else None)
    if order is None and unclear:
        raise CellError(
            unclear,
            "could have the day or the month first.",
            "Pass ",
            Setting("date_order"),
            " as dmy or mdy.",
        )
    for cell, readings in ordered.items():
        if order is not None and order not in readings:
            problem = f"is not in the order {order} of the other dates."
            raise CellError(cell, problem, "Correct it, or pass ", Setting("date_order"), ".")
    return [readings.get(order or "dmy", readings.get(ANY_ORDER, 0)) for readings in dates.values()], order
