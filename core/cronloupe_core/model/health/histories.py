"""Gathers each job's history from the record, the queue, the error log and the cron row."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from cronloupe_core.model.cron.lock_value import STALE_AFTER
from cronloupe_core.model.cron.timed_pause import is_paused
from cronloupe_core.model.crontrol.plugin_options import paused_hooks
from cronloupe_core.model.health.crashes import CronCrash, has_ended
from cronloupe_core.model.health.error_log import EventError
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.job import JobHistory, Loss, Series
from cronloupe_core.model.health.memory import PERSISTENT, trail_key
from cronloupe_core.model.health.rhythm import recorded_starts
from cronloupe_core.model.history.run import RowKind, Run, RunResult, RunSource, Trigger
from cronloupe_core.model.history.run_details import Reset

Item = TypeVar("Item")
_MOST_SERIES = 200
_LATEST = 20


def job_histories(facts: Facts) -> Iterator[JobHistory]:
    code, record, trails = facts.snapshot.code, facts.record, facts.memory.trails
    paused = paused_hooks(facts.snapshot.settings)
    recorded = record.by_hook if record else {}
    local = _by_hook([*facts.seen_runs, *facts.runs_from_here], lambda run: run.hook)
    crashes = _by_hook(facts.crashes, lambda found: found.hook)
    errors = _by_hook(_event_errors(facts), lambda error: error.hook)
    losses = _by_hook(_losses(facts), lambda loss: loss.event.hook)
    followed = _by_hook(facts.row.followed.items(), lambda item: item[1].hook)
    actions = {each.hook: each for each in facts.queue.hooks} if facts.queue else {}
    resets = _resets(facts)
    failed_here = [run.hook for run in facts.runs_from_here if run.has_failed]
    sources = (facts.row.by_hook, recorded, failed_here, crashes, errors, losses, actions, resets)
    for hook in {hook: None for source in sources for hook in source if hook}:
        job = JobHistory(
            hook,
            facts.row.by_hook.get(hook, ()),
            trails=[(event, trails[key]) for key, event in followed.get(hook, ()) if key in trails],
            losses=losses.get(hook, ()),
            errors=errors.get(hook, ()),
            actions=actions.get(hook),
            is_heard=hook in code.hooked if code else None,
        )
        job.is_paused = hook in paused or (
            bool(job.events) and all(is_paused(event, facts.now) for event in job.events)
        )
        if reset := resets.get(hook):
            job.reset_ahead = reset.ahead if reset.old and len(job.events) == 1 else None
            job.is_refused = not (reset.old or job.events or job.actions)
        job.is_expected = hook in facts.expected
        if hook in recorded:
            job.series = _recorded(job, recorded[hook], facts)
            job.code_changed = max((c.changed for c in facts.callbacks(hook)), default=0)
        elif hook in local or hook in crashes:
            job.series = [_inferred(job, local.get(hook, ()), crashes.get(hook, ()), facts)]
        if job.actions and job.actions.runs:
            job.series = _with_actions(job.series, job.actions.runs, job.actions.recurs)
        yield job


def _by_hook(items: Iterable[Item], hook_of: Callable[[Item], str]) -> dict[str, list[Item]]:
    grouped = defaultdict(list)
    for item in items:
        grouped[hook_of(item)].append(item)
    return dict(grouped)


def _resets(facts: Facts) -> dict[str, Reset]:
    """Code that adds an event again at the time that it had does no harm."""
    code = facts.snapshot.code
    # The bridge's load saves nothing, so it shows what the site's next load will do.
    found = {r.hook: r for r in (code.resets if code else ()) if r.new != r.old}
    starts = [run for run in recorded_starts(facts.record) if run.details.reached][-PERSISTENT:]
    noted = [{reset.hook: reset.new for reset in run.details.resets} for run in starts]
    for reset in starts[-1].details.resets if len(starts) == PERSISTENT else ():
        times = {each.get(reset.hook) for each in noted}
        runs = facts.record.by_hook.get(reset.hook, ()) if facts.record else ()
        has_run = any(r.started > starts[0].started for r in runs if r.trigger != Trigger.CRONLOUPE)
        if None not in times and (len(times) > 1 or not reset.old) and not has_run:
            found[reset.hook] = reset
    return found


def _recorded(job: JobHistory, runs: Sequence[Run], facts: Facts) -> list[Series]:
    assert facts.record
    recurring = {event.sig: event for event in job.events[:_MOST_SERIES] if event.schedule}
    series = [Series(facts.record.runs_of(event), True, event) for event in recurring.values()]
    if others := [run for run in runs if run.sig not in recurring][-_LATEST:]:
        recurs = others[-1].kind == RowKind.ACTION and others[-1].details.interval is not None
        series.append(Series(others, recurs))
    return series


def _with_actions(series: Sequence[Series], runs: Sequence[Run], recurs: bool) -> list[Series]:
    """The queue's tables have every action, and the record has the details of some."""
    recorded = {
        run.details.action_id: run
        for each in series
        for run in each.runs
        if run.kind == RowKind.ACTION
    }
    merged = [
        known if known and (known.has_failed or not run.has_failed) else run
        for run in runs
        for known in [recorded.pop(run.id, None)]
    ]
    merged += [run for run in recorded.values() if run.started > runs[-1].started]
    others = [each for each in series if each.runs and each.runs[-1].kind != RowKind.ACTION]
    return [*others, Series(merged[-_LATEST:], recurs)]


