"""Saves a report on the selected sites, a group or all sites."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QComboBox, QWidget

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import count, printable
from cronloupe_core.model.report.period import DEFAULT_PERIOD, SitePeriod, period_start
from cronloupe_gui.kit.dialogs import Dialog
from cronloupe_gui.kit.files import choose_file
from cronloupe_gui.kit.inputs import choice_box
from cronloupe_gui.kit.jobs import JobQueue, expected
from cronloupe_gui.kit.messages import Note, Notices, Offer
from cronloupe_gui.kit.widgets import STRETCH, Label, form_layout, heading
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import name_order, sites_named
from cronloupe_gui.shell.view import ViewContext

_ABOUT = (
    "One HTML file, to send or print: what ran, what failed, what was late, what was fixed, and "
    "how much of the period was seen."
)


class ReportDialog(Dialog):
    def __init__(self, parent: QWidget, context: ViewContext) -> None:
        super().__init__(parent, "Report")
        self._toast, workspace = context.toast, context.workspace
        self._reading: list[Progress] = []
        everyone = [s for s in workspace.sessions if not (s.blog and s.blog.flags)]
        self.sites, self.notices = QComboBox(), Notices()
        self._scopes: list[tuple[str, Sequence[Session]]] = []
        if selected := workspace.selected:
            self._add_scope(sites_named(selected), sites_named(selected), selected)
        for group in sorted({session.profile.group for session in everyone} - {""}):
            members = [session for session in everyone if session.profile.group == group]
            self._add_scope(f"The group {printable(group)}", group, members)
        self._add_scope("All sites", sites_named(everyone), everyone)
        periods = ["24 hours", DEFAULT_PERIOD, "30 days"]
        self.since = choice_box(periods, DEFAULT_PERIOD, editable=True)
        self.since.setToolTip("A length of time, or the date on which the period begins")
        lines = form_layout()
        for name, field in (("Sites", self.sites), ("Period", self.since)):
            field.setAccessibleName(name)
            lines.addRow(Label(name), field)
        self.save_button = self.add_cancel_and("Save…", self._choose_file)
        about = Label(_ABOUT, wrap=True)
        parts = (heading("Save a report"), about, lines, self.notices, STRETCH, self.buttons)
        self.lay_out(*parts, spacing=14)
        self.setMinimumWidth(520)

    def reject(self) -> None:
        for progress in self._reading:
            progress.cancel()
        super().reject()

    def _add_scope(self, label: str, title: str, sessions: Sequence[Session]) -> None:
        self.sites.addItem(label)
        self._scopes.append((title, sorted(sessions, key=lambda each: name_order(each.name))))

    def _choose_file(self) -> None:
        try:
            since = period_start(self.since.currentText(), time.time())
        except InvalidInput as error:
            self._fail(error)
            return
        name = f"cron-report-{time.strftime('%Y-%m-%d')}.html"
        choose_file(self, "Save the Report", ["HTML (*.html)"], partial(self._read, since), name)

    def _read(self, since: float, path: Path) -> None:
        from cronloupe_core.fleet.report import save_report, site_period, unread_period

        title, sessions = self._scopes[self.sites.currentIndex()]
        periods: dict[Session, SitePeriod] = {}

        def arrived(session: Session, answer: SitePeriod | Exception) -> None:
            if isinstance(answer, Exception):
                answer = unread_period(session.name, since, expected(answer))
            periods[session] = answer
            self.notices.show_notes([Note(f"Read {len(periods):,} of {len(sessions):,} sites…")])
            if len(periods) == len(sessions) and self.isVisible():
                found = [periods[each] for each in sessions]
                JobQueue().submit(
                    self,
                    lambda _: save_report(path, title, found),
                    lambda _: self._saved(path, found),
                    self._fail,
                )

        self.save_button.setEnabled(False)
        self.notices.show_notes([Note(f"Reading {sites_named(sessions)}…")])
        self._reading = [
            session.run(self, lambda site, _: site_period(site, since), take, take)
            for session in sessions
            for take in [partial(arrived, session)]
        ]

    def _saved(self, path: Path, periods: Sequence[SitePeriod]) -> None:
        unread = sum(bool(period.problem) for period in periods)
        gaps = f" {count(unread, 'site')} in it could not be read." if unread else ""
        show = Offer("Open", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(path)))
        self._toast.say(f"Saved {printable(path.name)}.{gaps}", show)
        self.accept()

    def _fail(self, error: Exception) -> None:
        self.save_button.setEnabled(True)
        self.notices.show_error(error)
