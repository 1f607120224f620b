"""One category, typed in several ways: North, NORTH and "north "."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping

from ...columns._kinds import digest


def _loosely(label: str) -> str:
    """A label without its case, its runs of spaces and a closing full stop."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def _without_zeros(label: str) -> str:
    return (label.lstrip("0") or "0") if label.isdecimal() else _loosely(label)


def usual_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """The commonest spelling of each label. In codes of one or two letters, case can matter, so it is kept.

    Examples:
        >>> usual_spellings({"NORTH": 1, "North": 5, "Aa": 2, "aa": 3})
        {'North': 'North', 'aa': 'aa', 'Aa': 'Aa', 'NORTH': 'North'}
    """
    usual: dict[str, str] = {}
    spellings = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        key = _loosely(label)
        spellings[label] = usual.setdefault(key, label) if len(key) > 2 or key == "no" else label
    return spellings


class KnownSpellings:
    """Gives the one known category that a label can stand for, or else the label itself.

    Examples:
        >>> list(map(KnownSpellings(["North", "007", "AA", "Aa"]), ["NORTH", "7", "aa", "South"]))
        ['North', '007', 'aa', 'South']
    """

    def __init__(self, known: Iterable[str]) -> None:
        keys = {label: _without_zeros(label) for label in known}  # a spreadsheet saves 007 as 7
        counts = Counter(keys.values())
        self._known = set(keys)
        self._by_key = {key: label for label, key in keys.items() if counts[key] == 1}

    def __call__(self, label: str) -> str:
        if label in self._known or digest(label) in self._known:
            return label
        return self._by_key.get(_without_zeros(label), label)
