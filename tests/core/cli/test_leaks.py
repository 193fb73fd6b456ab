"""No secret reaches a stored file, a finding or the debug log."""

import logging
import sqlite3
import time
from contextlib import closing

import pytest

from cronloupe_core.store.profiles import ProfileStore
from tests.core.operations.queue.tables import Queue

SECRETS = ("Key4Zq7Lm2", "Url4Xw5Rt4", "Own4Bn6Vc3")
MESSAGE = f"GET https://ann:{SECRETS[1]}@api.test/?api_key={SECRETS[0]} refused"
LEAKY_JOB = f"""
add_action('probe_leak', function ($login) {{
    trigger_error("Trying {{$login['password']}} again", E_USER_WARNING);
    throw new RuntimeException('{MESSAGE} ' . $login['password']);
}});
"""


def leaked(*texts, secrets=SECRETS):
    return [secret for secret in secrets if secret in str(texts)]


def in_history(home, *statements):
    with closing(sqlite3.connect(home / "history.sqlite")) as file, file:
        return [file.execute(statement).fetchall() for statement in statements][-1]


@pytest.fixture
def leaky(wordpress):
    wordpress.add_mu_plugin(LEAKY_JOB)
    wordpress.schedule("probe_leak", [{"password": SECRETS[2]}], delay=-5)
    return f"--path={wordpress.path}"


def test_a_jobs_error_is_masked_wherever_it_goes(wp, wordpress, leaky, cronloupe_home):
    run, check = wp("event run probe_leak", leaky), wp("check --explain")
    assert "Trying **** again" in run.err
    assert "https://ann:****@api.test/?api_key=**** refused ****" in check.out
    assert not leaked(run, check, (cronloupe_home / "history.sqlite").read_bytes())

    wordpress.schedule("probe_leak", [{"password": SECRETS[2]}])
    # As it used to be stored.
    in_history(cronloupe_home, f"UPDATE runs SET detail = '{MESSAGE} {SECRETS[2]}'")
    check = wp("check --explain")
    assert "api_key=**** refused" in check.out
    assert not leaked(check, wp("history --format=json"))


def test_an_error_while_wordpress_loads_is_masked(wp, wordpress):
    wordpress.add_mu_plugin(f"throw new RuntimeException('{MESSAGE}');")
    check = wp("check --explain", f"--path={wordpress.path}")
    assert "api_key=****" in check.out + check.err
    assert not leaked(check)


def test_an_actions_log_is_masked(wp, wordpress):
    Queue(wordpress).fill()
    args = f'{{"token":"{SECRETS[2]}"}}'
    wordpress.sql("UPDATE wp_actionscheduler_actions SET extended_args = %s", [args])
    wordpress.sql("UPDATE wp_actionscheduler_logs SET message = %s", [f"{MESSAGE} {SECRETS[2]}"])
    assert wp("action log 4 --field=message").ok == (
        "GET https://ann:****@api.test/?api_key=**** refused ****\n"
    )


def test_the_crontab_line_prunes_history(wp, wordpress, cronloupe_home):
    line = ("event run --due-now --quiet", f"--path={wordpress.path}")
    wordpress.schedule("probe_ok", delay=-5)
    assert wp(*line).code == 0
    long_ago = time.time() - 91 * 86400
    in_history(
        cronloupe_home,
        f"UPDATE runs SET time = {long_ago}",
        "UPDATE notes SET value = value - 1 WHERE name = 'pruned'",
    )
    wordpress.schedule("probe_odd", delay=-5)
    assert wp(*line).code == 0
    assert in_history(cronloupe_home, "SELECT hook FROM runs") == [(b"probe_odd",)]

    in_history(cronloupe_home, f"UPDATE runs SET time = {long_ago}")
    assert wp(*line).code == 0  # With nothing due.
    assert in_history(cronloupe_home, "SELECT hook FROM runs") == []


@pytest.mark.parametrize("flag", ["--debug", "--debug=bootstrap"])
def test_the_debug_log_tells_the_steps_and_no_values(wp, wordpress, leaky, flag):
    added = wp("event schedule probe_ok +1hour", "--0=PlainArgument", flag)
    log = added.err + wp("event run probe_leak", leaky, flag).err
    assert "Debug" not in added.ok
    for step in (
        "Database login as",
        "SQL SELECT",
        "SQL UPDATE",
        "Bridge run: ended",
        "Command php: status 0",
    ):
        assert step in log
    assert not leaked(log, secrets=(*SECRETS, wordpress.password, "PlainArgument"))


def test_the_debug_log_names_a_request_without_its_login_or_query(wordpress, cli, monkeypatch):
    server = wordpress.serve(fpm=True, basic_auth=("ann", SECRETS[0]))
    wordpress.schedule("probe_ok")
    ProfileStore().save(wordpress.profile(http_user="ann", url=server.url, is_wordpress_user=True))
    monkeypatch.setenv("CRONLOUPE_DB_PASSWORD", wordpress.password)
    monkeypatch.setenv("CRONLOUPE_HTTP_PASSWORD", SECRETS[0])
    run = cli("event run probe_ok --site=Lab --debug")
    assert "Executed" in run.ok
    assert f"HTTP GET {server.url}/wp-cron.php: done" in run.err
    assert not leaked(run, secrets=(SECRETS[0], "doing_wp_cron"))


def test_nothing_is_logged_unasked(wp, caplog):
    wp("event list --debug")
    caplog.clear()
    caplog.set_level(logging.DEBUG)
    assert wp("event list").err == ""
    assert not [record for record in caplog.records if record.name == "cronloupe"]
