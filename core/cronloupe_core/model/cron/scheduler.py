"""Which store holds a site's events. A plugin's tables outlive it, so they prove nothing alone."""

from collections.abc import Iterable, Sequence

from cronloupe_core.base.errors import NAME_THE_SCHEDULER
from cronloupe_core.base.profile import Scheduler
from cronloupe_core.model.cron.event import Event

# WordPress adds these again on any request, to whichever store is in use.
_ALWAYS_THERE = {"wp_version_check", "wp_update_plugins", "wp_privacy_delete_old_export_files"}
# How far one store must have moved on while the other stood still.
_LEFT_BEHIND_SECONDS = 2 * 86400

NOTES = {
    Scheduler.CAVALCADE: "This site's events are Cavalcade's jobs. Its cron row is not in use.",
    Scheduler.CRON_CONTROL: (
        "This site uses Cron Control, so its cron row is not in use and is neither shown nor "
        f"changed. Is that plugin gone? {NAME_THE_SCHEDULER}"
    ),
    Scheduler.UNKNOWN: (
        "The database cannot show whether Cavalcade or WP-Cron is in use, so the events of both "
        f"are listed. {NAME_THE_SCHEDULER}"
    ),
}


def in_use(row: Sequence[Event], jobs: Sequence[Event], now: float) -> Scheduler:
    """For a site that has Cavalcade's table, and whose PHP cannot be asked."""
    in_row, in_table = _core_events(row), _core_events(jobs)
    if not jobs or (in_row and not in_table and all(job.problem for job in jobs)):
        return Scheduler.WP_CRON
    if not row or (in_table and not in_row):
        return Scheduler.CAVALCADE
    if in_table and has_moved_on(in_row, min(job.time for job in in_table), now):
        return Scheduler.WP_CRON
    if in_row and has_moved_on(in_table, min(event.time for event in in_row), now):
        return Scheduler.CAVALCADE
    return Scheduler.UNKNOWN


def has_moved_on(events: Iterable[Event], other_stopped: float, now: float) -> bool:
    """Whether these were still being run long after the other store's first overdue time."""
    last_runs = (event.time - (event.interval or 0) for event in _core_events(events))
    return any(other_stopped + _LEFT_BEHIND_SECONDS < last_run <= now for last_run in last_runs)


def _core_events(events: Iterable[Event]) -> list[Event]:
    return [e for e in events if e.hook in _ALWAYS_THERE and e.schedule and not e.problem]
