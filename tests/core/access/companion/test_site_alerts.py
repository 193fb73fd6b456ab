"""What a site sends by itself. The app only asks for it, and is closed from then on."""

import subprocess
import time

import httpx
import pytest

from cronloupe_core.model.companion.site_alerts import deliveries_in
from cronloupe_core.operations.reporting.alerts import SendTest, SetAlerts
from cronloupe_core.operations.reporting.expectations import ExpectJob
from cronloupe_core.operations.silence import SilenceSite
from cronloupe_core.site import Site
from tests.core.access.companion.watched import (
    ALLOW_LOOPBACK,
    BACKUP,
    CHECK,
    CRASH,
    HOUR,
    MOVE,
)
from tests.lab.companion import cron_command, install_companion, recorded, run_cron
from tests.lab.process import wait_until


def test_a_healthy_site_sends_only_its_heartbeat_and_pings(watched, receiver):
    run_cron(watched.site)
    assert receiver.pings == ["/beat"]
    for body in ("", "exit;"):
        watched.pass_time(HOUR)
        watched.run(body)
    run_cron(watched.site)
    assert receiver.pings == ["/beat", "/beat", CHECK, "/beat", CHECK]
    assert watched.news() == []
    deadline = watched.state["successes"]["backup"] + HOUR + 600
    assert int(watched.site.option("cronloupe_next_check")) == deadline + 1


def test_a_crash(watched, receiver):
    watched.run(CRASH)
    watched.run(CRASH)
    [problem] = watched.news()
    assert "backup (Backup) has failed" in problem
    assert "crashed.\nUncaught Exception: No room at **** in " in problem
    assert (receiver.posts[0]["status"], watched.mails[0]["to"]) == (
        "unhealthy",
        ["ann@example.org"],
    )
    watched.recovers()
    assert [p for p in receiver.pings if p != "/beat"] == [f"{CHECK}/fail"] * 2 + [CHECK] * 2


def test_a_kill(watched):
    watched.run("posix_kill(getmypid(), 9);")
    [problem] = wait_until(lambda: run_cron(watched.site) and watched.news())
    assert "backup (Backup) has failed" in problem
    assert "its process was killed" in problem
    watched.recovers()


def test_a_backup_that_is_killed_and_resumes_is_no_problem(watched, receiver):
    watched.run(
        "wp_schedule_single_event(time() + 300, 'backup_resume'); posix_kill(getmypid(), 9);"
    )
    wait_until(lambda: run_cron(watched.site) and recorded(watched.site)[0]["result"])
    watched.site.php("wp_clear_scheduled_hook('backup_resume');")
    watched.pass_time(HOUR)
    watched.run(hook="backup_resume")
    watched.pass_time(HOUR)
    run_cron(watched.site)
    assert (watched.news(), [ping for ping in receiver.pings if ping != "/beat"]) == ([], [CHECK])


def test_a_job_that_dies_with_every_table_locked(watched):
    tables = "implode(' READ, ', $GLOBALS['wpdb']->get_col('SHOW TABLES'))"
    watched.run(f"$GLOBALS['wpdb']->query('LOCK TABLES ' . {tables} . ' READ'); {CRASH}")
    assert "No room" in watched.news()[0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (f"{MOVE} wp_schedule_event(time() + 36525 * 86400, 'hourly', 'backup');", "It is paused."),
        (MOVE, "It has no event any more"),
        (f"{MOVE} wp_schedule_event(time() + 9999, 'hourly', 'backup');", "is not due until"),
    ],
    ids=["paused", "deleted", "never due"],
)
def test_a_job_that_does_not_come(watched, change, cause):
    watched.run()
    watched.site.php(change)
    watched.pass_time(HOUR)
    run_cron(watched.site)
    assert watched.news() == []
    watched.pass_time(900)
    run_cron(watched.site)
    [problem] = watched.news()
    assert "backup (Backup) has missed its deadline" in problem
    assert cause in problem
    watched.recovers()


