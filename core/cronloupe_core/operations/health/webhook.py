"""Alerts as JSON to a URL. Whoever has such a URL can post to it, so it counts as a password."""

import hashlib
import html
import logging
import os
from contextlib import suppress
from urllib.parse import urlsplit

from cronloupe_core.base.debug_log import timed
from cronloupe_core.base.errors import InvalidInput, Unreachable
from cronloupe_core.base.profile import Profile, Secret
from cronloupe_core.base.text import printable
from cronloupe_core.model.health.finding import Report
from cronloupe_core.operations.health.alerts import Alarm, Alert
from cronloupe_core.store.secrets import load_secret, save_secrets

VARIABLE = "CRONLOUPE_WEBHOOK_URL"
_SECONDS = 10
_CHAT_CHARS = 1900  # Discord refuses more.
# It belongs to no site, and the keyring files secrets by profile.
_OWNER = Profile("Alerts", id="webhook")


class Webhook:
    def __init__(self, url: str) -> None:
        self._url = url.strip()
        self._alarms: dict[Profile, Alarm] = {}
        self.host = ""
        with suppress(ValueError):
            parts = urlsplit(self._url)
            if parts.scheme in ("http", "https") and parts.port != 0 and self._url.isprintable():
                self.host = printable(parts.hostname or "")
        if not self.host:
            raise InvalidInput("The webhook must be a whole URL that starts with https://.")

    def save(self) -> None:
        save_secrets(_OWNER, {Secret.HTTP: self._url})

    def tell(self, profile: Profile, report: Report) -> Alert | None:
        """Send the alert that this report calls for, if any. One that fails is due again."""
        channel = hashlib.sha256(self._url.encode()).hexdigest()[:8]
        return self._alarms.setdefault(profile, Alarm(profile, channel, self._send)).tell(report)

    def send_test(self) -> None:
        text = "This is a test from Cronloupe."
        self._post({"status": "test", "site": "", "findings": [], **_chat_fields(text)})

    def _send(self, alert: Alert) -> None:
        self._post(_document(alert))

    def _post(self, document: dict[str, object]) -> None:
        import httpx

        from cronloupe_core.access.http import web_client

        logging.getLogger("httpx").setLevel(logging.WARNING)  # It logs each URL.
        try:
            with (
                timed("HTTP POST to the webhook at %s", self.host),
                web_client(_SECONDS) as client,
                client.stream("POST", self._url, json=document) as response,
            ):
                status = response.status_code
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise Unreachable(
                f"The webhook at {self.host} cannot be reached ({type(error).__name__}). "
                "Check its URL, the network and any proxy."
            ) from None
        if status >= 300:
            raise Unreachable(
                f"The webhook at {self.host} answered with HTTP {status}. Check its URL."
            )


def saved_webhook() -> Webhook | None:
    url = os.environ.get(VARIABLE) or load_secret(_OWNER, Secret.HTTP)
    return Webhook(url) if url else None


def forget_webhook() -> None:
    save_secrets(_OWNER, {Secret.HTTP: None})


def _document(alert: Alert) -> dict[str, object]:
    return {
        "status": "unhealthy" if alert.problems else "recovered",
        "site": alert.site,
        "worse": alert.is_worse,
        "findings": [
            {"id": finding.id, "severity": finding.severity.word, "message": finding.message}
            for finding in alert.problems
        ],
        **_chat_fields(f"{alert.title}.\n{alert.text}"),
    }


def _chat_fields(text: str) -> dict[str, object]:
    """Slack reads `text` and Discord `content`. A post's title must not ping anyone."""
    return {
        "text": html.escape(text, quote=False),
        "content": text[:_CHAT_CHARS],
        "allowed_mentions": {"parse": []},
    }
