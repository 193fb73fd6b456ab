"""Where the selected sites send their own alerts."""

from collections.abc import Sequence

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import relative
from cronloupe_core.model.companion.site_alerts import CHANNELS, parse_emails, site_alerts_of
from cronloupe_core.operations.reporting.alerts import COPIED, SendTest, SetAlerts
from cronloupe_gui.kit.dialogs import Role
from cronloupe_gui.kit.inputs import line_edit
from cronloupe_gui.kit.messages import Note
from cronloupe_gui.kit.settings import recall, remember
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import Label, button, column
from cronloupe_gui.shell.expect_form import LAST_EMAIL
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.write import SiteResults, Write
from cronloupe_gui.shell.write_form import WriteForm
from cronloupe_gui.shell.writes import Writes

_OFFERS = {
    "email": "Write to these addresses",
    "webhook": "Post to Slack, Discord or any URL that takes JSON",
    "heartbeat": "Request this URL while cron works, so that a service notices silence",
}
_ABOUT = (
    "The site tells you when an expected job fails or misses its deadline, when any job has failed "
    "three times in a row, and when each recovers, also while Cronloupe is closed."
)


class SiteAlertsForm(WriteForm):
    def __init__(self, parent: QWidget, writes: Writes, sessions: Sequence[Session]) -> None:
        super().__init__(parent, writes, "Alerts", f"Alerts from {sites_named(sessions)}", "Save")
        self._sessions = sessions
        stored = [site_alerts_of(each.snapshot.settings) for each in sessions if each.snapshot]
        own = [alerts for alerts in stored if not alerts.is_copied]
        self.uses = {channel: QCheckBox(text) for channel, text in _OFFERS.items()}
        self.fields = {channel: line_edit("https://") for channel in CHANNELS}
        self._is_set = {c: any(c in each.destinations for each in own) for c in CHANNELS}
        for channel, field in self.fields.items():
            use, parts = self.uses[channel], column(self.uses[channel], field, spacing=0)
            places = {each.destinations.get(channel, "") for each in own}
            place = min(places) if len(places) == 1 else ""
            if self._is_set[channel]:
                field.setPlaceholderText(f"Set, at {place}" if place else "As each site has it")
            if channel != "email":
                field.setEchoMode(QLineEdit.EchoMode.Password)
            elif place or not self._is_set[channel]:
                field.setPlaceholderText("you@example.com")
                field.setText(place or recall(LAST_EMAIL))
            if place and len(own) == 1 and (last := own[0].last_delivery(channel)):
                when = relative(last.time - sessions[0].now())
                tone = Tone.BAD if last.state in ("failed", "retrying") else Tone.MUTED
                parts.addWidget(Label(f"Last one, {when}: {last.outcome}", tone, wrap=True))
            for part in (use, field):  # A result that appears below must not squeeze them.
                part.setFixedHeight(self._line_height)
            use.setChecked(self._is_set[channel])
            use.toggled.connect(field.setEnabled)
            field.setEnabled(use.isChecked())
            self.add_line(channel.capitalize(), field, parts)
        if len(sessions) > 1:  # A heartbeat that several sites share would hide one's silence.
            self.fields["heartbeat"].setReadOnly(True)
            self.fields["heartbeat"].setPlaceholderText("Each site needs a URL of its own")
            self.uses["heartbeat"].setEnabled(self._is_set["heartbeat"])
        self.add_button(button("Save and Send a Test", self._send_test), Role.ResetRole)
        about = Label(_ABOUT if len(own) == len(stored) else COPIED, Tone.MUTED, wrap=True)
        about.setFixedHeight(about.heightForWidth(self.minimumWidth() - 60))
        self._lines.insertRow(0, about)

    def save(self) -> None:
        if change := self._change():
            self.start(Write("Save", "the alerts", dict.fromkeys(self._sessions, change)))

    def _send_test(self) -> None:
        def done(results: SiteResults) -> None:
            self.notices.show_notes(
                [Note(f"{s.name}: {r.report}", Tone.GOOD) for s, r in results[:5]]
            )

        if change := self._change():
            operations = dict.fromkeys(self._sessions, SendTest(change))
            self.start(Write("Send", "a test alert", operations, done=done), keep_open=True)

    def _change(self) -> SetAlerts | None:
        try:
            email, webhook, heartbeat = map(self._wanted, CHANNELS)
            change = SetAlerts(None if email is None else parse_emails(email), webhook, heartbeat)
        except InvalidInput as error:
            self.fail(error)
            return None
        if email:
            remember(LAST_EMAIL, email)
        return change

    def _wanted(self, channel: str) -> str | None:
        """Returns None for a channel that stays as it is."""
        if not self.uses[channel].isChecked():
            return ""
        if not ((typed := self.fields[channel].text().strip()) or self._is_set[channel]):
            raise InvalidInput(f"Enter an address for the {channel}, or untick it.")
        return typed or None
