"""What a site stores stays plain text wherever the window shows or copies it."""

import csv
import json
import re
import time

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction, QTextDocument
from PySide6.QtGui import Qt as GuiQt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QLabel,
    QPlainTextEdit,
    QSystemTrayIcon,
    QTextEdit,
    QWidget,
)

from cronloupe_gui.health.tray import Tray
from cronloupe_gui.kit.dialogs import Question
from cronloupe_gui.shell.run_results import RunResults
from cronloupe_gui.shell.write_form import WriteForm
from tests.core.operations.queue.tables import Queue

MARKUP = "<b>bold</b>"
CONTROLS = "\x1b[2J\u202e\t\n"
NAME = f"=1+1{MARKUP}"


def hostile(word):
    return f"=1+1{MARKUP}{CONTROLS}{word}"


def rendered(text):
    """As Qt shows a text whose format it guesses."""
    if not GuiQt.mightBeRichText(text):
        return text
    document = QTextDocument()
    document.setHtml(text)
    return document.toPlainText()


def cells(model, parent):
    for row in range(model.rowCount(parent)):
        is_table = hasattr(model, "columns") or model.inherits("QTreeModel")
        for column in range(model.columnCount(parent) if is_table else 1):
            index = model.index(row, column, parent)
            yield index.data() or ""
            yield rendered(index.data(Qt.ItemDataRole.ToolTipRole) or "")
        if model.inherits("QTreeModel"):
            yield from cells(model, model.index(row, 0, parent))


def texts(window):
    for widget in (window, *window.findChildren(QWidget)):
        if not widget.isVisible():
            continue
        yield from (widget.windowTitle(), rendered(widget.toolTip()))
        if isinstance(widget, QLabel):
            is_plain = widget.textFormat() == Qt.TextFormat.PlainText
            yield widget.text() if is_plain else rendered(widget.text())
        elif isinstance(widget, QTextEdit | QPlainTextEdit):
            yield widget.toPlainText()
        elif isinstance(widget, QAbstractItemView) and not widget.inherits("QHeaderView"):
            yield from cells(widget.model(), widget.rootIndex())
    for action in window.findChildren(QAction):
        yield action.text()


def check(found, word):
    """Wherever the text shows, its tags are still there, and its control characters are spelled."""
    found = [text.replace("\u200b", "") for text in found]
    assert any(re.search(rf"bold</b>\S*{word}", text) for text in found), f"{word} is not shown"
    for text in found:
        assert text.count("bold") == text.count("<b>bold"), text
        assert not re.search(r"[\x00-\x09\x0b-\x1f\u202e]", text), text


def test_markup_control_characters_and_formulas_stay_text(app, make_wordpress, monkeypatch):
    plugin = """
        $text = fn ($word) => "=1+1<b>bold</b>\\e[2J\\u{202e}\\t\\n$word";
        add_filter('cron_schedules', fn ($all) => $all + [
            $text('schedule') => ['interval' => 7200, 'display' => $text('label')],
        ]);
        add_action($text('hook'), function () use ($text) {
            echo $text('output');
            throw new Exception($text('error'));
        });
    """
    site = make_wordpress(mu_plugin=plugin)
    for delay in (-9000, 600):
        site.schedule(hostile("hook"), [hostile("argument")], delay, hostile("schedule"))
    site.set_option("blogname", hostile("title"))
    site.set_option(hostile("lock") + ".lock", str(int(time.time()) - 90_000))
    Queue(site).add(hostile("action"), args=json.dumps([hostile("argument")]))
    notifications = []
    monkeypatch.setattr(QSystemTrayIcon, "isVisible", lambda _: True)
    monkeypatch.setattr(QSystemTrayIcon, "supportsMessages", lambda: True)
    tray = app.window.findChild(Tray)
    monkeypatch.setattr(tray.icon, "showMessage", lambda *shown: notifications.append(shown))
    app.connect(site, name=NAME, group=NAME, path=str(site.path))

    def look(view, word):
        app.window.open_view(view)
        app.settle()
        table = app.view.table
        app.wait(lambda: table.rows)
        table.reveal(lambda row: any(word in c.text(row) for c in table.spec.columns))
        app.wait(lambda: table.selected)
        table.grid.select([range(at := table.rows.index(table.selected[0]), at + 1)], at)
        app.wait(lambda: "bold" in repr(app.view.inspector.parts))
        check(texts(app.window), word)
        QApplication.clipboard().clear()
        table.copy()
        copied = app.wait(QApplication.clipboard().text)
        titles, values = csv.reader(copied.splitlines(), delimiter="\t")
        assert len(titles) == len(values)
        assert not any(value.startswith(("=", "+", "@")) for value in values)
        check(values, word)

    def read_dialog(action, word, kind=Question):
        app.act(action)
        dialog = app.dialog(kind)
        check(texts(dialog), word)
        dialog.reject()
        app.settle()

    look("Schedules", "label")
    look("Queue", "action")
    read_dialog("Delete Action…", "action")
    look("Locks", "lock")
    read_dialog("Release Lock…", "lock")
    look("All sites", "hook")
    look("Health", "hook")
    canvas = app.window.open_view("Timeline").canvas
    app.wait(lambda: canvas.picture)
    check([canvas.text_at(QPoint(9, canvas.places(canvas.picture).y_of(0) + 9))], "hook")

    look("Events", "argument")
    read_dialog("Edit…", "argument", WriteForm)
    read_dialog("Delete…", "argument")
    read_dialog("Run Now", "error", RunResults)
    look("Events", "argument")
    app.act("Delete…")
    app.answer("Delete")
    app.settle()
    check([app.toast], "hook")
    look("History", "hook")

    _, message, _ = app.wait(lambda: notifications)[0]
    assert "bold" in message
    assert not re.search(r"[<\x1b\u202e]", message)

    site.sql(
        "CREATE TRIGGER refuse BEFORE UPDATE ON wp_options FOR EACH ROW"
        " SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = %s",
        [hostile("refusal")],
    )
    app.window.context.writes.undo()
    check(texts(app.dialog()), "refusal")
