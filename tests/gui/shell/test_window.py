import sys
import threading

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QApplication, QLabel

from cronloupe_core.base.debug_log import log
from cronloupe_core.base.errors import Refused
from cronloupe_core.writing.operation import Operation
from cronloupe_gui.crash import CrashReporter, crash_report, start_log
from cronloupe_gui.kit.dialogs import Question
from cronloupe_gui.kit.theme import DARK, LIGHT, Appearance, theme
from cronloupe_gui.shell.write import Write
from tests.gui.forms import fill, save


def test_the_first_start_leads_to_the_demo(app):
    app.workspace.load_saved()
    app.wait(app.window.welcome.isVisible)
    app.press(app.window.welcome, "Explore the Demo")
    app.wait(lambda: app.view.title == "All sites" and app.view.table.rows)
    assert not app.window.welcome.isVisible()


def test_the_theme_follows_the_system_until_one_is_chosen(app):
    def system_turns(scheme):
        QApplication.styleHints().colorSchemeChanged.emit(scheme)
        return QApplication.palette().color(QPalette.ColorRole.Base).name()

    add = app.view.actions_by_text["Add Event…"]
    assert system_turns(Qt.ColorScheme.Dark) == DARK.base
    assert add.icon().pixmap(16).toImage().pixelColor(8, 8).lightness() > 200
    assert system_turns(Qt.ColorScheme.Light) == LIGHT.base
    assert add.icon().pixmap(16).toImage().pixelColor(8, 8).lightness() < 60
    theme.choose(Appearance.LIGHT)
    assert system_turns(Qt.ColorScheme.Dark) == LIGHT.base


def test_tab_walks_the_window_in_reading_order(app):
    app.open_demo("Field Notes")
    app.window.header.tabs.setFocus()
    stops = []
    for _ in range(5):
        app.keys("Tab")
        focus = QApplication.focusWidget()
        stops.append(focus.accessibleName() or focus.text().split()[0])
    assert stops == ["Search events", "Add", "All", "Events", "Inspector"]


def test_production_is_marked(app):
    app.open_demo("Harbour Coffee")
    assert app.window.header.environment.text() == "PRODUCTION"
    app.select("Field Notes")
    assert not app.window.header.environment.isVisible()


def test_no_label_can_render_markup(app):
    app.open_demo("Field Notes")
    save(app, fill(app, "Add Event…", hook="<h1>big</h1>"))
    app.act("Delete…")
    app.dialog()
    labels = [label for label in app.window.findChildren(QLabel) if "<h1>" in label.text()]
    assert len(labels) >= 2
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}


class Poke(Operation):
    def __init__(self, act):
        self.act = act

    def perform(self, writer):
        if not writer.is_preview:
            self.act()
        return writer.result("Poke it")


def test_one_failing_site_does_not_stop_the_others(app):
    app.open_demo("Field Notes", "Daily Ledger")
    good, bad = app.workspace.selected
    results = []

    def refuse():
        raise Refused("No.")

    operations = {good: Poke(list), bad: Poke(refuse)}
    app.window.context.writes.start(Write("Poke", "it", operations, done=results.extend))
    app.answer("Poke")
    app.settle()
    assert app.dialog().lines == ["Daily Ledger Failed. No.", "Field Notes Poked it."]
    app.answer("Close")
    assert [session for session, _ in results] == [good]


def test_undo_asks_when_its_site_is_out_of_sight(app):
    app.open_demo("Field Notes")
    save(app, fill(app, "Add Event…", hook="zzz", time="+1 day"))
    app.select("Harbour Coffee")
    app.keys("Ctrl+Z")
    assert app.dialog().title == "Undo “Add zzz” on Field Notes?"
    app.answer("Cancel")
    assert app.window.menus.undo.text() == "Undo Add zzz"


def test_closing_during_a_write_asks(app):
    session, gate = app.open_demo("Field Notes"), threading.Event()
    app.window.context.writes.start(Write("Poke", "it", {session: Poke(gate.wait)}))
    assert not app.window.close()
    app.answer("Cancel")
    gate.set()
    app.settle()
    assert app.window.close()


def test_a_fault_shows_details_without_its_message(app, monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    CrashReporter(app.window).install()
    app.open_demo("Field Notes")
    password = "hunter" + "2"
    app.workspace.store_jobs.submit(app.window, lambda _: int(password))
    dialog = app.wait(lambda: [w for w in QApplication.allWidgets() if isinstance(w, Question)])[0]
    app.press(dialog, "Copy Details")
    assert "ValueError" in QApplication.clipboard().text()
    assert password not in QApplication.clipboard().text()
    app.press(dialog, "Close")
    app.select("Harbour Coffee")
    assert "shop_sync_stock" in app.column("Hook")


def test_a_report_follows_causes():
    error = ValueError("secret")
    error.__cause__ = KeyError("secret")
    report = crash_report(error)
    assert "KeyError" in report
    assert "secret" not in report


def test_help_switches_the_debug_log_on_and_off(app, wordpress, cronloupe_home, monkeypatch):
    monkeypatch.setattr(log, "handlers", [])
    start_log()
    app.window.menus.debug.trigger()
    assert "cronloupe.log" in app.toast
    app.connect(wordpress)
    app.window.menus.debug.trigger()
    written = (cronloupe_home / "cronloupe.log").read_text("utf-8")
    save(app, fill(app, "Add Event…", hook="probe_ok", time="+1 hour"))
    log.handlers[0].close()
    assert "Database login" in written
    assert wordpress.password not in written
    assert (cronloupe_home / "cronloupe.log").read_text("utf-8") == written
