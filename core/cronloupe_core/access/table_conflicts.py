"""Which changes to plugins' tables could not be made now."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from cronloupe_core.access.database import Database
from cronloupe_core.access.table_rows import batches, makes_twin, outdated
from cronloupe_core.model.tables import TableChange

HAS_CHANGED = "it has changed since"
HAS_TWIN = "an identical job is in the queue, and would run twice"


def blocked_changes(
    database: Database, changes: Sequence[TableChange]
) -> Iterator[tuple[TableChange, str]]:
    """Each with the reason."""
    alike: dict[object, list[TableChange]] = defaultdict(list)
    for change in changes:
        if change.key in change.row:
            alike[change.table, change.key, tuple(change.row)].append(change)
    for group in (batch for same in alike.values() for batch in batches(same)):
        changed = set(map(id, outdated(database, group)))
        for change in group:
            if id(change) in changed:
                yield change, HAS_CHANGED
            elif makes_twin(database, change):
                yield change, HAS_TWIN
