"""The rows of the Events table, with their columns and filters."""

import json
from collections.abc import Collection
from itertools import repeat
from typing import TYPE_CHECKING

from cronloupe_core.base.text import relative
from cronloupe_core.model.companion.expectations import Expectation, expectations_of
from cronloupe_core.model.cron.arguments import args_summary, plain_args
from cronloupe_core.model.cron.core_hooks import CORE_HOOKS
from cronloupe_core.model.cron.event import PAUSE_SHIFT, Event, Family
from cronloupe_core.model.cron.schedules import recurrence
from cronloupe_core.model.cron.search import EventIndex
from cronloupe_core.model.cron.status import Status
from cronloupe_core.model.crontrol import facts
from cronloupe_core.model.crontrol.signed import PHP_HOOK, URL_HOOK
from cronloupe_core.model.history.run import Run
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_gui.kit.clock import brief, clock
from cronloupe_gui.kit.columns import Column, Filter, Search, TableSpec
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.secrecy import secrecy
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.badge import shown_status
from cronloupe_gui.shell.expected_words import success_cell, success_text
from cronloupe_gui.shell.run_words import last_run_cell, last_run_text
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import SITE_COLUMN

if TYPE_CHECKING:
    from cronloupe_core.site import Site


class EventListing:
    """One site's events. Its rows and search index last for as long as the cron row is the same."""

    def __init__(self, session: Session, snapshot: Snapshot) -> None:
        self.session = session
        self.opener = session.opener  # After a reconnect, the session may reach another database.
        self.forged: Collection[Event] = ()  # PHP and URL events whose hash is not the site's.
        self._jobs_checked: frozenset[Family] = frozenset()
        self._basis: object = None
        self.update(snapshot)

    @property
    def name(self) -> str:
        return self.session.name

    def update(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.facts = facts.EventFacts(snapshot, self.forged)
        self.expected = expectations_of(snapshot)
        self.tests = {kind: self.facts.test(kind) for kind in facts.EventFilter}
        if self._basis != (snapshot.events, self.facts.parked):
            self._basis = (snapshot.events, self.facts.parked)
            events = snapshot.events + self.facts.parked
            self.rows: list[Row] = list(zip(repeat(self), events))
            self.index = EventIndex(events)

    def find_forged(self, site: "Site") -> list[Event] | None:
        """For a site's job. None if there is no news: each asking costs the site a page load."""
        snapshot = self.snapshot
        jobs = frozenset(e.family for e in snapshot.events if e.hook in (PHP_HOOK, URL_HOOK))
        if jobs == self._jobs_checked:
            return None
        self._jobs_checked = jobs
        return list(site.forged_events(snapshot))


Row = tuple[EventListing, Event]

_PILLS = {
    Status.DAMAGED: Pill(Status.DAMAGED, Tone.BAD, "warning"),
    Status.FAILED: Pill(Status.FAILED, Tone.BAD),
    Status.MISSED: Pill(Status.MISSED, Tone.WARNING),
    Status.LATE: Pill(Status.LATE, Tone.WARNING),
    Status.DUE: Pill(Status.DUE, Tone.INFO, "bolt"),
    Status.SCHEDULED: Pill(Status.SCHEDULED, Tone.MUTED),
    Status.SILENCED: Pill(Status.SILENCED, Tone.INFO, "pause"),
    Status.PAUSED: Pill(Status.PAUSED, Tone.INFO, "pause"),
}
_URGENCY = {pill: rank for rank, pill in enumerate(_PILLS.values())}


def search_in(listings: list[EventListing]) -> Search:
    """Over the listings' rows as they are now, one site after another."""
    parts = [(listing.index, listing.snapshot.owners, len(listing.rows)) for listing in listings]

    def search(text: str) -> list[int]:
        found: list[int] = []
        start = 0
        for index, owners, size in parts:
            found += map(start.__add__, index.search(text, owners.label))
            start += size
        return found

    return search


def status_pill(row: Row) -> Pill:
    listing, event = row
    if not event.problem and listing.facts.pause(event):
        return _PILLS[Status.PAUSED]
    return _PILLS[shown_status(event, listing.snapshot)]


def own_time(event: Event) -> int:
    """For an event that is paused without an end, the time that it gets back when resumed."""
    return event.time - PAUSE_SHIFT if event.paused else event.time


def next_run(row: Row) -> str:
    listing, event = row
    if isinstance(event.when, str) and not event.time:
        return "Never"
    if event.paused:
        return "When resumed"
    return relative(event.time - listing.snapshot.now()) if event.is_dated else "At once"


def exact_time(row: Row) -> str:
    listing, event = row
    if not event.is_dated:
        return f"Timestamp {event.when}"
    return clock.exact(own_time(event), listing.snapshot.zone)


def _short_time(row: Row) -> str:
    listing, event = row
    if not event.is_dated:
        return exact_time(row)
    return clock.short(own_time(event), listing.snapshot.zone, listing.snapshot.taken)


def plugin(row: Row) -> str:
    return row[0].snapshot.owners.label(row[1].hook)


def repeats(event: Event) -> str:
    return recurrence(event) if event.schedule else "Once"


def _is_overdue(row: Row) -> bool:
    is_past = row[1].time < row[0].snapshot.taken
    return is_past and status_pill(row).word in (Status.LATE, Status.MISSED)


def _chip(label: str, kind: facts.EventFilter) -> Filter[Row]:
    return Filter(label, lambda row: row[0].tests[kind](row[1]))


def _time(row: Row) -> int:
    return row[1].time


def _last_run(row: Row) -> Run | None:
    """A one-off has none of its own."""
    return row[0].snapshot.last_run(row[1]) if row[1].schedule else None


def _expected(row: Row) -> Expectation | None:
    return row[0].expected.get(row[1].hook)


def _has_failed(row: Row) -> bool:
    return bool((run := _last_run(row)) and run.result.is_failure)


LAST_RUN_COLUMN = Column[Row](
    "Last run",
    lambda row: last_run_cell(_last_run(row), row[0].snapshot.now()),
    128,
    lambda row: run.started if (run := _last_run(row)) else 0,
    lambda row: last_run_text(_last_run(row), row[0].snapshot.zone),
    tone=Tone.MUTED,
    live=True,
)
EXPECTED_COLUMN = Column[Row](
    "Last success",
    lambda row: success_cell(_expected(row), row[0].snapshot.now()),
    128,
    lambda row: (expected.last_success or 1) if (expected := _expected(row)) else 0,
    lambda row: success_text(_expected(row), row[0].snapshot.zone),
    live=True,
)
SPEC = TableSpec[Row](
    "event",
    [
        Column("Status", status_pill, 100, lambda row: _URGENCY[status_pill(row)], live=True),
        SITE_COLUMN,
        Column(
            "Hook",
            lambda row: row[1].hook,
            236,
            lambda row: row[1].hook.casefold(),
            grow=3,
            leads=True,
        ),
        Column(
            "Plugin",
            lambda row: row[0].snapshot.owners.short_label(row[1].hook),
            116,
            lambda row: plugin(row).casefold(),
            plugin,
            grow=1,
            tone=Tone.MUTED,
        ),
        Column("Next run", lambda row: brief(next_run(row)), 116, _time, next_run, live=True),
        LAST_RUN_COLUMN,
        EXPECTED_COLUMN,
        Column("Time", _short_time, 158, _time, exact_time, tone=Tone.MUTED, gives_way=True),
        Column("Repeats", lambda row: repeats(row[1]), 88, lambda row: row[1].interval or 0),
        Column(
            "Arguments",
            lambda row: args_summary(row[1].args, secrecy.is_revealed(row[1].args)),
            110,
            lambda row: row[1].args,
            lambda row: json.dumps(plain_args(secrecy.shown(row[1].args)), ensure_ascii=False),
            grow=3,
            tone=Tone.MUTED,
        ),
    ],
    key=lambda row: (row[0], row[1].place),
    loose_key=lambda row: (row[0], row[1].family),
    filters=[
        Filter("Overdue", _is_overdue),
        Filter("Last run failed", _has_failed),
        Filter("Expected", _expected),
        Filter("Damaged", lambda row: row[1].problem and not row[1].has_failed),
        Filter("Cavalcade", lambda row: row[1].job),
        _chip("No action", facts.EventFilter.NO_ACTION),
        _chip("Paused", facts.EventFilter.PAUSED),
        _chip("Duplicated", facts.EventFilter.DUPLICATED),
        Filter("Recurring", lambda row: row[1].schedule),
        Filter("One-off", lambda row: not row[1].schedule),
        Filter("Core", lambda row: row[1].hook in CORE_HOOKS),
        Filter("Custom", lambda row: row[1].hook not in CORE_HOOKS),
        _chip("PHP", facts.EventFilter.PHP),
        _chip("URL", facts.EventFilter.URL),
    ],
    sort_by="Next run",
)
