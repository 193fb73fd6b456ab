"""One connection to a MySQL, MariaDB or SQLite database, behind SQLAlchemy Core."""

import threading
import time
import traceback
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from sqlalchemy import (
    Connection,
    CursorResult,
    Engine,
    Executable,
    NullPool,
    TextClause,
    create_engine,
    event,
    func,
    text,
)
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError

from cronloupe_core.access.database.statement_text import Sql
from cronloupe_core.access.transport.failures import explain
from cronloupe_core.access.transport.link import Link
from cronloupe_core.base.debug_log import timed
from cronloupe_core.base.errors import CronloupeError, NotWordPress, Unreachable
from cronloupe_core.base.profile import Profile
from cronloupe_core.base.text import digest
from cronloupe_core.base.together import ask
from cronloupe_core.model.cron.lock_value import MARK_PREFIX

_LOCK_WAIT = 10
_MOST_IN_A_BATCH = 40
# Nearer than this, a link is likely to carry a row faster than the server can compress it.
_DISTANT_SECONDS = 0.015
_SESSION = (
    "SET NAMES utf8mb4, time_zone='+00:00', sql_safe_updates=0, completion_type=0,"
    f" lock_wait_timeout={_LOCK_WAIT}, innodb_lock_wait_timeout={_LOCK_WAIT},"
    # Plugins store dates and ids of zero, as WordPress's mode allows. Nothing may be cut short.
    " sql_mode='STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO',"
    # If the server closed this connection while a job runs, our named locks would go with it.
    " @usual_wait_timeout=@@wait_timeout, wait_timeout=28800"
)
# How MariaDB with Galera, and Percona XtraDB Cluster, refuse GET_LOCK.
_NO_NAMED_LOCKS = (1235, 1105)
VARIABLES = text(
    "SHOW VARIABLES WHERE Variable_name IN ('max_allowed_packet', 'wsrep_on', 'wsrep_provider',"
    " 'group_replication_group_name', 'ndb_connectstring', 'innodb_read_only')"
)
_OWN_ID = "SELECT CONNECTION_ID()"
_MARK = f", @mark=GET_LOCK(CONCAT('{MARK_PREFIX}', CONNECTION_ID()), 0)"

T = TypeVar("T")
_opened: ContextVar[Any] = ContextVar("opened")


@cache
def _engine(url: str) -> Engine:
    """Shared by all sites, with its compiled statements. Initializing costs six round trips."""
    engine = create_engine(
        url, creator=_opened.get, poolclass=NullPool, pool_reset_on_return=None, _initialize=False
    )

    @event.listens_for(engine, "handle_error")
    def spare_other_sites(context: ExceptionContext) -> None:
        context.invalidate_pool_on_disconnect = False

    @event.listens_for(engine, "do_execute")
    def stop_at_the_text(cursor: Any, statement: str, parameters: Any, context: Any) -> None:
        if context.execution_options.get("only_text"):
            raise _Text(cursor.mogrify(statement, parameters))

    return engine


class _Text(Exception):
    """Carries a statement as it would have been sent."""


