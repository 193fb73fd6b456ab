"""Words each job's verdict as a problem, with its cause where the evidence shows one."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from cronloupe_core.base.text import count, duration, printable
from cronloupe_core.model.cron.edits import Batch, ChangeEvent
from cronloupe_core.model.cron.event import NO_ARGS, Problem, new_event
from cronloupe_core.model.cron.pause import PauseEvents
from cronloupe_core.model.health.checks.chain import LATENESS
from cronloupe_core.model.health.checks.failures import failure_advice, failure_words, run_lines
from cronloupe_core.model.health.edits import DeleteHooks
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.failing import WEEK, passed_by_hand
from cronloupe_core.model.health.finding import (
    EditFix,
    Finding,
    Fix,
    QueueFix,
    QueueRemedy,
    RunFix,
    age,
    short,
)
from cronloupe_core.model.health.job import JobHistory, Judgement
from cronloupe_core.model.health.verdict import Severity, Verdict
from cronloupe_core.model.history.restore import Restore
from cronloupe_core.model.history.run import RowKind, Run, RunResult, RunSource, Trigger
from cronloupe_core.model.locks.cron_lock import NAME as CRON_LOCK_NAME
from cronloupe_core.model.owners import PluginState
from cronloupe_core.model.queue.action import RUNNER_HOOK, ActionFilter, ActionStatus
from cronloupe_core.model.queue.vitals import figure

_MOST_PROBLEMS = 200
_RESETS = "Code that clears and schedules it on every page load does this."
_CHECK_FIRST = "Its plugin should schedule it only if wp_next_scheduled finds none."


def job_problems(facts: Facts) -> list[Finding]:
    troubled = [pair for pair in facts.jobs.values() if pair[1].severity is not None]
    troubled.sort(key=lambda pair: -(pair[1].severity or 0))
    found = [
        replace(
            _EXPLAINERS[judgement.verdict](job, judgement, facts),
            severity=judgement.severity or Severity.NOTICE,
            hooks=(job.hook,),
            subject=job.hook,
            verdict=judgement.verdict,
            since=judgement.since,
        )
        for job, judgement in troubled[:_MOST_PROBLEMS]
    ]
    if more := len(troubled) - len(found):
        rest = f"{count(more, 'more job')} with a problem cannot be listed until these are mended."
        found[-1] = replace(found[-1], evidence=(*found[-1].evidence, rest))
    return found


def _cause(
    cause: str, message: str, evidence: Sequence[str], advice: str, fix: Fix | None = None
) -> Finding:
    return Finding(cause, Severity.NOTICE, message, tuple(evidence), advice, fix=fix)


def _failing(job: JobHistory, judgement: Judgement, facts: Facts) -> Finding:
    if judgement.event and judgement.event.has_failed:
        failed = [event for event in job.events if event.has_failed]
        retries = [ChangeEvent(event, time=max(event.time, facts.now)) for event in failed]
        fix = EditFix("Try again", Batch(retries, f"Retry {count(len(failed), 'failed job')}"))
        message, advice = f"{facts.job(job.hook)} has failed", "History has what the job logged."
        return _cause("failed-in-cavalcade", message, [Problem.JOB_FAILED.effect], advice, fix)
    if not judgement.runs:
        missing = [printable(c.name) for c in facts.callbacks(job.hook) if not c.exists]
        message = f"{facts.job(job.hook)} calls {missing[0]}, which does not exist"
        evidence = ["Firing it is a fatal error, which ends the whole cron run."]
        finding = _cause("broken-callback", message, evidence, "Update or mend its plugin.")
    elif judgement.runs[-1].result is RunResult.RUNNING:
        finding = _hanging(judgement.runs[-1], facts)
    elif judgement.runs[-1].kind == RowKind.ACTION:
        return _failed_actions(job, judgement, facts)
    else:
        finding = _failed_runs(job, judgement, facts)
    # No fix pauses WordPress's hooks or the queue's runner, which do the work of many.
    if job.is_paused or facts.is_core(job.hook) or job.hook == RUNNER_HOOK:
        return finding
    events = [judgement.event] if judgement.event else job.events
    events = [event for event in events if not (event.paused or event.problem)]
    return replace(
        finding, last_resort=EditFix("Pause job", PauseEvents(events)) if events else None
    )


def _hanging(run: Run, facts: Facts) -> Finding:
    message = f"{facts.job(run.hook, run.plugin)} has been running for {facts.since(run.started)}"
    evidence = ["Its process is alive."]
    if host := run.details.waiting_for:
        message += f", and waits for {short(host)}"
        evidence.append(f"That request began {facts.since(run.details.waiting_since)} ago.")
    advice = "If it does not end, end that process on the server, and give the job a time limit."
    finding = _cause("unfinished-job", message, evidence, advice)
    return replace(finding, explains=LATENESS if facts.record and run == facts.record.last else ())


def _failed_runs(job: JobHistory, judgement: Judgement, facts: Facts) -> Finding:
    last, run = judgement.runs[-1], facts.run
    # These ids differ only in how the failure is known.
    cause = "unfinished-job" if last.result is RunResult.NEVER_FINISHED else "failing-job"
    if last.source is not RunSource.RECORDED and last.trigger != Trigger.CAVALCADE:
        cause = "failed-jobs" if last.source is RunSource.HERE else "crashing-job"
    evidence = list(run_lines(judgement.runs, facts))
    if passed := passed_by_hand(job.runs, last):
        evidence.append(
            f"It passed when run by hand {facts.since(passed.started)} ago, but PHP had other "
            "limits or settings then. The problem ends when it succeeds in a cron run."
        )
    if job.code_changed > last.started:
        evidence.append("Its code has changed since. Its next run will show if that mended it.")
    # Another one-off of the same hook is other work, which must not be done ahead of its time.
    event = judgement.event or next((e for e in job.events if e.sig == last.sig), None)
    advice = failure_advice(last, facts)
    if not job.events:
        evidence.append("It has no event left, so it is not tried again.")
        advice += " Then have its plugin schedule it again, as by saving its settings."
    fix = RunFix("Run job again", (event,)) if event and not event.problem else None
    message = failure_words(job, judgement.runs, facts)
    finding = _cause(cause, message, evidence, advice, fix)
    if run and last.has_failed and int(run.taken) <= last.started + 1 and not run.is_alive:
        finding = replace(finding, locks=(CRON_LOCK_NAME,), supersedes=("stale-locks",))
        if run.waiting and facts.now - run.taken < facts.rhythm.patience:
            behind = f"Its death left these waiting: {facts.jobs_of(run.waiting)}."
            return replace(finding, evidence=(*finding.evidence, behind), explains=LATENESS)
    return finding


def _failed_actions(job: JobHistory, judgement: Judgement, facts: Facts) -> Finding:
    failed = [run for run in judgement.runs if not run.has_succeeded]
    actions, last = job.actions, failed[-1]
    message, evidence = failure_words(job, failed, facts), list(run_lines(failed, facts))
    advice, fix = failure_advice(last, facts), None
    if actions and last.has_failed:
        since: float = facts.now - WEEK
        if wave := actions.wave:
            who, reason = facts.job(job.hook, last.plugin), short(actions.reasons[0][0])
            message, since = f"{figure(wave.failed)} failed actions of {who}: {reason}", wave.first
            evidence = [f"Of the latest, {n} × {short(text)}" for text, n in actions.reasons[:3]]
            evidence.append(f"{wave.completed:,} completed since the first of them failed.")
        if actions.recurs or actions.ended_with:  # Each of its runs would do the same work.
            since = last.started - 1
        retry = ActionFilter(ActionStatus.FAILED.value, hooks=(job.hook,), tried_since=int(since))
        label = "Restart the series" if actions.ended_with else "Retry failed actions"
        fix = QueueFix(label, QueueRemedy.RETRY, retry)
        advice += " Action Scheduler never tries a failed action again by itself."
        if actions.recurs and not actions.ended_with:
            advice += " After five failures in a row, it ends the series."
    if job.is_heard is False and facts.has_queue:  # They would only fail again.
        advice = f"Nothing listens to this hook during cron. {_why_unheard(job, facts)}"
        advice, fix = f"{advice} Retry them once it listens, or purge them.", None
    return _cause("queue-failures", message, evidence, advice, fix)


def _stopped(job: JobHistory, judgement: Judgement, facts: Facts) -> Finding:
    who, ago = facts.job(job.hook), facts.since(judgement.since or facts.now)
    if job.actions and job.actions.ended_with and judgement.runs:
        message = f"The recurring action {who} has not run for {ago}: its series has ended"
        if judgement.runs[-1].has_failed:
            return replace(_failed_actions(job, judgement, facts), message=f"{message} in failure")
        evidence = ["Its last run completed, and no next one is pending or was canceled."]
        return _cause("vanished-events", message, evidence, "Reactivate its plugin to schedule it.")
    if job.is_refused and not job.losses:
        message = f"{who} has no event: a filter keeps WordPress from scheduling it"
        evidence = [
            "Its plugin tries while WordPress loads, and pre_schedule_event intercepts that."
        ]
        advice = "Look for a plugin or snippet that uses this filter. If it is meant, ignore this."
        return _cause("scheduling-error", message, evidence, advice)
    events = [loss.event for loss in job.losses]
    cause, message = "vanished-events", f"{who} has stopped: its recurring event is gone"
    evidence = [f"It was found gone {ago} ago."]
    advice = (
        "Restore it if it should still run: many plugins schedule a job only when they are "
        "activated. If a setting has switched it off, ignore this."
    )
    schedule = events[-1].schedule if events else None
    if errors := job.errors:
        cause = "scheduling-error" if facts.record else "reschedule-errors"
        message = f"WordPress could not reschedule {who}, so its event is gone"
        evidence.append(errors[-1].line(facts.since(errors[-1].time)))
        schedule = schedule or (errors[-1].schedule if errors[-1].log else None)
        # The log's JSON does not keep an event's arguments exactly.
        if not (events or errors[-1].has_args) and (interval := facts.interval_of(schedule or "")):
            events = [new_event(facts.now, job.hook, NO_ARGS, schedule, interval)]
    elif judgement.runs:
        message = f"{who} has stopped: it ran steadily, and now has no event"
        evidence = list(run_lines(judgement.runs, facts))
    if schedule and facts.snapshot.code and not facts.interval_of(schedule):
        evidence.append(f"The schedule {short(schedule)} is not registered during cron runs.")
        advice = "Its plugin must register that schedule, or the event will be dropped again."
    elif not events:
        advice = "If it should still run, add its event again, or save its plugin's settings."
    fix = EditFix("Restore events", Restore(events)) if events else None
    return _cause(cause, message, evidence, advice, fix)


def _too_often(job: JobHistory, judgement: Judgement, facts: Facts) -> Finding:
    who = facts.job(job.hook)
    if copies := job.actions and job.actions.copies:
        wanted = ActionFilter(ActionStatus.PENDING.value, job.hook, copies_of=copies.first_id)
        finding = _cause(
            "queue-flood",
            f"{who} is queued {figure(copies.number)} times with the same arguments",
            ["Each copy does the same work again, and other actions wait behind them."],
            "Its plugin queues it without looking whether it is there. Cancel all but the first, "
            "and update or mend the plugin.",
            QueueFix("Cancel the copies", QueueRemedy.CANCEL, wanted),
        )
        return replace(finding, explains=("queue-backlog",) if copies.is_flood else ())
    runs, event = judgement.runs, judgement.event
    interval = duration((runs[-1].details.interval if runs else event and event.interval) or 0)
    if runs:
        message = f"{who} runs far more often than every {interval}"
        evidence = [f"It ran {len(runs)} times in the last {facts.since(runs[0].started)}."]
    else:
        message = f"{who} keeps coming due again, though it should run every {interval}"
        evidence = ["Its time is reset to the present. The companion would count its runs."]
    return _cause("runs-too-often", message, evidence, f"{_RESETS} {_CHECK_FIRST}")


def _not_running(job: JobHistory, judgement: Judgement, facts: Facts) -> Finding:
    who = facts.job(job.hook)
    moves = f"{who} does not run: its time keeps moving ahead"
    if not judgement.event:
        evidence = ["Its action is canceled and scheduled again before it comes due."]
        return _cause("postponed-job", moves, evidence, _RESETS)
    event, trail = next(pair for pair in job.trails if pair[0] == judgement.event)
    fix = RunFix("Run job now", (event,))
    if (ahead := job.reset_ahead or 0) > 0:
        seen = f"Loading WordPress clears its event, and adds it again {age(ahead)} ahead."
        return _cause("postponed-job", moves, [seen], _CHECK_FIRST, fix)
    if trail.put_off >= 2:
        seen = "The companion has recorded no run." if facts.record else "It was not seen to run."
        evidence = [f"It was put off {trail.put_off:,} times. {seen}"]
        return _cause("postponed-job", moves, evidence, f"{_RESETS} {_CHECK_FIRST}", fix)
    if event.time > facts.now:
        message = f"{who} does not run: its next time is {age(event.time - facts.now)} ahead"
        advice = "Edit its time. Its plugin may have given milliseconds in place of seconds."
        if judgement.runs:
            message = f"{who} has not run for {facts.since(judgement.runs[-1].started)}"
            advice = (
                f"It was switched off meanwhile, or its time is moved before it is due. {_RESETS}"
            )
        return _cause("postponed-job", message, run_lines(judgement.runs, facts), advice, fix)
    advice = "The command that starts cron may be limited to other hooks."
    if event.job:
        advice = "Cavalcade may have it marked as running. Run or edit it to have it wait again."
    message = (
        f"{who} has waited for {facts.since(max(event.time, trail.seen))}, while other jobs run"
    )
    evidence = [f"Cron last ran a job at most {age(facts.now - facts.memory.last_run)} ago."]
    return _cause("missed-events", message, evidence, advice, fix)


def _does_nothing(job: JobHistory, _: Judgement, facts: Facts) -> Finding:
    owner, events = facts.snapshot.owners.of(job.hook), count(len(job.events), "event")
    if job.hook in facts.heard_only_in_admin:
        message = f"{facts.job(job.hook)} has its callback only in wp-admin, so cron does nothing"
        evidence = ["Loaded as for wp-admin, the site listens to it. Loaded for cron, it does not."]
        advice = "Its plugin must add the callback outside is_admin(). Update or mend it."
        return _cause("no-callback", message, evidence, advice)
    delete = EditFix("Delete events", DeleteHooks([job.hook]), deletes=True)
    if owner and owner.state is PluginState.REMOVED:
        seen = "Whether other code listens to it was not checked." * (job.is_heard is None)
        evidence = [
            f"It has {events}, and is named after {owner.name}, which is gone. {seen}".strip()
        ]
        advice = "Delete it, unless the plugin is about to come back. It starts cron for nothing."
        message = f"{short(job.hook)} was left by a removed plugin ({owner.name})"
        return _cause("removed-plugin", message, evidence, advice, delete)
    message = f"{facts.job(job.hook)} has no callback during cron, so it does nothing"
    finding = _cause("no-callback", message, [f"It has {events}."], _why_unheard(job, facts))
    if owner and owner.state is PluginState.ACTIVE:
        return finding  # Some plugins would never schedule it again.
    return replace(finding, fix=delete) if owner else replace(finding, last_resort=delete)


def _why_unheard(job: JobHistory, facts: Facts) -> str:
    owner = facts.snapshot.owners.of(job.hook)
    if owner and owner.state is not PluginState.ACTIVE:
        return f"It is named after {owner.name}, which is not active."
    return (
        f"{f'{owner.name} is active. It' if owner else 'Its plugin may be gone, or'} may listen "
        "only once a feature is switched on, or only in wp-admin, which cron does not load."
    )


_EXPLAINERS: dict[Verdict, Callable[[JobHistory, Judgement, Facts], Finding]] = {
    Verdict.FAILING: _failing,
    Verdict.STOPPED: _stopped,
    Verdict.TOO_OFTEN: _too_often,
    Verdict.NOT_RUNNING: _not_running,
    Verdict.DOES_NOTHING: _does_nothing,
}
