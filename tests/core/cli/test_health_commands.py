import contextlib
import json
import re
import signal
from pathlib import Path

import pytest

from cronloupe_core.store.profiles import ProfileStore
from tests.core.operations.health.cases.queue import STAND_IN
from tests.core.operations.queue.tables import Queue
from tests.lab import wait_until
from tests.lab.https import over_https
from tests.lab.proxy import Proxy
from tests.lab.runners import request_cron
from tests.lab.webhook import WebhookServer

ROWS = Path(__file__).parents[4] / "shared/fixtures/cron-rows"


def check(wp, *words):
    done = wp("check --format=json", *words)
    return done.code, [finding["id"] for finding in json.loads(done.out)]


def test_exit_codes(wordpress, wp, monkeypatch):
    assert check(wp) == (0, [])
    wordpress.schedule("probe_ok", [{"password": "open-sesame"}])
    assert check(wp) == (0, ["secret-arguments"])
    for delay in (600, 1200):
        wordpress.schedule("probe_odd", delay=delay, schedule="daily")
    assert check(wp, "--ignore=secret-arguments") == (1, ["duplicate-events"])
    fields = wp("check --id=duplicate-events --fields=subject,verdict,since --format=csv").out
    assert re.search(r'probe_odd,"?too often"?,"?\d{4}-\d\d-\d\d ', fields)
    wordpress.set_option("cron", "a:1:{")
    assert check(wp) == (2, ["unreadable-row"])
    assert wp("check --webhook").code == 3
    monkeypatch.setenv("CRONLOUPE_DB_PASSWORD", "wrong")
    assert wp("check").code == 3


def test_a_site_that_does_not_load_is_critical_over_https(wordpress, on):
    over_https(wordpress)
    wordpress.add_mu_plugin("missing();")
    assert check(on(wordpress)) == (2, ["site-down"])
    assert on(wordpress)("check --explain").code == 2


def test_check_only_reads_and_sends_no_request(wordpress, wp):
    wordpress.schedule("probe_ok", delay=-900)
    wordpress.configure(DISABLE_WP_CRON=None)
    server = wordpress.serve(fpm=True)
    before = wordpress.sql("CHECKSUM TABLE wp_options, wp_posts")
    assert check(wp, f"--path={wordpress.path}") == (0, ["missed-events"])
    assert wordpress.sql("CHECKSUM TABLE wp_options, wp_posts") == before
    assert server.access_log.read_text() == ""


def test_the_fix_that_is_named_for_one_site_of_a_network_reaches_it(make_wordpress, cli):
    wordpress = make_wordpress(multisite=True)
    for delay in (600, 1200):
        wordpress.schedule("probe_ok", delay=delay, schedule="daily", blog=2)
    folder = f"--path={wordpress.path}"
    advice = cli("check --explain --network", folder).out
    assert cli(re.search("cronloupe-cli (fix .*)", advice)[1], folder).code == 0
    assert len(wordpress.events("probe_ok", blog=2)) == 1


def test_a_fix_that_could_not_run_the_queue_is_no_success(wordpress, wp):
    Queue(wordpress).add_many(3, "pending", -86400)
    wordpress.add_mu_plugin(STAND_IN)
    # Enough for the bridge to start an action, which then crashes.
    wordpress.add_mu_plugin(
        """$GLOBALS['wpdb']->actionscheduler_claims = 'wp_actionscheduler_claims';
        class ActionScheduler {}""",
        "runner",
    )
    done = wp("fix queue-backlog", f"--path={wordpress.path}")
    assert done.code == 1
    assert "Ran 0 of 3 actions" in done.err
    assert "Action 3 " in done.out


def test_the_demo_has_something_to_show(cli):
    assert check(cli, "--demo", "--site=Field") == (0, [])
    assert "missed-posts" in check(cli, "--demo")[1]
    assert "Dry run" in cli("fix stale-locks --demo --dry-run").ok
    assert "Released 2 locks" in cli("fix stale-locks --demo").ok
    assert "no finding" in cli("fix stale-locks --demo").error
    assert "no automatic fix" in cli("fix missed-events --demo").error
    assert "1 post" in cli("fix missed-posts --demo").ok
    assert "auto_updater.lock = " in cli("history show 1 --demo").ok


def test_dedupe(wordpress, wp):
    for hook in ("probe_ok", "probe_odd"):
        first, _ = (wordpress.schedule(hook, [], delay, "hourly") for delay in (100, 200))
    assert "Dry run" in wp("event dedupe --dry-run").ok
    assert wp("event dedupe probe_odd").ok == "Success: Removed 1 duplicate cron event.\n"
    assert [event.timestamp for event in wordpress.events("probe_odd")] == [first]
    wp("event dedupe")
    assert "no duplicate" in wp("event dedupe").ok
    wp("undo")
    assert len(wordpress.events("probe_ok")) == 2


def test_repair(wordpress, wp, cronloupe_home):
    wordpress.schedule("probe_ok", ["old"])
    assert "Nothing to repair" in wp("repair").ok
    wordpress.set_option("cron", damaged := wordpress.option("cron").replace(b'"old"', b'"newer"'))
    assert '+ probe_ok("newer")' in wp("repair --dry-run").ok
    assert wordpress.option("cron") == damaged
    assert "Repaired" in wp("repair").ok
    assert wordpress.events("probe_ok")[0].args == ["newer"]
    assert [file.read_bytes() for file in cronloupe_home.glob("backups/*")] == [damaged]


