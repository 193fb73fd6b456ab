"""Drives the real window as a user would."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication

from cronloupe_core.fleet.demo import demo_profiles
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.secrets import save_secrets
from cronloupe_gui.kit.dialogs import Question


class Driver:
    def __init__(self, qtbot, window):
        self.qtbot = qtbot
        self.window = window
        self.workspace = window.workspace

    @property
    def view(self):
        return self.window.view

    @property
    def toast(self):
        toast = self.window.context.toast
        return toast.label.text() if toast.isVisible() else ""

    @property
    def notes(self):
        return " ".join(note.text for note in self.window.notices.notes)

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)
        return condition()

    def open_demo(self, *names):
        self.workspace.load_demo()
        self.wait(lambda: self.workspace.sessions)
        return self.select(*names)

    def open_samples(self, *names):
        """Opens only these sites of the demo, since reading the others would take half the test."""
        self.workspace.set_profiles([each for each in demo_profiles() if each.name in names])
        return self.select(*names)

    def connect(self, wordpress, **fields):
        """Save a profile for a lab site, with its passwords, and select it."""
        profile = ProfileStore().save(wordpress.profile(**fields))
        save_secrets(profile, wordpress.secret_values)
        self.workspace.load_saved()
        self.wait(lambda: self.workspace.find(profile.id))
        return self.select(profile.id)

    def select(self, *names):
        self.workspace.select([self.workspace.find(name) for name in names])
        self.settle()
        return self.workspace.selected[0]

    def refresh(self):
        for session in self.view.sessions:
            session.refresh(again=True)
        self.settle()

    def settle(self):
        """Until no write or refresh is under way and the view in front shows the latest."""

        def quiet():
            busy = any(session.refreshing for session in self.view.sessions)
            busy = busy or self.workspace.is_starting or self.workspace.networks.reading
            return not busy and not self.window.context.writes.busy

        def shown():
            table = getattr(self.view, "table", None)
            return quiet() and not self.window.has_news and (table is None or table.settled)

        self.wait(shown)

    def column(self, title):
        table = self.view.table
        column = next(each for each in table.spec.columns if each.title == title)
        return [str(column.cell(row)) for row in table.rows]

    def select_rows(self, title, *texts):
        found = [at for at, text in enumerate(self.column(title)) if text in texts]
        assert found, f"No {texts} in {self.column(title)[:30]}"
        self.view.table.grid.select([range(at, at + 1) for at in found], found[0])

    def problems(self):
        """The causes of the problems that Health lists."""
        self.settle()
        return [row.finding.id for row in self.view.table.rows]

    def open_problem(self, cause):
        """Selects it in Health, and waits until the inspector shows it."""
        self.wait(lambda: cause in [row.finding.id for row in self.view.table.rows])
        at = self.problems().index(cause)
        self.view.table.grid.select([range(at, at + 1)], at)
        self.wait(lambda: not self.view._describing.pending)
        return self.view.table.rows[at].finding

    def act(self, text):
        action = next(each for each in self.view.menu_actions if each.text() == text)
        assert action.isEnabled(), f"{text} is disabled"
        action.trigger()

    def site_menu(self, text):
        menu = self.window.menus.site
        menu.aboutToShow.emit()
        action = next(each for each in menu.actions() if each.text() == text)
        assert action.isEnabled(), f"{text} is disabled"
        action.trigger()

    def keys(self, sequence):
        """Through the window's shortcuts, to whatever has the focus."""
        self.window.activateWindow()
        self.wait(self.window.isActiveWindow)
        self.qtbot.keySequence(QApplication.focusWidget() or self.window, sequence)

    def strike(self, widget, *sequences):
        """Keys to whatever has the focus in that window."""
        for sequence in sequences:
            widget.activateWindow()
            self.wait(widget.isActiveWindow)
            QTest.keySequence(widget.windowHandle(), sequence)

    def confirm(self, verb):
        """By keyboard. The focus starts on Cancel."""
        question = self.dialog()
        assert question.focusWidget().text() == "Cancel"
        for _ in range(5):
            self.strike(question, "Tab")
            if getattr(question.focusWidget(), "text", str)() == verb:
                self.strike(question, "Return")
                return question
        raise AssertionError(f"Tab does not reach {verb}")

    def dialog(self, kind=Question):
        return self.wait(lambda: [d for d in self.window.findChildren(kind) if d.isVisible()])[-1]

    def press(self, widget, text):
        def shown():
            buttons = widget.findChildren(QAbstractButton)
            return [each for each in buttons if each.text() == text and each.isVisible()]

        button = (shown() or self.wait(shown))[0]
        assert button.isEnabled(), f"{text} is disabled"
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)

    def answer(self, text):
        self.press(self.dialog(), text)
