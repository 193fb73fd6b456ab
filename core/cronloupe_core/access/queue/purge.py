"""Deleting old actions and their logs for good, in batches that each hold few locks."""

from collections.abc import Collection, Iterator

from sqlalchemy import column, func, or_, select, table
from sqlalchemy.sql import TableClause

from cronloupe_core.access.database import Database
from cronloupe_core.access.queue.schema import Schema
from cronloupe_core.base.text import date_text

PURGE_BATCH = 2000


class OldActions:
    def __init__(
        self,
        database: Database,
        schema: Schema,
        actions: TableClause,
        statuses: Collection[str],
        before: float,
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
