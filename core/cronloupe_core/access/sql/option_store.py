"""Reads and conditional writes on one site's options, and on its network's sitemeta."""

import base64
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import LargeBinary, case, column, false, func, literal, select, table
from sqlalchemy.dialects import mysql
from sqlalchemy.sql import ColumnElement

from cronloupe_core.access.database.charset import Charset
from cronloupe_core.access.database.connection import VARIABLES, Database
from cronloupe_core.access.database.install import Install
from cronloupe_core.access.database.table_shape import complete_rows, insert_rows, table_shape
from cronloupe_core.access.transport.failures import Contention, DuplicateRow
from cronloupe_core.base.errors import Refused
from cronloupe_core.base.text import byte_size, digest
from cronloupe_core.model.cron.row import MAX_ROW_BYTES, too_large
from cronloupe_core.model.cron.splice import Piece
from cronloupe_core.model.options import OptionRow, RowChange, TableKind, as_wordpress_reads

# The server goes through the whole value once for each span.
_MAX_SPANS = 8
_COMPRESS_FROM = 2000
_STATEMENT_OVERHEAD = 1024


@dataclass(frozen=True, eq=False)
class Rows:
    """The same view of either table."""

    table: Any
    id: Any
    name: Any
    value: Any
    autoload: Any
    network_id: Any = None

    def scope(self) -> list[Any]:
        return [] if self.network_id is None else [self.table.c.site_id == self.network_id]


@cache
def _options(prefix: str) -> Rows:
    names = ("option_id", "option_name", "option_value", "autoload")
    options = table(f"{prefix}options", *map(column, names))
    return Rows(options, *options.c)


@cache
def _sitemeta(prefix: str, blog_id: int) -> Rows:
    meta = table(
        f"{prefix}sitemeta", *map(column, ("meta_id", "meta_key", "meta_value", "site_id"))
    )
    blogs = table(f"{prefix}blogs", column("blog_id"), column("site_id")).alias("b")
    network = select(blogs.c.site_id).where(blogs.c.blog_id == blog_id).scalar_subquery()
    return Rows(meta, meta.c.meta_id, meta.c.meta_key, meta.c.meta_value, literal("no"), network)


