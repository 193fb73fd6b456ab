"""One request to the companion: how it is sent, and how its reply is told from everything else."""

import base64
import json
import os
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import httpx

from cronloupe_core.access.bridge.frames import Frame, FrameReader, Output
from cronloupe_core.access.https import problems
from cronloupe_core.access.https.problems import NotDelivered, Page
from cronloupe_core.access.https.reply_shapes import is_well_formed
from cronloupe_core.access.transport.http import NEVER_SENT, naming_proxy_faults, web_client
from cronloupe_core.access.transport.http_limits import body_pieces
from cronloupe_core.access.transport.http_problems import explain_error, shown
from cronloupe_core.base.debug_log import log, timed
from cronloupe_core.base.errors import AccessDenied, Refused, Unreachable, UnreadableData
from cronloupe_core.base.profile import Profile, Secret, Secrets, check_private_address
from cronloupe_core.base.text import byte_size, printable, to_bytes

# Raised whenever a command changes in a way that the other side would misread.
PROTOCOL = 2
REPLY_SECONDS = 30.0
_MAX_BODY = 7_900_000
_MAX_UNPACKED = 16_000_000
_PACK_FROM = 100_000
_MAX_REPLY = 100_000_000
_MAX_TRIES = 8
_LONGEST_PAUSE = 5
_PLAIN = "".join(chr(code) for code in range(32, 127) if chr(code) != "%")


@dataclass
class Exchange:
    route: str
    data: Mapping[str, object]
    on_frame: Callable[[Frame], None]
    output: Output = field(default_factory=Output)
    seconds: float = REPLY_SECONDS
    keeps_still: bool = False  # The site's plugins may not change the cron row in this request.


