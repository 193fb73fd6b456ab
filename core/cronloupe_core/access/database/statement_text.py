"""Statements that are compiled once, for a stand-in table, and then serve any site's table.

Building and compiling a statement takes longer than the server needs to answer it, and on real
hosts each site has a table prefix of its own.
"""

from typing import Any

from sqlalchemy import ClauseElement, Executable, column, table
from sqlalchemy.dialects.mysql.base import MySQLDialect
from sqlalchemy.dialects.sqlite.base import SQLiteDialect
from sqlalchemy.ext.compiler import compiles

_COLUMNS = ("option_id", "option_name", "option_value", "autoload")
STAND_IN = table("cronloupe_each_table", *map(column, _COLUMNS))


class Sql(Executable, ClauseElement):
    """Unlike `text`, it is neither searched for parameters nor kept in the statement cache."""

    inherit_cache = False

    def __init__(self, text: str) -> None:
        self.text = text


@compiles(Sql)
def _render(element: Sql, compiler: Any, **_: Any) -> Any:
    return compiler.post_process_text(element.text)


def text_of(statement: Any, is_sqlite: bool = False) -> str:
    kind: Any = SQLiteDialect if is_sqlite else MySQLDialect
    options = {"literal_binds": True}
    return str(statement.compile(dialect=kind(paramstyle="named"), compile_kwargs=options))


def for_table(text: str, name: str) -> str:
    """Puts a site's options table in the place of `STAND_IN`."""
    return text.replace(STAND_IN.name, "`{}`".format(name.replace("`", "``")))
