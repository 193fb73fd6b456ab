"""What PHP noted while a job ran: its error, its warnings and its outside requests.

The companion's record and a run from here report these in the same shape. A site wrote them, so
any part may be missing or of the wrong type.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from cronloupe_core.base.text import printable, some
from cronloupe_core.model.companion.status import json_object
from cronloupe_core.model.companion.stored import items, members
from cronloupe_core.model.cron.masking import masked_text

_MOST_CHARS = 4000
_MOST_ITEMS = 100
_Fields = Mapping[str, Any]


@dataclass(frozen=True)
class PhpError:
    kind: str  # "Notice", "Deprecated", "Warning", "Fatal error", "wp_die", or a WP_Error's code.
    message: str
    file: str = ""
    line: int = 0
    plugin: str = ""  # Whose code it was. Several are joined by "or" where that is not certain.
    trace: tuple[str, ...] = ()  # The calls that led to it, innermost first, without arguments.

    @classmethod
    def of(cls, fields: _Fields, args: bytes = b"") -> "PhpError":
        """`args` are those of the job that raised it, whose secrets are masked too."""
        suspects = " or ".join(printable(str(name)) for name in items(fields, "suspects")[:5])
        return cls(
            _text(fields, "kind"),
            masked_text(str(fields.get("message", ""))[:_MOST_CHARS], args),
            _text(fields, "file"),
            _whole(fields, "line") or 0,
            _text(fields, "plugin") or suspects,
            tuple(map(_call_text, _objects(fields, "trace"))),
        )

    @property
    def text(self) -> str:
        place = f" in {self.file} on line {self.line}" if self.file else ""
        return printable(f"{self.message}{place}")

    def __str__(self) -> str:
        return f"{self.kind}: {self.text}"


@dataclass(frozen=True)
class OutsideRequest:
    """The requests of one run that had the same host, method and outcome."""

    host: str
    method: str = ""
    count: int = 1
    seconds: float = 0
    status: int = 0  # 0 if no answer came, or if its outcome was not noted.
    error: str = ""
    is_blocked: bool = False  # The site refused it on purpose.
    is_sent: bool = False  # The job did not wait for an answer.

    @property
    def has_failed(self) -> bool:
        return bool(self.error) or self.status >= 400

    @property
    def outcome(self) -> str:
        if self.is_blocked:
            return "blocked by the site"
        if self.is_sent:
            return "sent without waiting"
        return self.error or (f"HTTP {self.status}" if self.status else "outcome unknown")


class Reset(NamedTuple):
    """Code has cleared an event and added it again while WordPress loaded."""

    hook: str
    old: int  # 0 if it had no event, and a filter kept WordPress from adding one.
    new: int
    ahead: int  # Seconds from then until the new time.


def resets_of(fields: _Fields) -> tuple[Reset, ...]:
    return tuple(
        Reset(_text(each, "hook"), *(_whole(each, name) or 0 for name in ("old", "new", "ahead")))
        for each in _objects(fields, "resets")
    )


@dataclass(frozen=True)
class RunDetails:
    error: PhpError | None = None
    warnings: tuple[PhpError, ...] = ()  # The first few that differ.
    outside_requests: tuple[OutsideRequest, ...] = ()
    all_requests_failed: bool = False  # Blocked requests and unawaited ones count for neither.
    waiting_for: str = ""  # The host of the request that it is in, or was in when it was killed.
    waiting_since: float = 0
    connection: int = 0  # The id of its database connection, while it runs.
    interval: int | None = None  # None for a one-off, and 0 for a cron expression.
    no_callback: bool = False
    action_id: int = 0
    sapi: str = ""  # PHP's name for how it was started, such as "cli" or "fpm-fcgi".
    memory_limit: int | None = None  # In bytes. -1 means no limit.
    time_limit: int | None = None  # In seconds. 0 means no limit.
    # The rest describe a start of cron.
    jobs: int | None = None
    reached: bool | None = None  # Whether WordPress loaded and got as far as the jobs.
    during: str = ""  # The hook that was firing when it ended.
    resets: tuple[Reset, ...] = ()

    @property
    def request_failure(self) -> str:
        """Says how its requests failed, if all of them did."""
        if not self.all_requests_failed:
            return ""
        failed = [
            f"{each.host}: {each.outcome}" for each in self.outside_requests if each.has_failed
        ]
        return f"Every outside request failed ({some(failed, 2)})."

    @property
    def error_plugin(self) -> str:
        return self.error.plugin if self.error else ""


def details_of(fields: _Fields, args: bytes = b"") -> RunDetails:
    error, waiting, reached = fields.get("error"), members(fields, "waiting"), fields.get("reached")
    requests = [_request(each, args) for each in _objects(fields, "requests")]
    return RunDetails(
        error=PhpError.of(error, args) if isinstance(error, dict) else None,
        warnings=tuple(PhpError.of(each, args) for each in _objects(fields, "warnings")),
        outside_requests=tuple(requests or _requests_of_version_1(members(fields, "hosts"))),
        all_requests_failed=fields.get("all_requests_failed") is True,
        waiting_for=_text(waiting, "host"),
        waiting_since=_number(waiting, "since") or 0,
        connection=_whole(fields, "connection") or 0,
        interval=_whole(fields, "interval"),
        no_callback=fields.get("no_callback") is True,
        action_id=_whole(fields, "action_id") or 0,
        sapi=_text(fields, "sapi"),
        memory_limit=_whole(fields, "memory_limit"),
        time_limit=_whole(fields, "time_limit"),
        jobs=_whole(fields, "jobs"),
        reached=reached if isinstance(reached, bool) else None,
        during=_text(fields, "during"),
        resets=resets_of(fields),
    )


@lru_cache(maxsize=4096)
def stored_details(stored: str) -> RunDetails:
    """Decodes the record's column `details`. Most runs of a job have the same text there."""
    return details_of(json_object(unquote(stored)))


def _request(fields: _Fields, args: bytes) -> OutsideRequest:
    return OutsideRequest(
        _text(fields, "host"),
        _text(fields, "method"),
        _whole(fields, "count") or 1,
        _number(fields, "seconds") or 0,
        _whole(fields, "status") or 0,
        printable(masked_text(str(fields.get("error") or "")[:_MOST_CHARS], args)),
        fields.get("blocked") is True,
        fields.get("sent") is True,
    )


def _requests_of_version_1(hosts: _Fields) -> list[OutsideRequest]:
    """Companion 1.0.0 noted only each host's number of requests and their seconds."""
    return [
        _request({"host": host, "count": figures[0], "seconds": figures[1]}, b"")
        for host, figures in [*hosts.items()][:_MOST_ITEMS]
        if isinstance(figures, list) and len(figures) == 2
    ]


def _call_text(frame: _Fields) -> str:
    file = _text(frame, "file")
    return _text(frame, "call") + (f" at {file}:{_whole(frame, 'line') or 0}" if file else "")


def _text(fields: _Fields, name: str) -> str:
    value = fields.get(name)
    return printable(value[:_MOST_CHARS]) if isinstance(value, str) else ""


def _number(fields: _Fields, name: str) -> float | None:
    value = fields.get(name)
    return value if isinstance(value, int | float) and abs(value) < 2**63 else None


def _whole(fields: _Fields, name: str) -> int | None:
    return None if (number := _number(fields, name)) is None else int(number)


def _objects(fields: _Fields, name: str) -> list[_Fields]:
    return [each for each in items(fields, name)[:_MOST_ITEMS] if isinstance(each, dict)]
