"""`check` and `fix`."""

import shlex
import sys
from dataclasses import replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import InvalidInput, Refused
from cronloupe_core.base.text import printable
from cronloupe_core.cli.console import is_terminal
from cronloupe_core.cli.context import Context, SitesFailed
from cronloupe_core.cli.listing import Fields, Listing
from cronloupe_core.cli.spec import FILTERS, LIST, SITE, WRITE, Command, Option
from cronloupe_core.model.health.finding import (
    Finding,
    Report,
    Severity,
)

if TYPE_CHECKING:
    from cronloupe_core.site import Site

CANNOT_CHECK = 3
_DEFAULT_FIELDS = ("id", "severity", "message")
_FIELDS: Fields[Finding] = {
    "id": lambda finding: finding.id,
    "severity": lambda finding: finding.severity.word,
    "message": lambda finding: finding.message,
    "evidence": lambda finding: list(finding.evidence),
    "advice": lambda finding: finding.advice,
    "hooks": lambda finding: list(finding.hooks),
    "locks": lambda finding: list(finding.locks),
    "posts": lambda finding: list(finding.posts),
    "fix": lambda finding: finding.fix.label if finding.fix else "",
}


def _examine(context: Context, site: "Site") -> Report:
    snapshot = context.snapshot(site)
    if snapshot.code_problem:
        context.console.warning(snapshot.code_problem)
    line = context.line
    report = site.check(snapshot, line.names("ignore"))
    if site.is_network and not (line.flag("network") or line.value("url")):
        others = "The network's other sites. Add --network."
        return replace(report, unchecked=(*report.unchecked, others))
    return report


def _check(context: Context) -> int:
    line = context.line
    if line.flag("watch"):
        from cronloupe_core.cli.health_watch import watch

        return watch(context)
    if own := {"interval", "webhook"} & set(line.options):
        raise InvalidInput(f"--{min(own)} goes with --watch.")
    severities = [Severity.NOTICE]
    unchecked: dict[str, None] = {}

    def read(site: "Site", _: Listing) -> tuple[tuple[Finding, ...], Fields[Finding]]:
        report = _examine(context, site)
        severities.append(report.severity)
        unchecked.update(dict.fromkeys(report.unchecked))
        return report.findings, _FIELDS

    def explain(site: "Site") -> None:
        report = _examine(context, site)
        severities.append(report.severity)
        context.console.log(_explanation(report, _options_for(context, site)))

    try:
        if line.flag("explain"):
            context.each_site(explain)
        else:
            context.list_rows(read, _DEFAULT_FIELDS, "id")
            if not (line.value("format") or line.value("field")):
                _conclude(context, any(severities), list(unchecked))
    except SitesFailed as error:
        # A site that is known to be in trouble matters more than one that did not answer.
        if max(severities) is not Severity.CRITICAL:
            raise
        context.console.error(str(error))
    return int(max(severities))


def _conclude(context: Context, has_problems: bool, unchecked: list[str]) -> None:
    for text in unchecked:
        context.console.warning(f"Not checked: {text}")
    if not has_problems and is_terminal(sys.stdout):
        if unchecked:
            context.console.log("No problems in what was checked.")
        else:
            context.console.success("No problems found.")


def _options_for(context: Context, site: "Site") -> str:
    """What picks this site out of the many that were checked."""
    words = [f"--site={site.profile.name}"] * context.line.flag("all-sites")
    if context.line.flag("network") and site.is_network:
        words.append(f"--url={site.url}")
    return "".join(f" {shlex.quote(printable(word))}" for word in words)


def _explanation(report: Report, options: str) -> str:
    lines = [f"{report.headline}."]
    for finding in report.findings:
        lines += ["", f"{finding.severity.word.capitalize()}: {finding.message}"]
        lines.append(f"  {finding.advice}")
        if finding.fix:
            lines.append(f"  {finding.fix.label}: cronloupe-cli fix {finding.id}{options}")
        if finding.needs_spawn_test:
            lines.append(
                f"  Test the spawn and get a system-cron line: cronloupe-cli test{options}"
            )
        lines += [f"  - {evidence}" for evidence in finding.evidence]
    rest = [f"Ignored: {finding.message}" for finding in report.ignored]
    rest += [f"Not checked: {text}" for text in report.unchecked]
    rest += report.remarks
    return "\n".join([*lines, *([""] if rest else []), *rest])


def _fix(context: Context) -> int:
    from cronloupe_core.cli.commands.action import run_actions
    from cronloupe_core.operations.health.fixes import operation_for
    from cronloupe_core.operations.queue.running import RunActions

    wanted = context.line.words[0]

    def fix(site: "Site") -> int:
        report = _examine(context, site)
        found = [one for one in (*report.findings, *report.ignored) if one.id == wanted]
        if not found:
            raise InvalidInput(f"The site has no finding '{wanted}'. 'check' lists what it has.")
        if not any(finding.fix for finding in found):
            raise Refused(f"'{wanted}' has no automatic fix. {found[0].advice}")
        for operation in (operation_for(finding.fix) for finding in found if finding.fix):
            if isinstance(operation, RunActions):
                return run_actions(context, site, operation.selection)
            context.apply(site, operation)
        return 0

    return max(context.each_site(fix), default=0)


COMMANDS = (
    Command(
        "check",
        "Say what is wrong with the site's cron.",
        _check,
        options=(
            Option("explain", "Print each finding's evidence and advice instead of a list."),
            Option("ignore", "Leave out findings with these ids, separated by commas.", "IDS"),
            Option("watch", "Keep checking, and print each change."),
            Option("interval", "With --watch: how often to check, such as 30s or 5m (1m).", "TIME"),
            Option(
                "webhook",
                "With --watch: post to a webhook when a site falls ill, worsens or recovers. "
                "The URL comes from CRONLOUPE_WEBHOOK_URL, or is the one saved in the app.",
            ),
            *LIST,
            *SITE,
        ),
        other_options=FILTERS,
        details="It only reads, and sends no request to the site. Exit codes: 0 fine (there may "
        f"be notices), 1 warning, 2 critical, 3 could not check. Fields: {', '.join(_FIELDS)}.",
        examples=("check --explain", "check --all-sites --format=json", "check --watch --webhook"),
        error_code=CANNOT_CHECK,
    ),
    Command(
        "fix",
        "Apply the fix of a finding of 'check'. 'undo' takes it back.",
        _fix,
        "ID",
        options=(*WRITE, *SITE),
        examples=("fix missed-posts --dry-run", "fix stale-locks"),
    ),
)
