"""Which entry an undo without a number means."""

from collections.abc import Sequence

from cronloupe_core.model.history.journal_entry import EntryState, JournalEntry


def operators_changes(entries: Sequence[JournalEntry]) -> list[JournalEntry]:
    """Those that have not been taken back, in the order of `entries`: the newest first.

    An undo is not one, so that undoing again goes further back. The undo of an undo is.
    """
    undos: set[int] = set()
    for entry in reversed(entries):
        if entry.undoes and entry.undoes not in undos:
            undos.add(entry.id)
    return [
        entry
        for entry in entries
        if not (entry.automatic or entry.undone_by or entry.id in undos)
        and entry.state is not EntryState.NOT_APPLIED
    ]