class OptionStore:
    def __init__(self, database: Database, install: Install) -> None:
        self.database = database
        self.install = install
        self.tables: dict[TableKind, Rows] = {"options": _options(install.prefix)}
        if install.network_prefix is not None:
            self.tables["sitemeta"] = _sitemeta(install.network_prefix, install.blog_id)
        self.charset = Charset(database, self.tables["options"].table)
        self._has_rights = False

    def read(self, *names: str, kind: TableKind = "options") -> dict[str, OptionRow]:
        rows = self.tables[kind]
        query = select(rows.name, self.charset.read(rows.value), rows.autoload)
        found = self.database.batched_rows(query.where(rows.name.in_(names), *rows.scope()))
        if not all((value or b"").isascii() for _, value, _ in found) and self.charset.work_out():
            return self.read(*names, kind=kind)
        return as_wordpress_reads(
            (name, autoload, OptionRow(kind, name, value or b"", autoload))
            for name, value, autoload in found
        )

    def names_containing(self, text: str, most: int) -> list[str]:
        """In the table that holds site transients."""
        rows = self.tables.get("sitemeta") or self.tables["options"]
        query = select(rows.name).where(rows.name.contains(text, autoescape=True), *rows.scope())
        return [name for (name,) in self.database.batched_rows(query.limit(most))]

    def network_id(self) -> int:
        return int(self.database.rows(select(self.tables["sitemeta"].network_id))[0][0])

    def read_cron(self, known: bytes | None = None) -> bytes | None:
        """The cron row. If it still equals `known`, it is not sent and `known` comes back."""
        found = self.database.timed_rows(self.cron_query(known))
        if not found:
            return None
        _, _, size, sent = as_wordpress_reads(("cron", row[1], row) for row in found)["cron"]
        data = self.received(size, sent, known)
        if data is not known and not data.isascii() and self.charset.work_out():
            return self.read_cron()
        return data

    def cron_query(self, known: bytes | None) -> Any:
        rows = self.tables["options"]
        sent = self.unless_known("" if known is None else digest(known))
        return select(self.database.clock(), rows.autoload, *sent).where(rows.name == "cron")

    def unless_known(self, known_digest: str) -> tuple[Any, Any]:
        """Columns for the cron row's size and bytes; `received` reads them."""
        rows = self.tables["options"]
        value = self.charset.read(rows.value)
        size = func.length(value if self.database.is_sqlite else rows.value)
        unwanted = size > MAX_ROW_BYTES
        if known_digest:
            unwanted = unwanted | (func.sha2(value, 256) == known_digest)
        if self.database.is_distant:
            value = case((size > _COMPRESS_FROM, func.compress(value)), else_=value)
        return size, case((unwanted, None), else_=value)

    def received(self, size: int | None, data: bytes | None, known: bytes | None) -> bytes:
        if size and size > MAX_ROW_BYTES:
            raise too_large(size)
        if not size:
            return b""
        if data is None:
            return known or b""
        if self.database.is_distant and size > _COMPRESS_FROM:
            # The first four bytes are its length. A charset can make that up to four times `size`.
            return zlib.decompressobj().decompress(data[4:], 4 * size)
        return data

    def check_rights(self) -> None:
        """Try each kind of write on no row. With only some of the rights, a lock could be left."""
        if self._has_rights:
            return
        database, options = self.database, self.tables["options"].table
        database.profile.check_writable()
        delete = options.delete().where(false())

        def insert(required: Iterable[str]) -> Any:
            target = table(options.name, *map(column, sorted({"option_value", *required})))
            no_row = mysql.insert(target).from_select(list(target.c), select(target).where(false()))
            return no_row.on_duplicate_key_update(option_value="")

        if database.is_sqlite:
            database.change(delete)
        else:
            with database.then(insert(()), delete, VARIABLES):
                database.change(insert(table_shape(database, options.name).required))
                database.change(delete)
                _ = database.variables  # Every write of the cron row needs them.
        self._has_rights = True

    def check_fits(self, old: bytes | None, new: bytes, pieces: Sequence[Piece]) -> None:
        """Refuse beforehand what the server would damage: MyISAM could not take it back."""
        self.charset.check_storable(b" ".join(p for p in pieces if isinstance(p, bytes)))
        if self.database.is_sqlite:
            return
        max_packet = int(self.database.variables["max_allowed_packet"])
        needed = len(new) + _STATEMENT_OVERHEAD
        if len(new) > len(old or b"") and 2 * needed > max_packet:
            # WordPress sends the whole row with its quotes escaped, and must stay able to.
            needed += new.count(b'"')
        if needed > max_packet:
            self.database.close()  # Only a new connection gets a raised limit.
            raise Refused(
                f"Saving the cron row would take {byte_size(needed)}, more than the server's "
                "max_allowed_packet allows. Raise that setting, or delete more events at once."
            )

    def swap_cron(self, old: bytes | None, new: bytes, pieces: Sequence[Piece]) -> bool:
        """Replace the row if it still holds `old`, and read it back. False if it had changed."""
        if old is None:
            return self.apply(RowChange(None, OptionRow("options", "cron", new, "yes")))
        rows = self.tables["options"]
        stored = func.sha2(self.charset.read(rows.value), 256)
        value = new if self.database.is_sqlite else self._joined(old, pieces)
        update = (
            rows.table.update()
            .where(rows.name == "cron", stored == digest(old))
            # A result too large for the server is NULL, which must not become an empty row.
            .values({rows.value: func.coalesce(self.charset.write(value), rows.value)})
        )
        read_back = select(rows.autoload, stored).where(rows.name == "cron")
        try:
            with self.database.transaction(), self.database.then(read_back):
                if not self.database.change(update):
                    return False
                found = self.database.rows(read_back)
                if as_wordpress_reads(("cron", row[0], row[1]) for row in found) != {
                    "cron": digest(new)
                }:
                    raise _ReadBackDiffers
        except Contention:
            return False
        except _ReadBackDiffers:
            # Without transactions there was no rollback, and another writer simply came between.
            if self.read_cron(old) is old:
                raise Refused(
                    "The database stored other bytes than were sent, so the change was taken back. "
                    "Check the profile's charset, and any trigger on the options table."
                ) from None
        return True

    def _joined(self, old: bytes, pieces: Sequence[Piece]) -> Any:
        """SQL for the new row: the longest spans stay on the server, and the rest is uploaded."""
        spans = sorted((p for p in pieces if isinstance(p, slice)), key=lambda s: s.start - s.stop)
        kept = {span.start for span in spans[:_MAX_SPANS] if span.stop - span.start > 100}
        source = self.charset.read(self.tables["options"].value)
        parts: list[Any] = []
        pending: list[bytes] = []
        for piece in pieces:
            if isinstance(piece, slice) and piece.start in kept:
                span = func.substring(source, piece.start + 1, piece.stop - piece.start)
                parts += [_upload(b"".join(pending)), span]
                pending = []
            else:
                pending.append(old[piece] if isinstance(piece, slice) else piece)
        return func.concat(*parts, _upload(b"".join(pending)))

    def holds(self, row: OptionRow) -> bool:
        return self._values(row)[:1] == [row.value]

    def apply(self, change: RowChange) -> bool:
        """It acts only if the row is still as `before` says."""
        before, after = change.before, change.after
        rows = self.tables[change.row.table]
        if before and before == after:
            return self.holds(before)
        try:
            if not before:
                return self._insert(change.row)
            if self._may_repeat_names(rows) and not self._make_way(before, after):
                return False
            if not after:
                return self._delete(before)
            values = {rows.name: after.name, rows.value: self.charset.write(after.value)}
            statement = rows.table.update().where(*self._is(before)).values(values)
            return bool(self.database.change(statement))
        except (DuplicateRow, Contention):
            return False

    def _may_repeat_names(self, rows: Rows) -> bool:
        return rows.name.name not in table_shape(self.database, rows.table.name).unique

    def _values(self, row: OptionRow) -> list[bytes]:
        """The different values under its name, beginning with the one that WordPress reads."""
        rows = self.tables[row.table]
        query = select(rows.autoload, self.charset.read(rows.value))
        found = self.database.rows(query.where(rows.name == row.name, *rows.scope()))
        seen = as_wordpress_reads((row.name, each[0], each[1]) for each in found).values()
        return list(dict.fromkeys(value or b"" for value in (*seen, *(each[1] for each in found))))

    def _make_way(self, before: OptionRow, after: OptionRow | None) -> bool:
        """False unless WordPress reads `before`. If its name goes, so do the rows that it hides."""
        values = self._values(before)
        if values[:1] != [before.value]:
            return False
        if after and after.name == before.name:
            return True
        if after and self._values(after):
            return False
        for hidden in values[1:]:  # As delete_option does. One of them would take its place.
            self._delete(OptionRow(before.table, before.name, hidden))
        return True

    def _delete(self, row: OptionRow) -> bool:
        statement = self.tables[row.table].table.delete().where(*self._is(row))
        return bool(self.database.change(statement))

    def _insert(self, row: OptionRow) -> bool:
        rows = self.tables[row.table]
        cells = {rows.name.name: row.name, rows.value.name: self.charset.write(row.value)}
        cells |= (
            {"autoload": row.autoload} if row.table == "options" else {"site_id": rows.network_id}
        )
        if not self._may_repeat_names(rows):
            insert_rows(self.database, rows.table.name, rows.id.name, [cells])
            return True
        (cells,) = complete_rows(self.database, rows.table.name, rows.id.name, [cells])
        is_taken = select(rows.name).where(rows.name == row.name, *rows.scope()).exists()
        new = select(*(c if isinstance(c, ColumnElement) else literal(c) for c in cells.values()))
        target = table(rows.table.name, *map(column, cells))
        if not self.database.change(
            target.insert().from_select(list(target.c), new.where(~is_taken))
        ):
            return False
        # Under READ COMMITTED two can pass that test at once. Whoever sees the other gives way.
        if len(self._values(row)) > 1:
            self._delete(row)
            return False
        return True

    def _is(self, row: OptionRow) -> list[Any]:
        rows = self.tables[row.table]
        # As bytes, because text comparison ignores letter case and trailing spaces.
        value = self.charset.read(func.coalesce(rows.value, ""))
        return [rows.name == row.name, value == literal(row.value, LargeBinary), *rows.scope()]


class _ReadBackDiffers(Exception):
    pass


def _upload(data: bytes) -> Any:
    """Bytes travel as text, so without compression a large row would not fit in a packet."""
    if len(data) < _COMPRESS_FROM:
        return literal(data, LargeBinary)
    packed = len(data).to_bytes(4, "little") + zlib.compress(data, 1)
    return func.uncompress(func.from_base64(base64.b64encode(packed).decode()))
