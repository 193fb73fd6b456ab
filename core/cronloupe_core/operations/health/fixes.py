"""What carries out a finding's fix."""

from cronloupe_core.model.cron.edits import Edit
from cronloupe_core.model.health.finding import (
    AcknowledgeFix,
    DropCacheFix,
    EditFix,
    Fix,
    ReleaseFix,
    RepairFix,
)
from cronloupe_core.operations.drop_cache import DropCachedOptions
from cronloupe_core.operations.journal import Acknowledge
from cronloupe_core.operations.locks.release import ReleaseLocks
from cronloupe_core.operations.repair import RepairRow
from cronloupe_core.writing.operation import Operation


def operation_for(fix: Fix) -> Operation | Edit:
    match fix:
        case EditFix():
            return fix.edit
        case ReleaseFix():
            return ReleaseLocks(fix.locks)
        case DropCacheFix():
            return DropCachedOptions()
        case RepairFix():
            return RepairRow()
        case AcknowledgeFix():
            return Acknowledge(fix.entries)
