"""Weka's ARFF: attributes are declared one a line, and the data follows as CSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from ._layout import Row
from ._options import ReadOptions, TableError

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(.*)""", re.IGNORECASE)


@dataclass(frozen=True)
class ArffHeader:
    """The line of @data, the attributes' names, and those that are declared as lists of values."""

    file: str
    header_row: int
    names: list[str]
    nominal: list[str]

    @classmethod
    def of(cls, file: str, lines: Iterable[str]) -> Self | None:
        """None if these lines are not ARFF."""
        declared = (
            (number, text)
            for number, line in enumerate(lines, start=1)
            if (text := line.strip())[:1] not in "%"
        )
        if not re.match(r"(?i)@relation\s", next(declared, (0, ""))[1]):
            return None
        names: list[str] = []
        nominal: list[str] = []
        for number, text in declared:
            if text.lower().startswith("@data"):
                return cls(file, number, names, nominal)
            if (found := _ATTRIBUTE.fullmatch(text)) is None:
                break
            names.append(" ".join((found[1] or found[2] or found[3] or "").split()))
            nominal += names[-1:] * found[4].startswith("{")
        raise TableError(
            "it starts as ARFF, but its @attribute lines are not followed by @data.", source=file
        )

    def coded(self, options: ReadOptions) -> list[str]:
        """The nominal attributes, unless the user has renamed them or asks for numbers."""
        return [] if options.names else [name for name in self.nominal if name not in options.numeric]

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        """A row for each line, with the names in place of @data."""
        for number, line in enumerate(lines, start=1):
            text = line.strip()
            if number <= self.header_row or text[:1] in "%":
                yield self.names if number == self.header_row else []
            elif text.startswith("{"):
                raise TableError(
                    "sparse ARFF is not read.", "Save it as dense ARFF or CSV.", source=self.file, row=number
                )
            else:
                quote = next((mark for mark in text if mark in "'\""), "'")
                yield next(csv.reader([text], quotechar=quote, escapechar="\\", skipinitialspace=True))
