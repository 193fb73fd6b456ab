"""Marking a job as one that must succeed regularly, and taking the mark away."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.companion.expectations import (
    Expectation,
    expectations_of,
    intervals_of,
    proposed_grace,
)
from cronloupe_core.model.companion.site_alerts import checked_url, site_alerts_of
from cronloupe_core.model.companion.stored import entries
from cronloupe_core.model.queue.action import ActionFilter, NoQueue
from cronloupe_core.model.result import Outcome, Result
from cronloupe_core.model.settings import EXPECTATIONS_OPTION
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.operations.reporting.alerts import SetAlerts, set_ping
from cronloupe_core.operations.reporting.site_options import (
    Document,
    change_option,
    check_can_report,
)
from cronloupe_core.store.journal import who
from cronloupe_core.writing.operation import Operation, with_notes

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer

_YEAR = 366 * 86400
_NO_ALERTS = (
    "The site's own alerts are off, so only Cronloupe shows a miss. Turn them on in the Site menu, "
    "or with 'alerts on'."
)


class NoSuchJob(InvalidInput):
    """Among many sites, one without the job is passed over."""


@dataclass(frozen=True)
class ExpectJob(Operation):
    hook: str
    every: float | None = None  # None: as often as it is scheduled.
    grace: float | None = None  # None: as proposed for this site.
    ping: str | None = field(default=None, repr=False)  # None keeps it, and "" removes it.
    emails: Sequence[str] = ()  # For a site whose alerts are not on yet.

    def __post_init__(self) -> None:
        if not self.hook.isprintable():
            raise InvalidInput("A hook with unprintable characters cannot be expected.")
        if self.every is not None and not 1 <= self.every <= _YEAR:
            raise InvalidInput("A job can be expected from once a second to once a year.")
        if self.grace is not None and not 0 <= self.grace <= _YEAR:
            raise InvalidInput("The grace time can be a year at most.")
        if self.ping:
            checked_url(self.ping, "ping URL")

    def perform(self, writer: Writer) -> Result:
        snapshot, name = writer.snapshot(), printable(self.hook)
        if not _has_job(writer, snapshot, self.hook):
            raise NoSuchJob(f"The site has no event or action named '{name}'.")
        check_can_report(writer)
        wanted, interval = self._worked_out(snapshot), intervals_of(snapshot).get(self.hook, 0)
        summary = f"Expect {name} to succeed {wanted.rule}"
        job = {"every": wanted.every, "grace": wanted.grace, "since": wanted.since, "by": wanted.by}
        result = change_option(
            writer, EXPECTATIONS_OPTION, lambda old: _with_job(old, self.hook, job), summary
        )
        alerts, notes = site_alerts_of(snapshot.settings), []
        if self.emails and not alerts.is_on:
            SetAlerts(self.emails).perform(writer)
        elif not (alerts.is_on or self.ping or self.hook in alerts.pings):
            notes.append(_NO_ALERTS)
        if self.ping is not None:
            pinged = set_ping(writer, self.hook, self.ping.strip(), f"Set the ping URL of {name}")
            result = pinged if result.outcome is Outcome.UNCHANGED else result
        warnings = []
        if interval > wanted.every + wanted.grace:
            warnings.append(f"{name} runs only every {duration(interval)}, so it will be missed.")
        return replace(
            with_notes(result, *notes, *warnings),
            warnings=tuple(warnings),
            report=f"{name} must succeed {wanted.rule}.",
        )

    def _worked_out(self, snapshot: Snapshot) -> Expectation:
        every = int(self.every or intervals_of(snapshot).get(self.hook, 0))
        if not every:
            raise InvalidInput(
                f"{printable(self.hook)} has no recurring schedule. Say how often it must succeed."
            )
        grace = proposed_grace(every, snapshot) if self.grace is None else int(self.grace)
        old = expectations_of(snapshot).get(self.hook)
        # Saving the same rule again must not forgive a deadline that has been missed.
        if old and (old.every, old.grace) == (every, grace):
            return old
        return Expectation(self.hook, every, grace, int(snapshot.taken), who(), None)


@dataclass(frozen=True)
class StopExpecting(Operation):
    hook: str

    def perform(self, writer: Writer) -> Result:
        name, alerts = printable(self.hook), site_alerts_of(writer.reader.settings)
        summary = f"Stop expecting {name}"
        result = change_option(
            writer, EXPECTATIONS_OPTION, lambda old: _with_job(old, self.hook, None), summary
        )
        report = f"{name} is no longer expected."
        if self.hook in alerts.pings and not alerts.is_copied:
            set_ping(writer, self.hook, "", f"Remove the ping URL of {name}")
            report += " Its ping URL is removed, so pause its check at that service too."
        return replace(result, report=report)


def _with_job(stored: Document, hook: str, job: Document | None) -> Document:
    jobs = {other: each for other, each in entries(stored, "jobs").items() if other != hook}
    jobs |= {hook: job} if job else {}
    return stored | {"jobs": jobs} if jobs else {}


def _has_job(writer: Writer, snapshot: Snapshot, hook: str) -> bool:
    recorded = snapshot.recent_runs.by_hook if snapshot.recent_runs else {}
    if hook in {*recorded, *expectations_of(snapshot), *(e.hook for e in snapshot.events)}:
        return True
    with suppress(NoQueue):
        return bool(writer.access.queue().page(ActionFilter(hook=hook), size=1))
    return False
