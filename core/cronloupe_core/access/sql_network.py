"""The sites of a network through one database connection."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from cronloupe_core.access.caches.finder import CacheSearch
from cronloupe_core.access.install import Install, list_blogs
from cronloupe_core.access.interfaces import Fetched, Known
from cronloupe_core.access.network_query import NetworkQuery
from cronloupe_core.access.option_store import OptionStore
from cronloupe_core.access.sql_access import SqlAccess
from cronloupe_core.base.profile import Profile
from cronloupe_core.model.blogs import Blog

_CHARSET_TRIES = 3


class _MemberAccess(SqlAccess):
    def __init__(self, profile: Profile, blog: Blog, network: SqlAccess) -> None:
        super().__init__(profile, network.secrets)
        self._network = network
        self.link, self.database, self.tables = network.link, network.database, network.tables
        self.process_list = network.process_list
        self.caches = CacheSearch(self, network.caches)
        self.install = network.install.blog(blog.id)
        # With the network's id at hand, no subquery for it need be built for each of 1,000 sites.
        self.options = store = OptionStore(self.database, Install(self.install.prefix))
        store.install = self.install
        sitemeta = network.options.tables["sitemeta"]
        store.tables["sitemeta"] = replace(sitemeta, network_id=blog.network_id)

    def has_entered_address(self) -> bool:
        """An address that repeats the database's vouches for the others in that database."""
        network = self._network
        return network.has_entered_address() and not network.address.find().is_confirmed

    def close(self) -> None:
        """The connection stays: it is the network's."""
        self.caches.close()


class SqlNetwork:
    def __init__(self, network: SqlAccess) -> None:
        self._network = network
        self._stores: dict[int, OptionStore] = {}
        self._charset: str | None = None

    def blogs(self) -> list[Blog]:
        return list_blogs(self._network.database, self._network.install.base_prefix)

    def member(self, profile: Profile, blog: Blog) -> SqlAccess:
        member = _MemberAccess(profile, blog, self._network)
        self._stores[blog.id] = member.options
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
