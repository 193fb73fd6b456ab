"""`check --watch`: checks until it is stopped, and tells of each change."""

from contextlib import suppress

from cronloupe_core.base.errors import CronloupeError, InvalidInput
from cronloupe_core.base.profile import Profile
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.watching import chosen_interval, log_line
from cronloupe_core.model.health.finding import Report
from cronloupe_core.operations.health.alerts import failure_report
from cronloupe_core.operations.health.webhook import VARIABLE, Webhook, saved_webhook
from cronloupe_core.site import Site
from cronloupe_core.store.secrets import KeyringUnavailable


def watch(context: Context) -> int:
    line = context.line
    interval, ignored = chosen_interval(line, 60), line.names("ignore")
    webhook = _webhook() if line.flag("webhook") else None
    printed: dict[str, list[str]] = {}

    def check(site: Site) -> Report:
        return site.check(site.snapshot(), ignored)

    with suppress(KeyboardInterrupt):
        for answer in context.fleet.poll(
            context.watched_sites(), check, interval, line.flag("network")
        ):
            profile, report = answer.site.profile, answer.value or failure_report(answer.failure)
            kinds = [finding.id for finding in report.problems] or [report.headline]
            if printed.get(profile.id) != kinds:
                printed[profile.id] = kinds
                _print(context, profile, report)
            if webhook:
                _tell(context, webhook, profile, report)
    return 0


def _print(context: Context, profile: Profile, report: Report) -> None:
    lines = [f"{one.severity.word} {one.id}: {one.message}" for one in report.problems]
    lines = lines or [report.headline.lower()]
    context.console.log("\n".join(log_line(profile.name, line) for line in lines))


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
