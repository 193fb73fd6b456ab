"""A site's options and its cron row, through the companion."""

import zlib
from collections.abc import Sequence
from typing import Any

from cronloupe_core.access.caches.cache import cached_copies
from cronloupe_core.access.database.install import Install
from cronloupe_core.access.https.calls import CONNECTIONS, Call, SiteCalls
from cronloupe_core.access.interfaces import CharsetRules
from cronloupe_core.base.errors import NotThisWay
from cronloupe_core.base.text import byte_size, digest, to_bytes
from cronloupe_core.model.cron.lock_value import CRON_LOCK
from cronloupe_core.model.cron.row import MAX_ROW_BYTES
from cronloupe_core.model.cron.splice import Piece
from cronloupe_core.model.history.change_line import CHANGES_OPTION
from cronloupe_core.model.options import OptionRow, RowChange, TableKind, as_wordpress_reads


class _WordPressCharset(CharsetRules):
    """PHP uses WordPress's own connection, and itself refuses what the column cannot store."""


class RouteOptions:
    charset = _WordPressCharset()

    def __init__(self, calls: SiteCalls, install: Install, network_id: int) -> None:
        self.install, self.database = install, calls.session
        self.last_cron: bytes | None = None
        self._calls, self._network_id = calls, network_id
        self._conflicts = 0  # In a row.

    def read(self, *names: str, kind: TableKind = "options") -> dict[str, OptionRow]:
        return rows_of(kind, self._calls.read(reading_options(kind, names)))

    def names_containing(self, text: str, most: int) -> list[str]:
        """The companion lists no names but those of background processes' batches."""
        return [name for name in self._calls.read(Call("batch_names"), True) if text in name][:most]

    def network_id(self) -> int:
        return self._network_id

    def read_cron(self, known: bytes | None = None) -> bytes | None:
        self.last_cron = cron_of(self._calls.read(reading_cron(known)), known)
        return self.last_cron

    def check_rights(self) -> None:
        """WordPress's own database user has them, and every request is checked for the user's."""

    def check_fits(self, old: bytes | None, new: bytes, pieces: Sequence[Piece]) -> None:
        """The companion itself refuses a row that its column would cut short."""

    def swap_cron(self, old: bytes | None, new: bytes, pieces: Sequence[Piece]) -> bool:
        """The same request drops its own copy of the row, and then looks for those of others."""
        sent = [(p.start, p.stop - p.start) if isinstance(p, slice) else p for p in pieces]
        swap = Call("swap_cron", (None if old is None else digest(old), sent, digest(new)))
        cached = cached_copies([OptionRow("options", "cron", b"")])
        forgetting = [Call("cache_forget", (cached,))] if self.database.has_cache else []
        lines = reading_options("options", [CHANGES_OPTION])  # The change's own is added next.
        checks = [*forgetting, lines, CONNECTIONS, reading_cron(new)]
        is_swapped = bool(self._calls.write(swap, checks, [reading_cron(old)]))
        self._conflicts = 0 if is_swapped else self._conflicts + 1
        # A plugin that reschedules on every request would otherwise foil each try with our own.
        # What it does only once, it has done in the requests before.
        was_still, self._calls.keeps_still = self._calls.keeps_still, self._conflicts >= 2
        if self._calls.keeps_still and not was_still:
            self._calls.forget()
        return is_swapped

    def holds(self, row: OptionRow) -> bool:
        found = self.read(row.name, kind=row.table).values()
        return [each.value for each in found] == [row.value]

    def apply(self, change: RowChange) -> bool:
        row, (before, after) = change.row, map(_as_sent, (change.before, change.after))
        call, reading = (
            Call("change_option", (row.table, before, after)),
            reading_options(row.table, [(change.after or row).name]),
        )
        if row.name == CRON_LOCK and not before:
            return bool(
                self._calls.write(call, [reading_cron(self.last_cron)], [reading, CONNECTIONS])
            )
        is_read_back = after and row.name not in (CRON_LOCK, CHANGES_OPTION)
        return bool(self._calls.write(call, [reading] if is_read_back else []))


def _as_sent(row: OptionRow | None) -> tuple[str, bytes, str] | None:
    return (row.name, row.value, row.autoload) if row else None


def reading_options(kind: TableKind, names: Sequence[str]) -> Call:
    return Call("read_options", (kind, list(names)))


def reading_cron(known: bytes | None) -> Call:
    return Call("read_cron", (None if known is None else digest(known),))


def rows_of(kind: TableKind, sent: Sequence[Any]) -> dict[str, OptionRow]:
    return as_wordpress_reads(
        (name, autoload, OptionRow(kind, name, to_bytes(value), autoload))
        for name, value, autoload in sent
    )


def cron_of(sent: Any, known: bytes | None) -> bytes | None:
    if sent is None or sent is True:
        return known if sent else None
    if isinstance(sent, str):
        return to_bytes(sent)
    if "packed" in sent:
        return zlib.decompressobj().decompress(to_bytes(sent["packed"]), MAX_ROW_BYTES)
    raise NotThisWay(
        f"The cron row takes {byte_size(sent['size'])}, more than the companion sends. Connect to"
        " the site's database to clear it out."
    )
