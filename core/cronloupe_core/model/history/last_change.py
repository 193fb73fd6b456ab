"""Which entry an undo without a number means."""

from collections.abc import Sequence

from cronloupe_core.model.history.journal_entry import EntryState, JournalEntry


def operators_changes(entries: Sequence[JournalEntry]) -> list[JournalEntry]:
    """Returns the operator's changes that still stand. Both lists are newest first.

    Undos are left out, so that undoing again goes further back. Undoing an undo counts as a change.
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
