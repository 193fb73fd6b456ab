"""The sites of a network through one database connection."""

from collections.abc import Callable, Mapping, Sequence
from typing import cast

from sqlalchemy import column, select, table

from cronloupe_core.access.database.connection import Database
from cronloupe_core.access.interfaces import Fetched, Known
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.access.sql.network_query import NetworkQuery
from cronloupe_core.access.sql.option_store import OptionStore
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
        stores = {self._stores[blog].install.prefix: self._stores[blog] for blog in known}
        found = self._fetch(stores, dict(zip(stores, known.values(), strict=True)), patterns)
        return {blog: found[prefix] for blog, prefix in zip(known, stores, strict=True)}

    def _fetch(
        self,
        stores: Mapping[str, OptionStore],
        known: Mapping[str, Known],
        patterns: tuple[str, ...],
    ) -> dict[str, Fetched]:
        """By prefix. Only the sites that have changed are sent."""
        first = next(iter(stores.values()))
        self._share_charset([first])
        batch = NetworkQuery(first, patterns)
        last = {prefix: each.fetched for prefix, each in known.items() if each.fetched}
        checksums = batch.checksums(list(last))
        same = {prefix: seen for prefix, seen in last.items() if seen.checksum == checksums[prefix]}
        rows = {prefix: each.cron for prefix, each in known.items()}
        fresh = batch.fetch([prefix for prefix in stores if prefix not in same], rows)
        telling = [stores[prefix] for prefix, found in fresh.items() if not found.is_ascii]
        telling.sort(key=lambda store: (fresh[store.install.prefix].cron or b"").isascii())
        read_as = first.charset.name
        for store in telling[:_CHARSET_TRIES]:
            if self._charset is None:
                store.charset.work_out()
                self._charset = store.charset.name if store.charset.is_certain else None
        if self._charset not in (None, read_as):
            self._share_charset(list(stores.values()))
            return batch.fetch(list(stores), rows)
        self._share_charset(telling)
        return same | fresh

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
