"""Deletes old actions, logs and claims for good, in batches that each hold few locks."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from cronloupe_core.access.queue.schema import DATE, POST_TYPE, TRIED, Schema, queue_table
from cronloupe_core.access.tables.reads import (
    Condition,
    Read,
    among,
    ascending,
    at_least,
    at_most,
    either,
    equals,
    excerpt,
    lookup,
)
from cronloupe_core.access.tables.tables import Tables
from cronloupe_core.base.text import date_text

PURGE_BATCH = 2000
# A runner makes its claim a moment before it puts any action under it.
_CLAIM_AGE = 86400


@dataclass(frozen=True)
class Purge:
    """The rows of one table that are to go."""

    tables: Tables
    name: str
    key: str
    where: Sequence[Condition]
    orphan_logs: "Purge | None" = None  # The logs of the deleted actions go with them.

    def count(self) -> int:
        return self.tables.count(self.name, *self.where)

    def count_at_ends(self, sample: int) -> int:
        """Counts among this many of the oldest rows, and as many of the newest."""
        tested = (each.field for condition in self.where for each in condition)
        columns = sorted({self.key, *(f if isinstance(f, str) else f.column for f in tested)})
        ends = (
            Read(self.name, columns, order=[(self.key, is_newest)], limit=sample)
            for is_newest in (False, True)
        )
        found = self.tables.read_all(Read(end, [self.key], self.where) for end in ends)
        return len({row[0] for rows in found for row in rows})

    def purge(self) -> Iterator[int]:
        """Yields how many rows each batch has deleted."""
        first, order = 0, [ascending(self.key)]
        while found := self.tables.read(
            self._rows(at_least(self.key, first))._replace(order=order, limit=PURGE_BATCH)
        ):
            ids = [int(row[0]) for row in found]
            logs = [self.orphan_logs._rows(among("action_id", ids))] if self.orphan_logs else []
            yield self.tables.purge(self._rows(among(self.key, ids)), *logs)
            first = ids[-1] + 1

    def _rows(self, chosen: Condition) -> Read:
        return Read(self.name, [self.key], [chosen, *self.where])


def old_actions(schema: Schema, statuses: Collection[str], before: float, hook: str) -> Purge:
    cutoff = date_text(max(before, 0))
    where = [
        # An excerpt has no index, so the server walks the ids and does not sort for each batch.
        among(excerpt("status", 20), map(str, statuses)),
        *(either(equals(date, None), at_most(date, cutoff)) for date in (TRIED, DATE)),
        *([equals("hook", hook)] if hook else []),
    ]
    return Purge(schema.tables, schema.actions, "action_id", where, orphans(schema).get("log line"))


def orphans(schema: Schema) -> dict[str, Purge]:
    """Rows that belong to no action, keyed by the word for such a row, such as claim."""
    tables, found = schema.tables, {}

    def is_unused(column: str) -> Condition:
        return equals(lookup(column, schema.actions, column, column), None)

    if schema.logs:
        where = [is_unused("action_id")]
        # An action that has not been migrated yet logs here too.
        if posts := tables.own("posts"):
            post = lookup("action_id", posts, "ID", "ID", equals("post_type", POST_TYPE))
            where.append(equals(post, None))
        found["log line"] = Purge(tables, schema.logs, "log_id", where)
    if claims := queue_table(tables, "claims"):
        made_by = date_text(tables.options.database.now() - _CLAIM_AGE)
        where = [at_most("date_created_gmt", made_by), is_unused("claim_id")]
        found["claim"] = Purge(tables, claims, "claim_id", where)
    return found
