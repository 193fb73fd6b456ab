"""Keeps the operator's note, and leaves a line about the change on a site with the companion."""

from collections.abc import Sequence

from cronloupe_core.base.errors import CronloupeError, Refused
from cronloupe_core.model.companion.status import companion_of
from cronloupe_core.model.history.change_line import (
    CHANGES_OPTION,
    ChangeLine,
    line_of,
    lines_row,
    read_lines,
)
from cronloupe_core.model.options import RowChange
from cronloupe_core.reading.reader import SiteReader

_TRIES = 5


def share(reader: SiteReader, entry_ids: Sequence[int], note: str) -> str:
    """Returns what the operator should be told. The change is made by now, so this never fails."""
    has_companion = companion_of(reader.settings)
    if not (has_companion or note):
        return ""
    try:
        journal = reader.journal
        # An operation may have folded its entries into an earlier one, as a hold's renewal does.
        entries = [e for e in map(journal.entry, entry_ids) if e and not e.automatic]
        if note:
            entries = [journal.annotate(entry, note) for entry in entries]
        if entries and not has_companion:
            return (
                "The note is kept on this computer only. Colleagues see notes with the companion."
            )
        if entries:
            undone = filter(None, (journal.entry(each.undoes) for each in entries if each.undoes))
            _append(reader, line_of(entries[0], map(journal.content, entries), undone))
    except CronloupeError as error:
        return f"Colleagues will not see this change in History. {error}"
    return ""


def _append(reader: SiteReader, line: ChangeLine) -> None:
    options = reader.access.options
    for _ in range(_TRIES):
        before = options.read(CHANGES_OPTION).get(CHANGES_OPTION)
        lines = read_lines(before)
        # A change that is made again has its line already.
        if any(other.id == line.id for other in lines):
            return
        if options.apply(RowChange(before, lines_row([*lines, line]))):
            return
    raise Refused("Others kept writing the site's list of changes.")
