"""What carries out a finding's fix."""

from cronloupe_core.model.cron.edits import Edit
from cronloupe_core.model.health.finding import (
    AcknowledgeFix,
    DropCacheFix,
    EditFix,
    Fix,
    QueueFix,
    QueueRemedy,
    ReleaseFix,
    RepairFix,
    SilenceFix,
)
from cronloupe_core.model.queue.action import RETENTION_DAYS
from cronloupe_core.model.queue.vitals import MIGRATION_OPTION, SCHEMA_OPTIONS
from cronloupe_core.operations.drop_cache import DropCachedOptions
from cronloupe_core.operations.journal import Acknowledge
from cronloupe_core.operations.locks.release import ReleaseLocks
from cronloupe_core.operations.queue.changes import RetryActions
from cronloupe_core.operations.queue.purge import PurgeActions, PurgeOrphans
from cronloupe_core.operations.queue.reset import RepeatSetup
from cronloupe_core.operations.queue.running import RunActions
from cronloupe_core.operations.repair import RepairRow
from cronloupe_core.operations.silence import LiftSilence, SilenceSite
from cronloupe_core.writing.operation import Operation


def _on_the_queue(fix: QueueFix) -> Operation:
    return {
        QueueRemedy.RUN: RunActions(fix.actions),
        QueueRemedy.RETRY: RetryActions(fix.actions),
        QueueRemedy.PURGE: PurgeActions(("complete", "canceled"), RETENTION_DAYS * 86400),
        QueueRemedy.PURGE_ORPHANS: PurgeOrphans(),
        QueueRemedy.REBUILD: RepeatSetup(SCHEMA_OPTIONS, fix.label),
        QueueRemedy.MIGRATE: RepeatSetup([MIGRATION_OPTION], fix.label),
    }[fix.remedy]


def operation_for(fix: Fix) -> Operation | Edit:
    match fix:
        case EditFix():
            return fix.edit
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
