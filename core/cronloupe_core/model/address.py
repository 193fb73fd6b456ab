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
        folder = address_key(stored.siteurl)[len(address_key(stored.home)) :] if is_below else ""
        configured, strays_to = constants.home.rstrip("/") + folder, stored.siteurl
    # An address that repeats the database's may have been filled in from there.
    if entered and address_key(entered) not in map(address_key, (stored.siteurl, stored.home)):
        return SiteAddress(entered, True, strays_to)
    if configured and address_key(configured) != address_key(entered):
        return SiteAddress(configured, True, strays_to)
    return SiteAddress(entered or stored.siteurl, constants is not None)


def is_same_address(one: str, other: str) -> bool:
    """WordPress's own folder may be below the home page."""
    return _is_within(one, other) or _is_within(other, one)


def _has_moved(home: str, stored: AddressPair) -> bool:
    is_same = address_key(home) == address_key(stored.home) or _is_within(stored.siteurl, home)
    return bool(home) and not is_same


def _is_within(url: str, top: str) -> bool:
    return bool(top) and f"{address_key(url)}/".startswith(f"{address_key(top)}/")


def address_key(url: str) -> str:
    """Returns the address without its scheme, "www." and final slash, for comparing."""
    host, slash, path = re.sub(r"(?i)^https?://(www\.)?", "", url).partition("/")
    return f"{host.lower()}{slash}{path}".rstrip("/")
