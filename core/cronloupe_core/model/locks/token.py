"""The token lock: an object with `token`, `acquired_at` and `expires_at`, serialized or as JSON."""

import json
import os

from cronloupe_core.base.errors import UnreadableData
from cronloupe_core.model.locks.lock import LockState, LockVerdict
from cronloupe_core.model.locks.times import by_expiry, read_time
from cronloupe_core.php.serialized import Value, dump, parse
from cronloupe_core.php.values import decode, decode_key, encode

FIELDS = frozenset(("token", "expires_at", "acquired_at"))
HOLD_PREFIX = "cronloupe"
# A SHA-256 in hex. The signed tokens of an API are longer.
_MAX_TOKEN_LENGTH = 64


def _members(value: bytes) -> dict[str, object]:
    """Returns an empty dict if the value has no named members."""
    try:
        content = json.loads(value) if _is_json(value) else decode(value)
    except (ValueError, RecursionError, UnreadableData):
        return {}
    return content if isinstance(content, dict) else {}


def is_token_lock(value: bytes) -> bool:
    """All three members: an API's credentials have a token and an expiry too."""
    fields = _members(value)
    return fields.keys() == FIELDS and _has_nothing_foreign(fields)


def _has_nothing_foreign(fields: dict[str, object]) -> bool:
    token, taken = fields.get("token"), fields.get("acquired_at", 0)
    return (
        fields.keys() <= FIELDS
        and isinstance(token, str)
        and 0 < len(token) <= _MAX_TOKEN_LENGTH
        and (isinstance(taken, int | float) or _time(taken) is not None)
    )


def is_credential(value: bytes) -> bool:
    """A token beside members of other kinds, and no time at which it was taken as a lock."""
    names = _members(value).keys()
    has_token = any("token" in str(name) for name in names)
    return has_token and "acquired_at" not in names and not names <= FIELDS


def judge_token(value: bytes, now: float, exact: bool) -> LockVerdict:
    fields = _members(value)
    if not (_has_nothing_foreign(fields) if exact else "token" in fields):
        reason = "It is named as a job lock, but holds something else. It may be a setting."
        return LockVerdict(LockState.UNKNOWN, reason)
    taken, expires = _time(fields.get("acquired_at")), _time(fields.get("expires_at"))
    if expires is None:
        return LockVerdict(LockState.UNKNOWN, "It has no expiry that can be read.", taken)
    return by_expiry(taken, expires, now)


def token_of(value: bytes) -> str:
    return str(_members(value).get("token") or "")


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
