"""The other connections to a site's database.

Only a PHP process that is connected can hold a copy of the cron row or be running a job, so this
list tells when a write is safe and whether a lock's holder is alive.
"""

import time
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import func, select, text

from cronloupe_core.access.database import MARK_PREFIX, Database
from cronloupe_core.base.errors import NAME_THE_USER, StoreFailure
from cronloupe_core.model.cron.lock_value import HOLD_MARK, is_ours, lock_time
from cronloupe_core.store.notes import SiteNotes

# No page request stays silent this long, so waiting for such a connection would be in vain.
_IDLE_SECONDS = 60

# During a SHOW, which WordPress sends before it writes, MySQL lists a connection under
# information_schema. For an instant it is also another user's, and so may not be listed at all.
_SECOND_LOOK_SECONDS = 0.02

_PROCESSES = text(
    "SELECT ID AS id, DB = DATABASE() AS is_here,"
    " DB = 'information_schema' AND COMMAND != 'Sleep' AS may_be_here,"
    " CONCAT(USER, '@', SUBSTRING_INDEX(USER(), '@', -1)) = USER() AS is_own_user,"
    " USER NOT IN ('unauthenticated user', 'system user', 'mysql.infoschema') AS is_login,"
    f" ID = CONNECTION_ID() OR IS_USED_LOCK(CONCAT('{MARK_PREFIX}', ID)) IS NOT NULL AS is_app,"
    " IF(COMMAND = 'Sleep', TIME, 0) AS idle FROM information_schema.PROCESSLIST"
)


@dataclass(frozen=True)
class Connections:
    # Connections that may be WordPress's.
    others: frozenset[int] = frozenset()
    # Those of them that belong to a pool, a daemon or someone's SQL client.
    lingering: frozenset[int] = frozenset()
    # Connections of Cronloupe itself, this one included.
    apps: frozenset[int] = frozenset()
    # False where WordPress may have connections that this user is not shown.
    is_complete: bool = False
    # For how many whole seconds each of `others` has been silent.
    idle: Mapping[int, int] = field(default_factory=dict)


class ProcessList:
    def __init__(self, database: Database, notes: SiteNotes) -> None:
        self._database = database
        self._notes = notes
        self._own_user_seen: set[int] = set()
        self._seen_here: set[int] = set()
        self._sees_wordpress = database.profile.is_wordpress_user

    def read(self) -> Connections:
        if self._database.is_sqlite:
            return Connections(is_complete=self._database.profile.demo)
        rows = latest = self._database.rows(_PROCESSES)
        if self._database.is_mysql:
            time.sleep(_SECOND_LOOK_SECONDS)
            latest = self._database.rows(_PROCESSES)
            rows = [*rows, *latest]
        is_complete = self._shows_wordpress(rows) or self._shows_everything(latest)
        idle = {int(row.id): row.idle for row in self._may_be_wordpress(rows)}
        known = set(self._notes.get("lingering", [])) if idle else set()
        return Connections(
            frozenset(idle),
            frozenset(n for n, seconds in idle.items() if n in known or seconds > _IDLE_SECONDS),
            frozenset(int(row.id) for row in rows if row.is_app),
            is_complete,
            idle,
        )

    @property
    def advice(self) -> str:
        """For when the list was not complete. Empty where nothing would make it so."""
        return "" if self._database.is_sqlite or self._sees_wordpress else f" {NAME_THE_USER}"

    def remember_lingering(self, connections: Set[int]) -> None:
        """These outlasted a whole wait, so the next write does not wait for them again."""
        self._remember("lingering", sorted(connections))

    def _may_be_wordpress(self, rows: Sequence[Any]) -> list[Any]:
        """One that has been in the site's database counts until it closes, wherever it goes."""
        only_own_user = self._database.profile.is_wordpress_user
        found = [
            row
            for row in rows
            if row.id in self._seen_here
            or ((row.is_here or row.may_be_here) and (row.is_own_user or not only_own_user))
        ]
        self._seen_here = {row.id for row in found if row.is_here or row.id in self._seen_here}
        return [row for row in found if not row.is_app]

    def _shows_wordpress(self, rows: Sequence[Any]) -> bool:
        """A user sees only its own connections. If such ones come and go, they are WordPress's."""
        if not self._sees_wordpress:
            if self._own_user_seen - {row.id for row in rows}:
                self._sees_wordpress = True
                self._remember(self._user_note, True)
            else:
                self._sees_wordpress = bool(self._notes.get(self._user_note, False))
            own_user = _at_work(rows)
            if own_user - self._own_user_seen:
                # A copy of the app that closes while the list is being made shows without its mark.
                own_user &= self._own_user_seen | _at_work(self._database.rows(_PROCESSES))
            self._own_user_seen = own_user
        return self._sees_wordpress

    def _shows_everything(self, rows: Sequence[Any]) -> bool:
        if any(row.is_login and not row.is_own_user for row in rows):
            return True
        status = self._database.rows(text("SHOW GLOBAL STATUS LIKE 'Threads_connected'"))
        if not status or int(status[0][1]) > len(rows):
            return False
        # One of ours may have closed meanwhile, and left its place in the count to a hidden one.
        still_open = {row.id for row in rows}
        if len(rows) > 1:
            still_open &= {row.id for row in self._database.rows(_PROCESSES)}
        return int(status[0][1]) <= len(still_open)

    @property
    def _user_note(self) -> str:
        return f"wordpress logs in as {self._database.profile.user}"

    def _remember(self, name: str, value: object) -> None:
        with suppress(StoreFailure):  # Forgetting costs only time.
            self._notes.set(name, value)

    def announce(self, lock_value: bytes) -> None:
        """Tell other copies of the app that this cron lock's holder is alive, until `retract`."""
        self._named_lock(func.get_lock(_name(lock_value), 0))

    def retract(self, lock_value: bytes) -> None:
        self._named_lock(func.release_lock(_name(lock_value)))

    def is_announced(self, lock_value: bytes) -> bool:
        return self._named_lock(func.is_used_lock(_name(lock_value))) is not None

    def _named_lock(self, call: Any) -> object:
        if not self._database.has_named_locks:
            return None
        return self._database.rows(select(call))[0][0]


def _at_work(rows: Sequence[Any]) -> set[int]:
    """This user's busy connections to the database, other than the app's."""
    return {r.id for r in rows if r.is_here and r.is_own_user and not r.is_app and r.idle < 2}


def _name(lock_value: bytes) -> str:
    return MARK_PREFIX + lock_value.decode("ascii", "replace")[:50]


class HolderWatch:
    """Follows one cron lock from look to look, to tell when its holder is gone for certain."""

    # A page request sets the lock a moment before the run that it starts has connected.
    _SPAWN_SECONDS = 2

    def __init__(self, process_list: ProcessList) -> None:
        self._process_list = process_list
        self._value: bytes | None = None
        self._suspects: frozenset[int] = frozenset()

    def is_gone(self, value: bytes, now: float) -> bool:
        taken = lock_time(value)
        if taken is None or now - taken < self._SPAWN_SECONDS or value.endswith(HOLD_MARK):
            return False
        connections = self._process_list.read()
        if not connections.is_complete:
            self._value = None
            return False
        # A run writes the row before each job, so it has not been silent since before the lock.
        heard = frozenset(
            number
            for number, silence in connections.idle.items()
            if silence <= now - taken + self._SPAWN_SECONDS
        )
        self._suspects = heard & self._suspects if value == self._value else heard
        self._value = value
        return not self._suspects and not (
            is_ours(value) and self._process_list.is_announced(value)
        )
