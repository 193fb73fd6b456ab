"""Reads the companion's table. However many rows it has, only those that are wanted travel."""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

from sqlalchemy import (
    and_,
    case,
    column,
    false,
    func,
    literal_column,
    null,
    or_,
    select,
    table,
    text,
)

from cronloupe_core.access.database import Database
from cronloupe_core.access.install import Install
from cronloupe_core.base.text import to_bytes
from cronloupe_core.model.companion.costs import Cost
from cronloupe_core.model.companion.record import EARLIEST, GIVE_UP_SECONDS, LATEST
from cronloupe_core.model.companion.runs import (
    TRIGGER_LABELS,
    RecordedRun,
    RowKind,
    RunFilter,
    RunResult,
    Trigger,
)
from cronloupe_core.model.cron.event import Family

# In the order of RecordedRun's fields.
COLUMNS = (
    *("id", "kind", "hook", "sig", "plugin", "started_by", "due", "started", "result", "seconds"),
    *("peak_memory", "queries", "query_seconds", "requests", "request_seconds", "warnings"),
    *("cron_lock", "details"),
)
_STORED_RESULTS = {
    "ok": RunResult.RAN,
    "exception": RunResult.EXCEPTION,
    "fatal": RunResult.FATAL,
    "memory": RunResult.MEMORY,
    "timeout": RunResult.TIMEOUT,
    "exit": RunResult.EXIT,
    "reschedule": RunResult.NOT_RESCHEDULED,
    "unschedule": RunResult.NOT_UNSCHEDULED,
}
# SQLite takes 500 parts in a union.
MOST_HOOKS = 200
MOST_EVENTS = 120
_UNESCAPED = "".join(chr(code) for code in range(32, 127) if chr(code) not in "%'\\")
_LATEST_TIME = 2**35


class RunTable:
    def __init__(self, database: Database, install: Install) -> None:
        self._database, self._blog = database, install.blog_id
        self.name = f"{install.base_prefix}cronloupe_runs"
        self._table = table(self.name, *map(column, (*COLUMNS, "blog_id", "process_lock")))
        self._c = self._table.c
        self._is_ours = self._c.blog_id == self._blog

    def newest(self, chosen: RunFilter, limit: int | None) -> list[RecordedRun]:
        query = self._select().where(self._is_ours, *self._conditions(chosen))
        return self._runs(query.order_by(self._c.id.desc()).limit(limit))

    def with_id(self, number: int) -> RecordedRun | None:
        return next(
            iter(self._runs(self._select().where(self._is_ours, self._c.id == number))), None
        )

    def after(self, last_id: int, again: Collection[int], limit: int) -> list[RecordedRun]:
        wanted = or_(self._c.id > last_id, self._c.id.in_(again))
        # Adding nothing keeps the server to the primary key.
        is_ours = self._c.blog_id + literal_column("0") == self._blog
        return self._runs(self._select().where(wanted, is_ours).limit(limit))

    def recent(self, recurring: Sequence[Family]) -> list[RecordedRun]:
        """Each part comes straight from an index."""
        c, last = self._c, func.max(self._c.id)
        hooks = select(c.hook).where(self._is_ours).group_by(c.hook).order_by(last.desc())
        parts: list[tuple[str, dict[str, str], str]] = [
            (
                "kind",
                {"kind": RowKind.START.value, "started_by": each.value},
                f"DESC LIMIT {LATEST}",
            )
            for each in Trigger
        ]
        for (hook,) in self._database.rows(hooks.limit(MOST_HOOKS)):
            parts.append(("hook", {"hook": hook}, f"DESC LIMIT {LATEST}"))
        for hook, sig in recurring[:MOST_EVENTS]:
            event = {"sig": escaped(sig), "hook": escaped(hook)}
            parts += [
                ("event", event, f"DESC LIMIT {LATEST}"),
                ("event", event, f"LIMIT {EARLIEST}"),
            ]
        ids = self._union(parts).columns(column("id")).subquery("wanted")
        return self._runs(self._select().join_from(ids, self._table, ids.c.id == c.id))

    def first_time(self) -> float | None:
        query = select(self._c.started).order_by(self._c.id).limit(1)
        return next((_number(row[0]) for row in self._database.rows(query)), None)

    def costs(self, since: float) -> list[Cost]:
        c = self._c
        failed = func.sum(case((c.result != "ok", 1), else_=0))
        sums = (func.sum(c.seconds), func.max(c.seconds), func.sum(c.queries), func.sum(c.requests))
        query = (
            select(c.plugin, c.hook, func.count(), failed, *sums, func.max(c.peak_memory))
            # Adding nothing makes it one pass over the table, not a look-up for each row.
            .where(c.blog_id + literal_column("0") == self._blog)
            .where(c.kind == RowKind.JOB.value, c.started >= since)
            .group_by(c.plugin, c.hook)
        )
        rows = self._database.rows(query)
        return [cost_of(plugin, hook, map(_number, rest)) for plugin, hook, *rest in rows]

    def _union(self, parts: Sequence[tuple[str, dict[str, str], str]]) -> Any:
        """As text, since compiling hundreds of subqueries takes longer than running them."""
        name = "`{}`".format(self.name.replace("`", "``").replace(":", "\\:"))
        selects: list[str] = []
        values: dict[str, str] = {}
        for at, (index, equal, order) in enumerate(parts):
            hint = "" if self._database.is_sqlite else f" USE INDEX ({index})"
            tests = "".join(f" AND {key} = :{key}{at}" for key in equal)
            rows = f"SELECT id FROM {name}{hint} WHERE blog_id = {self._blog:d}{tests}"
            selects.append(f"SELECT id FROM ({rows} ORDER BY id {order}) AS part{at}")
            values |= {f"{key}{at}": value for key, value in equal.items()}
        return text(" UNION ".join(selects)).bindparams(**values)

    def _select(self) -> Any:
        c = self._c
        is_alive: Any = null()
        if not self._database.is_sqlite:
            is_watched = and_(c.result.is_(None), c.process_lock != "")
            is_alive = case((is_watched, func.is_used_lock(c.process_lock).is_not(None)))
        return select(*(c[name] for name in COLUMNS), is_alive)

    def _conditions(self, chosen: RunFilter) -> list[Any]:
        c = self._c
        is_start = c.kind == RowKind.START.value
        found: list[Any] = [is_start if chosen.starts else or_(~is_start, c.result != "ok")]
        if chosen.result:
            found.append(self._has_result(chosen.results))
        equal = ((c.hook, chosen.hook), (c.plugin, chosen.plugin), (c.started_by, chosen.trigger))
        found += [field == escaped(value) for field, value in equal if value]
        # Letters beyond ASCII are stored as bytes, whose case SQL cannot fold.
        for word in filter(str.isascii, chosen.words):
            needle = escaped(word).lower()
            texts = (c.hook, c.plugin, c.details)
            found.append(
                or_(
                    *(func.instr(func.lower(field), needle) > 0 for field in texts),
                    c.started_by.in_(triggers_called(word)),
                    self._has_result([result for result in RunResult if word in result]),
                )
            )
        return found

    def _has_result(self, results: Collection[RunResult]) -> Any:
        stored, has_no_end = stored_results(results)
        return or_(self._c.result.in_(stored), self._c.result.is_(None) if has_no_end else false())

    def _runs(self, query: Any) -> list[RecordedRun]:
        rows, now = self._database.rows(query), self._database.now()
        # A job may have ended between the reading of its row and the look at its lock.
        if gone := [row[0] for row in rows if row[-1] == 0][:1000]:
            again = self._database.rows(self._select().where(self._c.id.in_(gone)))
            settled = {row[0]: row for row in again}
            rows = [settled.get(row[0], row) for row in rows]
        return [run_of(row, now) for row in rows]


