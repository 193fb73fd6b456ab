import signal
import sys
import time

import pytest

from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.secrets import save_secrets
from tests.core.model.locks.samples import plant, token_lock
from tests.lab import wait_until

posix = pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")


@pytest.fixture
def locks(wordpress):
    now = int(time.time())
    plant(
        wordpress,
        {
            "a_cron_lock_dead": token_lock(now - 900, now - 600),
            "core_updater.lock": str(now),
            "_transient_odd_lock": "\x1b[2J",
        },
    )


def states(wp):
    return {row["name"]: row["state"] for row in wp("lock list --format=json").json}


def test_list(wp, locks):
    assert states(wp) == {
        "a_cron_lock_dead": "stale",
        "core_updater.lock": "held",
        "odd_lock": "unknown",
    }
    assert wp("lock list --state=stale --field=name").ok == "a_cron_lock_dead\n"
    assert "\x1b" not in wp("lock list --fields=name,rows").ok


def test_release(wp, locks):
    assert "Would release a_cron_lock_dead" in wp("lock release --stale --dry-run").ok
    assert "--force" in wp("lock release core_updater.lock").error
    assert "Did you mean" in wp("lock release core_updater").error
    assert "--stale" in wp("lock release").error
    assert len(states(wp)) == 3
    assert "Success: Released 1 lock." in wp("lock release --stale --force").ok
    assert wp("lock release core_updater.lock --force").ok
    assert wp("lock release odd_lock --force").ok
    assert states(wp) == {}
    assert "No stale lock" in wp("lock release --stale").ok
    assert wp("undo").ok
    assert states(wp) == {"odd_lock": "unknown"}


def test_hold(wp):
    assert wp("lock hold a_cron_lock_job --dry-run").ok
    assert states(wp) == {}
    assert "for 2 hours" in wp("lock hold a_cron_lock_job --for=2h").ok
    assert "for 10 minutes" in wp("lock hold doing_cron").ok
    assert states(wp) == {"a_cron_lock_job": "held", "doing_cron": "held"}
    assert "not a length of time" in wp("lock hold doing_cron --for=ever").error


@posix
def test_a_kept_hold_ends_with_its_process(wordpress, spawn, monkeypatch):
    monkeypatch.setenv("CRONLOUPE_DB_PASSWORD", wordpress.password)
    process = spawn("lock", "hold", "doing_cron", "--keep", f"--db={wordpress.db_url}")
    assert "until stopped" in process.stdout.readline()
    assert wordpress.option("_transient_doing_cron")
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 0
    assert wordpress.option("_transient_doing_cron") is None


@posix
def test_the_monitor_keeps_going_and_logs(wordpress, spawn, monkeypatch, tmp_path):
    monkeypatch.setenv("CRONLOUPE_DB_PASSWORD", wordpress.password)
    log = tmp_path / "locks.log"
    process = spawn("lock", "monitor", "--interval=0.1", f"--log={log}", f"--db={wordpress.db_url}")
    for name in ("auto_updater.lock", "term_split.lock"):
        wordpress.set_option(name, "0")
        wait_until(lambda name=name: log.exists() and f"Released {name}" in log.read_text())
        assert wordpress.option(name) is None
        wordpress.mariadb.disconnect(wordpress.user)
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 0


def test_one_round_over_all_sites_goes_past_one_that_fails(cli, wordpress, locks):
    for fields in ({"name": "Broken", "id": "b", "prefix": "no_"}, {}):
        save_secrets(ProfileStore().save(wordpress.profile(**fields)), wordpress.secret_values)
    done = cli("lock monitor --once --all-sites")
    assert (done.code, "Broken: There is no table" in done.err) == (1, True)
    assert "Lab: Released a_cron_lock_dead" in done.out
    assert wordpress.option("core_updater.lock")


def test_the_monitor_covers_a_network(on, make_wordpress):
    network = make_wordpress(multisite=True)
    for blog in (1, 2):
        network.set_option("term_split.lock", "0", blog=blog)
    assert on(network)("lock monitor --once --network").ok.count("Released term_split.lock") == 2
    assert network.option("term_split.lock", blog=2) is None
