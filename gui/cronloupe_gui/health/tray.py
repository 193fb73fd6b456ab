"""The tray icon, and the alerts that go out when a site falls ill, gets worse or recovers."""

import os
import sys
from functools import partial
from weakref import WeakSet

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QApplication, QMenu, QSystemTrayIcon

from cronloupe_core.base.errors import Cancelled
from cronloupe_core.base.profile import Profile
from cronloupe_core.base.text import count
from cronloupe_core.model.health.finding import Report
from cronloupe_core.operations.health.alerts import Alarm, Alert, failure_report
from cronloupe_core.operations.health.webhook import VARIABLE, Webhook, saved_webhook
from cronloupe_gui.kit.icons import app_icon
from cronloupe_gui.kit.jobs import JobQueue, every, expected
from cronloupe_gui.kit.messages import Offer
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import bring_forward
from cronloupe_gui.shell.alert_settings import alert_settings
from cronloupe_gui.shell.menus import add_item
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.window import MainWindow

Icon = QSystemTrayIcon.MessageIcon
# Linux desktops read a notification's text as markup, and a site's text must stay text.
_INERT = str.maketrans("<>&", "‹›＆") if sys.platform == "linux" else {}
_LONGEST_GATHERING = 150


class Tray(QObject):
    alerted = Signal(Alert)

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        # Two queues, so that a silent webhook holds up no notification.
        self.desktop_jobs, self.webhook_jobs = JobQueue(), JobQueue()
        self._unhealthy = WeakSet[Session]()
        self._unshown: list[Alert] = []
        # Showing an alert cannot fail, and is left to the UI thread.
        self._desktop = Alarm("desktop", send=lambda _: None)
        self._last: Alert | None = None
        self._webhook: Webhook | None = None
        self._webhook_error = ""

        self.icon = QSystemTrayIcon(app_icon(), self)
        menu = QMenu(window)
        add_item(menu, "Open Cronloupe", partial(bring_forward, window))
        add_item(menu, "Preferences…", window.menus.open_preferences)
        menu.addSeparator()
        add_item(menu, "Quit", self._quit)
        self.icon.setContextMenu(menu)
        self.icon.activated.connect(self._activated)
        self.icon.messageClicked.connect(lambda: self._show_sites(self._last))
        window.workspace.updated.connect(self._site_updated)
        alert_settings.changed.connect(self._apply_settings)
        every(self, 1000, self.send_due)
        self._apply_settings()

    def _apply_settings(self) -> None:
        has_tray = QSystemTrayIcon.isSystemTrayAvailable()
        self._notifies, self._webhook = alert_settings.notify, None
        self._posts = alert_settings.has_webhook or bool(os.environ.get(VARIABLE))
        stays = has_tray and alert_settings.keep_watching
        self.icon.setVisible(stays or (has_tray and self._notifies))
        QApplication.setQuitOnLastWindowClosed(not stays)

    def _site_updated(self, session: Session) -> None:
        report = failure_report(session.error) if session.error else session.report
        if not report or session.profile.demo or isinstance(session.error, Cancelled):
            return
        (self._unhealthy.add if report.problems else self._unhealthy.discard)(session)
        self._unhealthy.intersection_update(self._window.workspace.sessions)
        trouble = f"{count(len(self._unhealthy), 'site')} in trouble" if self._unhealthy else ""
        self.icon.setToolTip(f"Cronloupe: {trouble or 'no problems found'}")
        profile = session.profile
        if self._notifies:
            self.desktop_jobs.submit(self, lambda _: self._desktop.see(profile, report))
        if self._posts:
            see = partial(self._webhook_sees, profile, report)
            self.webhook_jobs.submit(self, see, failed=self._post_failed)

    def send_due(self) -> None:
        """News waits for the other sites' next checks, so that a shared outage is one message."""
        workspace, webhook = self._window.workspace, self._webhook
        sites = len(workspace.saved), min(workspace.background_seconds + 10, _LONGEST_GATHERING)
        if self._desktop.has_news and self.desktop_jobs.idle:
            self.desktop_jobs.submit(self, lambda _: self._desktop.send_due(*sites), self._notify)
        if webhook and webhook.alarm.has_news and self.webhook_jobs.idle:
            self.webhook_jobs.submit(
                self, lambda _: webhook.send_due(*sites), self._posted, self._post_failed
            )

    def _notify(self, alerts: list[Alert]) -> None:
        for alert in alerts:
            self._last = alert
            if self.icon.isVisible() and QSystemTrayIcon.supportsMessages():
                kind = Icon.Information if alert.is_recovery else Icon.Warning
                self.icon.showMessage(alert.title, alert.text.translate(_INERT), kind)
            else:
                self._unshown.append(alert)
                if len(self._unshown) == 1:
                    self._show_in_window()
                QApplication.alert(self._window)
            self.alerted.emit(alert)

    def _show_in_window(self) -> None:
        """Alerts wait for the toast, so as to take no Undo away, and are then shown as one."""
        toast = self._window.context.toast
        if toast.isVisible():
            QTimer.singleShot(500, self, self._show_in_window)
        elif self._unshown:
            alerts, self._unshown = self._unshown, []
            latest = {news.site: news for alert in alerts for news in alert.sites}.values()
            troubled = tuple(news for news in latest if not news.is_recovery)
            alert = Alert(troubled or tuple(latest))
            show = Offer("Show", partial(self._show_sites, alert))
            toast.say(f"{alert.title}.", show, Tone.WARNING if troubled else Tone.GOOD)

    def _webhook_sees(self, profile: Profile, report: Report, _: object) -> None:
        if webhook := self._webhook or saved_webhook():
            self._webhook = webhook
            webhook.alarm.see(profile, report)

    def _posted(self, alerts: list[Alert]) -> None:
        if alerts:
            self._webhook_error = ""

    def _post_failed(self, error: Exception) -> None:
        expected(error)
        if str(error) != self._webhook_error:
            self._webhook_error = str(error)
            offer = Offer("Preferences…", self._window.menus.open_preferences)
            self._window.context.toast.mention(
                f"An alert was not sent yet. {error}", offer, Tone.BAD
            )

    def _activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        # On macOS a click opens the menu.
        if reason == QSystemTrayIcon.ActivationReason.Trigger and sys.platform != "darwin":
            bring_forward(self._window)

    def _show_sites(self, alert: Alert | None) -> None:
        bring_forward(self._window)
        workspace = self._window.workspace
        names = {news.site for news in alert.sites} if alert else ()
        if sessions := [session for session in workspace.sessions if session.name in names]:
            workspace.select(sessions)
            self._window.open_view("Health")

    def _quit(self) -> None:
        if self._window.loss_on_quitting():  # The window will ask.
            bring_forward(self._window)
        self._window.quit()
