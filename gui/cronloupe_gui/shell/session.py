"""One site while the app runs: its connection, its job queue and what it last said."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject

from cronloupe_core.base.errors import Cancelled, CronloupeError, Refused
from cronloupe_core.base.profile import Environment, Profile, Secrets
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import printable
from cronloupe_core.fleet.fleet import Fleet
from cronloupe_core.model.summary import Summary, summarize
from cronloupe_gui.kit.jobs import JobQueue
from cronloupe_gui.shell.opener import Opener

if TYPE_CHECKING:
    from cronloupe_core.model.blogs import Blog
    from cronloupe_core.model.health.finding import Report
    from cronloupe_core.model.locks.lock import Lock
    from cronloupe_core.model.snapshot import Snapshot
    from cronloupe_core.operations.locks.hold import Hold
    from cronloupe_core.site import Site

T = TypeVar("T")


@dataclass(frozen=True)
class Reading:
    snapshot: Snapshot
    summary: Summary
    report: Report | None = None  # None: only the database was asked.
    is_network: bool = False  # This site is a network's main one, and lists the others.


class Session:
    """After a failed refresh, `snapshot` is still the last good one and `error` is set."""

    def __init__(
        self, on_news: Callable[[Session], object], fleet: Fleet, profile: Profile, secrets: Secrets
    ) -> None:
        self.on_news = on_news
        self.is_closed = False
        self.profile = profile
        self.secrets = secrets
        self.jobs = JobQueue()
        self.opener = Opener(fleet, profile, secrets)
        self.reading: Reading | None = None
        self.error: Exception | None = None
        self.failures = 0  # In a row.
        self.read_at = 0.0  # By time.monotonic(), like `tried_at`.
        self.tried_at: float | None = None
        self.network: Session | None = None  # The saved site through which this one is reached.
        self.blog: Blog | None = None
        self.members: list[Session] = []  # The other sites of its network.
        self.holds: dict[str, Hold] = {}  # The last one taken from here, by its lock's name.
        self._refreshes = 0

    @property
    def name(self) -> str:
        return printable(self.profile.name)

    @property
    def saved_id(self) -> str:
        """The profile that holds this site's settings."""
        return (self.network or self).profile.id

    @property
    def snapshot(self) -> Snapshot | None:
        return self.reading.snapshot if self.reading else None

    @property
    def report(self) -> Report | None:
        return self.reading.report if self.reading else None

    @property
    def production(self) -> bool:
        return self.profile.environment is Environment.PRODUCTION

    @property
    def is_flagged(self) -> bool:
        """Whether its network has taken it out of use, as by archiving it."""
        return bool(self.blog and self.blog.flags)

    @property
    def writable(self) -> bool:
        return self.snapshot is not None and not self.profile.read_only

    @property
    def refreshing(self) -> bool:
        return self._refreshes > 0

    @property
    def zone(self) -> tzinfo:
        return self.snapshot.zone if self.snapshot else UTC

    def now(self) -> float:
        """By the site's clock, once it has answered."""
        return self.snapshot.now() if self.snapshot else time.time()

    @property
    def renews_a_hold(self) -> bool:
        locks = self.snapshot.locks if self.snapshot else ()
        return any(hold and hold.needs_heartbeat for hold in map(self.hold_behind, locks))

    def hold_behind(self, lock: Lock) -> Hold | None:
        """Our hold on that lock. Only it knows the true end: the site stores the last renewal."""
        return next((hold for hold in self.holds.values() if hold.has_written(lock)), None)

    def matches(self, search: str) -> bool:
        p, title = self.profile, self.snapshot.name if self.snapshot else ""
        text = (
            f"{p.name} {title} {p.group} {p.environment} {p.url} {p.host} {p.database}".casefold()
        )
        return all(word in text for word in search.casefold().split())

    def run(
        self,
        owner: QObject,
        work: Callable[[Site, Progress], T],
        done: Callable[[T], object],
        failed: Callable[[Exception], object],
        step: Callable[[str], object] = lambda _: None,
    ) -> Progress:
        """Use the site, as `JobQueue.submit`. To change the site, use `Writes` instead."""
        opener, blog, is_closed = self.opener, self.blog, self.is_closed

        def job(progress: Progress) -> T:
            if is_closed:  # Using the site would open a connection that nothing closes.
                raise Refused(f"{self.name} is no longer among your sites. Nothing was changed.")
            return opener.fleet.use(opener.site(blog), lambda site: work(site, progress), progress)

        return self.jobs.submit(owner, job, done, failed, step)

    def refresh(self, *, again: bool = False) -> None:
        """`again` reads after what is queued now, even if a refresh is under way."""
        if not self.is_closed and (again or not self.refreshing):
            self._refreshes += 1
            # The first paint goes without PHP, the object cache and the health check.
            quick = self.snapshot is None
            self.jobs.submit(
                self,
                partial(_read, self.opener, self.blog, quick),
                partial(self._arrived, self.opener),
                partial(self._failed, self.opener),
            )

    def announce(self) -> None:
        """Tells the window that something about this site has changed."""
        if not self.is_closed:
            self.on_news(self)

    def take(self, answer: Reading | Exception) -> None:
        """Keeps a result without announcing it."""
        self.tried_at = time.monotonic()
        self.failures = self.failures + 1 if isinstance(answer, Exception) else 0
        if isinstance(answer, Exception):
            self.error = answer
        else:
            self.reading, self.error, self.read_at = answer, None, self.tried_at

    def reconnect(self, profile: Profile, secrets: Secrets) -> None:
        if network := self.network:
            # The only setting that is ever changed from one of a network's sites.
            if network.profile.object_cache != profile.object_cache:
                network.reconnect(
                    replace(network.profile, object_cache=profile.object_cache), secrets
                )
            return
        opener = self.opener
        self.jobs.submit(self, lambda _: opener.close())
        self.profile, self.secrets = profile, secrets
        self.opener = Opener(opener.fleet, profile, secrets)
        for member in self.members:
            member.profile = replace(member.profile, object_cache=profile.object_cache)
            member.opener = self.opener
        # What is listed may belong to another database than the one that an action would now reach.
        self.reading = self.error = None
        self.announce()
        self.refresh(again=True)

    def close(self) -> None:
        self.is_closed = True
        self.jobs.cancel()
        if not self.network:
            opener = self.opener
            self.jobs.submit(self, lambda _: opener.close())

    def _arrived(self, opener: Opener, reading: Reading) -> None:
        if opener is self.opener:
            self.take(reading)
        self._finish()

    def _failed(self, opener: Opener, error: Exception) -> None:
        repeated = type(error) is type(self.error)
        if opener is self.opener and not (isinstance(error, Cancelled) and self.snapshot):
            self.take(error)
        self._finish()
        if not isinstance(error, CronloupeError) and not repeated:
            raise error

    def _finish(self) -> None:
        self._refreshes -= 1
        self.announce()


def _read(opener: Opener, blog: Blog | None, quick: bool, progress: Progress) -> Reading:
    site = opener.site(blog)

    def read(site: Site) -> Reading:
        snapshot = site.snapshot(quick)
        is_network = blog is None and site.is_network
        return Reading(
            snapshot, summarize(snapshot), None if quick else site.check(snapshot), is_network
        )

    return opener.fleet.use(site, read, progress, repeatable=True)
