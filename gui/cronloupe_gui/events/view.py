"""The cron events of the selected sites, and all that can be done to them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QTimer

from cronloupe_core.base.errors import NotThisWay
from cronloupe_core.base.profile import Scheduler
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.timed_pause import is_paused
from cronloupe_core.model.crontrol.plugin_options import has_crontrol, paused_hooks
from cronloupe_core.model.crontrol.signed import (
    NO_PHP_OVER_HTTPS,
    PHP_HOOK,
    URL_HOOK,
    CrontrolJob,
    job_of,
)
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_gui.events import writes
from cronloupe_gui.events.details import describe_event, describe_selection, describe_site
from cronloupe_gui.events.form import EventForm
from cronloupe_gui.events.form_values import FormStart, Purpose, start_form
from cronloupe_gui.events.job_form import JobForm
from cronloupe_gui.events.listing import (
    EXPECTED_COLUMN,
    LAST_RUN_COLUMN,
    SPEC,
    EventListing,
    Row,
    search_in,
)
from cronloupe_gui.events.spread_form import SpreadForm
from cronloupe_gui.events.transfer import (
    FILE_KINDS,
    SiteChooser,
    copy_write,
    export_events,
    import_write,
)
from cronloupe_gui.kit.dialogs import show_error
from cronloupe_gui.kit.files import choose_file
from cronloupe_gui.kit.inspector import Part
from cronloupe_gui.kit.jobs import JobQueue, Latest, one_at_a_time
from cronloupe_gui.kit.messages import Empty, Note, Offer
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.expect_form import open_expect_form
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import not_judged, sites_named
from cronloupe_gui.shell.table_view import TableView, ViewAction
from cronloupe_gui.shell.until_form import pause_form
from cronloupe_gui.shell.view import ViewContext
from cronloupe_gui.shell.write import SiteResults, Write

T = TypeVar("T")
_MOST_LOOKED_AT = 1000


class EventsView(TableView[Row]):
    title = "Events"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context, SPEC)
        self._listings: dict[Session, EventListing] = {}
        self._indexing = Latest(self)
        self._preparing = JobQueue()
        self._just_saved: dict[Session, set[Event]] = {}
        self.table.arranged.connect(lambda: QTimer.singleShot(150, self, self._prepare_search))
        for group in self._action_groups():
            for action in group:
                self.add_action(action)
            self.add_separator()

    def _action_groups(self) -> list[list[ViewAction[Row]]]:
        write, delete_hook = self._writer, self._delete_hook
        return [
            [
                ViewAction("Add Event…", self._add, "add", ["Ctrl+N"], self._can_add),
                *(
                    ViewAction(
                        text, partial(self._add_job, hook), enabled=self._can_sign, rare=True
                    )
                    for text, hook in (("Add PHP Event…", PHP_HOOK), ("Add URL Event…", URL_HOOK))
                ),
            ],
            [
                ViewAction("Run Now", write(writes.run), "run", ["Ctrl+Return"]),
                ViewAction(
                    "Edit…", self._edit, "edit", ["Return", "Enter"], _one_per_site, default=True
                ),
                ViewAction("Expect…", self._expect, "bell", enabled=_one_per_site),
                ViewAction("Spread…", self._spread, enabled=_one_per_site),
                ViewAction("Duplicate…", self._duplicate, "", ["Ctrl+D"], _only_one),
            ],
            [
                ViewAction(
                    "Pause Event Until Resumed",
                    write(writes.pause),
                    "pause",
                    ["Ctrl+Shift+P"],
                    partial(_any_paused, False),
                    button="Pause",
                ),
                ViewAction("Pause Event Until a Time…", self._pause_until, rare=True),
                ViewAction(
                    "Resume",
                    write(writes.resume),
                    "repeat",
                    ["Ctrl+Shift+R"],
                    partial(_any_paused, True),
                    rare=True,
                ),
                *(
                    ViewAction(
                        f"{verb} Hook in WP Crontrol",
                        write(partial(writes.toggle_hook, paused)),
                        enabled=partial(_can_toggle_hook, paused),
                        rare=True,
                    )
                    for verb, paused in (("Pause", True), ("Resume", False))
                ),
            ],
            [
                ViewAction("Delete…", write(writes.delete), "delete", ["Del", "Backspace"]),
                ViewAction(
                    "Delete All of This Hook…", write(delete_hook), "", ["Shift+Del"], _only_one
                ),
            ],
            [
                ViewAction("Copy to Sites…", self._copy, enabled=self._can_copy, writes=False),
                ViewAction(
                    "Export Listed Events…", self._export, "", ["Ctrl+E"], self._can_export, False
                ),
                ViewAction("Import Events…", self._import, enabled=self._can_add),
            ],
        ]

    def reveal(self, wanted: Callable[[Session, Event], object]) -> None:
        """Select these events and scroll to them."""
        self.table.reveal(lambda row: wanted(row[0].session, row[1]))

    def show_rows(self) -> None:
        self._keep_only({s: self._listing(s, s.snapshot) for s in self.sessions if s.snapshot})
        shown = list(self._listings.values())
        for listing in shown:
            self._check_hashes(listing)
        rows = list(chain.from_iterable(listing.rows for listing in shown))
        is_recorded = any(listing.snapshot.companion for listing in shown)
        self.table.grid.show_column(LAST_RUN_COLUMN.title, is_recorded)
        self.table.grid.show_column(EXPECTED_COLUMN.title, any(each.expected for each in shown))
        self.table.set_rows(rows, self._empty_state(shown), search_in(shown))
        self.table.notices.show_notes(_notes(shown, bool(rows)))
        self.table.set_gaps({"No action": _unjudged(shown)})
        if self._just_saved and not any(session.refreshing for session in self._just_saved):
            saved, self._just_saved = self._just_saved, {}
            self.reveal(lambda session, event: event in saved.get(session, ()))

    def forget_rows(self) -> None:
        self._keep_only({})

    def _listing(self, session: Session, snapshot: Snapshot) -> EventListing:
        listing = self._listings.get(session)
        if listing is None or listing.opener is not session.opener:
            return EventListing(session, snapshot)
        if listing.snapshot is not snapshot:
            listing.update(snapshot)
        return listing

    def _keep_only(self, listings: dict[Session, EventListing]) -> None:
        for dropped in {*self._listings.values()} - {*listings.values()}:
            dropped.rows = []  # They point back at it, and would keep its events alive.
        self._listings = listings

    def describe(self, row: Row) -> Sequence[Part]:
        return list(describe_event(row))

    def describe_many(self, rows: list[Row]) -> Sequence[Part]:
        listings = list(self._listings.values())
        if rows:
            return describe_selection(rows)
        if len(listings) == 1 and self.table.all_rows:
            return describe_site(listings[0])
        return []

    def _empty_state(self, listings: list[EventListing]) -> Empty:
        for listing in listings:
            if error := listing.snapshot.row_error:
                repair = Offer("Repair in Health", partial(self.context.open_view, "Health"))
                title = f"The cron row of {listing.name} cannot be read"
                return Empty(title, error, "warning", Tone.BAD, (repair,))
            if not listing.snapshot.knows_events:
                return Empty(
                    "The cron row is not in use", listing.snapshot.scheduler_note, "warning"
                )
        add = self.actions_by_text["Add Event…"]
        return Empty(
            "No events are scheduled",
            "WordPress adds its own when the site is next visited.",
            "clock",
            offers=(Offer("Add Event…", add.trigger),) if self._writable() else (),
        )

    def _prepare_search(self) -> None:
        indexes = [listing.index for listing in self._listings.values()]

        def prepare() -> None:
            with one_at_a_time:
                for index in indexes:
                    index.prepare()

        self._indexing.submit(prepare, lambda _: None)

    def _check_hashes(self, listing: EventListing) -> None:
        def done(forged: list[Event] | None) -> None:
            if forged is not None:
                listing.forged = forged
                listing.update(listing.snapshot)

        if _signs_jobs(listing.snapshot):
            # A bridge that fails shows in the next snapshot, as its `code_problem`.
            listing.session.run(
                self, lambda site, _: listing.find_forged(site), done, lambda _: None
            )

    def _writer(self, build: Callable[[list[Row]], Write]) -> Callable[[list[Row]], object]:
        """Even grouping a large selection is too slow for the UI thread."""
        start = self.context.writes.start
        return lambda rows: self._prepare(lambda: build(rows), start)

    def _prepare(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        self._preparing.submit(self, lambda _: work(), then, partial(show_error, self))

    def _delete_hook(self, rows: list[Row]) -> Write:
        return writes.delete_hook(list(self._listings.values()), rows)

    def _writable(self) -> list[EventListing]:
        listings = self._listings.values()
        return [each for each in listings if each.session.writable and not each.snapshot.row_error]

    def _can_add(self, _: object) -> bool:
        return bool(self._writable())

    def _add(self, _: object) -> None:
        self._open_form(Purpose.ADD, dict.fromkeys(self._writable()))

    def _can_sign(self, _: object) -> bool:
        listings = self._writable()
        return len(listings) == 1 and _signs_jobs(listings[0].snapshot)

    def _add_job(self, hook: str, _: object) -> None:
        listings = self._writable()
        if hook == PHP_HOOK and any(each.session.profile.wordpress_user for each in listings):
            show_error(self, NotThisWay(NO_PHP_OVER_HTTPS))
        else:
            self._open_form(Purpose.ADD, dict.fromkeys(listings), CrontrolJob(hook, ""))

    def _edit(self, rows: list[Row]) -> None:
        job = job_of(rows[0][1]) if len(rows) == 1 else None
        self._open_form(Purpose.EDIT, dict(rows), job)

    def _expect(self, rows: list[Row]) -> None:
        open_expect_form(self, self.context, [each.session for each, _ in rows], rows[0][1].hook)

    def _pause_until(self, rows: list[Row]) -> None:
        self._prepare(
            lambda: writes.chosen_events(rows),
            lambda chosen: pause_form(self, self.context.writes, chosen).open(),
        )

    def _spread(self, rows: list[Row]) -> None:
        events = {listing.session: event for listing, event in rows}
        SpreadForm(self, self.context.writes, events).open()

    def _duplicate(self, rows: list[Row]) -> None:
        self._open_form(Purpose.DUPLICATE, dict(rows))

    def _open_form(
        self,
        purpose: Purpose,
        events: Mapping[EventListing, Event | None],
        job: CrontrolJob | None = None,
    ) -> None:
        def show(start: FormStart) -> None:
            parts = (self, self.context.writes, start, self._saved)
            (JobForm(*parts, job) if job else EventForm(*parts)).open()

        self._prepare(partial(start_form, purpose, events), show)

    def _copy_targets(self) -> list[Session]:
        everyone = self.context.workspace.sessions
        return [s for s in everyone if not s.profile.read_only and [s] != self.sessions]

    def _can_copy(self, rows: list[Row]) -> bool:
        return bool(rows and self._copy_targets())

    def _copy(self, rows: list[Row]) -> None:
        def copy(targets: list[Session]) -> None:
            self._writer(lambda rows: copy_write([event for _, event in rows], targets))(rows)

        SiteChooser(self, self._copy_targets(), copy).open()

    def _can_export(self, _: object) -> bool:
        return self.can_export

    def _export(self, _: object) -> None:
        if len(self._listings) > 1:  # A file that can be imported again holds one site's events.
            self.export_list()
            return
        rows = self.table.rows

        def export(path: Path) -> None:
            self._prepare(
                lambda: export_events([event for _, event in rows], rows[0][0].snapshot.url, path),
                self.context.toast.say,
            )

        choose_file(self, "Export Events", FILE_KINDS, export, "cron-events")

    def _import(self, _: object) -> None:
        sessions = [each.session for each in self._writable()]

        def read(path: Path) -> None:
            self._prepare(partial(import_write, path, sessions), self.context.writes.start)

        kinds = ["Events (*.json *.csv *.tsv *.txt)", "All files (*)"]
        choose_file(self, "Import Events", kinds, read)

    def _saved(self, results: SiteResults) -> None:
        self._just_saved = {session: set(result.change.added) for session, result in results}
        self.show_sessions()


def _notes(listings: list[EventListing], has_rows: bool) -> list[Note]:
    unreadable = [each.session for each in listings if not each.snapshot.knows_events]
    notes = []
    if unreadable and has_rows:
        text = f"The events of {sites_named(unreadable)} cannot be read, so they are missing."
        notes.append(Note(text, Tone.BAD))
    if unclear := [each for each in listings if each.snapshot.scheduler is Scheduler.UNKNOWN]:
        sites = sites_named([each.session for each in unclear])
        notes.append(Note(f"{sites}: {unclear[0].snapshot.scheduler_note}", Tone.WARNING))
    return notes


def _unjudged(listings: list[EventListing]) -> str:
    """A site's first reading never has callbacks, and its second is under way."""
    sessions = [each.session for each in listings if not each.snapshot.code]
    sessions = [session for session in sessions if session.report or not session.refreshing]
    why = "Callbacks are known only where Cronloupe can ask the site's PHP."
    return not_judged(sessions, why)


def _signs_jobs(snapshot: Snapshot) -> bool:
    return snapshot.has_bridge and has_crontrol(snapshot.settings)


def _only_one(rows: list[Row]) -> bool:
    return len(rows) == 1


def _one_per_site(rows: list[Row]) -> bool:
    """The same job on several sites can be edited in one go."""
    if not 0 < len(rows) <= _MOST_LOOKED_AT:
        return False
    return len(dict(rows)) == len(rows) and len({event.hook for _, event in rows}) == 1


def _any_paused(paused: bool, rows: list[Row]) -> bool:
    """An event with a timed pause can be resumed, and also paused without an end."""
    return len(rows) > _MOST_LOOKED_AT or any(
        is_paused(event, listing.snapshot.taken) if paused else not event.paused
        for listing, event in rows
    )


def _can_toggle_hook(paused: bool, rows: list[Row]) -> bool:
    if len(rows) != 1:
        return False
    settings = rows[0][0].snapshot.settings
    return has_crontrol(settings) and (rows[0][1].hook in paused_hooks(settings)) != paused
