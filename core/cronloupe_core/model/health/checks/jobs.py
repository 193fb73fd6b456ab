"""Checks that name the job which crashes, ends cron runs, or keeps the others waiting."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.cron.lock_value import STALE_AFTER
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.cron.pause import PauseEvents
from cronloupe_core.model.cron.status import thresholds
from cronloupe_core.model.health.checks.running import LATENESS, STOPPED_SECONDS
from cronloupe_core.model.health.crashes import CronCrash, crashed_plugin, has_ended
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import (
    EditFix,
    Finding,
    Severity,
    age,
    listed,
    named,
    short,
)
from cronloupe_core.model.health.last_job import CronRun, LastJob
from cronloupe_core.model.history.run import Run
from cronloupe_core.model.locks.cron_lock import NAME as CRON_LOCK_NAME
from cronloupe_core.model.queue.action import RUNNER_HOOK
from cronloupe_core.model.result import ItemState

_DAY = 86400
_MOST_JOBS = 20
_LATE_SECONDS = 20
_PAUSE = "Pause it until the plugin is mended: a crash ends the whole cron run."


def may_pause(facts: Facts, hook: str) -> bool:
    """No fix pauses WordPress's hooks or the queue's runner, which do the work of many."""
    return not facts.is_core(hook) and hook != RUNNER_HOOK


def pause_fix(facts: Facts, hooks: Sequence[str]) -> EditFix | None:
    own = [hook for hook in hooks if may_pause(facts, hook)]
    events = [e for hook in own for e in facts.row.by_hook.get(hook, ()) if not e.paused]
    events = [event for event in events if not event.problem]
    label = "Pause job" if len(own) == 1 else "Pause jobs"
    return EditFix(label, PauseEvents(events)) if events else None


def as_maybe_mended(finding: Finding) -> Finding:
    advice = "Its code has changed since. Run it from here, or wait for its next run."
    return replace(finding, severity=Severity.NOTICE, advice=advice)


def crashing_jobs(facts: Facts) -> Iterator[Finding]:
    """One finding for each hook whose last known run crashed, and one for crashes outside jobs."""
    by_hook: dict[str, list[CronCrash]] = {}
    for found in facts.crashes:
        by_hook.setdefault(found.hook, []).append(found)
    standing = [crashes for crashes in by_hook.values() if _still_stands(facts, crashes[-1])]
    for crashes in standing[:_MOST_JOBS]:
        last, run = crashes[-1], facts.run
        hook, crash, place = last.hook, last.crash, last.crash.frames[0]
        error = _masked(facts, hook, facts.shortened(crash.message))
        who = facts.job(hook, last.owner) if hook else "A cron run"
        plugin = short(name) if (name := crashed_plugin(crash, facts.snapshot.code)) else ""
        where = f" in {plugin}" if plugin and not who.endswith(f"({plugin})") else ""
        hooks = (hook,) if hook else ()
        fix, file = pause_fix(facts, hooks), facts.shortened(place.file)
        times = f"{len(crashes):,} times, last" if len(crashes) > 1 else "once,"
        evidence = [
            printable(f"{error} in {file}:{place.line}") if place.line else error,
            printable(f"Logged {times} {age(max(facts.now - crash.time, 0))} ago, in {crash.log}."),
        ]
        if hook and hook not in facts.row.by_hook:
            what = "a one-off event or an action of the queue" if facts.queue else "a one-off event"
            evidence.append(f"As {what}, it is not tried again.")
        finding = Finding(
            "crashing-job" if hook else "crashing-runs",
            Severity.CRITICAL if len(crashes) > 1 and (fix or not hook) else Severity.WARNING,
            f"{who} crashed{where}: {short(error)}",
            tuple(evidence),
            _PAUSE if fix else "Mend or deactivate the plugin: a crash ends the whole cron run.",
            hooks,
            fix=fix,
            supersedes=("failed-jobs", "broken-callback") if hook else (),
        )
        if last.has_changed:
            finding = as_maybe_mended(finding)
        if last.is_between_jobs:
            finding = replace(finding, explains=LATENESS)
        if run and has_ended(run, crash):
            finding = replace(finding, explains=(*finding.explains, "unfinished-run", "long-job"))
            finding = _as_cause(finding, facts, run)
        yield finding


def _still_stands(facts: Facts, found: CronCrash) -> bool:
    time, events = found.crash.time, facts.row.by_hook.get(found.hook, ())
    is_at_lock = has_ended(facts.run, found.crash)
    if found.has_changed and not any(event.schedule for event in events):
        return False  # No later run will show whether that has mended it.
    if found.is_between_jobs:  # No run has got any further since.
        return facts.now - time < _DAY and any(e.time <= time for e in facts.row.active[:1])
    if not found.hook:
        return is_at_lock or facts.now - time < STOPPED_SECONDS
    if facts.is_switched_off(found.hook, time):
        return False
    runs = (run for run in facts.seen_runs if run.hook == found.hook)
    if any(run.earliest > time + 1 and run.state != ItemState.FAILED for run in runs):
        return False
    dues = [e.time - e.interval for e in events if e.interval and not e.paused]
    if facts.is_network and not is_at_lock:
        # A network has one log, which does not say whose run it was.
        return any(0 <= time - due < STALE_AFTER for due in dues)
    # It has been due again since, has run, and nothing was logged.
    has_run = bool(dues) and all(time + 1 < due <= facts.now for due in dues)
    return not has_run if dues else facts.now - time < _DAY


def _as_cause(finding: Finding, facts: Facts, run: CronRun) -> Finding:
    """The finding as the reason why the run's lock is left and its other events wait."""
    finding = replace(
        finding, locks=(CRON_LOCK_NAME,), supersedes=(*finding.supersedes, "stale-locks")
    )
    # If no run has begun for so long, that is a fault of its own.
    if not run.waiting or (facts.now - run.taken > STOPPED_SECONDS and not run.is_alive):
        return finding
    first = run.waiting[0]
    since = f" for up to {age(facts.now - first.time)}" if first.is_dated else ""
    behind = f"Kept waiting{since}: {named(event.hook for event in run.waiting)}."
    return replace(
        finding, evidence=(*finding.evidence, behind), explains=(*finding.explains, *LATENESS)
    )


