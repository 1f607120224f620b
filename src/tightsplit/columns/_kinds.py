"""What one column holds, and its values as numbers."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from hashlib import blake2b
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from ..core._arrays import FloatArray, IntArray

ColumnKind = Literal["number", "date", "category", "empty", "unused"]
Storage = Literal["float", "integer", "boolean", "date", "text", "category"]

FREQUENT = 5
"""A value that fewer rows have could point to one of them."""

_DIGEST_MARK = "§§"
CALENDAR_PARTS = ("weekday", "day of year", "hour")

_INFERRED_STORAGE: dict[str, Storage] = {
    **dict.fromkeys(["floating", "mixed-integer-float", "decimal", "empty"], "float"),
    **dict.fromkeys(["datetime64", "datetime", "date"], "date"),
    "integer": "integer",
    "boolean": "boolean",
    "categorical": "category",
}
ISO_DATE = re.compile(r"\d{4}-\d{2}-\d{2}([T ]\d{2}:\d{2}.*)?")


def storage_of(column: pd.Series) -> Storage:
    """How a column's values are held."""
    return "float" if column.dtype.kind in "fm" else _INFERRED_STORAGE.get(types.infer_dtype(column), "text")


def kind_of(column: pd.Series, storage: Storage) -> ColumnKind:
    """What a column's values mean. Text such as 2024-01-31 is a date."""
    if column.isna().all():
        return "empty"
    if storage not in ("text", "category"):
        return "date" if storage == "date" else "number"
    values = column.dropna()
    if storage == "text" and isinstance(values.iloc[0], str) and ISO_DATE.fullmatch(values.iloc[0]):
        with suppress(TypeError, ValueError):
            pd.to_datetime(values, utc=True, format="ISO8601")
            return "date"
    return "category"


def as_numbers(column: pd.Series, kind: ColumnKind) -> FloatArray:
    """Numbers as they are, and dates and durations in days, the dates since 1970."""
    if kind == "date":
        moments = np.asarray(pd.to_datetime(column, utc=True, format="ISO8601"), dtype="datetime64[us]")
        column = moments - np.datetime64(0, "us")
        return np.asarray(column / np.timedelta64(1, "D"))
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    if column.dtype.kind == "M":
        raise ValueError("it now holds dates")
    return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan))


def calendar_parts(days: FloatArray) -> FloatArray:
    """The parts of dates that repeat, of shape (rows, 3).

    A date by itself says only how late a row is, and every new row is later than all that were seen.
    """
    whole_days, hours = np.divmod(np.floor(np.round(days * 24, 6)), 24)
    dates = np.nan_to_num(whole_days).astype("datetime64[D]")
    day_of_year = (dates - dates.astype("datetime64[Y]")).astype(np.float64) + 1
    weekday = (whole_days + 3) % 7  # 1970 began on a Thursday
    return np.column_stack([weekday, np.where(np.isnan(days), np.nan, day_of_year), hours])


def factorized(column: pd.Series) -> tuple[IntArray, list[Any]]:
    """Each row's code, -1 for a gap, and the distinct values as text, whole numbers or booleans."""
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # lists or dicts in cells cannot be hashed
        codes, distinct = pd.factorize(column.map(str, na_action="ignore"))
    return codes, [value if type(value) is str else _plain(value) for value in distinct.tolist()]


def _plain(value: Any) -> Any:
    # A gap turns a column of whole-number codes into floats, and 7.0 must still be the category 7.
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if type(value) in (int, bool, float) else str(value)


def values_to_keep(column: pd.Series) -> list[Any]:
    """A column's values as a model may hold them, the most frequent first.

    A frequent one is itself, a rare one is a `digest` that cannot be read back, and one seen once is left
    out.
    """
    codes, values = factorized(column)
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    repeated = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 1)].tolist()
    kept = (values[code] if counts[code] >= FREQUENT else digest(values[code]) for code in repeated)
    return list({str(value): value for value in kept}.values())


def digest(value: Any) -> str:
    """32 bits of a hash, by which a rare value is known again."""
    return _DIGEST_MARK + blake2b(str(value).encode(errors="replace"), digest_size=4).hexdigest()


def named_values(values: Iterable[Any]) -> list[Any]:
    """Those that are no digests."""
    return [value for value in values if not str(value).startswith(_DIGEST_MARK)]


def codes_among(column: pd.Series, code_of: Mapping[str, int]) -> FloatArray:
    """Each row's code, by its value's text or digest; NaN for a gap or a value that has none."""
    codes, values = factorized(column)
    return np.array([*(code_of_value(value, code_of) for value in values), np.nan])[codes]


def code_of_value(value: Any, code_of: Mapping[str, int]) -> float:
    """The same for one value."""
    return code_of[text] if (text := str(value)) in code_of else code_of.get(digest(text), np.nan)
