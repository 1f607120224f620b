"""Finding columns by name, whatever their case and spacing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from ..._errors import Setting, listed, quoted
from ._options import TableError


def fold(name: str) -> str:
    """What is left of a name without case, spaces and underscores.

    Examples:
        >>> fold(" Sale Price") == fold("sale_price")
        True
    """
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def _matches(wanted: str, names: Sequence[str]) -> list[str]:
    return [wanted] if wanted in names else [name for name in names if fold(name) == fold(wanted)]


def has_column(names: Sequence[str], wanted: str) -> bool:
    """Whether a name matches any of these."""
    return bool(_matches(wanted, names))


def _suggestion(wanted: str, names: Sequence[str]) -> str:
    folded = {fold(name): name for name in names}
    close = get_close_matches(fold(wanted), folded, n=1) or [name for name in folded if fold(wanted) in name]
    return f" Did you mean {quoted(folded[close[0]])}?" if close else ""


def find_column(file: str, names: Sequence[str], wanted: str, option: Setting) -> str:
    """The column that an option names, or else gives the position of, counting from 1."""
    found = _matches(wanted, names)
    if len(found) > 1:
        raise TableError(f"{file}: {option} {quoted(wanted)} could be {listed(found)}. Spell it exactly.")
    if found:
        return found[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise TableError(
        f"{file} has no column {quoted(wanted)} for {option}.{_suggestion(wanted, names)} "
        f"Its columns are {listed(list(names))}."
    )


def find_columns(file: str, names: Sequence[str], wanted: Iterable[str], option: Setting) -> list[str]:
    """The columns of an option that takes several: repeated, or with commas between them."""
    parts = [part for text in wanted for part in ([text] if _matches(text, names) else text.split(","))]
    return list(dict.fromkeys(find_column(file, names, part, option) for part in parts))


def match_columns(file: str, names: Sequence[str], needed: Sequence[str]) -> dict[str, str]:
    """This file's name for each column that a model needs. All that are missing are named at once."""
    present, wanted = set(names), set(needed)
    spare = [name for name in names if name not in wanted]
    found = {name: [name] if name in present else _matches(name, spare) for name in needed}
    claimed = Counter(match for matches in found.values() for match in matches)
    for name, matches in found.items():
        if len(matches) > 1 or (matches and claimed[matches[0]] > 1):
            raise TableError(f"{file}: cannot tell whether {listed(matches)} is the column {quoted(name)}.")
    if missing := [name for name, matches in found.items() if not matches]:
        unclaimed = [name for name in spare if name not in claimed]
        others = f" Its other columns are {listed(unclaimed)}." if unclaimed else ""
        raise TableError(f"{file} lacks the column{'s' * (len(missing) > 1)} {listed(missing)}.{others}")
    return {name: matches[0] for name, matches in found.items()}
