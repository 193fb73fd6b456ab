"""Action Scheduler's tables for the sample shop."""

import sqlite3
from typing import Any

from cronloupe_core.model.queue.schedule import ONE_OFF

_TABLES = {
    "actions": """action_id INTEGER PRIMARY KEY AUTOINCREMENT, hook TEXT, status TEXT,
        scheduled_date_gmt TEXT, scheduled_date_local TEXT, args TEXT, schedule TEXT,
        group_id INTEGER, attempts INTEGER, last_attempt_gmt TEXT,
        claim_id INTEGER DEFAULT 0, priority INTEGER DEFAULT 10""",
    "claims": "claim_id INTEGER PRIMARY KEY, date_created_gmt TEXT",
    "groups": "group_id INTEGER PRIMARY KEY, slug TEXT",
    "logs": """log_id INTEGER PRIMARY KEY AUTOINCREMENT, action_id INTEGER, message TEXT,
        log_date_gmt TEXT, log_date_local TEXT""",
}
_EVERY = 'O:32:"ActionScheduler_IntervalSchedule":1:{s:13:"\0*\0recurrence";i:%d;}'
_ADD_ACTION = """INSERT INTO wp_actionscheduler_actions
    (hook, status, scheduled_date_gmt, args, schedule, group_id, attempts, last_attempt_gmt)
    VALUES (?, ?, datetime(?, 'unixepoch'), ?, ?, ?, ?, datetime(?, 'unixepoch'))"""
_ADD_LOG = """INSERT INTO wp_actionscheduler_logs (action_id, message, log_date_gmt)
    VALUES (?, ?, datetime(?, 'unixepoch'))"""


def add_demo_queue(database: sqlite3.Connection, lines: list[Any], now: int) -> None:
    for name, columns in _TABLES.items():
        database.execute(f"DROP TABLE IF EXISTS wp_actionscheduler_{name}")
        database.execute(f"CREATE TABLE wp_actionscheduler_{name} ({columns})")
    groups = list(dict.fromkeys(line[1] for line in lines))
    database.executemany(
        "INSERT INTO wp_actionscheduler_groups VALUES (?, ?)", enumerate(groups, 1)
    )
    runs = sorted(
        (now + 60 * (first + step * turn), hook, group, status, every, args, ending)
        for hook, group, status, first, number, step, every, args, ending in lines
        for turn in range(number)
    )
    for number, (due, hook, group, status, every, args, ending) in enumerate(runs, 1):
        has_run = status in ("complete", "failed")
        schedule = _EVERY % every if every else ONE_OFF
        facts = (hook, status, due, args.replace("#", str(10_000 + number)), schedule)
        attempt = (has_run, due + 4 if has_run else None)
        database.execute(_ADD_ACTION, (*facts, groups.index(group) + 1, *attempt))
        database.execute(_ADD_LOG, (number, "action created", min(due, now) - 300))
        if ending:
            database.execute(_ADD_LOG, (number, ending, due + 4))
