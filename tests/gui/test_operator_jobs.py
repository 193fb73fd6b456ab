"""Five jobs that an operator comes for, against real servers and mostly by keyboard."""

import shutil
import time

import pytest

from cronloupe_core.store.profiles import ProfileStore
from cronloupe_gui.shell.run_results import RunResults
from cronloupe_gui.shell.write_form import WriteForm
from cronloupe_gui.sites.import_dialog import ImportDialog
from cronloupe_gui.sites.import_preview import ImportPreview
from cronloupe_gui.sites.profile_dialog import ProfileDialog
from tests.gui.forms import fill
from tests.gui.site_forms import opened
from tests.lab.sshd import Sshd, isolate_ssh

LATE_POST = """
$id = wp_insert_post(
    ['post_status' => 'future', 'post_title' => 'Sale', 'post_date' => '2099-01-01 00:00']
);
$due = gmdate('Y-m-d H:i:s', time() - 7200);
$GLOBALS['wpdb']->update('wp_posts', ['post_date' => $due, 'post_date_gmt' => $due], ['ID' => $id]);
clean_post_cache($id);
wp_clear_scheduled_hook('publish_future_post', [$id]);
if ($input) { wp_schedule_single_event(time() - 7200, 'publish_future_post', [$id]); }
return $id;
"""
IMPORT_JOB = """
add_action('shop_import', function () {
    echo add_option('shop_cron_lock_import', 'mine') ? 'imported' : 'locked';
});
"""


@pytest.fixture
def shop(make_wordpress):
    return make_wordpress(object_cache="redis", mu_plugin=IMPORT_JOB)


@pytest.fixture
def connect(app, shop, closing, monkeypatch, tmp_path):
    """From the first start, with no more than an SSH login."""
    isolate_ssh(monkeypatch, tmp_path)
    sshd = closing(Sshd())
    shutil.copytree(shop.path, sshd.home / "public_html", symlinks=True)

    def connect():
        app.workspace.load_saved()
        app.wait(app.window.welcome.isVisible)
        app.press(app.window.welcome, "Add Sites…")
        dialog = app.dialog(ImportDialog)
        app.qtbot.keyClicks(dialog.focusWidget(), f"{sshd.user}@{sshd.host}:{sshd.port}")
        dialog.ssh["ssh.key_file"].text = str(sshd.key)
        dialog.ssh["folder"].text = str(sshd.home)
        app.strike(dialog, "Ctrl+Return")
        app.confirm("Trust This Server")
        app.strike(app.dialog(ProfileDialog), "Return")
        session = opened(app)
        app.wait(lambda: session.report)
        app.settle()
        return session

    return connect


def find(app, text):
    app.keys("Ctrl+F")
    app.qtbot.keyClicks(app.window.focusWidget(), text)
    app.settle()
    app.keys("Down")


def test_connect_to_a_shop_over_ssh(app, shop, connect):
    connect()
    [profile] = ProfileStore().load()
    assert (profile.name, profile.url, profile.ssh.host) == ("Lab", "", "127.0.0.1")
    assert sorted(app.column("Hook")) == sorted(event.hook for event in shop.events())


@pytest.mark.parametrize("all_have_events", [False, True])
def test_find_out_why_posts_are_not_published(app, shop, connect, all_have_events):
    posts = [shop.php(LATE_POST, has_event) for has_event in (True, all_have_events)]
    connect()
    app.keys("Ctrl+1")
    assert "DISABLE_WP_CRON" in app.open_problem("cron-not-running").advice
    app.open_problem("missed-posts")
    app.press(app.view.inspector, "Publish Now…" if all_have_events else "Schedule Publishing…")
    if not all_have_events:
        app.confirm("Schedule")
    app.confirm("Publish")
    app.strike(app.dialog(RunResults), "Esc")
    app.settle()
    assert shop.php("return array_map('get_post_status', $input);", posts) == ["publish"] * 2
    assert not {*app.problems()} & {"missed-posts", "cron-not-running"}