def _inferred(
    job: JobHistory, local: Sequence[Run], crashes: Sequence[CronCrash], facts: Facts
) -> Series:
    """Without the record, a run has succeeded if the log that shows its crashes has none for it."""
    recurring = [event for event in job.events if event.schedule]
    dues = [e.time - e.interval for e in recurring if e.interval and not e.paused]
    if facts.is_network:  # A network has one log, which does not say whose run it was.
        crashes = [
            found
            for found in crashes
            if has_ended(facts.run, found.crash)
            or any(0 <= found.crash.time - due < STALE_AFTER for due in dues)
        ]
    runs = list({run for run in local if run.is_exact})
    if crashes or (runs and facts.has_log):
        seen = sorted(run.earliest for run in local if not run.is_exact)
        if dues and max(seen, default=0) < min(dues) <= facts.now:
            seen.append(min(dues))
        for found in crashes:
            time = found.crash.time
            # The run that crashed is the last that had begun by then.
            seen = [
                s
                for s, after in zip(seen, [*seen[1:], time + 2], strict=False)
                if not s <= time + 1 < after
            ]
            runs = [run for run in runs if not (run.has_failed and abs(run.started - time) < 3)]
            runs.append(found.as_run(facts.snapshot))
            job.code_changed = facts.now * found.has_changed
        open_since = facts.run.taken if facts.run and facts.run.is_alive is not False else facts.now
        runs += [
            Run(job.hook, "", None, time, RunResult.RAN, RunSource.OBSERVED)
            for time in seen
            if time < open_since - 1
        ]
    runs.sort(key=lambda run: run.started)
    is_watched = bool(crashes) or any(run.source is RunSource.LOGGED for run in runs)
    only = recurring[0] if len(recurring) == 1 else None
    return Series(runs[-_LATEST:], bool(recurring) and is_watched, only)


def _event_errors(facts: Facts) -> list[EventError]:
    """The record and the log tell of the same errors, and only the log has the schedule."""
    logged = {error.hook for error in facts.event_errors}
    recorded = facts.record.scheduling_errors if facts.record else {}
    return [
        *facts.event_errors,
        *(
            EventError(int(run.started), "", hook, run.error_code, run.error, "?" * is_recurring)
            for hook, runs in recorded.items()
            for run in runs
            for is_recurring in [run.result is RunResult.NOT_RESCHEDULED]
            if hook not in logged
        ),
    ]


def _losses(facts: Facts) -> Iterator[Loss]:
    for time, event in facts.still_missing.values():
        trail = facts.memory.trails.get(trail_key(event))
        is_new = trail is not None and facts.memory.is_new(trail)
        yield Loss(time, event, trail.seen - trail.born if trail else 0, is_new)
