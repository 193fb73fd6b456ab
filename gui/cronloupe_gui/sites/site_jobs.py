"""The Site menu's jobs that belong to no view: compare, silence and report."""

from PySide6.QtCore import QObject

from cronloupe_core.operations.silence import EFFECT, WITHOUT_COMPANION, LiftSilence, SilenceSite
from cronloupe_gui.shell.companion_dialog import CompanionDialog
from cronloupe_gui.shell.menus import add_item
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.window import MainWindow
from cronloupe_gui.shell.write import Write
from cronloupe_gui.sites.compare_dialog import CompareDialog
from cronloupe_gui.sites.report_dialog import ReportDialog


class SiteJobs(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, context, menu = window, window.context, window.menus.site
        menu.addSeparator()
        self._compare = add_item(menu, "Compare…", lambda: CompareDialog(window, context).open())
        self._silence = add_item(menu, "Silence…", self._set_silence)
        self._lift = add_item(menu, "Lift the Silence…", self._lift_silence)
        self._report = add_item(
            menu, "Save a Report…", lambda: ReportDialog(window, context).open()
        )
        menu.aboutToShow.connect(self._enable)

    def _enable(self) -> None:
        sites = len(self._window.workspace.sessions)
        self._compare.setEnabled(sites > 1)
        self._report.setEnabled(sites > 0)
        self._silence.setEnabled(bool(self._writable()))
        self._lift.setEnabled(bool(self._marked()))

    def _writable(self) -> list[Session]:
        return [session for session in self._window.workspace.selected if session.writable]

    def _marked(self) -> list[Session]:
        return [each for each in self._writable() if each.snapshot and each.snapshot.silence]

    def _set_silence(self) -> None:
        sessions, writes = self._writable(), self._window.context.writes
        if not any(each.snapshot and each.snapshot.companion for each in sessions):
            why = f"Silencing a site needs the companion. {WITHOUT_COMPANION}"
            CompanionDialog(self._window, writes, sessions, why).open()
            return
        operations = dict.fromkeys(sessions, SilenceSite())
        is_live = any(session.production for session in sessions)
        writes.start(Write("Silence", "cron and the queue", operations, is_live, EFFECT, ask=True))

    def _lift_silence(self) -> None:
        operations = dict.fromkeys(self._marked(), LiftSilence())
        self._window.context.writes.start(Write("Lift", "the silence", operations, ask=True))