def test_a_job_that_a_cron_manager_has_paused(watched, receiver):
    pause = "add_action('backup', fn () => remove_all_actions('backup'), -99999);"
    manager = watched.site.add_mu_plugin(pause)
    watched.pass_time(2 * HOUR)
    watched.run()
    assert ("It is paused." in watched.news()[0], CHECK in receiver.pings) == (True, False)
    manager.unlink()
    watched.recovers()


def test_a_start_that_never_reaches_the_jobs_gives_no_heartbeat_and_is_the_cause(watched, receiver):
    watched.site.php(f"{MOVE} wp_schedule_event(time() - 3600, 'hourly', 'backup');")
    watched.site.add_mu_plugin("<?php /* Plugin Name: Members */ missing();", "members")
    watched.pass_time(2 * HOUR)
    run_cron(watched.site)
    [problem] = watched.news()
    assert "did not get through its jobs. It crashed." in problem
    assert ("(Members)" in problem, receiver.pings) == (True, [])


def test_a_lock_that_keeps_due_jobs_waiting_gives_no_heartbeat(watched, receiver):
    watched.site.schedule("feed", delay=-HOUR)
    watched.site.set_option("_transient_doing_cron", str(time.time() + 9999))
    run_cron(watched.site)
    assert receiver.pings == []


def test_any_other_job_is_reported_after_three_failures_in_a_row(watched, receiver):
    for body in (CRASH, CRASH, "", "wp_die('No');", "wp_die('No');"):
        watched.run(body, "feed")
    assert watched.news() == []
    watched.run("wp_die('No');", "feed")
    assert "feed (Backup) has failed 3 times in a row" in watched.news()[0]
    watched.site.serve()
    (watched.site.path / "api.php").write_text("<?php http_response_code(401);")
    for function in ["wp_remote_head"] * 3 + ["wp_remote_get"] * 3:
        assert watched.news() == []
        watched.run(f"{function}('{watched.site.url}/api.php');", "sync")
    assert "127.0.0.1: HTTP 401" in watched.news()[0]


@pytest.mark.parametrize(
    ("hook", "status", "is_told"),
    [("scan_links", 404, False), ("scan_links", 401, True), ("sync_links", 404, True)],
)
def test_the_site_excuses_dead_links_by_the_rule_of_health(watched, hook, status, is_told):
    site = watched.site
    reply = f"['response' => ['code' => {status}]]"
    site.add_mu_plugin(
        f"add_filter('pre_http_request', fn ($no, $args, $url) => strpos($url, '.test') ? {reply}"
        f" : $no, 10, 3); add_action('{hook}', fn () => wp_remote_get('https://api.test'));"
    )
    for _ in range(3):
        watched.run(hook=hook)
    with Site(site.profile(), site.secrets) as app:
        is_a_problem = any(each.subject == hook for each in app.check(app.snapshot()).problems)
    assert (bool(watched.news()), is_a_problem) == (is_told, is_told)


def test_a_failure_that_comes_and_goes_does_not_flap(watched):
    for body in (CRASH, "", "") * 3:
        watched.run(body)
    assert ["recovered" in text for text in watched.news()] == [False, True, False]
    watched.pass_time(25 * HOUR)
    watched.run()
    assert "recovered" in watched.news()[0]


def test_run_now_on_the_command_line_does_not_end_a_lack_of_memory(watched):
    watched.run(CRASH)
    watched.site.sql(
        "UPDATE wp_cronloupe_runs SET result = 'memory', details = '{\"sapi\":\"fpm-fcgi\"}'"
        " WHERE hook = 'backup'"
    )
    watched.news()
    (watched.site.path / "body").write_text("")
    by_hand = "do_action('cronloupe_job_is_next', 'backup', [], null, null); do_action('backup');"
    watched.site.php(by_hand, before="$_SERVER['HTTP_USER_AGENT'] = 'Cronloupe';")
    assert watched.state["successes"]["backup"]
    watched.recovers()


