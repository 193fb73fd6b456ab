"""Reads members of the JSON that a site stores. A member of the wrong type counts as missing."""

from collections.abc import Mapping
from typing import Any

LATEST_TIME = 2**35


def members(parent: Mapping[str, Any], name: str) -> dict[str, Any]:
    found = parent.get(name)
    return found if isinstance(found, dict) else {}


def entries(parent: Mapping[str, Any], name: str) -> dict[str, dict[str, Any]]:
    """Returns those members of an object that are objects themselves."""
    return {key: each for key, each in members(parent, name).items() if isinstance(each, dict)}


def items(parent: Mapping[str, Any], name: str) -> list[Any]:
    found = parent.get(name)
    return found if isinstance(found, list) else []


def seconds(parent: Mapping[str, Any], name: str) -> int:
    """Returns a time or a length of time, or 0."""
    found = parent.get(name)
    return int(found) if isinstance(found, int | float) and 0 < found < LATEST_TIME else 0


def from_hex(parent: Mapping[str, Any], name: str) -> str:
    try:
        return bytes.fromhex(parent[name]).decode()
    except (KeyError, TypeError, ValueError):
        return ""
