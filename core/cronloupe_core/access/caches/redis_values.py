"""How drop-ins spell a value in Redis: plain or serialized, or with igbinary."""

import re

from cronloupe_core.base.errors import UnreadableData
from cronloupe_core.php.serialized import parse
from cronloupe_core.php.values import encode

IGBINARY = b"\0\0\0\2"

_STRING = re.compile(rb's:\d+:"(.*)";', re.DOTALL)
# igbinary's type bytes, and the width of the length or number that follows each.
_IGBINARY_STRINGS = {b"\x11": 1, b"\x12": 2, b"\x13": 4}
_IGBINARY_NUMBERS = {b"\x06": 1, b"\x08": 2, b"\x0a": 4, b"\x20": 8}


def from_stored(stored: bytes) -> bytes:
    """Of igbinary only strings and whole numbers are read; the rest stays as it is."""
    if not stored.startswith(IGBINARY):
        return match[1] if (match := _STRING.fullmatch(stored)) else stored
    kind, rest = stored[4:5], stored[5:]
    if kind in _IGBINARY_STRINGS:
        return rest[_IGBINARY_STRINGS[kind] :]
    if len(rest) == _IGBINARY_NUMBERS.get(kind):
        return b"%d" % int.from_bytes(rest)
    return b"" if kind == b"\x0d" else stored


def to_stored(value: bytes, igbinary: bool) -> bytes:
    """Every drop-in reads a serialized string; some would take a bare one for an integer."""
    if igbinary:
        return value if value.startswith(IGBINARY) else IGBINARY + _igbinary_string(value)
    return value if _is_container(value) else encode(value)


def holds_option(alloptions: bytes, name: bytes, value: bytes) -> bool:
    spell = _igbinary_string if alloptions.startswith(IGBINARY) else encode
    return spell(name) + spell(value) in alloptions


def has_option(alloptions: bytes, name: bytes) -> bool:
    return (_igbinary_string if alloptions.startswith(IGBINARY) else encode)(name) in alloptions


def _igbinary_string(text: bytes) -> bytes:
    kind, width = next(item for item in _IGBINARY_STRINGS.items() if len(text) < 256 ** item[1])
    return kind + len(text).to_bytes(width) + text


def _is_container(value: bytes) -> bool:
    try:
        return parse(value).members is not None
    except UnreadableData:
        return False
