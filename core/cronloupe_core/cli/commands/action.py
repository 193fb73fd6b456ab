"""action …: Action Scheduler's queue."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import count
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.event_text import gmt_or_none
from cronloupe_core.cli.listing import Fields, Listing
from cronloupe_core.cli.spec import FILTERS, LIST, SITE, WRITE, Command, Option
from cronloupe_core.model.queue.action import (
    PAST_DUE,
    RETENTION_DAYS,
    Action,
    ActionFilter,
    LogLine,
    parse_status,
)
from cronloupe_core.model.result import ItemState
from cronloupe_core.operations.queue.changes import (
    CancelActions,
    ChangeActions,
    DeleteActions,
    RetryActions,
)
from cronloupe_core.operations.queue.purge import PurgeActions
from cronloupe_core.operations.queue.running import RunActions

if TYPE_CHECKING:
    from cronloupe_core.site import Site

_DEFAULT_LIMIT = 1000
_EVERYTHING = 2**62
_FIELDS: Fields[Action] = {
    "id": lambda action: action.id,
    "hook": lambda action: action.hook,
    "status": lambda action: action.status,
    "group": lambda action: action.group,
    "args": lambda action: action.plain_args(),
    "scheduled_date": lambda action: gmt_or_none(action.scheduled),
    "recurrence": lambda action: action.recurrence or "Non-repeating",
    "attempts": lambda action: action.attempts,
    "last_attempt": lambda action: gmt_or_none(action.last_attempt),
    "claim_id": lambda action: action.claim_id,
    "priority": lambda action: action.priority,
}


def _ids(words: list[str]) -> list[int]:
    ids = [part for word in words for part in word.replace(",", " ").split()]
    for word in ids or [""]:
        if not word.isdecimal() or len(word) > 18:
            raise InvalidInput(f"'{word}' is not an action's id. 'action list' shows them.")
    return list(map(int, ids))


def _filter(context: Context, site: "Site") -> ActionFilter:
    from datetime import UTC

    from cronloupe_core.model.cron.dates import parse_time

    value = context.line.value
    since, until = (
        None if (text := value(name)) is None else parse_time(text, site.now(), UTC)
        for name in ("since", "until")
    )
    status = parse_status(text) if (text := value("status")) else ""
    hook, group, search = (value(name) or "" for name in ("hook", "group", "search"))
    return ActionFilter(status, hook, group, since, until, search, tuple(_only_ids(context)))


def _only_ids(context: Context) -> list[int]:
    return _ids([text]) if (text := context.line.value("id")) else []


def _list(context: Context) -> None:
    line = context.line
    is_count = line.value("format") == "count"
    limit = int(min(line.number("limit", 0 if is_count else _DEFAULT_LIMIT), _EVERYTHING))
    limit = limit or _EVERYTHING
    offset = int(min(line.number("offset", 0), _EVERYTHING))

    def read(site: "Site", listing: Listing) -> tuple[list[Action], Fields[Action]]:
        reader, wanted = site.queue(), _filter(context, site)
        if is_count and not line.others:
            listing.size += reader.count(wanted)
            return [], _FIELDS
        actions = reader.page(wanted, offset, limit + 1, line.value("order") != "asc")
        if len(actions) > limit and line.value("limit") is None:
            context.console.alert(
                f"Only the first {limit:,} actions were read. Use --offset, or --limit=0 for all."
            )
        return actions[:limit], _FIELDS

    defaults = ("id", "hook", "status", "group", "args", "scheduled_date", "recurrence")
    context.list_rows(read, defaults, "id")


def _status(context: Context) -> None:
    Row = tuple[str, str, int]
    fields: Fields[Row] = {
        "status": lambda row: row[0],
        "hook": lambda row: row[1],
        "count": lambda row: row[2],
    }

    def read(site: "Site", _: Listing) -> tuple[list[Row], Fields[Row]]:
        from cronloupe_core.model.queue.blockage import queue_blockage

        overview = site.queue().overview()
        if blockage := queue_blockage(context.snapshot(site).locks):
            context.console.warning(f"{blockage.message} See 'lock list'.")
        counts = {**overview.counts, PAST_DUE: overview.past_due}
        rows = [(status, "", number) for status, number in counts.items()]
        return rows + [("failed", hook, n) for hook, n in overview.failing_hooks], fields

    context.list_rows(read, tuple(fields), "status")


def _log(context: Context) -> None:
    number, reader = _ids(context.line.words)[0], context.site().queue()
    if not reader.by_id([number]):
        raise InvalidInput(f"There is no action {number}.")
    fields: Fields[LogLine] = {
        "date": lambda line: gmt_or_none(line.time),
        "message": lambda line: line.message,
    }
    context.show_rows(reader.log(number), fields, tuple(fields), "date")


def _change(kind: type[ChangeActions]) -> Callable[[Context], None]:
    def run(context: Context) -> None:
        operation = kind(_ids(context.line.words))
        context.apply(context.site(), operation)

    return run


def _run(context: Context) -> int:
    operation, site, console = RunActions(_ids(context.line.words)), context.site(), context.console
    if len(operation.ids) > 1 and not (context.dry_run or context.must_confirm(site)):
        context.confirm(f"Run {count(len(operation.ids), 'action')} on {site.profile.name}?")
    result = context.carry_out(site, operation)
    if context.dry_run:
        context.show_preview(result)
        return 0
    for run in result.items:
        if run.output:
            console.log(run.output)
        for warning in run.php_errors:
            console.warning(warning)
        if len(result.items) > 1:
            console.log(run.message)
    all_ran = result.having(ItemState.RAN) == list(result.items)
    (console.success if all_ran else console.error)(result.message)
    return int(not all_ran)


def _purge(context: Context) -> None:
    statuses = [*map(parse_status, context.line.names("status") or ["complete", "canceled"])]
    age = parse_duration(context.line.value("older-than") or str(RETENTION_DAYS), bare_unit=86400)
    context.each_site(lambda site: context.apply(site, PurgeActions(statuses, age)))


def _by_id(verb: str, summary: str, run: Callable[[Context], int | None], details: str) -> Command:
    examples = (f"action {verb} 41 42",)
    return Command(f"action {verb}", summary, run, "ID...", (*WRITE, *SITE), examples, details)


COMMANDS = (
    Command(
        "action list",
        "List Action Scheduler's actions, latest first.",
        _list,
        options=(
            Option("status", "pending, past-due, in-progress, complete, failed or canceled.", "S"),
            Option("hook", "Only this hook.", "HOOK"),
            Option("group", "Only this group.", "GROUP"),
            Option("id", "Only these ids, separated by commas.", "IDS"),
            Option("since", "Scheduled at or after this time, such as '-1 day'.", "WHEN"),
            Option("until", "Scheduled at or before this time.", "WHEN"),
            Option("search", "Text in the hook or the arguments.", "TEXT"),
            Option("order", "By scheduled date.", choices=("desc", "asc")),
            Option("limit", f"How many to read ({_DEFAULT_LIMIT}); 0 for all.", "NUMBER"),
            Option("offset", "How many to skip.", "NUMBER"),
            *LIST,
            *SITE,
        ),
        other_options=FILTERS,
        details=f"Dates are in UTC. Fields: {', '.join(_FIELDS)}.",
        examples=("action list --status=past-due", "action list --status=failed --format=count"),
    ),
    Command(
        "action status",
        "Count actions by status, and name the hooks that fail most.",
        _status,
        options=(*LIST, *SITE),
        examples=("action status",),
    ),
    Command("action log", "Show an action's log.", _log, "ID", (*LIST, *SITE), ("action log 41",)),
    _by_id(
        "run",
        "Run pending actions.",
        _run,
        "They run at once where the site's PHP can be reached (--path or --ssh). Otherwise they "
        "are made due, for the queue's next run.",
    ),
    _by_id(
        "cancel",
        "Cancel pending actions.",
        _change(CancelActions),
        "Canceling a recurring action ends its series.",
    ),
    _by_id(
        "retry",
        "Put failed or canceled actions back in the queue.",
        _change(RetryActions),
        "A recurring action whose series has gone on is retried once, and starts no second series.",
    ),
    _by_id(
        "delete",
        "Delete actions and their logs.",
        _change(DeleteActions),
        "'undo' brings them back.",
    ),
    Command(
        "action purge",
        "Delete old finished actions and their logs, in batches.",
        _purge,
        options=(
            Option("status", "Any of complete, canceled and failed (complete,canceled).", "LIST"),
            Option("older-than", f"Days, or a time such as 12h ({RETENTION_DAYS}).", "AGE"),
            *WRITE,
            *SITE,
        ),
        details="A purge cannot be undone.",
        examples=("action purge --dry-run", "action purge --status=failed --older-than=90"),
    ),
)
