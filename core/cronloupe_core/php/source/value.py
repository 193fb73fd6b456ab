"""PHP's values and operators, with one more value: that which cannot be known."""

import operator
import re
from dataclasses import dataclass
from typing import TypeAlias

MAX_TEXT = 100_000


@dataclass(frozen=True)
class Unknown:
    why: str  # Completes "It depends on …".
    maybe_absent: bool = False


@dataclass(frozen=True)
class Unset:
    """An environment variable that we do not see. It gives way to a default, and is no value."""

    name: str
    stand_in: bool | None  # False from getenv, null from $_ENV.


Key: TypeAlias = int | bytes
Value: TypeAlias = "bytes | int | float | bool | dict[Key, Value] | Unknown | Unset | None"

_NUMBER = re.compile(rb"\s*[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?\s*")
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_BITWISE = {"|": operator.or_, "&": operator.and_}
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def settled(value: Value) -> Value:
    if isinstance(value, Unset):
        return Unknown(f"the environment variable {value.name}")
    return value


def truth(value: Value) -> bool | Unknown:
    if isinstance(value, Unknown):
        return value
    return not isinstance(value, Unset) and bool(value) and value != b"0"


def negation(value: Value) -> bool | Unknown:
    held = truth(value)
    return held if isinstance(held, Unknown) else not held


def is_null(value: Value) -> bool:
    return value is None or (isinstance(value, Unset) and value.stand_in is None)


def text(value: Value) -> bytes | Unknown:
    value = settled(value)
    if isinstance(value, bytes | Unknown):
        return value
    if value is None or value is False:
        return b""
    if isinstance(value, int) or (
        isinstance(value, float) and value % 1 == 0 and abs(value) < 1e14
    ):
        return b"%d" % value
    return Unknown("a number or an array used as text")


def joined(parts: list[Value]) -> bytes | Unknown:
    pieces = []
    for piece in map(text, parts):
        if isinstance(piece, Unknown):
            return piece
        pieces.append(piece)
    return b"".join(pieces) if sum(map(len, pieces)) <= MAX_TEXT else Unknown("a very long text")


def integer(value: Value) -> int | Unknown:
    value = settled(value)
    if isinstance(value, bytes):
        start = _NUMBER.match(value)
        value = float(start[0]) if start else 0
    if isinstance(value, int | float | None) and abs(value or 0) < 2**53:
        return int(value or 0)
    return value if isinstance(value, Unknown) else Unknown("a conversion to a number")


def key(value: Value) -> Key | Unknown:
    if isinstance(value, bytes):
        return int(value) if re.fullmatch(rb"0|-?[1-9]\d{0,17}", value) else value
    return b"" if value is None else integer(value)


def next_key(array: dict[Key, Value]) -> int:
    if len(array) - 1 == next(reversed(array), -1) and len(array) not in array:
        return len(array)
    return max((name + 1 for name in array if isinstance(name, int)), default=0)


def same(left: Value, right: Value) -> bool:
    """Arrays count only when they are one object: comparing nested ones can take for ever."""
    return left is right or (type(left) is type(right) is not dict and left == right)


def operate(sign: str, left: Value, right: Value) -> Value:
    if sign == ".":
        return joined([left, right])
    if sign in ("!=", "<>", "!=="):
        return negation(operate("===" if sign == "!==" else "==", left, right))
    if sign in ("==", "==="):
        left, right = (side.stand_in if isinstance(side, Unset) else side for side in (left, right))
    for side in (settled(left), settled(right)):
        if isinstance(side, Unknown):
            return side
    if isinstance(left, dict) or isinstance(right, dict):
        if sign == "===" and type(left) is not type(right):
            return False
        return Unknown("an operation on an array")
    if sign == "===":
        return same(left, right)
    if sign == "==":
        return _loosely_equal(left, right)
    if isinstance(left, int) and isinstance(right, int) and max(abs(left), abs(right)) < 2**31:
        if function := _ARITHMETIC.get(sign) or _BITWISE.get(sign):
            return int(function(left, right))
        if sign in _ORDER and type(left) is type(right):
            return bool(_ORDER[sign](left, right))
    return Unknown(f"the operator {sign}")


def _loosely_equal(left: Value, right: Value) -> bool:
    sides = left, right
    if not any(isinstance(side, bool) for side in sides):
        numbers = [_number(side) for side in sides]
        if None not in numbers:
            return numbers[0] == numbers[1]
        if any(isinstance(side, bytes) for side in sides):
            return text(left) == text(right)
    return truth(left) == truth(right)


def _number(value: Value) -> float | None:
    if isinstance(value, int | float) or (isinstance(value, bytes) and _NUMBER.fullmatch(value)):
        return float(value)
    return None
