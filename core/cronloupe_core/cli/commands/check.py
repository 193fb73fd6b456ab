"""`check` and `fix`."""

import shlex
import sys
from dataclasses import replace
from datetime import UTC
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import InvalidInput, Refused, SiteDown
from cronloupe_core.base.text import printable
from cronloupe_core.cli.console import is_terminal
from cronloupe_core.cli.context import Context, SitesFailed
from cronloupe_core.cli.event_text import gmt_or_none
from cronloupe_core.cli.line import suggestion
from cronloupe_core.cli.listing import Fields, Listing
from cronloupe_core.cli.spec import FILTERS, LIST, SITE, WRITE, Command, Option
from cronloupe_core.model.health.finding import (
    Finding,
    Report,
    Severity,
)
from cronloupe_core.model.result import ItemState

if TYPE_CHECKING:
    from cronloupe_core.site import Site

CANNOT_CHECK = 3
_FAILED_RUNS = (ItemState.FAILED, ItemState.NOT_RUN)
_DEFAULT_FIELDS = ("id", "severity", "message")
_FIELDS: Fields[Finding] = {
    "id": lambda finding: finding.id,
    "severity": lambda finding: finding.severity.word,
    "subject": lambda finding: finding.subject,
    "verdict": lambda finding: finding.verdict.value,
    "since": lambda finding: gmt_or_none(finding.since),
    "message": lambda finding: finding.message,
    "evidence": lambda finding: list(finding.evidence),
    "advice": lambda finding: finding.advice,
    "hooks": lambda finding: list(finding.hooks),
    "locks": lambda finding: list(finding.locks),
    "posts": lambda finding: list(finding.posts),
    "fix": lambda finding: finding.fix.label if finding.fix else "",
}


def _examine(context: Context, site: "Site") -> Report:
    snapshot = context.snapshot(site, for_check=True)
    context.console.warnings(snapshot.code_problem)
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
    if own := {"interval", "webhook", "heartbeat"} & set(line.options):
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
    except SiteDown as error:
        from cronloupe_core.operations.health.alerts import failure_report

        [down] = failure_report(error).findings
        if line.flag("explain"):
            context.console.log(f"Critical: {down.message}\n  {down.advice}")
        else:
            context.show_rows([down], _FIELDS, _DEFAULT_FIELDS, "id")
        return int(down.severity)
    except SitesFailed as error:
        severities += [Severity.CRITICAL for each in error.errors if isinstance(each, SiteDown)]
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
        name = shlex.quote(printable(finding.name))
        if finding.fix:
            lines.append(f"  {finding.fix.label}: cronloupe-cli fix {name}{options}")
        if resort := finding.last_resort:
            verb, hook = "unschedule" if resort.deletes else "pause", printable(finding.subject)
            command = f"cronloupe-cli event {verb} {shlex.quote(hook)}{options}"
            lines.append(f"  {resort.label}, as a last resort: {command}")
        if finding.severity:
            lines.append(f"  Put it aside: cronloupe-cli snooze {name}{options}")
        if finding.needs_spawn_test:
            lines.append(
                f"  Test the spawn and get a system-cron line: cronloupe-cli test{options}"
            )
        lines += [f"  - {evidence}" for evidence in finding.evidence]
    rest = [f"{_why_ignored(finding)}: {finding.message}" for finding in report.ignored]
    rest += [f"Not checked: {text}" for text in report.unchecked]
    rest += report.remarks
    return "\n".join([*lines, *([""] if rest else []), *rest])


def _why_ignored(finding: Finding) -> str:
    return finding.snooze.label(UTC) if finding.snooze else f"Ignored as {finding.id}"


def named_problems(context: Context, report: Report, name: str) -> list[Finding]:
    """Among many sites, one that lacks the problem is passed over."""
    problems = (*report.findings, *report.ignored)
    found = [problem for problem in problems if problem.is_named(name)]
    if not (found or context.has_many_sites):
        hint = suggestion(name, (each.name for each in problems)) or " 'check' lists what it has."
        raise InvalidInput(f"The site has no finding '{name}'.{hint}")
    return found


def _fix(context: Context) -> int:
    from cronloupe_core.cli.commands.action import run_actions
    from cronloupe_core.operations.health.fixes import operations_for
    from cronloupe_core.operations.queue.running import RunActions
    from cronloupe_core.operations.run.run import RunEvents

    wanted = context.line.words[0]

    def fix(site: "Site") -> int:
        found, code = named_problems(context, _examine(context, site), wanted), 0
        if found and not any(finding.fix for finding in found):
            raise Refused(f"'{wanted}' has no automatic fix. {found[0].advice}")
        for operation in operations_for([finding.fix for finding in found if finding.fix]):
            if isinstance(operation, RunActions):
                code = max(code, run_actions(context, site, operation.selection))
            elif isinstance(operation, RunEvents) and not context.dry_run:
                runs = context.carry_out(site, operation).items
                context.console.log("\n".join(run.message for run in runs))
                code = max(code, any(run.state in _FAILED_RUNS for run in runs))
            else:
                context.apply(site, operation)
        return code

    return max(context.each_site(fix), default=0)


COMMANDS = (
    Command(
        "check",
        "Say what is wrong with the site's cron.",
        _check,
        options=(
            Option("explain", "Print each finding's evidence and advice instead of a list."),
            Option(
                "ignore", "Leave out these, each as ID or ID:SUBJECT, with commas between.", "NAMES"
            ),
            Option("watch", "Keep checking, and print each change."),
            Option("interval", "With --watch: how often to check, such as 30s or 5m (1m).", "TIME"),
            Option(
                "webhook",
                "With --watch: post to a webhook when a problem begins and when it ends. "
                "The URL comes from CRONLOUPE_WEBHOOK_URL, or is the one saved in the app.",
            ),
            Option("heartbeat", "With --watch: request CRONLOUPE_HEARTBEAT_URL after each round."),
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
        "ID[:SUBJECT]",
        options=(*WRITE, *SITE),
        examples=("fix missed-posts --dry-run", "fix stale-locks"),
    ),
)
