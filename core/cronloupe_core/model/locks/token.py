"""The token lock: an object with `token`, `acquired_at` and `expires_at`, serialized or as JSON."""

import json
import os

from cronloupe_core.base.errors import UnreadableData
from cronloupe_core.model.locks.lock import LockState, Verdict
from cronloupe_core.model.locks.times import by_expiry, read_time
from cronloupe_core.php.serialized import Value, dump, parse
from cronloupe_core.php.values import decode, decode_key, encode

FIELDS = frozenset(("token", "expires_at", "acquired_at"))
HOLD_PREFIX = "cronloupe"


def members(value: bytes) -> dict[str, object] | None:
    """None where the value is not an object or array."""
    try:
        content = json.loads(value) if _is_json(value) else decode(value)
    except (ValueError, RecursionError, UnreadableData):
        return None
    if isinstance(content, list):
        return {}
    return content if isinstance(content, dict) else None


def judge_token(value: bytes, now: float) -> Verdict:
    fields = members(value)
    if fields is None:
        is_number = value.isdigit() and value != b"0"
        if is_number or value.lower() in (b"yes", b"true") or read_time(value) is not None:
            return Verdict(LockState.UNKNOWN, "It holds a flag or a number instead of a token.")
        return Verdict(LockState.STALE, "Its value is malformed, so no worker can own it.")
    if fields and not FIELDS & fields.keys():
        return Verdict(LockState.UNKNOWN, "It holds neither a token nor an expiry.")
    taken, expiry = _time(fields.get("acquired_at")), fields.get("expires_at")
    if (expires := _time(expiry)) is not None:
        return by_expiry(taken, expires, now)
    if expiry and any(character.isdigit() for character in str(expiry)):
        return Verdict(LockState.UNKNOWN, "Its expiry is not a Unix time.", taken)
    return Verdict(LockState.STALE, "It is malformed: it has no expiry.", taken)


def token_of(value: bytes) -> str:
    return str((members(value) or {}).get("token") or "")


def new_token_lock(now: float, expires: float, like: bytes = b"") -> bytes:
    """A lock of our own, in the format of the value that it replaces."""
    token = (HOLD_PREFIX + os.urandom(16).hex())[:32]
    fields = {"token": token, "expires_at": int(expires), "acquired_at": int(now)}
    if _is_json(like):
        return _compact(fields)
    array = encode(fields)
    return array if like.startswith(b"a:") else b'O:8:"stdClass"' + array[1:]


def with_expiry(value: bytes, expires: float) -> bytes:
    """The same lock, so that its worker still knows it, ending at another time."""
    if _is_json(value):
        return _compact({**json.loads(value), "expires_at": int(expires)})
    root = parse(value)
    root.members = [
        (key, Value(encode(int(expires))) if decode_key(key) == "expires_at" else member)
        for key, member in root.members or ()
    ]
    return dump(root)


def _time(field: object) -> float | None:
    return None if field is None else read_time(str(field).encode(errors="replace"))


def _is_json(value: bytes) -> bool:
    return value.lstrip().startswith(b"{")


def _compact(fields: object) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode()