def test_a_failed_delivery_is_tried_again_in_order(watched, receiver):
    receiver.status = 500
    (no_mail := watched.site.path / "no-mail").touch()
    assert watched.run(CRASH).returncode == 255
    assert watched.run().returncode == 0
    sent = watched.state["messages"][0]["channels"]
    assert (sent["webhook"]["answer"], sent["webhook"]["tries"]) == ("HTTP 500", 2)
    receiver.status = 200
    no_mail.unlink()
    run_cron(watched.site)
    assert watched.news() == []
    watched.pass_time(90)
    run_cron(watched.site)
    run_cron(watched.site)
    assert ["recovered" in text for text in watched.news()] == [False, True]
    assert receiver.pings.count(CHECK) == 1


def test_a_mail_plugin_that_sends_and_then_dies_gets_the_message_twice_at_most(watched):
    watched.site.add_mu_plugin("add_filter('pre_wp_mail', function () { exit; }, 30);")
    watched.run(CRASH)
    for seconds, mails in ((300, 1), (HOUR, 2), (2 * HOUR, 2)):
        watched.pass_time(seconds)
        run_cron(watched.site)
        assert len(watched.mails) == mails
    [mail] = [each for each in deliveries_in(watched.state) if each.channel == "email"]
    assert mail.outcome == "failed (The sending has not finished.)"
    assert len(watched.receiver.posts) == 1


def test_the_daily_cap(watched):
    watched.edit("cronloupe_alerts", lambda alerts: alerts | {"daily_cap": 1, "failures": 1})
    for hook in ("backup", "feed", "sync"):
        watched.run(CRASH, hook)
    first, cap = watched.news()
    assert ("backup" in first, "its limit" in cap) == (True, True)
    watched.pass_time(25 * HOUR)
    run_cron(watched.site)
    assert "feed (Backup) has failed" in watched.news()[0]


def test_a_snooze_holds_until_its_time(watched):
    snooze = {"hook": "backup", "since": int(time.time()), "until": int(time.time()) + HOUR}
    watched.edit("cronloupe_snoozes", lambda _: {"problems": {"key": snooze}})
    watched.run(CRASH)
    assert watched.news() == []
    watched.edit("cronloupe_snoozes", lambda _: {"problems": {"key": snooze | {"until": 5}}})
    run_cron(watched.site)
    assert len(watched.news()) == 1


def test_starts_at_the_same_moment_send_once(watched):
    watched.pass_time(2 * HOUR)
    starts = [subprocess.Popen(cron_command(watched.site)) for _ in range(6)]
    assert [start.wait() for start in starts] == [0] * 6
    assert len(watched.news()) == 1


def test_a_copy_and_a_silenced_site_send_nothing(watched, receiver):
    site = watched.site
    run_cron(site)
    receiver.pings.clear()
    watched.pass_time(2 * HOUR)
    names = ("cronloupe_alerts", "cronloupe_alert_state", "siteurl")
    own = {name: site.option(name) for name in names}
    elsewhere = {"server": "another", "code": "another"}
    copies = [
        lambda: watched.edit(names[0], lambda alerts: alerts | {"place": "another database"}),
        lambda: site.set_option("siteurl", "https://staging.test"),
        lambda: site.configure(WP_ENVIRONMENT_TYPE="staging"),
        lambda: watched.edit(names[1], lambda state: state | {"home": state["home"] | elsewhere}),
    ]
    for make_copy in copies:
        make_copy()
        watched.run(CRASH)
        assert (watched.state["is_copy"], site.option("cronloupe_next_check")) == (True, None)
        site.configure(WP_ENVIRONMENT_TYPE=None)
        for name, value in own.items():
            site.set_option(name, value)
    watched.ask(SilenceSite())
    run_cron(site)
    assert (receiver.posts, receiver.pings, watched.mails) == ([], [], [])

    # A new release folder alone makes no copy.
    site.set_option("cronloupe_silence", None)
    watched.edit(names[1], lambda state: state | {"home": state["home"] | {"code": "older"}})
    run_cron(site)
    assert len(watched.news()) == 1


