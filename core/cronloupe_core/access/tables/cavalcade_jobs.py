"""Cavalcade's table of jobs, read and written as events."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from cronloupe_core.access.tables.cavalcade_logs import logged_runs
from cronloupe_core.access.tables.reads import Read, among, ascending, equals
from cronloupe_core.access.tables.tables import Tables
from cronloupe_core.base.errors import ChangedSince, InvalidInput, Refused
from cronloupe_core.base.text import EPOCH, date_text, printable, to_bytes
from cronloupe_core.model.cron.change import Step
from cronloupe_core.model.cron.entries import entry_bytes
from cronloupe_core.model.cron.event import Event, Place, Problem, Stored, signature
from cronloupe_core.model.cron.schedules import CORE_SCHEDULES
from cronloupe_core.model.history.run import Run
from cronloupe_core.model.tables import TableChange

_OPEN_STATUSES = ("waiting", "running", "failed")
_NO_DATE = "0000-00-00 00:00:00"
_MAX_HOOK_CHARS = 255
_CORE_NAMES = {schedule.interval: name for name, schedule in CORE_SCHEDULES.items()}
# Cavalcade's own word for an interval whose schedule it does not know.
_NAMELESS = "__fake_schedule"


def _stored_time(text: str | None) -> int:
    with suppress(ValueError):
        return int((datetime.fromisoformat(text or "").replace(tzinfo=UTC) - EPOCH).total_seconds())
    return 0


class JobTable:
    def __init__(self, tables: Tables, name: str) -> None:
        self.name = name
        self._tables, self._store = tables, tables.options
        self._names_schedules = "schedule" in tables.shape(name, fresh=True).columns
        self._rows: Sequence[Any] | None = None
        # The same object for as long as the table is unchanged.
        self.events: tuple[Event, ...] = ()
        self.running: tuple[Event, ...] = ()

    def refresh(self) -> None:
        rows = self._read()
        if rows == self._rows:
            return
        if not all((row[3] + row[5]).isascii() for row in rows) and self._store.charset.work_out():
            self.refresh()
            return
        self._rows, self.events = rows, tuple(_events(rows))
        running = {int(row[0]) for row in rows if row[1] == "running"}
        self.running = tuple(event for event in self.events if event.job in running)

    def check(self, steps: Sequence[Step]) -> None:
        for before, after in steps:
            if before in self.running:
                raise Refused(
                    f"Cavalcade is running '{printable(before.hook if before else '')}', and would "
                    "overwrite this change. If its runner is gone, release the job among the locks."
                )
            if after and len(after.hook) > _MAX_HOOK_CHARS:
                raise InvalidInput(f"Cavalcade's hooks have at most {_MAX_HOOK_CHARS} characters.")
        texts = (to_bytes(after.hook) + after.args for _, after in steps if after)
        self._store.charset.check_storable(b" ".join(texts))

    def write(self, steps: Sequence[Step]) -> None:
        """Writes all or nothing, and only if each job still waits where it was read."""
        self._tables.refuse_shared_ids(self.name, "id", [old.job for old, _ in steps if old])
        with self._store.database.transaction():
            if not self._tables.apply([self._change(*step) for step in steps]):
                raise ChangedSince("Cavalcade has just run one of these jobs. Try again.")
            self.refresh()
            # Over HTTPS there is no transaction, and the companion refuses such text beforehand.
            if self._store.database.connection_id:
                self._check_stored([after for _, after in steps if after])

    def logged_runs(self, after: int) -> tuple[list[Run], int]:
        return logged_runs(self._tables, self.name, after)

    def _read(self) -> Sequence[Sequence[Any]]:
        """The site's open jobs by their next run, each as the arguments of `_event`."""
        fields = ["id", "status", "nextrun", "hook", "interval", "args"]
        fields += ["schedule"] * self._names_schedules
        where = [equals("site", self._store.install.blog_id), among("status", _OPEN_STATUSES)]
        order = [ascending("nextrun"), ascending("id")]
        return self._tables.read(Read(self.name, fields, where, order=order, is_routine=True))

    def _change(self, before: Event | None, after: Event | None) -> TableChange:
        old = before and {"id": before.job, **_state(before)}
        if not after:
            return TableChange(self.name, "id", old, None)
        new = (old or {"site": self._store.install.blog_id, "start": date_text(after.time)}) | {
            "hook": self._tables.text_cell(to_bytes(after.hook)),
            "args": self._tables.text_cell(after.args),
            "interval": after.interval if after.schedule else None,
            **({"schedule": after.schedule} if self._names_schedules else {}),
        }
        return TableChange(self.name, "id", old, new | _state(after))

    def _check_stored(self, written: Sequence[Event]) -> None:
        stored = {(event.time, event.family) for event in self.events}
        if any((e.time, e.family) not in stored for e in written if not e.problem):
            raise Refused(
                "Cavalcade's table stored other bytes than were sent, so the change was taken "
                "back. Check the table's charset."
            )


def _state(job: Event) -> dict[str, Any]:
    """The cells that a run changes."""
    date = date_text(job.time) if job.time else _NO_DATE
    return {"nextrun": date, "status": "failed" if job.has_failed else "waiting"}


def set_apart(job: Event) -> Event:
    """A job can have an exact twin. A decimal time gives it a place of its own, as in a row."""
    return job._replace(stored=Stored(f"{job.time}.{job.job}", 3, entry_bytes(job)))


def _events(rows: Sequence[Any]) -> Iterable[Event]:
    events = [_event(*row) for row in rows]
    # A plugin schedules a failed job anew, after which the failed one is only history.
    replaced = {event.family for event in events if not event.has_failed}
    places: set[Place] = set()
    for event in events:
        if event.has_failed and event.family in replaced:
            continue
        if event.place in places:
            event = set_apart(event)
        places.add(event.place)
        yield event


def _event(
    job: str, status: str, date: str, hook: str, every: str | None, text: str, name: str = ""
) -> Event:
    interval, args = int(every or 0) or None, to_bytes(text)
    schedule = (name or _CORE_NAMES.get(interval, _NAMELESS)) if interval else None
    problem = Problem.JOB_FAILED if status == "failed" else None
    time = _stored_time(date)
    return Event(time, hook, signature(args), schedule, interval, args, problem, None, int(job))
