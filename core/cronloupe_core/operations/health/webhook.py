"""Alerts as JSON to a URL. Whoever has such a URL can post to it, so it counts as a password."""

import hashlib
import html
import logging
import os
import time

from cronloupe_core.base.debug_log import timed
from cronloupe_core.base.errors import Unreachable
from cronloupe_core.base.profile import Profile, Secret
from cronloupe_core.base.text import duration, printable, some
from cronloupe_core.model.companion.site_alerts import checked_url, url_host
from cronloupe_core.operations.health.alerts import GATHER_SECONDS, Alarm, Alert
from cronloupe_core.store.secrets import load_secret, save_secrets

VARIABLE = "CRONLOUPE_WEBHOOK_URL"
_SECONDS, _LONGEST_WAIT = 10, 3600
_CHAT_CHARS = 1900  # Discord refuses more.
# It belongs to no site, and the keyring files secrets by profile.
_OWNER = Profile("Alerts", id="webhook")


class SecretUrl:
    """An outside service's URL. Messages and the log name only its host."""

    def __init__(self, url: str, what: str) -> None:
        self.url = checked_url(url, what)
        self.host = url_host(self.url)
        self._name = f"The {what} at {self.host}"
        self._quiet_until = 0.0

    @property
    def is_left_alone(self) -> bool:
        return time.monotonic() < self._quiet_until

    def request(self, document: dict[str, object] | None = None) -> None:
        """Posts the document. Without one it is a GET, which may follow a redirect."""
        import httpx

        from cronloupe_core.access.transport.http import web_client
        from cronloupe_core.access.transport.http_problems import retry_after

        logging.getLogger("httpx").setLevel(logging.WARNING)  # It logs each URL.
        method = "POST" if document else "GET"
        try:
            with (
                timed("HTTP %s %s", method, self.host),
                web_client(_SECONDS) as client,
                client.stream(
                    method, self.url, json=document, follow_redirects=not document
                ) as response,
            ):
                status = response.status_code
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise Unreachable(
                f"{self._name} cannot be reached ({type(error).__name__}). "
                "Check its URL, the network and any proxy."
            ) from None
        if status == 429 or (status == 503 and "retry-after" in response.headers):
            wait = min(retry_after(response, 60), _LONGEST_WAIT)
            self._quiet_until = time.monotonic() + wait
            raise Unreachable(
                f"{self._name} answered with HTTP {status}, so it is left alone for "
                f"{duration(wait)}."
            )
        if status >= 300:
            raise Unreachable(f"{self._name} answered with HTTP {status}. Check its URL.")


class Webhook(SecretUrl):
    def __init__(self, url: str) -> None:
        super().__init__(url, "webhook")
        channel = hashlib.sha256(self.url.encode()).hexdigest()[:8]
        self.alarm = Alarm(channel, lambda alert: self.request(_document(alert)), self.url)

    def save(self) -> None:
        save_secrets(_OWNER, {Secret.HTTP: self.url})

    def send_test(self) -> None:
        text = "This is a test from Cronloupe."
        self.request({"status": "test", "site": "", "findings": [], **_chat_fields(text)})

    def send_due(self, site_count: int, gather: float = GATHER_SECONDS) -> list[Alert]:
        """News gathers for as long as the webhook has asked to be left alone."""
        return [] if self.is_left_alone else self.alarm.send_due(site_count, gather)


def saved_webhook() -> Webhook | None:
    url = os.environ.get(VARIABLE) or load_secret(_OWNER, Secret.HTTP)
    return Webhook(url) if url else None


def forget_webhook() -> None:
    save_secrets(_OWNER, {Secret.HTTP: None})


def _document(alert: Alert) -> dict[str, object]:
    fields = ("id", "verdict", "since", "severity", "message")
    problems = [
        {"site": news.site}
        | {name: getattr(problem, name) for name in fields}
        | {"subject": printable(problem.subject)}
        for news in alert.sites
        for problem in news.problems
    ]
    return {
        "status": "recovered" if alert.is_recovery else "unhealthy",
        "site": some([news.site for news in alert.sites]),
        "sites": [news.site for news in alert.sites],
        "worse": not alert.is_recovery and any(news.others for news in alert.sites),
        "other_problems": sum(news.others for news in alert.sites),
        "findings": [] if alert.is_recovery else problems,
        "recovered": problems if alert.is_recovery else [],
        **_chat_fields(f"{alert.title}.\n{alert.text}"),
    }


def _chat_fields(text: str) -> dict[str, object]:
    """Slack reads `text` and Discord `content`. A post's title must not ping anyone."""
    return {
        "text": html.escape(text, quote=False),
        "content": text[:_CHAT_CHARS],
        "allowed_mentions": {"parse": []},
    }
