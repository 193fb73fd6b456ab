"""The site's own chain: WordPress loads, something starts cron, and a start reaches the jobs.

The first broken link takes the place of all behind it. The queue's checks are the last link.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from operator import attrgetter

from cronloupe_core.base.profile import Scheduler
from cronloupe_core.base.text import count, duration, printable
from cronloupe_core.model.companion.status import HOW_TO_INSTALL
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.status import thresholds
from cronloupe_core.model.health.checks.failures import run_lines, what_failed
from cronloupe_core.model.health.crashes import has_ended, plugin_at
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import Finding, hooks_of, listed, named, short
from cronloupe_core.model.health.memory import PERSISTENT, trail_key
from cronloupe_core.model.health.rhythm import SYSTEM_TRIGGERS, recorded_starts
from cronloupe_core.model.health.verdict import CRON, SITE, Severity, Verdict
from cronloupe_core.model.history.run import RowKind, Run, RunResult, RunSource, Trigger
from cronloupe_core.model.locks.cron_lock import NAME as CRON_LOCK_NAME
from cronloupe_core.model.locks.lock import LockState

# The findings that say only that events wait. One that knows why hides them.
LATENESS = (
    *("cron-not-running", "system-cron-stopped", "lock-churn", "unfinished-run"),
    *("missed-events", "late-events"),
)
# What cron that cannot get to the jobs is reported as.
NO_JOBS_REACHED = (*LATENESS, "crashing-runs", "cron-crashes", "queue-backlog")
_STARVING = 5  # A few jobs that exit can each cut one cron run short.
_MEND_CODE = "Update, mend or deactivate that code."
_HIDDEN_EVENTS = (
    "WordPress loads, but does not see these events as due. A plugin may hide them with the filter "
    "pre_get_ready_cron_jobs, or a cache may serve an old cron row."
)


def site_does_not_load(facts: Facts) -> Iterator[Finding]:
    """A job that has run since shows that only the PHP command is affected."""
    error = facts.load_error
    if error and facts.memory.last_run <= facts.memory.unloadable_since:
        where = f", in {short(name)}" if (name := plugin_at([error[2]], facts.snapshot)) else ""
        yield Finding(
            "site-down",
            Severity.CRITICAL,
            f"WordPress dies while it loads{where}: {short(error[1])}",
            (error[0], "No job can run, and pages may fail too."),
            f"{_MEND_CODE} Renaming a plugin's folder deactivates it. If pages do load, the PHP "
            "command may be of another version than the web server's.",
            subject=SITE,
            verdict=Verdict.FAILING,
            explains=NO_JOBS_REACHED,
        )


def cron_problems(facts: Facts) -> Iterator[Finding]:
    active = facts.row.active
    due = active[: bisect_right(active, facts.now, key=attrgetter("time"))]
    finding = _failed_starts(facts) or _stalled(facts, due) or _late(facts, due)
    if finding and finding.severity:
        explains = ("queue-backlog", "missed-events", "unfinished-run")
        finding = replace(finding, verdict=Verdict.NOT_RUNNING, explains=explains)
    if finding:
        yield replace(finding, subject=CRON, since=finding.since or facts.memory.idle_since or None)


def _failed_starts(facts: Facts) -> Finding | None:
    starts = [run for run in recorded_starts(facts.record) if not run.result.is_open]
    # A start that was killed may have been in a job, whose own run then tells of that.
    starts = [run for run in starts if run.result is not RunResult.NEVER_FINISHED]
    starts = [run for run in starts if run.trigger != Trigger.CRONLOUPE]
    failed = list(takewhile(lambda run: run.has_failed, reversed(starts)))[::-1]
    # A stranger's request may be turned away while the site's own system cron works.
    others = [
        run for run in starts if failed and not run.has_failed and _way(run) != _way(failed[-1])
    ]
    if others and facts.rhythm.explains(facts.now - others[-1].started):
        return None
    failed = failed or _logged_crashes(facts)
    if not failed:
        return None
    last = failed[-1]
    who = f" by {short(plugin)}" if (plugin := last.details.error_plugin) else ""
    when = "between jobs" if last.details.reached else "before they reach the jobs"
    advice = _MEND_CODE
    if last.result in (RunResult.REDIRECT, RunResult.EXIT, RunResult.DIED):
        advice = "That code must let cron through: it can test wp_doing_cron()."
    what = what_failed(last, facts)
    return Finding(
        "cron-crashes" if last.source is RunSource.RECORDED else "crashing-runs",
        Severity.CRITICAL if len(failed) > 1 else Severity.WARNING,
        f"Cron runs are ended{who} {when}: "
        f"{'redirect to ' * (last.result is RunResult.REDIRECT)}{short(what)}",
        run_lines(failed, facts),
        advice,
        locks=(CRON_LOCK_NAME,) if facts.run else (),
        since=failed[0].started,
        supersedes=("stale-locks",),
    )


def _way(start: Run) -> tuple[str, str]:
    return start.trigger, start.details.sapi


def _logged_crashes(facts: Facts) -> list[Run]:
    """Those outside any known job, unless a run has got further since."""
    first = next(iter(facts.row.active), None)
    return [
        found.as_run(facts.snapshot)
        for found in facts.crashes
        if not found.hook and (found.is_between_jobs or not facts.record)
        if (
            first and first.time <= found.crash.time >= facts.memory.last_run
            if found.is_between_jobs
            else has_ended(facts.run, found.crash) or facts.now - found.crash.time < 3600
        )
    ]


def _stalled(facts: Facts, due: Sequence[Event]) -> Finding | None:
    memory, rhythm, snapshot = facts.memory, facts.rhythm, facts.snapshot
    what = f"{count(len(due), 'missed event')} ({named(event.hook for event in due)})"
    idle = facts.now - memory.idle_since if memory.idle_since else 0.0
    empty = _empty_starts(facts, due)
    if empty or (due and memory.fruitless_starts > 1):
        message = f"Cron keeps starting but runs nothing: {what}"
        seen = f"It was started {empty or memory.fruitless_starts} times, and no event ran."
        finding = _waiting(facts, due, "lock-churn", Severity.CRITICAL, message, seen)
        is_unexplained = empty and not (facts.cron_lock or facts.row.damaged)
        return replace(finding, advice=_HIDDEN_EVENTS) if is_unexplained else finding
    if starved := [event for event in due[:100] if _passed_over(event, facts) >= _STARVING]:
        message = f"Cron runs keep ending before they get to {facts.jobs_of(starved)}"
        return _waiting(facts, starved, "missed-events", Severity.WARNING, message)
    starts = recorded_starts(facts.record, *SYSTEM_TRIGGERS)
    if rhythm.is_regular and starts and snapshot.scheduler.uses_row:
        # One run by hand does not replace a system cron, but a series of other starts does.
        others = [run for run in recorded_starts(facts.record) if run.id > starts[-1].id]
        latest = others[-1] if len(others) >= 3 else starts[-1]
        # Under flock, a long run keeps the next from starting.
        is_busy = any(run.result is RunResult.RUNNING for run in starts)
        if facts.now - max(latest.started, memory.held) > rhythm.patience and not is_busy:
            message = f"The system cron stopped {facts.since(starts[-1].started)} ago"
            seen = f"It used to start cron about every {duration(max(round(rhythm.usual), 1))}."
            severity = Severity.CRITICAL if due else Severity.WARNING
            finding = _waiting(facts, due, "system-cron-stopped", severity, message, seen)
            return replace(finding, since=starts[-1].started)
    if not due or (facts.run and facts.run.is_alive and idle < 3 * rhythm.patience):
        return None
    run = facts.run
    if run and run.is_alive is False and run.waiting and facts.now - run.taken < rhythm.patience:
        # A job that exits makes others wait for the next start. That is a fault if they starve.
        if _longest_wait(due, facts) - (facts.now - run.taken) > rhythm.patience * 1.5:
            job = run.last_job if snapshot.cron_disabled or run.is_proven else None
            cause, where = (
                ("unfinished-run", f", {facts.last_job(job)},") if job else ("missed-events", "")
            )
            message = f"The last cron run ended{where} before it got to {what}"
            severity = Severity.WARNING if job else Severity.CRITICAL
            return _waiting(facts, due, cause, severity, message)
        idle = min(idle, rhythm.patience)
    if idle > rhythm.patience:
        message = f"Cron has not run for {facts.since(memory.idle_since)}: {what}"
        return _waiting(facts, due, "cron-not-running", Severity.CRITICAL, message)
    # Run now starts cron at once, so a copy that no run is working on was left behind.
    lock = facts.cron_lock
    is_left = not due[0].is_dated and (lock is None or lock.state is LockState.STALE)
    is_missed = idle > thresholds(False)[1] and not rhythm.explains(idle)
    if is_left or (is_missed and (facts.load_ends_early or _spawn_fails(facts))):
        return _waiting(facts, due, "missed-events", Severity.WARNING, what)
    return None


def _empty_starts(facts: Facts, due: Sequence[Event]) -> int:
    """How many recorded starts in a row have run nothing while events waited, if several have."""
    if not (due and facts.record) or (facts.run and facts.run.is_alive is not False):
        return 0
    # An event that has not run before may have been added since, with a past time.
    known = (e for e in due[:100] if e.schedule and facts.record and facts.record.runs_of(e))
    seen = (t.seen for e in due[:100] if (t := facts.memory.trails.get(trail_key(e))))
    times = [*(event.time for event in known), *(max(time, due[0].time) for time in seen)]
    since = max(min(times, default=facts.now), facts.memory.held, facts.memory.last_run) + 1
    starts = [run for run in recorded_starts(facts.record) if run.started > since]
    if len(starts) < PERSISTENT or any(run.details.jobs != 0 for run in starts):
        return 0
    # A start leaves at once while the lock of the run before is still valid.
    span = starts[-1].started - starts[0].started
    return len(starts) if span > facts.lock_timeout else 0


def _passed_over(event: Event, facts: Facts) -> int:
    """How many cron runs have ended early since the event was seen to wait."""
    if not (trail := facts.memory.trails.get(trail_key(event))):
        return 0
    since, rows = max(event.time, trail.seen), facts.record.rows if facts.record else ()
    ended = [run for run in rows if run.has_failed or run.result is RunResult.EXIT]
    recorded = [run for run in ended if run.kind == RowKind.JOB and run.started > since]
    return max(trail.passed_over, len(recorded))


def _longest_wait(due: Sequence[Event], facts: Facts) -> int:
    return max((_waited(event, facts) for event in due[:100]), default=0)


def _waited(event: Event, facts: Facts) -> int:
    memory, trail = facts.memory, facts.memory.trails.get(trail_key(event))
    added = trail.seen if trail and (memory.is_new(trail) or not event.is_dated) else 0
    return facts.now - max(event.time, memory.held, added)


def _spawn_fails(facts: Facts) -> bool:
    if facts.snapshot.cron_disabled or not facts.snapshot.scheduler.uses_row:
        return False
    if facts.record and (run := facts.run) and not run.is_alive and facts.now - run.taken > 20:
        return all(row.started < int(run.taken) for row in facts.record.rows)
    return facts.spawn_works is False


def _late(facts: Facts, due: Sequence[Event]) -> Finding | None:
    """Site Health would call these late or missed, but this site's next start may be normal."""
    disabled = facts.snapshot.cron_disabled
    late_after, missed_after = thresholds(disabled)
    longest = 0 if facts.run and facts.run.is_alive else _longest_wait(due, facts)
    # WordPress starts one run for each lock timeout at most, so that much is no delay.
    if longest <= max(late_after, facts.lock_timeout) or facts.rhythm.explains(longest):
        return None
    if longest > missed_after:
        message = f"{count(len(due), 'event')} waiting for cron: {named(hooks_of(due))}"
        seen = (
            "This site is not known to leave events waiting for so long. It becomes a problem "
            f"once cron has been idle for {duration(facts.rhythm.patience // 60 * 60)}."
        )
        finding = _waiting(facts, due, "missed-events", Severity.NOTICE, message, seen)
        return replace(finding, verdict=Verdict.UNKNOWN)
    # A new or quiet site's housekeeping waits for the next visitor, and nobody minds.
    late = [
        e for e in due if (disabled or not facts.is_core(e.hook)) and _waited(e, facts) > late_after
    ]
    message = f"{count(len(late), 'late event')}: {named(hooks_of(late))}"
    finding = _waiting(facts, late, "late-events", Severity.NOTICE, message)
    return replace(finding, verdict=Verdict.ON_TIME) if late else None


