"""The client for all HTTP, and requests to a site's wp-cron.php."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import httpx

from cronloupe_core import __version__
from cronloupe_core.access.transport.http_limits import (
    DeadlineBackend,
    drop_redirects_body,
    start_deadline,
)
from cronloupe_core.access.transport.http_problems import explain_error, explain_status, shown
from cronloupe_core.access.transport.proxy import may_use_proxy
from cronloupe_core.access.transport.tls import verifying_context
from cronloupe_core.base.debug_log import log, timed
from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Profile, Secret, Secrets
from cronloupe_core.base.text import printable

_CONNECT_SECONDS, _CHECK_SECONDS = 8, 30
_MAX_REDIRECTS = 5
_HEADERS = {
    "User-Agent": f"Cronloupe/{__version__}",
    "Cache-Control": "no-cache",
    "Accept-Encoding": "gzip",
}
NEVER_SENT = (
    httpx.ConnectError,
    httpx.ConnectTimeout,
    httpx.ProxyError,
    httpx.UnsupportedProtocol,
)


@dataclass(frozen=True)
class Reply:
    status: int | None  # None where no answer came.
    problem: str = ""
    # The request may have reached PHP all the same, and the jobs go on without a listener.
    may_have_arrived: bool = True


class _WebClient(httpx.Client):
    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        """A request's timeout for reading is also its deadline, to the last byte of the reply."""
        start_deadline(request.extensions["timeout"]["read"])
        return super().send(request, **options)

    def _transport_for_url(self, url: httpx.URL) -> httpx.BaseTransport:
        """For each request, since a redirect can lead on or off the list of exceptions."""
        transport = super()._transport_for_url(url) if may_use_proxy(url.host) else self._transport
        transport._pool._network_backend = DeadlineBackend()  # type: ignore[attr-defined]
        return transport


@contextmanager
def web_client(seconds: float, ca_file: str = "", verify: bool = True) -> Iterator[httpx.Client]:
    """With the system's certificates and proxy. A proxy's every fault is a `ProxyError`.

    Each request ends within `seconds`. Stream it, and read its body only with `body_pieces`.
    """
    try:
        client = _WebClient(
            headers=_HEADERS,
            event_hooks={"response": [drop_redirects_body]},
            timeout=httpx.Timeout(seconds, connect=_CONNECT_SECONDS),
            verify=verify and verifying_context(ca_file),
        )
    except OSError:
        raise InvalidInput(f"Cannot use the CA file {ca_file}. Choose a PEM certificate.") from None
    except (ValueError, ImportError, httpx.InvalidURL):
        raise httpx.ProxyError("the proxy must be an http:// or socks5:// address") from None
    with client, naming_proxy_faults():
        yield client


@contextmanager
def naming_proxy_faults() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if type(error).__module__.startswith("socksio"):  # Which httpx lets through.
            raise httpx.ProxyError("the proxy does not speak SOCKS5") from None
        raise


def cron_url(site_url: str) -> str:
    try:
        url = httpx.URL(site_url.strip())
    except (httpx.InvalidURL, UnicodeError):
        url = None
    if url is None or url.scheme not in ("http", "https") or not url.host:
        raise InvalidInput(
            f"Running needs the site's address, and '{printable(site_url)}' is not one. "
            "Enter its URL in the profile."
        )
    folder = url.raw_path.partition(b"?")[0].removesuffix(b"/wp-cron.php").rstrip(b"/")
    return str(url.copy_with(raw_path=folder + b"/wp-cron.php", fragment=None))


class CronRequest:
    """Sent in the background: without PHP-FPM, the answer comes only when every job is done."""

    def __init__(
        self,
        url: str,
        lock: bytes,
        profile: Profile,
        secrets: Secrets,
        seconds: float,
        may_log_in: bool = True,
    ) -> None:
        self.reply: Reply | None = None
        self._first = self._url = httpx.URL(url)
        self._lock = lock.decode()
        self._secrets = secrets
        self._user = profile.http_user
        self._password = secrets(Secret.HTTP) if profile.http_user and may_log_in else None
        self._thread = threading.Thread(target=self._send, args=(seconds,), daemon=True)
        self._thread.start()

    def wait(self, seconds: float) -> Reply | None:
        self._thread.join(seconds)
        return self.reply

    def _send(self, seconds: float) -> None:
        try:
            with web_client(seconds) as client:
                self.reply = self._follow(client)
        # httpx raises the last two for a redirect's address that it cannot use.
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            was_sent = isinstance(error, httpx.HTTPError) and not isinstance(error, NEVER_SENT)
            self.reply = Reply(None, explain_error(self._url, error), was_sent)

    def _follow(self, client: httpx.Client) -> Reply:
        """By hand: a redirect may drop the lock from the address, and only with it a run starts."""
        for _ in range(_MAX_REDIRECTS + 1):
            url, login = self._url.copy_set_param("doing_wp_cron", self._lock), self._login()
            with (
                timed("HTTP GET %s", shown(url)),
                client.stream("GET", url, auth=login) as response,
            ):
                status, onward = response.status_code, response.next_request
            log.debug("HTTP status %s", status)
            if onward is None:
                if status == 401 and login:
                    self._secrets.forget(Secret.HTTP)
                problem = explain_status(url, response, self._unauthorized(login))
                return Reply(status, problem, may_have_arrived=not 300 <= status < 500)
            if not onward.url.path.endswith("/wp-cron.php"):
                return Reply(
                    status,
                    f"{shown(url)} redirects to {shown(onward.url)}, which is not wp-cron.php. A"
                    " login, maintenance or language plugin may be in the way, or a wrong URL.",
                    False,
                )
            self._url = onward.url
        problem = f"{shown(self._first)} redirects in a circle. Check the site's URL."
        return Reply(status, problem, False)

    def _login(self) -> tuple[str, str] | None:
        """The password goes to no other host, and never from HTTPS down to HTTP."""
        first, now = self._first, self._url
        is_upgrade = (first.scheme, now.scheme) == ("http", "https")
        is_same = (first.scheme, first.port) == (now.scheme, now.port)
        if self._password is None or now.host != first.host or not (is_same or is_upgrade):
            return None
        return (self._user, self._password)

    def _unauthorized(self, login: tuple[str, str] | None) -> str:
        if login:
            return f"It turned down the password of {printable(self._user)}. Check both."
        if self._password is not None:
            return "The password is not sent on to another address. Enter that one as the URL."
        if self._user:
            return (
                "The password was not sent: only the database names this address, which on a copy "
                "may be another site's. Enter the site's URL in the profile."
            )
        return "Enter the HTTP user and password in the profile."


def request_check(site_url: str, profile: Profile, secrets: Secrets, may_log_in: bool) -> str:
    """Has the companion send what is due, without running a job. Returns what went wrong."""
    cron = httpx.URL(cron_url(site_url))
    url = cron.join("wp-load.php").copy_set_param("cronloupe_check", "1")
    password = secrets(Secret.HTTP) if profile.http_user and may_log_in else None
    login = None if password is None else (profile.http_user, password)
    try:
        with (
            timed("HTTP GET %s", shown(url)),
            web_client(_CHECK_SECONDS) as client,
            # httpx drops the login if a redirect leads to another host.
            client.stream("GET", url, auth=login, follow_redirects=True) as response,
        ):
            return explain_status(url, response, "Enter the HTTP user and password in the profile.")
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        return explain_error(url, error)
