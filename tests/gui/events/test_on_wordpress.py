"""The window against a real WordPress, which is asked after each step."""

import pytest

from cronloupe_core.base.profile import NO_CACHE, Environment
from cronloupe_core.model.result import ItemState, WriteOptions
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_gui.kit.inspector import Code, Prose
from cronloupe_gui.kit.messages import Activity
from cronloupe_gui.shell.run_results import RunResults
from tests.core.schedulers import test_cavalcade
from tests.gui.forms import fill, form_error, save

FAR = 2_000_000_000  # 2033-05-18 03:33:20 UTC


def test_add_edit_run_delete_and_undo(app, wordpress):
    wordpress.php("update_option('timezone_string', 'Asia/Tokyo');")
    wordpress.serve()
    app.connect(wordpress, object_cache=NO_CACHE)

    form = fill(app, "Add Event…", hook="probe_ok", time="2033-05-18 12:33:20", args='[5, "5"]')
    save(app, form)
    (event,) = wordpress.events("probe_ok")
    assert (event.timestamp, event.args, event.schedule) == (FAR, [5, "5"], None)
    assert [event.hook for _, event in app.view.table.selected] == ["probe_ok"]

    save(app, fill(app, "Edit…", schedule="(daily)"))
    (event,) = wordpress.events("probe_ok")
    assert (event.timestamp, event.args, event.schedule) == (FAR, [5, "5"], "daily")

    wordpress.schedule("probe_odd", [], delay=-60)
    app.act("Run Now")
    question = app.dialog()
    assert any(line.startswith("Also due probe_odd") for line in question.lines)
    assert wordpress.fired() == []
    app.answer("Run")
    results = app.dialog(RunResults)
    assert [run.state for _, run in results.rows] == [ItemState.RAN]
    assert [run.args for run in wordpress.fired("probe_ok")] == [[5, "5"]]
    assert wordpress.events("probe_ok") == [event]
    app.press(results, "Close")
    app.settle()

    app.act("Delete…")
    app.answer("Delete")
    app.settle()
    assert wordpress.events("probe_ok") == []
    assert "probe_ok" not in app.column("Hook")

    app.keys("Ctrl+Z")
    app.settle()
    assert wordpress.events("probe_ok") == [event]
    assert "probe_ok" in app.column("Hook")


def test_bridge_shows_callbacks_output_and_failures(app, wordpress):
    wordpress.schedule("probe_print", ["<b>hello</b>"])
    wordpress.schedule("probe_throw", [])
    app.connect(wordpress, path=str(wordpress.path))
    app.select_rows("Hook", "probe_print")
    parts = app.view.inspector
    callbacks = app.wait(
        lambda: [p for p in parts.parts if isinstance(p, Prose) and p.heading == "Callbacks"]
    )
    assert ".php:" in callbacks[0].text

    app.select_rows("Hook", "probe_print", "probe_throw")
    app.act("Run Now")
    app.answer("Run")
    results = app.dialog(RunResults)
    states = {run.event.hook: run.state for _, run in results.rows}
    assert states == {"probe_print": ItemState.RAN, "probe_throw": ItemState.FAILED}
    assert app.wait(lambda: results.table.selected)[0][1].event.hook == "probe_throw"
    results.table.reveal(lambda row: row[1].event.hook == "probe_print")
    app.wait(lambda: Code("Output", "<b>hello</b>") in results.inspector.parts)


def test_arguments_that_json_cannot_express_survive(app, wordpress):
    wordpress.php(f"wp_schedule_single_event({FAR}, 'probe_ok', [new DateTimeZone('UTC'), 1.0]);")
    (before,) = wordpress.events("probe_ok")
    app.connect(wordpress, object_cache=NO_CACHE)
    app.select_rows("Hook", "probe_ok")
    form = fill(app, "Edit…", time="2033-05-19 03:33:20")
    assert not form.args.isEnabled()
    save(app, form)
    save(app, fill(app, "Duplicate…", hook="probe_copy"))
    for hook in ("probe_ok", "probe_copy"):
        (after,) = wordpress.events(hook)
        assert (after.timestamp, after.key) == (FAR + 86400, before.key)