def test_the_site_knows_its_home_once_its_alerts_are_on_and_through_later_changes(
    watched, receiver
):
    watched.site.set_option("cronloupe_alerts", None)
    watched.site.serve()
    watched.ask(SetAlerts(webhook=receiver.url))
    wait_until(lambda: "home" in watched.state)
    watched.pass_time(5)
    watched.ask(ExpectJob("backup", HOUR, 600, receiver.url + CHECK))
    watched.site.configure(WP_ENVIRONMENT_TYPE="staging")
    watched.run(CRASH)
    assert (watched.state["is_copy"], receiver.posts, receiver.pings) == (True, [], [])

    watched.ask(SetAlerts(webhook=f"{receiver.url}/staging"))
    wait_until(lambda: not watched.state["is_copy"])
    assert watched.state["home"]["environment"] == "staging"


def test_a_test_and_an_address_that_wordpress_refuses(watched, receiver):
    watched.site.serve()
    watched.site.schedule("feed", delay=-5)
    assert "Webhook to 127.0.0.1: delivered (HTTP 200)" in watched.ask(SendTest()).report
    assert (len(watched.news()), receiver.pings) == (1, ["/beat"])
    assert watched.site.events("feed")
    run_cron(watched.site)
    assert watched.news() == []
    watched.site.add_mu_plugin(BACKUP, "backup")
    watched.run(CRASH)
    assert "only public addresses" in watched.state["messages"][-1]["channels"]["webhook"]["answer"]
    assert "private-hook" not in str(watched.state)


def test_one_site_of_a_network_reports_for_itself(make_wordpress, receiver):
    site = install_companion(make_wordpress(multisite=True))
    site.configure(WP_ACCESSIBLE_HOSTS="127.0.0.1")
    site.add_mu_plugin(ALLOW_LOOPBACK.format(receiver.server_port))
    for blog in (1, 2):
        site.schedule("probe_throw", delay=-5, blog=blog)
    with Site(site.profile(prefix="wp_2_"), site.secrets) as app:
        app.apply(SetAlerts(webhook=receiver.url))
        app.apply(ExpectJob("probe_throw", HOUR))
    run_cron(site)
    assert receiver.posts == []
    run_cron(site, blog=2)
    assert [post["content"].endswith("/two") for post in receiver.posts] == [True]


def test_all_settings_shows_no_url_to_a_lesser_user(make_wordpress):
    """WordPress lists every option there, so the network's administrator sees it in hex."""
    site = install_companion(make_wordpress(multisite=True))
    with Site(site.profile(prefix="wp_2_"), site.secrets) as app:
        app.apply(SetAlerts(webhook="https://chat.example/private-hook"))
    site.serve()
    # The lab's server leads only the top folder's files to a network's other sites.
    (site.path / "wp-all.php").write_text("<?php require __DIR__ . '/wp-admin/options.php';")
    log_in = """
        $id = username_exists($input) ?: wp_insert_user(
            ['user_login' => $input, 'user_pass' => 'secret', 'role' => $input]
        );
        return [
            AUTH_COOKIE => wp_generate_auth_cookie($id, time() + 999),
            LOGGED_IN_COOKIE => wp_generate_auth_cookie($id, time() + 999, 'logged_in'),
        ];"""
    for user in ("editor", "administrator", "admin"):
        with httpx.Client(cookies=site.php(log_in, user, blog=2), trust_env=False) as web:
            page = web.get(f"{site.url}/two/wp-all.php", timeout=60)
        assert page.status_code == (200 if user == "admin" else 403)
        assert "private-hook" not in page.text
        assert (b"private-hook".hex() in page.text) is (user == "admin")
