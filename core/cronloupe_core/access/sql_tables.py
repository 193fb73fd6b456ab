"""`PluginTables` through the database."""

from collections.abc import Iterable, Sequence

from cronloupe_core.access import table_rows
from cronloupe_core.access.database import Database
from cronloupe_core.access.interfaces import Among
from cronloupe_core.access.table_conflicts import blocked_changes
from cronloupe_core.access.table_shape import table_shape
from cronloupe_core.model.tables import Cell, TableChange


class SqlTables:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, name: str) -> str | None:
        return table_rows.find_table(self._database, name)

    def columns(self, name: str, fresh: bool = True) -> Sequence[str]:
        return table_shape(self._database, name, fresh=fresh).columns

    def matching(
        self, name: str, columns: Sequence[str], /, **among: Among
    ) -> list[dict[str, Cell]]:
        return table_rows.matching_rows(self._database, name, columns, **among)

    def refuse_shared_ids(self, name: str, key: str, ids: Sequence[int]) -> None:
        table_rows.refuse_shared_ids(self._database, name, key, ids)

    def apply(self, changes: Sequence[TableChange]) -> bool:
        return table_rows.apply_table_changes(self._database, changes)

    def hold(self, changes: Sequence[TableChange]) -> bool:
        return table_rows.tables_hold(self._database, changes)

    def blocked(self, changes: Sequence[TableChange]) -> Iterable[tuple[TableChange, str]]:
        return blocked_changes(self._database, changes)
