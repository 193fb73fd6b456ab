"""Values as the bytes that WordPress's own connection sees.

Serialized lengths count those bytes, whatever the column's charset. So every value is converted to
the site's connection charset in SQL, and travels as binary.
"""

import re
from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from enum import Enum, auto
from functools import cache
from typing import Any

from sqlalchemy import LargeBinary, Text, cast, column, func, literal, literal_column, select, table
from sqlalchemy.sql import ColumnElement, TableClause

from cronloupe_core.access.database.connection import Database
from cronloupe_core.access.database.statement_text import STAND_IN, Sql, for_table, text_of
from cronloupe_core.base.errors import InvalidInput, Refused, UnreadableData
from cronloupe_core.base.text import printable, to_text
from cronloupe_core.model.options import AUTOLOADED
from cronloupe_core.php.serialized import parse

UTF8 = "utf8mb4"
# With the byte after it, which ends a character in Shift JIS, GBK and Big5.
_NON_ASCII_RUN = re.compile(rb"[\x80-\xff]+[\x00-\x7f]?")


def _convert(value: Any, charset: str) -> ColumnElement[Any]:
    return func.convert(value.op("USING", precedence=1)(literal_column(charset)))


def _as_bytes(value: Any, charset: str) -> ColumnElement[Any]:
    # CAST would give NULL for a value above max_allowed_packet.
    return _convert(_convert(value, charset), "binary")


def _is_not_ascii(value: Any) -> ColumnElement[bool]:
    return func.length(_convert(value, UTF8)) != func.char_length(value)


def _normal(name: str) -> str:
    name = name.strip().lower()
    if not re.fullmatch(r"[a-z0-9-]+", name):
        raise InvalidInput(
            f"'{printable(name)}' is not a charset. Copy DB_CHARSET from wp-config.php."
        )
    # WordPress itself connects with utf8mb4 when it is told utf8.
    return UTF8 if name in ("utf8", "utf-8", "utf8mb3") else name


class _Sample(Enum):
    """The options that are asked. The cron row may be the damaged one, so it decides last."""

    AUTOLOADED = auto()
    ALL_BUT_CRON = auto()
    CRON = auto()


@cache
def _column_query() -> str:
    return text_of(select(func.charset(func.max(STAND_IN.c.option_value))).where(literal(0)))


@cache
def _votes_query(sample: _Sample, charsets: tuple[str, ...]) -> str:
    options = STAND_IN
    value, is_cron = options.c.option_value, options.c.option_name == "cron"
    chosen = {
        _Sample.AUTOLOADED: ~is_cron & options.c.autoload.in_(AUTOLOADED),
        _Sample.ALL_BUT_CRON: ~is_cron,
        _Sample.CRON: is_cron,
    }
    return text_of(
        select(*(_as_bytes(value, name) for name in charsets))
        .where(chosen[sample], func.left(value, 2).in_(("a:", "O:")), _is_not_ascii(value))
        .where((func.length(value) < 100_000) | is_cron)
        .limit(15)
    )


