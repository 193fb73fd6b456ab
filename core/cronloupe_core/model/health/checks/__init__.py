"""Each check is a pure function from facts to findings. A new one is listed here."""

from collections.abc import Callable, Iterable

from cronloupe_core.model.health.checks import (
    changes,
    clock_change,
    code,
    content,
    copies,
    held,
    jobs,
    leftovers,
    lost,
    queue,
    record,
    row,
    running,
    scheduler,
    storage,
)
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import Finding

CHECKS: tuple[Callable[[Facts], Iterable[Finding]], ...] = (
    row.unreadable_row,
    row.damaged_row,
    storage.unsaved_row,
    storage.cache_mismatch,
    storage.damaged_tables,
    code.invalid_intervals,
    jobs.crashing_jobs,
    jobs.unfinished_run,
    jobs.long_job,
    jobs.failed_jobs,
    lost.vanished_events,
    lost.reschedule_errors,
    scheduler.unclear_scheduler,
    scheduler.failed_in_cavalcade,
    changes.overwritten_changes,
    record.recorded_faults,
    copies.silenced_site,
    copies.cloned_address,
    held.held_cron,
    running.overdue_events,
    running.late_events,
    content.missed_posts,
    content.unscheduled_posts,
    content.mistimed_posts,
    running.stale_locks,
    running.blocked_queue,
    queue.queue_tables,
    queue.empty_queue_lock,
    queue.queue_backlog,
    queue.queue_failures,
    queue.actions_in_posts,
    queue.queue_bloat,
    running.clock_skew,
    clock_change.moved_by_clock_change,
    content.missing_update_checks,
    row.duplicate_events,
    row.flooding_hooks,
    row.oversized_row,
    code.unregistered_schedules,
    code.short_intervals,
    code.broken_callbacks,
    leftovers.removed_plugins,
    code.missing_callbacks,
    jobs.slow_jobs,
    row.secret_arguments,
)


def run_checks(facts: Facts) -> list[Finding]:
    return [record.with_suggestion(finding, facts) for check in CHECKS for finding in check(facts)]
