from PySide6.QtCore import Qt

from cronloupe_gui.kit.messages import Note
from cronloupe_gui.shell.preview import PreviewDialog
from tests.lab.companion import install_companion


def test_the_reason_for_a_pause_reaches_another_computer(app, wordpress, cronloupe_home):
    install_companion(wordpress)
    wordpress.schedule("backup", schedule="daily")
    app.connect(wordpress, is_wordpress_user=True)
    app.window.open_view("Events")
    app.settle()
    app.select_rows("Hook", "backup")
    app.act("Pause Event Until Resumed")
    dialog = app.dialog(PreviewDialog)
    dialog.activateWindow()
    dialog.note.setFocus()
    app.wait(dialog.note.hasFocus)
    app.qtbot.keyClicks(dialog.note, "<b>Moving</b> servers")
    app.qtbot.keyClick(dialog.note, Qt.Key.Key_Return)
    app.wait(lambda: app.toast)
    app.settle()

    (cronloupe_home / "history.sqlite").unlink()  # Only the site knows of it now.
    app.refresh()
    app.select_rows("Hook", "backup")
    notes = lambda: [p.text for p in app.view.inspector.parts if isinstance(p, Note)]  # noqa: E731
    app.wait(lambda: any("“<b>Moving</b> servers”" in text for text in notes()))
    app.window.open_view("History")
    app.wait(lambda: any(text.startswith("by ") for text in app.column("Result")))
    assert app.column("What") == ["Pause backup: “<b>Moving</b> servers”"]
