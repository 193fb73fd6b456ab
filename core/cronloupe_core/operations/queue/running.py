"""Running actions: at once through the PHP bridge, and otherwise only by making them due."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import CronloupeError, Refused
from cronloupe_core.base.text import count
from cronloupe_core.model.history.journal_entry import EntryState
from cronloupe_core.model.queue.action import ActionStatus, date_time
from cronloupe_core.model.queue.blockage import NAME_PREFIX, queue_blockage
from cronloupe_core.model.result import ItemResult, ItemState, Result
from cronloupe_core.model.tables import TableChanges
from cronloupe_core.operations.queue.changes import MakeActionsDue, choose
from cronloupe_core.store.journal import FOR_A_RUN
from cronloupe_core.writing.operation import Operation

if TYPE_CHECKING:
    from cronloupe_core.access.bridge.script import Bridge
    from cronloupe_core.writing.writer import Writer

# The kind of warning by which queued_action.php says why it did not start.
_REFUSAL = "Not run"


@dataclass(frozen=True)
class RunActions(Operation):
    """The oldest first, as the queue would. Where they were only made due, there are no items."""

    ids: Sequence[int]

    def perform(self, writer: Writer) -> Result:
        if (bridge := writer.access.bridge) is None:
            result = MakeActionsDue(self.ids).perform(writer)
            blockage = queue_blockage(writer.snapshot().locks)
            return (
                replace(result, report=f"{result.report} {blockage.message}")
                if blockage
                else result
            )
        chosen = choose(writer, self.ids, [ActionStatus.PENDING], "run")
        if claimed := next((row for row in chosen.rows if row["claim_id"] != "0"), None):
            raise Refused(
                f"A queue runner has claimed action {claimed['action_id']}, so it could run twice. "
                f"If it has died, release the lock {NAME_PREFIX}{claimed['claim_id']} first."
            )
        chosen.rows.sort(
            key=lambda row: (date_time(row["scheduled_date_gmt"]) or 0, int(row["action_id"] or 0))
        )
        result, total = writer.result(f"Run {chosen.named}"), len(chosen.rows)
        if writer.is_preview:
            warning = f"This runs {chosen.named} now, the oldest first. A run cannot be undone."
            return replace(result, items=chosen.planned(writer), warnings=(warning,) * (total > 1))
        items: list[ItemResult] = []
        for row in chosen.rows:
            name = f"Action {row['action_id']} ({row['hook']})"
            try:
                if writer.progress.cancelled:
                    items.append(ItemResult(name, ItemState.NOT_RUN, "Cancelled."))
                    continue
                writer.progress.step(f"Running action {len(items) + 1:,} of {total:,}")
                items.append(_run(writer, bridge, int(row["action_id"] or 0), name))
            except CronloupeError as error:
                if not items:
                    raise
                items.append(ItemResult(name, ItemState.NOT_RUN, str(error)))
        ran = sum(item.state is ItemState.RAN for item in items)
        report = items[0].message if total == 1 else f"Ran {ran:,} of {count(total, 'action')}."
        return replace(result, items=items, report=report)


def _run(writer: Writer, bridge: Bridge, number: int, name: str) -> ItemResult:
    from cronloupe_core.access.bridge.jobs import Ending, run_command

    queue = writer.access.queue()
    args = queue.args_of(number)
    with writer.recording(f"Run a{name[1:]}", TableChanges(()), FOR_A_RUN) as entry:
        job = run_command(bridge, "queued_action", {"id": number}, writer.progress, args)
    # Action Scheduler catches what a job throws, so its tables tell how the job ended.
    action = queue.by_id([number]).get(number)
    status, cause = action and action.status, str(job.cause or "")
    if refusal := next((w for w in job.warnings if w.kind == _REFUSAL), None):
        state, detail = ItemState.NOT_RUN, refusal.message
    elif status == ActionStatus.PENDING:
        state, detail = ItemState.NOT_RUN, cause or "It is still pending."
    elif status == ActionStatus.COMPLETE or (action is None and job.ending is Ending.RETURNED):
        state, detail = ItemState.RAN, cause
    elif job.ending is Ending.LOST:
        state, detail = ItemState.RUNNING, cause
    elif status == ActionStatus.RUNNING:
        state, detail = ItemState.FAILED, cause or "PHP ended before the action was finished."
    else:
        log = queue.log(number)
        state, detail = ItemState.FAILED, cause or (log[-1].message if log else "")
    if state is ItemState.NOT_RUN:
        writer.reader.journal.settle(entry, EntryState.NOT_APPLIED)
    errors = tuple(str(warning) for warning in job.warnings if warning.kind != _REFUSAL)
    return ItemResult(
        name,
        state,
        detail,
        seconds=job.seconds,
        output=job.output,
        peak_memory=job.peak_memory,
        php_errors=errors,
    )