def test_clear_a_flood_and_undo_it(app, shop, connect):
    shop.flood([("probe_ok", [n]) for n in range(20_000)])
    before = shop.option("cron")
    connect()
    find(app, "probe_ok")
    app.keys("Shift+Del")
    assert app.dialog().title == "Delete 20,000 events of probe_ok on Lab?"
    app.confirm("Delete")
    app.settle()
    assert shop.events("probe_ok") == []
    app.keys("Ctrl+Z")
    app.settle()
    assert len(shop.events("probe_ok")) == 20_000
    assert shop.option("cron") == before


def test_free_a_stuck_import(app, shop, connect):
    shop.schedule("shop_import", schedule="hourly")
    lock = {
        "token": "abc",
        "acquired_at": int(time.time()) - 9000,
        "expires_at": int(time.time()) - 8000,
    }
    shop.php("add_option('shop_cron_lock_import', $input);", lock)
    assert shop.php("ob_start(); do_action('shop_import'); return ob_get_clean();") == "locked"
    connect()
    app.keys("Ctrl+4")
    app.settle()
    app.keys("Down")
    app.keys("Del")
    app.confirm("Release")
    app.settle()
    app.keys("Ctrl+2")
    find(app, "shop_import")
    app.keys("Ctrl+Return")
    [(_, run)] = app.dialog(RunResults).rows
    assert run.output == "imported"


def test_move_a_nightly_job_on_ten_sites(app, make_wordpress):
    sites = [make_wordpress() for _ in range(10)]
    for hours, site in enumerate(sites):
        site.set_option("blogname", f"Client {hours}")
        site.set_option("gmt_offset", str(hours))
        site.schedule("probe_nightly", schedule="daily")
    app.keys("Ctrl+O")
    dialog = app.dialog(ImportDialog)
    urls = (site.db_url.replace("@", f":{site.password}@") for site in sites)
    dialog.text.setPlainText("\n".join(urls))
    app.strike(dialog, "Ctrl+Return")
    app.strike(app.dialog(ImportPreview), "Return")
    names = [f"Client {number}" for number in range(10)]
    app.wait(lambda: [session.name for session in app.workspace.sessions] == names)
    assert [(p.prefix, p.url) for p in ProfileStore().load()] == [("wp_", s.url) for s in sites]

    app.keys("Ctrl+Shift+A")
    app.keys("Ctrl+2")
    app.settle()
    find(app, "nightly")
    app.keys("Ctrl+A")
    app.keys("Return")
    form = app.dialog(WriteForm)
    app.qtbot.keyClicks(form.focusWidget(), "0:30")
    began = time.time()
    app.strike(form, "Return")
    app.confirm("Change")
    app.settle()
    assert app.toast.startswith("Changed 10 events of probe_nightly on 10 sites")
    for hours, site in enumerate(sites):
        [event] = site.events("probe_nightly")
        assert ((event.timestamp + hours * 3600) % 86400, event.schedule) == (1800, "daily")
        assert began - 120 < event.timestamp <= time.time() + 86400


def test_a_form_stays_until_every_site_has_it(app, make_wordpress):
    good, bad = make_wordpress(), make_wordpress()
    app.connect(good, name="Good")
    app.connect(bad, name="Bad")
    app.select("Good", "Bad")
    bad.sql(
        "CREATE TRIGGER refuse BEFORE UPDATE ON wp_options"
        " FOR EACH ROW SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'Not today'"
    )
    form = fill(app, "Add Event…", hook="probe_ok", time="+2 hours", args='["typed"]')
    form.save_button.click()
    app.confirm("Add")
    app.settle()
    assert app.dialog().title.startswith("Added probe_ok on 1 of 2 sites")
    assert app.dialog().lines[0].startswith("Bad Failed.")
    app.answer("Close")
    (saved,) = app.wait(lambda: form.notices.notes)
    assert saved.text.startswith("It is saved on Good.")
    assert (form.isVisible(), form.args.toPlainText()) == (True, '["typed"]')

    bad.sql("DROP TRIGGER refuse")
    with app.qtbot.waitSignal(form.accepted, timeout=60_000):
        form.save_button.click()
    for site in (good, bad):
        assert [event.args for event in site.events("probe_ok")] == [["typed"]]
