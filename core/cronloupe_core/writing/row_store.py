"""Sends each row's change to where WordPress reads that row: the database, or the object cache."""

from collections.abc import Sequence

from sqlalchemy import select

from cronloupe_core.access.caches.cache import ObjectCache, cached_copies
from cronloupe_core.access.caches.transients import TransientWriter, is_transient, item_of
from cronloupe_core.access.option_store import OptionStore
from cronloupe_core.model.options import OptionRow, RowChange


class RowStore:
    """`raw_sql`: the rows are meant as they stand in the database, transients too."""

    def __init__(
        self,
        options: OptionStore,
        cache: ObjectCache | None,
        changes: Sequence[RowChange],
        raw_sql: bool,
    ) -> None:
        self.database = options.database
        self._options = options
        self._cache = cache
        self._changes = changes
        self._transients = None
        if cache and not raw_sql:
            self._transients = TransientWriter(cache, changes, self.database.now())

    def apply(self, change: RowChange) -> bool:
        return self._home(change.row).apply(change)

    def holds(self, row: OptionRow) -> bool:
        return self._home(row).holds(row)

    def lacks(self, row: OptionRow) -> bool:
        """Whether nothing is stored under the row's name."""
        if self._cache and self._home(row) is not self._options:
            item = item_of(row.name)
            return not (item and self._cache.get([item]))
        return not self._options.read(row.name, kind=row.table)

    def forget_cached(self) -> None:
        """Call once the changes are committed, so that WordPress reads the database again."""
        rows = [
            row
            for change in self._changes
            for row in (change.before, change.after)
            if row and self._home(row) is self._options
        ]
        if not (self._cache and rows):
            return
        network = 1
        if any(row.table == "sitemeta" for row in rows):
            network = self.database.rows(select(self._options.tables["sitemeta"].network_id))[0][0]
        self._cache.forget(cached_copies(rows, network))

    def _home(self, row: OptionRow) -> OptionStore | TransientWriter:
        return self._transients if self._transients and is_transient(row.name) else self._options
