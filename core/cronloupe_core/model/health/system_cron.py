"""Lines for a crontab that run a site's events, or a network's, without waiting for a visitor."""

import hashlib
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import urlsplit

from cronloupe_core.base.profile import Profile
from cronloupe_core.model.address import SiteAddress
from cronloupe_core.model.blogs import Blog

EVERY_FIVE_MINUTES = "*/5 * * * *"
AFTERWARDS = "Once it works, set DISABLE_WP_CRON to true in wp-config.php."
_CHECK_ADDRESS = " (check the address: a copy's database may hold the original's)"
# Their requests all start in the same minute, and each takes a PHP worker.
_MOST_REQUESTS = 20


class CronProgram(StrEnum):
    CURL = "curl"
    WP_CLI = "wp-cli"
    CRONLOUPE = "cronloupe"


@dataclass(frozen=True)
class CronLine:
    title: str
    program: CronProgram
    commands: tuple[str, ...]  # For a shell. Several where each site of a network needs its own.
    needs: tuple[str, ...]  # Programs that must be on the path.
    is_certain: bool = True  # That it reaches this site, and not the one that this copies.

    @property
    def text(self) -> str:
        return "\n".join(map(crontab_entry, self.commands))


def crontab_entry(command: str) -> str:
    # In a crontab, a bare % ends the command.
    return f"{EVERY_FIVE_MINUTES} " + command.replace("%", "\\%")


def system_cron_lines(
    profile: Profile, site: SiteAddress, blogs: Sequence[Blog] = ()
) -> list[CronLine]:
    """The best first. With `blogs`, each covers that whole network, as DISABLE_WP_CRON does.

    A site's address is untrusted, so one that could end the line or the quoting is left out.
    """
    address = _plain_address(site.url)
    by_request = _by_request(profile, _addresses(address, blogs), site.is_confirmed, bool(blogs))
    on_server = []
    if _is_plain(profile.path) and (address or not blogs):
        on_server = _on_server(profile.path, address if blogs else "")
    # A folder cannot lead to another site, and covers those that a network gains later.
    return by_request + on_server if site.is_confirmed and not blogs else on_server + by_request


def _addresses(address: str, blogs: Sequence[Blog]) -> list[str]:
    """All of them, or none."""
    if not (address and blogs):
        return [address] if address else []
    scheme, host = urlsplit(address)[:2]
    found = [_plain_address(f"{scheme}://{blog.address}") for blog in blogs if not blog.flags]
    is_at_home = host.lower() in {blog.domain.lower() for blog in blogs}
    return found if is_at_home and all(found) and len(found) <= _MOST_REQUESTS else []


def _by_request(
    profile: Profile, addresses: list[str], is_certain: bool, is_network: bool
) -> list[CronLine]:
    # The password belongs in ~/.netrc, not in a crontab.
    curl = ["curl", "-fsSLg", *(["--netrc"] if profile.http_user else []), "-o", "/dev/null"]
    commands = tuple(shlex.join([*curl, f"{each}/wp-cron.php?doing_wp_cron"]) for each in addresses)
    title = "With curl, from any machine" + ", for the sites that the network has now" * is_network
    title += "" if is_certain else _CHECK_ADDRESS
    return [CronLine(title, CronProgram.CURL, commands, ("curl",), is_certain)] if commands else []


def _on_server(path: str, network_address: str) -> list[CronLine]:
    # A path such as ~/www is left to the shell's working folder, which is the home.
    folder = f"--path={path.removeprefix('~/')}"
    run = ["event", "run", "--due-now", "--quiet", folder]
    guard = f"/tmp/wp-cron-{hashlib.sha256(ascii([folder]).encode()).hexdigest()[:8]}.lock"
    with_wp, with_own, covers = ["wp", "cron", *run], ["cronloupe-cli", *run], ""
    if network_address:
        live = ["--archived=0", "--deleted=0", "--spam=0"]
        sites = ["wp", "site", "list", "--field=url", *live]
        # Not xargs, which would stop at the first site whose job dies of a fatal error.
        each = (
            f'while read -r url; do {shlex.join(with_wp[:-1])} "$1" --url="$url" </dev/null; done'
        )
        script = f'{shlex.join(sites)} "$1" "$2" | {each}'
        with_wp = ["sh", "-c", script, "sh", folder, f"--url={network_address}"]
        with_own, covers = [*with_own, "--network"], ", for every site of the network"
    return [
        CronLine(
            f"With WP-CLI, on the server{covers}",
            CronProgram.WP_CLI,
            (shlex.join(["flock", "-n", guard, *with_wp]),),
            ("wp", "php", "flock"),
        ),
        CronLine(
            f"With Cronloupe, on the server{covers}",
            CronProgram.CRONLOUPE,
            (shlex.join(with_own),),
            ("cronloupe-cli", "php"),
        ),
    ]


def _plain_address(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if _is_plain(url) and parts.scheme in ("http", "https") and parts.hostname:
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    return ""


def _is_plain(text: str) -> bool:
    return bool(text) and text.isprintable() and "\\" not in text


@dataclass(frozen=True)
class SpawnTest:
    ok: bool
    message: str
    cause: str = ""  # With the way out.
    warnings: tuple[str, ...] = ()
    runs_anyway: bool = False  # Visits do not start cron, but events are seen to run on time.
    is_unsettled: bool = False  # Visits do not start cron. No event is late, but none has run.
