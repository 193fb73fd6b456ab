"""One verdict for each job, from what it has done. No rule here asks why."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.failing import DAY, RESUMES, WEEK, failing
from cronloupe_core.model.health.histories import job_histories
from cronloupe_core.model.health.job import JobHistory, Judgement, Loss
from cronloupe_core.model.health.memory import PERSISTENT, Trail
from cronloupe_core.model.health.verdict import Severity, Verdict
from cronloupe_core.model.history.run import RowKind, Run, RunResult, Trigger
from cronloupe_core.model.owners import PluginState
from cronloupe_core.model.queue.action import RUNNER_HOOK

_HOUR = 3600
_STEADY_SECONDS = 12 * _HOUR
_HANGING_SECONDS = 600  # In one outside request.
# Plugins schedule such events beside a long task, until it is done.
_TEMPORARY = re.compile(rf"{RESUMES.pattern}|monitor|health_?check|batch|_cron_interval$")


def judged(facts: Facts) -> Facts:
    """Returns the facts with every job's history and verdict."""
    jobs = list(job_histories(facts))
    resumptions = defaultdict[str, list[float]](list)
    for job in (job for job in jobs if RESUMES.search(job.hook)):
        times = [run.due or run.started for run in job.runs if not run.details.interval]
        times += [event.time for event in job.events[:9] if not event.schedule]
        resumptions[_plugin(job, facts)] += times
    found = {}
    for job in jobs:
        resumed = resumptions.get(_plugin(job, facts), ()) if resumptions and job.series else ()
        found[job.hook] = job, _verdict(job, facts, resumed)
    return replace(facts, jobs=found)


def _plugin(job: JobHistory, facts: Facts) -> str:
    owner = facts.snapshot.owners.of(job.hook)
    named = (run.plugin for series in job.series for run in series.runs[-1:] if run.plugin)
    return next(named, owner.name if owner else job.hook.partition("_")[0])


def _verdict(job: JobHistory, facts: Facts, resumptions: Sequence[float]) -> Judgement:
    """Of equally grave verdicts, the earlier is the better account."""
    found = [
        *_stopped(job, facts),
        *_failing(job, facts, resumptions),
        *_too_often(job, facts),
        *_not_running(job, facts),
    ]
    if found:
        return max(found, key=lambda judgement: judgement.severity or 0)
    if job.is_paused:
        return Judgement(Verdict.PAUSED)
    owner = facts.snapshot.owners.of(job.hook) if job.is_heard is None else None
    is_unheard = job.is_heard is False or (owner and owner.state is PluginState.REMOVED)
    if is_unheard and any(not (event.paused or event.problem) for event in job.events):
        # Older versions of WordPress leave events behind, and the queue's checks judge its runner.
        is_excused = facts.is_core(job.hook) or (job.hook == RUNNER_HOOK and facts.has_queue)
        # Plugins also keep events for features that are switched off.
        severity = Severity.WARNING if job.hook in facts.heard_only_in_admin else Severity.NOTICE
        return Judgement(Verdict.DOES_NOTHING, None if is_excused else severity)
    runs = (run for series in job.series for run in series.runs)
    # A link checker's run may have found only dead links.
    ended = (run for run in runs if run.result in (RunResult.RAN, RunResult.EXIT))
    has_succeeded = any(run.trigger != Trigger.CRONLOUPE for run in ended)
    return Judgement(Verdict.ON_TIME if has_succeeded else Verdict.UNKNOWN)


def _failing(job: JobHistory, facts: Facts, resumptions: Sequence[float]) -> Iterator[Judgement]:
    if dead := [event for event in job.events if event.has_failed]:
        yield Judgement(Verdict.FAILING, Severity.WARNING, dead[0].time, event=dead[0])
    # Once its plugin has left the hook, an event's failures are over. An action's go on.
    if job.is_heard is not False or job.is_paused or job.actions:
        yield from filter(None, (failing(job, s, resumptions, facts.now) for s in job.series))
    if job.actions and (wave := job.actions.wave):
        severity = Severity.NOTICE if job.actions.has_recovered(facts.now) else Severity.WARNING
        failed = [run for run in job.actions.runs if run.has_failed]
        yield Judgement(Verdict.FAILING, severity, wave.first, failed)
    for series in job.series:
        for run in (run for run in series.runs if run.result is RunResult.RUNNING):
            longest = max((r.seconds or 0 for r in series.runs if r.has_succeeded), default=_HOUR)
            waited = facts.now - (run.details.waiting_since or facts.now)
            if facts.now - run.started > max(_HOUR, 3 * longest) or waited > _HANGING_SECONDS:
                yield Judgement(Verdict.FAILING, Severity.WARNING, run.started, [run])
    if not job.is_paused and job.events and not all(c.exists for c in facts.callbacks(job.hook)):
        yield Judgement(Verdict.FAILING, Severity.WARNING)


