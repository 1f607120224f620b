"""Errors that carry their place and their remedy as data, and settings as each interface spells them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

# Control codes but the line feed, marks that reverse the direction of text, and what XML or UTF-8 cannot
# hold.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Setting:
    """An argument that a message names, and perhaps a value for it.

    As text it is spelt for the reader: as in Python, unless another interface is `spelling_settings`.

    Examples:
        >>> f"Pass {Setting('skip_rows', [7])}."
        'Pass skip_rows=[7].'
    """

    name: str
    value: Any = None

    def __str__(self) -> str:
        return _spelling.get()(self)


def _in_python(setting: Setting) -> str:
    return setting.name if setting.value is None else f"{setting.name}={setting.value!r}"


_spelling: ContextVar[Callable[[Setting], str]] = ContextVar("spelling", default=_in_python)


@contextmanager
def spelling_settings(spell: Callable[[Setting], str]) -> Iterator[None]:
    """Within the block, messages and summaries name settings in this way."""
    token = _spelling.set(spell)
    try:
        yield
    finally:
        _spelling.reset(token)


class InputError(ValueError):
    """Input that cannot be used: where it is, what is wrong with it, and what would settle it.

    Attributes:
        problem: What is wrong, in words.
        source: The file, if the input came from one.
        row: Its number as a spreadsheet shows it if there is a `source`, and else its position from 0.
        column: The name of the column.
    """

    def __init__(
        self,
        problem: str,
        *remedy: str | Setting,
        source: str | None = None,
        row: int | None = None,
        column: Any = None,
    ) -> None:
        super().__init__(problem, *remedy)
        self.problem, self.source, self.column = problem, source, column
        self.row = None if row is None else int(row)

    @property
    def remedy(self) -> str:
        """What to do about it, in words; empty if the problem says it all."""
        return "".join(map(str, self.args[1:]))

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that the remedy offers, each with a value for it or None."""
        return {part.name: part.value for part in self.args[1:] if isinstance(part, Setting)}

    def __str__(self) -> str:
        row = None if self.row is None else f"row {self.row}"
        column = None if self.column is None else f"column {quoted(self.column)}"
        place = ", ".join(filter(None, [self.source, row, column]))
        message = f"{self.problem} {self.remedy}".strip()
        return f"{place}: {message}" if place else message


class RowError(InputError):
    """A fault in some of the rows. `row` is the first, and `n_others` counts the rest."""

    def __init__(self, problem: str, *, row: int | None = None, n_others: int = 0) -> None:
        super().__init__(problem, row=row)
        self.n_others = n_others

    def __str__(self) -> str:
        where = "(counting from 0)" if self.source is None else f"of {self.source}"
        others = f", and in {self.n_others:,} more" if self.n_others else ""
        return f"{self.problem} in row {self.row} {where}{others}."


def printable(text: str) -> str:
    r"""Text with its control codes spelt out.

    Examples:
        >>> print(printable("\x1b[2Jprice"))
        \x1b[2Jprice
    """
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def usual_share(name: str) -> float:
    """A sensible value to show for a share of this name: a small one for a rate of errors."""
    return 0.1 if name.endswith(("rate", "risk")) else 0.9


def quoted(text: Any) -> str:
    """Users' text for a message: in quotes, and cut if it is long."""
    return repr(text[:67] + "..." if isinstance(text, str) and len(text) > 70 else text)


def listed(texts: list[Any], most: int = 12) -> str:
    """The first few texts, quoted, and how many more there are."""
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + more
