"""Checks of whether cron runs, and runs on time."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import attrgetter

from cronloupe_core.base.profile import Scheduler
from cronloupe_core.base.text import count, duration, printable
from cronloupe_core.model.cron.core_hooks import CORE_HOOKS
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.lock_value import is_abandoned
from cronloupe_core.model.cron.status import thresholds
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import (
    Finding,
    ReleaseFix,
    Severity,
    age,
    hooks_of,
    listed,
    named,
    short,
)
from cronloupe_core.model.health.last_job import CronRun
from cronloupe_core.model.locks.cron_lock import HOLD_TOKEN
from cronloupe_core.model.locks.cron_lock import NAME as CRON_LOCK_NAME
from cronloupe_core.model.locks.lock import Lock, LockState
from cronloupe_core.model.locks.token import HOLD_PREFIX
from cronloupe_core.model.queue.blockage import blocking_claims, queue_blockage, silent_runners
from cronloupe_core.model.snapshot import Snapshot

STOPPED_SECONDS = 3600
# The findings that say only that events wait. One that knows why hides them.
LATENESS = ("cron-not-running", "lock-churn", "missed-events", "late-events")
SKEW_SECONDS = 60
_RECENT_SECONDS = 7 * 86400


def overdue_events(facts: Facts) -> Iterator[Finding]:
    """One finding, which names the likeliest cause."""
    missed = _overdue(facts, thresholds(facts.snapshot.cron_disabled)[1])
    dated = [event for event in missed if event.is_dated]
    # A copy says nothing of its age, but one that no run is working on was left behind.
    lock = cron_lock(facts.snapshot)
    if not dated and not (missed and (lock is None or lock.state is LockState.STALE)):
        return
    what = f"{count(len(missed), 'missed event')} ({named(event.hook for event in missed)})"
    behind = facts.now - dated[0].time if dated else 0
    evidence = _lateness(facts, missed)
    if facts.fruitless_starts > 1:
        kind, severity = "lock-churn", Severity.CRITICAL
        message = f"Cron keeps starting but runs nothing: {what}"
        starts = f"The cron lock was taken {facts.fruitless_starts} times, and no event ran."
        evidence = (starts, *evidence)
    elif _stopped_culprits(facts):
        kind, severity = "missed-events", Severity.WARNING
        message = f"{what}, waiting for the next cron run"
    elif _dies_at_once(facts):
        kind = "missed-events"
        severity = Severity.CRITICAL if behind > STOPPED_SECONDS else Severity.WARNING
        message = f"The last cron run died before it got to {what}"
    elif behind > STOPPED_SECONDS and not _has_run_since(facts, dated[0].time):
        kind, severity = "cron-not-running", Severity.CRITICAL
        message = f"Cron has not run for {age(behind)}: {what}"
    else:
        kind, severity = "missed-events", Severity.WARNING
        message = f"{what}, up to {age(behind)} overdue" if dated else what
    hooks, spawns = hooks_of(missed), facts.snapshot.scheduler.uses_row
    yield Finding(kind, severity, message, evidence, _cause(facts), hooks, needs_spawn_test=spawns)


def _stopped_culprits(facts: Facts) -> list[str]:
    """Jobs that ended a run within the hour, and have been paused or deleted since."""
    deaths = {found.hook: found.crash.time for found in facts.crashes} | dict(facts.last_deaths)
    return [
        hook
        for hook, time in deaths.items()
        if facts.now - time < STOPPED_SECONDS and facts.is_switched_off(hook, time)
        if not facts.run or facts.run.taken < time + 1
    ]


def _dies_at_once(facts: Facts) -> bool:
    run, has_begun = facts.run, facts.snapshot.cron_disabled or facts.spawn_works
    is_dead = run and run.is_alive is False and facts.now - run.taken < STOPPED_SECONDS
    return bool(has_begun and is_dead and run and run.waiting)


def late_events(facts: Facts) -> Iterator[Finding]:
    disabled = facts.snapshot.cron_disabled
    late_after, missed_after = thresholds(disabled)
    # WordPress starts one run for each lock timeout at most, so that much is no delay.
    late = _overdue(facts, max(late_after, int(facts.lock_timeout)))
    if not late or facts.now - late[0].time > missed_after:
        return
    # A new or quiet site's housekeeping waits for the next visitor, and nobody minds.
    if late := [event for event in late if disabled or event.hook not in CORE_HOOKS]:
        yield Finding(
            "late-events",
            Severity.WARNING if disabled else Severity.NOTICE,
            f"{count(len(late), 'late event')}: {named(event.hook for event in late)}",
            _lateness(facts, late),
            _cause(facts),
            hooks_of(late),
            needs_spawn_test=facts.snapshot.scheduler.uses_row,
        )


def cron_lock(snapshot: Snapshot) -> Lock | None:
    return next((lock for lock in snapshot.locks if lock.name == CRON_LOCK_NAME), None)


def _overdue(facts: Facts, seconds: int) -> list[Event]:
    events = facts.row.active
    return events[: bisect_left(events, facts.now - seconds, key=attrgetter("time"))]


def _lateness(facts: Facts, events: Sequence[Event]) -> tuple[str, ...]:
    lines = (
        f"{short(event.hook)} was due {age(facts.now - event.time)} ago."
        if event.is_dated
        else f"{short(event.hook)} was told to run now, and has not."
        for event in events
    )
    return listed(lines, len(events))


def _has_run_since(facts: Facts, time: int) -> bool:
    """WordPress's own events show it: each was last due one interval before its next time."""
    events = (event for hook in CORE_HOOKS for event in facts.row.by_hook.get(hook, ()))
    recent = max(time, facts.now - STOPPED_SECONDS)
    return any(e.interval and recent < e.time - e.interval <= facts.now for e in events)


