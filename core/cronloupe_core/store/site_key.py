"""The text under which a site's history is stored: the whole route to its tables."""

import re
from pathlib import Path
from urllib.parse import quote, urlsplit

from cronloupe_core.base.profile import Profile

_SSH_ROUTE = re.compile(r"^ssh://[^@]*@([^>]*):\d+/[^/>]*>")


def database_location(profile: Profile) -> str:
    """The same for every profile, URL and folder that leads to a database the same way."""
    if profile.wordpress_user:
        return profile.url.lower()
    if profile.sqlite_file:
        return Path(profile.sqlite_file).expanduser().resolve().as_uri()
    host = "localhost" if profile.host in ("127.0.0.1", "::1") else profile.host.lower()
    via = ""
    if ssh := profile.ssh:
        via = f"ssh://{quote(ssh.user)}@{ssh.host}:{ssh.port or 22}/{quote(ssh.jump, safe='')}>"
    return f"{via}{profile.socket or f'{host}:{profile.port}'}/{profile.database}"


def site_key(profile: Profile, prefix: str, site_url: str) -> str:
    """With the site's host name, because one forwarded port can lead to many sites in turn."""
    try:
        host = urlsplit(site_url).hostname or ""
    except ValueError:
        host = ""
    return f"{database_location(profile)}/{prefix} {host!a}"


def by_host_only(key: str) -> str:
    """Without the SSH user, port and jump host, which is how format 1 named a site."""
    return _SSH_ROUTE.sub(r"\1>", key)
