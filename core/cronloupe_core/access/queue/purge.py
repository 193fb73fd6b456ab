"""Deleting old actions, logs and claims for good, in batches that each hold few locks."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import column, exists, func, or_, select, table
from sqlalchemy.sql import TableClause

from cronloupe_core.access.database import Database
from cronloupe_core.access.queue.schema import POST_TYPE, Schema, queue_table
from cronloupe_core.access.sql_access import SqlAccess
from cronloupe_core.base.text import date_text

PURGE_BATCH = 2000
# A runner makes its claim a moment before it puts any action under it.
_CLAIM_AGE = 86400


class OldActions:
    def __init__(
        self,
        database: Database,
        schema: Schema,
        actions: TableClause,
        statuses: Collection[str],
        before: float,
        hook: str,
    ) -> None:
        self._database, self._schema, self._actions = database, schema, actions
        fields, cutoff = self._actions.c, date_text(max(before, 0))
        self._where = [
            # As an expression, so that the server walks the ids and does not sort by each batch.
            func.lower(fields.status).in_([str(status) for status in statuses]),
            *(
                or_(date.is_(None), date <= cutoff)
                for date in (fields.last_attempt_gmt, fields.scheduled_date_gmt)
            ),
            *([fields.hook == hook] if hook else []),
        ]

    def count(self) -> int:
        query = select(func.count()).select_from(self._actions).where(*self._where)
        return int(self._database.rows(query)[0][0])

    def purge(self) -> Iterator[int]:
        """Gives how many each batch has deleted."""
        database, number, last = self._database, self._actions.c.action_id, -1
        batch = select(number).where(*self._where).order_by(number).limit(PURGE_BATCH)
        while ids := [row[0] for row in database.rows(batch.where(number > last))]:
            with database.transaction():
                deleted = database.change(
                    self._actions.delete().where(number.in_(ids), *self._where)
                )
                if self._schema.logs:
                    kept = {row[0] for row in database.rows(select(number).where(number.in_(ids)))}
                    logs = table(self._schema.logs, column("action_id"))
                    database.change(
                        logs.delete().where(logs.c.action_id.in_(sorted(set(ids) - kept)))
                    )
            last = ids[-1]
            yield deleted


class Orphans:
    """The rows of one table, logs or claims, that belong to no action."""

    def __init__(self, database: Database, rows: Any, key: str, *where: Any) -> None:
        self._database, self._rows, self._key = database, rows, rows.c[key]
        self._where = where

    def count(self, among_first: int | None = None) -> int:
        """`among_first` bounds the work: it looks at so many of the oldest and newest rows."""
        query = select(func.count()).select_from(self._rows).where(*self._where)
        rows, key = self._database.rows, self._key
        if among_first is None:
            return int(rows(query)[0][0])
        low, high = (
            rows(select(key).order_by(order).offset(among_first).limit(1))
            for order in (key, key.desc())
        )
        if not (low and high) or low[0][0] >= high[0][0]:
            return self.count()
        return sum(int(rows(query.where(end))[0][0]) for end in (key < low[0][0], key > high[0][0]))

    def purge(self) -> Iterator[int]:
        key, last = self._key, -1
        batch = select(key).where(*self._where).order_by(key).limit(PURGE_BATCH)
        while ids := [row[0] for row in self._database.rows(batch.where(key > last))]:
            yield self._database.change(self._rows.delete().where(key.in_(ids), *self._where))
            last = ids[-1]


def find_orphans(access: SqlAccess, schema: Schema) -> dict[str, Orphans]:
    """By what their rows are called."""
    actions, found = table(schema.actions, column("action_id"), column("claim_id")), {}
    if schema.logs:
        logs = table(schema.logs, column("log_id"), column("action_id"))
        owners = [exists().where(actions.c.action_id == logs.c.action_id)]
        # An action that has not been migrated yet logs here too.
        if name := access.tables.find(f"{access.install.prefix}posts"):
            posts = table(name, column("ID"), column("post_type")).c
            owners.append(
                exists().where(logs.c.action_id == posts.ID, posts.post_type == POST_TYPE)
            )
        found["log line"] = Orphans(access.database, logs, "log_id", *(~owner for owner in owners))
    if name := queue_table(access, "claims"):
        claims = table(name, column("claim_id"), column("date_created_gmt"))
        is_old = claims.c.date_created_gmt < date_text(access.database.now() - _CLAIM_AGE)
        is_used = exists().where(actions.c.claim_id == claims.c.claim_id)
        found["claim"] = Orphans(access.database, claims, "claim_id", is_old, ~is_used)
    return found
