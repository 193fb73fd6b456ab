"""Cavalcade's table of jobs, through the companion."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cronloupe_core.access.cavalcade_jobs import JUST_RUN, OPEN_STATUSES, JobTable
from cronloupe_core.access.cavalcade_logs import runs_of
from cronloupe_core.access.https.tables import among, compared, rows
from cronloupe_core.base.errors import ChangedSince
from cronloupe_core.base.text import date_text, to_bytes, to_text
from cronloupe_core.model.cron.change import Step
from cronloupe_core.model.history.run import Run
from cronloupe_core.model.tables import Cells, TableChange

if TYPE_CHECKING:
    from cronloupe_core.access.https.access import HttpsAccess

_MOST_LOG_LINES = 1000


class RouteJobTable(JobTable):
    def __init__(self, access: "HttpsAccess", name: str) -> None:
        super().__init__(access.options, name, access.tables.columns(name))
        self._access = access

    def write(self, steps: Sequence[Step]) -> None:
        changes, site = [], self._store.install.blog_id
        for before, after in steps:
            old: Cells | None = None
            new = after and self._cells(after, to_text)
            if before:
                status = "failed" if before.has_failed else "waiting"
                old = {"id": before.job, "nextrun": date_text(before.time), "status": status}
                new = new and {**old, **new}
            elif after and new:
                new |= {"site": site, "start": date_text(after.time)}
            changes.append(TableChange(self.name, "id", old, new or None))
        if not self._access.tables.apply(changes):
            raise ChangedSince(JUST_RUN)
        self.refresh()

    def logged_runs(self, after: int) -> tuple[list[Run], int]:
        access = self._access
        if not (name := access.tables.find(f"{access.install.base_prefix}cavalcade_logs")):
            return [], after
        fields, newest = ("id", "job", "status", "timestamp", "content"), ["id"]
        new = compared("id", "from", after + 1)
        lines = access.calls.read(
            rows(name, fields, new, order=newest, descending=newest, limit=_MOST_LOG_LINES), True
        )
        logged = among("id", {line[1] for line in lines})
        found = access.calls.read(rows(self.name, ("id", "hook", "args"), logged)) if lines else []
        jobs = {number: (to_bytes(hook), to_bytes(args)) for number, hook, args in found}
        return runs_of(
            [(int(n), *jobs[job], *rest) for n, job, *rest in lines if job in jobs], after
        )

    def _read(self) -> Sequence[Sequence[Any]]:
        fields = ["id", "status", "nextrun", "hook", "interval", "args"]
        fields += ["schedule"] * self._names_schedules
        call = rows(self.name, fields, among("status", OPEN_STATUSES), order=("nextrun", "id"))
        return [
            (
                int(n),
                status,
                date,
                to_bytes(hook),
                next(iter(name), None),
                every and int(every),
                to_bytes(args),
            )
            for n, status, date, hook, every, args, *name in self._access.calls.read(call, True)
        ]
