"""A site's bytes as text, and numbers and times as words."""

import hashlib
import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}
_UNITS = (
    (365 * 86400, "year"),
    (30 * 86400, "month"),
    (7 * 86400, "week"),
    (86400, "day"),
    (3600, "hour"),
    (60, "minute"),
    (1, "second"),
)


def to_text(data: bytes) -> str:
    """Lossless: `to_bytes` gives the same bytes back, valid UTF-8 or not."""
    return data.decode("utf-8", "surrogateescape")


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def printable(text: str) -> str:
    """One line that cannot steer a terminal or reorder the text around it."""
    return text if text.isprintable() else _UNSAFE.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:
        code -= 0xDC00
    return _ESCAPES.get(match[0]) or (f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def some(names: Sequence[str], most: int = 10) -> str:
    """As in "a, b, c and 4 more"."""
    text = ", ".join(names[:most])
    return f"{text} and {len(names) - most:,} more" if len(names) > most else text


def duration(seconds: float) -> str:
    """The largest unit and the next one, as `wp cron` words it: "2 hours 5 minutes"."""
    whole = int(seconds)
    for index, (size, name) in enumerate(_UNITS):
        if whole >= size:
            words = _amount(whole // size, name)
            if size > 1 and (rest := whole % size // _UNITS[index + 1][0]):
                return f"{words} {_amount(rest, _UNITS[index + 1][1])}"
            return words
    return "0 seconds"


def _amount(number: int, unit: str) -> str:
    return f"1 {unit}" if number == 1 else f"{number} {unit}s"


def relative(seconds_ahead: float) -> str:
    if abs(seconds_ahead) < 1:
        return "now"
    return (
        f"in {duration(seconds_ahead)}" if seconds_ahead > 0 else f"{duration(-seconds_ahead)} ago"
    )


def date_text(time: float, zone: tzinfo = UTC) -> str:
    """As SQL writes a date. Not `fromtimestamp`, which on Windows fails before 1970."""
    moment = (EPOCH + timedelta(seconds=int(time))).astimezone(zone)
    return moment.replace(tzinfo=None).isoformat(" ")


def byte_size(size: int) -> str:
    if size < 1000:
        return count(size, "byte")
    return f"{size / 1000:.1f} kB" if size < 1_000_000 else f"{size / 1_000_000:.1f} MB"


def file_content(data: bytes) -> str:
    """A text file as editors and spreadsheets save it."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")  # What Excel saves as "CSV" in the West.


def squeezed(name: str) -> str:
    """A name without its letter case and punctuation, so that spellings compare equal."""
    return re.sub(r"[\W_]+", "", name).lower()


def digest(data: bytes) -> str:
    """What SHA2(data, 256) gives in SQL."""
    return hashlib.sha256(data).hexdigest()
