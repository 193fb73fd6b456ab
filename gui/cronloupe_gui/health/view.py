"""The findings of the selected sites, the gravest first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QScrollArea, QStackedWidget

from cronloupe_core.base.text import count
from cronloupe_core.model.health.finding import Finding, Severity
from cronloupe_gui.health.card import Card
from cronloupe_gui.health.fixes import MISSED_POSTS, catch_up_write, fix_label, fix_write
from cronloupe_gui.health.spawn_dialog import SpawnDialog
from cronloupe_gui.kit.dialogs import show_error
from cronloupe_gui.kit.icons import set_icon
from cronloupe_gui.kit.jobs import one_shot
from cronloupe_gui.kit.messages import Empty, Note, Notices, Offer, Placeholder
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import STRETCH, action_button, column, discard, frame, heading, row
from cronloupe_gui.shell.preferences import PreferencesDialog
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.view import View, ViewContext

if TYPE_CHECKING:
    from cronloupe_core.site import Site

_CARDS_A_PAGE = 12  # Qt needs almost half a megabyte for each.
_MOST_NOTES = 6
_CARDS_AT_ONCE = 3  # The rest follow in later turns of the event loop.
# A card stays for as long as all that its buttons depend on does.
_Key = tuple[Session, str, int, Severity, tuple[str, ...], bool]
_OF_LISTED_ACTIONS = ("queue-backlog", "queue-failures")
_WITHOUT_EVENTS = (
    "missing-update-checks",
    "vanished-events",
    "actions-in-posts",
    *_OF_LISTED_ACTIONS,
)


class HealthView(View):
    title = "Health"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self.cards: dict[_Key, Card] = {}
        self._shown_for: Sequence[Session] = ()
        self._most_cards = _CARDS_A_PAGE
        self.placeholder = Placeholder()
        self.notices = Notices(margins=10)
        self._headline = heading("", 1.05)
        self._headline.setWordWrap(False)
        self._list = column(spacing=10)
        self._scroll = QScrollArea()
        self._scroll.setWidget(frame("page", column(self._list, STRETCH, margins=12)))
        self._scroll.setWidgetResizable(True)
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroll.setAccessibleName("Findings")
        self._scroll.verticalScrollBar().valueChanged.connect(self._scrolled)
        self._pages = QStackedWidget()
        self._pages.addWidget(self._scroll)
        self._pages.addWidget(self.placeholder)

        self._tools = row(self._headline, STRETCH, spacing=2, margins=(14, 9, 10, 7))
        self._of_one_site = [
            self._add_action("Test Spawning", "bolt", lambda: self._test(self.sessions[0])),
            self._add_action("System Cron", "clock", lambda: self._test(self.sessions[0], False)),
        ]
        self._add_action(
            "Alerts", "bell", lambda: PreferencesDialog(self, context.workspace).open()
        )
        parts = column(frame("bar", self._tools), self._pages, self.notices, spacing=0)
        parts.setStretchFactor(self._pages, 1)
        self.setLayout(parts)
        self.first_focus = self._scroll
        self._more_cards = one_shot(self, self.show_sessions)

    def _add_action(self, text: str, icon: str, run: Callable[[], object]) -> QAction:
        action = QAction(f"{text}…", self)
        action.setIconText(text)
        action.setIconVisibleInMenu(False)
        set_icon(action, icon)
        action.triggered.connect(lambda: run())
        self._tools.addWidget(action_button(action))
        self.menu_actions.append(action)
        return action

    def show_sessions(self) -> None:
        sessions = self.sessions
        if sessions != self._shown_for:
            self._shown_for, self._most_cards = sessions, _CARDS_A_PAGE
        found = [(s, finding) for s in sessions if s.report for finding in s.report.findings]
        found.sort(key=lambda pair: -pair[1].severity)
        for action in self._of_one_site:
            action.setEnabled(len(sessions) == 1 and sessions[0].snapshot is not None)
        self._show_cards(found[: self._most_cards])
        if not found:
            self.placeholder.show_state(self.waiting_state() or self._calm_state())
        self._pages.setCurrentWidget(self._scroll if found else self.placeholder)
        self.notices.show_notes(list(self._notes(len(found)))[:_MOST_NOTES])
        problems = sum(finding.severity > Severity.NOTICE for _, finding in found)
        totals = ((problems, "problem"), (len(found) - problems, "notice"))
        summary = ", ".join(count(number, noun) for number, noun in totals if number)
        self._headline.setText(summary)
        self.summary_changed.emit(summary)

    def _scrolled(self, position: int) -> None:
        if 0 < position == self._scroll.verticalScrollBar().maximum():
            self._show_more()

    def _show_more(self) -> None:
        if len(self.cards) == self._most_cards:
            self._most_cards += _CARDS_A_PAGE
            self._more_cards.start(0)

    def _calm_state(self) -> Empty:
        checked = [session for session in self.sessions if session.report and not session.error]
        if any(session.refreshing and not session.report for session in self.sessions):
            return Empty("Checking…", busy=True)
        if not checked:
            return Empty("Health is not known", "No check could be made yet.", "unknown")
        if len(checked) < len(self.sessions) or any(
            s.report and s.report.unchecked for s in checked
        ):
            text = "Some checks could not run, so a fault may have gone unseen."
            return Empty("No problems in what was checked", text, "unknown")
        text = f"Checked {sites_named(checked)}: events, locks, scheduled posts and the cron row."
        return Empty("No problems found", text, "ok", Tone.GOOD)

    def _notes(self, findings: int) -> Iterator[Note]:
        if findings > self._most_cards:
            more = Offer("Show More", self._show_more)
            yield Note(f"Showing {self._most_cards} of {findings:,} findings.", Tone.MUTED, (more,))
        if passed := [s for s in self.sessions if s.snapshot and not (s.report or s.refreshing)]:
            yield Note(f"Not checked yet: {sites_named(passed)}.")
        reports = [(session, session.report) for session in self.sessions if session.report]
        unchecked = dict.fromkeys(text for _, report in reports for text in report.unchecked)
        yield from (Note(f"Not checked: {text}", Tone.TEXT) for text in list(unchecked)[:3])
        remarks = dict.fromkeys(text for _, report in reports for text in report.remarks)
        yield from (Note(text, Tone.MUTED) for text in remarks)
        for session, report in reports:
            for finding in report.ignored:
                back = Offer("Stop Ignoring", partial(self._ignore, session, finding.id, False))
                yield Note(
                    f"Ignored on {session.name}: {finding.message}", Tone.TEXT, (back,), session
                )

    def _show_cards(self, found: list[tuple[Session, Finding]]) -> None:
        old, self.cards = self.cards, {}
        seen: Counter[tuple[Session, str]] = Counter()
        is_many = len(self.sessions) > 1
        built = 0
        for session, finding in found:
            seen[session, finding.id] += 1
            fix = fix_label(finding) if session.writable else ""
            links = self._link_names(finding)
            number = seen[session, finding.id]
            key = (session, finding.id, number, finding.severity, (fix, *links), is_many)
            if key not in old and (built := built + 1) > _CARDS_AT_ONCE:
                self._more_cards.start(0)
                continue
            card = old.pop(key, None) or Card(
                finding,
                session.name if is_many else "",
                Offer(fix, partial(self._fix, key)) if fix else None,
                [Offer(name, partial(self._follow, key, name)) for name in links],
            )
            card.show_finding(finding)
            at, self.cards[key] = len(self.cards), card
            if self._list.indexOf(card) != at:
                self._list.insertWidget(at, card)
        for card in old.values():
            self._list.removeWidget(card)
            discard(card)

    def _link_names(self, finding: Finding) -> list[str]:
        applies = {
            "Test Spawning": finding.needs_spawn_test,
            "System Cron": finding.needs_spawn_test,
            "Show Events": finding.hooks and finding.id not in _WITHOUT_EVENTS,
            "Show Actions": finding.hooks and finding.id in _OF_LISTED_ACTIONS,
            "Show Locks": finding.locks and "Locks" in self.context.view_titles,
            "Ignore": True,
        }
        return [name for name, is_shown in applies.items() if is_shown]

    def _fix(self, key: _Key) -> None:
        session, finding = key[0], self.cards[key].finding
        if not finding.fix:
            self._catch_up(session, finding)
            return
        write = fix_write(session, finding.fix)
        if finding.id == MISSED_POSTS:
            # Their new events would wait for a cron that may not be running.
            write = replace(write, done=lambda _: self._catch_up(session, finding))
        self.context.writes.start(write)

    def _catch_up(self, session: Session, finding: Finding) -> None:
        session.run(
            self,
            partial(catch_up_write, session, finding),
            lambda write: self.context.writes.start(write) if write else session.refresh(),
            partial(show_error, self),
        )

    def _follow(self, key: _Key, link: str) -> None:
        session, finding = key[0], self.cards[key].finding
        if link == "Test Spawning":
            self._test(session)
        elif link == "System Cron":
            self._test(session, now=False)
        elif link == "Ignore":
            self._ignore(session, finding.id, True)
        elif link == "Show Actions":
            queue = self.context.open_view("Queue")
            queue.reveal(lambda of, hook: of is session and hook == finding.hooks[0])
        elif link == "Show Locks":
            locks = self.context.open_view("Locks")
            locks.reveal(lambda of, lock: of is session and lock.name in finding.locks)
        else:
            events, hooks = self.context.open_view("Events"), set(finding.hooks)
            events.reveal(lambda of, event: of is session and event.hook in hooks)

    def _test(self, session: Session, now: bool = True) -> None:
        SpawnDialog(self, session, self.context.writes, test_now=now).open()

    def _ignore(self, session: Session, finding_id: str, ignored: bool) -> None:
        def save(site: Site, _: object) -> None:
            site.history().ignore_finding(finding_id, ignored)

        session.run(self, save, lambda _: session.refresh(again=True), partial(show_error, self))