def stored_results(results: Collection[RunResult]) -> tuple[list[str], bool]:
    """Their stored names, and whether a row that has no result yet may be one of them."""
    stored = [name for name, result in _STORED_RESULTS.items() if result in results]
    return stored, any(each.is_open or each is RunResult.NEVER_FINISHED for each in results)


def triggers_called(word: str) -> list[str]:
    return [str(key) for key, label in TRIGGER_LABELS.items() if word in label.lower()]


def cost_of(plugin: object, hook: object, figures: Iterable[float | None]) -> Cost:
    runs, failures, seconds, longest, queries, requests, memory = (each or 0.0 for each in figures)
    usage = seconds, longest, int(queries), int(requests), int(memory)
    return Cost(unescaped(plugin), unescaped(hook), int(runs), int(failures), *usage)


def run_of(row: Sequence[Any], now: float) -> RecordedRun:
    number, kind, hook, sig, plugin, trigger, due, started, stored, *figures = row[:-3]
    cron_lock, details, is_alive = row[-3:]
    started = min(_number(started) or 0.0, _LATEST_TIME)
    if stored is not None:
        result = _STORED_RESULTS.get(stored, RunResult.UNKNOWN)
    elif is_alive is None:
        result = (
            RunResult.NO_END_YET if now - started < GIVE_UP_SECONDS else RunResult.NEVER_FINISHED
        )
    else:
        result = RunResult.RUNNING if is_alive else RunResult.NEVER_FINISHED
    seconds, memory, queries, query_seconds, requests, request_seconds, warnings = figures
    return RecordedRun(
        number,
        *(unescaped(kind), unescaped(hook), unescaped(sig), unescaped(plugin), unescaped(trigger)),
        min(_whole(due) or 0, _LATEST_TIME) or None,
        started,
        result,
        *(_number(seconds), _whole(memory), _whole(queries), _number(query_seconds)),
        *(_whole(requests), _number(request_seconds), _whole(warnings)),
        str(cron_lock or ""),
        str(details or ""),
    )


def _number(value: Any) -> float | None:
    """SQLite lets any column hold anything."""
    if value is None or isinstance(value, (str, bytes)) or not math.isfinite(value):
        return None
    return max(float(value), 0.0)


def _whole(value: Any) -> int | None:
    return value if type(value) is int and value >= 0 else None


@lru_cache(maxsize=2048)
def unescaped(stored: object) -> str:
    return unquote(str(stored or ""), errors="surrogateescape")


def escaped(value: str) -> str:
    """As the companion stores it."""
    return quote(to_bytes(value), safe=_UNESCAPED)[:255]
