"""Rows of text from CSV, TSV, ARFF and whitespace tables."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from charset_normalizer import from_bytes
from clevercsv import Detector

from ..._errors import Setting
from ._arff import ArffHeader
from ._cells import is_value
from ._layout import HEAD_ROWS, Row
from ._options import ReadOptions, TableError

_BLOCK_BYTES = 2**16
_LONGEST_LINE = 2**22
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " "}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # cp1252 comes last, since nearly any bytes fit it


class DelimitedFile:
    """A text file's encoding and separator, and its rows as often as they are wanted."""

    def __init__(self, name: str, path: Path, options: ReadOptions) -> None:
        self.name, self.path = name, path
        self.encoding = self._encoding(options.encoding)
        head = [line for _, line in zip(range(HEAD_ROWS), self._lines(), strict=False)]
        self.arff = ArffHeader.of(name, self._lines())
        given = _SEPARATORS.get(options.separator or "", options.separator)
        self.separator = given or ("," if self.arff else _separator(head))
        if len(self.separator) != 1:
            raise TableError(
                f"{Setting('separator')} must be one character, tab or space; got {self.separator!r}."
            )

    def count_lines(self) -> int:
        """About how many rows there are, at the speed of the disk."""
        with self.path.open("rb") as stream:
            blocks = iter(lambda: stream.read(2**20), b"")
            return sum(max(block.count(b"\n"), block.count(b"\r")) for block in blocks)

    def rows(self) -> Iterator[Row]:
        number = 0
        try:
            for row in self.arff.rows(self._lines()) if self.arff else _split(self._lines(), self.separator):
                number += 1
                yield row
        except csv.Error as error:
            raise TableError(
                f"a quote is not closed where its cell ends, or a cell is too long ({error}).",
                *("Write a quote inside a cell twice, or pass the right ", Setting("separator"), "."),
                source=self.name,
                row=number + 1,
            ) from None

    def _lines(self) -> Iterator[str]:
        try:
            with self.path.open(buffering=2**20, encoding=self.encoding, newline="") as stream:
                line = stream.readline(_LONGEST_LINE).removeprefix("\ufeff")
                while line:
                    if len(line) == _LONGEST_LINE:
                        raise TableError(f"{self.name} has a line of over {_LONGEST_LINE:,} characters.")
                    yield line
                    line = stream.readline(_LONGEST_LINE)
        except UnicodeError:
            raise TableError(
                f"{self.name} is not all in {self.encoding}.", "Pass its ", Setting("encoding"), "."
            ) from None

    def _encoding(self, given: str | None) -> str:
        if given is not None:
            try:
                return codecs.lookup(given).name
            except LookupError:
                raise TableError(
                    f"There is no {Setting('encoding', given)}.", "Try one such as cp1250."
                ) from None
        matches = from_bytes(_telling_bytes(self.path), cp_isolation=_ENCODINGS, threshold=1)
        match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        if match is None or 4 * str(match).count("\0") > len(str(match)):
            raise TableError(
                f"{self.name} is not a table in a known format.",
                "If it is text, pass ",
                Setting("encoding"),
                ".",
            )
        return match.encoding


def _telling_bytes(path: Path) -> bytes:
    """The first whole lines that are not plain ASCII, since ASCII fits every encoding."""
    with path.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES) + stream.readline(_LONGEST_LINE):
            if not block.isascii() or b"\0" in block:
                return block + stream.read(len(block) % 2 if b"\0" in block else 0)
    return b""


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _separator(head: list[str]) -> str:
    if head and (declared := re.fullmatch(r'"?sep=(.)"?', head[0].rstrip("\r\n"))):  # Excel's hint
        return declared[1]
    lines = [line.rstrip("\r\n") for line in head if line.strip()][:40]
    # Quoted text says nothing about the separator, and only slows the search.
    sample = re.sub(r'"[^"]*"', "text", "\n".join(lines))[:_BLOCK_BYTES].replace("\0", "")
    dialect = Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    separator = dialect.delimiter if dialect else ""
    return " " if _is_spaced(sample.splitlines(), separator) else separator or ","


def _is_spaced(lines: list[str], separator: str) -> bool:
    """Whether runs of spaces make a table of the lines, and one with more values than the separator does."""
    if separator in (";", "|"):
        return False
    lines = lines if separator else lines[-5:]  # with no rival, a title does no harm
    spaced = [re.findall(r"[^ \t]+", line) for line in lines]
    if len({len(row) for row in spaced}) != 1 or len(spaced[0]) < 2:
        return False
    if separator == "," and "," not in lines[0]:
        return True  # commas below the header alone are decimal marks
    separated = [line.split(separator or "\n") for line in lines]
    n_spaced, n_separated = (
        sum(is_value(cell.strip()) for row in rows for cell in row) for rows in (spaced, separated)
    )
    return n_spaced > n_separated
