"""The part of a site's record that says how things stand now."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from cronloupe_core.base.text import duration, printable, to_text
from cronloupe_core.model.companion.runs import RecordedRun, RowKind, RunResult, Trigger
from cronloupe_core.model.cron.event import Event, Family
from cronloupe_core.model.locks.cron_lock import NAME as CRON_LOCK_NAME
from cronloupe_core.model.locks.lock import Lock, LockState

# Of each hook, each recurring event and each trigger's starts.
LATEST = 20
# Of each recurring event, to compare its latest with.
EARLIEST = 8
# Where no lock shows whether a job's process is alive, it is given up on after this long.
GIVE_UP_SECONDS = 3600


class RecentRuns:
    """Every list is oldest first. Nothing in it changes."""

    def __init__(self, rows: Iterable[RecordedRun], recurring: Collection[Family]) -> None:
        groups: dict[tuple[str, object], list[RecordedRun]] = defaultdict(list)
        for row in sorted(rows):
            groups[row.kind, row.trigger if row.kind == RowKind.START else row.hook].append(row)
            if row.kind == RowKind.JOB and row.family in recurring:
                groups["event", row.family].append(row)

        def latest(kind: str) -> dict[str, list[RecordedRun]]:
            return {str(key): runs[-LATEST:] for (of, key), runs in groups.items() if of == kind}

        self.by_hook = latest(RowKind.JOB)
        self.starts = latest(RowKind.START)  # By trigger.
        self.scheduling_errors = latest(RowKind.ERROR)  # By hook.
        events = [runs for (of, _), runs in groups.items() if of == "event"]
        self.by_event = {runs[0].family: runs[-LATEST:] for runs in events}
        self.earliest = {runs[0].family: runs[:EARLIEST] for runs in events}
        parts = (self.by_hook, self.starts, self.scheduling_errors, self.by_event, self.earliest)
        self.rows = sorted({run for part in parts for runs in part.values() for run in runs})
        self.last = next((run for run in reversed(self.rows) if run.kind == RowKind.JOB), None)

    def runs_of(self, event: Event) -> Sequence[RecordedRun]:
        """A one-off has not run yet, so the runs of its hook stand in."""
        runs = self.by_hook.get(event.hook, ())
        if not event.schedule:
            return runs
        return self.by_event.get(event.family) or [run for run in runs if run.sig == event.sig]

    def last_of(self, event: Event) -> RecordedRun | None:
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
        if run.result.is_failure and run.trigger != Trigger.CRONLOUPE:
            reason = f"Its run died in {job}: {run.result}."
            return replace(
                lock, state=LockState.STALE, owner=name, reason=reason, may_be_running=False
            )
        return lock