class Endpoint:
    """The sites of a network share one. Any thread may send."""

    def __init__(self, profile: Profile, secrets: Secrets) -> None:
        self._profile, self._secrets = profile, secrets
        self._guard, self._open = threading.Lock(), ExitStack()
        self._client: httpx.Client | None = None
        self._uses_own_header = bool(profile.http_user)
        self._uses_permalinks = False
        self._moved: dict[str, httpx.URL] = {}
        self._quiet_until = 0.0

    def send(self, site_url: str, exchange: Exchange) -> None:
        """After `NotDelivered` nothing was done. After another `Unreachable`, something may be."""
        check_private_address(site_url)
        body = _body(exchange.data)
        first: Page | None = None
        for tries_left in reversed(range(_MAX_TRIES)):
            self._wait_for_turn(site_url)
            if (page := self._post(site_url, exchange, body)) is None:
                return
            if first and not page.code:  # The other spelling of the address fared no better.
                self._uses_permalinks, page = False, first
                break
            if page.may_have_other_address and not (first or self._uses_permalinks):
                self._uses_permalinks, first = True, page
            elif not (tries_left and self._adapt(site_url, page)):
                break
        assert page
        if page.rejects_password:
            self._secrets.forget(Secret.WORDPRESS)
        elif page.wants_basic_login and self._profile.http_user:
            self._secrets.forget(Secret.HTTP)
        raise problems.explain(page, self._profile)

    def close(self) -> None:
        with self._guard:
            self._client = None
            self._open.close()

    def _adapt(self, site_url: str, page: Page) -> bool:
        """Whether another try can do better. No such reply comes after a command has run."""
        if page.code == "cronloupe_no_login" and not self._uses_own_header:
            self._uses_own_header = True
            return True
        if page.onward:
            here, there = page.url, page.onward
            is_upgrade = (here.scheme, there.scheme) == ("http", "https")
            is_same = (here.scheme, here.port) == (there.scheme, there.port)
            if there.host != here.host or not (is_same or is_upgrade) or "wp-login" in there.path:
                return False
            folder = there.raw_path.partition(b"?")[0].partition(b"wp-json/")[0]
            self._moved[site_url] = there.copy_with(raw_path=folder, userinfo=b"", fragment=None)
            return True
        if page.status == 429:
            was_paused = self._quiet_until > time.monotonic() - _LONGEST_PAUSE
            self._quiet_until = time.monotonic() + page.retry_after
            return not was_paused
        return False

    def _wait_for_turn(self, site_url: str) -> None:
        if (left := self._quiet_until - time.monotonic()) > _LONGEST_PAUSE:
            raise problems.throttled(printable(site_url), left)
        time.sleep(max(left, 0))

    def _post(self, site_url: str, exchange: Exchange, body: Mapping[str, object]) -> Page | None:
        """What came back instead of the companion's reply, if anything."""
        mark, has_hello = f"cronloupe-{os.urandom(12).hex()}:", False
        url, headers = self._address(site_url, exchange, mark), self._logins()

        def receive(frame: Frame) -> None:
            nonlocal has_hello
            if frame["type"] == "hello":
                has_hello = True
                if frame.get("protocol") != PROTOCOL:
                    raise problems.other_version(frame.get("protocol"), PROTOCOL)
            if not is_well_formed(frame, exchange.data):
                raise UnreadableData
            exchange.on_frame(frame)

        reader = FrameReader(mark.encode(), receive, exchange.output)
        with (
            self._explaining(url),
            timed("HTTP POST %s %s", shown(url), exchange.route),
            self._connected().stream(
                "POST", url, json=body, headers=headers, timeout=_timeout(exchange.seconds)
            ) as response,
        ):
            # A job may print any amount, of which only the two ends are kept.
            received, most = 0, _MAX_REPLY * (10 if exchange.route == "run" else 1)
            for data in body_pieces(response):
                reader.feed(data)
                if (received := received + len(data)) > most:
                    raise Unreachable(f"{shown(url)} sent more than {byte_size(most)}.")
        reader.finish()
        log.debug("HTTP status %s", response.status_code)
        return None if has_hello else Page(url, response, exchange.output.take())

    def _address(self, site_url: str, exchange: Exchange, mark: str) -> httpx.URL:
        """The mark makes each address a new one, which no page cache has an answer for."""
        top = self._moved.get(site_url) or httpx.URL(f"{site_url.rstrip('/')}/")
        route, query = exchange.route, f"mark={mark}" + "&still=1" * exchange.keeps_still
        if self._uses_permalinks:
            return top.join(f"wp-json/cronloupe/v1/{route}?{query}")
        return top.copy_with(query=f"rest_route=/cronloupe/v1/{route}&{query}".encode())

    def _logins(self) -> dict[str, str]:
        profile = self._profile
        if not (password := self._secrets(Secret.WORDPRESS)):
            raise AccessDenied(problems.NO_PASSWORD)
        own = _login(profile.wordpress_user, password)
        headers = {"X-Cronloupe-Login": own} if self._uses_own_header else {}
        if profile.http_user:
            own = _login(profile.http_user, self._secrets(Secret.HTTP) or "")
        return {**headers, "Authorization": f"Basic {own}"}

    def _connected(self) -> httpx.Client:
        with self._guard:
            if self._client is None:
                client = web_client(REPLY_SECONDS, self._profile.tls.ca_file)
                self._client = self._open.enter_context(client)
            return self._client

    @contextmanager
    def _explaining(self, url: httpx.URL) -> Iterator[None]:
        try:
            with naming_proxy_faults():
                yield
        except UnreadableData:
            raise Unreachable(
                f"The reply of {shown(url)} was damaged or too large. A plugin or proxy that"
                " rewrites pages may be in the way: exempt /cronloupe/v1/. Otherwise upload the"
                " companion anew."
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            was_sent = isinstance(error, httpx.HTTPError) and not isinstance(error, NEVER_SENT)
            kind = Unreachable if was_sent else NotDelivered
            raise kind(explain_error(url, error, or_else="")) from None


def _body(data: Mapping[str, object]) -> dict[str, object]:
    """Packed where it is large: nginx takes only 1 MB unless it is told otherwise."""
    text = json.dumps(_escaped(data), separators=(",", ":")).encode()
    is_packed = len(text) > _PACK_FROM
    encoded = base64.b64encode(zlib.compress(text) if is_packed else text).decode()
    if len(text) > _MAX_UNPACKED or len(encoded) > _MAX_BODY:
        raise Refused(
            f"This would send {byte_size(len(text))}, more than the companion takes in one"
            " request. Nothing was changed. Change fewer at once."
        )
    return {"protocol": PROTOCOL, "data": encoded, "is_packed": is_packed}


def _timeout(seconds: float) -> httpx.Timeout:
    return httpx.Timeout(seconds, connect=8)


def _login(user: str, password: str) -> str:
    return base64.b64encode(to_bytes(f"{user}:{password}")).decode()


def _escaped(value: Any) -> Any:
    """JSON has no bytes, so every byte beyond ASCII is written as %XX."""
    if isinstance(value, str | bytes):
        return quote(to_bytes(value) if isinstance(value, str) else value, safe=_PLAIN)
    if isinstance(value, Mapping):
        return {key: _escaped(member) for key, member in value.items()}
    with suppress(TypeError):
        return [_escaped(member) for member in value]
    return value
