"""A `Site` for each site of a network, and snapshots of them all in a few round trips."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from cronloupe_core.access.install import Install, list_blogs
from cronloupe_core.access.network_query import SITES_PER_STATEMENT, NetworkQuery
from cronloupe_core.access.option_store import OptionStore
from cronloupe_core.access.process_list import Connections, ProcessList
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.access.snapshot_query import Fetched
from cronloupe_core.base.errors import CronloupeError, InvalidInput, NotWordPress, Unreachable
from cronloupe_core.base.profile import Profile
from cronloupe_core.fleet.fleet import Answer
from cronloupe_core.model.blogs import Blog, blog_at, main_blog
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.site import Site
from cronloupe_core.store.history_file import keeping_open
from cronloupe_core.store.lock_patterns import load_catalogue
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.store.site_key import database_location

_CHARSET_TRIES = 3


class _SharedProcessList(ProcessList):
    """All the sites of a network have the same connections, so a batch looks at them once."""

    _batch = threading.local()

    @contextmanager
    def reading_once(self) -> Iterator[None]:
        self._batch.readings = []
        try:
            yield
        finally:
            self._batch.readings = None

    def read(self) -> Connections:
        readings: list[Connections] | None = getattr(self._batch, "readings", None)
        if readings is None:
            return super().read()
        if not readings:
            readings.append(super().read())
        return readings[0]


class _MemberAccess(SiteAccess):
    def __init__(
        self, profile: Profile, blog: Blog, network: SiteAccess, process_list: ProcessList
    ) -> None:
        super().__init__(profile, network.secrets)
        self.link, self.database, self.process_list = network.link, network.database, process_list
        self.install = network.install.blog(blog.id)
        # With the network's id at hand, no subquery for it need be built for each of 1,000 sites.
        self.options = store = OptionStore(self.database, Install(self.install.prefix))
        store.install = self.install
        sitemeta = network.options.tables["sitemeta"]
        store.tables["sitemeta"] = replace(sitemeta, network_id=blog.network_id)

    def close(self) -> None:
        """The connection stays: it is the network's."""
        self.caches.close()


class Member(Site):
    """Its profile is made from the network's, and is never saved."""

    def __init__(self, blog: Blog, network: Site, process_list: ProcessList) -> None:
        self.blog = blog
        install = network.access.install
        profile = replace(
            network.profile,
            id=f"{network.profile.id}/{blog.id}",
            name=blog.address,
            prefix=install.blog(blog.id).prefix,
            # WordPress picks the site by its address, so each goes by its own `siteurl`.
            url=network.profile.url if blog.id == install.blog_id else "",
        )
        access = _MemberAccess(profile, blog, network.access, process_list)
        super().__init__(profile, network.access.secrets, access)


class Network:
    """Its members use the connection of `site`, which the caller closes."""

    def __init__(self, site: Site) -> None:
        if not site.is_network:
            raise InvalidInput("This is not a multisite installation.")
        self._site = site
        self._process_list = _SharedProcessList(
            site.access.database, SiteNotes(database_location(site.profile))
        )
        self._members: dict[int, Member] = {}
        self._charset: str | None = None

    def members(self) -> list[Member]:
        """Asks the database. A site that is as it was keeps its `Member`."""
        known = set(self._members)
        members = {blog.id: self.member(blog) for blog in self._blogs()}
        if known and members.keys() - known:
            self._site.access.database.forget_tables()
        self._members = members
        return list(members.values())

    def member(self, blog: Blog) -> Member:
        known = self._members.get(blog.id)
        if known is None or known.blog != blog:
            known = self._members[blog.id] = Member(blog, self._site, self._process_list)
        return known

    def close(self) -> None:
        """Let go of the members' object caches."""
        for member in list(self._members.values()):
            member.close()

    def member_at(self, url: str | None = None) -> Member:
        blogs = self._blogs()
        return self.member(blog_at(blogs, url) if url else main_blog(blogs))

    def snapshots(self, members: Sequence[Member]) -> Iterator[Answer[Snapshot]]:
        """What their database says. A member that is in a job on another thread is passed over."""
        by_network: dict[int, list[Member]] = defaultdict(list)
        for member in members:
            by_network[member.blog.network_id].append(member)
        for alike in by_network.values():
            for start in range(0, len(alike), SITES_PER_STATEMENT):
                with ExitStack() as stack:
                    free = []
                    for member in alike[start : start + SITES_PER_STATEMENT]:
                        if member.busy.acquire(blocking=False):
                            stack.callback(member.busy.release)
                            free.append(member)
                    answers = self._answers(free) if free else []
                yield from answers

    def _blogs(self) -> list[Blog]:
        blogs = list_blogs(self._site.access.database, self._site.access.install.base_prefix)
        if not blogs:
            raise NotWordPress("No sites found in the network. Check the table prefix.")
        return blogs

    def _answers(self, members: list[Member]) -> list[Answer[Snapshot]]:
        try:
            fetched = self._fetch(members)
        except Unreachable:
            raise
        except CronloupeError as error:
            # One missing or crashed table fails the whole statement, so narrow it down.
            if len(members) == 1:
                return [Answer(members[0], error=error)]
            half = len(members) // 2
            return self._answers(members[:half]) + self._answers(members[half:])
        with self._process_list.reading_once(), keeping_open():
            return [_answer(member, fetched[member.profile.prefix]) for member in members]

    def _fetch(self, members: list[Member]) -> dict[str, Fetched]:
        """Only the sites that have changed are sent."""
        self._share_charset(members[:1])
        batch = NetworkQuery(members[0].access.options, load_catalogue().name_patterns)
        by_prefix = {member.profile.prefix: member for member in members}
        last = {
            p: seen
            for p, member in by_prefix.items()
            if (seen := member.reader.options.last_fetched)
        }
        checksums = batch.checksums(list(last))
        same = {prefix: seen for prefix, seen in last.items() if seen.checksum == checksums[prefix]}
        known = {prefix: member.reader.row.data for prefix, member in by_prefix.items()}
        fresh = batch.fetch([prefix for prefix in by_prefix if prefix not in same], known)
        telling = [by_prefix[prefix] for prefix, found in fresh.items() if not found.is_ascii]
        telling.sort(key=lambda member: (fresh[member.profile.prefix].cron or b"").isascii())
        read_as = members[0].access.options.charset.name
        for member in telling[:_CHARSET_TRIES]:
            if self._charset is None:
                charset = member.access.options.charset
                charset.work_out()
                self._charset = charset.name if charset.is_certain else None
        if self._charset not in (None, read_as):
            self._share_charset(members)
            return batch.fetch(list(by_prefix), known)
        self._share_charset(telling)
        return same | fresh

    def _share_charset(self, members: list[Member]) -> None:
        """The sites have one wp-config.php, so what one shows of DB_CHARSET holds for all."""
        if self._charset:
            for member in members:
                charset = member.access.options.charset
                charset.name, charset.is_certain = self._charset, True


def _answer(member: Member, fetched: Fetched) -> Answer[Snapshot]:
    try:
        return Answer(member, member.snapshot(database_only=True, fetched=fetched))
    except Unreachable:
        raise
    except CronloupeError as error:
        return Answer(member, error=error)
