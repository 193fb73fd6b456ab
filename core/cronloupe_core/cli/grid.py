"""A table with borders, for a terminal."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from unicodedata import category, east_asian_width

_NARROWEST = 4
_WIDEST_RIGID = 20


def bordered(columns: Sequence[Sequence[str]], width: int) -> Iterator[str]:
    """Each column starts with its heading. Cells wrap where the table would exceed `width`."""
    distinct = [set(column) for column in columns]
    wanted = [max(map(_width, texts)) for texts in distinct]
    # Times and the like, all of one short length, read badly in pieces.
    rigid = [
        size <= _WIDEST_RIGID and len({len(text) for text in texts - {column[0]}}) == 1
        for size, texts, column in zip(wanted, distinct, columns, strict=True)
    ]
    widths = _fitted(wanted, rigid, width - 3 * len(columns) - 1)
    wrapped = [
        {text: _wrapped(text, size) for text in texts}
        for texts, size in zip(distinct, widths, strict=True)
    ]
    blanks = [" " * size for size in widths]
    border = f"+{'+'.join('-' * (size + 2) for size in widths)}+"
    cells = (map(lines.__getitem__, column) for lines, column in zip(wrapped, columns, strict=True))
    yield border
    for number, row in enumerate(zip(*cells, strict=True)):
        for parts in zip_longest(*row):
            if None in parts:
                parts = tuple(part or blank for part, blank in zip(parts, blanks, strict=True))
            yield f"| {' | '.join(parts)} |"
        if number == 0:
            yield border
    if len(columns[0]) > 1:
        yield border


def _fitted(wanted: list[int], rigid: list[bool], room: int) -> list[int]:
    """Narrow columns keep their width, and the wide ones share the rest."""
    widths = list(wanted)
    order = sorted(range(len(wanted)), key=lambda index: (not rigid[index], wanted[index]))
    for done, index in enumerate(order):
        left = len(wanted) - done
        share = room - _NARROWEST * (left - 1) if rigid[index] else room // left
        widths[index] = min(wanted[index], max(share, _NARROWEST))
        room -= widths[index]
    return widths


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if category(letter) in ("Mn", "Me", "Cf") else 1 + (east_asian_width(letter) in "WF")
        for letter in text
    )


def _wrapped(text: str, size: int) -> list[str]:
    if text.isascii():
        return [text[start : start + size].ljust(size) for start in range(0, len(text) or 1, size)]
    lines, used = [""], 0
    for letter in text:
        if used + _width(letter) > size:
            lines.append("")
            used = 0
        lines[-1] += letter
        used += _width(letter)
    return [line + " " * (size - _width(line)) for line in lines]
