"""Runs one site's statements on hundreds of sites in a single round trip."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from sqlalchemy import literal_column

from cronloupe_core.access.database.statement_text import STAND_IN, Sql, for_table, text_of
from cronloupe_core.access.interfaces import Fetched
from cronloupe_core.access.sql.option_store import OptionStore, Rows
from cronloupe_core.access.sql.snapshot_query import collect, fetch_select, probe_select

_NUMBER = "cronloupe_each_number"


class NetworkQuery:
    """For sites that share `store`'s network and charset. They are named by their table prefix."""

    def __init__(self, store: OptionStore, patterns: tuple[str, ...]) -> None:
        self._store, self._patterns = copy(store), patterns
        stand_in: Any = STAND_IN.alias("o")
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
            for_table(template.replace(_NUMBER, str(number)), f"{prefix}options")
            for number, prefix in enumerate(prefixes)
        )
        sql = " UNION ALL ".join([self._text(once.add_columns(literal_column("-1"))), *selects])
        by_number: dict[int, list[Any]] = defaultdict(list)
        for *row, number in self._store.database.timed_rows(Sql(sql)):
            by_number[number].append(row)
        return {prefix: by_number[number] for number, prefix in enumerate(prefixes)}, by_number[-1]

    def _text(self, statement: Any) -> str:
        return text_of(statement, self._store.database.is_sqlite)
