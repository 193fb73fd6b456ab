"""Whether an event is on time, by the thresholds of WordPress's Site Health."""

from enum import StrEnum

from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.timed_pause import is_paused


class Status(StrEnum):
    DAMAGED = "Damaged"
    FAILED = "Failed"
    MISSED = "Missed"
    LATE = "Late"
    DUE = "Due"
    SCHEDULED = "Scheduled"
    PAUSED = "Paused"
    SILENCED = "Silenced"


def thresholds(cron_disabled: bool) -> tuple[int, int]:
    """Seconds overdue after which an event is late, and missed. A system cron gets more time."""
    return (15 * 60, 60 * 60) if cron_disabled else (0, 5 * 60)


def status(event: Event, now: float, cron_disabled: bool = False, silenced: bool = False) -> Status:
    if event.problem:
        return Status.FAILED if event.has_failed else Status.DAMAGED
    overdue = int(now) - event.time
    if overdue < 0:
        return Status.PAUSED if is_paused(event, now) else Status.SCHEDULED
    if silenced:
        return Status.SILENCED
    if not event.is_dated:  # How long a copy of Run now has waited is unknown.
        return Status.DUE
    late, missed = thresholds(cron_disabled)
    if overdue > missed:
        return Status.MISSED
    return Status.LATE if overdue > late else Status.DUE
