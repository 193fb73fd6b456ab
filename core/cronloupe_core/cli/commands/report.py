"""`report`."""

import time
from pathlib import Path

from cronloupe_core.base.errors import Cancelled, CronloupeError, InvalidInput
from cronloupe_core.base.text import count
from cronloupe_core.cli.context import Context, SitesFailed
from cronloupe_core.cli.many_sites import visits
from cronloupe_core.cli.spec import GROUP, SITE, Command, Option
from cronloupe_core.fleet.report import (
    read_logo,
    save_report,
    save_reports,
    site_period,
    unread_period,
)
from cronloupe_core.model.report.period import DEFAULT_PERIOD, Letterhead, SitePeriod, period_start


def _report(context: Context) -> None:
    line = context.line
    file, folder = line.value("file"), line.value("folder")
    if bool(file) == bool(folder):
        raise InvalidInput("Give either --file=report.html, or --folder=DIR for a file per site.")
    path = Path(file or folder or "").expanduser()
    since = period_start(line.value("since") or DEFAULT_PERIOD, time.time())
    logo = line.value("logo")
    letterhead = Letterhead(
        line.value("agency") or "",
        read_logo(Path(logo).expanduser()) if logo else "",
        line.value("comment") or "",
        has_appendix=bool(line.options.get("appendix", True)),
    )
    many = context.has_many_sites
    sites = _periods(context, since) if many else [site_period(context.site(), since)]
    if folder:
        for saved in save_reports(path, sites, letterhead):
            context.console.log(str(saved))
    else:
        title = sites[0].name if len(sites) == 1 else count(len(sites), "site")
        group = context.targets[0].profile.group if line.site_group else ""
        save_report(path, group or title, sites, letterhead)
    if unread := sum(bool(site.problem) for site in sites):
        raise SitesFailed(f"Saved {path}, but {count(unread, 'site')} in it could not be read.")
    context.console.success(f"Saved the report on {count(len(sites), 'site')} to {path}.")


def _periods(context: Context, since: float) -> list[SitePeriod]:
    """A site that cannot be read is in the report too, as such."""
    periods = []
    for visit in visits(context.fleet, context.targets, context.line, context.console, False):
        context.console.status(f"Reading {visit.label}")
        try:
            periods.append(site_period(visit.opened(), since))
        except Cancelled:
            raise
        except CronloupeError as error:
            context.console.warning(f"{visit.label}: {error}")
            periods.append(unread_period(visit.label, since, error))
    return periods


COMMANDS = (
    Command(
        "report",
        "Save a report for a client: what ran, failed, was late and was fixed.",
        _report,
        options=(
            Option("file", "Save one file for all the chosen sites.", "FILE.html"),
            Option("folder", "Save one file for each site in this folder.", "DIR"),
            Option("since", f"A length of time, or a date in UTC ({DEFAULT_PERIOD}).", "WHEN"),
            Option("agency", "Your name, for the top of the page.", "NAME"),
            Option("logo", "Your logo, as PNG, JPEG, WebP or SVG.", "FILE"),
            Option("comment", "A few words to the client.", "TEXT"),
            Option("appendix", "Add the technical detail. --no-appendix leaves it out."),
            GROUP,
            *SITE,
        ),
        details="The period is made of whole days in UTC. Without the companion, events are known "
        "only for the time that Cronloupe was watching, and the report says so.",
        examples=(
            "report --site=shop --file=shop.html",
            "report --group=Acme --since=30d --folder=reports --agency=Studio --no-appendix",
        ),
    ),
)
