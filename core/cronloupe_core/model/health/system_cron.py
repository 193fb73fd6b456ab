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
NO_CURL_NOTE = "curl ruled out"  # When a spawn test last showed that a request cannot work.
ROW_AT_RISK = (
    "The cron row is unreadable, and a request to the site would make WordPress erase it. Repair "
    "the row first."
)
# Where WP-CLI and others are usually installed. Cron looks only in /usr/bin and /bin.
USUAL_PATH = "/usr/local/bin:$HOME/bin:$HOME/.local/bin"
# wp-cron.php runs no job for a key that is not the lock.
TEST_KEY = "cronloupe-test"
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
    trial: str  # Works only where `commands` would, and runs no job.
    is_certain: bool = True  # That it reaches this site, and not the one that this copies.

    @property
    def text(self) -> str:
        """For pasting, where it is not known in which folder each program is."""
        path = "" if self.program is CronProgram.CURL else f'PATH="{USUAL_PATH}:$PATH" '
        return "\n".join(crontab_entry(path + command) for command in self.commands)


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
        on_server = _on_server(profile, address if blogs else "")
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
    urls = [f"{each}/wp-cron.php?doing_wp_cron" for each in addresses]
    commands = tuple(shlex.join([*curl, url]) for url in urls)
    trial = " && ".join(shlex.join([*curl, f"{url}={TEST_KEY}"]) for url in urls)
    title = "With curl, from any machine" + ", for the sites that the network has now" * is_network
    title += "" if is_certain else _CHECK_ADDRESS
    line = CronLine(title, CronProgram.CURL, commands, ("curl",), trial, is_certain)
    return [line] if commands else []


def _on_server(profile: Profile, network_address: str) -> list[CronLine]:
    # A path such as ~/www is left to the shell's working folder, which is the home.
    folder = f"--path={profile.path.removeprefix('~/')}"
    run = ["event", "run", "--due-now", "--quiet", folder]
    listing = ["event", "list", "--format=count", folder]
    # All accounts of a server share /tmp, and each may have a folder of this name.
    login = profile.ssh and (profile.ssh.user, profile.ssh.host)
    account = ascii([folder, profile.database, login]).encode()
    guard = ["flock", "-n", f"/tmp/wp-cron-{hashlib.sha256(account).hexdigest()[:8]}.lock"]
    with_wp, with_own, covers = ["wp", "cron", *run], ["cronloupe-cli", *run], ""
    wp_trial = ["wp", "cron", *listing]
    if network_address:
        live = ["--archived=0", "--deleted=0", "--spam=0"]
        sites = ["wp", "site", "list", "--field=url", *live]
        # Not xargs, which would stop at the first site whose job dies of a fatal error.
        each = (
            f'while read -r url; do {shlex.join(with_wp[:-1])} "$1" --url="$url" </dev/null; done'
        )
        script = f'{shlex.join(sites)} "$1" "$2" | {each}'
        with_wp = ["sh", "-c", script, "sh", folder, f"--url={network_address}"]
        wp_trial = [*sites, *with_wp[-2:]]
        with_own, covers = [*with_own, "--network"], ", for every site of the network"
    return [
        CronLine(
            f"With WP-CLI, on the server{covers}",
            CronProgram.WP_CLI,
            (shlex.join([*guard, *with_wp]),),
            ("wp", "php", "flock"),
            shlex.join([*guard, *wp_trial]),
        ),
        CronLine(
            f"With Cronloupe, on the server{covers}",
            CronProgram.CRONLOUPE,
            (shlex.join(with_own),),
            ("cronloupe-cli", "php"),
            shlex.join(["cronloupe-cli", *listing]),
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
    is_unsettled: bool = False  # The evidence shows neither that jobs run nor that they do not.
    rules_out_curl: bool = False  # A system cron's request would fare no better.
    is_sites_own_code: bool = False  # What ends a start is the site's code, not the way to it.
