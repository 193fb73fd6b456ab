"""The one statement that fetches all that a snapshot needs, and the one that asks if it changed.

Each serves one site, or hundreds that share a network and a charset.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from sqlalchemy import case, column, func, literal_column, null, or_, select, union_all

from cronloupe_core.access.database.charset import UTF8
from cronloupe_core.access.database.statement_text import STAND_IN, Sql, for_table, text_of
from cronloupe_core.access.interfaces import Fetched
from cronloupe_core.access.sql.option_store import OptionStore, Rows
from cronloupe_core.base.text import digest, to_text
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
# Each site's number and the digest of its known cron row take the place of these.
_NUMBER, _DIGEST = "cronloupe_each_number", "cronloupe_each_digest"
_texts: dict[object, str] = {}


def checksums(stores: Sequence[OptionStore], patterns: tuple[str, ...]) -> list[int]:
    """Returns those that `fetch` would give, in one round trip and a few bytes."""
    return [*map(_sum, _ask(stores, _probe_select, patterns, [None] * len(stores)))]


def fetch(
    stores: Sequence[OptionStore], patterns: tuple[str, ...], known: Sequence[bytes | None]
) -> list[Fetched]:
    """A cron row that equals the `known` one is not sent, and comes back as that same object."""
    return [*map(_collect, stores, _ask(stores, _fetch_select, patterns, known), known)]


def _ask(
    stores: Sequence[OptionStore],
    select_of: Callable[..., Any],
    patterns: tuple[str, ...],
    known: Sequence[bytes | None],
) -> list[list[Any]]:
    """Returns each site's rows, followed by its network's."""
    if not stores:
        return []
    first, selects = stores[0], []
    for number, (store, cron) in enumerate(zip(stores, known, strict=True)):
        text = _text(first, select_of, "options", patterns, "" if cron is None else _DIGEST)
        text = text.replace(_NUMBER, str(number)).replace(_DIGEST, digest(cron or b""))
        selects.append(for_table(text, f"{store.install.prefix}options"))
    if "sitemeta" in first.tables:
        selects.append(_text(first, select_of, "sitemeta", patterns, "").replace(_NUMBER, "-1"))
    by_number: dict[int, list[Any]] = defaultdict(list)
    for *row, number in first.database.timed_rows(Sql(" UNION ALL ".join(selects))):
        by_number[number].append(row)
    return [by_number[number] + by_number[-1] for number in range(len(stores))]


def _text(
    store: OptionStore,
    select_of: Callable[..., Any],
    kind: TableKind,
    patterns: tuple[str, ...],
    known: str,
) -> str:
    """Sites share the text for their options, whatever their table prefix."""
    database, meta = store.database, store.tables.get("sitemeta")
    scope = (meta.table, meta.network_id) if meta and kind == "sitemeta" else bool(meta)
    basis = select_of, patterns, known, scope, store.charset.name
    if (key := (*basis, database.is_sqlite, database.is_distant)) not in _texts:
        each, stand_in = copy(store), STAND_IN.alias("o")
        each.tables = {**store.tables, "options": Rows(stand_in, *stand_in.c)}
        query = select_of(each, kind, each.tables[kind], patterns, known)
        _texts[key] = text_of(query.add_columns(literal_column(_NUMBER)), database.is_sqlite)
    return _texts[key]


def _probe_select(
    store: OptionStore, kind: TableKind, rows: Rows, patterns: Sequence[str], _: str
) -> Any:
    # The table's name would come before every column, in a statement that is sent all day.
    short: Any = {part: column(getattr(rows, part).name) for part in ("id", "name", "value")}
    rows = replace(rows, **short)
    columns = select(store.database.clock().label("c"), func.sum(_checksum(store, rows)).label("s"))
    return _wanted(store, columns, kind, rows, patterns)


def _fetch_select(
    store: OptionStore, kind: TableKind, rows: Rows, patterns: Sequence[str], known: str
) -> Any:
    value = store.charset.read(rows.value)
    excerpt = func.substr(value, func.instr(value, b"last_checked"), 30)
    size, cron = store.unless_known(known) if kind == "options" else (null(), null())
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


def _collect(store: OptionStore, answer: Sequence[Any], known_cron: bytes | None) -> Fetched:
    rows, cron_row = [], None
    found = as_wordpress_reads((tuple(row[2:4]), row[4], row[2:]) for row in answer)
    for kind, name, autoload, size, data in found.values():
        if (kind, name) == ("options", b"cron"):
            cron_row = store.received(size, data, known_cron)
        else:
            rows.append(OptionRow(kind, to_text(name), data or b"", autoload))
    return Fetched(tuple(rows), cron_row, _sum(answer))


def _sum(answer: Sequence[Any]) -> int:
    return sum(int(row[1] or 0) for row in answer)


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
