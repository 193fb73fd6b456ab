"""Every change made from this computer, recorded before it is made."""

import getpass
import json
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from typing import Any

from cronloupe_core.base.errors import CronloupeError, StoreFailure, Unreachable
from cronloupe_core.base.text import printable
from cronloupe_core.model.history.journal_entry import (
    APPLIED_STATES,
    OPEN_STATES,
    EntryState,
    JournalEntry,
    Watch,
)
from cronloupe_core.store.history_file import history_file
from cronloupe_core.store.journal_content import Content, pack, unpack
from cronloupe_core.store.retention import prune_if_due

_COLUMNS = "id, time, who, summary, state, undoable, undoes, undone_by, watch"


def _entry(row: Any) -> JournalEntry:
    number, time, who, summary, state, undoable, undoes, undone_by, watch = row
    watched = Watch(**json.loads(watch))
    return JournalEntry(
        number, time, who, summary, EntryState(state), bool(undoable), undoes, undone_by, watched
    )


def _who() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        user = "unknown"
    return printable(f"{user}@{socket.gethostname()}")


class Journal:
    def __init__(self, site: str) -> None:
        self.site = site

    def begin(
        self,
        summary: str,
        content: Content,
        watch: Watch,
        *,
        undoable: bool = True,
        undoes: int | None = None,
    ) -> JournalEntry:
        entry = JournalEntry(
            0,
            watch.since,
            _who(),
            printable(summary),
            EntryState.PENDING,
            undoable,
            undoes,
            None,
            watch,
        )
        row = (self.site, entry.time, entry.who, entry.summary, entry.state, undoable, undoes)
        packed = pack(content)
        prune_if_due(self.site)
        with history_file() as file:
            cursor = file.execute(
                "INSERT INTO changes (site, time, who, summary, state, undoable, undoes, watch,"
                " content) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (*row, json.dumps(asdict(watch)), packed),
            )
        return replace(entry, id=cursor.lastrowid or 0)

    @contextmanager
    def recording(
        self, summary: str, content: Content, watch: Watch, undoes: int | None = None
    ) -> Iterator[JournalEntry]:
        """Around a write that is all or nothing, and needs no confirming afterwards."""
        entry = self.begin(summary, content, watch, undoes=undoes)
        try:
            yield entry
        except Unreachable:
            raise  # It may have gone through. The next snapshot settles the entry.
        except CronloupeError:
            self.discard(entry)
            raise
        with suppress(StoreFailure):  # The site has changed; a snapshot settles that too.
            self.settle(entry, EntryState.CONFIRMED)

    def settle(
        self, entry: JournalEntry, state: EntryState, watch: Watch | None = None
    ) -> JournalEntry:
        entry = replace(entry, state=state, watch=watch or entry.watch)
        with history_file() as file:
            file.execute(
                "UPDATE changes SET state = ?, watch = ? WHERE id = ?",
                (state, json.dumps(asdict(entry.watch)), entry.id),
            )
            undone_by = entry.id if state in APPLIED_STATES else None
            file.execute(
                "UPDATE changes SET undone_by = ?"
                " WHERE id = ? AND (undone_by = ? OR undone_by IS NULL)",
                (undone_by, entry.undoes, entry.id),
            )
        return entry

    def discard(self, entry: JournalEntry) -> None:
        """For an attempt that is known to have changed nothing."""
        with history_file() as file:
            file.execute("DELETE FROM changes WHERE id = ?", (entry.id,))

    def give_up_undo(self, entry: JournalEntry) -> None:
        with history_file() as file:
            file.execute("UPDATE changes SET undoable = 0 WHERE id = ?", (entry.id,))

    def content(self, entry: JournalEntry) -> Content:
        with history_file() as file:
            row = file.execute("SELECT content FROM changes WHERE id = ?", (entry.id,)).fetchone()
        return unpack(row[0], entry.summary)

    def entries(self, limit: int = -1) -> list[JournalEntry]:
        """Newest first."""
        return self._select("1", (), limit)

    def entry(self, entry_id: int) -> JournalEntry | None:
        return next(iter(self._select("id = ?", (entry_id,))), None)

    def open_entries(self) -> list[JournalEntry]:
        return self._select("state IN (?, ?, ?)", OPEN_STATES)

    def applied_after(self, entry: JournalEntry) -> list[JournalEntry]:
        return self._select("id > ? AND state != ?", (entry.id, EntryState.NOT_APPLIED))

    def last_undoable(self) -> JournalEntry | None:
        """An undo is passed over, so that undoing again goes further back."""
        where = "undoable AND undoes IS NULL AND undone_by IS NULL AND state IN (?, ?, ?, ?)"
        return next(iter(self._select(where, APPLIED_STATES, 1)), None)

    def _select(
        self, where: str, values: tuple[object, ...], limit: int = -1
    ) -> list[JournalEntry]:
        query = (
            f"SELECT {_COLUMNS} FROM changes WHERE site = ? AND {where} ORDER BY id DESC LIMIT ?"
        )
        with history_file() as file:
            return [_entry(row) for row in file.execute(query, (self.site, *values, limit))]
