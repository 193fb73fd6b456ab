"""`event schedule`, `edit`, `delete` and `unschedule`."""

from dataclasses import replace
from datetime import UTC, tzinfo

from cronloupe_core.base.errors import InvalidInput, Refused
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.event_selection import MATCH_ARGS, SELECTION, SIG, candidates, selector
from cronloupe_core.cli.event_text import counted, gmt
from cronloupe_core.cli.spec import GROUP, SITE, WRITE, Command, Option
from cronloupe_core.cli.spreading import plan_slots
from cronloupe_core.model.cron.arguments import args_from_json, args_from_strings
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.core_hooks import deletion_warnings
from cronloupe_core.model.cron.dates import clock_zone, parse_time, past_time
from cronloupe_core.model.cron.edits import ONE_OFF, AddEvent, ChangeEvent, DeleteEvents, DeleteHook
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.schedules import CORE_SCHEDULES
from cronloupe_core.model.cron.selection import select_one
from cronloupe_core.model.cron.spread import Slot
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.operations.spread import MoveEvent
from cronloupe_core.php.values import array_key
from cronloupe_core.site import Site

ARGS_JSON = Option("args-json", 'Typed arguments, such as [42, "text"].', "JSON")
_NO_RECURRENCE = ("", "0", "false", "none", "once", "non-repeating")
WHEN_HELP = (
    "A time is a Unix time or an English date such as 'now', '+1 hour', 'next monday 9am' or "
    "'2027-03-01 10:00', in UTC unless it names a zone. One that has passed is due at once: a "
    "terminal is asked about that first."
)


def typed_time(context: Context, text: str, now: float, zone: tzinfo = UTC) -> int:
    """About a time that has passed, a person is asked. A script is warned, and goes on."""
    if past := past_time(text, now, zone):
        later = f" The next such time is {gmt(past.later)} GMT." if past.later else ""
        notice = f"{gmt(past.time)} GMT has passed, so the event is due at once.{later}"
        if context.dry_run or not context.may_ask:
            context.console.warning(notice)
        else:
            context.confirm(f"{notice} Go on with the time that has passed?")
    return parse_time(text, now, zone)


def first_run(context: Context, text: str, now: float) -> int:
    return typed_time(context, "now" if text in ("", "0") else text, now)


def schedule_name(text: str) -> str:
    return ONE_OFF if text.strip().lower() in _NO_RECURRENCE else text


def is_core_schedule(text: str) -> bool:
    """Then the site's PHP need not be asked which schedules there are."""
    return schedule_name(text) in (ONE_OFF, *CORE_SCHEDULES)


def scheduled(change: Change) -> str:
    event = change.added[0]
    return f"Scheduled event with hook '{event.hook}' for {gmt(event.time)} GMT."


def _hook_arguments(context: Context) -> bytes:
    line = context.line
    named = [name for name in line.others if isinstance(array_key(name), str)]
    for name in named:
        _refuse_mistyped_option(name)
    if (typed := line.value("args-json")) is not None:
        if line.others:
            raise InvalidInput(f"Please use either --args-json or --{next(iter(line.others))}.")
        return args_from_json(typed)
    if named:
        context.console.warning("Numeric keys should be used for the hook arguments.")
    return args_from_strings(line.others)


def _refuse_mistyped_option(name: str) -> None:
    """A mistyped --dry-run must not become an argument of a real event."""
    from difflib import get_close_matches

    known = [option.name for option in (*WRITE, *SITE, ARGS_JSON) if "-" in option.name]
    for match in get_close_matches(name.lower(), known, 1, 0.8):
        raise InvalidInput(f"Unknown --{name} parameter. Did you mean '--{match}'?")


def _schedule(context: Context) -> None:
    hook, when, repeat = [*context.line.words, "", ""][:3]
    args = _hook_arguments(context)

    def add(site: Site) -> None:
        time = first_run(context, when, context.snapshot(site, is_core_schedule(repeat)).now())
        context.apply(site, AddEvent(hook, time, schedule_name(repeat) or None, args), scheduled)

    context.each_site(add)


