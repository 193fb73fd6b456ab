"""One site through its companion, and the other sites of its network."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from cronloupe_core.access.address import AddressFinder
from cronloupe_core.access.database.columns import shape_of
from cronloupe_core.access.database.install import Install
from cronloupe_core.access.https.bridge import INSPECT_ALL, RouteBridge
from cronloupe_core.access.https.cache import RouteCacheFinder
from cronloupe_core.access.https.calls import Call, SiteCalls, WebSession, value_of
from cronloupe_core.access.https.endpoint import REPLY_SECONDS
from cronloupe_core.access.https.options import RouteOptions, cron_of, reading_options, rows_of
from cronloupe_core.access.https.process_list import RouteProcessList
from cronloupe_core.access.https.tables import RouteTables
from cronloupe_core.access.interfaces import Fetched, Known
from cronloupe_core.access.site_access import Once, SiteAccess
from cronloupe_core.access.tables.storage_faults import judge_storage
from cronloupe_core.base.profile import Profile, Secrets
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import digest, to_bytes
from cronloupe_core.model.address import SiteAddress
from cronloupe_core.model.blogs import Blog
from cronloupe_core.model.companion.status import CODE_OPTION
from cronloupe_core.model.health.storage import Storage
from cronloupe_core.model.settings import NETWORK_NAMES, OPTION_NAMES, UPDATE_CHECKS
from cronloupe_core.store.lock_patterns import built_in_catalogue, load_catalogue
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.store.site_key import database_location

_NOTHING_KNOWN = Known(None, None)


class _OwnAddress(AddressFinder):
    def find(self, progress: Progress | None = None) -> SiteAddress:
        """The site answers at its address, so its `siteurl` counts where it is on that host."""
        entered, stored = self._profile.url, self._stored().siteurl
        is_same_host = not entered or urlsplit(entered).netloc == urlsplit(stored).netloc
        return SiteAddress(stored if is_same_host else entered, is_confirmed=True)


class HttpsAccess(SiteAccess):
    database: WebSession
    tables: RouteTables
    late_write_seconds = REPLY_SECONDS + 5
    writes_plugin_options = False

    def __init__(self, profile: Profile, secrets: Secrets, calls: SiteCalls | None = None) -> None:
        self.profile, self.secrets = profile, secrets
        self.calls = calls or SiteCalls(WebSession(profile, secrets), profile.url)
        if not calls:  # The first snapshot will want the site's code.
            self.calls.expected = [INSPECT_ALL, reading_options("options", [CODE_OPTION])]
        self.database = session = self.calls.session
        notes = SiteNotes(database_location(session.profile))
        self.process_list = RouteProcessList(self.calls, notes)
        self.tables = RouteTables(self.calls, lambda: self.options, self._table_names)
        self.caches: RouteCacheFinder = RouteCacheFinder(self.calls, lambda: self.options)
        self.address = _OwnAddress(profile, lambda: self.options)
        self._site: Any = None  # The last answer to `fetch`, which describes the site too.
        self._tables_as_of = 0

    def fetch(self, patterns: tuple[str, ...], known: Known) -> Fetched:
        call = self.fetching(patterns, known)
        ahead = self.calls.read_ahead(call)
        return self.fetched(value_of(ahead) if ahead else self._refresh(call), known)

    def fetching(self, patterns: tuple[str, ...], known: Known) -> Call:
        # The companion has the patterns that come with the app.
        own = sorted(set(patterns) - set(built_in_catalogue().name_patterns))
        checksum = known.fetched and f"{known.fetched.checksum:030x}"
        cron = None if known.cron is None else digest(known.cron)
        shared = (*NETWORK_NAMES, *UPDATE_CHECKS)
        return Call("fetch", (OPTION_NAMES, shared, own, checksum, cron))

    def fetched(self, sent: Any, known: Known) -> Fetched:
        self._tables_as_of = self.database.tables_asked_for
        if sent is True and known.fetched:
            return known.fetched
        self._describe(sent)
        found = [
            row for kind in self.install.option_tables for row in rows_of(kind, sent[kind]).values()
        ]
        cron = self.options.last_cron = cron_of(sent["cron"], known.cron)
        stored = rows_of("options", sent["options"]).get("siteurl")
        cached = str(sent.get("cached_url") or "")
        self.caches.foreign_url = cached if stored and stored.value != to_bytes(cached) else ""
        self.caches.find()
        return Fetched(tuple(found), cron, int(sent["digest"], 16))

    def storage(self, row: bytes, is_late: bool) -> Storage:
        """Whether WordPress may write at all comes with the description of its code."""
        if not (found := self.calls.read(Call("storage"))):
            return Storage()
        return judge_storage(f"{self.install.prefix}options", shape_of(found[0]), row, *found[1:])

    def network(self) -> "RouteNetwork":
        return RouteNetwork(self)

    def revoke_password(self) -> bool:
        return bool(self.calls.read(Call("revoke")))

    def close(self) -> None:
        self.tables.shapes.clear()
        self.database.close()

    def _refresh(self, call: Call) -> Any:
        self._tables_as_of = self.database.tables_asked_for
        return self.calls.refresh(call)

    def _described(self) -> Any:
        if not self._site or self._tables_as_of != self.database.tables_asked_for:
            call = self.fetching(load_catalogue().name_patterns, _NOTHING_KNOWN)
            self._describe(sent := self._refresh(call))
            self.calls.keep([call], [{"value": sent}])
        return self._site

    def _describe(self, sent: Any) -> None:
        self._site = {key: sent[key] for key in ("prefix", "database", "network", "tables")}
        self.database.tables |= set(sent["tables"])

    def _table_names(self) -> list[str]:
        return list(self._described()["tables"])

    @Once
    def install(self) -> Install:
        site = self._site or self._described()
        install = Install(site["prefix"], *(site["network"] or ())[:2])
        return replace(install, database=str(site["database"]))

    @Once
    def options(self) -> RouteOptions:
        network = (self._site or self._described())["network"]
        return RouteOptions(self.calls, self.install, network[2] if network else 1)

    @Once
    def bridge(self) -> RouteBridge | None:
        return RouteBridge(self.calls, self.calls, self.install.blog_id)


class _NetworkSite(HttpsAccess):
    """Its rows are reached at the network's address. Its own plugins load only at its own."""

    def __init__(self, profile: Profile, blog: Blog, network: HttpsAccess) -> None:
        url = network.calls.url
        super().__init__(profile, network.secrets, SiteCalls(network.database, url, blog.id))
        self.install = network.install.blog(blog.id)
        self.options = RouteOptions(self.calls, self.install, blog.network_id)
        self._own_url = url if blog.id == network.install.blog_id else _trusted_url(url, blog)

    def close(self) -> None:
        """The connection stays: it is the network's."""

    @Once
    def bridge(self) -> RouteBridge | None:
        if not self._own_url:
            return None
        calls = SiteCalls(self.database, self._own_url, self.install.blog_id)
        return RouteBridge(calls, self.calls, self.install.blog_id)


