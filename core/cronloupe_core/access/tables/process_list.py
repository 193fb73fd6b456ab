"""The other connections to a site's database.

Only a PHP process that is connected can hold a copy of the cron row or be running a job, so this
list tells when a write is safe and whether a lock's holder is alive. But WordPress reconnects
silently, so a missing connection proves nothing where the server may have closed it, or where it
may be on another server. `Connections` holds that rule.
"""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

from cronloupe_core.access.interfaces import DatabaseSession, Options
from cronloupe_core.base.errors import StoreFailure
from cronloupe_core.base.text import duration
from cronloupe_core.model.cron.lock_value import (
    DEFAULT_TIMEOUT,
    HOLD_MARK,
    LEASE_MARK,
    STALE_AFTER,
    WRITE_MARK,
    holder_lock_name,
    is_ours,
    lock_time,
)
from cronloupe_core.store.notes import SiteNotes

# No page request stays silent this long, so waiting for such a connection would be in vain.
_IDLE_SECONDS = 60


@dataclass(frozen=True)
class Connections:
    # Connections that may be WordPress's.
    others: frozenset[int] = frozenset()
    # Those of them that belong to a pool, a daemon or someone's SQL client.
    lingering: frozenset[int] = frozenset()
    # Connections of Cronloupe itself, this one included.
    apps: frozenset[int] = frozenset()
    # False where WordPress may have connections that this user is not shown.
    is_all_shown: bool = False
    # For how many whole seconds each of `others` has been silent.
    idle: Mapping[int, int] = field(default_factory=dict)
    # Why a process may be alive without a connection to this server. Empty if none can be.
    blind_spot: str = ""
    # Despite that, a process that has used the database since this time has kept its connection.
    reliable_since: float = -math.inf
    # For how many whole seconds each has been in its query, and which of them wait for a lock.
    busy: Mapping[int, int] = field(default_factory=dict)
    blocked: frozenset[int] = frozenset()

    @property
    def is_complete(self) -> bool:
        """Every process that may hold a copy of the cron row is among `others`."""
        return self.is_all_shown and not self.blind_spot

    @property
    def is_distributed(self) -> bool:
        return self.reliable_since == math.inf

    def covers(self, active_at: float) -> bool:
        """A process that used the database at that time is among `others`, or has ended."""
        return self.is_all_shown and active_at >= self.reliable_since