@pytest.mark.skipif(not ROWS.exists(), reason="The sample rows are not here")
def test_check_finds_what_repair_mends_in_every_sample_row(wordpress, wp):
    for name, about in json.loads((ROWS / "index.json").read_text()).items():
        wordpress.set_option("cron", row := (ROWS / f"{name}.bin").read_bytes())
        is_damaged = any(found.endswith("-row") for found in check(wp)[1])
        assert is_damaged == (about["kind"] != "sound"), name
        assert wp("repair").ok
        assert (wordpress.option("cron") != row) == is_damaged, name
        assert not any(found.endswith("-row") for found in check(wp)[1]), name


def test_the_spawn_test_speaks_as_wp_cron_does(wordpress, wp):
    folder = f"--path={wordpress.path}"
    assert wp("test", folder).error.startswith(
        "Error: The DISABLE_WP_CRON constant is set to true."
    )
    wordpress.configure(DISABLE_WP_CRON=None)
    wordpress.serve()
    assert wp("test", folder).ok == "Success: WP-Cron spawning is working as expected.\n"
    assert "this computer" in wp("test").err
    lines = wp("test --cron-line", folder).ok.splitlines()
    assert [line[:17] for line in lines if not line.startswith("#")] == ["*/5 * * * * curl "]


def test_history(wordpress, wp):
    wordpress.schedule("probe_ok", delay=-30)
    wordpress.schedule("probe_odd", [7], schedule="daily")
    assert wp("history --format=json").json == []
    wp("event schedule added +1hour")
    wordpress.php("wp_unschedule_hook('probe_odd');")
    wordpress.serve()
    request_cron(wordpress)
    rows = {row["kind"]: row for row in wp("history --format=json").json}
    summaries = {kind: row["summary"] for kind, row in rows.items()}
    assert summaries == {"change": "Add added", "observed": "probe_ok", "vanished": "probe_odd"}
    assert int(wp("history --hook=probe_ok --field=late_min").ok) >= 30
    assert "+ added() at" in wp("history show", rows["change"]["id"]).ok
    assert "undo" in wp("history restore", rows["change"]["id"]).error
    assert "Restored 1 event" in wp("history restore", rows["vanished"]["id"]).ok
    assert wordpress.events("probe_odd")[0].args == [7]


def test_history_keep(cli):
    assert "90 days" in cli("history keep").ok
    assert "whole number" in cli("history keep 0").error
    cli("history keep 7")
    assert "7 days" in cli("history keep").ok


@pytest.mark.parametrize("multisite", [False, True])
def test_watch_posts_once_for_each_change(make_wordpress, spawn, closing, monkeypatch, multisite):
    wordpress, webhook = make_wordpress(multisite=multisite), closing(WebhookServer())
    monkeypatch.setenv("CRONLOUPE_WEBHOOK_URL", webhook.url)
    monkeypatch.setenv("CRONLOUPE_DB_PASSWORD", wordpress.password)
    options = ["--watch", "--webhook", "--interval=0.1", *["--network"] * multisite]
    watcher = spawn("check", *options, f"--db={wordpress.db_url}")
    assert watcher.stdout.readline().endswith(": partly checked\n")
    for delay in (600, 1200):
        wordpress.schedule("probe_ok", delay=delay, schedule="daily", blog=1 + multisite)
    wait_until(lambda: webhook.posts)
    wordpress.set_option("cron", wordpress.option("cron", 1 + multisite)[:-9], blog=1 + multisite)
    wait_until(lambda: len(webhook.posts) > 1)
    watcher.send_signal(signal.SIGTERM)
    assert watcher.wait(60) == 0
    assert [post["worse"] for post in webhook.posts] == [False, True]
    assert watcher.stdout.read().count("warning duplicate-events") == 1


def test_watch_posts_an_outage_with_a_damaged_history(
    wordpress, spawn, closing, monkeypatch, cronloupe_home
):
    (cronloupe_home / "history.sqlite").write_bytes(b"Not a database. " * 100)
    webhook, proxy = closing(WebhookServer()), Proxy(wordpress.mariadb.port)
    monkeypatch.setenv("CRONLOUPE_WEBHOOK_URL", webhook.url)
    monkeypatch.setenv("CRONLOUPE_DB_PASSWORD", wordpress.password)
    with contextlib.closing(proxy):
        url = wordpress.db_url.replace(f":{wordpress.mariadb.port}/", f":{proxy.port}/")
        watcher = spawn("check", "--watch", "--webhook", "--interval=0.1", f"--db={url}")
        assert watcher.stdout.readline()
    wait_until(lambda: webhook.posts)
    assert webhook.posts[0]["findings"][0]["id"] == "unreachable"


def test_watch_does_not_repeat_a_refused_login(make_wordpress, spawn, monkeypatch):
    refusing, other = make_wordpress(), make_wordpress()
    for name, wordpress in (("Refusing", refusing), ("Other", other)):
        ProfileStore().save(wordpress.profile(name=name))
    monkeypatch.setenv("CRONLOUPE_DB_PASSWORD", other.password)
    watcher = spawn("check", "--watch", "--interval=0.1", "--all-sites")
    assert (
        "Refusing: critical cannot-check" in watcher.stdout.readline() + watcher.stdout.readline()
    )
    refusing.sql(f"ALTER USER {refusing.user} IDENTIFIED BY %s", [other.password])
    other.schedule("probe_ok", delay=-9000)
    assert "Other: critical" in watcher.stdout.readline()
    other.php("wp_unschedule_hook('probe_ok');")
    assert "Other: partly checked" in watcher.stdout.readline()