def unfinished_run(facts: Facts) -> Iterator[Finding]:
    """Without a log: a run left its lock behind, and the row shows how far it got."""
    run = facts.run
    if not run or run.is_alive or facts.now - run.taken > STOPPED_SECONDS:
        return
    if facts.snapshot.recent_runs:  # The companion knows.
        return
    # With DISABLE_WP_CRON only wp-cron.php takes the lock, once it has found something due.
    has_begun = facts.snapshot.cron_disabled or facts.spawn_works is True
    job = run.last_job or (_first_in_line(run) if has_begun else None)
    if not job or all(_is_cleared(facts, hook, run) for hook in job.hooks):
        return
    is_late = bool(run.waiting) and facts.now - run.waiting[0].time > _LATE_SECONDS
    is_sure = has_begun or job.proves_a_run
    if not is_sure and (facts.spawn_works is False or facts.fruitless_starts > 1):
        return
    if run.is_alive is None:
        # It may be a sound run that has only just begun.
        if not is_late or facts.now - run.taken < (
            _LATE_SECONDS if is_sure else facts.lock_timeout
        ):
            return
    elif not (is_late or (is_sure and (run.waiting or has_begun or run.repeats > 1))):
        return
    who = " or ".join(facts.job(hook) for hook in job.hooks[:3])
    if run.is_alive is None:
        message = f"The cron run has not got past {who}"
        state = "The database does not show whether it is still at work."
    else:
        message = f"{who} probably kills the cron run"
        state = "It has not released the lock, and is not connected to the database."
        if not is_sure:
            message = f"The last cron run died in {who}, or never began"
    evidence = [
        f"A run took the lock {age(max(facts.now - run.taken, 0))} ago. {state}",
        job.reason,
    ]
    if run.repeats > 1 and is_sure:
        evidence.append(f"{run.repeats:,} runs in a row have ended there.")
    fix = pause_fix(facts, job.hooks) if len(job.hooks) == 1 else None
    advice = "Pause it so that the other events run. " if fix else ""
    advice += "Run it from here to see its error: a crash, a time limit or exit() ends a run."
    if not is_sure:
        advice += " If it runs well, test spawning."
    is_grave = is_sure and run.repeats > 1 and bool(run.waiting)
    finding = Finding(
        "unfinished-run",
        Severity.CRITICAL if is_grave else Severity.WARNING,
        message,
        tuple(evidence),
        advice,
        job.hooks,
        fix=fix,
        needs_spawn_test=not is_sure,
    )
    yield _as_cause(finding, facts, run)


