"""Brings a history file of an earlier format up to date."""

import json
import sqlite3
from collections import defaultdict
from contextlib import suppress

from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.model.history.journal_entry import OVERWRITTEN_STATES, EntryState
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.site_key import by_host_only, database_location

_OF_LOCATION = "(site = :old OR substr(site, 1, length(:old) + 1) = :old || '/')"
_NEW_KEY = ":new || substr(site, length(:old) + 1)"


def _from_1(file: sqlite3.Connection) -> None:
    file.execute("ALTER TABLE changes ADD COLUMN automatic INTEGER NOT NULL DEFAULT 0")
    file.execute("ALTER TABLE changes ADD COLUMN rest BLOB")
    # Format 1 cleared `undoable` for runs, purges, a hold's renewals and every refused undo.
    file.execute(
        "UPDATE changes SET automatic = 1 WHERE NOT undoable AND (summary GLOB 'Run *'"
        " OR summary GLOB 'Undo: Run *' OR summary GLOB 'Extend lock *')"
    )
    file.execute("UPDATE changes SET undoable = 1 WHERE NOT (automatic OR summary GLOB 'Purge *')")
    for old, routes in _saved_ssh_routes().items():
        for new in routes:
            file.execute(
                f"REPLACE INTO notes SELECT {_NEW_KEY}, name, value FROM notes"
                f" WHERE {_OF_LOCATION}",
                {"old": old, "new": new},
            )
        # What could be either of two sites' keeps its old key, under which both list it.
        if len(routes) == 1:
            for table in ("changes", "runs", "watches", "vanished", "sightings"):
                file.execute(
                    f"UPDATE {table} SET site = {_NEW_KEY} WHERE {_OF_LOCATION}",
                    {"old": old, "new": min(routes)},
                )


def _from_2(file: sqlite3.Connection) -> None:
    file.execute("ALTER TABLE changes ADD COLUMN is_watched INTEGER NOT NULL DEFAULT 0")
    file.execute("ALTER TABLE changes ADD COLUMN note TEXT NOT NULL DEFAULT ''")
    for number, state, stored in file.execute("SELECT id, state, watch FROM changes").fetchall():
        watch = {name: json.loads(stored).get(name, 0) for name in ("writer", "rounds")}
        # Only a change to the cron row could have one of these states.
        is_watched = state in (EntryState.UNCONFIRMED, *OVERWRITTEN_STATES)
        file.execute(
            "UPDATE changes SET watch = ?, is_watched = ? WHERE id = ?",
            (json.dumps(watch), is_watched, number),
        )
    # Format 2 took any client that had used our login for WordPress.
    file.execute("DELETE FROM notes WHERE name GLOB 'wordpress logs in as *'")


# By the format that each one upgrades.
MIGRATIONS = {1: _from_1, 2: _from_2}


def _saved_ssh_routes() -> dict[str, set[str]]:
    routes = defaultdict(set)
    with suppress(CronloupeError):
        for location in map(database_location, ProfileStore().load()):
            if by_host_only(location) != location:
                routes[by_host_only(location)].add(location)
    return routes
