"""What came back instead of the companion's reply, in words that name the cause and the way out."""

import re
from typing import Any

import httpx

from cronloupe_core.access.transport.http_problems import retry_after, shown
from cronloupe_core.base.errors import (
    AccessDenied,
    CronloupeError,
    DamagedTable,
    NotThisWay,
    NotWordPress,
    Refused,
    SiteDown,
    Unreachable,
)
from cronloupe_core.base.profile import Profile
from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.companion.status import CompanionMissing
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.php.shapes import has_shape

NO_PASSWORD = (
    "No application password is known for this site. Create one in wp-admin, under Users > Profile,"
    " and enter it in the site's profile or set CRONLOUPE_WP_PASSWORD."
)
PASSWORDS_OFF = (
    "Application passwords are switched off on this site, or for this user. Security plugins such"
    " as Wordfence have a setting for that. WordPress also turns them off where it does not see"
    " HTTPS, as behind a proxy that does not tell it."
)
_UPLOAD = "Upload the zip from `cronloupe-cli companion zip FILE --routes` in Plugins > Add New."
_BY_DATABASE = "A profile that connects to the site's database can do it."
_ALLOW = "Allow your address there, or requests whose address holds /cronloupe/v1/."
_SHORTEST_WAIT = 2
_WRONG_LOGIN = ("incorrect_password", "invalid_username", "invalid_email")
_ERROR = re.compile(r'\{"code":"([\w-]{1,80})","message":"((?:[^"\\]|\\.){0,300})')
_CHALLENGE = re.compile(
    r"captcha|challenge|just a moment|checking your browser|firewall|site has been limited", re.I
)
_MARK = re.compile(r"cronloupe-[0-9a-f]{24}:[A-Za-z0-9+/]{20}")


class NotDelivered(Unreachable):
    """No command of the request was carried out."""


class Page:
    def __init__(self, url: httpx.URL, response: httpx.Response, text: str) -> None:
        self.url, self.status, self.text = url, response.status_code, text
        self.onward = response.next_request.url if response.next_request else None
        # Notices may come before WordPress's JSON.
        self.code, self.message = found.groups() if (found := _ERROR.search(text)) else ("", "")
        headers = response.headers
        self.wants_basic_login = self.status == 401 and "www-authenticate" in headers
        self.is_challenge = "cf-mitigated" in headers or bool(_CHALLENGE.search(text[:20_000]))
        self.retry_after = min(retry_after(response, _SHORTEST_WAIT), 900)

    @property
    def rejects_password(self) -> bool:
        return self.code in _WRONG_LOGIN

    @property
    def may_have_other_address(self) -> bool:
        """Some servers and firewalls take only /wp-json/, as others take only ?rest_route=."""
        return self.status in (403, 404, 405) and not (self.code or self.is_challenge)


def explain(page: Page, profile: Profile) -> CronloupeError:
    site = shown(page.url).partition("wp-json/")[0]
    if page.code and page.status != 429 and page.status < 500:
        return _from_wordpress(page, site, printable(profile.wordpress_user))
    if page.onward:
        return NotDelivered(
            f"{site} redirects to {shown(page.onward)}, and the password is not sent on. If that is"
            " the site, enter it as its address. Otherwise a login or maintenance plugin is in the"
            " way."
        )
    if page.wants_basic_login:
        user = printable(profile.http_user)
        way_out = "Enter the HTTP user and password in the profile, or add ?http-user=NAME to --wp."
        return AccessDenied(
            f"{site} is behind basic authentication. "
            + (f"It turned down the password of {user}. Check both." if user else way_out)
        )
    if page.status == 429:
        return throttled(site, page.retry_after)
    if _MARK.search(page.text):
        return Unreachable(
            f"{site} answered with its reply to an earlier request, so a page cache is in the way."
            " Exclude addresses that hold /cronloupe/v1/ from it."
        )
    answered = f"{site} answered with HTTP {page.status}."
    if page.is_challenge and page.status not in (500, 502, 504):
        return NotDelivered(f"{site} shows a firewall's challenge page. {_ALLOW}")
    if page.status == 413:
        return Refused(
            f"{answered} The web server takes no request of this size. Change fewer at once, or"
            " raise its limit (client_max_body_size in nginx)."
        )
    if page.status in (401, 403, 405, 406):
        return NotDelivered(f"{answered} A firewall or security plugin blocks it. {_ALLOW}")
    if page.status >= 500:
        kind = SiteDown if page.status == 500 else Unreachable
        return kind(f"{answered} {_SERVER_FAULTS.get(page.status, _OTHER_FAULT)}")
    if page.status >= 300:
        return NotWordPress(f"{answered} Check that this is the address of a WordPress site.")
    return Unreachable(
        f"{site} answered with a page, not with WordPress's REST API. Check the address. A page"
        " cache may be answering, or a plugin has switched the REST API off: exempt /cronloupe/v1/."
    )