def _stopped(job: JobHistory, facts: Facts) -> Iterator[Judgement]:
    if (last := job.actions and job.actions.ended_with) and facts.is_wanted(job.hook, last.started):
        severity = Severity.CRITICAL if last.has_failed else Severity.WARNING
        runs = [run for run in job.runs if run.has_failed and run.started < last.started]
        yield Judgement(Verdict.STOPPED, severity, last.started, [*runs, last])
    if (
        job.is_refused
        and facts.snapshot.scheduler.uses_row
        and facts.is_wanted(job.hook, facts.now)
    ):
        yield Judgement(Verdict.STOPPED, Severity.WARNING)
    dropped = [error for error in job.errors if error.schedule]
    # A network's log does not say which site has lost the event.
    is_dropped = dropped and not job.events and not (facts.is_network and dropped[-1].log)
    if is_dropped and facts.is_wanted(job.hook, dropped[-1].time):
        yield Judgement(Verdict.STOPPED, Severity.WARNING, dropped[-1].time)
    for loss in job.losses:
        gravity = _gravity_of(loss, job, facts)
        if gravity or (gravity is Severity.NOTICE and facts.now - loss.time < WEEK):
            yield Judgement(Verdict.STOPPED, gravity, loss.time, event=loss.event)
    if not (job.events or job.losses or job.actions) and (runs := _steady_runs(job)):
        last = runs[-1]
        step = last.details.interval or last.started - runs[-2].started
        is_over = facts.now - last.started > step + facts.rhythm.patience
        if (
            is_over
            and not _is_temporary(job.hook, step)
            and facts.is_wanted(job.hook, last.started)
        ):
            yield Judgement(Verdict.STOPPED, Severity.WARNING, last.started + step, runs)


def _is_temporary(names: str, interval: float) -> bool:
    return interval < _HOUR and bool(_TEMPORARY.search(names))


def _gravity_of(loss: Loss, job: JobHistory, facts: Facts) -> Severity | None:
    """Working plugins end their own events, so only the loss of a lasting one is a fault."""
    event = loss.event
    if job.errors or (facts.snapshot.code and not facts.interval_of(event.schedule or "")):
        return Severity.WARNING
    if _is_temporary(f"{job.hook} {event.schedule}", event.interval or 0):
        return None
    if any(other.schedule for other in job.events):
        return Severity.NOTICE  # A plugin with an event for each feed drops one with its feed.
    runs = (run for run in job.runs if run.started >= event.time)
    may_have_ended_itself = any(runs) if facts.record else event.time <= loss.time
    is_helper = loss.was_new and (event.interval or 0) < _HOUR
    # A helper that is added again for each task may have been there at every look.
    is_old = loss.age >= (WEEK if is_helper and may_have_ended_itself else DAY)
    if _steady_runs(job) or (is_old and not (is_helper and may_have_ended_itself and facts.record)):
        return Severity.WARNING
    if may_have_ended_itself:
        return None if loss.was_new and not is_old else Severity.NOTICE
    return Severity.NOTICE if is_helper else Severity.WARNING


def _steady_runs(job: JobHistory) -> list[Run]:
    """The latest runs of an event that came due at an even pace, recurring or by itself."""
    runs = [run for run in job.runs if run.kind == RowKind.JOB and run.id and run.due]
    runs = [run for run in runs if run.sig == runs[-1].sig]
    steps = [(b.due or 0) - (a.due or 0) for a, b in pairwise(runs)]
    if len(runs) < 5 or runs[-1].started - runs[0].started < _STEADY_SECONDS:
        return []
    slack = 2 * _HOUR if runs[-1].details.interval else 0  # A late event skips its missed turns.
    return runs if max(steps) < 1.5 * min(steps) + slack else []


