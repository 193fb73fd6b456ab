"""action …: Action Scheduler's queue."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.event_text import gmt_or_none, tell_evidence
from cronloupe_core.cli.line import Line
from cronloupe_core.cli.listing import Fields, Listing
from cronloupe_core.cli.spec import FILTERS, LIST, SITE, WRITE, Command, Option
from cronloupe_core.model.queue.action import (
    FINISHED,
    PAST_DUE,
    RETENTION_DAYS,
    Action,
    ActionFilter,
    ActionOrder,
    LogLine,
    NoQueue,
    Selection,
    parse_status,
)
from cronloupe_core.model.queue.plugins import with_plugin_hooks
from cronloupe_core.model.result import ItemState, Outcome
from cronloupe_core.operations.queue.changes import (
    CancelActions,
    ChangeActions,
    DeleteActions,
    RetryActions,
)
from cronloupe_core.operations.queue.purge import PurgeActions, PurgeOrphans
from cronloupe_core.operations.queue.running import RunActions

if TYPE_CHECKING:
    from cronloupe_core.operations import Operation
    from cronloupe_core.site import Site

_DEFAULT_LIMIT = 1000
_EVERYTHING = 2**62
_FIELDS: Fields[Action] = {
    "id": lambda action: action.id,
    "hook": lambda action: action.hook,
    "plugin": lambda _: "",  # Looked up only when it is shown, since that loads the site.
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


_MATCHING = (
    Option("status", "pending, past-due, in-progress, complete, failed or canceled.", "S"),
    Option("hook", "Only this hook.", "HOOK"),
    Option("group", "Only this group.", "GROUP"),
    Option("plugin", "Only the hooks of the plugin with this name or folder.", "NAME"),
    Option("since", "Scheduled at or after this time, such as '-1 day'.", "WHEN"),
    Option("until", "Scheduled at or before this time.", "WHEN"),
    Option("search", "Text in the hook, its plugin or the arguments.", "TEXT"),
)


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
    ids = tuple(_ids([text])) if (text := value("id")) else ()
    plugin = value("plugin") or ""
    return ActionFilter(status, hook, group, since, until, search, ids, plugin=plugin)


def _list(context: Context) -> None:
    line = context.line
    is_count = line.value("format") == "count"
    limit = int(min(line.number("limit", 0 if is_count else _DEFAULT_LIMIT), _EVERYTHING))
    limit = limit or _EVERYTHING
    offset = int(min(line.number("offset", 0), _EVERYTHING))

    def read(site: "Site", listing: Listing) -> tuple[list[Action], Fields[Action]]:
        reader = site.queue()
        wanted = with_plugin_hooks(_filter(context, site), reader, site.owners)
        if is_count and not line.others:
            listing.size += reader.count(wanted)
            return [], _FIELDS
        order = ActionOrder(line.value("orderby") or ActionOrder.DATE)
        actions = reader.page(wanted, offset, limit + 1, line.value("order") != "asc", order)
        if len(actions) > limit and line.value("limit") is None:
            context.console.alert(
                f"Only the first {limit:,} actions were read. Use --offset, or --limit=0 for all."
            )
        if not listing.wants("plugin"):
            return actions[:limit], _FIELDS
        label = site.owners({action.hook for action in actions}).label
        return actions[:limit], {**_FIELDS, "plugin": lambda action: label(action.hook)}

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
        from cronloupe_core.model.queue.blockage import queue_blockage, silent_runners

        overview = site.queue().overview()
        locks = context.snapshot(site).locks
        if blockage := queue_blockage(locks):
            context.console.warning(f"{blockage.message} See 'lock list'.")
        elif waiting := silent_runners(locks):
            context.console.warning(f"{waiting}. See 'lock list'.")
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


def _given_filters(line: Line, names: Iterable[str]) -> dict[str, str]:
    """An empty one is refused, since it is what a script's unset variable gives."""
    given = {name: text for name in names if (text := line.value(name)) is not None}
    if empty := [name for name, text in given.items() if not text.strip()]:
        raise InvalidInput(f"--{empty[0]} is empty, and would match every action.")
    return given


def _each_selection(context: Context, act: "Callable[[Site, Selection], int]") -> int:
    """Ids belong to one site. A filter can go to many."""
    line = context.line
    given = _given_filters(line, (option.name for option in _MATCHING))
    is_due_now = line.flag("due-now")
    if bool(line.words) == bool(given or is_due_now):
        raise InvalidInput(
            "Name the actions either by id or with a filter, such as --status or --hook."
        )
    if is_due_now and "status" in given:
        raise InvalidInput("Use either --due-now or --status.")
    if line.words:
        ids = _ids(line.words)
        return act(context.site(), ids)

    def on_matching(site: "Site") -> int:
        try:
            site.queue()
        except NoQueue:
            if context.has_many_sites:
                return 0
            raise
        wanted = _filter(context, site)
        return act(site, replace(wanted, status=PAST_DUE) if is_due_now else wanted)

    return max(context.each_site(on_matching), default=0)


