"""Unticking in a preview, and the one result of a save that worked in part."""

import pytest
from PySide6.QtCore import Qt

from cronloupe_core.base.profile import NO_CACHE
from cronloupe_core.model.queue.action import ActionFilter
from cronloupe_core.model.result import WriteOptions
from cronloupe_core.operations.queue.changes import RetryActions
from cronloupe_gui.kit.dialogs import Question
from cronloupe_gui.shell.run_results import RunResults
from cronloupe_gui.shell.write import Write
from tests.core.operations.queue.tables import Queue
from tests.gui.forms import fill, pick_file

BLOG, SHOP = "Field Notes", "Harbour Coffee"


def untick(app, text):
    dialog = app.dialog()
    item = next(item for line, item in dialog.table.items.items() if text in str(line))
    dialog.table.tree.setCurrentItem(item)
    app.qtbot.keyClick(dialog.table.tree, Qt.Key.Key_Space)
    return dialog


def test_an_unticked_site_is_left_alone(app):
    app.open_samples(BLOG, SHOP)
    app.select_rows("Hook", "wp_scheduled_delete", "wp_version_check")
    app.act("Delete…")
    assert app.dialog().title == "Delete 4 events on 2 sites?"
    assert untick(app, SHOP).title == "Delete 2 events on Field Notes?"
    assert not untick(app, BLOG).go.isEnabled()
    untick(app, BLOG)
    app.confirm("Delete")
    app.settle()
    assert app.toast == "Field Notes: Deleted 2 events."
    left = zip(app.column("Site"), app.column("Hook"), strict=True)
    assert [site for site, hook in left if hook == "wp_version_check"] == [SHOP]


def test_an_unticked_event_stays_although_it_runs_meanwhile(app, wordpress):
    for number in range(3):
        wordpress.schedule("probe_ok", [f"job{number}"], delay=-60, schedule="hourly")
    app.connect(wordpress, object_cache=NO_CACHE)
    app.select_rows("Hook", "probe_ok")
    app.view.table.grid.selectRow(app.column("Hook").index("probe_ok"))
    app.act("Delete All of This Hook…")
    assert untick(app, "job1").title == "Delete 2 events of probe_ok on Lab?"
    wordpress.php(
        "wp_clear_scheduled_hook('probe_ok', ['job1']);"
        "wp_schedule_event(time() + 3540, 'hourly', 'probe_ok', ['job1']);"
    )
    app.answer("Delete")
    app.settle()
    assert [event.args for event in wordpress.events("probe_ok")] == [["job1"]]
    assert app.toast.startswith("Deleted 2 events of probe_ok")
    app.press(app.window.context.toast, "Undo")
    app.settle()
    assert len(wordpress.events("probe_ok")) == 3


def test_an_unticked_event_is_not_run_and_a_due_one_has_no_box(app, wordpress):
    wordpress.serve()
    for name, delay in (("due", -60), ("wanted", 3600), ("spared", 7200)):
        wordpress.schedule("probe_ok", [name], delay=delay)
    app.connect(wordpress, object_cache=NO_CACHE)
    app.select_rows("Hook", "probe_ok")
    app.act("Run Now")
    lines = untick(app, "spared").table.items
    assert [line.key for line in lines if "due" in line.cells[-1]] == [None]
    app.answer("Run")
    app.dialog(RunResults)
    assert sorted(run.args for run in wordpress.fired("probe_ok")) == [["due"], ["wanted"]]


def test_an_unticked_row_is_not_imported(app, tmp_path):
    file = tmp_path / "events.csv"
    file.write_text("hook,time\nzz_wanted,2100000000\nzz_spared,2100000000\n")
    app.open_samples(BLOG)
    app.act("Import Events…")
    pick_file(app, file)
    untick(app, "zz_spared")
    app.answer("Import")
    app.settle()
    assert [hook for hook in app.column("Hook") if hook.startswith("zz_")] == ["zz_wanted"]


def test_an_unticked_lock_is_kept(app, wordpress):
    for name in ("core_updater.lock", "auto_updater.lock"):
        wordpress.set_option(name, "1700000000")
    app.connect(wordpress, object_cache=NO_CACHE)
    app.window.open_view("Locks")
    app.settle()
    app.act("Release All Stale…")
    assert untick(app, "auto_updater").title == "Release 1 lock on Lab?"
    app.answer("Release")
    app.settle()
    assert wordpress.option("core_updater.lock") is None
    assert wordpress.option("auto_updater.lock") == b"1700000000"


@pytest.mark.parametrize("selection", [[1, 8], ActionFilter("failed")])
def test_an_unticked_action_is_not_retried(app, wordpress, selection):
    queue = Queue(wordpress).fill()
    operations = {app.connect(wordpress): RetryActions(selection)}
    app.window.context.writes.start(Write("Retry", "failed actions", operations, ask=True))
    assert untick(app, "action 8").title == "Retry 1 action on Lab?"
    app.answer("Retry")
    app.settle()
    assert (queue.get(1), queue.get(8)) == ("pending", "failed")


def test_a_partial_save_has_one_result_with_its_buttons(
    app, wordpress, make_wordpress, running_cron
):
    calm = make_wordpress()
    app.window.context.writes.options = WriteOptions(wait=0.3)
    app.connect(calm, name="Calm", object_cache=NO_CACHE)
    app.connect(wordpress, name="Busy", object_cache=NO_CACHE)
    app.select("Calm", "Busy")
    form = fill(app, "Add Event…", hook="probe_ok", time="+1 day")
    form.save_button.click()
    app.answer("Add")
    app.settle()
    (result,) = [each for each in app.window.findChildren(Question) if each.isVisible()]
    assert result.title.startswith("Added probe_ok on 1 of 2 sites")
    assert "Nothing was changed" not in " ".join(result.lines)
    assert (app.toast, app.notes, form.notices.notes) == ("", "", [])
    assert {"Wait Longer", "Apply Anyway"} < {each.text() for each in result.buttons.buttons()}

    app.press(result, "Apply Anyway")
    app.settle()
    assert app.toast == "Added 2 events of probe_ok on 2 sites."
    assert [len(site.events("probe_ok")) for site in (calm, wordpress)] == [1, 1]
    assert app.notes == ""