def _too_often(job: JobHistory, facts: Facts) -> Iterator[Judgement]:
    if job.actions and job.actions.copies:
        yield Judgement(Verdict.TOO_OFTEN, Severity.WARNING)
    is_made_due = job.reset_ahead is not None and job.reset_ahead <= 0 and job.is_heard is not False
    if is_made_due and (job.events[0].interval or 0) >= _HOUR and not facts.record:
        yield Judgement(Verdict.TOO_OFTEN, Severity.WARNING, event=job.events[0])
    for event, trail in job.trails:
        if trail.early >= 2 and facts.now - trail.seen < DAY:
            yield Judgement(Verdict.TOO_OFTEN, Severity.WARNING, event=event)
    # Duplicates have a finding of their own, with a cure.
    for series in job.series if job.hook not in facts.row.duplicated_hooks else ():
        # A late run and the next are close together, but their due times are an interval apart.
        runs = [run for run in series.runs if run.due and run.details.interval]
        runs = [r for r in runs if r.sig == runs[-1].sig and r.trigger != Trigger.CRONLOUPE]
        dues = [run.due or 0 for run in runs[-PERSISTENT:]]
        if len(dues) == PERSISTENT and max(dues) - min(dues) < (runs[-1].details.interval or 0):
            quiet = max(facts.rhythm.patience, min(runs[-1].details.interval or 0, DAY))
            if facts.now - runs[-1].started < quiet:
                yield Judgement(Verdict.TOO_OFTEN, Severity.WARNING, min(dues), runs)


def _not_running(job: JobHistory, facts: Facts) -> Iterator[Judgement]:
    if job.is_paused or job.is_heard is False:
        return
    if job.actions and job.actions.promised:
        yield Judgement(Verdict.NOT_RUNNING, Severity.WARNING, job.actions.promised)
    for event, trail in job.trails:
        if (job.reset_ahead or 0) > 0 or _is_out_of_reach(event, facts.now):
            yield Judgement(Verdict.NOT_RUNNING, Severity.WARNING, event=event)
        elif runs := _runs_before_silence(job, event, trail, facts):
            since = runs[-1].started + (event.interval or 0)
            yield Judgement(Verdict.NOT_RUNNING, Severity.WARNING, since, runs, event)
        overdue, is_repeated = facts.now - trail.promised, trail.put_off >= PERSISTENT
        if event.schedule:
            is_put_off = trail.in_a_row >= PERSISTENT or (is_repeated and overdue > 0)
        else:
            # A plugin puts a one-off off on purpose while it is at work, or while edits go on.
            is_idle = trail.in_a_row >= PERSISTENT and not (facts.run and facts.run.is_alive)
            is_put_off = is_repeated and overdue > (0 if is_idle else _STEADY_SECONDS)
        if is_put_off or (event.schedule and trail.put_off >= 2):
            severity = Severity.WARNING if is_put_off else Severity.NOTICE
            yield Judgement(Verdict.NOT_RUNNING, severity, trail.promised, event=event)
        elif trail.passed_over:
            pass  # Runs that end before they get to it are the site's fault, not the job's.
        elif facts.memory.last_run - max(event.time, trail.seen) > facts.rhythm.patience:
            yield Judgement(Verdict.NOT_RUNNING, Severity.WARNING, trail.seen, event=event)


def _is_out_of_reach(event: Event, now: int) -> bool:
    """As when its time was given in milliseconds. A one-off may be meant for a distant year."""
    return event.time - now > (10 if event.schedule else 1000) * 365 * DAY


def _runs_before_silence(job: JobHistory, event: Event, trail: Trail, facts: Facts) -> list[Run]:
    """Whatever keeps its time ahead, the record shows the turns that it missed while others ran."""
    if not (event.interval and job.series) or event.time <= facts.now or facts.memory.is_new(trail):
        return []
    last = max((series.runs[-1].started for series in job.series if series.runs), default=facts.now)
    if facts.memory.last_run - last < PERSISTENT * event.interval + facts.rhythm.patience:
        return []
    is_meant = _is_temporary(job.hook, event.interval) or facts.was_changed(job.hook, last)
    runs = [] if is_meant else _steady_runs(job)
    return runs if runs and runs[-1].details.interval == event.interval else []
