"""Staging copies: their silence, and what they still carry of the site that they copy."""

from collections.abc import Iterator

from cronloupe_core.base.profile import Environment
from cronloupe_core.base.text import date_text
from cronloupe_core.model.address import is_same_address
from cronloupe_core.model.companion.status import HOW_TO_INSTALL, has_cron_run
from cronloupe_core.model.health.checks.held import DELAYS
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import SILENCED, Finding, Severity, SilenceFix, short

_WAITING = (*DELAYS, "queue-backlog", "blocked-queue", "missing-update-checks")
# A run that was under way when the site was silenced may go on for this long.
_LAST_RUN_SECONDS = 15 * 60
_LIFT = SilenceFix("Lift silence", silences=False)
_SILENCE = SilenceFix("Silence site", silences=True)


def silenced_site(facts: Facts) -> Iterator[Finding]:
    snapshot, is_production = facts.snapshot, facts.environment is Environment.PRODUCTION
    if not (silence := snapshot.silence):
        return
    origin = (f"Silenced on {date_text(silence.since)} UTC, as {short(silence.address)}.",)
    moved_on = (event for event in facts.row.active if event.time > facts.now)
    if silence.is_copied:
        yield Finding(
            "silence-copied",
            Severity.NOTICE if is_production else Severity.WARNING,
            "Not silenced, although its database was copied from a silenced site",
            origin,
            "A silence holds only in the database where it was set, so events and the queue run"
            " here. Silence this site too, or lift the silence to forget it.",
            fix=_LIFT if is_production else _SILENCE,
        )
    elif not silence.is_on or has_cron_run(moved_on, silence.since + _LAST_RUN_SECONDS, facts.now):
        yield Finding(
            "silence-broken",
            Severity.CRITICAL,
            "Events run although the site was silenced",
            origin,
            f"The companion is missing or inactive. {HOW_TO_INSTALL} Then lift the silence and"
            " set it again.",
        )
    else:
        evidence = (*origin, "Late work is not reported meanwhile.")
        advice = "What has fallen due runs when the silence is lifted."
        severity, message = Severity.NOTICE, "Silenced: no events and no queue run"
        if is_production:
            severity, message = Severity.CRITICAL, "A production site is silenced: nothing runs"
        elif not is_same_address(silence.address, snapshot.settings.url):
            severity, message = Severity.WARNING, "Silenced under another address: nothing runs"
            advice = (
                "If this is a live site that got a staging copy's database, lift the silence. If"
                " it is the same copy at a new address, silence it again."
            )
        yield Finding(SILENCED, severity, message, evidence, advice, fix=_LIFT, excuses=_WAITING)


def cloned_address(facts: Facts) -> Iterator[Finding]:
    snapshot, stored = facts.snapshot, facts.snapshot.settings.url
    is_copy = facts.environment in (Environment.STAGING, Environment.DEVELOPMENT)
    if facts.environment is Environment.PRODUCTION or not (facts.original or facts.is_elsewhere):
        return
    if not (is_copy or (facts.original and facts.is_elsewhere)):
        return  # It may be the same site by another way in, or one with two addresses.
    whose = f"the address of {short(facts.original)}" if facts.original else "another address"
    evidence = [f"Its database has {short(stored)} as siteurl."]
    evidence += [f"It is reached at {short(snapshot.url)}."] * facts.is_elsewhere
    yield Finding(
        "cloned-address",
        Severity.NOTICE if snapshot.is_silenced else Severity.WARNING,
        f"This copy still carries {whose}: {short(stored)}",
        tuple(evidence),
        "Plugins may take it for the live site, and send its mail and charge its renewals again."
        " Silence it, then replace the address, as with `wp search-replace`.",
        fix=None if snapshot.is_silenced else _SILENCE,
    )
