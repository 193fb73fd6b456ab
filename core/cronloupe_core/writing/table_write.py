"""Changing rows of plugins' own tables: all or nothing, and only if they are as shown."""

from collections.abc import Sequence

from cronloupe_core.access.table_rows import apply_table_changes
from cronloupe_core.base.errors import ChangedSince
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.history.journal_entry import Watch
from cronloupe_core.model.result import Outcome, WriteResult
from cronloupe_core.model.tables import TableChange, TableChanges
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.journal import BY_OPERATOR, Origin


def write_tables(
    reader: SiteReader, changes: Sequence[TableChange], summary: str, origin: Origin = BY_OPERATOR
) -> WriteResult:
    """Plugins read their tables with SQL, so an object cache does not stand in the way."""
    database, described = reader.access.database, Change((), printable(summary))
    database.check_writable()
    if not changes:
        return WriteResult(described, Outcome.UNCHANGED)
    watch = Watch(writer=database.connection_id, since=database.now())
    with reader.journal.recording(summary, TableChanges(tuple(changes)), watch, origin) as entry:
        if not apply_table_changes(database, changes):
            raise ChangedSince(
                f"“{described.summary}” was not done: the site has changed those rows since they "
                "were shown. Refresh and look at them again."
            )
    return WriteResult(described, Outcome.CONFIRMED, entry.id)
