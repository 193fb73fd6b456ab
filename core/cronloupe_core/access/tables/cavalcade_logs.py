"""Cavalcade's log of finished jobs, as runs for the history."""

from cronloupe_core.access.tables.reads import Read, at_least, descending, equals, excerpt, lookup
from cronloupe_core.access.tables.tables import Tables
from cronloupe_core.base.text import printable, to_bytes
from cronloupe_core.model.cron.event import signature
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.history.run import NOTE_CHARS, Run, RunResult, RunSource
from cronloupe_core.model.queue.action import date_time

_MOST_AT_ONCE = 1000
# More than is kept: a secret that is cut in two could not be recognised.
_FETCHED_CHARS = 2 * NOTE_CHARS
_RESULTS = {"completed": RunResult.RAN, "failed": RunResult.FAILED}


def logged_runs(tables: Tables, jobs: str, after: int) -> tuple[list[Run], int]:
    """Returns the newest lines past the id `after`, and the id to go on from."""
    if not (name := tables.shared("cavalcade_logs")):
        return [], after
    site, hook, args = (lookup("job", jobs, "id", column) for column in ("site", "hook", "args"))
    read = Read(
        name,
        ["id", hook, args, "status", "timestamp", excerpt("content", _FETCHED_CHARS)],
        [at_least("id", after + 1), equals(site, tables.options.install.blog_id)],
        order=[descending("id")],
        limit=_MOST_AT_ONCE,
        is_routine=True,
    )
    rows = tables.read(read)
    runs = [
        Run(
            *(hook, signature(to_bytes(args)), None, date_time(date) or 0),
            result=_RESULTS.get(status, RunResult.UNKNOWN),
            source=RunSource.LOGGED,
            note=printable(masked_text(content or "", to_bytes(args))[:NOTE_CHARS]),
        )
        for _, hook, args, status, date, content in reversed(rows)
    ]
    return runs, int(rows[0][0]) if rows else after
