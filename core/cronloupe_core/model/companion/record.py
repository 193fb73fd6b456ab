"""The part of a site's record that says how things stand now."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from operator import attrgetter

from cronloupe_core.base.text import duration, printable, to_text
from cronloupe_core.model.cron.event import Event, Family
from cronloupe_core.model.history.run import RowKind, Run, RunResult, Trigger
from cronloupe_core.model.locks.cron_lock import NAME as CRON_LOCK_NAME
from cronloupe_core.model.locks.lock import Lock, LockState

# How many are kept of each hook's runs, of its failures, and of each recurring event's runs.
LATEST = 20
LATEST_STARTS = 60  # Of each trigger.
# Where no lock shows whether a job's process is alive, it is given up on after this long.
GIVE_UP_SECONDS = 3600
BY_ID = attrgetter("id")


class RecentRuns:
    """The latest runs, by hook, event and trigger. The lists are oldest first and never change."""

    def __init__(
        self,
        rows: Iterable[Run],
        recurring: Collection[Family],
        successes: Mapping[str, float] | None = None,
    ) -> None:
        groups: dict[tuple[str, object], list[Run]] = defaultdict(list)
        for row in sorted(rows, key=BY_ID):
            kind = RowKind.JOB if row.kind == RowKind.ACTION else row.kind
            groups[kind, row.trigger if kind == RowKind.START else row.hook].append(row)
            if row.kind == RowKind.JOB and row.family in recurring:
                groups["event", row.family].append(row)

        def kept(kind: str, keep: Callable[[list[Run]], list[Run]]) -> dict[str, list[Run]]:
            return {str(key): keep(runs) for (of, key), runs in groups.items() if of == kind}

        self._successes = successes or {}  # From the daily summaries, by hook.
        self.by_hook = kept(RowKind.JOB, _worth_keeping)  # Of events and of actions.
        self.starts = kept(RowKind.START, lambda runs: runs[-LATEST_STARTS:])  # By trigger.
        self.scheduling_errors = kept(RowKind.ERROR, lambda runs: runs[-LATEST:])  # By hook.
        events = [runs for (of, _), runs in groups.items() if of == "event"]
        self.by_event = {runs[0].family: runs[-LATEST:] for runs in events}
        self.earliest = {runs[0].family: runs[:8] for runs in events}
        parts = (self.by_hook, self.starts, self.scheduling_errors, self.by_event, self.earliest)
        by_id = {run.id: run for part in parts for runs in part.values() for run in runs}
        self.rows = sorted(by_id.values(), key=BY_ID)
        self.last = next((run for run in reversed(self.rows) if run.kind == RowKind.JOB), None)

    def last_success(self, hook: str) -> float | None:
        """Returns when the hook's last successful run ended, however long ago that was."""
        runs = (run for run in reversed(self.by_hook.get(hook, ())) if not run.details.no_callback)
        ended = next((run.started + (run.seconds or 0) for run in runs if run.has_succeeded), 0)
        return max(ended, self._successes.get(hook, 0)) or None

    def runs_of(self, event: Event) -> Sequence[Run]:
        """A one-off has not run yet, so the runs of its hook stand in."""
        runs = self.by_hook.get(event.hook, ())
        if not event.schedule:
            return runs
        return self.by_event.get(event.family) or [run for run in runs if run.sig == event.sig]

    def last_of(self, event: Event) -> Run | None:
        runs = self.runs_of(event)
        return runs[-1] if runs else None

    def with_holder(self, lock: Lock, now: float) -> Lock:
        """The cron lock, judged by the job that its run has come to. Other locks as they are."""
        if lock.name != CRON_LOCK_NAME or not lock.rows:
            return lock
        value = to_text(lock.rows[0].value)
        run = next((run for run in reversed(self.rows) if run.cron_lock == value), None)
        if not (run and value):
            return lock
        name, age = printable(run.hook), duration(max(now - run.started, 0))
        job = printable(f"{run.hook} ({run.plugin})") if run.plugin else name
        lock = replace(lock, details=(*lock.details, ("Started by", run.trigger_label)))
        if run.result is RunResult.RUNNING:
            reason = f"{job} has been running for {age}."
            return replace(
                lock, state=LockState.HELD, owner=name, reason=reason, may_be_running=False
            )
        # A lost connection alone frees no lock: the job may have closed it, and be going on.
        if run.result in (RunResult.NO_END_YET, RunResult.NEVER_FINISHED):
            reason = f"{job} began {age} ago: {run.result}. {lock.reason}"
            return replace(lock, owner=name, reason=reason)
        # The bridge carries on under the same lock after a job has died.
        has_ended_php = run.result.is_failure or run.result is RunResult.EXIT
        if has_ended_php and run.trigger != Trigger.CRONLOUPE:
            reason = f"Its run ended in {job}: {run.result}."
            return replace(
                lock, state=LockState.STALE, owner=name, reason=reason, may_be_running=False
            )
        return lock


def _worth_keeping(runs: list[Run]) -> list[Run]:
    """Returns a hook's latest runs, its latest failures and its last success."""
    failures = [run for run in runs if run.has_failed][-LATEST:]
    success = islice((run for run in reversed(runs) if run.has_succeeded), 1)
    return sorted(
        {run.id: run for run in (*failures, *success, *runs[-LATEST:])}.values(), key=BY_ID
    )
