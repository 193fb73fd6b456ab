"""`check --watch`: checks until it is stopped, and tells of each change."""

import threading
from contextlib import suppress

from cronloupe_core.base.errors import CronloupeError, InvalidInput
from cronloupe_core.base.profile import Profile
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.secret_urls import url_from
from cronloupe_core.cli.watching import chosen_interval, log_line
from cronloupe_core.model.health.finding import Report
from cronloupe_core.operations.health.alerts import failure_report
from cronloupe_core.operations.health.heartbeat import Heartbeat
from cronloupe_core.operations.health.webhook import VARIABLE, Webhook, saved_webhook
from cronloupe_core.site import Site
from cronloupe_core.store.secrets import KeyringUnavailable

_ALERT_TICK_SECONDS = 0.5


def watch(context: Context) -> int:
    line = context.line
    interval, ignored = chosen_interval(line, 60), line.names("ignore")
    webhook = _webhook() if line.flag("webhook") else None
    printed: dict[str, list[str]] = {}

    def check(site: Site) -> Report:
        return site.check(site.snapshot(), ignored)

    sites, stopped = context.watched_sites(), threading.Event()

    def send_alerts(webhook: Webhook) -> None:
        while not stopped.wait(_ALERT_TICK_SECONDS):
            try:
                webhook.send_due(max(len(sites), len(printed)))
            except CronloupeError as error:
                context.console.error(f"{error} The alert is tried again after the next check.")

    url = url_from(context, "heartbeat")
    heartbeat = Heartbeat(url, sites, interval, context.console.error) if url else None
    sender = threading.Thread(target=send_alerts, args=(webhook,), daemon=True)
    if webhook:
        sender.start()
    with suppress(KeyboardInterrupt):
        for answer in context.fleet.poll(sites, check, interval, line.flag("network")):
            profile, report = answer.site.profile, answer.value or failure_report(answer.failure)
            problems = [finding.identity for finding in report.problems] or [report.headline]
            if printed.get(profile.id) != problems:
                printed[profile.id] = problems
                _print(context, profile, report)
            if webhook:
                webhook.alarm.see(profile, report)
                if not sender.is_alive():  # The heartbeat must not vouch for a mute monitor.
                    raise CronloupeError("Alerts can no longer be sent, so the monitor stops.")
            if heartbeat and answer.site in sites:  # A network's other sites come and go.
                heartbeat.note_check(answer.site, has_failed=bool(answer.error))
    stopped.set()
    return 0


def _print(context: Context, profile: Profile, report: Report) -> None:
    lines = [f"{one.severity.word} {one.id}: {one.message}" for one in report.problems]
    lines = lines or [report.headline.lower()]
    context.console.log("\n".join(log_line(profile.name, line) for line in lines))


def _webhook() -> Webhook:
    with suppress(KeyringUnavailable):
        if webhook := saved_webhook():
            return webhook
    raise InvalidInput(
        f"No webhook is set. Put its URL in {VARIABLE}: on a command line others could read it."
    )
