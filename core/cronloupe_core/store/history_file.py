"""The SQLite file that holds the journal, the history and what was learnt about each site."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cronloupe_core.base.errors import StoreFailure
from cronloupe_core.store.home import folder

FORMAT_VERSION = 3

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
    content BLOB NOT NULL,
    automatic INTEGER NOT NULL DEFAULT 0,
    rest BLOB,
    is_watched INTEGER NOT NULL DEFAULT 0,
    note TEXT NOT NULL DEFAULT ''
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


_WAIT_SECONDS = 30
# Once that wait was in vain. Checks and alerts would otherwise stall at each use of the file.
_SHORT_WAIT_SECONDS = 0.5
_SHORT_WAIT_LASTS = 120

_counting = threading.Lock()


class _Shared:
    """Threads queue here. Left to SQLite, those that find the file busy sleep and poll."""

    lock = threading.RLock()
    users = 0
    found_locked = float("-inf")
    opened: tuple[Path, sqlite3.Connection] | None = None

    @classmethod
    def connection(cls, path: Path) -> sqlite3.Connection:
        if cls.opened:
            return cls.opened[1]
        if not path.exists():
            path.touch(mode=0o600)  # Arguments of events sometimes hold secrets.
        was_locked = time.monotonic() - cls.found_locked < _SHORT_WAIT_LASTS
        wait = _SHORT_WAIT_SECONDS if was_locked else _WAIT_SECONDS
        connection = sqlite3.connect(path, timeout=wait, check_same_thread=False)
        cls.opened = (path, connection)
        return connection

    @classmethod
    def close(cls) -> None:
        if cls.opened:
            (_, connection), cls.opened = cls.opened, None
            connection.close()


@contextmanager
def keeping_open() -> Iterator[None]:
    """Around many uses of the file: opening it takes far longer than a query."""
    with _counting:
        _Shared.users += 1
    try:
        yield
    finally:
        with _counting:
            _Shared.users -= 1
        if not _Shared.users:
            with _Shared.lock:
                if not _Shared.users:
                    _Shared.close()


@contextmanager
def history_file() -> Iterator[sqlite3.Connection]:
    """One transaction, committed at the end. Any thread may call."""
    with keeping_open(), _Shared.lock:
        path = _Shared.opened[0] if _Shared.opened else folder("data") / "history.sqlite"
        try:
            with _Shared.connection(path) as connection:
                version = _version(connection)
                if version > FORMAT_VERSION:
                    raise StoreFailure(
                        f"{path} is from a newer Cronloupe. Update this one to use it."
                    )
                if version == 0:
                    connection.executescript(_SCHEMA)
                elif version < FORMAT_VERSION:
                    _upgrade(connection)
                yield connection
        except (OSError, sqlite3.Error) as error:
            _Shared.close()
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                _Shared.found_locked = time.monotonic()
                raise StoreFailure(
                    f"Another program keeps the journal {path} locked. Close that program."
                ) from error
            raise StoreFailure(
                f"Cannot use the journal {path}: {error}. Free some disk space or check its "
                "rights; if the file is damaged, move it away."
            ) from error


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _upgrade(connection: sqlite3.Connection) -> None:
    from cronloupe_core.store.history_migration import MIGRATIONS

    connection.execute("BEGIN IMMEDIATE")
    # The version is read again, because another copy of the program may have been first.
    for version in range(_version(connection), FORMAT_VERSION):
        MIGRATIONS[version](connection)
        connection.execute(f"PRAGMA user_version = {version + 1}")
    connection.commit()
