"""Between PHP's serialized values and Python's."""

import math
import re
from decimal import Decimal

from cronloupe_core.base.errors import UnreadableData
from cronloupe_core.base.text import to_bytes, to_text
from cronloupe_core.php.serialized import MAX_DEPTH, Value, parse

INT_RANGE = range(-(2**63), 2**63)
# References let a few bytes stand for a huge tree.
MAX_REPEATED_VALUES = 100_000
_BYTES_PER_VALUE = 100

_INTEGER_KEY = re.compile(r"0|-?[1-9][0-9]{0,18}")


def encode(value: object) -> bytes:
    """What PHP's serialize gives for None, bool, int, float, str, list and dict."""
    if isinstance(value, str):
        value = to_bytes(value)
    if isinstance(value, bytes):
        return b's:%d:"%b";' % (len(value), value)
    if isinstance(value, int):
        return (b"b:%d;" if isinstance(value, bool) else b"i:%d;") % value
    if isinstance(value, list | tuple):
        members = [b"i:%d;%b" % (index, encode(member)) for index, member in enumerate(value)]
        return b"a:%d:{%b}" % (len(members), b"".join(members))
    if isinstance(value, dict):
        keyed = {encode_key(key): encode(member) for key, member in value.items()}
        return b"a:%d:{%b}" % (len(keyed), b"".join(map(b"".join, keyed.items())))
    if isinstance(value, float):
        return b"d:%b;" % float_text(value).encode()
    return b"N;" if value is None else b"b:%d;" % bool(value)


def array_key(key: int | str) -> int | str:
    """PHP turns a key that spells an integer into that integer."""
    if isinstance(key, str) and _INTEGER_KEY.fullmatch(key) and int(key) in INT_RANGE:
        return int(key)
    return key


def encode_key(key: int | str) -> bytes:
    return encode(array_key(key))


def decode_key(token: bytes) -> int | str:
    return int(token[2:-1]) if token.startswith(b"i") else array_key(quoted_text(token))


def float_text(number: float) -> str:
    """The shortest spelling that reads back the same, laid out as PHP does."""
    if not math.isfinite(number):
        return repr(number).upper()
    if "e" not in (text := repr(number)):
        return text.removesuffix(".0")
    exact = Decimal(text).normalize()
    if -5 < exact.adjusted() < 17:
        return f"{exact:f}"
    mantissa, exponent = f"{exact:E}".split("E")
    return f"{mantissa}{'' if '.' in mantissa else '.0'}E{exponent}"


def quoted_text(head: bytes) -> str:
    """A string's content, an enum's case or an object's class."""
    opening = head.index(b':"', 2)
    return to_text(head[opening + 2 : opening + 2 + int(head[2:opening])])


def scalar(value: Value) -> bool | int | float | str | None:
    """None for null, and for everything that is not a scalar."""
    head = value.resolved.head
    match head[:1]:
        case b"s":
            return quoted_text(head)
        case b"i":
            return int(head[2:-1])
        case b"d":
            return float(head[2:-1])
        case b"b":
            return head == b"b:1;"
    return None


def decode(data: bytes) -> object:
    """The value as PHP's json_encode sees it: lists, dicts, scalars; objects' public properties."""
    return _Flattener(min(MAX_REPEATED_VALUES, 10 * len(data))).plain(parse(data), ())


class _Flattener:
    def __init__(self, budget: int) -> None:
        self._budget = budget

    def plain(self, value: Value, around: tuple[Value, ...], repeated: bool = False) -> object:
        repeated = repeated or value.target is not None
        value = value.resolved
        if repeated:
            size = len(value.head) + sum(len(key) for key, _ in value.members or ())
            self._budget -= 1 + size // _BYTES_PER_VALUE
        if self._budget < 0 or len(around) > MAX_DEPTH:
            raise UnreadableData("references that repeat more values than can be shown")
        if value.members is None:
            if value.kind == b"E":
                return quoted_text(value.head).replace(":", "::")
            return {} if value.kind == b"C" else scalar(value)
        if value in around:
            return None
        around = (*around, value)
        is_array = value.kind == b"a"
        members = {}
        for token, member in value.members:
            key = decode_key(token)
            if is_array or not str(key).startswith("\0"):
                members[key] = self.plain(member, around, repeated)
        if is_array and list(members) == list(range(len(members))):
            return list(members.values())
        return members
