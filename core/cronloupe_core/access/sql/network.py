"""The sites of a network through one database connection."""

from collections.abc import Callable, Mapping, Sequence
from typing import cast

from sqlalchemy import column, select, table

from cronloupe_core.access.database.connection import Database
from cronloupe_core.access.interfaces import Fetched, Known
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.access.sql.option_store import OptionStore
from cronloupe_core.access.sql.snapshot_query import checksums, fetch
from cronloupe_core.base.profile import Profile
from cronloupe_core.model.blogs import Blog

_CHARSET_TRIES = 3
_FLAGS = ("archived", "spam", "deleted")


class SqlNetwork:
    def __init__(
        self, network: OptionStore, open_member: Callable[[Profile, Blog], SiteAccess]
    ) -> None:
        self._network, self._open_member = network, open_member
        self._stores: dict[int, OptionStore] = {}
        self._charset: str | None = None

    def blogs(self) -> list[Blog]:
        return list_blogs(self._network.database, self._network.install.base_prefix)

    def member(self, profile: Profile, blog: Blog) -> SiteAccess:
        member = self._open_member(profile, blog)
        self._stores[blog.id] = cast(OptionStore, member.options)
        return member

    def fetch(self, known: Mapping[int, Known], patterns: tuple[str, ...]) -> dict[int, Fetched]:
        """Only the sites that have changed are sent."""
        stores = {blog: self._stores[blog] for blog in known}

        def read(blogs: Sequence[int]) -> dict[int, Fetched]:
            found = fetch([stores[b] for b in blogs], patterns, [known[b].cron for b in blogs])
            return dict(zip(blogs, found, strict=True))

        self._share_charset(list(stores.values()))
        last = {blog: each.fetched for blog, each in known.items() if each.fetched}
        sums = zip(last, checksums([stores[blog] for blog in last], patterns), strict=True)
        same = {blog: last[blog] for blog, checksum in sums if last[blog].checksum == checksum}
        fresh = read([blog for blog in stores if blog not in same])
        read_as = stores[next(iter(fresh or stores))].charset.name
        telling = [blog for blog, found in fresh.items() if not found.is_ascii]
        telling.sort(key=lambda blog: (fresh[blog].cron or b"").isascii())
        for charset in (stores[blog].charset for blog in telling[:_CHARSET_TRIES]):
            if self._charset is None:
                charset.work_out()
                self._charset = charset.name if charset.is_certain else None
        self._share_charset(list(stores.values()))
        return same | fresh if self._charset in (None, read_as) else read(list(stores))

    def _share_charset(self, stores: Sequence[OptionStore]) -> None:
        """The sites have one wp-config.php, so what one shows of DB_CHARSET holds for all."""
        if self._charset:
            for store in stores:
                store.charset.name, store.charset.is_certain = self._charset, True


def list_blogs(database: Database, base_prefix: str) -> list[Blog]:
    """By id. A network's main site is the one at the network's own address."""
    names = ("blog_id", "site_id", "domain", "path", *_FLAGS)
    blogs = table(f"{base_prefix}blogs", *map(column, names))
    networks = table(f"{base_prefix}site", *map(column, ("id", "domain", "path")))
    is_main = (
        (networks.c.id == blogs.c.site_id)
        & (networks.c.domain == blogs.c.domain)
        & (networks.c.path == blogs.c.path)
    )
    query = select(networks.c.id, *blogs.c).select_from(blogs.outerjoin(networks, is_main))
    return [
        Blog(int(number), int(network), domain, path, _flags(flags), main is not None)
        for main, number, network, domain, path, *flags in database.rows(
            query.order_by(blogs.c.blog_id)
        )
    ]


def _flags(values: Sequence[object]) -> tuple[str, ...]:
    # Old networks keep `archived` as text.
    return tuple(name for name, value in zip(_FLAGS, values, strict=True) if str(value) != "0")
