import threading
import time

import pytest

from cronloupe_core.model.locks.kind import LockKind
from cronloupe_core.operations.locks import hold as holding
from cronloupe_core.store.lock_patterns import load_catalogue, save_patterns
from cronloupe_gui.locks.holds import HoldDialog
from cronloupe_gui.locks.patterns import PatternsDialog
from tests.core.model.locks.samples import plant, token_lock

JOB = "shop_cron_lock_orders"


def open_locks(app, wordpress, **profile):
    app.connect(wordpress, **profile)
    app.window.open_view("Locks")
    app.settle()


def test_a_held_lock_is_force_released_and_put_back(app, wordpress):
    take = """require_once ABSPATH . 'wp-admin/includes/class-wp-upgrader.php';
        return WP_Upgrader::create_lock('core_updater', 900);"""
    assert wordpress.php(take)
    open_locks(app, wordpress)
    assert app.column("State") == ["Held"]
    app.select_rows("Name", "core_updater.lock")
    app.act("Release Lock…")
    assert "twice at once" in app.dialog().notes[0].text
    app.answer("Force Release")
    app.settle()
    assert (app.column("Name"), wordpress.option("core_updater.lock")) == ([], None)
    assert "Released core_updater.lock" in app.toast
    app.press(app.window.context.toast, "Undo")
    app.settle()
    assert app.column("State") == ["Held"]
    assert wordpress.php(take) is False


def test_a_lock_that_is_stale_by_age_alone_comes_with_a_warning(app, wordpress):
    wordpress.set_option("_transient_doing_cron", f"{time.time() - 3600:.22f}")
    with wordpress.mariadb.connect():  # Another tenant hides whether its holder is still there.
        open_locks(app, wordpress)
        app.act("Release All Stale…")
        assert "may still be running" in app.dialog().notes[0].text


def test_a_lock_retaken_while_the_question_is_open_stays(app, wordpress):
    now = int(time.time())
    wordpress.set_option(JOB, token_lock(now - 400, now - 100))
    open_locks(app, wordpress)
    app.act("Release All Stale…")
    question = app.dialog()
    wordpress.set_option(JOB, token_lock(now, now + 300, token="new"))
    app.press(question, "Release")
    app.settle()
    assert "taken again" in app.dialog().text
    assert b'"new"' in wordpress.option(JOB)


def test_unknown_locks_are_left_out_of_a_bulk_release(app, wordpress):
    plant(wordpress, {"term_split.lock": "0", "odd_lock": "busy"})
    open_locks(app, wordpress)
    app.select_rows("Name", "term_split.lock", "odd_lock")
    app.act("Release Lock…")
    assert "1 left out" in app.dialog().text
    app.answer("Release")
    app.settle()
    assert app.column("Name") == ["odd_lock"]


def test_a_moving_expiry_shows_as_a_heartbeat(app, wordpress):
    now = int(time.time())
    wordpress.set_option(JOB, token_lock(now, now + 300))
    open_locks(app, wordpress)
    wordpress.set_option(JOB, token_lock(now, now + 330))
    app.refresh()
    assert app.column("State") == ["Heartbeat"]


def test_behind_a_cache_it_does_not_say_no_locks(app, wordpress):
    open_locks(app, wordpress)
    assert app.view.table.placeholder.state.title == "No locks"
    wordpress.set_option("active_plugins", 'a:1:{i:0;s:27:"redis-cache/redis-cache.php";}')
    app.refresh()
    assert app.view.table.placeholder.state.title == "Cannot see every lock"


def test_cron_is_held_and_the_hold_is_watched(app, wordpress):
    open_locks(app, wordpress)
    app.act("Hold Cron or a Job for a While…")
    dialog = app.dialog(HoldDialog)
    dialog.length.setCurrentText("soon")
    app.press(dialog, "Hold")
    assert "not a length of time" in dialog.notices.notes[0].text
    dialog.length.setCurrentText("2 hours")
    app.press(dialog, "Hold")
    app.settle()
    assert app.column("Owner") == ["Cronloupe hold"]
    assert float(wordpress.php("return get_transient('doing_cron');")) > time.time() + 300
    wordpress.set_option("_transient_doing_cron", None)
    app.view.holds.beat()
    app.wait(lambda: "has ended" in app.notes)
    assert not app.view.holds.renewals
    app.press(app.window.notices, "Dismiss")
    app.wait(lambda: not app.notes)


