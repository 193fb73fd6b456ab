"""A week in the record of a sample site that has the companion."""

import json
import random
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

from cronloupe_core.access.companion.package import shipped_version
from cronloupe_core.access.companion.run_rows import RUN_COLUMNS, run_of
from cronloupe_core.base.text import duration
from cronloupe_core.model.companion.status import CODE_OPTION
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.history.days import JobDay, summarised
from cronloupe_core.model.settings import COMPANION_OPTION, NOTED_OPTION

_WEEK = 7 * 86400
# Visitors start cron, and there are not enough of them for a job that is due every minute.
_BETWEEN_VISITS = 600
_MEGABYTES = 256
_MENDED_AFTER = 40 * 60
_SCHEMA = (
    "DROP TABLE IF EXISTS wp_cronloupe_runs",
    """CREATE TABLE wp_cronloupe_runs (
        id INTEGER PRIMARY KEY, blog_id DEFAULT 1, kind DEFAULT 'job', started, due, hook, sig,
        plugin, started_by DEFAULT 'visit', result, seconds, peak_memory, queries, query_seconds,
        requests, request_seconds, warnings DEFAULT 0, cron_lock DEFAULT '',
        process_lock DEFAULT '', details
    )""",
    "DROP TABLE IF EXISTS wp_cronloupe_days",
    f"CREATE TABLE wp_cronloupe_days (blog_id DEFAULT 1, {', '.join(JobDay._fields)})",
    "CREATE INDEX wp_cronloupe_runs__hook ON wp_cronloupe_runs (blog_id, hook)",
    "CREATE INDEX wp_cronloupe_runs__event ON wp_cronloupe_runs (blog_id, sig, hook)",
    "CREATE INDEX wp_cronloupe_runs__kind ON wp_cronloupe_runs (blog_id, kind, started_by)",
)
_INSERT = """INSERT INTO wp_cronloupe_runs (started, due, hook, sig, plugin, details, result,
    seconds, peak_memory, queries, query_seconds, requests, request_seconds)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""


def add_demo_runs(
    database: sqlite3.Connection, events: Sequence[Event], jobs: dict[str, Any], now: int
) -> None:
    for statement in _SCHEMA:
        database.execute(statement)
    rows = (row for e in events if e.interval for row in _runs(e, jobs.get(e.hook, {}), now))
    database.executemany(_INSERT, sorted(rows, key=lambda row: row[0]))
    texts = ", ".join(f"CAST({name} AS TEXT)" for name in RUN_COLUMNS)
    days = summarised(map(run_of, database.execute(f"SELECT {texts} FROM wp_cronloupe_runs")))
    marks = ", ?" * len(JobDay._fields)
    database.executemany(f"INSERT INTO wp_cronloupe_days VALUES (1{marks})", days)
    options = {
        COMPANION_OPTION: {"version": shipped_version(), "must_use": True, "summarised": True},
        NOTED_OPTION: {"time": now, "digest": str(now), "plugins": []},
        CODE_OPTION: _notes(events, jobs),
    }
    database.executemany(
        "INSERT INTO wp_options (option_name, option_value, autoload) VALUES (?, ?, 'no')",
        [(name, json.dumps(value)) for name, value in options.items()],
    )


def _notes(events: Sequence[Event], jobs: dict[str, Any]) -> dict[str, Any]:
    hooks = sorted({event.hook for event in events})
    callback = {"priority": 10, "file": "", "line": 0, "exists": True}
    schedules = {e.schedule: e.interval for e in events if e.schedule and e.interval}
    return {
        "asked": hooks,
        "hooked": [*hooks, "shop_send_order_to_warehouse"],  # The queue's failing action.
        "callbacks": [
            {"hook": hook, "name": f"{hook}()", "owner": _plugin(jobs.get(hook, {})), **callback}
            for hook in hooks
        ],
        "schedules": [
            (name, f"Every {duration(every)}", every) for name, every in schedules.items()
        ],
        "stored_schedules": [],
        "cron_disabled": False,
        "alternate_cron": False,
        "lock_timeout": 60,
        "wordpress_version": "6.8",
        "php_version": "8.3",
        "scheduler": "wp-cron",
    }


def _plugin(job: dict[str, Any]) -> str:
    return str(job.get("plugin", "WordPress"))


def _runs(event: Event, job: dict[str, Any], now: int) -> Iterator[tuple[Any, ...]]:
    assert event.interval
    chance, step = random.Random(event.hook + event.sig), max(event.interval, _BETWEEN_VISITS)
    plugin = _plugin(job)
    times = [t for t in range(event.time - event.interval, now - _WEEK, -step) if t < now - 60]
    failed = times[: job.get("failures", 0)]
    for due in times[job["mended"] :][:1] if "mended" in job else ():
        failed.append(due)
        times.append(due + _MENDED_AFTER)
    for due in times:
        size = chance.uniform(0.8, 1.25) * job.get("growth", 1) ** (1 - (now - due) / _WEEK)
        seconds, queries = job.get("seconds", 0.04) * size, int(job.get("queries", 6) * size)
        memory = int(min(38 + job.get("megabytes", 2) * size, _MEGABYTES - 9) * 2**20)
        host = job.get("host")
        details: dict[str, Any] = {"interval": event.interval, "sapi": "fpm-fcgi"}
        if host:
            status = job.get("status", 200) if due in failed else 200
            answer = {"host": host, "method": "GET", "seconds": seconds / 2, "status": status}
            details["requests"] = [answer]
        result = job["result"] if due in failed else "ok"
        if result != "ok" and "error" in job:
            details["error"] = job["error"]
        if result == "memory":
            memory = _MEGABYTES * 2**20
        usage: tuple[Any, ...] = (
            result,
            seconds,
            memory,
            queries,
            seconds / 3,
            int(bool(host)),
            seconds / 2,
        )
        if result == "killed":
            details, usage = {"interval": event.interval}, (result, *[None] * (len(usage) - 1))
        stored = quote(json.dumps(details), safe=' "{}[]:,/')
        yield due + chance.uniform(1, 50), due, event.hook, event.sig, plugin, stored, *usage