def test_arguments_that_json_cannot_express_can_be_replaced(app, wordpress):
    wordpress.php(f"wp_schedule_single_event({FAR}, 'probe_ok', [new DateTimeZone('UTC')]);")
    app.connect(wordpress, object_cache=NO_CACHE)
    app.select_rows("Hook", "probe_ok")
    form = fill(app, "Edit…")
    app.press(form, "Replace the Arguments")
    assert form.args.toPlainText() == ""
    app.qtbot.keyClicks(form.args, "[7]")
    save(app, form)
    assert [event.args for event in wordpress.events("probe_ok")] == [[7]]


@pytest.mark.parametrize(
    ("field", "text", "cause"),
    [("time", "31 February", "31 February"), ("args", "[1,", "JSON"), ("hook", " ", "empty")],
)
def test_bad_input_is_named_and_nothing_is_written(app, wordpress, field, text, cause):
    app.connect(wordpress, object_cache=NO_CACHE)
    before = wordpress.option("cron")
    form = fill(app, "Add Event…", **{"hook": "probe_ok", field: text})
    form.save_button.click()
    app.wait(form.save_button.isEnabled)
    assert cause in form.hints[field].toPlainText()
    assert form.isVisible()
    assert wordpress.option("cron") == before


def test_a_lost_connection_keeps_the_form_and_the_rows(app, make_wordpress, make_mariadb):
    server = make_mariadb()
    wordpress = make_wordpress(mariadb=server)
    wordpress.schedule("probe_odd", [])
    app.connect(wordpress, object_cache=NO_CACHE)
    form = fill(app, "Add Event…", hook="probe_ok", time="+1 day", args="[1]")
    server.stop()
    assert str(server.port) in form_error(app, form)
    assert (form.hook.text(), form.args.toPlainText()) == ("probe_ok", "[1]")
    app.refresh()
    assert "what you see is from before" in app.notes
    assert "probe_odd" in app.column("Hook")

    server.start()
    save(app, form)
    assert [event.args for event in wordpress.events("probe_ok")] == [[1]]
    assert app.notes == ""


def test_a_wrong_password_is_named(app, wordpress):
    wordpress.secret_values.update(dict.fromkeys(wordpress.secret_values, "wrong"))
    app.workspace.secrets_for = lambda _: wordpress.secrets
    app.connect(wordpress)
    assert "password" in app.view.table.placeholder.state.text


def test_production_asks_first_and_cancel_keeps_the_form(app, wordpress):
    app.connect(wordpress, name="Shop", object_cache=NO_CACHE, environment=Environment.PRODUCTION)
    form = fill(app, "Add Event…", hook="probe_ok", time="+1 day")
    form.save_button.click()
    assert app.dialog().title == "Add probe_ok on Shop?"
    app.qtbot.keySequence(app.dialog(), "Return")
    app.settle()
    assert form.isVisible()
    assert wordpress.events("probe_ok") == []


def test_read_only_disables_every_write(app, wordpress):
    wordpress.schedule("probe_ok", [])
    app.connect(wordpress, read_only=True)
    app.select_rows("Hook", "probe_ok")
    enabled = {action.text() for action in app.view.menu_actions if action.isEnabled()}
    assert not enabled & {
        "Add Event…",
        "Run Now",
        "Edit…",
        "Pause Event Until Resumed",
        "Delete…",
        "Duplicate…",
    }


def test_ruling_out_an_object_cache_is_saved(app, wordpress):
    wordpress.sql(f"DELETE FROM {wordpress.prefix}options WHERE option_name LIKE '%%transient%%'")
    session = app.connect(wordpress, object_cache="")
    form = fill(app, "Add Event…", hook="probe_ok", time="+1 day")
    form.save_button.click()
    app.answer("This Site Has No Object Cache")
    app.settle()
    assert len(wordpress.events("probe_ok")) == 1
    assert ProfileStore().find(session.profile.name).object_cache == NO_CACHE
    assert "probe_ok" in app.column("Hook")


