"""Saves a report on the selected sites, a group or all sites."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QPlainTextEdit, QWidget

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import count, printable
from cronloupe_core.model.report.period import DEFAULT_PERIOD, Letterhead, SitePeriod, period_start
from cronloupe_gui.kit.dialogs import Dialog
from cronloupe_gui.kit.files import choose_file, choose_files
from cronloupe_gui.kit.inputs import choice_box, line_edit
from cronloupe_gui.kit.jobs import JobQueue, expected
from cronloupe_gui.kit.messages import Note, Notices, Offer
from cronloupe_gui.kit.settings import recall, recall_number, remember
from cronloupe_gui.kit.widgets import STRETCH, Label, button, form_layout, heading, row, wrapped
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import name_order, sites_named
from cronloupe_gui.shell.view import ViewContext

_ABOUT = (
    "A page for each client, to send or print: a verdict, the expected jobs day by day, and the "
    "problems that came up."
)
_LOGOS = "Pictures (*.png *.jpg *.jpeg *.webp *.svg)"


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
        periods = [DEFAULT_PERIOD, "30 days", "90 days", "365 days"]
        self.since = choice_box(periods, DEFAULT_PERIOD, editable=True)
        self.since.setToolTip("A length of time, or the date on which the period begins")
        self.agency = line_edit("Your name or your agency’s", recall("report/agency"))
        self.logo = line_edit("None", recall("report/logo"))
        browse = button("Choose…", self._choose_logo)
        self.comment = QPlainTextEdit()
        self.comment.setTabChangesFocus(True)
        self.comment.setPlaceholderText("A few words to the client")
        self.comment.setFixedHeight(4 * self.fontMetrics().lineSpacing() + 14)
        self.appendix = QCheckBox("Add technical detail as an appendix")
        self.appendix.setChecked(bool(recall_number("report/appendix", 1)))
        self.one_file = QCheckBox("Put all the sites in one file")
        fields: dict[str, QWidget] = {
            "Sites": self.sites,
            "Period": self.since,
            "From": self.agency,
            "Logo": self.logo,
            "Comment": self.comment,
        }
        lines = form_layout()
        for name, field in fields.items():
            field.setAccessibleName(name)
            lines.addRow(Label(name), wrapped(row(field, browse)) if field is self.logo else field)
        for box in (self.appendix, self.one_file):
            lines.addRow("", box)
        self.sites.currentIndexChanged.connect(self._offer_one_file)
        self._offer_one_file()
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

    def _offer_one_file(self) -> None:
        self.one_file.setEnabled(len(self._scopes[self.sites.currentIndex()][1]) > 1)

    def _choose_logo(self) -> None:
        choose_file(self, "Choose a Logo", [_LOGOS], lambda path: self.logo.setText(str(path)))

    def _choose_file(self) -> None:
        from cronloupe_core.fleet import report

        title, sessions = self._scopes[self.sites.currentIndex()]
        agency, logo = self.agency.text().strip(), self.logo.text().strip()
        try:
            since = period_start(self.since.currentText(), time.time())
            picture = report.read_logo(Path(logo).expanduser()) if logo else ""
        except InvalidInput as error:
            self._fail(error)
            return
        head = Letterhead(agency, picture, self.comment.toPlainText(), self.appendix.isChecked())
        remember("report/agency", agency)
        remember("report/logo", logo)
        remember("report/appendix", int(head.has_appendix))

        def to_file(path: Path) -> None:
            self._read(since, path, lambda found: report.save_report(path, title, found, head))

        def to_folder(names: list[str]) -> None:
            path = Path(names[0])
            self._read(since, path, lambda found: report.save_reports(path, found, head))

        if len(sessions) > 1 and not self.one_file.isChecked():
            choose_files(self, "Save the Reports In", to_folder, QFileDialog.FileMode.Directory)
        else:
            name = f"{report.file_stem(title, time.time())}.html"
            choose_file(self, "Save the Report", ["HTML (*.html)"], to_file, name)

    def _read(self, since: float, path: Path, save: Callable[[list[SitePeriod]], object]) -> None:
        from cronloupe_core.fleet.report import site_period, unread_period

        _, sessions = self._scopes[self.sites.currentIndex()]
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
                    lambda _: save(found),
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
        what = f"{count(len(periods), 'report')} in " * path.is_dir()
        self._toast.say(f"Saved {what}{printable(path.name)}.{gaps}", show)
        self.accept()

    def _fail(self, error: Exception) -> None:
        self.save_button.setEnabled(True)
        self.notices.show_error(error)