class Database:
    """Connects when first used, and again after a failure. Threads take turns."""

    def __init__(self, profile: Profile, link: Link) -> None:
        self.profile = profile
        self.is_sqlite = bool(profile.sqlite_file)
        self.is_mysql = False  # As opposed to MariaDB. Known once connected.
        self.connection_id = 0
        self.is_distant = False  # By the first connection's round trip.
        self.has_named_locks = not self.is_sqlite
        self.table_shapes: dict[str, Any] = {}  # Kept for `table_shape`, as of this connection.
        self._link = link
        self._connection: Connection | None = None
        self._in_transaction = False
        self._must_begin = False
        self._followers: Sequence[Executable] = ()
        self._is_batching = False
        self._driver: Any = None  # The `BatchingConnection`, where there is one.
        self._in_use = threading.RLock()
        self._tables: frozenset[str] | None = None
        self._variables: dict[str, str] | None = None
        self._clock_offset: float | None = None

    def rows(self, statement: Executable) -> Sequence[Any]:
        """Read. A connection that the server closed while it was idle is opened again."""
        with self._in_use:
            may_retry = self._connection is not None and not self._in_transaction
            started = time.monotonic()
            try:
                return self._execute(statement, lambda result: result.all())
            except Unreachable:
                if not may_retry or time.monotonic() - started > _LOCK_WAIT:
                    raise
            return self._execute(statement, lambda result: result.all())

    def batched_rows(self, statement: Executable) -> Sequence[Any]:
        """Read. Inside `together`, the other pieces' statements share the round trip."""
        if self._is_batching or self._in_transaction:
            return self.rows(statement)
        [answer] = ask(self._rows_of_each, [statement])
        if isinstance(answer, CronloupeError):
            raise answer
        return answer

    def _rows_of_each(
        self, statements: Sequence[Executable]
    ) -> list[Sequence[Any] | CronloupeError]:
        """A statement that the server refuses does not keep the others from their answers."""
        answers: list[Sequence[Any] | CronloupeError] = []
        with self.then():
            for at, statement in enumerate(statements):
                if not (self._driver and self._driver.answers):
                    self._followers = statements[at + 1 : at + _MOST_IN_A_BATCH]
                try:
                    answers.append(self.rows(statement))
                except Unreachable:
                    raise
                except CronloupeError as error:
                    answers.append(error)
        return answers

    def timed_rows(self, statement: Executable) -> Sequence[Any]:
        """Read rows whose first column is `clock()`, and note the time from it."""
        with self._in_use:
            asked = time.time()
            rows = self.rows(statement)
            if rows:
                asked = self._driver.sent_at if self._driver else asked
                self._clock_offset = float(rows[0][0]) - asked
            return rows

    def change(self, statement: Executable) -> int:
        """Write, and return how many rows changed. Never repeated: it may have gone through."""
        self.profile.check_writable()
        with self._in_use:
            return self._execute(statement, lambda result: int(result.rowcount))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """MyISAM ignores it, so each statement must be safe alone."""
        with self._in_use:
            if self._in_transaction:  # The outer one commits, or rolls back.
                yield
                return
            try:
                self.profile.check_writable()
                self._connect()
                self._in_transaction = self._must_begin = True
                yield
                self.change(text("COMMIT"))
            except BaseException:
                if self._connection:
                    with suppress(CronloupeError):
                        self.change(text("ROLLBACK"))
                raise
            finally:
                self._in_transaction = self._must_begin = False

    @contextmanager
    def then(self, *statements: Executable) -> Iterator[None]:
        """Sends these along with the next statement, and keeps their answers for inside the block.

        The block still runs each as usual. They may reach the server even if it does not, so give
        only what does no harm when it is sent in vain, or twice.
        """
        with self._in_use:
            is_inner, self._is_batching = self._is_batching, True
            self._followers = (*statements, *self._followers)
            try:
                yield
            finally:
                self._followers, self._is_batching = (), is_inner
                if self._driver and not is_inner:
                    self._driver.answers.clear()

    @property
    def tables(self) -> frozenset[str]:
        """The names of the tables that this user can see, as of this connection."""
        if self._tables is None:
            with self._in_use:
                self._connect()  # A new connection brings them along.
        if self._tables is None:
            query = "SELECT name FROM sqlite_master" if self.is_sqlite else "SHOW TABLES"
            self._tables = frozenset(str(row[0]) for row in self.rows(text(query)))
        return self._tables

    def forget_tables(self) -> None:
        self._tables = None

    @property
    def variables(self) -> dict[str, str]:
        """Settings that only some servers have, or that last as long as the connection."""
        with self._in_use:
            if self._variables is None:
                self._variables = {name: value or "" for name, value in self.rows(VARIABLES)}
            return self._variables

    def clock(self) -> Any:
        return func.unix_timestamp() if self.is_sqlite else func.unix_timestamp(text("NOW(6)"))

    @property
    def clock_offset(self) -> float:
        """How far the server's clock is ahead of this computer's."""
        while self._clock_offset is None:
            self.timed_rows(self.clock().select())
        return self._clock_offset

    def now(self) -> float:
        return time.time() + self.clock_offset

    def close(self) -> None:
        with self._in_use:
            connection, self._connection, self._driver = self._connection, None, None
            if connection is not None and not connection.closed:
                # A plain close would send a rollback first, and hang on a dead link.
                connection.invalidate()
                connection.close()

    def _execute(self, statement: Executable, read: Callable[[CursorResult[Any]], T]) -> T:
        connection = self._connect()
        followers, self._followers = self._followers, ()
        if self._must_begin:
            self._must_begin, self._followers = False, (statement, *followers)
            self._execute(text("BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN"), bool)
            followers = ()
        try:
            if self._driver:
                self._driver.followers = [_text(connection, each) for each in followers]
            with timed("SQL %s on %s", _kind(statement), self.profile.name):
                return read(connection.execute(statement))
        except DBAPIError as error:
            failure = explain(error.orig, self.profile)
            if isinstance(failure, Unreachable) or error.connection_invalidated:
                self.close()
            raise failure from None
        except BaseException:
            # An interrupt can leave half a reply on the wire.
            self.close()
            raise

    def _connect(self) -> Connection:
        if self._connection is None:
            if self._in_transaction:
                raise Unreachable("The connection to the database was lost. Try again.")
            token = _opened.set(self._open_sqlite() if self.is_sqlite else self._open_mysql())
            try:
                engine = _engine("sqlite://" if self.is_sqlite else "mysql+pymysql://")
                self._connection = engine.connect()
            finally:
                _opened.reset(token)
        return self._connection

    def _open_mysql(self) -> Any:
        import pymysql

        connection: Any = self._link.open_mysql()
        try:
            self._start_session(connection)
        except pymysql.Error as error:
            connection.close()
            raise explain(error, self.profile) from None
        self._variables, self.table_shapes = None, {}
        self.is_mysql = "MariaDB" not in connection.get_server_info()
        self.connection_id = connection.thread_id()
        self._driver = connection
        return connection

    def _start_session(self, connection: Any) -> None:
        """All in one round trip."""
        import pymysql

        # The mark comes first: unmarked and in the site's database, we would look like PHP.
        use = "USE `{}`".format(self.profile.database.replace("`", "``"))
        followers = [use, _OWN_ID, *(["SHOW TABLES"] if self._tables is None else [])]
        try:
            connection.followers = followers
            connection.query(_SESSION + _MARK)
        except pymysql.Error as error:
            if error.args[0] not in _NO_NAMED_LOCKS:
                raise
            self.has_named_locks, connection.followers = False, followers
            connection.query(_SESSION)
        if not self.connection_id:
            self.is_distant = connection.round_trip_seconds > _DISTANT_SECONDS
        with connection.cursor() as cursor:
            cursor.execute(use)
            cursor.execute(_OWN_ID)
            is_proxied = cursor.fetchone() != (connection.thread_id(),)
            if connection.answers:
                cursor.execute("SHOW TABLES")
                self._tables = frozenset(str(row[0]) for row in cursor.fetchall())
        if is_proxied:  # A proxy may overlook a USE among other statements.
            connection.select_db(self.profile.database)

    def _open_sqlite(self) -> Any:
        import sqlite3

        path = Path(self.profile.sqlite_file).expanduser().absolute()
        mode = "ro" if self.profile.read_only else "rw"
        try:
            connection = sqlite3.connect(
                # Not `as_uri`: SQLite refuses the host name of a Windows network path.
                f"file:{quote(bytes(path), safe='')}?mode={mode}",
                uri=True,
                timeout=_LOCK_WAIT,
                isolation_level=None,
                check_same_thread=False,
            )
        except sqlite3.Error as error:
            raise NotWordPress(
                f"Cannot open {path}: {error}. Check the path and its rights."
            ) from None
        connection.text_factory = lambda data: data.decode("utf-8", "replace")
        # What MySQL has built in, so that both take the same statements.
        connection.create_function("unix_timestamp", 0, time.time)
        connection.create_function("crc32", 1, lambda data: zlib.crc32(data or b""))
        connection.create_function("sha2", 2, lambda data, _bits: digest(data or b""))
        return connection


def _text(connection: Connection, statement: Executable) -> str:
    try:
        connection.execute(statement, execution_options={"only_text": True})
    except _Text as rendered:
        # SQLAlchemy's frames hold the exception, and that cycle would hold every caller's rows.
        traceback.clear_frames(rendered.__traceback__)
        return str(rendered)
    raise AssertionError("It was run.")


def _kind(statement: Executable) -> str:
    """As "SELECT". The rest of a statement can hold a site's values."""
    if isinstance(statement, TextClause | Sql):
        return statement.text.split(maxsplit=1)[0]
    return type(statement).__name__.removeprefix("Compound").upper()
