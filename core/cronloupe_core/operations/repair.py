"""Repairing a site's cron row, with its old bytes saved first."""

from dataclasses import replace

from cronloupe_core.base.errors import Refused, UnreadableData
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.repair import Repair, repair
from cronloupe_core.model.cron.scheduler import NOTES
from cronloupe_core.model.result import Outcome, WriteOptions, WriteResult
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.backups import save_row
from cronloupe_core.writing.cron_write import CronWriter


def preview_repair(reader: SiteReader) -> Repair:
    """For the row as last read."""
    if not (scheduler := reader.source().scheduler).uses_row:
        raise Refused(NOTES[scheduler])
    try:
        row = reader.row()
    except UnreadableData:
        # Read under the wrong charset, a sound row has wrong lengths too.
        reader.access.options.charset.check_stated()
        row = None
    return repair(reader.cron or b"", row, reader.access.database.now())


def repair_row(reader: SiteReader, options: WriteOptions, progress: Progress) -> WriteResult:
    def plan() -> Change:
        mend = preview_repair(reader)
        if not mend.change.rewrite:
            return mend.change
        saved = f"The old row is saved as {save_row(mend.change.rewrite.before)}."
        return replace(mend.change, notes=(*mend.notes, *mend.lost, saved))

    reader.refresh()
    if not (found := preview_repair(reader)).is_needed:
        return WriteResult(found.change, Outcome.UNCHANGED)
    return CronWriter(reader, options, progress).apply(plan)
