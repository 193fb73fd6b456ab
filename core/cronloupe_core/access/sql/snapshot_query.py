"""The one statement that fetches all that a snapshot needs, and the one that asks if it changed."""

import re
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from sqlalchemy import case, column, func, literal_column, null, or_, select, union_all

from cronloupe_core.access.database.charset import UTF8
from cronloupe_core.access.database.statement_text import STAND_IN, Sql, for_table, text_of
from cronloupe_core.access.interfaces import Fetched
from cronloupe_core.access.sql.option_store import OptionStore, Rows
from cronloupe_core.base.text import to_text
from cronloupe_core.model.options import OptionRow, TableKind, as_wordpress_reads
from cronloupe_core.model.settings import (
    COMPANION_OPTION,
    NETWORK_NAMES,
    OPTION_NAMES,
    UPDATE_CHECKS,
)

_MAX_LOCK_BYTES = 4096
_NAMES: dict[TableKind, tuple[str, ...]] = {
    "options": ("cron", *OPTION_NAMES),
    "sitemeta": NETWORK_NAMES,
}
_texts: dict[object, str] = {}


class Probe:
    """Gives the checksum that `fetch` would, in one round trip and a few bytes."""

    def __init__(self, store: OptionStore, patterns: tuple[str, ...]) -> None:
        self.patterns = patterns
        self._database = store.database
        self._statement = _statement(store, probe_select, patterns)

    def checksum(self) -> int:
        return sum(int(row[1] or 0) for row in self._database.timed_rows(self._statement))


def probe_select(store: OptionStore, kind: TableKind, rows: Rows, patterns: Sequence[str]) -> Any:
    rows = _shortly_named(rows)
    columns = select(store.database.clock().label("c"), func.sum(_checksum(store, rows)).label("s"))
    return _wanted(store, columns, kind, rows, patterns)


def fetch(store: OptionStore, patterns: tuple[str, ...], known_cron: bytes | None) -> Fetched:
    if known_cron is None:
        statement = _statement(store, fetch_select, patterns)
    else:
        tables = store.tables.items()
        statement = union_all(*(fetch_select(store, *t, patterns, known_cron) for t in tables))
    return collect(store, store.database.timed_rows(statement), known_cron)


def _statement(store: OptionStore, select_of: Callable[..., Any], patterns: tuple[str, ...]) -> Any:
    """All sites that are not in a network share its text, whatever their table prefix."""
    if "sitemeta" in store.tables:
        return union_all(*(select_of(store, *each, patterns) for each in store.tables.items()))
    database = store.database
    basis = select_of, store.charset.name, database.is_sqlite, database.is_distant, patterns
    if basis not in _texts:
        each = copy(store)
        each.tables = {"options": Rows(STAND_IN, *STAND_IN.c)}
        statement = select_of(each, "options", each.tables["options"], patterns)
        _texts[basis] = text_of(statement, database.is_sqlite)
    return Sql(for_table(_texts[basis], f"{store.install.prefix}options"))


def fetch_select(
    store: OptionStore,
    kind: TableKind,
    rows: Rows,
    patterns: Sequence[str],
    known_cron: bytes | None = None,
) -> Any:
    value = store.charset.read(rows.value)
    excerpt = func.substr(value, func.instr(value, b"last_checked"), 30)
    size, cron = store.unless_known(known_cron) if kind == "options" else (null(), null())
    is_cron = rows.name == "cron"
    columns: tuple[Any, ...] = (
        store.database.clock(),
        _checksum(store, rows),
        literal_column(f"'{kind}'"),
        store.charset.read(rows.name, UTF8),
        rows.autoload,
        case((is_cron, size)),
        case((is_cron, cron), (rows.name.in_(UPDATE_CHECKS), excerpt), else_=value),
    )
    return _wanted(store, select(*columns), kind, rows, patterns)


def collect(store: OptionStore, answer: Sequence[Any], known_cron: bytes | None) -> Fetched:
    """From the rows that `fetch_select` gave."""
    rows, cron_row = [], None
    found = as_wordpress_reads((tuple(row[2:4]), row[4], row[2:]) for row in answer)
    for kind, name, autoload, size, data in found.values():
        if (kind, name) == ("options", b"cron"):
            cron_row = store.received(size, data, known_cron)
        else:
            rows.append(OptionRow(kind, to_text(name), data or b"", autoload))
    return Fetched(tuple(rows), cron_row, sum(int(row[1] or 0) for row in answer))


def _shortly_named(rows: Rows) -> Rows:
    """The table's name would come before every column, in a statement that is sent all day."""
    columns: Any = {part: column(getattr(rows, part).name) for part in ("id", "name", "value")}
    return replace(rows, **columns)


def _checksum(store: OptionStore, rows: Rows) -> Any:
    name, value = rows.name, rows.value
    if store.database.is_sqlite:
        name, value = store.charset.read(name), store.charset.read(value)
    return (func.crc32(name) % 65521 + 1) * (func.crc32(value) + 1)


def _wanted(
    store: OptionStore, query: Any, kind: TableKind, rows: Rows, patterns: Sequence[str]
) -> Any:
    """Names are matched in the index first: reading every value takes twenty times as long."""
    if kind == "sitemeta":
        patterns = [pattern for pattern in patterns if pattern.startswith(("_site_", "*"))]
    names = _NAMES[kind]
    if kind == "sitemeta" or "sitemeta" not in store.tables:  # Where site transients are kept.
        names += UPDATE_CHECKS
    if kind == "options" and "sitemeta" in store.tables:
        names = tuple(name for name in names if name != COMPANION_OPTION)  # It is the network's.
    named = [rows.name.in_([*names, *(p for p in patterns if "*" not in p)])]
    named += _likes(rows, [pattern for pattern in patterns if "*" in pattern])
    # Every name is searched, and a Unicode collation takes twice as long over it as Latin-1.
    as_bytes = func.convert(rows.name.op("USING", precedence=1)(literal_column("binary")))
    as_latin1 = func.convert(as_bytes.op("USING", precedence=1)(literal_column("latin1")))
    searched = rows.name if store.database.is_sqlite else as_latin1
    found = rows.id.label("i"), rows.name.label("n")
    ids = union_all(
        select(*found, literal_column("1").label("k")).select_from(rows.table).where(or_(*named)),
        select(rows.id, rows.name, literal_column("0"))
        .select_from(rows.table)
        .where(searched.like("%lock%")),
    ).subquery("w")
    # Blocks are everywhere in WordPress, and a token lock can be told from them by its value.
    may_be_lock = or_(
        func.replace(rows.name, "block", "").like("%lock%"), rows.value.like("%token%")
    ) & (func.length(rows.value) <= _MAX_LOCK_BYTES)
    # By name too: in a table that has lost AUTO_INCREMENT, all newer rows have the same id.
    is_same = rows.id.is_not_distinct_from(ids.c.i) & (rows.name == ids.c.n)
    return query.select_from(ids.join(rows.table, is_same)).where(
        (ids.c.k == 1) | may_be_lock, *rows.scope()
    )


def _likes(rows: Rows, globs: Sequence[str]) -> Iterator[Any]:
    for glob in globs:
        # `_` stays a wildcard, for a short statement. The catalogue matches names exactly.
        yield rows.name.like(re.sub(r"[\\%]", "_", glob).replace("*", "%"))
