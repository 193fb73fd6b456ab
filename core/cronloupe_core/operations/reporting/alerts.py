"""Turning a site's own alerts on and off, and having it send a test."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import CronloupeError, InvalidInput, Refused
from cronloupe_core.base.text import to_bytes, to_text
from cronloupe_core.model.companion.pings import ping_urls
from cronloupe_core.model.companion.site_alerts import (
    Delivery,
    checked_url,
    deliveries_in,
    parse_emails,
    site_alerts_of,
)
from cronloupe_core.model.companion.stored import entries
from cronloupe_core.model.result import Result
from cronloupe_core.model.settings import ALERT_STATE_OPTION, ALERTS_OPTION
from cronloupe_core.operations.reporting.site_options import (
    Document,
    change_option,
    check_can_report,
    read_option,
)
from cronloupe_core.writing.operation import Operation

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer

COPIED = (
    "These alerts were set on another site, or before this one moved, so it sends nothing. Turn "
    "them on again to use them here."
)
_DESTINATIONS = ("emails", "webhook", "heartbeat", "pings")
_TEST_SECONDS, _POLL_SECONDS = 40, 0.5


class AlertTestFailed(CronloupeError):
    title = "The test was not delivered"


def change_alerts(writer: Writer, changes: Callable[[Document], Document], summary: str) -> Result:
    """`changes` returns the members to set, or None for those to remove."""
    settings, now = writer.reader.settings, int(writer.now())
    here = {"place": writer.reader.place, "address": to_bytes(settings.url).hex()}
    is_new = False

    def changed(stored: Document) -> Document:
        nonlocal is_new
        # A copy must never start to send to the original's webhook, heartbeat and pings.
        is_own = here.items() <= stored.items() and not site_alerts_of(settings).is_copied
        own = stored if is_own else {}
        document = {name: value for name, value in (own | changes(own)).items() if value}
        if not any(name in document for name in _DESTINATIONS):
            return {}
        is_new = not is_own
        if is_new:
            # The site takes its present server and folder for its home only with a new claim.
            document["claim"] = os.urandom(8).hex()
        return stored if document == stored else document | here | {"since": now}

    result = change_option(writer, ALERTS_OPTION, changed, summary)
    if is_new and not writer.is_preview:
        # The site notes where it lives at its first check. Until then, a copy looks the same.
        _request_check(writer)
    return result


def set_ping(writer: Writer, hook: str, url: str, summary: str) -> Result:
    """An empty URL removes the job's ping."""

    def changes(stored: Document) -> Document:
        pings = {other: ping for other, ping in entries(stored, "pings").items() if other != hook}
        urls = zip(("success", "failure"), ping_urls(url), strict=True)
        own = {name: each.encode().hex() for name, each in urls if each}
        return {"pings": pings | ({hook: own} if url else {})}

    return change_alerts(writer, changes, summary)


@dataclass(frozen=True)
class SetAlerts(Operation):
    """None leaves a channel as it is, and an empty value turns it off."""

    emails: Sequence[str] | None = None
    webhook: str | None = field(default=None, repr=False)
    heartbeat: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for what, url in (("webhook", self.webhook), ("heartbeat", self.heartbeat)):
            if url:
                checked_url(url, what)

    def perform(self, writer: Writer) -> Result:
        urls = {"webhook": self.webhook, "heartbeat": self.heartbeat}
        wanted: Document = {n: u.strip().encode().hex() for n, u in urls.items() if u is not None}
        if self.emails is not None:
            wanted["emails"] = list(self.emails)
        if not (wanted or site_alerts_of(writer.reader.settings).is_on):
            wanted["emails"] = list(_administrators_email(writer))
        is_on = any(wanted.values()) or not wanted
        if is_on:
            check_can_report(writer)
        summary = f"Turn {'on' if is_on else 'off'} the site's alerts"
        result = change_alerts(writer, lambda _: wanted, summary)
        if writer.is_preview:
            return result
        writer.reader.refresh()
        alerts = site_alerts_of(writer.reader.settings)
        ways = " and ".join(f"{channel} ({to})" for channel, to in alerts.destinations.items())
        report = f"The site reports by {ways}." if ways else "The site's alerts are off."
        if alerts.pings and not ways:
            report += " Expected jobs still request their ping URLs."
        return replace(result, report=report)


def _administrators_email(writer: Writer) -> tuple[str, ...]:
    row, _ = read_option(writer, "admin_email")
    with suppress(InvalidInput):
        if row and (emails := parse_emails(to_text(row.value))):
            return emails
    raise InvalidInput("Name an email address, a webhook or a heartbeat.")


@dataclass(frozen=True)
class SendTest(Operation):
    """The site itself sends it. Raises unless every channel has taken it."""

    after: SetAlerts | None = None  # A change to make first.

    def perform(self, writer: Writer) -> Result:
        check_can_report(writer)
        writer.reader.check_not_silenced()
        summary = "Send a test alert"
        if self.after:
            self.after.perform(writer)
        alerts = site_alerts_of(writer.reader.settings)
        if not (alerts.is_on or (self.after and writer.is_preview)):
            off = "The site has no email address, webhook or heartbeat. Turn its alerts on first."
            raise Refused(COPIED if alerts.is_copied else off)
        token = os.urandom(8).hex()
        result = change_option(writer, ALERTS_OPTION, lambda old: old | {"test": token}, summary)
        if writer.is_preview:
            return result
        writer.progress.step("Waiting for the site to send it")
        sent, places = _test_deliveries(writer, token), alerts.destinations
        report = " ".join(
            f"{each.channel.capitalize()} to {places.get(each.channel)}: {each.outcome}."
            for each in sent
        )
        if any(each.state != "delivered" for each in sent):
            raise AlertTestFailed(report)
        return replace(result, report=report)


def _test_deliveries(writer: Writer, token: str) -> list[Delivery]:
    problem, deadline = _prompt_the_site(writer), time.monotonic() + _TEST_SECONDS
    while True:
        state = read_option(writer, ALERT_STATE_OPTION)[1]
        sent = [each for each in deliveries_in(state) if each.message_id == token]
        if sent and all(each.state != "waiting" for each in sent):
            return sent
        writer.reader.refresh()
        if site_alerts_of(writer.reader.settings).is_copied:
            raise Refused(COPIED)
        if (problem and not sent) or time.monotonic() > deadline:
            raise AlertTestFailed(
                f"The site has not sent the test yet. {problem or 'It did not react in time.'} "
                "It sends the test when it is next visited, or when cron next starts."
            )
        writer.progress.pause(_POLL_SECONDS)
        writer.progress.check()


def _prompt_the_site(writer: Writer) -> str:
    """Returns what went wrong. The web server is tried first, since it sends the real alerts."""
    from cronloupe_core.access.bridge.script import Load

    access, problem = writer.access, _request_check(writer)
    if problem and access.bridge and not access.profile.wordpress_user:
        access.bridge.call("alerts", None, Load.WRITABLE, writer.progress)
        return ""
    return problem


def _request_check(writer: Writer) -> str:
    from cronloupe_core.access.transport.http import request_check

    access = writer.access
    if access.profile.demo:
        return "The demo has no web server."
    address = access.address.find(writer.progress)
    may_log_in = address.is_confirmed or access.has_entered_address()
    return request_check(address.url, access.profile, access.secrets, may_log_in)
