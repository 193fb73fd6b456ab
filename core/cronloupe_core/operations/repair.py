"""Repairing a site's cron row, with its old bytes saved first."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from cronloupe_core.base.text import count
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.repair import Repair, repair
from cronloupe_core.model.result import Result
from cronloupe_core.store.backups import save_row
from cronloupe_core.writing.operation import Operation

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer


class RepairRow(Operation):
    def perform(self, writer: Writer) -> Result:
        lost: list[str] = []

        def plan() -> Change:
            mend = _plan(writer)
            lost[:] = mend.lost
            notes = [*mend.lost, *mend.notes]
            if mend.change.rewrite and not writer.is_preview:
                notes.append(f"The old row is saved as {save_row(mend.change.rewrite.before)}.")
            return replace(mend.change, notes=tuple(notes))

        result = writer.change_events(plan)
        warning = f"{count(len(lost), 'part')} of the row cannot be kept; they are listed first."
        is_sound = result.change.is_empty
        report = (
            "The cron row is sound. Nothing to repair." if is_sound else "Repaired the cron row."
        )
        return replace(result, report=report, warnings=(warning,) if lost else ())


def _plan(writer: Writer) -> Repair:
    row = writer.reader.store.cron_row()
    if row.error:  # Read under the wrong charset, a sound row has wrong lengths too.
        writer.access.options.charset.check_stated()
    return repair(row.data or b"", None if row.error else row.parsed(), writer.now())
