"""Which tables in a database belong to a WordPress site."""

import re
from collections.abc import Set
from dataclasses import dataclass

from cronloupe_core.base.errors import NotWordPress
from cronloupe_core.base.text import printable
from cronloupe_core.model.options import TableKind


@dataclass(frozen=True)
class Install:
    prefix: str
    network_prefix: str | None = None  # Set on every site of a multisite network.
    blog_id: int = 1
    database: str = ""  # Its name, where the profile does not have it.

    @property
    def base_prefix(self) -> str:
        return self.prefix if self.network_prefix is None else self.network_prefix

    @property
    def option_tables(self) -> tuple[TableKind, ...]:
        return ("options",) if self.network_prefix is None else ("options", "sitemeta")

    def blog(self, blog_id: int) -> "Install":
        prefix = self.base_prefix if blog_id == 1 else f"{self.base_prefix}{blog_id}_"
        return Install(prefix, self.base_prefix, blog_id, self.database)


def _install(prefix: str, tables: Set[str]) -> Install:
    def is_network(base: str) -> bool:
        return f"{base}blogs" in tables and f"{base}sitemeta" in tables

    if is_network(prefix):
        return Install(prefix, prefix)
    # A network's own prefix may end in digits too, so try each place to cut.
    for cut in reversed(range(len(prefix))):
        if re.fullmatch(r"[1-9]\d*_", prefix[cut:]) and is_network(prefix[:cut]):
            return Install(prefix, prefix[:cut], int(prefix[cut:-1]))
    return Install(prefix)


def find_prefixes(tables: Set[str]) -> list[str]:
    """One for each install; a network counts once. Plugins have tables named *options too."""
    installs = [
        _install(name.removesuffix("options"), tables)
        for name in tables
        if name.endswith("options")
    ]
    complete = [install for install in installs if f"{install.prefix}posts" in tables]
    return sorted({install.base_prefix for install in complete or installs})


def find_install(tables: Set[str], prefix: str, database: str) -> Install:
    if not prefix:
        prefixes = find_prefixes(tables)
        if len(prefixes) != 1:
            raise NotWordPress(_choices(prefixes, database))
        prefix = prefixes[0]
    # Servers on Windows and macOS store table names in lower case.
    for spelling in (prefix, prefix.lower()):
        install = _install(spelling, tables)
        if f"{spelling}options" in tables or install.network_prefix == spelling:
            return install
    raise NotWordPress(
        f"There is no table {printable(prefix)}options, so the prefix is wrong. "
        + _choices(find_prefixes(tables), database)
    )


def _choices(prefixes: list[str], database: str) -> str:
    if not prefixes:
        return (
            f"'{printable(database)}' holds no WordPress tables that this user may read, under any "
            "prefix. Check the database's name and the user's rights."
        )
    names = printable(", ".join(prefixes[:20]))
    if len(prefixes) == 1:
        return f"The site in '{printable(database)}' has the prefix {names}."
    return f"'{printable(database)}' holds several WordPress sites. Choose a table prefix: {names}."
