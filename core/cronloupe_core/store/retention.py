"""How much history is kept."""

import sqlite3
import time
from contextlib import suppress

from cronloupe_core.base.errors import InvalidInput, StoreFailure
from cronloupe_core.store.history_file import history_file
from cronloupe_core.store.notes import SiteNotes

DEFAULT_DAYS = 90
MAX_DAYS = 3650
# For each site, whatever their age.
MOST_ROWS = {"changes": 10_000, "runs": 50_000, "watches": 10_000, "vanished": 1_000}

_SETTINGS = SiteNotes("")


def kept_days() -> int:
    return int(_SETTINGS.get("kept-days", DEFAULT_DAYS))


def keep_days(days: str) -> None:
    if not (days.strip().isdecimal() and len(days) < 9 and 1 <= int(days) <= MAX_DAYS):
        raise InvalidInput(f"Give the days to keep history as a whole number from 1 to {MAX_DAYS}.")
    _SETTINGS.set("kept-days", int(days))


def prune(site: str) -> None:
    """Drop what is too old, of every site, and what is too much of this one."""
    oldest = time.time() - kept_days() * 86400
    with history_file() as file:
        for table in (*MOST_ROWS, "sightings"):
            file.execute(f"DELETE FROM {table} WHERE time < ?", (oldest,))
        for table, most in MOST_ROWS.items():
            _keep_newest(file, table, site, most)


def _keep_newest(file: sqlite3.Connection, table: str, site: str, most: int) -> None:
    newest_first = f"SELECT rowid FROM {table} WHERE site = ? ORDER BY rowid DESC"
    file.execute(
        f"DELETE FROM {table} WHERE rowid IN ({newest_first} LIMIT -1 OFFSET ?)", (site, most)
    )


def prune_if_due(site: str) -> None:
    """Once an hour."""
    notes, hour = SiteNotes(site), int(time.time() // 3600)
    if notes.get("pruned", None) != hour:
        prune(site)
        notes.set("pruned", hour)


def expire_if_due() -> None:
    """Drop what is too old, where nothing new is being stored. A failure can wait."""
    with suppress(StoreFailure):
        prune_if_due("")
