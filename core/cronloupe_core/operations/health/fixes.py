"""What carries out a finding's fix."""

from collections.abc import Sequence

from cronloupe_core.base.text import count
from cronloupe_core.model.cron.edits import Batch, Edit
from cronloupe_core.model.health.finding import (
    AcknowledgeFix,
    DropCacheFix,
    EditFix,
    Fix,
    QueueFix,
    QueueRemedy,
    ReleaseFix,
    RepairFix,
    RunFix,
    SilenceFix,
)
from cronloupe_core.model.queue.action import RETENTION_DAYS
from cronloupe_core.model.queue.vitals import MIGRATION_OPTION, SCHEMA_OPTIONS
from cronloupe_core.operations.drop_cache import DropCachedOptions
from cronloupe_core.operations.journal import Acknowledge
from cronloupe_core.operations.locks.release import ReleaseLocks
from cronloupe_core.operations.queue.changes import CancelActions, RetryActions
from cronloupe_core.operations.queue.purge import PurgeActions, PurgeOrphans
from cronloupe_core.operations.queue.reset import RepeatSetup
from cronloupe_core.operations.queue.running import RunActions
from cronloupe_core.operations.repair import RepairRow
from cronloupe_core.operations.run.run import RunEvents
from cronloupe_core.operations.silence import LiftSilence, SilenceSite
from cronloupe_core.writing.operation import Operation


def _on_the_queue(fix: QueueFix) -> Operation:
    return {
        QueueRemedy.RUN: RunActions(fix.actions),
        QueueRemedy.RETRY: RetryActions(fix.actions),
        QueueRemedy.CANCEL: CancelActions(fix.actions),
        QueueRemedy.PURGE: PurgeActions(("complete", "canceled"), RETENTION_DAYS * 86400),
        QueueRemedy.PURGE_ORPHANS: PurgeOrphans(),
        QueueRemedy.REBUILD: RepeatSetup(SCHEMA_OPTIONS, fix.label),
        QueueRemedy.MIGRATE: RepeatSetup([MIGRATION_OPTION], fix.label),
    }[fix.remedy]


def operations_for(fixes: Sequence[Fix]) -> list[Operation | Edit]:
    """The fixes of several problems with one cause make one change, which one undo takes back."""
    edits = [fix.edit for fix in fixes if isinstance(fix, EditFix)]
    locks = [lock for fix in fixes if isinstance(fix, ReleaseFix) for lock in fix.locks]
    if len(edits) == len(fixes) > 1:
        return [Batch(edits, f"{fixes[0].label} of {count(len(edits), 'job')}")]
    return [ReleaseLocks(locks)] if locks else [*map(operation_for, fixes)]


def operation_for(fix: Fix) -> Operation | Edit:
    match fix:
        case EditFix():
            return fix.edit
        case RunFix():
            return RunEvents(fix.events)
        case ReleaseFix():
            return ReleaseLocks(fix.locks)
        case DropCacheFix():
            return DropCachedOptions()
        case QueueFix():
            return _on_the_queue(fix)
        case SilenceFix():
            return SilenceSite() if fix.silences else LiftSilence()
        case RepairFix():
            return RepairRow()
        case AcknowledgeFix():
            return Acknowledge(fix.entries)
