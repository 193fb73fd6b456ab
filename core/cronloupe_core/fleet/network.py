"""A `Site` for each site of a network, and snapshots of them all in a few round trips."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from cronloupe_core.access.interfaces import Fetched
from cronloupe_core.access.site_access import NetworkAccess
from cronloupe_core.base.errors import CronloupeError, InvalidInput, NotWordPress, Unreachable
from cronloupe_core.fleet.fleet import Answer
from cronloupe_core.model.blogs import Blog, blog_at, main_blog
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.site import Site
from cronloupe_core.store.history_file import keeping_open
from cronloupe_core.store.lock_patterns import load_catalogue

# SQLite joins at most 500 statements, and MySQL opens all their tables at once.
SITES_PER_STATEMENT = 250


class Member(Site):
    """Its profile is made from the network's, and is never saved."""

    def __init__(self, blog: Blog, network: Site, way: NetworkAccess) -> None:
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
        super().__init__(profile, network.access.secrets, way.member(profile, blog))


class Network:
    """Its members use the connection of `site`, which the caller closes."""

    def __init__(self, site: Site) -> None:
        if not site.is_network:
            raise InvalidInput("This is not a multisite installation.")
        self._site = site
        self._way = site.access.network()
        self._members: dict[int, Member] = {}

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
            known = self._members[blog.id] = Member(blog, self._site, self._way)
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
        blogs = self._way.blogs()
        if not blogs:
            raise NotWordPress("No sites found in the network. Check the table prefix.")
        return blogs

    def _answers(self, members: list[Member]) -> list[Answer[Snapshot]]:
        try:
            known = {member.blog.id: member.reader.options.known for member in members}
            fetched = self._way.fetch(known, load_catalogue().name_patterns)
        except Unreachable:
            raise
        except CronloupeError as error:
            # One missing or crashed table fails the whole statement, so narrow it down.
            if len(members) == 1:
                return [Answer(members[0], error=error)]
            half = len(members) // 2
            return self._answers(members[:half]) + self._answers(members[half:])
        with self._site.access.process_list.reading_once(), keeping_open():
            return [_answer(member, fetched[member.blog.id]) for member in members]


def _answer(member: Member, fetched: Fetched) -> Answer[Snapshot]:
    try:
        return Answer(member, member.snapshot(database_only=True, fetched=fetched))
    except Unreachable:
        raise
    except CronloupeError as error:
        return Answer(member, error=error)
