"""Writes Cavalcade's table of jobs through the companion."""

from collections.abc import Sequence

from cronloupe_core.access.tables.cavalcade_jobs import JUST_RUN, JobTable
from cronloupe_core.base.errors import ChangedSince
from cronloupe_core.base.text import date_text, to_text
from cronloupe_core.model.cron.change import Step
from cronloupe_core.model.tables import Cells, TableChange


class RouteJobTable(JobTable):
    def _write(self, steps: Sequence[Step]) -> None:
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
        if not self._tables.apply(changes):
            raise ChangedSince(JUST_RUN)
        self.refresh()
