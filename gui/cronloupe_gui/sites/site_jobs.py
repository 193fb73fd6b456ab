"""The Site menu's jobs that belong to no view: compare, expect, alerts, silence and report."""

from functools import partial

from PySide6.QtCore import QObject

from cronloupe_core.operations.silence import EFFECT, WITHOUT_COMPANION, LiftSilence, SilenceSite
from cronloupe_gui.shell.companion_dialog import CompanionDialog
from cronloupe_gui.shell.expect_form import open_expect_form, with_reporting_sites
from cronloupe_gui.shell.menus import add_item
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.window import MainWindow
from cronloupe_gui.shell.write import Write
from cronloupe_gui.sites.alerts_form import SiteAlertsForm
from cronloupe_gui.sites.compare_dialog import CompareDialog
from cronloupe_gui.sites.report_dialog import ReportDialog


class SiteJobs(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, context, menu = window, window.context, window.menus.site
        menu.addSeparator()
        self._compare = add_item(menu, "Compare…", lambda: CompareDialog(window, context).open())
        self._expect = add_item(
            menu, "Expect a Job…", lambda: open_expect_form(window, context, self._in_view())
        )
        self._alerts = add_item(menu, "Alerts from the Site…", self._set_alerts)
        self._silence = add_item(
            menu, "Silence All Jobs Until Lifted…", lambda: self._set_silence(self._writable())
        )
        self._lift = add_item(menu, "Lift the Silence…", self._lift_silence)
        self._report = add_item(
            menu, "Save a Report…", lambda: ReportDialog(window, context).open()
        )
        menu.aboutToShow.connect(self._enable)

    def _enable(self) -> None:
        sites = len(self._window.workspace.sessions)
        self._compare.setEnabled(sites > 1)
        self._report.setEnabled(sites > 0)
        for item in (self._expect, self._alerts):
            item.setEnabled(bool(self._in_view()))
        self._silence.setEnabled(bool(self._writable()))
        self._lift.setVisible(bool(self._marked()))

    def _writable(self) -> list[Session]:
        return [session for session in self._window.workspace.selected if session.writable]

    def _in_view(self) -> list[Session]:
        """All sites, with no row selected, stands for every one of them."""
        workspace = self._window.workspace
        return [each for each in workspace.selected or workspace.sessions if each.writable]

    def _marked(self) -> list[Session]:
        return [each for each in self._writable() if each.snapshot and each.snapshot.silence]

    def _set_alerts(self) -> None:
        def open_form(sessions: list[Session]) -> None:
            SiteAlertsForm(self._window, self._window.context.writes, sessions).open()

        with_reporting_sites(self._window, self._window.context, self._in_view(), open_form)

    def _set_silence(self, sessions: list[Session]) -> None:
        writes = self._window.context.writes
        if not any(each.snapshot and each.snapshot.companion for each in sessions):
            why = f"Silencing a site needs the companion. {WITHOUT_COMPANION}"
            again = partial(self._set_silence, sessions)
            CompanionDialog(self._window, writes, sessions, why, again).open()
            return
        operations = dict.fromkeys(sessions, SilenceSite())
        is_live = any(session.production for session in sessions)
        writes.start(Write("Silence", "cron and the queue", operations, is_live, EFFECT, ask=True))

    def _lift_silence(self) -> None:
        operations = dict.fromkeys(self._marked(), LiftSilence())
        self._window.context.writes.start(Write("Lift", "the silence", operations, ask=True))
