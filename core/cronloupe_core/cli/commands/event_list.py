"""`event list`."""

from collections.abc import Sequence
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Scheduler
from cronloupe_core.base.text import count, duration, printable
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.event_text import gmt, local
from cronloupe_core.cli.listing import Fields, Listing
from cronloupe_core.cli.spec import FILTERS, LIST, SITE, Command, Option
from cronloupe_core.model.cron.arguments import plain_args
from cronloupe_core.model.cron.event import Event, Problem
from cronloupe_core.model.cron.schedules import recurrence
from cronloupe_core.model.cron.search import EventIndex
from cronloupe_core.model.cron.status import status
from cronloupe_core.model.crontrol.facts import EventFacts, EventFilter, note
from cronloupe_core.model.crontrol.signed import job_of
from cronloupe_core.model.history.change_line import ChangeLine
from cronloupe_core.model.snapshot import Snapshot

if TYPE_CHECKING:
    from cronloupe_core.model.history.run import Run
    from cronloupe_core.site import Site

_DEFAULTS = ("hook", "next_run_gmt", "next_run_relative", "recurrence")
_FIELDS_FROM_CODE = ("last_run_gmt", "last_result", "flags", "actions", "plugin")

NARROWING = (
    Option("show", "Only events of one kind.", choices=tuple(EventFilter)),
    Option("search", "Only events whose hook, plugin, schedule or arguments hold this.", "TEXT"),
    Option("plugin", "Only the events of the plugin with this name or folder.", "NAME"),
)


def narrows_by_code(context: Context) -> bool:
    value = context.line.value
    return bool(value("search") or value("plugin")) or value("show") == EventFilter.NO_ACTION


def narrowed(context: Context, events: Sequence[Event], facts: EventFacts) -> Sequence[Event]:
    owners = facts.owners
    if text := context.line.value("search"):
        events = [events[index] for index in EventIndex(events).search(text, owners.label)]
    if name := context.line.value("plugin"):
        events = [e for e in events if (owner := owners.of(e.hook)) and owner.is_called(name)]
    kind = EventFilter(context.line.value("show") or EventFilter.ALL)
    if not facts.can_filter(kind):
        raise InvalidInput(
            "Only the site's PHP knows its callbacks. Name its folder, as with --path."
        )
    return events if kind is EventFilter.ALL else list(filter(facts.test(kind), events))


def _fields(snapshot: Snapshot, facts: EventFacts) -> Fields[Event]:
    now, zone = int(snapshot.now()), snapshot.zone
    recurrences: dict[tuple[str | None, int | None], str] = {}
    spelled = cache(duration)

    def relative(event: Event) -> str:
        ahead = event.time - now
        if ahead <= 0:
            return "never" if event.problem is Problem.WORD_TIME else "now"
        # Only two units are shown, so the rest need not tell cached texts apart.
        return spelled(ahead - ahead % (1 if ahead < 3600 else 60 if ahead < 86400 else 3600))

    def repeats(event: Event) -> str:
        key = event[3:5]
        return recurrences.get(key) or recurrences.setdefault(key, recurrence(event))

    def last_run(event: Event) -> "Run | None":
        return snapshot.last_run(event) if event.schedule else None

    def pause_line(event: Event) -> ChangeLine | None:
        return snapshot.pauses.get(event.hook) if facts.pause(event) else None

    def actions(event: Event) -> str:
        callbacks = snapshot.code.callbacks_of(event.hook) if snapshot.code else None
        if callbacks is None:
            return "Unknown"
        names = (callback.name.removesuffix("()").replace("->", "::") for callback in callbacks)
        return ", ".join(names) or "None"

    return {
        "hook": attrgetter("hook"),
        "next_run_gmt": lambda event: gmt(event.time) if event.time else str(event.when),
        "next_run_relative": relative,
        "recurrence": repeats,
        "time": lambda event: event.time or event.when,
        "sig": attrgetter("sig"),
        "args": lambda event: plain_args(event.args),
        "schedule": lambda event: event.schedule or False,
        "interval": attrgetter("interval"),
        "next_run": lambda event: local(event.time, zone) if event.time else str(event.when),
        "actions": actions,
        "plugin": lambda event: snapshot.owners.label(event.hook),
        "status": lambda event: (
            "paused"
            if facts.pause(event)
            else status(event, now, snapshot.cron_disabled, snapshot.is_silenced).lower()
        ),
        "paused_by": lambda event: (pause := facts.pause(event)) and pause.by,
        "paused_who": lambda event: (line := pause_line(event)) and line.by,
        "paused_gmt": lambda event: (line := pause_line(event)) and gmt(int(line.time)),
        "paused_note": lambda event: (line := pause_line(event)) and line.note,
        "problem": lambda event: event.problem and f"{event.problem.label}. {event.problem.effect}",
        "flags": lambda event: ", ".join(flag.label for flag in facts.flags(event)),
        "note": note,
        "scheduler": lambda event: Scheduler.CAVALCADE if event.job else Scheduler.WP_CRON,
        "last_run_gmt": lambda event: (run := last_run(event)) and gmt(int(run.started)),
        "last_result": lambda event: (run := last_run(event)) and run.result.value,
        "job": lambda event: (job := job_of(event)) and job.action,
    }


def _list(context: Context) -> None:
    def read(site: "Site", listing: Listing) -> tuple[Sequence[Event], Fields[Event]]:
        shown, wants_flags = context.line.value("show"), listing.wants("flags")
        needs_php = narrows_by_code(context) or any(map(listing.wants, _FIELDS_FROM_CODE))
        snapshot = context.snapshot(site, database_only=not needs_php)
        events = snapshot.readable_events()
        if snapshot.scheduler is Scheduler.UNKNOWN:
            context.console.warning(snapshot.scheduler_note)
        context.console.warnings(snapshot.code_problem)
        facts = EventFacts(snapshot, site.forged_events(snapshot) if wants_flags else ())
        if shown == EventFilter.PAUSED:
            events += facts.parked
        if damaged := [event for event in events if event.problem]:
            _warn_of_damage(context, damaged)
        return narrowed(context, events, facts), _fields(snapshot, facts)

    context.list_rows(read, _DEFAULTS, "hook")


def _warn_of_damage(context: Context, damaged: Sequence[Event]) -> None:
    for problem in Problem:
        if names := [
            event.hook or str(event.when) for event in damaged if event.problem is problem
        ]:
            more = f" and {count(len(names) - 1, 'other')}" if len(names) > 1 else ""
            kind = "Job" if problem is Problem.JOB_FAILED else "Damaged entry"
            context.console.warning(
                f"{kind} '{printable(names[0])}'{more}: {problem.label}. {problem.effect}"
            )


COMMANDS = (
    Command(
        "event list",
        "List scheduled events.",
        _list,
        options=(*LIST, *NARROWING, *SITE),
        other_options=FILTERS,
        details=f"Default fields: {', '.join(_DEFAULTS)}. Others: time, sig, args, schedule, "
        "interval, next_run (in the site's zone), actions (needs the site's PHP), plugin (a "
        "guess without it), last_run_gmt and last_result (need the companion), status, "
        "paused_by, paused_who, paused_gmt, paused_note, problem, flags, note, scheduler, and job "
        "(what a PHP or URL event of WP Crontrol does).",
        examples=(
            "event list",
            "event list --fields=hook,next_run,args --format=json",
            "event list --schedule=hourly --field=hook",
            "event list --plugin=woocommerce --fields=hook,plugin",
            "event list --show=late --all-sites",
        ),
    ),
)
