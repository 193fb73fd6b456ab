"""Whether a value that PHP sent has the structure that its reader relies on."""

from types import UnionType
from typing import Any


class Either:
    def __init__(self, *shapes: object) -> None:
        self.shapes = shapes


def has_shape(value: Any, shape: Any) -> bool:
    """A shape is a type, `[shape]` for a list of any length, a tuple for a list of just those
    members, a dict for at least those members, an `Either`, or a function that must accept it.
    """
    if isinstance(shape, type | UnionType):
        return isinstance(value, shape)
    if isinstance(shape, Either):
        return any(has_shape(value, each) for each in shape.shapes)
    if isinstance(shape, list):
        return isinstance(value, list) and all(has_shape(each, shape[0]) for each in value)
    if isinstance(shape, tuple):
        is_as_long = isinstance(value, list) and len(value) == len(shape)
        return is_as_long and all(map(has_shape, value, shape))
    if isinstance(shape, dict):
        has_names = isinstance(value, dict) and shape.keys() <= value.keys()
        return has_names and all(has_shape(value[name], shape[name]) for name in shape)
    try:
        return bool(shape(value))
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        return False
