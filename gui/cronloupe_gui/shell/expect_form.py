"""Marks one job, on one site or many, as one that must succeed regularly."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import count, printable
from cronloupe_core.model.companion.expectations import (
    expectations_of,
    intervals_of,
    proposed_grace,
    suggestions,
)
from cronloupe_core.model.companion.site_alerts import parse_emails, site_alerts_of, url_host
from cronloupe_core.operations.reporting.expectations import ExpectJob, StopExpecting
from cronloupe_core.operations.reporting.site_options import can_report
from cronloupe_gui.kit.dialogs import Role
from cronloupe_gui.kit.inputs import line_edit, narrow_choice_box
from cronloupe_gui.kit.settings import recall, remember
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import Label, button, column
from cronloupe_gui.shell.companion_dialog import CompanionDialog
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.view import ViewContext
from cronloupe_gui.shell.write import Write
from cronloupe_gui.shell.write_form import WriteForm

LAST_EMAIL = "alerts/email"


def with_reporting_sites(
    parent: QWidget,
    context: ViewContext,
    sessions: Sequence[Session],
    then: Callable[[list[Session]], object],
) -> None:
    """Goes on with those that can watch their own jobs. If there is none, offers the companion."""
    if able := [session for session in sessions if _can_report(session)]:
        then(able)
        return
    why = "A site needs the current companion to watch its jobs and send alerts by itself."
    again = partial(with_reporting_sites, parent, context, sessions, then)
    CompanionDialog(parent, context.writes, sessions, why, again).open()


def _can_report(session: Session) -> bool:
    return session.writable and bool(session.snapshot and can_report(session.snapshot.companion))


def open_expect_form(
    parent: QWidget, context: ViewContext, sessions: Sequence[Session], hook: str = ""
) -> None:
    """Without a hook, the form suggests jobs."""
    with_reporting_sites(
        parent, context, sessions, lambda able: ExpectForm(parent, context, able, hook).open()
    )


class ExpectForm(WriteForm):
    def __init__(
        self, parent: QWidget, context: ViewContext, sessions: list[Session], hook: str
    ) -> None:
        about = f"Expect a job on {sites_named(sessions)} to succeed"
        super().__init__(parent, context.writes, "Expect a Job", about, "Expect")
        self._chosen, self._given = sessions, hook
        able = [each for each in context.workspace.sessions if _can_report(each)]
        self._snapshots = {s: s.snapshot for s in (*sessions, *able) if s.snapshot}
        self._expected = {s: expectations_of(each) for s, each in self._snapshots.items()}
        self._intervals = {s: intervals_of(each) for s, each in self._snapshots.items()}
        self._alerts = {s: site_alerts_of(each.settings) for s, each in self._snapshots.items()}

        self.job = narrow_choice_box()
        for name, remark in ({hook: ""} if hook else self._jobs()).items():
            self.job.addItem(printable(name) + f"  ({remark})" * bool(remark), name)
        self.everywhere = QCheckBox()
        self.every, self.grace = line_edit("Such as 24 hours"), line_edit("As proposed")
        self.email = line_edit("you@example.com")
        self.ping = line_edit("")
        self.ping.setEchoMode(QLineEdit.EchoMode.Password)
        self.drop_ping = QCheckBox("Remove the ping URL")
        self._alerting = Label(tone=Tone.MUTED, wrap=True)
        self._proposal = ""
        late = Label("How late it may be before that counts as a miss.", Tone.MUTED, wrap=True)
        self.add_line("Job", self.job, column(self.job, self.everywhere))
        self.add_line("Must succeed every", self.every)
        self.add_line("Grace time", self.grace, column(self.grace, late))
        self.add_line("Email alerts to", self.email, column(self.email, self._alerting))
        self.add_line("Ping URL", self.ping, column(self.ping, self.drop_ping))
        self.stop = self.add_button(button("Stop Expecting", self._stop), Role.ResetRole)
        self.job.currentIndexChanged.connect(self._show_job)
        self.everywhere.toggled.connect(self._show_sites)
        self._show_job()
        if not self.every.text():
            self.every.setFocus()

    def _jobs(self) -> dict[str, str]:
        """Returns a remark for each hook: suggested jobs come first, then the expected ones."""
        jobs = {
            each.hook: f"suggested: {each.why.lower()}"
            for session in self._chosen
            for each in suggestions(self._snapshots[session])
        }
        jobs |= {hook: "expected" for session in self._chosen for hook in self._expected[session]}
        others = sorted({hook for session in self._chosen for hook in self._intervals[session]})
        return jobs | {hook: "" for hook in others[:500] if hook not in jobs}

    @property
    def _hook(self) -> str:
        return self.job.currentData() or ""

    def _sites(self, is_everywhere: bool) -> list[Session]:
        hook = self._hook
        having = [s for s in self._snapshots if hook in (*self._intervals[s], *self._expected[s])]
        own = [each for each in self._chosen if self._given or each in having]
        return list(dict.fromkeys(own + having * is_everywhere))

    def _show_job(self) -> None:
        sites, hook = self._sites(False), self._hook
        others = len(self._sites(True)) - len(sites)
        self.everywhere.setText(f"Also on {count(others, 'other site')} with this job")
        self.everywhere.setVisible(others > 0)
        self.save_button.setEnabled(bool(sites))
        old = next((self._expected[s][hook] for s in sites if hook in self._expected[s]), None)
        every = (
            old.every if old else max((self._intervals[s].get(hook, 0) for s in sites), default=0)
        )
        graces = (proposed_grace(every or 86400, self._snapshots[s]) for s in sites)
        self.every.setText(_exactly(every) if every else "")
        self.grace.setText(_exactly(old.grace if old else max(graces, default=0)))
        # An untouched proposal is worked out for each site, whose schedules may differ.
        self._proposal = "" if old else f"{self.every.text()}|{self.grace.text()}"
        self.stop.setVisible(old is not None)
        self._show_sites()

    def _show_sites(self) -> None:
        sites = self._sites(self.everywhere.isChecked())
        silent = [session for session in sites if not self._alerts[session].is_on]
        self.email.setEnabled(bool(silent))
        self.email.setText((self.email.text() or recall(LAST_EMAIL)) if silent else "")
        self.email.setPlaceholderText("you@example.com" if silent else "Alerts are on already")
        self._alerting.setText(
            "The site itself writes to you, also while Cronloupe is closed."
            if silent
            else "Change where they go in the Site menu."
        )
        is_one = len(sites) == 1
        host = url_host(self._alerts[sites[0]].pings.get(self._hook, "")) if is_one else ""
        hint = f"Set, at {host}" if host else "Optional: from Healthchecks, Cronitor or the like"
        self.ping.setEnabled(is_one)
        self.ping.setPlaceholderText(hint if is_one else "Each site needs a URL of its own")
        self.drop_ping.setVisible(bool(host))

    def save(self) -> None:
        sites = self._sites(self.everywhere.isChecked())
        ping = "" if self.drop_ping.isChecked() else self.ping.text().strip() or None
        is_proposal = self._proposal == f"{self.every.text()}|{self.grace.text()}"
        try:
            every, grace = (
                None if is_proposal or not text.strip() else parse_duration(text, bare_unit=3600)
                for text in (self.every.text(), self.grace.text())
            )
            emails = parse_emails(self.email.text())
            expectation = ExpectJob(
                self._hook, every, grace, ping if len(sites) == 1 else None, emails
            )
        except InvalidInput as error:
            self.fail(error)
            return
        if emails:
            remember(LAST_EMAIL, ", ".join(emails))
        self.start(Write("Expect", printable(self._hook), dict.fromkeys(sites, expectation)))

    def _stop(self) -> None:
        sites = [
            s for s in self._sites(self.everywhere.isChecked()) if self._hook in self._expected[s]
        ]
        operations = dict.fromkeys(sites, StopExpecting(self._hook))
        self.start(Write("Stop Expecting", printable(self._hook), operations))


def _exactly(seconds: int) -> str:
    """`duration` rounds, and names months and years, which no field takes."""
    units = ((86400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))
    size, unit = next(each for each in units if seconds % each[0] == 0)
    return f"{seconds // size} {unit}" + "s" * (seconds != size)
