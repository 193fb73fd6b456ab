"""Which changes to plugins' tables could not be made now."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sqlalchemy import column

from cronloupe_core.access.database import Database
from cronloupe_core.access.table_rows import _makes_twin, _texts, batches, read_cells
from cronloupe_core.model.tables import TableChange


def blocked_changes(
    database: Database, changes: Sequence[TableChange]
) -> Iterator[tuple[TableChange, str]]:
    """Each with the reason."""
    alike: dict[object, list[TableChange]] = defaultdict(list)
    for change in changes:
        if change.key in change.row:
            alike[change.table, change.key, tuple(change.row)].append(change)
    for group in (batch for same in alike.values() for batch in batches(same)):
        name, key = group[0].table, group[0].key
        keys = column(key).in_([change.row[key] for change in group])
        stored = {row[key]: row for row in read_cells(database, name, list(group[0].row), keys)}
        for change in group:
            if stored.get(str(change.row[key])) != (change.before and _texts(change.before)):
                yield change, "it has changed since"
            elif _makes_twin(database, change):
                yield change, "an identical job has been scheduled since, and would run twice"
