"""expect add, list, suggest and remove."""

from typing import TYPE_CHECKING

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import duration
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.event_text import gmt, gmt_or_none
from cronloupe_core.cli.line import suggestion
from cronloupe_core.cli.listing import Fields, Listing
from cronloupe_core.cli.secret_urls import url_from
from cronloupe_core.cli.spec import DRY_RUN, FILTERS, GROUP, LIST, NOTE, SITE, YES, Command, Option
from cronloupe_core.model.companion.expectations import (
    Expectation,
    Suggestion,
    expectations_of,
    suggestions,
)
from cronloupe_core.model.companion.site_alerts import SiteAlerts, site_alerts_of, url_host
from cronloupe_core.operations.reporting.expectations import ExpectJob, NoSuchJob, StopExpecting

if TYPE_CHECKING:
    from cronloupe_core.site import Site

_SUGGESTED: Fields[Suggestion] = {
    "hook": lambda each: each.hook,
    "every": lambda each: duration(each.every) if each.every else "",
    "why": lambda each: each.why,
}


def _fields(now: float, alerts: SiteAlerts) -> Fields[Expectation]:
    return {
        "hook": lambda each: each.hook,
        "status": lambda each: each.status(now),
        "every": lambda each: duration(each.every),
        "grace": lambda each: duration(each.grace),
        "last_success": lambda each: gmt_or_none(each.last_success),
        "deadline": lambda each: gmt(each.deadline),
        "every_seconds": lambda each: each.every,
        "grace_seconds": lambda each: each.grace,
        "by": lambda each: each.by,
        "ping": lambda each: url_host(alerts.pings.get(each.hook, "")),
    }


def _add(context: Context) -> None:
    line = context.line
    every, grace = (
        None if (text := line.value(name)) is None else parse_duration(text)
        for name in ("every", "grace")
    )
    ping = url_from(context, "ping")
    expectation = ExpectJob(line.words[0], every, grace, ping)

    def add(site: "Site") -> bool:
        try:
            context.apply(site, expectation)
        except NoSuchJob as error:
            if not context.has_many_sites:
                hooks = {event.hook for event in context.snapshot(site, True).events}
                raise InvalidInput(f"{error}{suggestion(expectation.hook, hooks)}") from error
            context.console.log(f"Skipped. {error}")
            return False
        return True

    if not any(context.each_site(add)):
        raise InvalidInput(f"No site has an event or action named '{expectation.hook}'.")


def _remove(context: Context) -> None:
    hook = context.line.words[0]

    def remove(site: "Site") -> None:
        expected = expectations_of(context.snapshot(site, database_only=True))
        if hook in expected:
            context.apply(site, StopExpecting(hook))
        elif not context.has_many_sites:
            hint = suggestion(hook, expected) or " See 'expect list'."
            raise InvalidInput(f"'{hook}' is not expected.{hint}")

    context.each_site(remove)


def _list(context: Context) -> None:
    def read(site: "Site", _: Listing) -> tuple[list[Expectation], Fields[Expectation]]:
        snapshot = context.snapshot(site)
        fields = _fields(snapshot.taken, site_alerts_of(snapshot.settings))
        return list(expectations_of(snapshot).values()), fields

    context.list_rows(
        read, ("hook", "status", "every", "grace", "last_success", "deadline"), "hook"
    )


def _suggest(context: Context) -> None:
    context.list_rows(
        lambda site, _: (suggestions(context.snapshot(site)), _SUGGESTED), list(_SUGGESTED), "hook"
    )


COMMANDS = (
    Command(
        "expect add",
        "Say that a job must succeed regularly.",
        _add,
        "HOOK",
        (
            Option("every", "How often, such as 24h. By default, as it is scheduled.", "TIME"),
            Option("grace", "How late it may be. By default, from the site's rhythm.", "TIME"),
            Option("ping", "Request the URL in CRONLOUPE_PING_URL after each success."),
            *(DRY_RUN, YES, NOTE, GROUP, *SITE),
        ),
        ("expect add updraft_backup --every=24h --grace=2h", "expect add my_sync --all-sites"),
        "The hook is an event's or a queued action's. It needs the companion. With 'alerts on', "
        "the site itself tells you when the job fails or misses its deadline.",
    ),
    Command(
        "expect list",
        "List the expected jobs, each with its last success and deadline.",
        _list,
        options=(*LIST, GROUP, *SITE),
        other_options=FILTERS,
        details="The status is met, missed, or waiting for a first success. Times are GMT. "
        f"Fields: {', '.join(_fields(0, SiteAlerts()))}.",
        examples=("expect list --all-sites --status=missed",),
    ),
    Command(
        "expect suggest",
        "List jobs that are worth expecting, such as backups and renewals.",
        _suggest,
        options=(*LIST, GROUP, *SITE),
        other_options=FILTERS,
        examples=("expect suggest --all-sites",),
    ),
    Command(
        "expect remove",
        "Stop expecting a job.",
        _remove,
        "HOOK",
        (DRY_RUN, YES, NOTE, GROUP, *SITE),
        ("expect remove updraft_backup",),
    ),
)
