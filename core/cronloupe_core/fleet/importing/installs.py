"""The WordPress sites in a database, with what a profile needs to know of each."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from cronloupe_core.access.database.install import find_install, find_prefixes
from cronloupe_core.access.sql.access import SqlAccess
from cronloupe_core.access.sql.network import list_blogs
from cronloupe_core.access.sql.option_store import OptionStore
from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Profile
from cronloupe_core.base.text import printable
from cronloupe_core.fleet.importing.draft import has_guessed_name
from cronloupe_core.model.blogs import main_blog
from cronloupe_core.model.settings import Settings
from cronloupe_core.site import Site
from cronloupe_core.store.profiles import ProfileStore

MAX_INSTALLS = 100


@dataclass(frozen=True)
class FoundInstall:
    prefix: str  # Of a network, its main site's.
    name: str
    url: str
    charset: str  # Empty where the data does not show it.

    def fill_in(self, profile: Profile) -> Profile:
        """What the user has entered stays."""
        return replace(
            profile,
            prefix=profile.prefix or self.prefix,
            name=profile.name or self.name,
            url=profile.url or ("" if profile.path else self.url),
            charset=profile.charset or self.charset,
        )


def find_installs(site: Site) -> list[FoundInstall]:
    """The one that the profile's prefix names or, without a prefix, all of them."""
    access, prefix = site.access, site.profile.prefix
    if not isinstance(access, SqlAccess):  # An address leads to one site, and needs no prefix.
        settings = site.reader.settings
        return [FoundInstall("", printable(settings.name.strip())[:100], site.url, "")]
    prefixes = [prefix] if prefix else find_prefixes(access.database.tables)
    # With none at all, the empty prefix brings the error that says so.
    return [_describe(access, prefix) for prefix in prefixes[:MAX_INSTALLS] or [""]]


def complete_saved(found: Mapping[Profile, FoundInstall]) -> dict[Profile, Profile]:
    """Store what imported sites have told of themselves. Returns each old profile's new one."""
    store, completed = ProfileStore(), {}
    # A profile that was edited meanwhile may name another site.
    for profile in filter(found.__contains__, store.load()):
        filled = found[profile].fill_in(
            replace(profile, name="") if has_guessed_name(profile) else profile
        )
        new = {key: getattr(filled, key) for key in ("prefix", "url", "charset", "name")}
        # A title that another site has already would not tell the two apart.
        for changes in (new, new | {"name": profile.name}):
            with suppress(InvalidInput):
                completed[profile] = store.update(profile.id, **changes)
                break
    return completed


def _describe(access: SqlAccess, prefix: str) -> FoundInstall:
    database, profile = access.database, access.profile
    install = find_install(database.tables, prefix, profile.sqlite_file or profile.database)
    is_network = install.prefix == install.network_prefix
    blogs = list_blogs(database, install.prefix) if is_network else []
    if blogs:
        install = install.blog(main_blog(blogs).id)
    store = OptionStore(database, install)
    store.charset.work_out()
    settings = Settings(store.read("blogname", "siteurl").values())
    name = settings.name.strip() or settings.url.partition("://")[2] or install.prefix
    is_shown = store.charset.is_certain and not database.is_sqlite
    return FoundInstall(
        install.prefix,
        printable(name)[:100],
        printable(settings.url),
        store.charset.name if is_shown else "",
    )
