"""The problems of the selected sites, the gravest first, and what can be done about each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from cronloupe_core.base.text import count
from cronloupe_core.model.cron.pause import PauseEvents
from cronloupe_core.model.health.finding import EditFix, Finding, Severity, short
from cronloupe_core.model.health.verdict import Verdict
from cronloupe_gui.health.fixes import MISSED_POSTS, catch_up_write, fix_label, fix_write
from cronloupe_gui.health.spawn_dialog import SpawnDialog
from cronloupe_gui.health.table import (
    IGNORED,
    OPEN,
    SPEC,
    UNCHECKED,
    ProblemRow,
    problem_parts,
    problem_rows,
)
from cronloupe_gui.kit.dialogs import show_error
from cronloupe_gui.kit.inspector import Buttons, Part
from cronloupe_gui.kit.messages import Empty, Offer
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.expect_form import open_expect_form
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.table_view import TableView, ViewAction
from cronloupe_gui.shell.until_form import UntilForm, pause_form
from cronloupe_gui.shell.view import ViewContext

if TYPE_CHECKING:
    from cronloupe_core.operations.reporting.snoozes import Snoozes
    from cronloupe_core.site import Site

_HOW_CRON_STARTS = "How Cron Starts…"
_IT_ENDS = "the problem ends"


class HealthView(TableView[ProblemRow]):
    title = "Health"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context, SPEC)
        self._links: list[tuple[str, Callable[[ProblemRow], object]]] = []
        fix = ViewAction("Fix…", self._fix, "", ["Return", "Enter"], _one(_can_fix), default=True)
        self.add_action(fix)
        self._add_link("Show the Failed Run", self._show_run, _has_failed_run)
        self._add_link("Show Events", self._show_events, _has_events)
        self._add_link("Show Actions", self._show_actions, _has_actions)
        self._add_link("Show Locks", self._show_locks, lambda row: row.finding.locks)
        self._add_link("Expect…", self._expect, _is_job)
        self._add_link(
            "Snooze Its Alerts for a While…", self._ask_snooze, lambda row: row.state == OPEN
        )
        ignore = partial(self._snooze, is_ignore=True)
        self._add_link("Ignore This Problem for Good", ignore, lambda row: row.state == OPEN)
        self._add_link("Stop Ignoring", self._lift, lambda row: row.state == IGNORED)
        self.add_separator()
        self.add_action(
            ViewAction(_HOW_CRON_STARTS, self._show_starts, "bolt", (), self._has_one_site, False)
        )
        self.table.arranged.connect(self._keep_one_selected)

    def show_rows(self) -> None:
        rows = [row for s in self.sessions if s.snapshot for row in problem_rows(s)]
        self.table.set_rows(rows, self._calm_state())

    def summary(self) -> str:
        found = [row.finding for row in self.table.all_rows if row.state == OPEN]
        problems = sum(finding.severity > Severity.NOTICE for finding in found)
        totals = ((problems, "problem"), (len(found) - problems, "notice"))
        return ", ".join(count(number, noun) for number, noun in totals if number)

    def describe(self, row: ProblemRow) -> Sequence[Part]:
        texts = [text for text, applies in self._links if applies(row)]
        if row.finding.needs_spawn_test:
            texts.insert(0, _HOW_CRON_STARTS)
        links = [Offer(text, partial(self._trigger, text)) for text in texts]
        if (resort := row.finding.last_resort) and row.session.writable:
            links.append(Offer(f"{resort.label.title()}…", self._take_last_resort))
        fix = Offer(fix_label(row.finding), partial(self._trigger, "Fix…"))
        return list(problem_parts(row, Buttons(fix if _can_fix(row) else None, links)))

    def _add_link(
        self,
        text: str,
        run: Callable[[ProblemRow], object],
        applies: Callable[[ProblemRow], object],
    ) -> None:
        """An action on one problem, which the inspector offers too."""
        self._links.append((text, applies))
        self.add_action(
            ViewAction(text, lambda rows: run(rows[0]), "", (), _one(applies), False, rare=True)
        )

    def _trigger(self, text: str) -> None:
        self.actions_by_text[text].trigger()

    def _keep_one_selected(self) -> None:
        """A line says too little by itself, so the inspector always shows one in full."""
        if self.table.rows and not self.table.selected:
            at = max(self.table.grid.currentIndex().row(), 0)
            self.table.grid.select([range(at, at + 1)], at)

    def _calm_state(self) -> Empty:
        checked = [s.report for s in self.sessions if s.report and not s.error]
        if any(session.refreshing and not session.report for session in self.sessions):
            return Empty("Checking…", busy=True)
        if not checked:
            return Empty("Health is not known", "No check could be made yet.", "unknown")
        if len(checked) < len(self.sessions) or not all(report.is_healthy for report in checked):
            text = "Some checks could not run, so a fault may have gone unseen."
            show = Offer("Show What Was Not Checked", partial(self.table.chips.choose, UNCHECKED))
            return Empty("No problems in what was checked", text, "unknown", offers=(show,))
        text = (
            f"Checked {sites_named(self.sessions)}: jobs, locks, scheduled posts and the cron row."
        )
        return Empty("No problems found", text, "ok", Tone.GOOD)

    def _fix(self, rows: list[ProblemRow]) -> None:
        session, finding, _ = rows[0]
        if not finding.fix:
            self._catch_up(session, finding)
            return
        write = fix_write(session, finding.fix)
        if finding.id == MISSED_POSTS:
            # Their new events would wait for a cron that may not be running.
            write = replace(write, done=lambda _: self._catch_up(session, finding))
        self.context.writes.start(write)

    def _take_last_resort(self) -> None:
        for session, finding, _ in self.table.selected[:1]:
            edit = finding.last_resort.edit if isinstance(finding.last_resort, EditFix) else None
            if isinstance(edit, PauseEvents):
                pause_form(self, self.context.writes, {session: list(edit.events)}).open()
            elif finding.last_resort:
                self.context.writes.start(fix_write(session, finding.last_resort))

    def _catch_up(self, session: Session, finding: Finding) -> None:
        session.run(
            self,
            partial(catch_up_write, session, finding),
            lambda write: self.context.writes.start(write) if write else session.refresh(),
            partial(show_error, self),
        )

    def _show_events(self, row: ProblemRow) -> None:
        events, hooks = self.context.open_view("Events"), set(row.finding.hooks)
        events.reveal(lambda of, event: of is row.session and event.hook in hooks)

    def _show_run(self, row: ProblemRow) -> None:
        history = self.context.open_view("History")
        history.reveal(lambda of, hook: of is row.session and hook == row.finding.subject)

    def _show_actions(self, row: ProblemRow) -> None:
        queue = self.context.open_view("Queue")
        queue.reveal(lambda of, hook: of is row.session and hook == row.finding.hooks[0])

    def _show_locks(self, row: ProblemRow) -> None:
        locks = self.context.open_view("Locks")
        locks.reveal(lambda of, lock: of is row.session and lock.name in row.finding.locks)

    def _has_one_site(self, rows: list[ProblemRow]) -> bool:
        return len(rows) == 1 or (len(self.sessions) == 1 and bool(self.sessions[0].snapshot))

    def _show_starts(self, rows: list[ProblemRow]) -> None:
        session = rows[0].session if rows else self.sessions[0]
        SpawnDialog(self, session, self.context.writes).open()

    def _expect(self, row: ProblemRow) -> None:
        open_expect_form(self, self.context, [row.session], row.finding.subject)

    def _ask_snooze(self, row: ProblemRow) -> None:
        def snooze(form: UntilForm, times: dict[Session, int]) -> None:
            form.accept()
            self._snooze(row, times[row.session])

        about = "Only the badge and alerts of this one problem stop. No job is stopped."
        what, writes = f"the problem of {short(row.finding.subject)}", self.context.writes
        UntilForm(self, writes, "Snooze", what, about, [row.session], snooze, [_IT_ENDS]).open()

    def _snooze(self, row: ProblemRow, until: int = 0, is_ignore: bool = False) -> None:
        def done(_: object) -> None:
            text = f"{'Ignored' if is_ignore else 'Snoozed'}: {row.finding.message}"
            self.context.toast.say(text, Offer("Undo", partial(self._lift, row)))

        self._change_snoozes(row, lambda each: each.add([row.finding], until, is_ignore), done)

    def _lift(self, row: ProblemRow) -> None:
        is_whole_cause = row.state == IGNORED and not row.finding.snooze
        causes = [row.finding.id] * is_whole_cause
        self._change_snoozes(row, lambda each: each.lift([row.finding.identity], causes))

    def _change_snoozes(
        self,
        row: ProblemRow,
        change: Callable[[Snoozes], object],
        done: Callable[[object], object] = lambda _: None,
    ) -> None:
        def save(site: Site, _: object) -> None:
            change(site.snoozes(site.snapshot(database_only=True)))

        row.session.run(self, save, done, partial(show_error, self))
        row.session.refresh(again=True)


def _one(applies: Callable[[ProblemRow], object]) -> Callable[[list[ProblemRow]], bool]:
    return lambda rows: len(rows) == 1 and bool(applies(rows[0]))


def _can_fix(row: ProblemRow) -> bool:
    return row.session.writable and bool(fix_label(row.finding))


def _is_job(row: ProblemRow) -> bool:
    return row.session.writable and row.finding.hooks == (row.finding.subject,)


def _has_actions(row: ProblemRow) -> bool:
    return bool(row.finding.hooks) and row.finding.id.startswith("queue-")


def _has_events(row: ProblemRow) -> bool:
    hooks, events = set(row.finding.hooks), row.session.snapshot and row.session.snapshot.events
    return not _has_actions(row) and any(event.hook in hooks for event in events or ())


def _has_failed_run(row: ProblemRow) -> bool:
    record = row.session.snapshot and row.session.snapshot.recent_runs
    runs = record.by_hook.get(row.finding.subject, ()) if record else ()
    return row.finding.verdict is Verdict.FAILING and not all(run.has_succeeded for run in runs)
