"""PHP's functions that configuration files use, as far as they depend on their arguments alone."""

import base64
import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote_to_bytes

from cronloupe_core.php.source.value import (
    MAX_TEXT,
    Key,
    Unknown,
    Unset,
    Value,
    integer,
    joined,
    operate,
    settled,
    text,
    truth,
)

_BLANKS = b" \t\n\r\0\x0b"
_URL = re.compile(
    rb"(?P<scheme>[\w+]+)://(?:(?P<user>[^:/?#]*)(?::(?P<pass>[^/?#]*))?@)?"
    rb"(?P<host>\[[0-9A-Fa-f:.]+\]|[^:/?#@]+)(?::(?P<port>\d{1,5}))?(?P<path>/[^?#]*)?(?:\?(?P<query>[^#]*))?"
)
_URL_PARTS = ("scheme", "host", "port", "user", "pass", "path", "query")

CONSTANTS: dict[str, Value] = {
    "DIRECTORY_SEPARATOR": b"/",
    "PHP_EOL": b"\n",
    "MINUTE_IN_SECONDS": 60,
    **{f"PHP_URL_{name.upper()}": number for number, name in enumerate(_URL_PARTS)},
    "FILTER_VALIDATE_BOOL": 258,
    "FILTER_VALIDATE_BOOLEAN": 258,
}


def call(name: str, arguments: list[Value]) -> Value:
    if function := _FUNCTIONS.get(name):
        if name not in ("boolval", "filter_var", "is_string"):
            arguments = [settled(argument) for argument in arguments]
        for argument in arguments:
            if isinstance(argument, Unknown):
                return argument
        with suppress(TypeError, ValueError, IndexError):  # A use that we do not model.
            return function(*arguments)
    return Unknown(f"{name}()")


def bedrock_value(value: Value) -> Value:
    """What Bedrock's `env()` makes of a variable."""
    if isinstance(value, Unset):
        return Unset(value.name, None)
    if not isinstance(value, bytes):
        return value
    words: dict[bytes, Value] = {b"true": True, b"false": False, b"null": None}
    if value.lower() in words:
        return words[value.lower()]
    if value.isdigit():  # As PHP's (int) does: without leading zeros, and at most PHP_INT_MAX.
        return min(int(value.lstrip(b"0")[:20] or b"0"), 2**63 - 1)
    return value[1:-1] if re.fullmatch(rb"\".*\"|'.*'", value, re.S) else value


def _s(value: Value) -> bytes:
    if isinstance(result := text(value), Unknown):
        raise TypeError
    return result


def _characters(listed: bytes) -> bytes:
    if b".." in listed:
        raise ValueError
    return listed


def _dirname(path: Value, levels: int = 1) -> bytes:
    folder = _s(path)
    for _ in range(min(levels, 100) if folder else 0):
        folder = posixpath.dirname(folder.rstrip(b"/") or folder) or b"."
    return folder


def _substr(value: Value, start: int, length: int | None = None) -> bytes:
    return _s(value)[start:][:length]


def _strpos(haystack: Value, needle: Value) -> Value:
    return False if (at := _s(haystack).find(_s(needle))) < 0 else at


def _str_replace(old: Value, new: Value, subject: Value) -> Value:
    if len(_s(subject)) + _s(subject).count(_s(old)) * len(_s(new)) > MAX_TEXT:
        raise ValueError
    return _s(subject).replace(_s(old), _s(new)) if _s(old) else _s(subject)


def _sprintf(form: Value, *values: Value) -> Value:
    rest = iter(values)
    pieces: list[Value] = []
    for piece in re.split(rb"(%.?)", _s(form)):
        if piece in (b"%s", b"%d"):
            value = next(rest, Unknown("sprintf()"))
            pieces.append(value if piece == b"%s" else integer(value))
        elif piece.startswith(b"%") and piece != b"%%":
            raise ValueError
        else:
            pieces.append(piece.replace(b"%%", b"%"))
    return joined(pieces)


def _parse_url(url: Value, component: int = -1) -> Value:
    if not (match := _URL.fullmatch(_s(url))):
        raise ValueError
    found: dict[Key, Value] = {
        name.encode(): int(part) if name == "port" else part
        for name, part in match.groupdict().items()
        if part is not None
    }
    return found if component < 0 else found.get(_URL_PARTS[component].encode())


def _in_array(needle: Value, array: Value, strict: Value = False) -> Value:
    if not isinstance(array, dict):
        raise TypeError
    answers = [operate("===" if strict else "==", needle, item) for item in array.values()]
    return True in answers or next((a for a in answers if isinstance(a, Unknown)), False)


def _filter_var(value: Value, kind: Value) -> Value:
    if kind != CONSTANTS["FILTER_VALIDATE_BOOL"]:
        raise ValueError
    yes = (b"1", b"true", b"on", b"yes")
    return not isinstance(value, Unset) and _s(value).strip().lower() in yes


def _implode(glue: Value, array: Value) -> Value:
    if not isinstance(array, dict):
        raise TypeError
    return joined([piece for item in array.values() for piece in (glue, item)][1:])


_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "base64_decode": lambda value: base64.b64decode(_s(value), validate=True),
    "basename": lambda path: posixpath.basename(_s(path).rstrip(b"/")),
    "boolval": truth,
    "dirname": _dirname,
    "explode": lambda glue, value: dict(enumerate(_s(value).split(_s(glue)))),
    "filter_var": _filter_var,
    "implode": _implode,
    "in_array": _in_array,
    "intval": integer,
    "is_string": lambda value: isinstance(value, bytes),
    "ltrim": lambda value, listed=_BLANKS: _s(value).lstrip(_characters(_s(listed))),
    "parse_url": _parse_url,
    "rawurldecode": lambda value: unquote_to_bytes(_s(value)),
    "rtrim": lambda value, listed=_BLANKS: _s(value).rstrip(_characters(_s(listed))),
    "sprintf": _sprintf,
    "str_contains": lambda value, part: _s(part) in _s(value),
    "str_ends_with": lambda value, part: _s(value).endswith(_s(part)),
    "str_replace": _str_replace,
    "str_starts_with": lambda value, part: _s(value).startswith(_s(part)),
    "strlen": lambda value: len(_s(value)),
    "strpos": _strpos,
    "strtolower": lambda value: _s(value).lower(),
    "strtoupper": lambda value: _s(value).upper(),
    "strval": text,
    "substr": _substr,
    "trim": lambda value, listed=_BLANKS: _s(value).strip(_characters(_s(listed))),
    "urldecode": lambda value: unquote_to_bytes(_s(value).replace(b"+", b" ")),
}
