"""The rows of a CSV text, one at a time, so that blank ones take no memory."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from cronloupe_core.base.errors import InvalidInput

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # Lines that say anything.
MAX_CELL = 16_000_000
MAX_SEPARATORS = 1_000_000  # In one row.

_WORDS = re.compile(r"\w[^\r\n]*")
# The reader passes over a run of line breaks in one step, and keeps it inside quotes.
_LINE = re.compile(r"([^\r\n]*)(?:[\r\n]+|\Z)")


class HeaderRow(NamedTuple):
    start: int  # Where its line starts in the text.
    separator: str
    headings: list[str]


def possible_headers(text: str) -> Iterator[HeaderRow]:
    """Each of the first lines, as each separator would split it."""
    for words in islice(_WORDS.finditer(text), HEADER_WITHIN):
        start = max(text.rfind(end, 0, words.start()) for end in "\r\n") + 1
        line = text[start : min(words.end(), start + 5000)]
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            yield HeaderRow(start, separator, cells)


def rows_below(text: str, header: HeaderRow) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the number of its last line."""
    number, counted_to, end, separators = 1, 0, 0, 0

    def line_number() -> int:
        nonlocal number, counted_to
        feeds, returns, both = (text.count(each, counted_to, end) for each in ("\n", "\r", "\r\n"))
        number, counted_to = number + feeds + returns - both, end
        return number

    def lines() -> Iterator[str]:
        nonlocal end, separators
        for match in _LINE.finditer(text, header.start):
            line, end = match[0], match.end(1)
            separators += line.count(header.separator)
            if separators > MAX_SEPARATORS:
                raise csv.Error("it has too many cells")
            yield line

    csv.field_size_limit(MAX_CELL)
    reader = csv.reader(lines(), delimiter=header.separator, skipinitialspace=True, strict=True)
    try:
        next(reader)
        for cells in reader:
            separators = 0
            if "".join(cells).strip():
                yield line_number(), cells
    except csv.Error as error:
        raise InvalidInput(
            f"Line {line_number()} cannot be read ({error}). Check the quotes on it and above it."
        ) from None
