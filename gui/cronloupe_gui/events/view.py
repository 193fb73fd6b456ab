"""The cron events of the selected sites, and all that can be done to them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

from PySide6.QtCore import QTimer

from cronloupe_core.cron.core_hooks import deletion_warnings
from cronloupe_core.cron.edits import DeleteEvents, DeleteHook, Edit, described
from cronloupe_core.cron.event import Event
from cronloupe_core.cron.pause import PauseEvents, ResumeEvents
from cronloupe_core.cron.search import EventIndex
from cronloupe_gui.events.details import describe_event, describe_selection, describe_site
from cronloupe_gui.events.form import EventForm, Saved
from cronloupe_gui.events.form_values import FormStart, Purpose, start_form
from cronloupe_gui.events.listing import SPEC, Listing, Row, search_in
from cronloupe_gui.events.running import Reports, RunResults, run_write
from cronloupe_gui.kit.inspector import Part
from cronloupe_gui.kit.jobs import Lane, Latest
from cronloupe_gui.kit.messages import Empty, Note, Offer
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.table_view import Action, TableView
from cronloupe_gui.shell.view import Context
from cronloupe_gui.shell.write import Write, edit_write
from cronloupe_gui.shell.write_flow import sites_named

Chosen = dict[Session, list[Event]]
_MOST_SITES_EDITED = 1000


class EventsView(TableView[Row]):
    title = "Events"

    def __init__(self, context: Context) -> None:
        super().__init__(context, SPEC)
        self._listings: dict[Session, Listing] = {}
        self._indexing = Latest(self)
        self._preparing = Lane()
        self._just_saved: dict[Session, set[Event]] = {}
        self.table.arranged.connect(lambda: QTimer.singleShot(150, self, self._prepare_search))
        actions: list[Action[Row]] = [
            Action("Add Event…", lambda _: self._add(), "add", ["Ctrl+N"], lambda _: True),
            Action("Run Now", self._writer(self._run), "run", ["Ctrl+Return"]),
            Action("Edit…", self._edit, "edit", ["Return", "Enter"], _one_per_site, default=True),
            Action("Duplicate…", self._duplicate, "", ["Ctrl+D"], _only_one),
            Action("Pause", self._writer(_pause), enabled=lambda rows: _any_paused(rows, False)),
            Action("Resume", self._writer(_resume), enabled=lambda rows: _any_paused(rows, True)),
            Action("Delete…", self._writer(_delete), "delete", ["Del", "Backspace"]),
            Action("Delete All of This Hook…", self._delete_hook, "", ["Shift+Del"], _only_one),
        ]
        for action in actions:
            self.add_action(action)

    def reveal(self, wanted: Callable[[Session, Event], object]) -> None:
        """Select these events and scroll to them."""
        self.table.reveal(lambda row: wanted(row[0].session, row[1]))

    def show_rows(self) -> None:
        listings = {}
        for session in self.sessions:
            if snapshot := session.snapshot:
                listings[session] = self._listings.get(session) or Listing(session, snapshot)
                if listings[session].snapshot is not snapshot:
                    listings[session].update(snapshot)
        self._listings = listings
        shown = list(listings.values())
        rows = list(chain.from_iterable(listing.rows for listing in shown))
        self.table.set_rows(rows, self._empty_state(shown), search_in(shown))
        self.table.notices.show_notes(_notes(shown, bool(rows)))
        if self._just_saved and not any(session.refreshing for session in self._just_saved):
            saved, self._just_saved = self._just_saved, {}
            self.reveal(lambda session, event: event in saved.get(session, ()))

    def describe(self, row: Row) -> Sequence[Part]:
        return list(describe_event(row))

    def describe_many(self, rows: list[Row]) -> Sequence[Part]:
        listings = list(self._listings.values())
        if rows:
            return describe_selection(rows)
        if len(listings) == 1 and self.table.all_rows:
            return describe_site(listings[0])
        return super().describe_many(rows)

    def _empty_state(self, listings: list[Listing]) -> Empty:
        for listing in listings:
            if error := listing.snapshot.row_error:
                repair = Offer("Repair in Health", partial(self.context.open_view, "Health"))
                offers = (repair,) if "Health" in self.context.view_titles else ()
                title = f"The cron row of {listing.name} cannot be read"
                return Empty(title, error, "warning", Tone.BAD, offers)
        add = self.actions_by_text["Add Event…"]
        writable = any(listing.session.writable for listing in listings)
        return Empty(
            "No events are scheduled",
            "WordPress adds its own when the site is next visited.",
            "clock",
            offers=(Offer("Add Event…", add.trigger),) if writable else (),
        )

    def _prepare_search(self) -> None:
        indexes = [listing.index for listing in self._listings.values()]
        self._indexing.submit(lambda: list(map(EventIndex.prepare, indexes)), lambda _: None)

    def _writer(self, build: Callable[[str, Chosen], Write[Any]]) -> Callable[[list[Row]], None]:
        """Even grouping a large selection is too slow for the UI thread."""

        def prepare(rows: list[Row]) -> Write[Any]:
            chosen: Chosen = {}
            for listing, event in rows:
                chosen.setdefault(listing.session, []).append(event)
            return build(described([event for _, event in rows]), chosen)

        def start(rows: list[Row]) -> None:
            self._preparing.submit(self, lambda _: prepare(rows), self.context.writes.start)

        return start

    def _run(self, what: str, chosen: Chosen) -> Write[Any]:
        return run_write(what, chosen, self._show_runs)

    def _show_runs(self, reports: Reports) -> None:
        RunResults(self, reports).open()

    def _delete_hook(self, rows: list[Row]) -> None:
        hook, listings = rows[0][1].hook, list(self._listings.values())

        def build(_: object) -> Write[Any]:
            found = {
                each.session: [event for event in each.snapshot.events if event.hook == hook]
                for each in listings
            }
            chosen = {s: events for s, events in found.items() if events or s is rows[0][0].session}
            what = described(list(chain.from_iterable(chosen.values())))
            return _deletion(what, chosen, dict.fromkeys(chosen, DeleteHook(hook)))

        self._preparing.submit(self, build, self.context.writes.start)

    def _add(self) -> None:
        writable = [listing for listing in self._listings.values() if listing.session.writable]
        self._open_form(Purpose.ADD, dict.fromkeys(writable))

    def _edit(self, rows: list[Row]) -> None:
        self._open_form(Purpose.EDIT, dict(rows))

    def _duplicate(self, rows: list[Row]) -> None:
        self._open_form(Purpose.DUPLICATE, dict(rows))

    def _open_form(self, purpose: Purpose, events: Mapping[Listing, Event | None]) -> None:
        def show(start: FormStart) -> None:
            EventForm(self, self.context.writes, start, self._saved).open()

        self._preparing.submit(self, lambda _: start_form(purpose, events), show)

    def _saved(self, results: Saved) -> None:
        self._just_saved = {session: set(result.change.added) for session, result in results}
        self.show_sessions()


def _notes(listings: list[Listing], has_rows: bool) -> list[Note]:
    unreadable = [each.session for each in listings if each.snapshot.row_error]
    if unreadable and has_rows:
        text = f"The cron row of {sites_named(unreadable)} cannot be read, so events are missing."
        return [Note(text, Tone.BAD)]
    return []


def _only_one(rows: list[Row]) -> bool:
    return len(rows) == 1


def _one_per_site(rows: list[Row]) -> bool:
    """The same job on several sites can be edited in one go."""
    if not 0 < len(rows) <= _MOST_SITES_EDITED:
        return False
    return len(dict(rows)) == len(rows) and len({event.hook for _, event in rows}) == 1


def _any_paused(rows: list[Row], paused: bool) -> bool:
    return len(rows) > _MOST_SITES_EDITED or any(event.paused == paused for _, event in rows)


def _pause(what: str, chosen: Chosen) -> Write[Any]:
    edits = {session: PauseEvents(events) for session, events in chosen.items()}
    explanation = "A paused event waits a century ahead, so its plugin does not schedule it again."
    return edit_write("Pause", what, edits, explanation=explanation)


def _resume(what: str, chosen: Chosen) -> Write[Any]:
    edits = {session: ResumeEvents(events) for session, events in chosen.items()}
    return edit_write("Resume", what, edits)


def _delete(what: str, chosen: Chosen) -> Write[Any]:
    return _deletion(what, chosen, {s: DeleteEvents(events) for s, events in chosen.items()})


def _deletion(what: str, chosen: Chosen, edits: Mapping[Session, Edit]) -> Write[Any]:
    warnings = dict.fromkeys(
        warning
        for session, events in chosen.items()
        if (snapshot := session.snapshot)
        for warning in deletion_warnings(events, snapshot.events)
    )
    explanation = " ".join([*list(warnings)[:3], "You can undo this."])
    return edit_write("Delete", what, edits, dangerous=True, explanation=explanation)