def _waiting(
    facts: Facts, due: Sequence[Event], cause: str, severity: Severity, message: str, *seen: str
) -> Finding:
    lines = (
        f"{short(event.hook)} was due {facts.since(event.time)} ago."
        if event.is_dated
        else f"{short(event.hook)} was told to run now, and has not."
        for event in due
    )
    return Finding(
        cause,
        severity,
        message,
        (*seen, *listed(lines, len(due))),
        _why(facts),
        hooks_of(due),
        needs_spawn_test=facts.snapshot.scheduler.uses_row and facts.spawn_works is None,
    )


def _why(facts: Facts) -> str:
    snapshot, run, lock = facts.snapshot, facts.run, facts.cron_lock
    if snapshot.scheduler is Scheduler.CAVALCADE:
        return "Check that Cavalcade's runner is running, and that it keeps up."
    if facts.row.damaged:
        return "The damaged row may be the cause. Repair it first."
    if lock and lock.state is LockState.STALE and not lock.is_harmless:
        return printable(f"The cron lock is stale. {lock.reason} Release it.")
    if facts.load_ends_early:
        return (
            "Loaded as cron loads it, with the PHP command, the site does not get to the jobs. "
            f"{printable(snapshot.code_problem)}"
        )
    if _spawn_fails(facts):
        seen = (
            "the spawn test failed" if facts.spawn_works is False else "no run was recorded since"
        )
        return (
            f"Visits try to start cron, but {seen}. Mend the site's request for its own "
            "wp-cron.php, or use a system cron."
        )
    if run and run.waiting and facts.now - run.taken < facts.rhythm.patience:
        if run.last_job and run.is_proven:
            state = "is still at work," if run.is_alive else "ended early,"
            return f"The last run {state} {facts.last_job(run.last_job)}. These stand behind it."
        can_start = snapshot.cron_disabled or facts.spawn_works
        first = "" if run.waiting[0].schedule else facts.job(run.waiting[0].hook)
        return (
            "A run was started, and has not got to these. A job may have ended it"
            + f", such as {first} if that is put back at the front" * bool(first)
            + ", or the site may fail to request its own wp-cron.php" * (not can_start)
            + ("." if facts.record else f". The companion would tell. {HOW_TO_INSTALL}")
        )
    if snapshot.cron_disabled:
        return (
            "DISABLE_WP_CRON is set, so only a system cron runs events. Check that it is in the "
            "crontab, that the cron service runs, and that its command works when you type it."
        )
    unknown = "" if snapshot.code else ", DISABLE_WP_CRON may be set, or WordPress may not load"
    return (
        "No start of cron was seen. The site may have few visitors, or a page cache may answer "
        f"for it{unknown}. The spawn test shows whether a visit can start cron."
    )


def silent_record(facts: Facts) -> Iterator[Finding]:
    snapshot = facts.snapshot
    if snapshot.record_problem:
        message = "The companion's record cannot be read"
        evidence = printable(snapshot.record_problem)
        advice = "Install the companion again, or let this database user read its table."
    elif snapshot.recent_runs and not facts.record:
        message = "The companion has stopped recording"
        evidence = "WordPress's own events have moved on since its last entry."
        advice = "Its files were deleted, or its table is full or damaged. Install it again."
    else:
        return
    yield Finding("companion-silent", Severity.NOTICE, message, (evidence,), advice)
