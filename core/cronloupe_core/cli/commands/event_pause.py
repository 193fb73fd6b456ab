"""`event pause` and `event resume`."""

from functools import partial
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import InvalidInput, Refused
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.event_selection import MATCH_ARGS, SIG, selector
from cronloupe_core.cli.event_text import counted, gmt
from cronloupe_core.cli.spec import SITE, WRITE, Command, Option
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.dates import parse_time
from cronloupe_core.model.cron.pause import PauseEvents
from cronloupe_core.model.cron.timed_pause import is_paused
from cronloupe_core.model.crontrol.facts import Pause
from cronloupe_core.model.crontrol.plugin_options import (
    manager_paused_events,
    paused_hooks,
)
from cronloupe_core.operations.events import Resume
from cronloupe_core.operations.plugin_options import PauseHooks

if TYPE_CHECKING:
    from cronloupe_core.site import Site


def _is_narrowed(context: Context) -> bool:
    return MATCH_ARGS.name in context.line.options or SIG.name in context.line.options


def _toggle_hooks(context: Context, site: "Site", hooks: list[str], paused: bool) -> None:
    done = f"{'Paused' if paused else 'Resumed'} {', '.join(hooks)} in WP Crontrol."
    context.apply(site, PauseHooks(hooks, paused), lambda _: done)


def _pause(context: Context) -> None:
    select, whole_hook = selector(context), context.line.flag("crontrol")
    if whole_hook and _is_narrowed(context):
        raise InvalidInput("WP Crontrol pauses a whole hook, whatever the arguments.")
    when = context.line.value("until")
    if whole_hook and when is not None:
        raise InvalidInput("WP Crontrol's pause has no end. Use either --crontrol or --until.")

    def pause(site: "Site") -> None:
        snapshot = context.snapshot(site, database_only=True)
        events = select(snapshot)
        if not events and not context.has_many_sites:
            raise InvalidInput('No event has those arguments. Types count: 5 is not "5".')
        if events and whole_hook:
            _toggle_hooks(context, site, sorted({e.hook for e in events}), True)
            context.console.log(Pause.HOOK.effect)
        elif events and when is not None:
            until = max(parse_time(when, snapshot.now(), snapshot.zone), 1)
            context.apply(site, PauseEvents(events, until), partial(_paused_until, until))
        elif events:
            context.apply(site, PauseEvents(events), lambda c: f"Paused {counted(len(c.steps))}.")

    context.each_site(pause)


def _paused_until(until: int, change: Change) -> str:
    first = min((event.time for event in change.added), default=0)
    next_run = f" The next run is at {gmt(first)} GMT." if first else ""
    return f"Paused {counted(len(change.steps))} until {gmt(until)} GMT.{next_run}"


def _resume(context: Context) -> None:
    select, hooks = selector(context), context.line.words

    def resume(site: "Site") -> None:
        snapshot = context.snapshot(site, database_only=True)
        present = {event.hook for event in snapshot.readable_events()}
        for event in manager_paused_events(snapshot.settings):
            if event.hook in hooks and event.hook not in present:
                raise Refused(f"{Pause.MANAGER.by} has paused '{event.hook}'. Resume it there.")
        silenced = [hook for hook in hooks if hook in paused_hooks(snapshot.settings)]
        # WP Crontrol keeps a hook paused after its last event is gone.
        is_eventless = set(hooks) <= set(silenced) - present
        events = (
            [] if is_eventless else [e for e in select(snapshot) if is_paused(e, snapshot.taken)]
        )
        if events:
            context.apply(site, Resume(events), lambda c: f"Resumed {counted(len(c.steps))}.")
        if silenced and _is_narrowed(context):
            context.console.warning("WP Crontrol still pauses the whole hook.")
        elif silenced:
            _toggle_hooks(context, site, silenced, False)
        elif not events:
            context.console.success("Nothing was paused.")

    context.each_site(resume)


COMMANDS = (
    Command(
        "event pause",
        "Stop events from running until they are resumed.",
        _pause,
        "HOOK...",
        options=(
            MATCH_ARGS,
            SIG,
            Option("until", "Resume by itself at this time, in the site's zone.", "WHEN"),
            Option("crontrol", "Silence the whole hook with WP Crontrol's own pause instead."),
            *WRITE,
            *SITE,
        ),
        details="A paused event stands a century ahead, so its plugin still finds it scheduled. "
        "Events that are scheduled later are not paused. With --until it moves only to that "
        "time; one that runs less often than hourly moves to its first usual time from then on.",
        examples=("event pause my_hook --until=monday", "event list --show=paused"),
    ),
    Command(
        "event resume",
        "Let paused events run again, WP Crontrol's too.",
        _resume,
        "HOOK...",
        options=(MATCH_ARGS, SIG, *WRITE, *SITE),
        details="An event whose time has passed meanwhile runs once, at the next cron run.",
        examples=("event resume my_hook",),
    ),
)
