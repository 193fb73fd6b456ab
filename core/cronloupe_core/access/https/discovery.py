"""What a site tells a visitor: where it lives, and whether it has the companion."""

import html
import json
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx

from cronloupe_core.access.https import problems
from cronloupe_core.access.https.problems import Page
from cronloupe_core.access.transport.http import web_client
from cronloupe_core.access.transport.http_limits import body_pieces
from cronloupe_core.access.transport.http_problems import explain_error
from cronloupe_core.base.errors import AccessDenied, NotWordPress, Unreachable
from cronloupe_core.base.profile import Profile, Secret, Secrets, check_private_address
from cronloupe_core.base.text import printable

_SECONDS = 20
_MAX_BYTES = 2_000_000
_MAX_REDIRECTS = 5
_FIELDS = "_fields=name,url,home,namespaces,authentication"


class NeedsHttpLogin(AccessDenied):
    pass


@dataclass(frozen=True)
class SiteIndex:
    url: str
    name: str
    admin_url: str
    has_routes: bool


def read_index(profile: Profile, secrets: Secrets) -> SiteIndex:
    first: Page | None = None
    for path in (f"?rest_route=/&{_FIELDS}", f"wp-json/?{_FIELDS}"):
        page = _get(httpx.URL(f"{profile.url}/{path}"), profile, secrets)
        url = str(page.url).partition("?")[0].removesuffix("wp-json/").rstrip("/")
        if page.wants_basic_login:
            raise NeedsHttpLogin(str(problems.explain(page, profile)))
        if index := _parsed(page.text):
            check_private_address(url)
            if "application-passwords" not in str(index.get("authentication")):
                raise AccessDenied(problems.PASSWORDS_OFF)
            name = printable(html.unescape(str(index.get("name") or "")))[:100].strip()
            own = str(index.get("url") or "").rstrip("/")
            # WordPress may have a folder of its own. The browser is sent to no other host.
            folder = own if own.startswith(f"{_origin(url)}/") else url
            return SiteIndex(url, name, f"{folder}/wp-admin", "cronloupe/v1" in index["namespaces"])
        if page.code and page.status in (401, 403):
            check_private_address(url)
            # The REST API is closed to visitors, so only the companion can say that it is there.
            probe = httpx.URL(f"{url}/?rest_route=/cronloupe/v1/present&at={time.time_ns()}")
            is_there = "cronloupe-present" in _get(probe, profile, secrets).text
            return SiteIndex(url, "", f"{url}/wp-admin", is_there)
        first = first or page
    assert first
    if first.status == 200 and not first.is_challenge:
        raise NotWordPress(
            f"No WordPress was found at {printable(profile.url)}. Give the address of its front"
            " page. If that is it, a plugin has switched the REST API off, which this way in needs."
        )
    raise problems.explain(first, profile)


def _origin(url: str) -> str:
    return "/".join(url.split("/")[:3])


def _parsed(text: str) -> dict[str, Any] | None:
    """Notices may come before it."""
    with suppress(ValueError, RecursionError):
        index, _ = json.JSONDecoder().raw_decode(text, text.index('{"name":'))
        return index if isinstance(index.get("namespaces"), list) else None
    return None


def _get(url: httpx.URL, profile: Profile, secrets: Secrets) -> Page:
    """No password of WordPress's is sent, so a redirect may lead anywhere over HTTPS."""
    entered = url
    try:
        with web_client(_SECONDS, profile.tls.ca_file) as client:
            for _ in range(_MAX_REDIRECTS + 1):
                if url.scheme == "http" and (url != entered or profile.http_user):
                    check_private_address(str(url))
                is_own = profile.http_user and (url.scheme, url.netloc) == (
                    entered.scheme,
                    entered.netloc,
                )
                login = (profile.http_user, secrets(Secret.HTTP) or "") if is_own else None
                with client.stream("GET", url, auth=login) as response:
                    body = b""
                    for data in body_pieces(response):
                        if len(body := body + data) > _MAX_BYTES:
                            break
                page = Page(url, response, body.decode("utf-8", "replace"))
                if not page.onward or "wp-login" in page.onward.path:
                    break
                url = page.onward.copy_with(query=entered.query, userinfo=b"")
            return page
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise Unreachable(explain_error(url, error, or_else="")) from None