def test_waiting_for_the_lock_can_be_cancelled(app, wordpress, running_cron):
    app.connect(wordpress, object_cache=NO_CACHE)
    form = fill(app, "Add Event…", hook="probe_ok", time="+1 day")
    form.save_button.click()
    activity = app.dialog(Activity)
    app.wait(lambda: "Waiting" in activity.label.text())
    app.press(activity, "Cancel")
    app.settle()
    assert form.isVisible()
    assert form.save_button.isEnabled()
    assert wordpress.events("probe_ok") == []


def test_an_edit_made_anyway_is_watched_and_applied_again(app, wordpress, running_cron):
    app.window.context.writes.options = WriteOptions(wait=0.3)
    app.connect(wordpress, object_cache=NO_CACHE)
    old_row = wordpress.option("cron")
    fill(app, "Add Event…", hook="probe_ok", time="+1 day").save_button.click()
    app.answer("Apply Anyway")
    app.settle()
    assert len(wordpress.events("probe_ok")) == 1
    assert (app.toast, app.notes) == ("Saved: added probe_ok.", "")

    wordpress.set_option("cron", old_row)
    wordpress.schedule("theirs")
    wordpress.set_option("_transient_doing_cron", None)
    running_cron.close()
    app.refresh()
    app.wait(lambda: "It was applied again" in app.notes)
    assert len(wordpress.events("probe_ok")) == 1


def test_an_edit_that_a_person_took_back_is_applied_again_only_when_asked(app, wordpress):
    app.connect(wordpress, object_cache=NO_CACHE)
    fill(app, "Add Event…", hook="probe_ok", time="+1 day").save_button.click()
    app.wait(lambda: app.toast)
    app.settle()
    wordpress.php("wp_unschedule_hook('probe_ok');")
    app.refresh()
    app.wait(lambda: app.notes)
    assert "a person or a plugin put the old state back" in app.notes
    assert wordpress.events("probe_ok") == []
    app.press(app.window.notices, "Apply Again")
    app.settle()
    assert (len(wordpress.events("probe_ok")), app.notes) == (1, "")


def test_an_unreadable_row_is_not_an_empty_list(app, wordpress):
    wordpress.schedule("probe_ok", [])
    wordpress.set_option("cron", wordpress.option("cron").replace(b"probe_ok", b"probe_longer"))
    app.connect(wordpress)
    state = app.view.table.placeholder.state
    assert "cannot be read" in state.title
    assert "byte" in state.text
    assert not app.view.actions_by_text["Add Event…"].isEnabled()


def test_a_damaged_entry_is_flagged_and_can_be_deleted(app, wordpress):
    wordpress.schedule("probe_ok", ["aaa"])
    wordpress.set_option("cron", wordpress.option("cron").replace(b'"aaa"', b'"bbb"'))
    app.connect(wordpress, object_cache=NO_CACHE)
    app.select_rows("Status", "Damaged")
    app.wait(lambda: any("fires on every cron run" in str(p) for p in app.view.inspector.parts))
    app.act("Delete…")
    app.answer("Delete")
    app.settle()
    assert wordpress.events("probe_ok") == []


def test_cavalcades_jobs_are_listed_beside_the_row_until_the_scheduler_is_known(app, wordpress):
    wordpress.sql(test_cavalcade.TABLE)
    test_cavalcade.add_job(wordpress, "waiting_job")
    test_cavalcade.add_job(wordpress, "failed_job", status="failed")
    app.connect(wordpress)
    statuses = dict(zip(app.column("Hook"), app.column("Status"), strict=True))
    assert (statuses["failed_job"], statuses["wp_version_check"]) == ("Failed", "Scheduled")
    assert "Cavalcade or WP-Cron" in app.view.table.notices.notes[0].text