def hold_cron(app, wordpress):
    open_locks(app, wordpress)
    app.act("Hold Cron or a Job for a While…")
    dialog = app.dialog(HoldDialog)
    dialog.length.setCurrentText("4 hours")
    app.press(dialog, "Hold")
    app.settle()
    return app.workspace.selected[0]


def test_a_long_job_does_not_delay_a_renewal(app, wordpress, monkeypatch):
    session, finished = hold_cron(app, wordpress), threading.Event()
    first = wordpress.option("_transient_doing_cron")
    session.run(app.view, lambda *_: finished.wait(60), lambda _: None, lambda _: None)
    try:
        monkeypatch.setattr(holding, "LEASE", 1500)  # Less than half of this is left.
        app.view.holds.beat()
        app.wait(lambda: wordpress.option("_transient_doing_cron") != first)
        assert not session.jobs.idle
    finally:
        finished.set()


def test_a_lapse_stays_in_view(app, wordpress):
    hold = hold_cron(app, wordpress).holds["doing_cron"]
    hold._written_until = time.time() - 1800
    wordpress.set_option("_transient_doing_cron", f"{time.time():.22f}")
    app.view.holds.beat()
    app.wait(lambda: "lapsed at" in app.notes)
    assert app.window.header.hold.text() == "HOLD LAPSED"
    wordpress.set_option("_transient_doing_cron", None)
    app.view.holds.beat()
    app.wait(lambda: "in force again" in app.notes)


def test_the_hold_of_a_removed_site_is_not_renewed(app, wordpress):
    hold_cron(app, wordpress)
    keeper = app.view.holds
    assert keeper.renewals
    app.workspace.set_profiles([wordpress.profile(id="other", name="Other")])
    app.wait(lambda: "the site was removed" in app.toast)
    assert not keeper.renewals


def test_a_pattern_gives_an_unknown_lock_its_state(app, wordpress):
    wordpress.set_option("acme_lock", str(int(time.time()) - 400))
    open_locks(app, wordpress)
    app.select_rows("State", "Unknown")
    app.act("Patterns…")
    dialog = app.dialog(PatternsDialog)
    app.wait(lambda: dialog.pattern.text() == "acme_lock")
    dialog.pattern.setText("*")
    app.press(dialog, "Save")
    assert "at least 4 characters" in dialog.problems.notes[0].text
    dialog.pattern.setText("acme_*")
    dialog.lifetime.setText("5 minutes")
    app.press(dialog, "Save")
    app.wait(lambda: app.column("State") == ["Stale"])

    app.act("Patterns…")
    dialog = app.dialog(PatternsDialog)
    app.wait(lambda: dialog.lifetime.text() == "5 minutes")
    dialog.remove()
    app.press(dialog, "Save")
    app.wait(lambda: app.column("State") == ["Unknown"])
    assert load_catalogue().own == ()


def test_several_sites_get_a_site_column(app):
    app.open_demo("Harbour Coffee")
    grid = app.window.open_view("Locks").table.grid
    app.settle()
    assert grid.isColumnHidden(1)
    app.select(*(session.name for session in app.workspace.sessions))
    assert not grid.isColumnHidden(1)
    assert "Harbour Coffee" in app.column("Site")


@pytest.mark.parametrize("release", ["set", "delete"])
def test_saving_patterns_keeps_free_values_that_the_form_does_not_show(app, release):
    kind = LockKind("acme_*", "Acme", lifetime=60, release=release, free=("no", "idle"))
    save_patterns([kind])
    dialog = PatternsDialog(app.window)
    dialog.open()
    app.wait(lambda: dialog.pattern.text() == "acme_*")
    dialog.owner.setText("Acme Ltd")
    app.press(dialog, "Save")
    app.wait(lambda: load_catalogue().own[0].owner == "Acme Ltd")
    assert load_catalogue().own[0].free == ("no", "idle")
