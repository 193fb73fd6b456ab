"""Runs one site's statements on hundreds of sites in a single round trip.

Building and compiling a statement takes longer than the server needs to answer it. So it is
compiled once, for a stand-in table, and its text is repeated for each site.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from sqlalchemy import ClauseElement, Executable, column, literal_column, table
from sqlalchemy.dialects.mysql.base import MySQLDialect
from sqlalchemy.dialects.sqlite.base import SQLiteDialect
from sqlalchemy.ext.compiler import compiles

from cronloupe_core.access.interfaces import Fetched
from cronloupe_core.access.option_store import OptionStore, Rows
from cronloupe_core.access.snapshot_query import collect, fetch_select, probe_select

_TABLE, _NUMBER = "cronloupe_each_table", "cronloupe_each_number"


class _Sql(Executable, ClauseElement):
    """Unlike `text`, it is neither searched for parameters nor kept in the statement cache."""

    inherit_cache = False

    def __init__(self, sql: str) -> None:
        self.sql = sql


@compiles(_Sql)
def _render(element: _Sql, compiler: Any, **_: Any) -> Any:
    return compiler.post_process_text(element.sql)


class NetworkQuery:
    """For sites that share `store`'s network and charset. They are named by their table prefix."""

    def __init__(self, store: OptionStore, patterns: tuple[str, ...]) -> None:
        self._store, self._patterns = copy(store), patterns
        names = (each.name for each in store.tables["options"].table.c)
        stand_in: Any = table(_TABLE, *map(column, names)).alias("o")
        self._each = Rows(stand_in, *stand_in.c)
        self._store.tables = {**store.tables, "options": self._each}
        self._sitemeta = store.tables["sitemeta"]

    def checksums(self, prefixes: Sequence[str]) -> dict[str, int]:
        """What each site's `Probe` would give."""
        if not prefixes:
            return {}
        rows, shared = self._ask(
            probe_select(self._store, "options", self._each, self._patterns),
            probe_select(self._store, "sitemeta", self._sitemeta, self._patterns),
            prefixes,
        )
        return {p: sum(int(row[1] or 0) for row in (*rows[p], *shared)) for p in prefixes}

    def fetch(
        self, prefixes: Sequence[str], known: Mapping[str, bytes | None]
    ) -> dict[str, Fetched]:
        """A cron row that equals the `known` one comes back as that same object."""
        if not prefixes:
            return {}
        rows, shared = self._ask(
            fetch_select(self._store, "options", self._each, self._patterns, None),
            fetch_select(self._store, "sitemeta", self._sitemeta, self._patterns, None),
            prefixes,
        )
        network = collect(self._store, shared, None)
        found = {}
        for prefix in prefixes:
            own = collect(self._store, rows[prefix], None)
            found[prefix] = replace(
                own,
                rows=own.rows + network.rows,
                cron=known[prefix] if own.cron == known[prefix] else own.cron,
                checksum=own.checksum + network.checksum,
            )
        return found

    def _ask(
        self, each: Any, once: Any, prefixes: Sequence[str]
    ) -> tuple[Mapping[str, list[Any]], list[Any]]:
        template = self._text(each.add_columns(literal_column(_NUMBER)))
        selects: Iterable[str] = (
            template.replace(_NUMBER, str(number)).replace(_TABLE, _quoted(f"{prefix}options"))
            for number, prefix in enumerate(prefixes)
        )
        sql = " UNION ALL ".join([self._text(once.add_columns(literal_column("-1"))), *selects])
        by_number: dict[int, list[Any]] = defaultdict(list)
        for *row, number in self._store.database.timed_rows(_Sql(sql)):
            by_number[number].append(row)
        return {prefix: by_number[number] for number, prefix in enumerate(prefixes)}, by_number[-1]

    def _text(self, statement: Any) -> str:
        kind: Any = SQLiteDialect if self._store.database.is_sqlite else MySQLDialect
        options = {"literal_binds": True}
        return str(statement.compile(dialect=kind(paramstyle="named"), compile_kwargs=options))


def _quoted(name: str) -> str:
    return "`{}`".format(name.replace("`", "``"))
