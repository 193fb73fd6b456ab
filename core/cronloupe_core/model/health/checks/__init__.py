"""Each check is a pure function from facts to findings. A new one is listed here."""

from collections.abc import Callable, Iterable

from cronloupe_core.model.health.checks import (
    chain,
    changes,
    clocks,
    code,
    companion,
    content,
    copies,
    held,
    jobs,
    locks,
    queue,
    row,
    storage,
    timing,
)
from cronloupe_core.model.health.checks.expected import with_expectations
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import Finding

CHECKS: tuple[Callable[[Facts], Iterable[Finding]], ...] = (
    chain.site_does_not_load,
    row.unreadable_row,
    row.damaged_row,
    storage.unsaved_row,
    storage.cache_mismatch,
    storage.damaged_tables,
    code.invalid_intervals,
    copies.silenced_site,
    held.held_cron,
    chain.cron_problems,
    jobs.job_problems,
    timing.current_run,
    changes.overwritten_changes,
    copies.cloned_address,
    content.missed_posts,
    content.unscheduled_posts,
    content.mistimed_posts,
    locks.stale_locks,
    locks.blocked_queue,
    queue.queue_tables,
    queue.empty_queue_lock,
    queue.queue_backlog,
    queue.actions_in_posts,
    queue.queue_bloat,
    clocks.clock_skew,
    clocks.moved_by_clock_change,
    content.missing_update_checks,
    row.duplicate_events,
    row.flooding_hooks,
    row.oversized_row,
    code.unregistered_schedules,
    code.short_intervals,
    code.unclear_scheduler,
    timing.job_remarks,
    companion.damaged_companion,
    chain.silent_record,
    row.secret_arguments,
)


def run_checks(facts: Facts) -> list[Finding]:
    """`facts` must have its jobs' verdicts, from `judge.judged`."""
    return with_expectations([finding for check in CHECKS for finding in check(facts)], facts)
