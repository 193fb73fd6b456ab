"""Every change made from this computer, recorded before it is made."""

import getpass
import json
import socket
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from cronloupe_core.base.errors import StoreFailure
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
    " (SELECT rest IS NOT NULL FROM changes AS undo WHERE undo.id = changes.undone_by),"
    " is_watched, site != ?, note"
)


def _entry(row: Any) -> JournalEntry:
    number, time, who, summary, state, undoable, undoes, undone_by, watch, *flags, note = row
    facts = (EntryState(state), bool(undoable), undoes, undone_by, Watch(**json.loads(watch)))
    automatic, has_rest, is_watched, is_shared = map(bool, flags)
    return JournalEntry(
        number, time, who, summary, *facts, automatic, has_rest, is_watched, is_shared, note
    )


def _one_of(states: Sequence[EntryState]) -> str:
    return f"state IN ({', '.join('?' * len(states))})"


@dataclass(frozen=True)
class Origin:
    """Why an entry is made, which decides what an undo does with it."""

    undoable: bool = True
    automatic: bool = False
    is_watched: bool = False
    undoes: int | None = None
    rest: Content | None = None  # The part of the undone entry that this one leaves in place.


BY_OPERATOR = Origin()
FOR_A_RUN = Origin(undoable=False, automatic=True)


def who() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        user = "unknown"
    return printable(f"{user}@{socket.gethostname()}")


class Journal:
    def __init__(self, site: str) -> None:
        self.site = site

    def begin(
        self, summary: str, content: Content, time: float, watch: Watch, origin: Origin
    ) -> JournalEntry:
        facts = (who(), printable(summary), EntryState.PENDING, origin.undoable, origin.undoes)
        entry = JournalEntry(
            0, time, *facts, None, watch, origin.automatic, is_watched=origin.is_watched
        )
        packed = (json.dumps(asdict(watch)), pack(content), origin.rest and pack(origin.rest))
        prune_if_due(self.site)
        with history_file() as file:
            cursor = file.execute(
                "INSERT INTO changes (site, time, automatic, is_watched, who, summary, state,"
                " undoable, undoes, watch, content, rest)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (self.site, time, entry.automatic, entry.is_watched, *facts, *packed),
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

    def annotate(self, entry: JournalEntry, note: str) -> JournalEntry:
        with history_file() as file:
            file.execute("UPDATE changes SET note = ? WHERE id = ?", (note, entry.id))
        return replace(entry, note=note)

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

    def open_entries(self, watched_since: float) -> list[JournalEntry]:
        """Returns unsettled entries, and watched ones after the first of those or that time."""
        is_open = _one_of(OPEN_STATES)
        first_open = f"SELECT min(id) FROM changes WHERE site = ? AND {is_open}"
        is_recent = f"state != ? AND (time > ? OR id > ({first_open}))"
        values = (*OPEN_STATES, EntryState.NOT_APPLIED, watched_since, self.site, *OPEN_STATES)
        return self._select(f"({is_open} OR (is_watched AND {is_recent}))", values)

    def pauses_and_resumes(self) -> list[JournalEntry]:
        """The latest 200, with their undos."""
        where = "(summary GLOB '*Pause *' OR summary GLOB '*Resume *')"
        return self._select(f"{where} AND {_one_of(APPLIED_STATES)}", APPLIED_STATES, 200)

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
        return self._select(f"id > ? AND {_one_of(APPLIED_STATES)}", (entry.id, *APPLIED_STATES))

    def _unpacked(self, column: str, entry_id: int, summary: str) -> Content:
        with history_file() as file:
            row = file.execute(f"SELECT {column} FROM changes WHERE id = ?", (entry_id,)).fetchone()
        if row is None:  # Another thread or program has discarded, folded or pruned it.
            raise StoreFailure(f"“{summary}” is no longer in the history. Refresh it.")
        return unpack(row[0], summary)

    def _select(
        self, where: str, values: tuple[object, ...], limit: int = -1, with_shared: bool = False
    ) -> list[JournalEntry]:
        query = f"SELECT {_COLUMNS} FROM changes WHERE site IN (?, ?) AND {where}"
        keys = (self.site, self.site, by_host_only(self.site) if with_shared else self.site)
        with history_file() as file:
            rows = file.execute(f"{query} ORDER BY id DESC LIMIT ?", (*keys, *values, limit))
            return list(map(_entry, rows))
