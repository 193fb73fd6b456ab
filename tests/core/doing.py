"""Operations as calls, to keep tests short."""

from cronloupe_core.model.result import ItemState, WriteOptions
from cronloupe_core.operations.journal import UndoChanges
from cronloupe_core.operations.locks.release import ReleaseLocks
from cronloupe_core.operations.repair import RepairRow
from cronloupe_core.operations.run.run import RunEvents


def undo(site, *ids):
    return site.apply(UndoChanges(ids))


def repair_row(site):
    return site.apply(RepairRow())


def run_now(site, events, advance=False, options=None, progress=None):
    return site.apply(RunEvents(events, advance), options or WriteOptions(), progress)


def also_due(site, events):
    return [item.name for item in site.preview(RunEvents(events)).having(ItemState.ALSO_DUE)]


def release(site, locks, force=False):
    return site.apply(ReleaseLocks(locks, force))


def released(result):
    return [item.name for item in result.having(ItemState.DONE)]
