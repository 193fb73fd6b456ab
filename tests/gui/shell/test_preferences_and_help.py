import re
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder
from PySide6.QtCore import QUrl

from cronloupe_core.store.retention import kept_days
from cronloupe_gui.kit.clock import TimeDisplay, clock
from cronloupe_gui.kit.theme import DARK, theme
from cronloupe_gui.shell.manual import Manual
from cronloupe_gui.shell.preferences import PreferencesDialog
from cronloupe_gui.shell.workspace import Workspace
from tests.gui.site_forms import menu


def preferences(app):
    app.keys("Ctrl+,")
    dialog = app.dialog(PreferencesDialog)
    app.wait(dialog.days.isEnabled)
    return dialog


def test_preferences_by_keyboard(app):
    app.open_samples("Field Notes")
    dialog = preferences(app)
    app.strike(dialog, "End", "Tab", "Down", "Tab", "9", "Tab", "7", "Tab", "3", "0")
    with app.qtbot.waitSignal(dialog.accepted):
        app.strike(dialog, "Return")
    assert (theme.colours, clock.display, kept_days()) == (DARK, TimeDisplay.UTC, 30)
    assert app.column("Time")[0].endswith(" UTC")
    for workspace in (app.workspace, Workspace(app.window)):
        assert (workspace.selected_seconds, workspace.background_seconds) == (9, 420)

    dialog = preferences(app)
    assert dialog.days.value() == 30
    dialog.days.setValue(1)
    dialog.theme.setCurrentText("Light")
    app.strike(dialog, "Esc")
    assert (theme.colours, kept_days()) == (DARK, 30)


def test_the_shortcuts_are_those_of_the_menus(app):
    app.open_samples("Field Notes")
    app.keys("Ctrl+/")
    wanted = {"Run Now Ctrl+Return", "Refresh Ctrl+R or F5", "Locks Ctrl+4", "Preferences Ctrl+,"}
    assert wanted < set(app.dialog().lines)


def test_the_manual_follows_links_and_is_searched(app):
    menu(app, "Cronloupe Manual")
    manual = app.dialog(Manual)
    assert "<picture" not in manual.page.toPlainText()
    manual.follow(QUrl("docs/events.md#run-now"))
    assert manual.contents.currentItem().text() == "Events and schedules"
    assert manual.page.textCursor().block().text() == "Run now"
    manual.search_box.setText("phpserialize")
    assert manual.page.textCursor().selectedText() == "phpserialize"
    assert manual.contents.isRowHidden(0)


def test_an_installed_copy_has_every_page_of_the_manual(app, tmp_path, monkeypatch):
    root = Path(__file__).parents[3]
    (wheel,) = WheelBuilder(str(root)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path, [n for n in archive.namelist() if "/manual/" in n])
    monkeypatch.setattr("cronloupe_resources.__file__", str(tmp_path / "cronloupe_resources/x.py"))
    menu(app, "Cronloupe Manual")
    manual = app.dialog(Manual)
    assert manual.contents.count() > 15
    for at in range(manual.contents.count()):
        manual.contents.setCurrentRow(at)
        path = manual.page.path
        assert path.is_relative_to(tmp_path)
        for target in re.findall(r"\]\(([\w./-]+\.(?:md|png))", path.read_text("utf-8")):
            assert (path.parent / target).is_file(), (path.name, target)
