"""Sends the description of a read to the companion, which shows only a few tables."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from cronloupe_core.access.database.columns import TableShape, shape_of
from cronloupe_core.access.https.calls import Call, SiteCalls
from cronloupe_core.access.interfaces import Options
from cronloupe_core.access.tables.reads import Read
from cronloupe_core.access.tables.tables import HAS_CHANGED, HAS_TWIN, Tables
from cronloupe_core.base.text import to_text
from cronloupe_core.model.tables import TableChange

# The companion sends at most 100,000 rows in answer to one read.
_PAGE = 50_000
_RECORD = ("cronloupe_runs", "cronloupe_days")
_REASONS = {"twin": HAS_TWIN}


class RouteTables(Tables):
    def __init__(
        self, calls: SiteCalls, options: Callable[[], Options], names: Callable[[], Collection[str]]
    ) -> None:
        super().__init__(options)
        self._calls, self._table_names = calls, names
        self.shapes: dict[str, TableShape] = {}

    def read(self, read: Read) -> Sequence[Sequence[Any]]:
        found: list[Sequence[Any]] = []
        while read.limit is None or len(found) < read.limit:
            most = _PAGE if read.limit is None else min(read.limit - len(found), _PAGE)
            page = read._replace(offset=read.offset + len(found), limit=most)
            found += (part := self._calls.read(_call(page), read.is_routine))
            if len(part) < most:
                break
        return found

    def expect(self, reads: Iterable[Read]) -> None:
        self._calls.expected += map(_call, reads)

    def shape(self, name: str, fresh: bool = False) -> TableShape:
        if fresh or name not in self.shapes:
            self.shapes[name] = shape_of(self._calls.read(Call("columns", (name,))))
        return self.shapes[name]

    def purge(self, *reads: Read) -> int:
        return int(self._calls.write(Call("purge", [(read.source, read.where) for read in reads])))

    def text_cell(self, data: bytes) -> str:
        return to_text(data)

    def blocked(self, changes: Sequence[TableChange]) -> Iterable[tuple[TableChange, str]]:
        found = self._calls.read(_changing(changes, only_check=True)) if changes else []
        return [(changes[at], _REASONS.get(why, HAS_CHANGED)) for at, why in found]

    def _write(self, changes: Sequence[TableChange]) -> set[str]:
        blocked = self._calls.write(_changing(changes, only_check=False))
        return {_REASONS.get(why, HAS_CHANGED) for _, why in blocked}

    def _names(self) -> Collection[str]:
        return self._table_names()


def _call(read: Read) -> Call:
    """The companion finds its own record, so that can be asked for before the prefix is known."""
    if name := next((each for each in _RECORD if str(read.source).endswith(each)), None):
        where = [condition for condition in read.where if condition[0].field != "blog_id"]
        read = read._replace(source=name, where=where)
    return Call("rows", read)


def _changing(changes: Sequence[TableChange], only_check: bool) -> Call:
    sent: list[Any] = [(c.table, c.before, c.after, c.unique) for c in changes]
    return Call("change_rows", (sent, only_check))
