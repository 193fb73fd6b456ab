"""`report`."""

import time
from pathlib import Path

from cronloupe_core.base.errors import Cancelled, CronloupeError, InvalidInput
from cronloupe_core.base.text import count
from cronloupe_core.cli.context import Context, SitesFailed
from cronloupe_core.cli.many_sites import visits
from cronloupe_core.cli.site_groups import GROUP, choose_group
from cronloupe_core.cli.spec import SITE, Command, Option
from cronloupe_core.fleet.report import save_report, site_period, unread_period
from cronloupe_core.model.report.period import DEFAULT_PERIOD, SitePeriod, period_start


def _report(context: Context) -> None:
    line = context.line
    if not (file := line.value("file")):
        raise InvalidInput("Say where to save the report, as in --file=report.html.")
    path = Path(file).expanduser()
    since = period_start(line.value("since") or DEFAULT_PERIOD, time.time())
    choose_group(context)
    many = context.has_many_sites
    sites = _periods(context, since) if many else [site_period(context.site(), since)]
    title = sites[0].name if len(sites) == 1 else count(len(sites), "site")
    save_report(path, context.targets[0].profile.group if line.value("group") else title, sites)
    if unread := sum(bool(site.problem) for site in sites):
        raise SitesFailed(f"Saved {path}, but {count(unread, 'site')} in it could not be read.")
    context.console.success(f"Saved the report on {count(len(sites), 'site')} to {path}.")


def _periods(context: Context, since: float) -> list[SitePeriod]:
    """A site that cannot be read is in the report too, as such."""
    periods = []
    for visit in visits(context.fleet, context.targets, context.line, context.console, False):
        context.console.status(f"Reading {visit.label}")
        try:
            if isinstance(visit.site, CronloupeError):
                raise visit.site
            periods.append(site_period(visit.site, since))
        except Cancelled:
            raise
        except CronloupeError as error:
            context.console.warning(f"{visit.label}: {error}")
            periods.append(unread_period(visit.label, since, error))
    return periods


COMMANDS = (
    Command(
        "report",
        "Save what ran, failed, was late and was fixed, as one HTML file.",
        _report,
        options=(
            Option("file", "Where to save it.", "FILE.html"),
            Option("since", f"A length of time, or a date in UTC ({DEFAULT_PERIOD}).", "WHEN"),
            GROUP,
            *SITE,
        ),
        details="It also says how much of the period was seen. With the companion that is all "
        "that its record covers; without it, only the time that Cronloupe was watching.",
        examples=(
            "report --site=shop --file=shop.html",
            "report --group=Acme --since=30d --file=a.html",
        ),
    ),
)