def _edit(context: Context) -> None:
    line = context.line
    values = [line.value(name) for name in ("next-run", "recurrence", "args-json", "rename")]
    when, repeat, typed, new_hook = values
    if all(value is None for value in values):
        raise InvalidInput("Say what to change: --next-run, --recurrence, --args-json or --rename.")
    args = None if typed is None else args_from_json(typed)
    schedule = None if repeat is None else schedule_name(repeat)

    def choose(snapshot: Snapshot) -> Event:
        return select_one(candidates(context, snapshot), line.words[0], line.value("match-args"))

    slots = None if line.value("spread") is None else plan_slots(context, choose)

    def edit(site: Site) -> None:
        snapshot = context.snapshot(site, is_core_schedule(repeat or ""))
        if slots and all(event.hook != line.words[0] for event in snapshot.readable_events()):
            context.console.log("Passed over: it has no such event.")
            return
        change = ChangeEvent(choose(snapshot), new_hook, None, schedule, args)
        if when is None:
            context.apply(site, change, edited)
            return
        if slots is None:
            zone = snapshot.zone if line.flag("local") else UTC
            local = clock_zone(when, zone)
            slot = Slot(typed_time(context, when, snapshot.now(), zone), local.key if local else "")
        elif site.profile.id in slots:
            slot = slots[site.profile.id]
        else:
            raise Refused("It could not be read when the times were shared out. Try again.")
        context.apply(site, MoveEvent(replace(change, time=slot.time), slot.local_zone), edited)

    context.each_site(edit)


def edited(change: Change) -> str:
    for event in change.added:
        return f"Updated event with hook '{event.hook}', next run {gmt(event.time)} GMT."
    return "The event is already as given."


def _delete(context: Context) -> None:
    select = selector(context)

    def delete(site: Site) -> None:
        snapshot = context.snapshot(site, database_only=True)
        events = select(snapshot)
        context.console.warnings(*deletion_warnings(events, snapshot.events))
        if not events and not context.dry_run:
            context.console.success("Deleted a total of 0 cron events.")
            return
        context.apply(site, DeleteEvents(events), deleted)

    def deleted(change: Change) -> str:
        if not change.removed:
            raise InvalidInput(f"Nothing was deleted. {' '.join(change.notes)}")
        return f"Deleted a total of {counted(len(change.removed))}."

    context.each_site(delete)


def _unschedule(context: Context) -> None:
    hook = context.line.words[0]

    def unschedule(site: Site) -> None:
        snapshot = context.snapshot(site, database_only=True)
        events = [event for event in snapshot.readable_events() if event.hook == hook]
        context.console.warnings(*deletion_warnings(events, snapshot.events))
        if events or not context.has_many_sites:
            context.apply(site, DeleteHook(hook), unscheduled)

    def unscheduled(change: Change) -> str:
        return f"Unscheduled {counted(len(change.removed), 'event')} for hook '{hook}'."

    context.each_site(unschedule)


COMMANDS = (
    Command(
        "event schedule",
        "Schedule a new event.",
        _schedule,
        "HOOK [WHEN] [RECURRENCE]",
        options=(ARGS_JSON, *WRITE, *SITE),
        other_options=Option("<number>", "An argument for the hook, as a string.", "VALUE"),
        details=f"{WHEN_HELP} The default is now.\n\nRECURRENCE is a name from 'schedule list'. "
        "Without it the event runs once.",
        examples=(
            "event schedule my_hook 'tomorrow 3am' daily",
            "event schedule my_hook '+1 hour' --0=first --1=second",
            "event schedule publish_future_post now --args-json='[42]'",
        ),
    ),
    Command(
        "event edit",
        "Change an event's time, schedule, arguments or hook.",
        _edit,
        "HOOK",
        options=(
            MATCH_ARGS,
            SIG,
            Option("next-run", "The new time.", "WHEN"),
            Option("local", "Read that time in each site's own zone, not in UTC."),
            Option("spread", "Share the sites out evenly over this span after it, as 30m.", "TIME"),
            GROUP,
            Option("recurrence", "The new schedule, or 'none' to run once.", "NAME"),
            ARGS_JSON,
            Option("rename", "The new hook.", "HOOK"),
            *WRITE,
            *SITE,
        ),
        details=f"What is not named stays exactly as it is. {WHEN_HELP}",
        examples=(
            "event edit my_hook --next-run='03:00 tomorrow' --recurrence=daily",
            "event edit backup --all-sites --next-run=03:00 --local --spread=30m",
            "event edit my_hook --match-args='[42]' --args-json='[43]'",
        ),
    ),
    Command(
        "event delete",
        "Delete events, in one write.",
        _delete,
        "[HOOK...]",
        options=(*SELECTION, *WRITE, *SITE),
        details="A damaged entry that has no hook is named by empty quotes: ''.",
        examples=(
            "event delete my_hook other_hook",
            "event delete my_hook --match-args='[\"123\"]'",
            "event delete --due-now --exclude=wp_version_check --dry-run",
        ),
    ),
    Command(
        "event unschedule",
        "Delete all events of one hook.",
        _unschedule,
        "HOOK",
        options=(*WRITE, *SITE),
        examples=("event unschedule my_hook",),
    ),
)