class ProcessList(ABC):
    """A row of the list has the members that `sql/process_list.py` selects."""

    poll_seconds = 0.025  # How soon whoever waits for others may look again.
    lock_mark = WRITE_MARK  # Ends the cron locks that are taken this way.

    def __init__(self, database: DatabaseSession, notes: SiteNotes, is_own_user: bool) -> None:
        self._database = database
        self._notes = notes
        self._is_wordpress_user = is_own_user
        self._restart = (-math.inf, -math.inf)  # Until when the answer holds, and the answer.
        self._seen_here: set[int] = set()
        self._blind_spot = ""
        self._batch = threading.local()

    @contextmanager
    def reading_once(self) -> Iterator[None]:
        """All the sites of a network have the same connections, so a batch looks at them once."""
        self._batch.readings = []
        try:
            yield
        finally:
            self._batch.readings = None

    def read(self) -> Connections:
        readings: list[Connections] | None = getattr(self._batch, "readings", None)
        if readings is None:
            return self._read()
        if not readings:
            readings.append(self._read())
        return readings[0]

    def _judge(self, rows: Sequence[Any], latest: Sequence[Any], is_all_shown: bool) -> Connections:
        """`rows` are those of one or two looks, and `latest` those of the last."""
        self._blind_spot, reliable_since = self._find_blind_spot(latest)
        idle = {int(row.id): row.idle for row in self._may_be_wordpress(rows)}
        known = set(self._notes.get("lingering", [])) if idle else set()
        return Connections(
            frozenset(idle),
            frozenset(n for n, seconds in idle.items() if n in known or seconds > _IDLE_SECONDS),
            frozenset(int(row.id) for row in rows if row.is_app),
            is_all_shown,
            idle,
            self._blind_spot,
            reliable_since,
            {int(row.id): int(row.busy) for row in latest},
            frozenset(int(row.id) for row in latest if row.is_blocked),
        )

    @property
    def advice(self) -> str:
        """Why the last list was not complete, or what would make it so. May be empty."""
        return f" {self._blind_spot}" if self._blind_spot else ""

    def has_restarted_since(self, moment: float) -> bool:
        """A restart closes every connection, and ends no job."""
        # Remembered for a moment, because each site of a network asks.
        if time.monotonic() > self._restart[0]:
            self._restart = (time.monotonic() + 1, self._last_restart())
        return self._restart[1] > moment

    def has_restarted_within(self, seconds: float) -> bool:
        return (uptime := self._status("Uptime")) is not None and uptime <= seconds

    def _last_restart(self) -> float:
        if (uptime := self._status("Uptime")) is None:
            return -math.inf
        started = self._database.now() - uptime
        # Tables that are no older than the server came from a dump: no job was at work on them.
        created = self._a_tables_creation()
        return started if created and created < started - 2 else -math.inf

    def remember_lingering(self, connections: Set[int]) -> None:
        """These outlasted a whole wait, so the next write does not wait for them again."""
        self._remember("lingering", sorted(connections))

    def _find_blind_spot(self, rows: Sequence[Any]) -> tuple[str, float]:
        """`blind_spot` and `reliable_since`."""
        if setup := self._distributed_setup(rows):
            return f"The database is {setup}, so this server does not list them all.", math.inf
        wait_timeout = int(rows[0].wait_timeout)
        # A process that is silent for longer than this counts as gone, as its lock does.
        if wait_timeout >= STALE_AFTER:
            return "", -math.inf
        last_cut, now = self._last_cut_off(), self._database.now()
        if now - last_cut >= STALE_AFTER:
            return "", last_cut
        return (
            f"The server closes a connection that is idle for {duration(wait_timeout)}, while its "
            f"job may go on. A wait_timeout of {STALE_AFTER} or more avoids that.",
            min(last_cut, now - wait_timeout),
        )

    def _distributed_setup(self, rows: Sequence[Any]) -> str:
        greeted_as, has_named_locks, variables = self._server()
        # A proxy greets its client with an id of its own making. The greeting has 32 bits for it.
        if not rows or int(rows[0].own_id) % 2**32 != greeted_as:
            return "behind a proxy"
        if (
            not has_named_locks
            or (variables.get("wsrep_on") == "ON" and variables["wsrep_provider"].lower() != "none")
            or variables.get("group_replication_group_name")
            or variables.get("ndb_connectstring")
        ):
            return "a cluster"
        if variables.get("innodb_read_only") == "ON" or any(row.is_replica for row in rows):
            return "a replica"
        return ""

    def _last_cut_off(self) -> float:
        """The latest time at which the server may have closed a connection. It counts those."""
        aborted = self._status("Aborted_clients")
        counted, since = self._notes.get("aborted clients", (0, None))
        if aborted is None or aborted != counted:
            since = self._database.now()
            self._remember("aborted clients", (aborted, since))
        return -math.inf if since is None else float(since)

    def _may_be_wordpress(self, rows: Sequence[Any]) -> list[Any]:
        """One that has been in the site's database counts until it closes, wherever it goes."""
        only_own_user = self._is_wordpress_user
        found = [
            row
            for row in rows
            if row.id in self._seen_here
            or ((row.is_here or row.may_be_here) and (row.is_own_user or not only_own_user))
        ]
        self._seen_here = {row.id for row in found if row.is_here or row.id in self._seen_here}
        return [row for row in found if not row.is_app]

    def _remember(self, name: str, value: object) -> None:
        with suppress(StoreFailure):  # Forgetting costs only time.
            self._notes.set(name, value)

    def reading_cron_next(
        self, options: Options, known: bytes | None
    ) -> AbstractContextManager[None]:
        """Around a statement and a `read_cron` after it, so that both may go out at once."""
        return nullcontext()

    def marking_next(self, lock_value: bytes, is_alive: bool) -> AbstractContextManager[None]:
        """Around a write and the marking or unmarking after it, so that both may go out at once."""
        return nullcontext()

    def mark_holder(self, lock_value: bytes, is_alive: bool) -> None:  # noqa: B027
        """Tells other copies of the app whether this cron lock's holder is still at work.

        Where no connection lasts that could carry a mark, the lock's value says so.
        """

    @abstractmethod
    def used_locks(self, names: Sequence[str]) -> Set[str] | None:
        """Returns the named locks that are held, or None if the server has no named locks."""

    @abstractmethod
    def _read(self) -> Connections: ...

    @abstractmethod
    def _server(self) -> tuple[int, bool, Mapping[str, str]]:
        """The id in its greeting, whether it has named locks, and its variables."""

    @abstractmethod
    def _status(self, name: str) -> int | None: ...

    @abstractmethod
    def _a_tables_creation(self) -> float | None: ...


class HolderWatch:
    """Follows one lock or claim from look to look, to tell when its holder is gone for certain."""

    # A page request sets the lock a moment before the run that it starts has connected.
    _SPAWN_SECONDS = 2

    def __init__(self, process_list: ProcessList) -> None:
        self._process_list = process_list
        self._followed: tuple[object, float] | None = None
        self._suspects: frozenset[int] | None = None

    def has_ended(self, holder: object, active_at: float, now: float) -> bool:
        """Whether the process that used the database at `active_at` is known to be gone.

        `holder` tells it from the next one: a lock's value, or a claim's id.
        """
        if self._followed != (holder, active_at):
            self._followed, self._suspects = (holder, active_at), None
        if now - active_at < self._SPAWN_SECONDS:
            return False
        if self._suspects != frozenset():
            connections, since = self._process_list.read(), active_at - self._SPAWN_SECONDS
            if not connections.covers(since):
                self._suspects = None
                return False
            heard = frozenset(n for n, idle in connections.idle.items() if idle <= now - since)
            self._suspects = heard if self._suspects is None else heard & self._suspects
            if not self._suspects and self._process_list.has_restarted_since(active_at):
                self._suspects = None
        return self._suspects == frozenset()

    def is_gone(self, value: bytes, now: float) -> bool:
        """The same for `doing_cron`, whose value says when it was taken, and whether by us."""
        taken = lock_time(value)
        if taken is None or value.endswith(HOLD_MARK) or not self.has_ended(value, taken, now):
            return False
        if value.endswith(LEASE_MARK):
            return now - taken > DEFAULT_TIMEOUT
        return not (is_ours(value) and self._process_list.used_locks([holder_lock_name(value)]))
