import logging
import sqlite3
import time
from dataclasses import replace

import pytest

from cronloupe_core.base.errors import AccessDenied, InvalidInput, Unreachable
from cronloupe_core.base.profile import Profile
from cronloupe_core.model.health.finding import HELD, Finding, Report, Severity
from cronloupe_core.operations.health import alerts
from cronloupe_core.operations.health.alerts import failure_report
from cronloupe_core.operations.health.webhook import Webhook, forget_webhook, saved_webhook
from cronloupe_core.store import history_file
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.store.site_key import database_location
from tests.lab.webhook import WebhookServer

SHOP = Profile("Shop", database="shop")
HEALTHY = Report((Finding("no-callback", Severity.NOTICE, "Only a notice", ()),))
SICK = Report((Finding("missed-posts", Severity.WARNING, "Missed <!channel>", ()),))
STOPPED = Report((Finding("cron-not-running", Severity.CRITICAL, "Stopped", ()), *SICK.findings))
ON_HOLD = Report((Finding(HELD, Severity.NOTICE, "On hold", ()),))
DOWN = failure_report(Unreachable("No route."))


@pytest.fixture
def server(closing):
    return closing(WebhookServer())


class Clock:
    now, step = 1_800_000_000, 60
    monotonic = staticmethod(time.monotonic)

    def time(self):
        self.now += self.step
        return self.now


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Each check comes `step` seconds after the one before."""
    monkeypatch.setattr(alerts, "time", clock := Clock())
    return clock


def tell(server, *reports):
    for report in reports:  # A new one each time, as after a restart.
        Webhook(server.url).tell(SHOP, report)
    return server.statuses


def test_a_problem_that_comes_and_goes_is_one_alert(server, clock):
    clock.step = 10
    assert tell(server, *[SICK, *[HEALTHY] * 6] * 3) == ["unhealthy"]
    assert tell(server, HEALTHY) == ["unhealthy", "recovered"]


def test_a_site_that_relapses_must_stay_well_for_longer(server):
    assert tell(server, *[SICK, *[HEALTHY] * 9] * 4) == ["unhealthy", "recovered", "unhealthy"]
    assert tell(server, *[HEALTHY] * 7)[3:] == ["recovered"]


def test_a_worse_problem_is_told_once_and_a_milder_one_never(server):
    other = Report((*SICK.findings, Finding("stale-locks", Severity.WARNING, "Stale", ())))
    tell(server, SICK, other, STOPPED, SICK, STOPPED, DOWN, DOWN, DOWN, STOPPED)
    told = [(post["worse"], post["findings"][0]["id"]) for post in server.posts]
    assert told == [(False, "missed-posts"), (True, "cron-not-running"), (True, "unreachable")]
    assert server.posts[1]["text"].startswith("Shop has got worse.")


def test_a_hold_is_neither_an_alert_nor_a_recovery(server):
    assert tell(server, ON_HOLD, ON_HOLD, HEALTHY) == []
    assert tell(server, SICK, *[ON_HOLD] * 5, SICK) == ["unhealthy"]


def test_a_check_that_stopped_running_is_no_recovery(server):
    blind = replace(HEALTHY, unchecked=("Callbacks.",))
    assert tell(server, SICK, *[blind] * 10, SICK) == ["unhealthy"]


def test_an_alarm_of_the_first_release_stays_on():
    notes = SiteNotes(f"{database_location(SHOP)}/{SHOP.prefix} {SHOP.url!a}")
    notes.set("alarm desktop", [True, 0])
    sent = []
    for report in (SICK, HEALTHY, HEALTHY):
        alerts.Alarm(SHOP, "desktop", sent.append).tell(report)
    assert [alert.title for alert in sent] == ["Shop has recovered"]


def test_one_alert_for_falling_ill_and_one_for_recovering(server):
    assert tell(server, HEALTHY, SICK, SICK, HEALTHY, HEALTHY) == ["unhealthy", "recovered"]
    assert server.posts[0]["site"] == "Shop"
    assert server.posts[0]["findings"][0]["id"] == "missed-posts"
    assert "<!channel>" not in server.posts[0]["text"]


def test_a_short_loss_of_the_network_is_no_alert_and_no_recovery(server):
    assert tell(server, DOWN, DOWN, HEALTHY, DOWN, DOWN) == []
    assert tell(server, DOWN, DOWN, SICK, DOWN, SICK) == ["unhealthy"]


def test_a_refused_login_alerts_at_once(server):
    assert tell(server, failure_report(AccessDenied("No."))) == ["unhealthy"]


@pytest.mark.parametrize("report", [DOWN, failure_report(AccessDenied("No."))])
def test_a_site_that_was_not_read_is_not_called_unhealthy(report):
    assert alerts.Alert("Shop", report.problems).title == "Shop cannot be checked"


@pytest.fixture(params=["damaged", "unwritable", "locked"])
def break_history(request, cronloupe_home, closing, monkeypatch):
    path, connect = cronloupe_home / "history.sqlite", sqlite3.connect

    def damage():
        if request.param == "damaged":
            path.write_bytes(b"Not a database. " * 100)
        elif request.param == "unwritable":
            path.touch()  # Opened read-only, as file rights would not stop root.
            read_only = f"{path.as_uri()}?mode=ro"
            monkeypatch.setattr(sqlite3, "connect", lambda *_, **__: connect(read_only, uri=True))
        else:
            closing(connect(path)).execute("BEGIN EXCLUSIVE")
            monkeypatch.setattr(history_file, "_WAIT_SECONDS", 0.01)
            monkeypatch.setattr(history_file, "_SHORT_WAIT_SECONDS", 0.01)
            monkeypatch.setattr(history_file._Shared, "found_locked", float("-inf"))

    return damage


@pytest.mark.parametrize("problem", [DOWN, SICK])
@pytest.mark.parametrize("checks_before", [0, 2, 4])
def test_alerts_go_out_once_without_the_history_file(server, break_history, problem, checks_before):
    webhook = Webhook(server.url)
    for number, report in enumerate([problem] * 6 + [HEALTHY] * 2):
        if number == checks_before:
            break_history()
        webhook.tell(SHOP, report)
    assert server.statuses == ["unhealthy", "recovered"]


def test_a_locked_history_file_holds_up_only_the_first_check(
    cli, cronloupe_home, closing, monkeypatch
):
    healthy = cli("check --demo --site=Field")
    closing(sqlite3.connect(cronloupe_home / "history.sqlite")).execute("BEGIN EXCLUSIVE")
    monkeypatch.setattr(history_file, "_WAIT_SECONDS", 0.1)
    monkeypatch.setattr(history_file, "_SHORT_WAIT_SECONDS", 0.01)
    monkeypatch.setattr(history_file._Shared, "found_locked", float("-inf"))
    cli("history keep")
    monkeypatch.setattr(history_file, "_WAIT_SECONDS", 30)
    began = time.monotonic()
    locked = cli("check --demo --site=Field --explain")
    assert time.monotonic() - began < 20
    assert "locked" in locked.out + locked.err
    assert "locked" not in healthy.out + healthy.err


def test_two_watchers_send_one_alert(server):
    watchers = [Webhook(server.url), Webhook(server.url)]
    for report in (HEALTHY, SICK, HEALTHY):
        for webhook in watchers:
            webhook.tell(SHOP, report)
    assert server.statuses == ["unhealthy", "recovered"]


def test_an_alert_masks_the_error_that_it_quotes(server):
    tell(server, failure_report(AccessDenied("No: https://a.test/?token=Zq7Lm2")))
    assert server.posts[0]["text"].endswith("?token=****")


def test_a_failed_post_is_tried_again_and_never_shows_the_url(server, caplog, cronloupe_home):
    caplog.set_level(logging.DEBUG)
    server.status = 500
    with pytest.raises(Unreachable, match="HTTP 500") as refusal:
        tell(server, SICK)
    server.status = 200
    assert tell(server, SICK, SICK) == ["unhealthy"]
    server.close()
    with pytest.raises(Unreachable) as failure:
        tell(server, HEALTHY, HEALTHY)
    Webhook(server.url).save()
    stored = b"".join(file.read_bytes() for file in cronloupe_home.rglob("*") if file.is_file())
    assert "private-part" not in f"{refusal.value}{failure.value}{caplog.text}{stored}"


def test_the_url_is_kept_in_the_keyring(server, memory_keyring):
    assert saved_webhook() is None
    Webhook(f" {server.url}\n").save()
    saved_webhook().send_test()
    assert server.statuses == ["test"]
    forget_webhook()
    assert memory_keyring.passwords == {}


@pytest.mark.parametrize("url", ["", "example.test/private", "ftp://private", "http://a:private"])
def test_what_is_no_url_is_refused(url):
    with pytest.raises(InvalidInput) as refusal:
        Webhook(url)
    assert "private" not in str(refusal.value)
