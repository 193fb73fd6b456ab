"""A running job is a lock: nothing starts it again, even when its runner has died."""

from collections.abc import Iterator

from cronloupe_core.base.text import date_text, printable
from cronloupe_core.model.cron.arguments import args_summary
from cronloupe_core.model.locks.lock import Lock, LockState
from cronloupe_core.model.tables import Cells, TableChange
from cronloupe_core.schedulers.cavalcade.jobs import JobTable, last_missed_time


def job_locks(jobs: JobTable) -> Iterator[Lock]:
    for event in jobs.running:
        cells: Cells = {"id": event.job, "nextrun": date_text(event.time)}
        waiting = {"status": "waiting", "nextrun": date_text(last_missed_time(event, jobs.now()))}
        yield Lock(
            f"cavalcade_job_{event.job}",
            LockState.UNKNOWN,
            "Cavalcade",
            f"Every later run of {printable(event.hook)}",
            "Cavalcade stores no start time and has no timeout, so its runner may be alive or not.",
            "Sets the job to waiting, so that it runs again. If it is alive, it then runs twice.",
            table_release=(
                TableChange(jobs.name, "id", {**cells, "status": "running"}, {**cells, **waiting}),
            ),
            details=(("Hook", event.hook), ("Arguments", args_summary(event.args))),
            raw_sql=True,
        )
