"""What the companion's replies must look like. Nothing of one is used before this check."""

from collections.abc import Mapping, Sequence
from types import NoneType
from typing import Any

from cronloupe_core.access.bridge.frames import Frame
from cronloupe_core.model.site_code import site_code_of
from cronloupe_core.php.shapes import Either, has_shape

_CELL = str | None
_FIGURE = Either(NoneType, lambda cell: abs(float(cell)) < 1e20)
_NUMBER = Either(lambda cell: isinstance(cell, str) and abs(int(cell)) < 1e20)
_WHOLE = Either(NoneType, _NUMBER)
_SECONDS = Either(lambda value: 0 <= value < 1e11)
_MAYBE_SECONDS = Either(NoneType, _SECONDS)
_OPTIONS = [(str, str, str)]
_CRON = Either(bool | str | None, {"packed": str}, {"size": int})
_COLUMNS = [(str, str, str, str, _CELL, str)]
_PHP_ERROR = {"kind": str, "message": str, "file": str, "line": int}
_CAUSE = Either(NoneType, _PHP_ERROR)
_REFUSAL = {"reason": str, "detail": Either(str, [str])}
_SITE = {"prefix": str, "database": str, "network": Either(NoneType, (str, int, int))}
_ROWS = {"tables": [str], "options": _OPTIONS, "sitemeta": _OPTIONS, "cron": _CRON}
_SERVER = {"greeted_as": int, "has_one_server": bool, "variables": [(str, _CELL)]}
_PROCESS = "id is_here may_be_here is_own_user is_login is_app idle busy is_blocked"
_LOOK = [dict.fromkeys([*_PROCESS.split(), "own_id", "wait_timeout", "is_replica"], _WHOLE)]
_LOOKS = Either((_LOOK,), (_LOOK, _LOOK))
_PROCESSES = {"looks": _LOOKS, "status": [(str, str.isdecimal)], "created": _FIGURE}
# By command. One that answers only yes or no needs no entry.
_VALUES: dict[str, object] = {
    "fetch": Either(bool, {"digest": lambda text: int(text, 16) + 1, **_SITE, **_ROWS}),
    "read_options": _OPTIONS,
    "read_cron": _CRON,
    "connections": Either(NoneType, _SERVER | _PROCESSES),
    "columns": _COLUMNS,
    "storage": Either(NoneType, (_COLUMNS, int, int, int)),
    "cached_row": (str, _CELL),
    "blogs": [(int, int, str, str, [str], bool)],
    "inspect": lambda code: site_code_of(code) and has_shape(code["asked"], [str]),
    "spawn": {"status": int | None, "error": str, "location": str, "is_page": bool},
    "cache_keys": (Either(NoneType, [(str, str)]), int),
    "purge": int,
    "batch_names": [str],
    "used_locks": [str],
}
# These commands answer each member of their first argument.
_EACH = {"sign": str, "verify": bool, "cache_get": _CELL, "cache_expiries": _MAYBE_SECONDS}
_ENDING = Either(("returned", "exited", "failed").__contains__)
_USAGE = {"seconds": _SECONDS, "peak_memory": int | None}
_FRAMES: dict[str, object] = {
    "death": {"cause": _CAUSE},
    "warning": _PHP_ERROR,
    "ended": {"ending": _ENDING, "cause": _CAUSE, "details": dict, "log": [str], **_USAGE},
}


def is_well_formed(frame: Frame, sent: Mapping[str, Any]) -> bool:
    if frame["type"] != "answer":
        return isinstance(frame["type"], str) and has_shape(frame, _FRAMES.get(frame["type"], dict))
    results = tuple(_result(name, args) for name, _, args, _ in sent.get("commands", ()))
    value = results if "commands" in sent else _result("run", ())
    return has_shape(frame, {"now": _SECONDS, "has_cache": bool, "value": value})


def _result(command: str, arguments: Sequence[Any]) -> Either:
    value = _VALUES.get(command, object)
    if command == "rows":
        value = _rows(arguments[1], arguments[3])
    elif command == "change_rows":
        value = [(lambda at: isinstance(at, int) and 0 <= at < len(arguments[0]), str)]
    elif command in _EACH:
        each = (_EACH[command],) * len(arguments[0])
        value = Either(each, NoneType) if command == "cache_expiries" else each
    seals = Either([str], lambda seals: has_shape(list(seals.values()), [str]))
    return Either(_REFUSAL, {"value": value, "seals": seals})


def _rows(fields: Sequence[Any], group: Sequence[str]) -> object:
    """A field is a column's name, or starts with the kind of figure that it is."""
    cells = {"count": str.isdecimal, "sum": _FIGURE, "claim_id": _WHOLE, "group_id": _WHOLE}
    cells |= dict.fromkeys(("id", "ID", "action_id", "log_id"), _NUMBER)
    kinds = [field if isinstance(field, str) else field[0] for field in fields]
    row = tuple(cells.get(kind, _CELL) for kind in kinds)
    return (row,) if not group and {"count", "sum", "min", "max"} & set(kinds) else [row]
