"""Changing options other than the cron row: all or nothing, and only if they are as shown."""

from contextlib import suppress

from cronloupe_core.access.caches.cache import ObjectCache
from cronloupe_core.access.option_store import OptionStore
from cronloupe_core.access.table_rows import tables_hold
from cronloupe_core.base.errors import ChangedSince, CronloupeError
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.history.journal_entry import Watch
from cronloupe_core.model.options import RowChange, RowChanges
from cronloupe_core.model.result import Outcome, WriteResult
from cronloupe_core.model.tables import TableChanges
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.journal import BY_OPERATOR, Origin
from cronloupe_core.writing.cache_gate import pass_cache_gate
from cronloupe_core.writing.row_store import RowStore
from cronloupe_core.writing.table_write import write_tables


def write_rows(
    reader: SiteReader,
    content: RowChanges | TableChanges,
    summary: str,
    origin: Origin = BY_OPERATOR,
) -> WriteResult:
    if isinstance(content, TableChanges):
        return write_tables(reader, content.changes, summary, origin)
    access, described = reader.access, Change((), printable(summary))
    access.database.check_writable()
    if all(change.before == change.after for change in content.changes):
        return WriteResult(described, Outcome.UNCHANGED)
    reader.refresh()
    cache = access.cache() if content.raw_sql else pass_cache_gate(reader)
    new_rows = [change.after for change in content.changes if change.after]
    access.options.charset.check_storable(b" ".join(row.value for row in new_rows))

    store = RowStore(access.options, cache, content.changes, content.raw_sql)
    watch = Watch(writer=access.database.connection_id, since=access.database.now())
    with reader.journal.recording(summary, content, watch, origin) as entry:
        _apply_all(store, content)
    store.forget_cached()
    return WriteResult(described, Outcome.CONFIRMED, entry.id)


def _apply_all(store: RowStore, content: RowChanges) -> None:
    done: list[RowChange] = []
    with store.database.transaction():
        try:
            for change in sorted(content.changes, key=lambda change: change.before != change.after):
                if not store.apply(change):
                    raise _changed(change)
                done.append(change)
                if change.after and not store.holds(change.after):
                    raise _changed(change)
        except CronloupeError:
            # MyISAM has no rollback.
            for change in reversed(done):
                with suppress(CronloupeError):
                    store.apply(change.inverse())
            raise


def _changed(change: RowChange) -> ChangedSince:
    return ChangedSince(
        f"{printable(change.row.name)} has changed since it was shown, so it was left alone. "
        "Refresh and look at it again."
    )


def rows_hold(
    options: OptionStore, content: RowChanges | TableChanges, cache: ObjectCache | None = None
) -> bool:
    if isinstance(content, TableChanges):
        return tables_hold(options.database, content.changes)
    store = RowStore(options, cache, content.changes, content.raw_sql)
    return all(
        store.holds(change.after) if change.after else not store.holds(change.row)
        for change in content.changes
    )
