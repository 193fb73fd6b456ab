"""Why a request for wp-cron.php failed, in words that name the way out."""

import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx

from cronloupe_core.access.transport.failures import local_network_advice
from cronloupe_core.base.text import printable

_BRIDGE = "With the site's WordPress folder and PHP, events run without HTTP."


def shown(url: httpx.URL) -> str:
    """Without a password or the lock."""
    return printable(str(url.copy_with(userinfo=b"", query=None, fragment=None))[:300])


def retry_after(response: httpx.Response, usual: float) -> float:
    """Returns the seconds to wait, at least one. The header holds seconds or a date."""
    when = response.headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        is_number = when.replace(".", "").isdecimal()
        wait = float(when) if is_number else parsedate_to_datetime(when).timestamp() - time.time()
        return max(wait, 1)
    return usual


def explain_status(url: httpx.URL, response: httpx.Response, if_unauthorized: str) -> str:
    status = response.status_code
    if status < 300:
        return ""
    if response.headers.get("cf-mitigated") == "challenge":
        why = f"Cloudflare shows a challenge page. Let wp-cron.php through. {_BRIDGE}"
    elif status == 401:
        why = f"It is behind basic authentication. {if_unauthorized}"
    elif status in (403, 406, 429):
        why = f"A firewall or security plugin blocks it. Allow your address there. {_BRIDGE}"
    elif status in (404, 410):
        why = "Check that the URL is that of WordPress's own folder, and that the file is there."
    elif status == 500:
        why = "PHP failed while loading the site. Its error log says why."
    elif status == 503:
        why = "The site is in maintenance mode or overloaded. Try again later."
    elif status in (502, 504):
        why = "The web server got no answer from PHP. Check that PHP-FPM is running."
    else:
        why = _BRIDGE
    return f"{shown(url)} answered with HTTP {status}. {why}"


def explain_error(url: httpx.URL, error: Exception, or_else: str = f" {_BRIDGE}") -> str:
    host = printable(url.host)
    for cause in _causes(error):
        if advice := local_network_advice(cause):
            return f"There is no route to {host}. {advice}Check the URL, and that the site is up."
        if isinstance(cause, socket.gaierror):
            return (
                f"The host name {host} was not found in the DNS. Check the site's URL, and your"
                f" network or VPN.{or_else}"
            )
        if isinstance(cause, ssl.SSLCertVerificationError):
            reason = printable(getattr(cause, "verify_message", "") or str(cause)).rstrip(".")
            return (
                f"The certificate of {host} is not trusted: {reason}. Renew it, correct the URL, or"
                f" add its authority to this computer's trusted certificates.{or_else}"
            )
        if isinstance(cause, ssl.SSLError) and isinstance(error, httpx.ConnectError):
            return f"{shown(url)} offers no usable TLS. Check the URL's scheme and port."
    if isinstance(error, httpx.ConnectTimeout):
        return f"{host} did not answer. A firewall may be in the way.{or_else}"
    reason = printable(str(error) or type(error).__name__).rstrip(".")
    if isinstance(error, httpx.TimeoutException):
        return f"{shown(url)} gave no whole answer in time. The site may be overloaded."
    if isinstance(error, httpx.DecodingError):
        return f"The reply of {shown(url)} cannot be read: {reason}. Check the site's compression."
    if isinstance(error, httpx.ConnectError):
        return f"Cannot reach {shown(url)}: {reason}. Check the URL, and that the site is up."
    return f"{shown(url)} gave no answer: {reason}."


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
