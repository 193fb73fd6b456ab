"""Every change made from this computer, recorded before it is made."""

import getpass
import json
import socket
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.event import Event, Family
from cronloupe_core.model.history.journal_entry import (
    APPLIED_STATES,
    OPEN_STATES,
    Content,
    EntryState,
    JournalEntry,
    Watch,
)
from cronloupe_core.store.history_file import history_file
from cronloupe_core.store.journal_content import pack, unpack
from cronloupe_core.store.retention import prune_if_due
from cronloupe_core.store.site_key import by_host_only

_COLUMNS = (
    "id, time, who, summary, state, undoable, undoes, undone_by, watch, automatic,"
    " (SELECT rest IS NOT NULL FROM changes AS undo WHERE undo.id = changes.undone_by), site != ?"
)


def _entry(row: Any) -> JournalEntry:
    number, time, who, summary, state, undoable, undoes, undone_by, watch, *flags = row
    facts = (EntryState(state), bool(undoable), undoes, undone_by, Watch(**json.loads(watch)))
    return JournalEntry(number, time, who, summary, *facts, *map(bool, flags))


def _one_of(states: Sequence[EntryState]) -> str:
    return f"state IN ({', '.join('?' * len(states))})"


@dataclass(frozen=True)
class Origin:
    """Why an entry is made, which decides what an undo does with it."""

    undoable: bool = True
    automatic: bool = False
    undoes: int | None = None
    rest: Content | None = None  # The part of the undone entry that this one leaves in place.


BY_OPERATOR = Origin()
FOR_A_RUN = Origin(undoable=False, automatic=True)


def _who() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        user = "unknown"
    return printable(f"{user}@{socket.gethostname()}")


class Journal:
    def __init__(self, site: str) -> None:
        self.site = site

    def begin(self, summary: str, content: Content, watch: Watch, origin: Origin) -> JournalEntry:
        facts = (_who(), printable(summary), EntryState.PENDING, origin.undoable, origin.undoes)
        entry = JournalEntry(0, watch.since, *facts, None, watch, origin.automatic)
        packed = (json.dumps(asdict(watch)), pack(content), origin.rest and pack(origin.rest))
        prune_if_due(self.site)
        with history_file() as file:
            cursor = file.execute(
                "INSERT INTO changes (site, time, automatic, who, summary, state, undoable, undoes,"
                " watch, content, rest) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (self.site, entry.time, entry.automatic, *facts, *packed),
            )
        return replace(entry, id=cursor.lastrowid or 0)

    def settle(
        self, entry: JournalEntry, state: EntryState, watch: Watch | None = None
    ) -> JournalEntry:
        entry = replace(entry, state=state, watch=watch or entry.watch)
        with history_file() as file:
            file.execute(
                "UPDATE changes SET state = ?, watch = ? WHERE id = ?",
                (state, json.dumps(asdict(entry.watch)), entry.id),
            )
            file.execute(
                "UPDATE changes SET undone_by = (SELECT max(id) FROM changes AS undo WHERE"
                f" undo.site = ? AND undo.undoes = ? AND {_one_of(APPLIED_STATES)}) WHERE id = ?",
                (self.site, entry.undoes, *APPLIED_STATES, entry.undoes),
            )
        return entry

    def discard(self, entry: JournalEntry) -> None:
        """For an attempt that is known to have changed nothing."""
        with history_file() as file:
            file.execute("DELETE FROM changes WHERE id = ?", (entry.id,))

    def fold(self, ids: Sequence[int], content: Content, summary: str | None = None) -> None:
        """Keep entries as one, the first, whose `content` leads from before all to after all."""
        with history_file() as file:
            file.execute(
                "UPDATE changes SET content = ?, summary = COALESCE(?, summary) WHERE id = ?",
                (pack(content), summary, ids[0]),
            )
            file.executemany("DELETE FROM changes WHERE id = ?", [(each,) for each in ids[1:]])

    def content(self, entry: JournalEntry) -> Content:
        return self._unpacked("content", entry.id, entry.summary)

    def left_to_undo(self, entry: JournalEntry) -> Content:
        if entry.has_rest and entry.undone_by:
            return self._unpacked("rest", entry.undone_by, entry.summary)
        return self.content(entry)

    def entries(self, limit: int = -1) -> list[JournalEntry]:
        """Newest first."""
        return self._select("1", (), limit, with_shared=True)

    def entry(self, entry_id: int) -> JournalEntry | None:
        return next(iter(self._select("id = ?", (entry_id,), with_shared=True)), None)

    def open_entries(self) -> list[JournalEntry]:
        return self._select(_one_of(OPEN_STATES), OPEN_STATES)

    def sizes_when_paused(self, events: Iterable[Event]) -> dict[Family, int]:
        """How many events each one's family had once it was paused, if that was done from here."""
        wanted = {event.place for event in events if event.schedule}
        sizes: dict[Family, int] = {}
        for entry in self._select("summary GLOB 'Pause *'", ()) if wanted else ():
            if isinstance(change := self.content(entry), Change):
                paused = [event for event in change.added if event.place in wanted]
                sizes = {event.family: change.counts[event.family] for event in paused} | sizes
        return sizes

    def applied_after(self, entry: JournalEntry) -> list[JournalEntry]:
        return self._select("id > ? AND state != ?", (entry.id, EntryState.NOT_APPLIED))

    def _unpacked(self, column: str, entry_id: int, summary: str) -> Content:
        with history_file() as file:
            row = file.execute(f"SELECT {column} FROM changes WHERE id = ?", (entry_id,)).fetchone()
        return unpack(row[0], summary)

    def _select(
        self, where: str, values: tuple[object, ...], limit: int = -1, with_shared: bool = False
    ) -> list[JournalEntry]:
        query = f"SELECT {_COLUMNS} FROM changes WHERE site IN (?, ?) AND {where}"
        keys = (self.site, self.site, by_host_only(self.site) if with_shared else self.site)
        with history_file() as file:
            rows = file.execute(f"{query} ORDER BY id DESC LIMIT ?", (*keys, *values, limit))
            return list(map(_entry, rows))
