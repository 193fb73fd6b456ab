"""The part of a change to options or to plugins' tables that can still be taken back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from cronloupe_core.base.text import printable, some
from cronloupe_core.model.options import RowChanges
from cronloupe_core.model.queue.action import ActionStatus
from cronloupe_core.model.tables import TableChange, TableChanges
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.writing.row_store import RowStore


@dataclass(frozen=True)
class RowsUndo:
    inverse: RowChanges | TableChanges
    rest: RowChanges | TableChanges  # As it was made, not inverted.
    notes: tuple[str, ...]


def plan_rows_undo(reader: SiteReader, content: RowChanges | TableChanges) -> RowsUndo:
    if isinstance(content, TableChanges):
        return _of_tables(reader, content.changes)
    store = RowStore(reader.access.options, reader.access.cache(), content)
    blocked = {
        change.subject: change.subject or change.row.name
        for change in content.changes
        if not store.shows(change)
    }
    return RowsUndo(
        replace(
            content,
            changes=tuple(c.inverse() for c in content.changes[::-1] if c.subject not in blocked),
        ),
        replace(content, changes=tuple(c for c in content.changes if c.subject in blocked)),
        _notes({"it has changed since": list(blocked.values())} if blocked else {}),
    )


def _of_tables(reader: SiteReader, changes: Sequence[TableChange]) -> RowsUndo:
    reasons: dict[str, list[str]] = {}
    blocked: set[tuple[str, str]] = set()
    inverses = [change.inverse() for change in changes]
    for change, why in _obstacles(reader, inverses):
        if (identity := (change.key, str(change.row[change.key]))) in blocked:
            continue
        blocked.add(identity)
        hook = f" ({change.row['hook']})" if "hook" in change.row else ""
        name = f"{change.key.removesuffix('_id')} {change.row[change.key]}{hook}"
        reasons.setdefault(why, []).append(name)
    keys = {key for key, _ in blocked}

    def stays(change: TableChange) -> bool:
        """The lines of an action's log go with the action."""
        return any((key, str(change.row.get(key))) in blocked for key in keys)

    return RowsUndo(
        TableChanges(tuple(change for change in inverses[::-1] if not stays(change))),
        TableChanges(tuple(filter(stays, changes))),
        _notes(reasons),
    )


def _obstacles(
    reader: SiteReader, changes: Sequence[TableChange]
) -> Iterator[tuple[TableChange, str]]:
    """An action's twin may also hold its unique key, or be running and so about to recur."""
    running = {"status": ActionStatus.RUNNING.value}
    by_key = [
        replace(change, unique={"unique_key": key})
        for change in changes
        if change.after and (key := change.after.get("unique_key"))
    ]
    by_run = [
        replace(change, after={**change.after, **running}, unique={**change.unique, **running})
        for change in changes
        if change.after and change.unique
        if change.after.get("status") == change.unique.get("status") == ActionStatus.PENDING
    ]
    for asked in (changes, by_key, by_run):
        yield from reader.access.tables.blocked(asked)


def _notes(reasons: dict[str, list[str]]) -> tuple[str, ...]:
    return tuple(
        printable(f"Left alone, because {why}: {some(names)}.") for why, names in reasons.items()
    )
