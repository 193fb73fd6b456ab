"""The app's settings: its look, times, refreshing, history and alerts."""

from PySide6.QtWidgets import QCheckBox, QLineEdit, QSystemTrayIcon, QWidget

from cronloupe_core.operations.health.webhook import Webhook, forget_webhook, saved_webhook
from cronloupe_core.store.retention import DEFAULT_DAYS, MAX_DAYS, keep_days, kept_days
from cronloupe_gui.kit.clock import TimeDisplay, clock
from cronloupe_gui.kit.dialogs import Dialog
from cronloupe_gui.kit.inputs import choice_box, line_edit, number_box
from cronloupe_gui.kit.jobs import JobQueue
from cronloupe_gui.kit.messages import Note, Notices
from cronloupe_gui.kit.theme import Appearance, Tone, theme
from cronloupe_gui.kit.widgets import STRETCH, Label, button, column, form_layout, heading, row
from cronloupe_gui.shell.alert_settings import alert_settings
from cronloupe_gui.shell.workspace import Workspace


class PreferencesDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, "Preferences")
        self._workspace, self._jobs = workspace, JobQueue()
        self.theme = choice_box(Appearance, theme.appearance)
        self.times = choice_box(TimeDisplay, clock.display)
        self.selected_pace = number_box(2, 120, workspace.selected_seconds, " seconds")
        self.background_pace = number_box(1, 60, workspace.background_seconds // 60, " minutes")
        self.days = number_box(1, MAX_DAYS, DEFAULT_DAYS, " days")
        self.days.setEnabled(False)  # Until it is read.
        self._kept_days = DEFAULT_DAYS
        self._had_webhook = alert_settings.has_webhook
        self.notify = QCheckBox("Show a desktop notification")
        self.keep_watching = QCheckBox("Keep watching from the tray when the window is closed")
        self.use_webhook = QCheckBox("Post to a webhook")
        self.notify.setChecked(alert_settings.notify)
        self.keep_watching.setChecked(alert_settings.keep_watching)
        self.use_webhook.setChecked(self._had_webhook)
        self.url = line_edit("Saved in the keyring" if self._had_webhook else "https://")
        self.url.setEchoMode(QLineEdit.EchoMode.Password)
        self.url.setAccessibleName("Webhook URL")
        self.test_button = button("Send a Test", self._send_test)
        self.notices = Notices()
        for part in (self.url, self.test_button):
            part.setEnabled(self._had_webhook)
            self.use_webhook.toggled.connect(part.setEnabled)

        about = "While Cronloupe runs, you are told once of each problem, and once when it ends."
        secret = "Slack, Discord or any URL that takes JSON. It is kept in the system keyring."
        form = form_layout()
        form.setHorizontalSpacing(12)
        form.setFieldGrowthPolicy(form.FieldGrowthPolicy.FieldsStayAtSizeHint)
        for name, field in (
            ("Theme", self.theme),
            ("Show times in", self.times),
            ("Refresh selected sites every", self.selected_pace),
            ("Refresh other sites every", self.background_pace),
            ("Keep history for", self.days),
        ):
            field.setMinimumWidth(150)
            form.addRow(name, field)
        self.lay_out(
            heading("General"),
            form,
            heading("Alerts"),
            Label(about, Tone.MUTED, wrap=True),
            self.notify,
            self.keep_watching,
            self.use_webhook,
            column(
                row(self.url, self.test_button),
                Label(secret, Tone.MUTED, wrap=True),
                margins=(22, 0, 0, 0),
            ),
            self.notices,
            STRETCH,
            self.buttons,
            spacing=10,
        )
        self.setMinimumWidth(540)
        self.theme.setFocus()
        self._jobs.submit(self, lambda _: kept_days(), self._show_days, self.notices.show_error)
        self.save_button = self.add_cancel_and("Save", self._save)
        if not QSystemTrayIcon.isSystemTrayAvailable():
            self.keep_watching.setEnabled(False)
            text = "This desktop has no tray, so notifications appear inside the window."
            self.notices.show_notes([Note(text)])

    def _show_days(self, days: int) -> None:
        self._kept_days = days
        self.days.setValue(days)
        self.days.setEnabled(True)

    def _send_test(self) -> None:
        typed, had_one = self.url.text(), self._had_webhook

        def send(_: object) -> None:
            saved = saved_webhook() if had_one and not typed else None
            (saved or Webhook(typed)).send_test()

        def done(_: object) -> None:
            self.notices.show_notes([Note("The webhook accepted the test.", Tone.GOOD)])

        self.notices.show_notes([Note("Sending…", Tone.MUTED)])
        self._jobs.submit(self, send, done, self.notices.show_error)

    def _save(self) -> None:
        typed, is_wanted, had_one = self.url.text(), self.use_webhook.isChecked(), self._had_webhook
        days = str(self.days.value()) if self.days.value() != self._kept_days else ""

        def store(_: object) -> None:
            if is_wanted and (typed or not had_one):
                Webhook(typed).save()
            elif had_one and not is_wanted:
                forget_webhook()
            if days:
                keep_days(days)

        def done(_: object) -> None:
            alert_settings.choose(
                notify=self.notify.isChecked(),
                keep_watching=self.keep_watching.isChecked(),
                has_webhook=is_wanted,
            )
            theme.choose(Appearance(self.theme.currentText()))
            clock.choose(TimeDisplay(self.times.currentText()))
            self._workspace.choose_pace(
                self.selected_pace.value(), self.background_pace.value() * 60
            )
            self.accept()

        self._jobs.submit(self, store, done, self.notices.show_error)
