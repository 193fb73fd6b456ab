"""What importing or copying events would do to a site, row by row."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import count, duration, printable
from cronloupe_core.model.cron.edits import Draft, Edit, described
from cronloupe_core.model.cron.event import Event, signature
from cronloupe_core.model.cron.schedules import Schedule, Source, find_schedule
from cronloupe_core.model.crontrol.signed import job_of

ALREADY_SCHEDULED = "It is already scheduled."
_REPEATED = "It repeats an earlier row."
_OBJECT = re.compile(rb'[;{}][OC]:\d+:"')


class Incoming(NamedTuple):
    """An event from a file or another site. Its schedule may be a label rather than a name."""

    event: Event
    skipped: str = ""  # Why it will not be added.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class ImportEvents(Edit):
    events: Sequence[Event]

    def apply_to(self, draft: Draft) -> str:
        # Judged before any is added: twins within the file were twins on the source site too.
        new = {event.place: event for event in self.events if not _is_present(event, draft)}
        for event in new.values():
            draft.replace(None, event)
        if present := len(self.events) - len(new):
            draft.notes.append(f"{count(present, 'event')} had been scheduled meanwhile.")
        return f"Import {described(list(new.values()))}"


@dataclass(frozen=True)
class ImportPlan:
    rows: Sequence[Incoming]

    @property
    def edit(self) -> ImportEvents:
        return ImportEvents([row.event for row in self.rows if not row.skipped])

    @property
    def left_out(self) -> list[Incoming]:
        """Rows that the site will still lack afterwards."""
        return [row for row in self.rows if row.skipped not in ("", ALREADY_SCHEDULED, _REPEATED)]


def plan_import(
    incoming: Iterable[Incoming],
    events: Sequence[Event],
    schedules: Iterable[Schedule],
    now: float,
    *,
    keep_unknown_schedules: bool = False,
) -> ImportPlan:
    """`events`, `schedules` and `now` are the receiving site's. Nothing there is replaced."""
    draft = Draft(events, schedules, now)
    rows, places = [], set()
    for row in incoming:
        row = row if row.skipped else _planned(row, draft, keep_unknown_schedules)
        if not row.skipped and row.event.place in places:
            row = Incoming(row.event, _REPEATED)
        if not row.skipped:
            places.add(row.event.place)
        rows.append(row)
    return ImportPlan(rows)


def _planned(row: Incoming, draft: Draft, keep_unknown_schedules: bool) -> Incoming:
    old = row.event
    event = Event(
        old.time, old.hook, signature(old.args), old.schedule, old.interval, old.args, job=old.job
    )
    notes = list(row.notes)
    if (label := event.schedule) is not None:
        if schedule := _schedule_for(event, draft):
            event = event._replace(schedule=schedule.name, interval=schedule.interval)
        elif keep_unknown_schedules and event.interval and _is_name(label):
            notes.append("Unless a plugin registers its schedule, it runs once and vanishes.")
        else:
            name = printable(label) or f"every {duration(event.interval or 0)}"
            return Incoming(event, f"The schedule '{name}' is not known on this site.")
    if _is_present(event, draft):
        return Incoming(event, ALREADY_SCHEDULED)
    if not event.hook.isprintable():
        notes.append("Its hook holds invisible characters, so it may match no callback.")
    if event.is_due(draft.now):
        notes.append("It is due, and runs at the next cron run.")
    if job := job_of(event):
        notes.append(f"{job.title}. It is not signed again, so it works only on its own site.")
    elif _OBJECT.search(event.args):
        notes.append("Its arguments hold PHP objects, which WordPress loads on every request.")
    return Incoming(event, notes=tuple(notes))


def _is_name(schedule: str) -> bool:
    return re.fullmatch(r"[\w.:/-]+", schedule, re.ASCII) is not None


def _schedule_for(event: Event, draft: Draft) -> Schedule | None:
    try:
        return find_schedule(event.schedule or "", draft.schedules)
    except InvalidInput:
        if _is_name(event.schedule or "") and (event.schedule or "").islower():
            return None
    # A label, perhaps in another language: the interval tells which schedule it stands for.
    fitting = [
        schedule
        for schedule in draft.schedules.values()
        if schedule.source is not Source.UNREGISTERED
        and schedule.interval
        and (schedule.interval == event.interval or duration(schedule.interval) == event.schedule)
    ]
    core = [schedule for schedule in fitting if schedule.source is Source.CORE]
    return (core or fitting)[0] if core or len(fitting) == 1 else None


def _is_present(event: Event, draft: Draft) -> bool:
    twins = draft.lookup.family(event)
    if not twins:
        return False
    if event.place in twins:
        return True
    if event.schedule:
        return any(twin.schedule for twin in twins.values())
    return draft.duplicate_of(event) is not None