def _cause(facts: Facts) -> str:
    snapshot, lock = facts.snapshot, cron_lock(facts.snapshot)
    if snapshot.scheduler is Scheduler.CAVALCADE:
        return "Cavalcade's runner is stopped or cannot keep up, or a job is stuck as running."
    if facts.row.damaged:
        return "The damaged row may be the cause. Repair it first."
    if lock and lock.token == HOLD_TOKEN and lock.state is LockState.HELD:
        return "Someone is holding cron for maintenance. Events run again when the hold ends."
    if culprits := _stopped_culprits(facts):
        return f"They stood behind {named(culprits)}, which no longer runs. Run them now, or wait."
    if facts.run and (advice := _cause_of_unfinished(facts, facts.run)):
        return advice
    if snapshot.cron_disabled:
        return (
            "DISABLE_WP_CRON is set, so only a system cron runs events. Check that one is "
            "installed and that it works."
        )
    unknown = "" if snapshot.code else ", or DISABLE_WP_CRON is set"
    return (
        "Nothing is starting cron: the site has few visitors, a page cache answers for it"
        f"{unknown}. A system cron solves that."
    )


def _cause_of_unfinished(facts: Facts, run: CronRun) -> str:
    """No job could be named, as a one-off leaves no trace. Empty where the lock is too old."""
    if facts.now - run.taken > STOPPED_SECONDS and facts.fruitless_starts < 2:
        return ""
    if facts.spawn_works is False and not facts.snapshot.cron_disabled:
        return (
            "Visits take the lock, but the spawn test showed that the site's request for its own "
            "wp-cron.php fails. Mend that, or use a system cron."
        )
    recent = facts.snapshot.recent_runs
    can_start = facts.snapshot.cron_disabled or facts.spawn_works
    if recent and not can_start and all(row.started < int(run.taken) for row in recent.rows):
        return "A visit took the lock, but the companion has recorded no run since. Test spawning."
    first = "".join(
        f" It may be {facts.job(event.hook)}, if that is put back at the front each time."
        for event in run.waiting[:1]
        if not event.schedule
    )
    dies = (
        f"a job ends the run with a fatal error or a time limit.{first} Run the due events from "
        "here, or have PHP log its errors, to name the job."
    )
    if can_start:
        return f"Cron starts, but {dies}"
    return (
        "A run was started, and has not got to these. Test spawning: if the site can request its "
        f"own wp-cron.php, {dies}"
    )


