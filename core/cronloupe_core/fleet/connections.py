"""Keeps many sites from taking all the connections of the database server that they share."""

import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import ServerFull
from cronloupe_core.base.progress import Progress
from cronloupe_core.store.site_key import by_host_only, database_location

if TYPE_CHECKING:
    from cronloupe_core.access.interfaces import DatabaseSession
    from cronloupe_core.site import Site

# MySQL takes 151 connections by default, and the sites' visitors need them more than we do.
BUSY_PER_SERVER = 40
IDLE_PER_SERVER = 4
# The sites of a network share a connection, but each job may start a PHP process.
JOBS_PER_CONNECTION = 4
IDLE_SECONDS = 300
_CANCEL_CHECK_SECONDS = 0.5
_OPEN_FILES = 4096


@dataclass(eq=False)
class _Slot:
    database: "DatabaseSession"
    jobs: int = 0
    used_at: float = 0
    is_closing: bool = False


@dataclass(eq=False)
class _Server:
    limit: int = BUSY_PER_SERVER
    connections: "dict[DatabaseSession, _Slot]" = field(default_factory=dict)
    changed: threading.Condition = field(default_factory=threading.Condition)

    def enter(self, database: "DatabaseSession", progress: Progress) -> _Slot:
        while True:
            with self.changed:
                own = self.connections.get(database)
                if own is None and len(self.connections) < self.limit:
                    own = self.connections[database] = _Slot(database)
                if own and not own.is_closing and own.jobs < JOBS_PER_CONNECTION:
                    own.jobs += 1
                    return own
                if own or not self._idle():
                    self.changed.wait(_CANCEL_CHECK_SECONDS)
                    progress.check()
                    continue
            self.trim(keep=0, most=1)

    def leave(self, own: _Slot, was_refused: bool) -> None:
        with self.changed:
            own.jobs -= 1
            own.used_at = time.monotonic()
            if was_refused and not own.jobs:
                del self.connections[own.database]
                self.limit = max(1, min(self.limit, len(self.connections)))
            self.changed.notify()
            # A server that has turned us away has nothing to spare for idle connections.
            keep = IDLE_PER_SERVER if self.limit == BUSY_PER_SERVER else 0
        self.trim(keep)

    def trim(self, keep: int, most: int = sys.maxsize) -> None:
        """Close the idle connections that are too old, and the oldest of those beyond `keep`."""
        with self.changed:
            idle = sorted(self._idle(), key=lambda each: each.used_at)
            too_old = sum(time.monotonic() - each.used_at > IDLE_SECONDS for each in idle)
            closing = idle[: min(most, max(too_old, len(idle) - keep))]
            for each in closing:
                each.is_closing = True
        for each in closing:
            try:
                each.database.close()
            finally:
                with self.changed:
                    del self.connections[each.database]
                    self.changed.notify()

    def _idle(self) -> list[_Slot]:
        return [each for each in self.connections.values() if not each.jobs and not each.is_closing]


class ConnectionBudget:
    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._servers: dict[str, _Server] = defaultdict(_Server)
        self._closed = threading.Event()

    @contextmanager
    def slot(self, site: "Site", progress: Progress) -> Iterator[None]:
        """Waits while the site's server has all the connections that we allow ourselves.

        Afterwards the site's connection may be closed; it opens again by itself.
        """
        with self._guard:
            if not self._servers:
                _allow_more_files()
                threading.Thread(
                    target=self._keep_tidy, name="idle connections", daemon=True
                ).start()
            server = self._servers[
                by_host_only(database_location(replace(site.profile, database="")))
            ]
        own, was_refused = server.enter(site.access.database, progress), False
        try:
            with site.busy:
                yield
        except ServerFull:
            was_refused = True
            raise
        finally:
            server.leave(own, was_refused)

    def tidy(self) -> None:
        """Close what has been idle for long, and give a server that was full another chance."""
        with self._guard:
            servers = list(self._servers.values())
        for server in servers:
            server.trim(IDLE_PER_SERVER)
            with server.changed:
                server.limit = min(server.limit * 2, BUSY_PER_SERVER)

    def close(self) -> None:
        self._closed.set()

    def _keep_tidy(self) -> None:
        while not self._closed.wait(IDLE_SECONDS / 2):
            self.tidy()


def _allow_more_files() -> None:
    if sys.platform != "win32":
        import resource

        # macOS allows 256 open files unless asked for more, and each site has a socket.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            if 0 < soft < _OPEN_FILES:
                resource.setrlimit(resource.RLIMIT_NOFILE, (_OPEN_FILES, hard))
