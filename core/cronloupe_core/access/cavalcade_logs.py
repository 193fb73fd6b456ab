"""Cavalcade's log of finished jobs, as runs for the history."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import column, func, select, table
from sqlalchemy.sql import TableClause

from cronloupe_core.access.cavalcade_jobs import stored_time
from cronloupe_core.access.option_store import OptionStore
from cronloupe_core.access.table_rows import as_text, find_table
from cronloupe_core.base.text import printable, to_text
from cronloupe_core.model.cron.event import signature
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.history.run import DETAIL_CHARS, LOGGED, Run

_MOST_AT_ONCE = 1000
# More than is kept: a secret that is cut in two could not be recognised.
_FETCHED_CHARS = 2 * DETAIL_CHARS


def logged_runs(store: OptionStore, jobs: TableClause, after: int) -> tuple[list[Run], int]:
    """The newest lines past the id `after`, and the id to go on from."""
    name = find_table(store.database, f"{store.install.base_prefix}cavalcade_logs")
    if not name:
        return [], after
    log = table(name, *map(column, ("id", "job", "status", "timestamp", "content")))
    job, read = jobs.c, store.charset.read
    query = (
        select(log.c.id, read(job.hook), read(job.args), log.c.status, as_text(log.c.timestamp))
        .add_columns(func.substr(log.c.content, 1, _FETCHED_CHARS))
        .join_from(log, jobs, job.id == log.c.job)
        .where(log.c.id > after, job.site == store.install.blog_id)
    )
    return runs_of(store.database.rows(query.order_by(log.c.id.desc()).limit(_MOST_AT_ONCE)), after)


def runs_of(rows: Sequence[Sequence[Any]], after: int) -> tuple[list[Run], int]:
    runs = [
        Run(
            *(to_text(hook), signature(args), None, stored_time(date), stored_time(date)),
            state=LOGGED + printable(status),
            detail=printable(masked_text(content or "", args)[:DETAIL_CHARS]),
        )
        for _, hook, args, status, date, content in reversed(rows)
    ]
    return runs, rows[0][0] if rows else after