def _trusted_url(network_url: str, blog: Blog) -> str:
    """Empty for a site with a domain of its own, which may have come to lead to another server."""
    top = urlsplit(network_url)
    try:
        own = urlsplit(f"{top.scheme}://{blog.domain}{blog.path}")
        host, port = own.hostname or "", own.port or top.port
    except ValueError:
        return ""
    parent = (top.hostname or "").removeprefix("www.")
    if port != top.port or own.username or not f".{host}".endswith(f".{parent}"):
        return ""
    return f"{top.scheme}://{top.netloc.replace(top.hostname or '', host)}{own.path}"


class RouteNetwork:
    def __init__(self, network: HttpsAccess) -> None:
        self._network = network
        self._sites: dict[int, HttpsAccess] = {}

    def blogs(self) -> list[Blog]:
        """Those that the user administers."""
        found = self._network.calls.read(Call("blogs"))
        return [
            Blog(n, net, domain, path, tuple(flags), main)
            for n, net, domain, path, flags, main in found
        ]

    def member(self, profile: Profile, blog: Blog) -> HttpsAccess:
        self._sites[blog.id] = _NetworkSite(profile, blog, self._network)
        return self._sites[blog.id]

    def fetch(self, known: Mapping[int, Known], patterns: tuple[str, ...]) -> dict[int, Fetched]:
        sites = [(blog, self._sites[blog], each) for blog, each in known.items()]
        commands = [site.calls.command(site.fetching(patterns, each)) for _, site, each in sites]
        results = self._network.database.ask(self._network.calls.url, commands)
        return {
            blog: site.fetched(value_of(result), each)
            for (blog, site, each), result in zip(sites, results, strict=True)
        }
