"""`check --watch`: checks until it is stopped, and tells of each change."""

import time
from collections.abc import Collection
from contextlib import ExitStack, suppress

from cronloupe_core.base.errors import AccessDenied, CronloupeError, InvalidInput
from cronloupe_core.base.profile import Profile
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.opening import secrets_of
from cronloupe_core.cli.watching import chosen_interval, log_line
from cronloupe_core.fleet.fleet import on_each
from cronloupe_core.fleet.network import Member, Network, is_network, site_at
from cronloupe_core.model.health.finding import Report
from cronloupe_core.operations.health.alerts import failure_report
from cronloupe_core.operations.health.webhook import VARIABLE, Webhook, saved_webhook
from cronloupe_core.site import Site
from cronloupe_core.store.secrets import KeyringUnavailable

# Repeating a refused login gets an address banned.
_REFUSED_SECONDS = 15 * 60


class _Watched:
    """One connection: a site or, with --network, all sites of its network."""

    def __init__(self, site: Site, whole_network: bool, ignore: Collection[str]) -> None:
        self._site, self._whole_network, self._ignore = site, whole_network, ignore
        self._network: Network | None = None
        self._main: Site | None = site if isinstance(site, Member) else None
        self._refusal: tuple[float, AccessDenied] | None = None

    def reports(self) -> list[tuple[Profile, Report]]:
        if self._refusal and time.monotonic() < self._refusal[0]:
            return [(self._site.profile, failure_report(self._refusal[1]))]
        try:
            return self._check_all()
        except CronloupeError as error:
            if isinstance(error, AccessDenied):
                self._refusal = (time.monotonic() + _REFUSED_SECONDS, error)
            return [(self._site.profile, failure_report(error))]

    def _check_all(self) -> list[tuple[Profile, Report]]:
        site = self._site
        if self._whole_network and is_network(site):
            self._network = self._network or Network(site)
            own = site.access.install.blog_id
            others = [m for m in self._network.members() if not m.blog.flags and m.blog.id != own]
            return [(site.profile, self._check(site)), *map(self._check_member, others)]
        self._main = self._main or site_at(site)
        return [(site.profile, self._check(self._main))]

    def _check(self, site: Site) -> Report:
        return site.check(site.snapshot(), self._ignore)

    def _check_member(self, member: Member) -> tuple[Profile, Report]:
        try:
            return member.profile, self._check(member)
        except CronloupeError as error:
            return member.profile, failure_report(error)


def watch(context: Context) -> int:
    line = context.line
    interval = chosen_interval(line, 60)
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
    lines = [f"{one.severity.word} {one.id}: {one.message}" for one in report.problems]
    context.console.log("\n".join(log_line(profile.name, line) for line in lines or ["healthy"]))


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
