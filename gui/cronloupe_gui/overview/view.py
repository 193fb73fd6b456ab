"""Every site in one table, filled in as the answers arrive."""

from collections.abc import Sequence
from functools import partial

from cronloupe_core.base.profile import address
from cronloupe_core.base.text import printable
from cronloupe_core.operations.companion import companion_state
from cronloupe_gui.kit.inspector import Details, Part, Prose, Title
from cronloupe_gui.kit.messages import Empty, Note
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.overview.table import EXPECTED_COLUMN, JUDGED, LAST_RUN_COLUMN, SPEC, SiteLine
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import not_judged
from cronloupe_gui.shell.table_view import TableView, ViewAction
from cronloupe_gui.shell.view import ALL_SITES, ViewContext

_FIGURES = ("Events", "Most overdue", "Last run", "Stale locks", "Row size", "Read")


class OverviewView(TableView[SiteLine]):
    title = ALL_SITES

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context, SPEC)
        health, events = (partial(self._open, title) for title in ("Health", "Events"))
        keys = ["Return", "Enter"]
        self.add_action(ViewAction("Show Health", health, "health", keys, bool, False, True))
        self.add_action(ViewAction("Show Events", events, "clock", writes=False))
        self.table.selection_changed.connect(self._mark_selected_sites)
        context.workspace.selection_changed.connect(self._follow_workspace)

    @property
    def sessions(self) -> list[Session]:
        return self.context.workspace.sessions

    def follows(self, session: Session) -> bool:
        return True

    def waiting_state(self) -> None:
        return None

    def show_rows(self) -> None:
        pace = self.context.workspace.background_seconds
        rows = [SiteLine.of(session, pace) for session in self.sessions]

        def search(text: str) -> list[int]:
            return [at for at, row in enumerate(rows) if row.session.matches(text)]

        has_runs = any(row.summary and row.summary.last_run for row in rows)
        self.table.grid.show_column(LAST_RUN_COLUMN.title, has_runs)
        has_expected = any(row.summary and row.summary.expected for row in rows)
        self.table.grid.show_column(EXPECTED_COLUMN.title, has_expected)
        self.table.grid.show_column("Queue", any(row.queue for row in rows))
        self.table.set_rows(rows, Empty("No sites"), search)
        self.table.set_gaps(
            {
                label: not_judged([row.session for row in rows if not can_judge(row)], why)
                for label, (can_judge, why) in JUDGED.items()
            }
        )

    def describe(self, row: SiteLine) -> Sequence[Part]:
        session = row.session
        profile, snapshot, report = session.profile, session.snapshot, session.report
        parts: list[Part] = [Title(row.name, [row.state])]
        if row.error:
            parts.append(Note(str(row.error), Tone.BAD))
        if row.is_stale:
            parts.append(Note("The figures are from the last time it answered.", Tone.WARNING))
        if report and report.problems:
            parts.append(Prose("Problems", "\n\n".join(each.message for each in report.problems)))
        if report and report.unchecked:
            parts.append(Prose("Not checked", "\n\n".join(report.unchecked), Tone.MUTED))
        figures = [(c.title, c.text(row)) for c in SPEC.columns if c.title in _FIGURES]
        place = [
            ("Title", snapshot.name if snapshot else ""),
            ("Address", snapshot.url if snapshot else profile.url),
            ("Group", profile.group),
            ("Environment", profile.environment.capitalize()),
            ("Network", session.network.name if session.network else ""),
            ("Marked as", ", ".join(session.blog.flags) if session.blog else ""),
            ("Companion", companion_state(snapshot).capitalize() if snapshot else ""),
            ("Server", address(profile)),
            ("Database", profile.database),
            ("Prefix", snapshot.prefix if snapshot else profile.prefix),
        ]
        for heading, pairs in (("Figures", figures), ("Site", place)):
            if known := [(name, printable(text)) for name, text in pairs if text]:
                parts.append(Details(heading, known))
        if snapshot and snapshot.cache.unseen_locks and not report:
            parts.append(Prose("Locks", snapshot.cache.unseen_locks, Tone.MUTED))
        return parts

    def _open(self, title: str, rows: list[SiteLine]) -> None:
        self.context.workspace.mark([row.session for row in rows])
        self.context.open_view(title)

    def _mark_selected_sites(self) -> None:
        """The Site menu acts on the rows that are selected here."""
        if self.isVisible():
            chosen = [row.session for row in self.table.selected if not row.session.is_closed]
            self.context.workspace.mark(chosen)

    def _follow_workspace(self) -> None:
        if not self.context.workspace.selected:
            self.table.grid.clearSelection()
