"""A site's PHP error logs. Only excerpts that may concern cron leave the server."""

from collections.abc import Mapping, Sequence
from typing import Any

from cronloupe_core.access.bridge.script import Bridge, Load
from cronloupe_core.model.health.error_log import NEEDLES, CallbackLines, LogEnd, LogReading

_LIMITS = {"most_bytes": 16 << 20, "most_excerpts": 150, "excerpt_bytes": 12_000}


def read_logs(
    bridge: Bridge, named: str, cursors: Mapping[str, Any], files: Sequence[str]
) -> LogReading:
    """`named` is a log that is known of. `files` are those whose last change is wanted."""
    data = {"named": named, "cursors": cursors, "files": files, "needles": NEEDLES, **_LIMITS}
    answer = bridge.call("error_log", data, Load.CACHE)
    return LogReading(
        [LogEnd(**fields) for fields in answer["logs"]],
        tuple(root.replace("\\", "/") + "/" for root in answer["roots"]),
        answer["zone"],
        dict(zip(files, answer["changed"], strict=True)),
    )


def log_between(bridge: Bridge, since: float, until: float) -> list[str] | None:
    """Returns the entries of the site's own logs from that time, or None if it has no such log."""
    data = {"since": int(since), "until": int(until) + 1}
    entries: list[str] | None = bridge.call("error_log", data, Load.READ_ONLY)["entries"]
    return entries


def callbacks_in(
    bridge: Bridge, files: Sequence[str]
) -> tuple[list[CallbackLines], dict[str, int]]:
    """Also when each of the files was last changed."""
    answer = bridge.call("callbacks", files, Load.READ_ONLY)
    callbacks = [CallbackLines(*fields) for fields in answer["callbacks"]]
    return callbacks, dict(zip(files, answer["changed"], strict=True))
