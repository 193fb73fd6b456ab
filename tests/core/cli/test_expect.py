import json
import logging
import time
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from cronloupe_core.operations.health.webhook import Webhook
from tests.core.operations.queue.tables import Queue
from tests.lab.companion import install_companion, run_cron
from tests.lab.webhook import WebhookServer

PING = "https://hc-ping.com/d1665499-e827-441f-bf13-8f15e8f4c0b9"
WEBHOOK = "https://chat.example/hooks/private-part"


@pytest.fixture
def urls(monkeypatch):
    monkeypatch.setenv("CRONLOUPE_PING_URL", PING)
    monkeypatch.setenv("CRONLOUPE_WEBHOOK_URL", f" {WEBHOOK}\n")


@pytest.fixture
def watching(each_way, wordpress):
    return wordpress if wordpress.login else install_companion(wordpress)


def channels(wp):
    return {
        row["channel"]: (row["status"], row["to"]) for row in wp("alerts status --format=json").json
    }


def test_a_job_is_expected_listed_and_removed(watching, wp):
    watching.schedule("probe_ok", delay=-5, schedule="daily")
    watching.schedule("shop_backup", delay=999, schedule="daily")
    assert wp("expect suggest --field=hook").ok == "shop_backup\n"
    assert wp("expect add probe_ok --dry-run").ok
    assert watching.option("cronloupe_expectations") is None
    assert "Did you mean" in wp("expect add probe_oj --every=1h").error
    assert "will be missed" in wp("expect add shop_backup --every=1h").err
    assert wp("undo").ok
    added = wp("expect add probe_ok")
    assert "every day, with 2 hours of grace" in added.ok
    assert "alerts are off" in added.err
    (row,) = wp("expect list --format=json").json
    assert (row["hook"], row["status"], row["last_success"]) == ("probe_ok", "waiting", None)
    run_cron(watching)
    (row,) = wp("expect list --format=json").json
    last, deadline = (
        time.strptime(row[n], "%Y-%m-%d %H:%M:%S") for n in ("last_success", "deadline")
    )
    assert (row["status"], time.mktime(deadline) - time.mktime(last)) == ("met", 26 * 3600)
    assert wp("expect remove probe_ok").ok
    assert watching.option("cronloupe_expectations") is None
    assert "not expected" in wp("expect remove probe_ok").error


def test_a_queued_action_can_be_expected(wordpress, wp):
    Queue(wordpress).add("renew_all")
    assert "needs the companion" in wp("expect add renew_all --every=1d").error
    install_companion(wordpress)
    assert "Say how often" in wp("expect add renew_all").error
    assert wp("expect add renew_all --every=1d --grace=0").ok
    stored = json.loads(wordpress.option("cronloupe_expectations"))
    stored["jobs"]["renew_all"]["since"] -= 2 * 86400
    wordpress.set_option("cronloupe_expectations", json.dumps(stored))
    assert wp("expect add renew_all --every=1d --grace=0").ok
    assert wp("expect list --field=status").ok == "missed\n"


def test_urls_reach_the_site_and_nothing_else(watching, wp, urls, cronloupe_home, caplog):
    caplog.set_level(logging.DEBUG)
    watching.schedule("probe_ok", delay=999, schedule="daily")
    said = [
        wp(words)
        for words in (
            "alerts on --webhook --dry-run",
            "alerts on --webhook --debug",
            "alerts on --email=ops@example.com",
            "expect add probe_ok --ping",
            "alerts status --format=json",
            "expect list --fields=hook,ping",
            "history --format=json",
            "event export",
        )
    ]
    stored = json.loads(watching.option("cronloupe_alerts"))
    assert bytes.fromhex(stored["webhook"]).decode() == WEBHOOK
    assert bytes.fromhex(stored["pings"]["probe_ok"]["failure"]).decode() == f"{PING}/fail"
    assert channels(wp) == {
        "email": ("on", "ops@example.com"),
        "webhook": ("on", "chat.example"),
        "heartbeat": ("off", ""),
        "ping probe_ok": ("on", "hc-ping.com"),
    }
    files = b"".join(file.read_bytes() for file in cronloupe_home.rglob("*") if file.is_file())
    everything = "".join(done.ok + done.err for done in said) + caplog.text + str(files)
    for secret in ("private-part", PING[-12:]):
        assert secret not in everything
        assert secret.encode().hex() not in everything
    assert wp("alerts off --only=email --note=Holidays").ok
    assert "Holidays" in watching.option("cronloupe_changes").decode()
    assert channels(wp)["webhook"][0] == "on"
    assert "still request their ping" in wp("alerts off").ok
    assert wp("expect remove probe_ok").ok
    assert watching.option("cronloupe_alerts") is None


def test_a_copy_never_takes_over_the_originals_urls(wordpress, wp, urls):
    install_companion(wordpress)
    assert "CRONLOUPE_HEARTBEAT_URL" in wp("alerts on --heartbeat").error
    assert wp("alerts on --webhook").ok
    wordpress.set_option("siteurl", "https://staging.example")
    assert channels(wp)["webhook"][0] == "copied"
    assert "another site" in wp("alerts test").error
    wordpress.set_option("admin_email", "admin@example.com")
    assert wp("alerts on").ok
    assert channels(wp)["email"] == ("on", "admin@example.com")
    assert channels(wp)["webhook"] == ("off", "")


@pytest.fixture
def hook(wordpress, closing, monkeypatch):
    """A webhook on the site's own host, which WordPress's safe requests may reach."""
    server = closing(WebhookServer())
    wordpress.configure(WP_ACCESSIBLE_HOSTS="127.0.0.1")
    ports = f"fn ($ports) => [...$ports, {urlsplit(server.url).port}]"
    wordpress.add_mu_plugin(f"<?php add_filter('http_allowed_safe_ports', {ports});", "ports")
    monkeypatch.setenv("CRONLOUPE_WEBHOOK_URL", server.url)
    return server


def test_a_test_shows_what_was_delivered(hook, watching, wp, cli):
    assert "Turn its alerts on" in wp("alerts test").error
    assert wp("alerts on --webhook --email=ops@example.com").ok
    if watching.login:
        said = wp("alerts test").ok
    else:  # No web server answers, so only the site's PHP can send it.
        assert "has not sent the test yet" in wp("alerts test").error
        said = cli("alerts test", f"--path={watching.path}").ok
    assert "Webhook to 127.0.0.1: delivered (HTTP 200)" in said
    assert "handed to the site's mail system" in said
    run_cron(watching)
    assert hook.statuses == ["test"]
    hook.status = 404
    assert "failed (HTTP 404)" in cli("alerts test", f"--path={watching.path}").error
    assert "404" in wp("alerts status --channel=webhook --field=result").ok


def test_the_app_does_not_repeat_what_the_site_has_posted(hook, wordpress, wp, site):
    install_companion(wordpress).schedule("probe_throw", delay=-5, schedule="hourly")
    assert wp("alerts on --webhook").ok
    assert wp("expect add probe_throw").ok
    run_cron(wordpress)
    assert len(hook.posts) == 1
    report = replace(site.check(site.snapshot()), expected=frozenset())
    assert [problem.subject for problem in report.problems] == ["probe_throw"]
    for url, posts in ((hook.url, 1), (f"{hook.url}-other", 2)):
        (webhook := Webhook(url)).alarm.see(site.profile, report)
        webhook.send_due(1)
        assert len(hook.posts) == posts
