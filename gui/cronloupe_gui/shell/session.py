"""One site while the app runs: its connection, its job queue and what it last said."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject, Signal

from cronloupe_core.errors import Cancelled, CronloupeError
from cronloupe_core.profile import Environment, Profile, Secrets
from cronloupe_core.progress import Progress
from cronloupe_core.text import printable
from cronloupe_gui.kit.jobs import Lane
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.shell.condition import condition

if TYPE_CHECKING:
    from cronloupe_core.site import Site
    from cronloupe_core.snapshot import Snapshot

T = TypeVar("T")


class Session(QObject):
    """After a failed refresh, `snapshot` is still the last good one and `error` is set."""

    changed = Signal()

    def __init__(self, parent: QObject, profile: Profile, secrets: Secrets) -> None:
        super().__init__(parent)
        self.profile = profile
        self.secrets = secrets
        self.lane = Lane()
        self.snapshot: Snapshot | None = None
        self.condition: Pill | None = None
        self.error: Exception | None = None
        self.read_at = 0.0  # By time.monotonic(), like `tried_at`.
        self.tried_at: float | None = None
        self._refreshes = 0
        self._site: Site | None = None  # Touched only by jobs in the lane.

    @property
    def name(self) -> str:
        return printable(self.profile.name)

    @property
    def production(self) -> bool:
        return self.profile.environment is Environment.PRODUCTION

    @property
    def writable(self) -> bool:
        return self.snapshot is not None and not self.profile.read_only

    @property
    def refreshing(self) -> bool:
        return self._refreshes > 0

    def run(
        self,
        owner: QObject,
        work: Callable[[Site, Progress], T],
        done: Callable[[T], object],
        failed: Callable[[Exception], object],
        step: Callable[[str], object] = lambda _: None,
    ) -> Progress:
        """Use the site in its lane, as `Lane.submit`. To change the site, use `Writes` instead."""
        profile, secrets = self.profile, self.secrets

        def job(progress: Progress) -> T:
            if self._site is None:
                # Imported here, so that the window is up before SQLAlchemy has loaded.
                from cronloupe_core.site import Site

                self._site = Site(profile, secrets)
            return work(self._site, progress)

        return self.lane.submit(owner, job, done, failed, step)

    def refresh(self, *, again: bool = False) -> None:
        """`again` reads after what is queued now, even if a refresh is under way."""
        if again or not self.refreshing:
            self._refreshes += 1
            # PHP and the object cache are slower to answer, so the first paint does without them.
            quick = self.snapshot is None and bool(self.profile.path)
            self.run(self, partial(_read, quick), partial(self._arrived, quick), self._failed)

    def reconnect(self, profile: Profile, secrets: Secrets) -> None:
        self.profile, self.secrets = profile, secrets
        self.lane.submit(self, self._close)
        # What is listed may belong to another database than the one that an action would now reach.
        self.lane.submit(self, lambda _: None, lambda _: self._forget())
        self._forget()
        self.refresh(again=True)

    def close(self) -> None:
        self.lane.cancel()
        self.lane.submit(self, self._close)

    def _close(self, _: Progress) -> None:
        site, self._site = self._site, None
        if site:
            site.close()

    def _forget(self) -> None:
        self.snapshot = self.condition = self.error = None
        self.changed.emit()

    def _arrived(self, quick: bool, reading: tuple[Snapshot, Pill]) -> None:
        self.snapshot, self.condition = reading
        self.error, self.read_at = None, time.monotonic()
        if quick:
            self.refresh(again=True)
        self._finish()

    def _failed(self, error: Exception) -> None:
        repeated = type(error) is type(self.error)
        if not isinstance(error, Cancelled) or self.snapshot is None:
            self.error = error
        self._finish()
        if not isinstance(error, CronloupeError) and not repeated:
            raise error

    def _finish(self) -> None:
        self._refreshes -= 1
        self.tried_at = time.monotonic()
        self.changed.emit()


def _read(database_only: bool, site: Site, _: Progress) -> tuple[Snapshot, Pill]:
    snapshot = site.snapshot(database_only)
    return snapshot, condition(snapshot)
