"""Sends each row's change to where WordPress reads that row: the database, or the object cache."""

from contextlib import suppress

from cronloupe_core.access.caches.cache import ObjectCache, cached_copies
from cronloupe_core.access.caches.transients import TransientWriter, is_transient, item_of
from cronloupe_core.access.interfaces import Options
from cronloupe_core.base.errors import ChangedSince, CronloupeError
from cronloupe_core.base.text import printable
from cronloupe_core.model.options import OptionRow, RowChange, RowChanges


class RowStore:
    def __init__(self, options: Options, cache: ObjectCache | None, content: RowChanges) -> None:
        self._options = options
        self._cache = cache
        self._changes = content.changes
        self._transients = None
        if cache and not content.raw_sql:
            self._transients = TransientWriter(cache, content.changes, options.database.now())

    def apply(self) -> None:
        """All of the changes, or none."""
        new_values = (change.after.value for change in self._changes if change.after)
        self._options.charset.check_storable(b" ".join(new_values))
        done: list[RowChange] = []
        with self._options.database.transaction():
            try:
                for change in sorted(
                    self._changes, key=lambda change: change.before != change.after
                ):
                    if is_applied := self._home(change.row).apply(change):
                        done.append(change)
                    if not is_applied or (change.after and not self.shows(change)):
                        raise ChangedSince(
                            f"{printable(change.row.name)} has changed since it was shown, so it "
                            "was left alone. Refresh and look at it again."
                        )
            except CronloupeError:
                # MyISAM has no rollback.
                for change in reversed(done):
                    with suppress(CronloupeError):
                        self._home(change.row).apply(change.inverse())
                raise

    def shows(self, change: RowChange) -> bool:
        """Whether the row is as the change left it."""
        if change.after:
            return self._home(change.after).holds(change.after)
        if self._cache and self._home(change.row) is not self._options:
            item = item_of(change.row.name)
            return not (item and self._cache.get([item]))
        return not self._options.read(change.row.name, kind=change.row.table)

    def went_through(self) -> bool:
        """A deleted row may have been written anew, with another value."""
        return all(
            self.shows(change) if change.after else not self._home(change.row).holds(change.row)
            for change in self._changes
        )

    def forget_cached(self) -> None:
        """Makes WordPress read these rows from the database again."""
        rows = [
            row
            for change in self._changes
            for row in (change.before, change.after)
            if row and self._home(row) is self._options
        ]
        if self._cache and rows:
            is_network = any(row.table == "sitemeta" for row in rows)
            self._cache.forget(cached_copies(rows, self._options.network_id() if is_network else 1))

    def _home(self, row: OptionRow) -> Options | TransientWriter:
        return self._transients if self._transients and is_transient(row.name) else self._options
