"""From selected rows to the writes that run, pause, resume and delete, on a worker thread."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain

from cronloupe_core.base.errors import Refused
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.core_hooks import deletion_warnings
from cronloupe_core.model.cron.edits import DeleteEvents, DeleteHook, Edit, described
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.pause import PauseEvents
from cronloupe_core.model.cron.timed_pause import is_paused
from cronloupe_core.model.crontrol.facts import Pause
from cronloupe_core.operations.events import Resume
from cronloupe_core.operations.plugin_options import PauseHooks
from cronloupe_gui.events.listing import EventListing, Row
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.write import Write, run_write

Chosen = dict[Session, list[Event]]


def chosen_events(rows: Iterable[Row], keep: Callable[[Event], bool] = lambda _: True) -> Chosen:
    """Without those that Advanced Cron Manager holds outside the cron row."""
    chosen: Chosen = {}
    parked = False
    for listing, event in rows:
        if listing.facts.pause(event) is Pause.MANAGER:
            parked = True
        elif keep(event):
            chosen.setdefault(listing.session, []).append(event)
    if not chosen:
        why = f"Paused by {Pause.MANAGER.by}. {Pause.MANAGER.effect}"
        raise Refused(why if parked else "That applies to none of the selected events.")
    return chosen


def events_named(chosen: Chosen) -> str:
    return described(list(chain.from_iterable(chosen.values())))


def run(rows: list[Row]) -> Write:
    return run_write(chosen_events(rows))


def pause(rows: list[Row]) -> Write:
    chosen = chosen_events(rows, lambda event: not event.paused)
    edits = {session: PauseEvents(events) for session, events in chosen.items()}
    explanation = (
        "It does not run until you resume it, also while Cronloupe is closed. Other jobs go on."
    )
    return Write("Pause", events_named(chosen), edits, explanation=explanation)


def resume(rows: list[Row]) -> Write:
    now = rows[0][0].snapshot.taken
    chosen = chosen_events(rows, lambda event: is_paused(event, now))
    edits = {session: Resume(events) for session, events in chosen.items()}
    return Write("Resume", events_named(chosen), edits)


def toggle_hook(paused: bool, rows: list[Row]) -> Write:
    """WP Crontrol's own pause, of the one selected event's hook."""
    listing, event = rows[0]
    verb, subject = "Pause" if paused else "Resume", f"{printable(event.hook)} in WP Crontrol"
    return Write(verb, subject, {listing.session: PauseHooks([event.hook], paused)})


def delete(rows: list[Row]) -> Write:
    chosen = chosen_events(rows)
    return _deletion(chosen, {session: DeleteEvents(events) for session, events in chosen.items()})


def delete_hook(listings: list[EventListing], rows: list[Row]) -> Write:
    hook = rows[0][1].hook
    everywhere = chain.from_iterable(listing.rows for listing in listings)
    chosen = chosen_events(row for row in everywhere if row[1].hook == hook)
    return _deletion(chosen, dict.fromkeys(chosen, DeleteHook(hook)))


def _deletion(chosen: Chosen, edits: Mapping[Session, Edit]) -> Write:
    warnings = dict.fromkeys(
        warning
        for session, events in chosen.items()
        if (snapshot := session.snapshot)
        for warning in deletion_warnings(events, snapshot.events)
    )
    explanation = " ".join([*list(warnings)[:3], "You can undo this."])
    return Write("Delete", events_named(chosen), edits, dangerous=True, explanation=explanation)
