"""Where a site sends its own alerts, and what it has sent. The URLs count as passwords."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import printable
from cronloupe_core.model.companion.status import json_object
from cronloupe_core.model.companion.stored import entries, from_hex, items, members, seconds
from cronloupe_core.model.settings import ALERT_STATE_OPTION, ALERTS_OPTION, Settings

CHANNELS = ("email", "webhook", "heartbeat")
_MAX_URL_LENGTH, _MAX_EMAILS = 2000, 10
_EMAIL = re.compile(
    r"[\w.!#$%&'*+/=?^`{|}~-]{1,64}@[a-z0-9-]{1,63}(\.[a-z0-9-]{1,63})+", re.A | re.I
)


class Delivery(NamedTuple):
    """One message on one channel, or the latest request to a heartbeat or ping URL."""

    channel: str
    time: int
    state: str  # "delivered", "waiting", "retrying" or "failed".
    answer: str
    subject: str = ""
    hook: str = ""
    message_id: str = ""

    @property
    def outcome(self) -> str:
        # The site learns only that its mail system took the message.
        is_mail = (self.channel, self.state) == ("email", "delivered")
        state = "handed to the site's mail system" if is_mail else self.state
        return state + (f" ({self.answer})" if self.answer and not is_mail else "")


@dataclass(frozen=True)
class SiteAlerts:
    emails: tuple[str, ...] = ()
    webhook: str = field(default="", repr=False)
    heartbeat: str = field(default="", repr=False)
    pings: Mapping[str, str] = field(default_factory=dict, repr=False)  # By hook.
    is_copied: bool = False  # They came with another site's database, so nothing is sent.
    open_problems: frozenset[str] = frozenset()  # Their hooks.
    deliveries: Sequence[Delivery] = ()  # The oldest first.

    @property
    def destinations(self) -> dict[str, str]:
        """Returns the channels that are set. Of a URL, only the host is shown."""
        places = (", ".join(self.emails), url_host(self.webhook), url_host(self.heartbeat))
        return {channel: place for channel, place in zip(CHANNELS, places, strict=True) if place}

    @property
    def is_on(self) -> bool:
        return bool(self.destinations) and not self.is_copied

    def last_delivery(self, channel: str, hook: str = "") -> Delivery | None:
        found = (d for d in self.deliveries if d.channel == channel and hook in ("", d.hook))
        return max(reversed(list(found)), key=lambda delivery: delivery.time, default=None)

    def has_posted(self, hook: str, since: float) -> bool:
        """Whether the site has told its webhook of a problem that this job has had since then."""
        last = self.last_delivery("webhook", hook) if hook else None
        if not last or last.state not in ("delivered", "waiting"):
            return False
        return hook in self.open_problems or last.time >= since


def site_alerts_of(settings: Settings) -> SiteAlerts:
    stored, state = (json_object(settings.text(n)) for n in (ALERTS_OPTION, ALERT_STATE_OPTION))
    if not stored:
        return SiteAlerts()
    return SiteAlerts(
        tuple(printable(str(email)) for email in items(stored, "emails")[:_MAX_EMAILS]),
        from_hex(stored, "webhook"),
        from_hex(stored, "heartbeat"),
        {hook: from_hex(ping, "success") for hook, ping in entries(stored, "pings").items()},
        from_hex(stored, "address") != settings.url
        or (bool(state.get("is_copy")) and state.get("claim") == stored.get("claim")),
        frozenset(members(state, "problems")),
        tuple(deliveries_in(state)),
    )


def deliveries_in(state: Mapping[str, Any]) -> Iterator[Delivery]:
    for message in (each for each in items(state, "messages") if isinstance(each, dict)):
        about = _text(message, "subject"), str(message.get("hook", "")), str(message.get("id"))
        for channel, sent in entries(message, "channels").items():
            outcome = "retrying" if seconds(sent, "tries") else "waiting"
            outcome = outcome if seconds(sent, "next") else "failed"
            outcome = "delivered" if seconds(sent, "delivered") else outcome
            time = seconds(message, "time")
            yield Delivery(printable(channel), time, outcome, _text(sent, "answer"), *about)
    pings = [("ping", hook, sent) for hook, sent in entries(state, "pings").items()]
    for channel, hook, sent in (*pings, ("heartbeat", "", members(state, "heartbeat"))):
        if time := seconds(sent, "time"):
            outcome = "delivered" if sent.get("is_delivered") else "failed"
            yield Delivery(channel, time, outcome, _text(sent, "answer"), hook=hook)


def _text(parent: Mapping[str, Any], name: str) -> str:
    return printable(str(parent.get(name) or "")[:300])


def url_host(url: str) -> str:
    """Returns an empty text for what is no web address."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.port != 0 and url.isprintable():
            return printable(parts.hostname or "")
    return ""


def checked_url(url: str, what: str) -> str:
    """The message never repeats the URL."""
    url = url.strip()
    if not url_host(url) or " " in url or len(url) > _MAX_URL_LENGTH:
        raise InvalidInput(f"The {what} must be a whole URL that starts with https://.")
    return url


def parse_emails(text: str) -> tuple[str, ...]:
    """Takes addresses as a mail program copies them, such as "Ann <ann@example.com>; bo@…"."""
    named = re.sub(r'("[^"]*"|[^,;<>@])*<([^<>]*)>', r" \2 ", text[:5000])
    emails = tuple(dict.fromkeys(re.findall(r"[^\s,;]+", named.replace("mailto:", ""))))
    if wrong := [email for email in emails if not _EMAIL.fullmatch(email)]:
        raise InvalidInput(f"'{printable(wrong[0][:80])}' is not an email address.")
    if len(emails) > _MAX_EMAILS:
        raise InvalidInput(f"A site writes to {_MAX_EMAILS} addresses at most. Use a mailing list.")
    return emails
