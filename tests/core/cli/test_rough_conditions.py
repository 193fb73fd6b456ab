"""A bare server, a full disk, overlapping crontab lines and odd text."""

import subprocess
import sys

import keyring
import keyring.backends.fail
import pytest

from cronloupe_core.php.values import encode
from cronloupe_core.site import Site
from tests.core.model.cron.rows import FUTURE, VERSION, key, one_off
from tests.lab.runners import run_lockless


def test_without_a_keyring_a_saved_folder_gives_its_own_password(wordpress, cli, cronloupe_home):
    keyring.set_keyring(keyring.backends.fail.Keyring())
    done = cli(f"site add Blog --path={wordpress.path}")
    assert (done.code, done.err) == (0, "")
    assert cli("--site=Blog event schedule probe_ok +1day").ok
    assert len(wordpress.events("probe_ok")) == 1
    assert not any(wordpress.password.encode() in f.read_bytes() for f in cronloupe_home.iterdir())

    wordpress.configure(DB_USER="someone_else")
    assert "No password was given" in cli("--site=Blog event list").error


def test_due_events_that_another_runner_took_are_no_failure(wordpress, cli, monkeypatch):
    wordpress.schedule("probe_ok", [1], delay=-5)
    wordpress.schedule("probe_ok", [2], delay=-5, schedule="hourly")
    preview = Site.preview
    monkeypatch.setattr(Site, "preview", lambda *args: run_lockless(wordpress) or preview(*args))
    done = cli(f"event run --due-now --path={wordpress.path}")
    assert (done.ok, done.err) == ("Success: Executed a total of 0 cron events.\n", "")
    assert len(wordpress.fired()) == 2


@pytest.mark.posix
@pytest.mark.parametrize("words", ["event schedule mine", "repair"])
def test_a_full_disk_changes_nothing(wordpress, wp, words):
    if words == "repair":
        wordpress.set_option("cron", wordpress.option("cron")[:-40])
    before = wordpress.option("cron")
    command = [sys.executable, "-m", "cronloupe_core.cli", f"--db={wordpress.db_url}"]
    limited = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", *command, *words.split()]
    done = subprocess.run(limited, capture_output=True, text=True, check=False)
    assert (done.returncode, "Free some disk space" in done.stderr) == (1, True)
    assert (wordpress.option("cron"), wordpress.option("_transient_doing_cron")) == (before, None)


def test_advice_comes_with_the_options_that_follow_it(wordpress, wp):
    with wordpress.mariadb.connect():
        assert "?wordpress-user=yes" in wp("event schedule mine +1day").err
    wordpress.set_option("litespeed.conf.object", "1")
    assert "--object-cache=none" in wp("event delete mine").error


def test_a_misplaced_url_is_repeated_without_its_password(cli):
    message = cli("event list mysql://me:s3@cret@db.example.com/shop").error
    assert "mysql://me:***@db.example.com/shop" in message


def test_an_export_steers_no_terminal_and_loses_nothing_in_a_pipe(wordpress, wp, monkeypatch):
    wordpress.set_option("cron", encode({FUTURE: {"a\x1b[2J": one_off([])}} | VERSION))
    assert "a\x1b[2J" in wp("event export --format=csv").ok
    monkeypatch.setattr("cronloupe_core.cli.commands.event_files.is_terminal", lambda _: True)
    assert "a\\x1b[2J" in wp("event export --format=csv").ok


def test_odd_events_survive_an_export(make_wordpress, cli, monkeypatch, tmp_path):
    wordpress, file = make_wordpress(charset="latin1"), tmp_path / "events.json"
    site = f"--db={wordpress.db_url}?charset=latin1"
    monkeypatch.setenv("CRONLOUPE_DB_PASSWORD", wordpress.password)
    entry = {key([]): {"schedule": "daily", "args": [], "interval": -5}}
    wordpress.set_option("cron", encode({FUTURE: {"caf\udce9": entry}} | VERSION))
    assert "as JSON" in cli("event export", site, f"--file={tmp_path}/events.csv").error
    assert cli("event export", site, f"--file={file}").ok
    wordpress.set_option("cron", encode(VERSION))
    assert cli("event import", site, file).ok
    assert wordpress.php('return wp_next_scheduled("caf\\xe9");') == FUTURE
