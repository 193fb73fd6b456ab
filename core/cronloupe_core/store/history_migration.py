"""Brings a history file of format 1 up to date."""

import sqlite3
from collections import defaultdict
from contextlib import suppress

from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.site_key import by_host_only, database_location

_OF_LOCATION = "(site = :old OR substr(site, 1, length(:old) + 1) = :old || '/')"
_NEW_KEY = ":new || substr(site, length(:old) + 1)"


def migrate_from_1(file: sqlite3.Connection) -> None:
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


def _saved_ssh_routes() -> dict[str, set[str]]:
    routes = defaultdict(set)
    with suppress(CronloupeError):
        for location in map(database_location, ProfileStore().load()):
            if by_host_only(location) != location:
                routes[by_host_only(location)].add(location)
    return routes