_NO_ANSWER = "The web server got no answer from PHP in time. Try again, and check that PHP runs."
_OTHER_FAULT = "The web server, or a proxy in front of it, failed. Try again, or ask the host."
_SERVER_FAULTS = {
    **dict.fromkeys((502, 504, 524), _NO_ANSWER),
    500: "PHP failed while loading the site, and this way in needs WordPress to load. The site's"
    " error log says why.",
    503: "The site is in maintenance mode or overloaded. Try again later.",
}


def _from_wordpress(page: Page, site: str, user: str) -> CronloupeError:
    if page.rejects_password:
        return AccessDenied(
            f"{site} did not accept the application password of {user}. It may have been revoked,"
            " and the password for wp-admin is not one. Create one under Users > Profile."
        )
    match page.code:
        case "rest_no_route":
            return CompanionMissing(
                f"{site} has no active companion that accepts connections. {_UPLOAD}"
            )
        case "application_passwords_disabled" | "application_passwords_disabled_for_user":
            return AccessDenied(PASSWORDS_OFF)
        case "cronloupe_forbidden":
            return AccessDenied(f"{user} is no administrator of {site}. Log in as one.")
        case "cronloupe_network_only":
            return AccessDenied(
                f"{site} is part of a network, and {user} is not the network's administrator. Log"
                " in as one. The network's owner can admit the administrators of its sites with"
                " define('CRONLOUPE_ALLOW_SITE_ADMINS', true) in wp-config.php."
            )
        case "cronloupe_no_login":
            return AccessDenied(
                f"The server of {site} drops the headers that carry the password. Ask the host to"
                " pass Authorization on to PHP."
            )
        case "cronloupe_too_large":
            return refusal("too_large", "")
    return AccessDenied(
        f"The REST API of {site} is switched off or restricted ({page.code}:"
        f" {printable(page.message)}). Allow cronloupe/v1 in the plugin that does so."
    )


def throttled(site: str, seconds: float) -> NotDelivered:
    return NotDelivered(
        f"{site} limits how often it is asked (HTTP 429), so it is left alone for"
        f" {duration(round(seconds))}. If that keeps happening, allow your address in its firewall."
    )


def other_version(theirs: object, ours: int) -> CronloupeError:
    if isinstance(theirs, int) and theirs > ours:
        return Refused("The site's companion is newer than this app. Update Cronloupe.")
    return CompanionMissing(
        f"The site's companion is older than this app needs. {_UPLOAD} If it is a must-use plugin,"
        " run `cronloupe-cli companion install` on the site's folder instead."
    )


def refusal(reason: str, detail: Any) -> CronloupeError:
    """Why the companion did not carry out a command."""
    said = printable(masked_text(str(detail)))[:300]
    if reason in _NOT_THIS_WAY:
        what = _NOT_THIS_WAY[reason].format(said)
        return NotThisWay(f"Over HTTPS, {what}. Nothing was changed. {_BY_DATABASE}")
    match reason:
        case "unknown":
            return other_version(0, 1)
        case "forbidden":
            return AccessDenied("This user is no administrator of that site of the network.")
        case "other_site":
            return Refused("That address leads to another site of the network. Check its domain.")
        case "unstorable" if has_shape(detail, (str, str)):
            charset, text = (printable(str(part)) for part in detail)
            return Refused(
                f"The table is in {charset} and cannot store “{text.removesuffix(chr(34))[:20]}”;"
                " it would damage the row. Leave that text out, or convert the table to utf8mb4."
            )
        case "too_long":
            return Refused(
                f"That is more than the column {said} holds, and the database would cut it short."
                " Nothing was changed. Store less, or have the column made LONGTEXT."
            )
        case "no_table":
            return NotWordPress(f"A table is missing ({said}).")
        case "damaged":
            return DamagedTable(said)
        case "too_large":
            return Refused("That is more than the companion takes at once. Choose fewer.")
        case "late":
            return Refused("The site took too long to load, so nothing was changed. Try again.")
        case "column":
            return NotWordPress(f"A table lacks a column ({said}). Restore or upgrade that table.")
        case "database" | "contention":
            return Refused(f"The site's database reported an error: {said or 'none given'}.")
    # It may have failed half-way.
    return Unreachable(f"The companion could not carry that out ({printable(reason)} {said}).")


_NOT_THIS_WAY = {
    "object": "no PHP object is written that the site did not hold, since one can run code",
    "unreadable": "no cron row is written that cannot be read",
    "php_event": "no PHP event of WP Crontrol is added or changed, since that runs code",
    "php_event_rights": "a PHP event of WP Crontrol is left alone unless the user may edit files",
    "option": "only cron's options and locks can be used, and “{}” does not count as one",
    "table": "that cannot be done to the table {}",
}
