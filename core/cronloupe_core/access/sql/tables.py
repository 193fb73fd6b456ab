"""Turns the description of a read into SQL."""

import operator
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from sqlalchemy import Select, and_, case, column, func, literal_column, or_, select, table

from cronloupe_core.access.database.charset import UTF8, Charset
from cronloupe_core.access.database.columns import TableShape
from cronloupe_core.access.database.table_shape import table_shape
from cronloupe_core.access.sql import table_rows
from cronloupe_core.access.sql.option_store import OptionStore
from cronloupe_core.access.tables.reads import Comparison, Condition, Field, Read
from cronloupe_core.access.tables.tables import Tables
from cronloupe_core.base.text import to_bytes, to_text
from cronloupe_core.model.tables import TableChange

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "not": operator.ne,
    "from": operator.ge,
    "until": operator.le,
    "contains": lambda cell, text: cell.contains(text, autoescape=True),
    "mentions": lambda cell, text: func.instr(func.lower(cell), text) > 0,
}


class SqlTables(Tables):
    options: OptionStore

    def read(self, read: Read) -> Sequence[Sequence[Any]]:
        charset = None if read.as_stored else self.options.charset
        convert = charset.read if charset else table_rows.as_text
        query = _Statement(read.source, charset).select(read, convert)
        found = self.options.database.batched_rows(query)
        return [[to_text(c) if isinstance(c, bytes) else c for c in row] for row in found]

    def shape(self, name: str, fresh: bool = False) -> TableShape:
        return table_shape(self.options.database, name, fresh=fresh)

    def text_cell(self, data: bytes) -> Any:
        return self.options.charset.write(data)

    def blocked(self, changes: Sequence[TableChange]) -> Iterable[tuple[TableChange, str]]:
        return table_rows.blocked_changes(self.options.database, changes)

    def purge(self, *reads: Read) -> int:
        database, deleted = self.options.database, []
        with database.transaction():
            for read in reads:
                rows = _Statement(read.source, self.options.charset)
                deleted.append(
                    database.change(table(rows.name).delete().where(*rows.where(read.where)))
                )
        return deleted[0]

    def _write(self, changes: Sequence[TableChange]) -> set[str]:
        return table_rows.write_changes(self.options.database, changes)

    def _names(self) -> Collection[str]:
        return self.options.database.tables


class _Statement:
    """The parts of a statement about one table. A sample of it goes by the table's name."""

    def __init__(self, source: str | Read, charset: Charset | None) -> None:
        self.name: str = source if isinstance(source, str) else _Statement(source.source, None).name
        self._charset = charset

    def select(self, read: Read, convert: Callable[[Any], Any] | None = None) -> Select[Any]:
        source, cells = read.source, [self._field(field) for field in read.fields]
        if convert:  # Under its column's own name, the text would be what is sorted.
            cells = [convert(cell).label(f"c{at}") for at, cell in enumerate(cells)]
        rows = table(source) if isinstance(source, str) else self.select(source).subquery(self.name)
        order = (self._field(f).desc() if is_down else self._field(f) for f, is_down in read.order)
        query = select(*cells).select_from(rows)
        query = query.where(*self.where(read.where)).group_by(*map(column, read.group))
        return query.order_by(*order).offset(read.offset or None).limit(read.limit)

    def where(self, conditions: Sequence[Condition]) -> list[Any]:
        return [or_(*map(self._compared, condition)) for condition in conditions]

    def _field(self, field: Field) -> Any:
        if isinstance(field, str):
            return column(field)
        cell: Any = column(field.column) if field.column else literal_column("1")
        if field.kind == "excerpt":
            return func.substr(cell, 1, field.detail)
        if field.kind == "lookup":
            name, key, value, where = field.detail
            own: Any = literal_column(f"`{self.name.replace('`', '``')}`.`{field.column}`")
            other = _Statement(name, self._charset).select(Read(name, [value], where, limit=1))
            return other.where(column(key) == own).scalar_subquery()
        only = self.where(field.detail)
        return getattr(func, field.kind)(case((and_(*only), cell)) if only else cell)

    def _compared(self, comparison: Comparison) -> Any:
        cell, how, value = self._field(comparison.field), comparison.how, comparison.value
        if how == "within":
            # MySQL takes a LIMIT in a derived table, but not directly after IN.
            chosen = _Statement(value.source, self._charset).select(value).subquery()
            return cell.in_(select(*chosen.c))
        if how != "among":
            return _COMPARISONS[how](cell, value)
        values = [each for each in value if each is not None]
        if self._charset and self._charset.name != UTF8 and not str(values).isascii():
            # The text came from a read, so it is in WordPress's charset and not in ours.
            return self._charset.read(cell).in_([to_bytes(each) for each in values])
        return or_(cell.in_(values), cell.is_(None)) if None in value else cell.in_(values)
