"""The only door to many sites. It owns their connection budget, back-off and networks."""

from __future__ import annotations

import math
import queue
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, Self, TypeVar

from cronloupe_core.base.errors import CronloupeError, ServerFull
from cronloupe_core.base.profile import Profile, Secrets
from cronloupe_core.base.progress import Progress
from cronloupe_core.fleet.backoff import next_delay
from cronloupe_core.fleet.connections import JOBS_PER_CONNECTION, ConnectionBudget

if TYPE_CHECKING:
    from cronloupe_core.access.transport.link import Link
    from cronloupe_core.fleet.network import Member, Network
    from cronloupe_core.model.blogs import Blog
    from cronloupe_core.model.snapshot import Snapshot
    from cronloupe_core.site import Site

T = TypeVar("T")

_READ_ATTEMPTS = 4


@dataclass(frozen=True)
class Answer(Generic[T]):
    site: Site
    value: T | None = None
    error: CronloupeError | None = None

    @property
    def failure(self) -> CronloupeError:
        """For an answer that has no value."""
        assert self.error
        return self.error


class Fleet:
    """Any thread may call. A job that is `repeatable` is tried again on a server that was full."""

    def __init__(self) -> None:
        self.budget = ConnectionBudget()
        self._networks: dict[Site, Network | None] = {}  # For each open site.
        self._links: list[Link] = []

    def log_in(
        self, profile: Profile, secrets: Secrets, meanwhile: Callable[[], None] | None = None
    ) -> None:
        """To the SSH server, if there is one, while the rest of the program loads.

        The sites of that account share the login, which lasts until `release_all`.
        """
        if not profile.ssh:
            return
        from cronloupe_core.access.transport.link import Link

        link = Link(profile, secrets)
        self._links.append(link)
        _ = link.shell  # Its imports come first, since the login waits for them.
        loading = threading.Thread(target=_load_ahead, daemon=True)
        loading.start()
        if meanwhile:
            meanwhile()
        try:
            link.log_in()
        finally:
            loading.join()

    def open(self, profile: Profile, secrets: Secrets) -> Site:
        """It connects when it is first used."""
        from cronloupe_core.site import Site

        site = Site(profile, secrets)
        self._networks[site] = None
        return site

    def release(self, site: Site) -> None:
        if network := self._networks.pop(site, None):
            network.close()
        site.close()

    def use(
        self,
        site: Site,
        job: Callable[[Site], T],
        progress: Progress | None = None,
        repeatable: bool = False,
    ) -> T:
        """Do the job in this thread, once the site's server has a connection to spare."""
        progress = progress or Progress()
        for _ in range(_READ_ATTEMPTS - 1 if repeatable else 0):
            with suppress(ServerFull), self.budget.slot(site, progress):
                return job(site)
        with self.budget.slot(site, progress):
            return job(site)

    def map(
        self,
        sites: Sequence[Site],
        job: Callable[[Site], T],
        progress: Progress | None = None,
        repeatable: bool = False,
    ) -> Iterator[Answer[T]]:
        """Do the job on all the sites at once, and give each one's answer as it arrives.

        After a cancel, the sites that had not begun answer with `Cancelled`.
        """
        answers: queue.SimpleQueue[Answer[T] | Exception] = queue.SimpleQueue()
        stop = progress or Progress()

        def work_off(waiting: deque[Site]) -> None:
            while site := _next(waiting):
                try:
                    stop.check()
                    answers.put(Answer(site, self.use(site, job, stop, repeatable)))
                except CronloupeError as error:
                    answers.put(Answer(site, error=error))
                except Exception as fault:
                    answers.put(fault)

        by_connection: dict[object, deque[Site]] = defaultdict(deque)
        for site in sites:
            by_connection[site.access.database].append(site)
        for waiting in by_connection.values():
            for _ in range(min(len(waiting), JOBS_PER_CONNECTION)):
                _start(work_off, waiting)
        try:
            for _ in sites:
                if isinstance(answer := answers.get(), Exception):
                    raise answer
                yield answer
        finally:
            for waiting in by_connection.values():
                waiting.clear()

    def poll(
        self,
        sites: Sequence[Site],
        job: Callable[[Site], T],
        interval: float,
        networks: bool = False,
    ) -> Iterator[Answer[T]]:
        """Do a repeatable job on each site every `interval` seconds, or once if that is infinite.

        Each site keeps its own pace, so a silent one delays no other. With `networks`, a network
        stands for all of its live sites, and otherwise for its main one.
        """
        news: queue.SimpleQueue[Answer[T] | Exception | tuple[Site, float]] = queue.SimpleQueue()
        failures: Counter[Site] = Counter()

        def visit(site: Site) -> list[Site]:
            if networks and site.is_network:
                return [site, *(m for m in self.other_members(site) if not m.blog.flags)]
            news.put(Answer(site, job(self.site_at(site))))
            return []

        def do_round(site: Site) -> None:
            began, failure = time.monotonic(), None
            try:
                members = self.use(site, visit, repeatable=True)
                for answer in self.map(members, job, repeatable=True):
                    news.put(answer)
            except CronloupeError as error:
                news.put(Answer(site, error=(failure := error)))
            except Exception as fault:
                news.put(fault)
            failures[site] = failures[site] + 1 if failure else 0
            news.put((site, began + next_delay(interval, failure, failures[site])))

        due, running = dict.fromkeys(sites, 0.0), 0
        while running or min(due.values(), default=math.inf) < math.inf:
            for site in [site for site, at in due.items() if at <= time.monotonic()]:
                due[site], running = math.inf, running + 1
                _start(do_round, site)
            try:
                # Short, because on Windows Ctrl+C does not interrupt a wait.
                item = news.get(timeout=max(min(1, min(due.values()) - time.monotonic()), 0))
            except queue.Empty:
                continue
            if isinstance(item, Exception):
                raise item
            if isinstance(item, Answer):
                yield item
            else:
                due[item[0]], running = item[1], running - 1

    def site_at(self, site: Site, url: str | None = None) -> Site:
        """As WP-CLI's --url: without one, a network means its main site."""
        install = site.access.install
        if not site.is_network or (not url and install.prefix != install.base_prefix):
            return site
        member = self._network(site).member_at(url)
        return site if member.blog.id == install.blog_id else member

    def members(self, site: Site) -> list[Member]:
        """All sites of its network, which share its connection."""
        return self._network(site).members()

    def other_members(self, site: Site) -> list[Member]:
        return [each for each in self.members(site) if each.blog.id != site.access.install.blog_id]

    def member(self, site: Site, blog: Blog) -> Member:
        return self._network(site).member(blog)

    def member_snapshots(self, site: Site, members: Sequence[Member]) -> Iterator[Answer[Snapshot]]:
        """Of the database only, in a few round trips for them all."""
        return self._network(site).snapshots(members)

    def close(self) -> None:
        self.budget.close()
        self.release_all()

    def release_all(self) -> None:
        for site in list(self._networks):
            # One that is in a job may be waiting for a dead server, and must not delay quitting.
            if site.busy.acquire(blocking=False):
                try:
                    self.release(site)
                finally:
                    site.busy.release()
        while self._links:
            self._links.pop().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _network(self, site: Site) -> Network:
        from cronloupe_core.fleet.network import Network

        network = self._networks[site] = self._networks.get(site) or Network(site)
        return network


def _load_ahead() -> None:
    import cronloupe_core.access.sql.access
    import cronloupe_core.access.transport.mysql.login
    import cronloupe_core.site  # noqa: F401


def _next(waiting: deque[Site]) -> Site | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


def _start(work: Callable[[T], None], subject: T) -> None:
    # Not an executor: its threads would keep the program from quitting on a dead site.
    threading.Thread(target=work, args=(subject,), daemon=True).start()
