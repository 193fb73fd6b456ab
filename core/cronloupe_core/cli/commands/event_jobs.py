"""`event add-php`, `add-url` and `edit-job`: the PHP and URL events of WP Crontrol."""

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.cli.commands.event_change import edited, first_run, schedule_name, scheduled
from cronloupe_core.cli.commands.event_files import read_input
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.spec import SITE, WRITE, Command, Option
from cronloupe_core.model.cron.edits import AddEvent, ChangeEvent
from cronloupe_core.model.crontrol.signed import PHP_HOOK, CrontrolJob, job_of, php_job, url_job
from cronloupe_core.operations.signing import AddJob, EditJob
from cronloupe_core.site import Site

_NAME = Option("name", "What the event is called in lists.", "NAME")
_METHOD = Option("method", "The request's method.", choices=("get", "post", "head", "delete"))
_NEEDS = "It needs WP Crontrol on the site, and the site's PHP to sign the event."


def _add(context: Context, job: CrontrolJob) -> None:
    when, repeat = [*context.line.words[1:], "", ""][:2]

    def add(site: Site) -> None:
        time = first_run(context, when, context.snapshot(site, database_only=True).now())
        edit = AddEvent(job.hook, time, schedule_name(repeat) or None)
        context.apply(site, AddJob(edit, job), scheduled)

    context.each_site(add)


def _add_php(context: Context) -> None:
    line = context.line
    _add(context, php_job(read_input(line.words[0]), line.value("name") or ""))


def _add_url(context: Context) -> None:
    line = context.line
    _add(context, url_job(line.words[0], line.value("method") or "GET", line.value("name") or ""))


def _edit(context: Context) -> None:
    line, wanted = context.line, context.line.words[0]
    file, url, name, method = map(line.value, ("code-file", "request", "name", "method"))
    if (file, url, name, method).count(None) == 4:
        raise InvalidInput("Say what to change: --code-file, --request, --method or --name.")
    site = context.site()
    snapshot = context.snapshot(site, database_only=True)
    events = [
        event
        for event in snapshot.readable_events()
        if (job := job_of(event)) and wanted in (job.name, event.sig)
    ]
    if len(events) != 1:
        raise InvalidInput(
            f"{len(events) or 'No'} PHP or URL events are named '{wanted}'. Give a name or a sig "
            "from 'event list --search=crontrol --fields=note,sig,job'."
        )
    if (url or method) if events[0].hook == PHP_HOOK else file:
        raise InvalidInput(
            "--code-file is for a PHP event; --request and --method for a URL event."
        )
    content = url if file is None else read_input(file)
    context.apply(site, EditJob(ChangeEvent(events[0]), content, name, method), edited)


COMMANDS = (
    Command(
        "event add-php",
        "Schedule the PHP code in a file, as a PHP event of WP Crontrol.",
        _add_php,
        "FILE [WHEN] [RECURRENCE]",
        options=(_NAME, *WRITE, *SITE),
        details=f"{_NEEDS} '-' reads the code from standard input.",
        examples=("event add-php cleanup.php midnight daily --name=Cleanup",),
    ),
    Command(
        "event add-url",
        "Schedule a request, as a URL event of WP Crontrol.",
        _add_url,
        "URL [WHEN] [RECURRENCE]",
        options=(_NAME, _METHOD, *WRITE, *SITE),
        details=_NEEDS,
        examples=("event add-url https://example.org/ping now hourly --name=Ping",),
    ),
    Command(
        "event edit-job",
        "Change what a PHP or URL event of WP Crontrol does.",
        _edit,
        "NAME",
        options=(
            Option("code-file", "A file with the new code; '-' is standard input.", "FILE"),
            Option("request", "The new URL.", "URL"),
            _METHOD,
            _NAME,
            *WRITE,
            *SITE,
        ),
        details="NAME is the event's name or its sig. Only code or a URL that you give here is "
        "signed: what is stored keeps the hash that it has. 'event edit --sig' changes the time.",
        examples=("event edit-job Cleanup --code-file=cleanup.php",),
    ),
)
