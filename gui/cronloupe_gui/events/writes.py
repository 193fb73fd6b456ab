"""From selected rows to the writes that pause, resume and delete. This runs on a worker thread."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import Refused
from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.core_hooks import deletion_warnings
from cronloupe_core.model.cron.edits import DeleteEvents, DeleteHook, Edit, described
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.pause import PauseEvents, ResumeEvents
from cronloupe_core.model.crontrol.facts import Pause
from cronloupe_core.model.crontrol.plugin_options import hook_pause
from cronloupe_core.model.result import WriteResult
from cronloupe_gui.events.listing import EventListing, Row
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.write import Preview, Task, Write, edit_write

if TYPE_CHECKING:
    from cronloupe_core.site import Site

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


def pause(rows: list[Row]) -> Write[WriteResult]:
    chosen = chosen_events(rows, lambda event: not event.paused)
    edits = {session: PauseEvents(events) for session, events in chosen.items()}
    explanation = "A paused event waits a century ahead, so its plugin does not schedule it again."
    return edit_write("Pause", events_named(chosen), edits, explanation=explanation)


def resume(rows: list[Row]) -> Write[WriteResult]:
    chosen = chosen_events(rows, lambda event: event.paused)
    edits = {session: ResumeEvents(events) for session, events in chosen.items()}
    return edit_write("Resume", events_named(chosen), edits)


def toggle_hook(paused: bool, rows: list[Row]) -> Write[WriteResult]:
    """WP Crontrol's own pause, of the one selected event's hook."""
    listing, event = rows[0]
    verb, subject = "Pause" if paused else "Resume", f"{printable(event.hook)} in WP Crontrol"

    def work(site: Site, *_: object) -> WriteResult:
        change = hook_pause(site.snapshot().settings, [event.hook], paused)
        return site.change_rows([change], f"{verb} {subject}")

    task = Task(listing.session, work, lambda _: Preview(warning=Pause.HOOK.effect * paused))
    return Write(verb, subject, [task])


def delete(rows: list[Row]) -> Write[WriteResult]:
    chosen = chosen_events(rows)
    return _deletion(chosen, {session: DeleteEvents(events) for session, events in chosen.items()})


def delete_hook(listings: list[EventListing], rows: list[Row]) -> Write[WriteResult]:
    hook = rows[0][1].hook
    everywhere = chain.from_iterable(listing.rows for listing in listings)
    chosen = chosen_events(row for row in everywhere if row[1].hook == hook)
    return _deletion(chosen, dict.fromkeys(chosen, DeleteHook(hook)))


def _deletion(chosen: Chosen, edits: Mapping[Session, Edit]) -> Write[WriteResult]:
    warnings = dict.fromkeys(
        warning
        for session, events in chosen.items()
        if (snapshot := session.snapshot)
        for warning in deletion_warnings(events, snapshot.events)
    )
    explanation = " ".join([*list(warnings)[:3], "You can undo this."])
    return edit_write(
        "Delete", events_named(chosen), edits, dangerous=True, explanation=explanation
    )