def _first_in_line(run: CronRun) -> LastJob | None:
    """A one-off leaves no trace, but its hook may have more of them waiting."""
    first = run.waiting[:2]
    if len(first) == 2 and first[0].hook == first[1].hook and not first[0].schedule:
        return LastJob((first[0].hook,), False, "More of its one-off events are next in line.")
    return None


def _is_cleared(facts: Facts, hook: str, run: CronRun) -> bool:
    tried = (one for one in facts.last_runs if one.hook == hook and one.time > run.taken)
    return facts.is_switched_off(hook, run.taken) or any(r.state == ItemState.RAN for r in tried)


def long_job(facts: Facts) -> Iterator[Finding]:
    run = facts.run
    if not run or not run.is_alive:
        return
    seconds, timeout = max(facts.now - run.taken, 0), facts.lock_timeout
    missed_before = facts.now - thresholds(facts.snapshot.cron_disabled)[1]
    if seconds <= timeout and not (run.waiting and run.waiting[0].time < missed_before):
        return
    job = run.last_job
    who = " or ".join(facts.job(hook) for hook in job.hooks[:3]) if job else "a one-off job"
    is_grave = seconds > STALE_AFTER or (seconds > timeout and bool(run.waiting))
    finding = Finding(
        "long-job",
        Severity.WARNING if is_grave else Severity.NOTICE,
        f"Cron has been running for {age(seconds)}, now probably in {who}",
        (
            "The run holds the cron lock, and is still connected to the database.",
            *([job.reason] if job else []),
        ),
        f"Let it finish. After {duration(timeout)} another run may start beside it, so raise "
        "WP_CRON_LOCK_TIMEOUT or shorten the job. If it never ends, pause it.",
        job.hooks if job else (),
    )
    yield _as_cause(finding, facts, run)


def slow_jobs(facts: Facts) -> Iterator[Finding]:
    runs = [run for run in facts.last_runs if (run.seconds or 0) > facts.lock_timeout]
    if runs:
        yield Finding(
            "slow-jobs",
            Severity.NOTICE,
            f"Jobs that outlast the cron lock: {named(run.hook for run in runs)}",
            listed((f"{short(r.hook)} took {duration(r.seconds or 0)}." for r in runs), len(runs)),
            f"After {duration(facts.lock_timeout)} another run may start, so a job can run twice "
            "at once. Raise WP_CRON_LOCK_TIMEOUT, or shorten the job.",
            hooks=tuple(run.hook for run in runs),
        )


def failed_jobs(facts: Facts) -> Iterator[Finding]:
    failed = (run for run in facts.last_runs if run.state == ItemState.FAILED)
    runs: list[Run] = [run for run in failed if not facts.is_switched_off(run.hook, run.time)]
    for run in runs[:_MOST_JOBS]:
        error, fix = _masked(facts, run.hook, run.detail), pause_fix(facts, [run.hook])
        finding = Finding(
            "failed-jobs",
            Severity.WARNING,
            f"{facts.job(run.hook)} failed when it was last run from here",
            (error,),
            f"{_PAUSE if fix else 'Mend its plugin.'} A run from here that succeeds clears this.",
            (run.hook,),
            fix=fix,
            supersedes=("broken-callback",),
        )
        if facts.run and facts.run.last_job and run.hook in facts.run.last_job.hooks:
            finding = _as_cause(replace(finding, explains=("unfinished-run",)), facts, facts.run)
        yield finding


def _masked(facts: Facts, hook: str, text: str) -> str:
    """An error may quote the job's secret arguments."""
    for args in {event.args for event in facts.row.by_hook.get(hook, ())[:_MOST_JOBS]} or [b""]:
        text = masked_text(text, args)
    return printable(text[:600])
