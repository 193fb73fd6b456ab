"""`check --watch`: checks until it is stopped, and tells of each change."""

import time
from collections.abc import Collection
from contextlib import ExitStack, suppress
from datetime import UTC, datetime

from cronloupe_core.cli.context import Context
from cronloupe_core.cli.opening import secrets_of
from cronloupe_core.errors import CronloupeError, InvalidInput
from cronloupe_core.fleet import on_each
from cronloupe_core.health.alerts import failure_report
from cronloupe_core.health.finding import Report
from cronloupe_core.health.webhook import VARIABLE, Webhook, saved_webhook
from cronloupe_core.locks.durations import parse_duration
from cronloupe_core.network.sites import Member, Network, is_network, site_at
from cronloupe_core.profile import Profile
from cronloupe_core.site import Site
from cronloupe_core.store.secrets import KeyringUnavailable


class _Watched:
    """One connection: a site or, with --network, all sites of its network."""

    def __init__(self, site: Site, whole_network: bool, ignore: Collection[str]) -> None:
        self._site, self._whole_network, self._ignore = site, whole_network, ignore
        self._network: Network | None = None
        self._main: Site | None = site if isinstance(site, Member) else None

    def reports(self) -> list[tuple[Profile, Report]]:
        site = self._site
        if self._whole_network and is_network(site):
            self._network = self._network or Network(site)
            own, members = site.access.install.blog_id, self._network.members()
            sites = [site if m.blog.id == own else m for m in members if not m.blog.flags]
            return [(one.profile, self._report(one)) for one in sites]
        self._main = self._main or site_at(site)
        return [(site.profile, self._report(self._main))]

    def _report(self, site: Site) -> Report:
        try:
            return site.check(site.snapshot(), self._ignore)
        except CronloupeError as error:
            return failure_report(error)


def watch(context: Context) -> int:
    line = context.line
    interval = parse_duration(line.value("interval") or "60")
    if interval < 0.1:
        raise InvalidInput("--interval must be at least 0.1 seconds.")
    webhook = _webhook() if line.flag("webhook") else None
    told: dict[str, list[str]] = {}
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        watched = {
            stack.enter_context(site): _Watched(site, line.flag("network"), line.names("ignore"))
            for site in _sites(context)
        }
        while True:
            began = time.monotonic()
            for answer in on_each(list(watched), lambda site: watched[site].reports()):
                failure = (
                    [(answer.site.profile, failure_report(answer.error))] if answer.error else []
                )
                for profile, report in answer.value or failure:
                    kinds = [finding.id for finding in report.problems]
                    if told.get(profile.id) != kinds:
                        told[profile.id] = kinds
                        _print(context, profile, report)
                    if webhook:
                        _tell(context, webhook, profile, report)
            time.sleep(max(interval - (time.monotonic() - began), 0))
    return 0


def _sites(context: Context) -> list[Site]:
    """A single site must answer at first: that is when a mistyped option shows."""
    if not context.has_many_sites:
        return [context.site()]
    return [Site(t.profile, secrets_of(t, context.console)) for t in context.targets]


def _print(context: Context, profile: Profile, report: Report) -> None:
    start = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {profile.name}:"
    lines = [f"{one.severity.word} {one.id}: {one.message}" for one in report.problems]
    context.console.log("\n".join(f"{start} {line}" for line in lines or ["healthy"]))


def _tell(context: Context, webhook: Webhook, profile: Profile, report: Report) -> None:
    try:
        webhook.tell(profile, report)
    except CronloupeError as error:
        context.console.error(f"{error} It is tried again after the next check.")


def _webhook() -> Webhook:
    with suppress(KeyringUnavailable):
        if webhook := saved_webhook():
            return webhook
    raise InvalidInput(
        f"No webhook is set. Put its URL in {VARIABLE}: on a command line others could read it."
    )
