"""The list of connections, through one of them."""

import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from sqlalchemy import func, select, text

from cronloupe_core.access.database.connection import Database
from cronloupe_core.access.interfaces import Options
from cronloupe_core.access.sql.option_store import OptionStore
from cronloupe_core.access.tables.process_list import Connections, ProcessList
from cronloupe_core.base.errors import NAME_THE_USER
from cronloupe_core.model.cron.lock_value import MARK_PREFIX, holder_lock_name
from cronloupe_core.store.notes import SiteNotes

# During a SHOW, which WordPress sends before it writes, MySQL lists a connection under
# information_schema. For an instant it is also another user's, and so may not be listed at all.
_SECOND_LOOK_SECONDS = 0.02

_PROCESSES = text(
    "SELECT ID AS id, DB = DATABASE() AS is_here,"
    " DB = 'information_schema' AND COMMAND != 'Sleep' AS may_be_here,"
    " CONCAT(USER, '@', SUBSTRING_INDEX(USER(), '@', -1)) = USER() AS is_own_user,"
    " USER NOT IN ('unauthenticated user', 'system user', 'mysql.infoschema') AS is_login,"
    f" ID = CONNECTION_ID() OR IS_USED_LOCK(CONCAT('{MARK_PREFIX}', ID)) IS NOT NULL AS is_app,"
    " IF(COMMAND = 'Sleep', TIME, 0) AS idle,"
    " IF(COMMAND = 'Query', TIME, 0) AS busy, STATE LIKE '%lock' AS is_blocked,"
    # Facts about the server ride along, and so cost no round trip.
    " CONNECTION_ID() AS own_id, LEAST(@@GLOBAL.wait_timeout, @usual_wait_timeout) AS wait_timeout,"
    " CAST(@@read_only AS CHAR) NOT IN ('0', 'OFF')"
    " OR (USER = 'system user' AND STATE LIKE '%to send event')"
    " /*M! OR (SELECT VARIABLE_VALUE > 0 FROM information_schema.GLOBAL_STATUS"
    " WHERE VARIABLE_NAME = 'SLAVES_RUNNING') */ AS is_replica"
    " FROM information_schema.PROCESSLIST"
)
_A_TABLES_CREATION = text(
    "SELECT UNIX_TIMESTAMP(CREATE_TIME) FROM information_schema.TABLES"
    " WHERE TABLE_SCHEMA = DATABASE() AND TABLE_TYPE = 'BASE TABLE' LIMIT 1"
)


class SqlProcessList(ProcessList):
    _database: Database

    def __init__(self, database: Database, notes: SiteNotes) -> None:
        super().__init__(database, notes, database.profile.is_wordpress_user)

    @property
    def advice(self) -> str:
        is_shown = self._database.is_sqlite or self._is_wordpress_user
        return super().advice or ("" if is_shown else f" {NAME_THE_USER}")

    def _read(self) -> Connections:
        if self._database.is_sqlite:
            return Connections(is_all_shown=self._database.profile.demo)
        rows: Sequence[Any] = ()
        if self._database.is_mysql:
            rows = self._database.rows(_PROCESSES)
            time.sleep(_SECOND_LOOK_SECONDS)
        counting = [] if self._is_wordpress_user else [_show_status("Threads_connected")]
        with self._database.then(*counting):
            latest = self._database.rows(_PROCESSES)
            rows = [*rows, *latest]
            is_all_shown = self._is_wordpress_user or self._shows_everything(latest)
        return self._judge(rows, latest, is_all_shown)

    def _server(self) -> tuple[int, bool, Mapping[str, str]]:
        database, variables = self._database, self._database.variables
        return database.connection_id, database.has_named_locks, variables

    def _a_tables_creation(self) -> float | None:
        return next((row[0] for row in self._database.rows(_A_TABLES_CREATION)), None)

    def _status(self, name: str) -> int | None:
        if self._database.is_sqlite:
            return None
        found = self._database.rows(_show_status(name))
        return int(found[0][1]) if found else None

    def _shows_everything(self, rows: Sequence[Any]) -> bool:
        if any(row.is_login and not row.is_own_user for row in rows):
            return True
        connected = self._status("Threads_connected")
        if connected is None or connected > len(rows):
            return False
        # One of ours may have closed meanwhile, and left its place in the count to a hidden one.
        still_open = {row.id for row in rows}
        if len(rows) > 1:
            still_open &= {row.id for row in self._database.rows(_PROCESSES)}
        return connected <= len(still_open)

    def reading_cron_next(
        self, options: Options, known: bytes | None
    ) -> AbstractContextManager[None]:
        assert isinstance(options, OptionStore)
        # Nearby, comparing a large row in vain would cost more than the round trip.
        reads = [options.cron_query(known)] if self._database.is_distant else []
        return self._database.then(*reads)

    def marking_next(self, lock_value: bytes, is_alive: bool) -> AbstractContextManager[None]:
        calls = [_marking(lock_value, is_alive)] if self._database.has_named_locks else []
        return self._database.then(*map(select, calls))

    def mark_holder(self, lock_value: bytes, is_alive: bool) -> None:
        if self._database.has_named_locks:
            self._database.rows(select(_marking(lock_value, is_alive)))

    def used_locks(self, names: Sequence[str]) -> set[str] | None:
        if not self._database.has_named_locks:
            return None
        [holders] = self._database.batched_rows(select(*map(func.is_used_lock, names)))
        return {name for name, holder in zip(names, holders, strict=True) if holder is not None}


def _show_status(name: str) -> Any:
    return text(f"SHOW GLOBAL STATUS LIKE '{name}'")


def _marking(lock_value: bytes, is_alive: bool) -> Any:
    """Either may be sent twice. The server would count a lock that is taken again."""
    name = holder_lock_name(lock_value)
    if not is_alive:
        return func.release_lock(name)
    return func.coalesce(func.is_used_lock(name), func.get_lock(name, 0))
