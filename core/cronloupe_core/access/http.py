"""Requests to a site's wp-cron.php."""

import ssl
import threading
from dataclasses import dataclass

import httpx
import truststore

from cronloupe_core import __version__
from cronloupe_core.errors import InvalidInput
from cronloupe_core.profile import Profile, Secret, Secrets
from cronloupe_core.text import printable

_CONNECT_SECONDS = 8


@dataclass(frozen=True)
class Reply:
    status: int | None  # None where no answer came.
    problem: str = ""
    # The request may have reached PHP all the same, and the jobs go on without a listener.
    may_have_arrived: bool = True


def cron_url(site_url: str) -> str:
    try:
        url = httpx.URL(site_url)
    except (httpx.InvalidURL, UnicodeError):
        url = None
    if url is None or url.scheme not in ("http", "https") or not url.host:
        raise InvalidInput(
            f"Running needs the site's address, and '{printable(site_url)}' is not one. "
            "Enter its URL in the profile."
        )
    return str(url.copy_with(path=f"{url.path.rstrip('/')}/wp-cron.php", query=None, fragment=None))


class CronRequest:
    """Sent in the background: without PHP-FPM, the answer comes only when every job is done."""

    def __init__(
        self, url: str, lock: bytes, profile: Profile, secrets: Secrets, seconds: float
    ) -> None:
        self.reply: Reply | None = None
        password = secrets(Secret.HTTP) if profile.http_user else None
        auth = None if password is None else (profile.http_user, password)
        threading.Thread(target=self._send, args=(url, lock, auth, seconds), daemon=True).start()

    def _send(self, url: str, lock: bytes, auth: tuple[str, str] | None, seconds: float) -> None:
        try:
            with (
                httpx.Client(
                    auth=auth,
                    follow_redirects=True,
                    headers={"User-Agent": f"Cronloupe/{__version__}", "Cache-Control": "no-cache"},
                    timeout=httpx.Timeout(seconds, connect=_CONNECT_SECONDS),
                    verify=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
                ) as client,
                client.stream("GET", url, params={"doing_wp_cron": lock.decode()}) as response,
            ):
                status = response.status_code
            problem = f"{url} answered with HTTP {status}." if status >= 300 else ""
            self.reply = Reply(status, problem, may_have_arrived=not 300 <= status < 500)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.TooManyRedirects) as error:
            self.reply = Reply(None, f"Cannot reach {url}: {printable(str(error))}.", False)
        except httpx.HTTPError as error:
            self.reply = Reply(None, f"{url} gave no answer: {printable(str(error))}.")