def _ask_first(context: Context, site: "Site", operation: "Operation") -> None:
    """A production site is asked about anyway."""
    if context.may_ask and not (context.dry_run or context.must_confirm(site)):
        preview = context.preview(site, operation)
        if preview.items:
            context.confirm(f"{preview.summary} on {site.profile.name}?")


def _change(kind: type[ChangeActions], context: Context) -> int:
    def change(site: "Site", selection: Selection) -> int:
        if isinstance(selection, ActionFilter):
            _ask_first(context, site, kind(selection))
        result = context.apply(site, kind(selection))
        return int(result.outcome is Outcome.UNCONFIRMED)

    return _each_selection(context, change)


def _run(context: Context) -> int:
    return _each_selection(context, partial(run_actions, context))


def run_actions(context: Context, site: "Site", selection: Selection) -> int:
    """Names each action that did not run well. Returns the exit code."""
    operation, console = RunActions(selection), context.console
    is_bulk = isinstance(selection, ActionFilter)
    if isinstance(selection, ActionFilter) or len(selection) > 1:
        _ask_first(context, site, operation)
    result = context.carry_out(site, operation)
    if context.dry_run:
        context.show_preview(result)
        return 0
    missed = [
        item
        for item in result.items
        if item.state is not ItemState.RAN and not (is_bulk and item.was_gone)
    ]
    for item in result.items:
        if item.output:
            console.log(item.output)
        console.warnings(*item.php_errors)
        tell_evidence(console, item)
        if len(result.items) > 1 and not (is_bulk and item.state is ItemState.RAN):
            console.log(item.message)
    (console.error if missed else console.success)(result.message)
    return int(bool(missed))


def _purge(context: Context) -> None:
    line = context.line
    filters = _given_filters(line, ("status", "older-than", "hook"))
    if line.flag("orphans"):
        if filters:
            raise InvalidInput("--orphans takes no filter: those rows belong to no action.")
        context.apply_to_each(PurgeOrphans())
        return
    hook, days = filters.get("hook", ""), filters.get("older-than")
    usual = FINISHED if hook else ("complete", "canceled")
    statuses = [*map(parse_status, line.names("status") or usual)]
    age = parse_duration(days, bare_unit=86400) if days else 0 if hook else RETENTION_DAYS * 86400
    context.apply_to_each(PurgeActions(statuses, age, hook))


def _on_actions(
    verb: str,
    summary: str,
    run: Callable[[Context], int],
    details: str,
    example: str,
    *more: Option,
) -> Command:
    options = (*_MATCHING, *more, *WRITE, *SITE)
    examples = (f"action {verb} 41 42", f"action {verb} {example}")
    details = f"Give ids, or filters for all that match. {details}"
    return Command(f"action {verb}", summary, run, "[ID...]", options, examples, details)


COMMANDS = (
    Command(
        "action list",
        "List Action Scheduler's actions, latest first.",
        _list,
        options=(
            *_MATCHING,
            Option("id", "Only these ids, separated by commas.", "IDS"),
            Option("orderby", "What to sort by (date).", choices=tuple(map(str, ActionOrder))),
            Option("order", "The direction (desc).", choices=("desc", "asc")),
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
    _on_actions(
        "run",
        "Run pending actions.",
        _run,
        "They run at once where the site's PHP can be reached (--path or --ssh). Otherwise they "
        "are made due, for the queue's next run. A filter takes only those that are due, unless "
        "it has --status=pending.",
        "--due-now",
        Option("due-now", "Run the queue: all that are due, the oldest first."),
    ),
    _on_actions(
        "cancel",
        "Cancel pending actions.",
        partial(_change, CancelActions),
        "Canceling a recurring action ends its series.",
        "--hook=sync_stock --dry-run",
    ),
    _on_actions(
        "retry",
        "Put failed or canceled actions back in the queue.",
        partial(_change, RetryActions),
        "A recurring action whose series has gone on is retried once, and starts no second series. "
        "A filter takes only failed ones, unless it has --status=canceled.",
        "--status=failed --group=mail",
    ),
    _on_actions(
        "delete",
        "Delete actions and their logs.",
        partial(_change, DeleteActions),
        "'undo' brings them back.",
        "--status=failed --hook=sync_stock",
    ),
    Command(
        "action purge",
        "Delete old finished actions and their logs, in batches.",
        _purge,
        options=(
            Option("status", "Any of complete, canceled and failed (complete,canceled).", "LIST"),
            Option("older-than", f"Days, or a time such as 12h ({RETENTION_DAYS}).", "AGE"),
            Option("hook", "Only this hook: all its finished actions, of any age.", "HOOK"),
            Option("orphans", "Instead, logs and claims that belong to no action."),
            *WRITE,
            *SITE,
        ),
        details="A purge cannot be undone.",
        examples=("action purge --dry-run", "action purge --status=failed --older-than=90"),
    ),
)
