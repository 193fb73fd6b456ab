"""Which events a command line means."""

from collections.abc import Callable, Sequence

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.spec import Option
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.selection import select_events
from cronloupe_core.model.snapshot import Snapshot

MATCH_ARGS = Option(
    "match-args", 'Only events with exactly these arguments: ["5"] is not [5].', "JSON"
)
SIG = Option("sig", "Only events with this 'sig' field, the md5 of their arguments.", "MD5")
SELECTION = (
    Option("due-now", "The events that are due."),
    Option("all", "All events but paused ones."),
    Option("exclude", "Hooks to leave out, separated by commas.", "HOOKS"),
    MATCH_ARGS,
    SIG,
)


def candidates(context: Context, snapshot: Snapshot) -> Sequence[Event]:
    events, sig = snapshot.readable_events(), context.line.value("sig")
    if sig is None:
        return events
    events = tuple(event for event in events if event.sig == sig.lower())
    if not events and not context.has_many_sites:
        raise InvalidInput(
            f"No event has the sig '{sig}'. See 'event list --fields=hook,sig,args'."
        )
    return events


def selector(context: Context) -> Callable[[Snapshot], list[Event]]:
    """Among many sites, one that lacks a named hook has nothing to do."""
    line = context.line

    def select(snapshot: Snapshot) -> list[Event]:
        events, hooks = candidates(context, snapshot), line.words
        if context.has_many_sites and hooks:
            present = {event.hook for event in events}
            if not (hooks := [hook for hook in hooks if hook in present]):
                return []
        return select_events(
            events,
            snapshot.now(),
            hooks,
            line.flag("due-now"),
            line.flag("all"),
            line.names("exclude"),
            line.value("match-args"),
        )

    return select
