"""Lines for a crontab that run this site's events without waiting for a visitor."""

import hashlib
import shlex
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from cronloupe_core.base.profile import Profile
from cronloupe_core.model.address import SiteAddress

_EVERY_FIVE_MINUTES = "*/5 * * * *"
_CHECK_ADDRESS = " (check the address: a copy's database may hold the original's)"
AFTERWARDS = "Once it works, set DISABLE_WP_CRON to true in wp-config.php."


@dataclass(frozen=True)
class CronLine:
    title: str
    text: str


def system_cron_lines(
    profile: Profile, site: SiteAddress, is_network: bool = False
) -> list[CronLine]:
    """A site's address is untrusted, so one that could end the line or the quoting is left out."""
    lines = []
    if address := _plain_address(site.url):
        # The password belongs in ~/.netrc, not in a crontab.
        login = ["--netrc"] if profile.http_user else []
        request = ["curl", "-fsSLg", *login, "-o", "/dev/null"]
        words = [*request, f"{address}/wp-cron.php?doing_wp_cron"]
        check = "" if site.is_confirmed else _CHECK_ADDRESS
        lines.append(_line(f"With curl, from any machine{check}", words))
    if _is_plain(profile.path) and (address or not is_network):
        where = [f"--path={profile.path}", *([f"--url={address}"] if is_network else [])]
        # A path such as ~/www is left to the shell's working folder, which is the home.
        where[0] = where[0].replace("=~/", "=", 1)
        run = ["event", "run", "--due-now", "--quiet", *where]
        guard = f"/tmp/wp-cron-{hashlib.sha256(ascii(where).encode()).hexdigest()[:8]}.lock"
        with_wp = ["flock", "-n", guard, "wp", "cron", *run]
        lines.append(_line("With WP-CLI, on the server", with_wp))
        lines.append(_line("With Cronloupe, on the server", ["cronloupe-cli", *run]))
    # The first is the one to paste, and the folder cannot lead to another site.
    return lines if site.is_confirmed or is_network else [*lines[1:], *lines[:1]]


def _plain_address(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if _is_plain(url) and parts.scheme in ("http", "https") and parts.hostname:
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    return ""


def _is_plain(text: str) -> bool:
    return bool(text) and text.isprintable() and "\\" not in text


def _line(title: str, words: list[str]) -> CronLine:
    # In a crontab, a bare % ends the command.
    command = shlex.join(words).replace("%", "\\%")
    return CronLine(title, f"{_EVERY_FIVE_MINUTES} {command}")


@dataclass(frozen=True)
class SpawnTest:
    ok: bool
    message: str
    cause: str = ""  # With the way out.
    warnings: tuple[str, ...] = ()
