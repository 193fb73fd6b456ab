"""How much history is kept. No single reading of a clock can erase it."""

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

_DAY = 86400
_SETTINGS = SiteNotes("")


def kept_days() -> int:
    return int(_SETTINGS.get("kept-days", DEFAULT_DAYS))


def keep_days(days: str) -> None:
    if not (days.strip().isdecimal() and len(days) < 9 and 1 <= int(days) <= MAX_DAYS):
        raise InvalidInput(f"Give the days to keep history as a whole number from 1 to {MAX_DAYS}.")
    _SETTINGS.set("kept-days", int(days))


def prune(site: str) -> None:
    """Drop what is too old, of every site, and what is too much of this one."""
    with history_file() as file:
        oldest = _believed_time(file) - kept_days() * _DAY
        for table in (*MOST_ROWS, "sightings"):
            _drop_older(file, table, oldest)
        for table, most in MOST_ROWS.items():
            _keep_newest(file, table, site, most)


def _believed_time(file: sqlite3.Connection) -> float:
    """Follows this computer's clock, but by at most a day for each reading.

    After a jump, or a time in which the program was not used, it catches up at twice the speed.
    """
    now = time.time()
    if not (stored := _SETTINGS.get("believed time", None)):
        # The first reading has only the records to agree with. Their times are the servers'.
        tables = " UNION ALL ".join(f"SELECT max(time) AS time FROM {name}" for name in MOST_ROWS)
        stored = (file.execute(f"SELECT max(time) FROM ({tables})").fetchone()[0] or now, now)
    believed, last_reading = stored
    step = min(2 * abs(now - last_reading), _DAY)
    believed = min(max(now, believed - step), believed + step)
    _SETTINGS.set("believed time", (believed, now))
    return min(believed, now)


def _drop_older(file: sqlite3.Connection, table: str, oldest: float) -> None:
    """A row that was stored after a young one has a wrong date, and waits for that one to go."""
    sites = file.execute(f"SELECT DISTINCT site FROM {table} WHERE time < ?", (oldest,)).fetchall()
    for (site,) in sites:
        first_young = f"SELECT min(rowid) FROM {table} WHERE site = :site AND time >= :oldest"
        file.execute(
            f"DELETE FROM {table} WHERE site = :site AND time < :oldest"
            f" AND rowid <= coalesce(({first_young}), rowid)",
            {"site": site, "oldest": oldest},
        )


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