def stale_locks(facts: Facts) -> Iterator[Finding]:
    blockage = queue_blockage(facts.snapshot.locks)
    stale = tuple(
        lock
        for lock in facts.snapshot.locks
        if lock.state is LockState.STALE
        and not (blockage and lock in blockage.claims)
        and not _is_passing(lock, facts)
    )
    if stale:
        is_harmless = all(lock.is_harmless for lock in stale)
        is_news = any(_shows_recent_death(lock, facts.now) for lock in stale)
        yield Finding(
            "stale-locks",
            Severity.NOTICE if is_harmless and not is_news else Severity.WARNING,
            f"{count(len(stale), 'stale lock')}: {named(lock.name for lock in stale)}",
            listed(map(_evidence, stale), len(stale)),
            "A job that leaves its lock behind did not finish, often because of a time limit or a "
            "fatal error. The PHP log says which."
            + (" Releasing only tidies up." if is_harmless else ""),
            locks=tuple(lock.name for lock in stale),
            fix=ReleaseFix("Release stale locks", stale),
        )


def _evidence(lock: Lock) -> str:
    blocks = "It blocks nothing." if lock.is_harmless else f"Blocks: {lock.blocks}."
    return printable(f"{lock.name}: {lock.reason} {blocks}")


def _shows_recent_death(lock: Lock, now: float) -> bool:
    is_hold = lock.token == HOLD_TOKEN or lock.token.startswith(HOLD_PREFIX)
    return not is_hold and now - (lock.expires or now) < _RECENT_SECONDS


def _is_passing(lock: Lock, facts: Facts) -> bool:
    """wp-cron.php leaves its lock behind when it finds nothing due; the next run replaces it."""
    return lock.name == CRON_LOCK_NAME and not is_abandoned(lock.rows[0].value, facts.now)


def blocked_queue(facts: Facts) -> Iterator[Finding]:
    if blockage := queue_blockage(facts.snapshot.locks):
        locks = blockage.claims
        yield Finding(
            "blocked-queue",
            Severity.WARNING,
            f"Action Scheduler's queue is blocked by {count(len(locks), 'stale claim')}",
            listed((printable(f"{lock.name}: {lock.reason}") for lock in locks), len(locks)),
            "No action runs until they are released, or its own cleaner gets to them.",
            locks=tuple(lock.name for lock in locks),
            fix=ReleaseFix("Release stale claims", locks),
        )
    elif locks := blocking_claims(facts.snapshot.locks, LockState.UNKNOWN):
        waited = facts.now - min(lock.taken or 0 for lock in locks)
        yield Finding(
            "blocked-queue",
            Severity.WARNING if waited > STOPPED_SECONDS else Severity.NOTICE,
            silent_runners(locks),
            listed((printable(f"{lock.name}: {lock.reason}") for lock in locks), len(locks)),
            "It is in a long action, or it has died. If no PHP process is working on the queue, "
            "force the release of its claim.",
            locks=tuple(lock.name for lock in locks),
        )


def clock_skew(facts: Facts) -> Iterator[Finding]:
    offset = facts.snapshot.clock_offset
    if abs(offset) > SKEW_SECONDS:
        side = "ahead of" if offset > 0 else "behind"
        yield Finding(
            "clock-skew",
            Severity.WARNING,
            f"The database server's clock is {duration(round(abs(offset)))} {side} this computer's",
            ("Times and ages shown here follow the server's clock.",),
            "If the server's is wrong, events fire early or late. Turn on time synchronization "
            "(NTP) on whichever is off.",
        )
