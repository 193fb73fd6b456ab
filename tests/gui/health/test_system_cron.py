import os

from cronloupe_core.model.health.cron_proof import TEST_HOOK
from cronloupe_gui.health.spawn_dialog import SpawnDialog
from cronloupe_gui.kit.theme import Tone
from tests.lab.crontab import StandInCrontab


def test_a_line_is_added_verified_and_removed(app, wordpress, tmp_path, monkeypatch):
    crontab = StandInCrontab(tmp_path / "bin")
    monkeypatch.setenv("PATH", f"{crontab.folder}:{os.environ['PATH']}")
    wordpress.serve()
    app.connect(wordpress, path=str(wordpress.path), is_wordpress_user=True)
    app.window.open_view("Health")
    app.settle()
    app.act("How Cron Starts…")
    dialog = app.dialog(SpawnDialog)

    def note(words):
        return app.wait(lambda: [n for n in dialog.crontab_notes.notes if words in n.text])[0]

    app.press(dialog, "Add to Crontab…")
    assert "wp-cron.php" in app.dialog().lines[0]
    assert not crontab.table.exists()
    app.answer("Add")
    note("Added")
    assert app.toast == ""
    app.press(dialog, "Verify")
    note("Waiting")
    crontab.run_marked_lines()
    assert note("the system cron works").tone is Tone.GOOD
    app.settle()
    assert wordpress.events(TEST_HOOK) == []
    app.press(dialog, "Test Again")
    app.wait(lambda: dialog.result_notes.notes[0].tone is Tone.INFO)

    app.press(dialog, "Remove from Crontab…")
    assert "DISABLE_WP_CRON" in app.dialog().notes[0].text
    app.answer("Remove")
    note("Removed")
    assert crontab.table.read_bytes() == b""

    app.press(dialog, "Verify")
    note("Waiting")
    assert wordpress.events(TEST_HOOK)
    app.press(dialog, "Close")
    app.settle()
    assert wordpress.events(TEST_HOOK) == []
