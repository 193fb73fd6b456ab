"""The address of a site's wp-cron.php. A copy's database often still holds the original's."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class AddressPair:
    """As the options hold them, or as WP_SITEURL and WP_HOME replace them. Empty: not set."""

    siteurl: str = ""
    home: str = ""


@dataclass(frozen=True)
class SiteAddress:
    url: str
    # False: only the database vouches for it, so it may lead to the site that this one copies.
    is_confirmed: bool
    # Where WordPress itself sends its cron requests, if WP_HOME shows that to be another site.
    strays_to: str = ""


def choose_address(entered: str, stored: AddressPair, constants: AddressPair | None) -> SiteAddress:
    """`constants` is None where wp-config.php does not settle them."""
    configured, strays_to = "", ""
    if constants and constants.siteurl:
        configured = constants.siteurl
    elif constants and _has_moved(constants.home, stored):
        # WordPress's own folder keeps its place below the home page.
        is_below = _is_within(stored.siteurl, stored.home)
        folder = _place(stored.siteurl)[len(_place(stored.home)) :] if is_below else ""
        configured, strays_to = constants.home.rstrip("/") + folder, stored.siteurl
    # An address that repeats the database's may have been filled in from there.
    if entered and _place(entered) not in (_place(stored.siteurl), _place(stored.home)):
        return SiteAddress(entered, True, strays_to)
    if configured and _place(configured) != _place(entered):
        return SiteAddress(configured, True, strays_to)
    return SiteAddress(entered or stored.siteurl, constants is not None)


def _has_moved(home: str, stored: AddressPair) -> bool:
    is_same = _place(home) == _place(stored.home) or _is_within(stored.siteurl, home)
    return bool(home) and not is_same


def _is_within(url: str, top: str) -> bool:
    return bool(top) and f"{_place(url)}/".startswith(f"{_place(top)}/")


def _place(url: str) -> str:
    """Without what differs between two spellings of one site."""
    host, slash, path = re.sub(r"(?i)^https?://(www\.)?", "", url).partition("/")
    return f"{host.lower()}{slash}{path}".rstrip("/")
