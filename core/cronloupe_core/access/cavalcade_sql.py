"""Cavalcade's table of jobs, through the database."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import column, null, select, table

from cronloupe_core.access.cavalcade_jobs import JUST_RUN, OPEN_STATUSES, JobTable, stored_time
from cronloupe_core.access.cavalcade_logs import logged_runs
from cronloupe_core.access.option_store import OptionStore
from cronloupe_core.access.table_rows import (
    as_text,
    batches,
    column_names,
    find_table,
    refuse_shared_ids,
)
from cronloupe_core.access.table_shape import insert_rows
from cronloupe_core.base.errors import ChangedSince
from cronloupe_core.base.text import date_text
from cronloupe_core.model.cron.change import Step
from cronloupe_core.model.history.run import Run

_COLUMNS = ("id", "site", "hook", "args", "start", "nextrun", "interval", "status", "schedule")


def open_jobs(store: OptionStore) -> JobTable | None:
    name = find_table(store.database, f"{store.install.base_prefix}cavalcade_jobs")
    return SqlJobTable(store, name) if name else None


class SqlJobTable(JobTable):
    _store: OptionStore

    def __init__(self, store: OptionStore, name: str) -> None:
        super().__init__(store, name, column_names(store.database, name))
        self.table = table(name, *map(column, _COLUMNS))

    def logged_runs(self, after: int) -> tuple[list[Run], int]:
        return logged_runs(self._store, self.table, after)

    def _read(self) -> Sequence[Sequence[Any]]:
        jobs, charset = self.table.c, self._store.charset
        query = select(
            *(jobs.id, jobs.status, as_text(jobs.nextrun), charset.read(jobs.hook)),
            jobs.schedule if self._names_schedules else null(),
            *(jobs.interval, charset.read(jobs.args)),
        ).where(
            jobs.site == self._store.install.blog_id,
            jobs.status.in_(OPEN_STATUSES),
        )
        return self._store.database.rows(query.order_by(jobs.nextrun, jobs.id))

    def write(self, steps: Sequence[Step]) -> None:
        database, jobs, text = self._store.database, self.table.c, self._store.charset.write
        refuse_shared_ids(database, self.name, "id", [old.job for old, _ in steps if old])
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
                database.change(self.table.delete().where(jobs.id.in_(ids)))
            for before, after in steps:
                if before and after:
                    update = self.table.update().where(jobs.id == before.job)
                    database.change(update.values(self._cells(after, text)))
            for batch in batches([after for before, after in steps if after and not before]):
                site = self._store.install.blog_id
                rows = [
                    {**self._cells(e, text), "site": site, "start": date_text(e.time)}
                    for e in batch
                ]
                insert_rows(database, self.name, "id", rows)
            self._read_back([after for _, after in steps if after])
