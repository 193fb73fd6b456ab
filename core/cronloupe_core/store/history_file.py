"""The SQLite file that holds the journal, the history and what was learnt about each site."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from cronloupe_core.errors import StoreFailure
from cronloupe_core.store.home import folder

FORMAT_VERSION = 1

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    site TEXT NOT NULL,
    time REAL NOT NULL,
    who TEXT NOT NULL,
    summary TEXT NOT NULL,
    state TEXT NOT NULL,
    undoable INTEGER NOT NULL,
    undoes INTEGER,
    undone_by INTEGER,
    watch TEXT NOT NULL,
    content BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS changes_by_site ON changes (site, state);
CREATE TABLE IF NOT EXISTS notes (
    site TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (site, name)
);
CREATE TABLE IF NOT EXISTS runs (
    site TEXT NOT NULL,
    hook BLOB NOT NULL,
    sig BLOB NOT NULL,
    due INTEGER,
    earliest REAL NOT NULL,
    time REAL NOT NULL,
    state TEXT NOT NULL,
    seconds REAL,
    detail TEXT NOT NULL,
    UNIQUE (site, due, hook, sig)
);
CREATE INDEX IF NOT EXISTS runs_by_time ON runs (site, time);
CREATE TABLE IF NOT EXISTS watches (
    site TEXT NOT NULL,
    since REAL NOT NULL,
    time REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS watches_by_time ON watches (site, time);
CREATE TABLE IF NOT EXISTS vanished (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    site TEXT NOT NULL,
    since REAL NOT NULL,
    time REAL NOT NULL,
    summary TEXT NOT NULL,
    digest TEXT NOT NULL,
    events BLOB NOT NULL,
    UNIQUE (site, digest)
);
CREATE TABLE IF NOT EXISTS sightings (
    site TEXT PRIMARY KEY,
    time REAL NOT NULL,
    events BLOB NOT NULL
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@contextmanager
def history_file() -> Iterator[sqlite3.Connection]:
    """A connection of its own for each use, committed at the end, so any thread may call."""
    path = folder("data") / "history.sqlite"
    try:
        if not path.exists():
            path.touch(mode=0o600)  # Arguments of events sometimes hold secrets.
        with closing(sqlite3.connect(path, timeout=30)) as connection, connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise StoreFailure(f"{path} is from a newer Cronloupe. Update this one to use it.")
            if version == 0:
                connection.executescript(_SCHEMA)
            yield connection
    except (OSError, sqlite3.Error) as error:
        raise StoreFailure(
            f"Cannot use the journal {path}: {error}. Free some disk space or check its rights; "
            "if the file is damaged, move it away."
        ) from error
