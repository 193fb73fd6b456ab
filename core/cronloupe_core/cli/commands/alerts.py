"""alerts on, off, status and test."""

from typing import TYPE_CHECKING, NamedTuple

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.event_text import gmt_or_none
from cronloupe_core.cli.listing import Fields, Listing
from cronloupe_core.cli.secret_urls import url_from
from cronloupe_core.cli.spec import DRY_RUN, FILTERS, GROUP, LIST, NOTE, SITE, YES, Command, Option
from cronloupe_core.model.companion.site_alerts import (
    CHANNELS,
    Delivery,
    parse_emails,
    site_alerts_of,
    url_host,
)
from cronloupe_core.operations.reporting.alerts import COPIED, SendTest, SetAlerts

if TYPE_CHECKING:
    from cronloupe_core.site import Site

_CHANGE = (DRY_RUN, YES, NOTE, GROUP, *SITE)


class _Channel(NamedTuple):
    name: str
    status: str
    to: str
    last: Delivery | None


_FIELDS: Fields[_Channel] = {
    "channel": lambda each: each.name,
    "status": lambda each: each.status,
    "to": lambda each: each.to,
    "last_sent": lambda each: gmt_or_none(each.last.time if each.last else None),
    "result": lambda each: each.last.outcome if each.last else "",
    "subject": lambda each: each.last.subject if each.last else "",
}


def _on(context: Context) -> None:
    text = context.line.value("email")
    emails = None if text is None else parse_emails(text)
    if emails == ():
        raise InvalidInput(
            "--email needs an address. To stop email, use 'alerts off --only=email'."
        )
    webhook = url_from(context, "webhook")
    context.apply_to_each(SetAlerts(emails, webhook, url_from(context, "heartbeat")))


def _off(context: Context) -> None:
    only = context.line.value("only")
    context.apply_to_each(SetAlerts(*("" if only in (None, name) else None for name in CHANNELS)))


def _status(context: Context) -> None:
    def read(site: "Site", _: Listing) -> tuple[list[_Channel], Fields[_Channel]]:
        snapshot = context.snapshot(site, database_only=True)
        alerts, status = site_alerts_of(snapshot.settings), "on"
        if alerts.is_copied:
            status = "copied"
            context.console.warning(COPIED)
        elif snapshot.is_silenced or not snapshot.companion:
            status = "silenced" if snapshot.companion else "no companion"
        set_to = alerts.destinations
        rows = [
            _Channel(name, status, set_to[name], alerts.last_delivery(name))
            if name in set_to
            else _Channel(name, "off", "", None)
            for name in CHANNELS
        ]
        rows += [
            _Channel(f"ping {hook}", status, url_host(url), alerts.last_delivery("ping", hook))
            for hook, url in alerts.pings.items()
        ]
        return rows, _FIELDS

    context.list_rows(read, list(_FIELDS)[:-1], "channel")


COMMANDS = (
    Command(
        "alerts on",
        "Have the site itself report failing and missed jobs.",
        _on,
        options=(
            Option("email", "Write to these addresses, separated by commas.", "ADDRESS"),
            Option("webhook", "Post to the URL in CRONLOUPE_WEBHOOK_URL."),
            Option("heartbeat", "Request the URL in CRONLOUPE_HEARTBEAT_URL while cron works."),
            *_CHANGE,
        ),
        details="The site reports when an expected job fails or misses its deadline, when any job "
        "has failed three times in a row, and when each recovers. Channels that you do not name "
        "stay as they are. With none at all, it writes to the site's administrator. It needs the "
        "companion.",
        examples=("alerts on --email=ops@example.com --all-sites", "alerts on --heartbeat"),
    ),
    Command(
        "alerts off",
        "Stop the site's own alerts, and forget their addresses.",
        _off,
        options=(Option("only", "Stop only this channel.", choices=CHANNELS), *_CHANGE),
        examples=("alerts off --only=webhook",),
    ),
    Command(
        "alerts status",
        "Show where the site reports to, and its last delivery there.",
        _status,
        options=(*LIST, GROUP, *SITE),
        other_options=FILTERS,
        details=f"Of a URL only the host is shown. Times are GMT. Fields: {', '.join(_FIELDS)}.",
        examples=("alerts status --all-sites",),
    ),
    Command(
        "alerts test",
        "Have the site send a test, and show what was delivered.",
        lambda context: context.apply_to_each(SendTest()),
        options=_CHANGE,
        examples=("alerts test",),
    ),
)
