"""Writes Cavalcade's table of jobs through the database."""

from collections.abc import Sequence

from sqlalchemy import column, select, table

from cronloupe_core.access.database.table_shape import insert_rows
from cronloupe_core.access.sql.option_store import OptionStore
from cronloupe_core.access.sql.table_rows import as_text
from cronloupe_core.access.tables.cavalcade_jobs import JUST_RUN, JobTable, stored_time
from cronloupe_core.access.tables.tables import batches
from cronloupe_core.base.errors import ChangedSince
from cronloupe_core.base.text import date_text
from cronloupe_core.model.cron.change import Step

_COLUMNS = ("id", "site", "hook", "args", "start", "nextrun", "interval", "status", "schedule")


class SqlJobTable(JobTable):
    _store: OptionStore

    def _write(self, steps: Sequence[Step]) -> None:
        target = table(self.name, *map(column, _COLUMNS))
        database, jobs, text = self._store.database, target.c, self._store.charset.write
        with database.transaction():
            for batch in batches([before for before, _ in steps if before]):
                query = select(jobs.id, as_text(jobs.nextrun)).where(
                    jobs.id.in_([event.job for event in batch]),
                    jobs.status.in_(("waiting", "failed")),
                )
                found = {
                    (n, stored_time(date)) for n, date in database.rows(query.with_for_update())
                }
                if found != {(event.job, event.time) for event in batch}:
                    raise ChangedSince(JUST_RUN)
            for ids in batches([before.job for before, after in steps if before and not after]):
                database.change(target.delete().where(jobs.id.in_(ids)))
            for before, after in steps:
                if before and after:
                    update = target.update().where(jobs.id == before.job)
                    database.change(update.values(self._cells(after, text)))
            for batch in batches([after for before, after in steps if after and not before]):
                site = self._store.install.blog_id
                rows = [
                    {**self._cells(e, text), "site": site, "start": date_text(e.time)}
                    for e in batch
                ]
                insert_rows(database, self.name, "id", rows)
            self._read_back([after for _, after in steps if after])