class Charset:
    def __init__(self, database: Database, options: TableClause) -> None:
        self._database = database
        self._options = options
        self._column: str | None = None
        self._is_foreseen = False
        stated = database.profile.charset
        # Until a non-ASCII byte turns up, every charset gives the same bytes.
        self.name = _normal(stated) if stated else UTF8
        self.is_certain = bool(stated) or database.is_sqlite

    def read(self, value: Any, name: str | None = None) -> ColumnElement[Any]:
        if self._database.is_sqlite:
            return cast(value, LargeBinary)
        return _as_bytes(value, name or self.name)

    def write(self, data: Any) -> ColumnElement[Any]:
        value = literal(data, LargeBinary) if isinstance(data, bytes) else data
        return cast(value, Text) if self._database.is_sqlite else _convert(value, self.name)

    @property
    def column(self) -> str:
        if self._column is None:
            self._column = str(self._database.rows(self._own(_column_query()))[0][0])
        return self._column

    def foreseen(self) -> AbstractContextManager[None]:
        """Around a read after which `work_out` is likely: on most sites, that then asks nothing."""
        if self.is_certain or self._is_foreseen or not self._database.is_distant:
            return nullcontext()
        self._is_foreseen = True  # Once: where all is ASCII, the answer is never wanted.
        votes = self._own(_votes_query(_Sample.AUTOLOADED, self._candidates(UTF8)))
        return self._database.then(self._own(_column_query()), votes)

    def work_out(self) -> bool:
        """Find the charset under which the site's serialized options parse. True if it changed."""
        if self.is_certain:
            return False
        before = self.name
        with self.foreseen():
            if self.column == "binary":
                self.name, self.is_certain = "binary", True
                return True
            for sample in _Sample:
                if votes := self._votes(sample):
                    self.name, self.is_certain = votes.most_common(1)[0][0], True
                    break
        return self.name != before

    def learn(self, name: str) -> None:
        """Take the word of the site's PHP, where nothing else has shown it."""
        if name and not self.is_certain:
            self.name, self.is_certain = _normal(name), True

    def check_stated(self) -> None:
        """Refuse a profile's charset under which the site's own options do not parse."""
        if self._database.is_sqlite or not self._database.profile.charset:
            return
        votes = self._votes(_Sample.ALL_BUT_CRON)
        if votes and not votes[self.name]:
            raise Refused(
                f"The profile says that WordPress connects with {self.name}, but the site's "
                f"options can only be read as {votes.most_common(1)[0][0]}. Writing would damage "
                "the row. Copy DB_CHARSET from wp-config.php, or leave the charset empty."
            )

    def _own(self, text: str) -> Sql:
        return Sql(for_table(text, self._options.name))

    def _candidates(self, column: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys([UTF8, _normal(column), "latin1", self.name]))

    def _votes(self, sample: _Sample) -> Counter[str]:
        names = self._candidates(self.column)
        return Counter(
            name
            for row in self._database.rows(self._own(_votes_query(sample, names)))
            for name, data in zip(names, row, strict=True)
            if _parses(data)
        )

    def _looks_twice_encoded(self) -> bool:
        """As all text does that came over a latin1 connection, but also after a bad migration."""
        texts = [select(self._options.c.option_value.label("text")).subquery()]
        if (name := self._options.name.removesuffix("options") + "posts") in self._database.tables:
            posts = table(name, column("ID"), column("post_title"), column("post_content"))
            post = func.concat(posts.c.post_title, " ", posts.c.post_content).label("text")
            texts.append(select(post).order_by(posts.c.ID.desc()).limit(200).subquery())
        samples = [
            data
            for (value,) in (source.c for source in texts)
            for (data,) in self._database.rows(
                select(self.read(value, "latin1"))
                .where(_is_not_ascii(value), func.length(value) < 100_000)
                .limit(15)
            )
        ]
        return 2 * sum(map(_is_utf8, samples)) > len(samples)

    def check_storable(self, data: bytes) -> None:
        """Refuse text that the column would turn into question marks, and so break a length."""
        if self._database.is_sqlite or data.isascii():
            return
        self.work_out()
        self.check_stated()
        if not self.is_certain and (_normal(self.column) != UTF8 or self._looks_twice_encoded()):
            raise Refused(
                f"The options table is in {self.column}, and nothing in it shows which charset "
                "WordPress connects with. A wrong guess would damage text that is not ASCII. Copy "
                "DB_CHARSET from wp-config.php into the profile, or add ?charset=NAME to the URL."
            )
        runs = list(dict.fromkeys(_NON_ASCII_RUN.findall(data)))
        sample = b" ".join(runs)
        stored = self.read(_convert(self.write(sample), self.column))
        if (back := self._database.rows(select(stored))[0][0]) != sample:
            lost = next((run for run in runs if run not in (back or b"")), sample)
            shown = printable(to_text(lost).removesuffix('"'))[:20]
            or_else = "" if self.column == UTF8 else ", or convert the table to utf8mb4"
            raise Refused(
                f"The options table is in {self.column} and cannot store “{shown}”; "
                f"it would damage the row. Leave that text out{or_else}."
            )


def _is_utf8(data: bytes) -> bool:
    return not data.isascii() and "\ufffd" not in data.decode("utf-8", "replace")


def _parses(data: bytes | None) -> bool:
    # Characters that a charset lacks all become one question mark each, which can parse by luck.
    if not data or data.isascii():
        return False
    try:
        parse(data)
    except UnreadableData:
        return False
    return True
