"""Running actions: at once through the PHP bridge, and otherwise only by making them due."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import CronloupeError, Refused
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import count
from cronloupe_core.model.history.journal_entry import EntryState
from cronloupe_core.model.queue.action import (
    PAST_DUE,
    RUNNER_HOOK,
    Action,
    ActionFilter,
    ActionStatus,
    Selection,
    date_time,
)
from cronloupe_core.model.queue.blockage import NAME_PREFIX, queue_blockage
from cronloupe_core.model.result import ItemResult, ItemState, Result
from cronloupe_core.model.tables import TableChanges
from cronloupe_core.operations.queue.changes import MakeActionsDue
from cronloupe_core.operations.queue.choosing import choose, matching, planned
from cronloupe_core.store.journal import FOR_A_RUN
from cronloupe_core.writing.operation import Operation, with_notes

if TYPE_CHECKING:
    from cronloupe_core.access.bridge.jobs import JobResult
    from cronloupe_core.access.bridge.script import Bridge
    from cronloupe_core.access.queue.actions import ActionQueue
    from cronloupe_core.writing.writer import Writer

WHOLE_BACKLOG = ActionFilter(PAST_DUE)
# The kinds of warning by which queued_action.php says why it did not start an action.
_INACTIVE, _TAKEN = _REFUSALS = ("Not run", "Taken")
# The share of one PHP process. A cancel takes effect between two of them.
_PROCESS_ACTIONS, _PROCESS_SECONDS = 500, 5
_CANCEL_GRACE = 15


@dataclass(frozen=True)
class RunActions(Operation):
    """The oldest first. Where they were only made due, there are no items."""

    selection: Selection

    def perform(self, writer: Writer) -> Result:
        writer.reader.check_not_silenced()
        if (bridge := writer.access.bridge) is None:
            return self._without_php(writer)
        ids, named, notes = self._choose(writer)
        result, total = writer.result(f"Run {named}", bool(ids)), len(ids)
        result = replace(with_notes(result, *notes), amount=(total, "action"))
        if not ids:
            return replace(result, report="No action that can be run matches.")
        if writer.is_preview:
            warning = f"This runs {named} now, the oldest first. A run cannot be undone."
            return replace(result, items=planned(writer, ids), warnings=(warning,) * (total > 1))
        writer.progress.check()
        items: list[ItemResult] = []
        why_stopped = "Cancelled."
        with writer.recording(result.summary, TableChanges(()), FOR_A_RUN) as entry:
            try:
                for item in _run(writer, bridge, ids):
                    items.append(item)
            except CronloupeError as error:
                if not items:
                    raise
                why_stopped = str(error)
        if all(item.state is ItemState.NOT_RUN for item in items):
            writer.reader.journal.settle(entry, EntryState.NOT_APPLIED)
        ran, taken = sum(i.state is ItemState.RAN for i in items), sum(i.was_gone for i in items)
        report = f"Ran {ran:,} of {count(total, 'action')}."
        if taken:
            report += f" A queue runner took {taken:,} first."
        if left := total - len(items):
            items.append(ItemResult(count(left, "more action"), ItemState.NOT_RUN, why_stopped))
            report += f" {left:,} not started: {why_stopped}"
        return replace(
            result, items=items, report=items[0].message if total == 1 and not taken else report
        )

    def _choose(self, writer: Writer) -> tuple[list[int], str, tuple[str, ...]]:
        pending = [ActionStatus.PENDING]
        if isinstance(self.selection, ActionFilter):
            ids, notes = matching(writer, self.selection, pending, "run", PAST_DUE)
            return ids, count(len(ids), "action"), notes
        chosen = choose(writer, self.selection, pending, "run")
        if claimed := next((row for row in chosen.rows if row["claim_id"] != "0"), None):
            raise Refused(
                f"A queue runner has claimed action {claimed['action_id']}, so it could run twice. "
                f"If it has died, release the lock {NAME_PREFIX}{claimed['claim_id']} first."
            )
        dated = (
            (date_time(row["scheduled_date_gmt"]) or 0, int(row["action_id"] or 0))
            for row in chosen.rows
        )
        return [number for _, number in sorted(dated)], chosen.named, ()

    def _without_php(self, writer: Writer) -> Result:
        snapshot = writer.snapshot()
        if self.selection != WHOLE_BACKLOG:
            result = MakeActionsDue(self.selection).perform(writer)
        elif not (due := writer.access.queue().count(WHOLE_BACKLOG)):
            result = replace(writer.result("Run 0 actions", False), report="No action is due.")
        elif event := next((e for e in snapshot.events if e.hook == RUNNER_HOOK), None):
            from cronloupe_core.operations.run.run import RunEvents

            result = RunEvents([event]).perform(writer)
            left = writer.access.queue().count(WHOLE_BACKLOG)
            result = replace(result, report=f"{result.report} Due before: {due:,}. Now: {left:,}.")
        else:
            raise Refused(
                f"This site has no {RUNNER_HOOK} event to start its queue with. "
                "Running actions directly needs the site's WordPress folder."
            )
        blockage = queue_blockage(snapshot.locks)
        return replace(result, report=f"{result.report} {blockage.message}") if blockage else result


class _Grace(Progress):
    """Lets a PHP process finish its share after a cancel, so that no action is cut in half."""

    def __init__(self, outer: Progress) -> None:
        super().__init__()
        self._outer, self._deadline = outer, float("inf")

    @property
    def cancelled(self) -> bool:
        if self._outer.cancelled:
            self._outer.step("Stopping once the running actions have finished")
            self._deadline = min(self._deadline, time.monotonic() + _CANCEL_GRACE)
        return time.monotonic() > self._deadline


def _run(writer: Writer, bridge: Bridge, ids: Sequence[int]) -> Iterator[ItemResult]:
    from cronloupe_core.access.bridge.jobs import Ending, run_command

    queue, progress, done = writer.access.queue(), writer.progress, 0

    def announce(index: int) -> None:
        if not progress.cancelled:
            progress.step(f"Running action {done + index + 1:,} of {len(ids):,}")

    while done < len(ids) and not progress.cancelled:
        share = ids[done : done + _PROCESS_ACTIONS]
        before = queue.by_id(share)
        args = [before[n].serialized_args if n in before else b"" for n in share]
        data = {"ids": share, "seconds": _PROCESS_SECONDS}
        patience = _Grace(progress) if len(ids) > 1 else progress
        jobs = run_command(bridge, "queued_action", data, patience, args, announce)
        if len(ids) > 1 and (off := [w for w in jobs[0].warnings if w.kind == _INACTIVE]):
            raise Refused(off[0].message)
        after = queue.by_id(share[: len(jobs)])
        for number, job in zip(share, jobs, strict=False):
            hook = f" ({before[number].hook})" if number in before else ""
            yield _outcome(queue, f"Action {number}{hook}", after.get(number), job)
        done += len(jobs)
        if jobs[-1].ending is Ending.LOST and done < len(ids):
            raise Refused("The connection to the site's PHP was lost.")


def _outcome(queue: ActionQueue, name: str, action: Action | None, job: JobResult) -> ItemResult:
    """Action Scheduler catches what a job throws, so its tables tell how the job ended."""
    from cronloupe_core.access.bridge.jobs import Ending

    status, cause = action and action.status, str(job.cause or "")
    if refusal := next((w for w in job.warnings if w.kind in _REFUSALS), None):
        state, detail = ItemState.NOT_RUN, refusal.message
    elif status == ActionStatus.PENDING:
        state, detail = ItemState.NOT_RUN, cause or "It is still pending."
    elif status == ActionStatus.COMPLETE or (action is None and job.ending is Ending.RETURNED):
        state, detail = ItemState.RAN, cause or job.request_failure
    elif job.ending is Ending.LOST:
        state, detail = ItemState.RUNNING, cause
    elif status == ActionStatus.RUNNING:
        state, detail = ItemState.FAILED, cause or "PHP ended before the action was finished."
    else:
        log = queue.log(action.id) if action else []
        state, detail = ItemState.FAILED, cause or (log[-1].message if log else "")
    errors = tuple(str(warning) for warning in job.warnings if warning.kind not in _REFUSALS)
    return ItemResult(
        name,
        state,
        detail,
        was_gone=bool(refusal and refusal.kind == _TAKEN),
        seconds=job.seconds,
        output=job.output,
        peak_memory=job.peak_memory,
        php_errors=errors,
        evidence=job.evidence,
        have_requests_failed=bool(job.request_failure),
    )
