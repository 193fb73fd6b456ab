import logging
import sqlite3
import time
from dataclasses import replace

import pytest

from cronloupe_core.access.transport import http_problems
from cronloupe_core.base.errors import AccessDenied, InvalidInput, SiteDown, Unreachable
from cronloupe_core.base.profile import Profile
from cronloupe_core.model.companion.site_alerts import Delivery, SiteAlerts
from cronloupe_core.model.health.finding import HELD, Finding, Report, Severity
from cronloupe_core.model.health.verdict import Verdict
from cronloupe_core.operations.health import alerts
from cronloupe_core.operations.health import webhook as webhook_module
from cronloupe_core.operations.health.alerts import failure_report
from cronloupe_core.operations.health.webhook import Webhook, forget_webhook, saved_webhook
from cronloupe_core.store import history_file
from cronloupe_core.store.notes import SiteNotes
from cronloupe_core.store.site_key import database_location
from tests.lab.webhook import WebhookServer

SHOP = Profile("Shop", database="shop")


def problem(subject, verdict=Verdict.FAILING, severity=Severity.WARNING, cause="failing-job"):
    message = f"{subject} <!channel>"
    return Finding(cause, severity, message, (), subject=subject, verdict=verdict, since=1)


BACKUP, MAIL = problem("backup"), problem("mail")
NO_CRON = problem("cron", Verdict.NOT_RUNNING, Severity.CRITICAL, "cron-not-running")
HEALTHY = Report((Finding("no-callback", Severity.NOTICE, "Only a notice", ()),))
SICK, BOTH = Report((BACKUP,)), Report((BACKUP, MAIL))
ON_HOLD = Report((Finding(HELD, Severity.NOTICE, "On hold", ()),))
DOWN = failure_report(Unreachable("No route."))


@pytest.fixture
def server(closing):
    return closing(WebhookServer())


class Clock:
    now, step = 1_800_000_000, 60

    def time(self):
        return self.now

    monotonic = time


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Each check comes `step` seconds after the one before."""
    monkeypatch.setattr(alerts, "time", clock := Clock())
    monkeypatch.setattr(webhook_module, "time", clock)
    monkeypatch.setattr(http_problems, "time", clock)
    return clock


def check(webhook, report):
    alerts.time.now += alerts.time.step
    webhook.alarm.see(SHOP, report)
    webhook.send_due(1)


def tell(server, *reports):
    for report in reports:  # A new one each time, as after a restart.
        check(Webhook(server.url), report)
    return server.statuses


def told(server):
    return [
        (post["status"], *(each["subject"] for each in post["findings"] + post["recovered"]))
        for post in server.posts
    ]


def test_each_problem_alerts_once_and_recovers_once(server):
    graver = Report((replace(BACKUP, id="crashing-job", severity=Severity.CRITICAL), MAIL))
    tell(server, HEALTHY, SICK, SICK, BOTH, graver, SICK, SICK, SICK, HEALTHY, HEALTHY, HEALTHY)
    assert told(server) == [
        ("unhealthy", "backup"),
        ("unhealthy", "mail"),
        ("recovered", "mail"),
        ("recovered", "backup"),
    ]
    assert [post["other_problems"] for post in server.posts] == [0, 1, 1, 0]
    assert [post["worse"] for post in server.posts] == [False, True, False, False]
    assert server.posts[0]["site"] == "Shop"
    assert "<!channel>" not in server.posts[0]["text"]


def test_a_problem_that_comes_and_goes_is_one_alert(server, clock):
    clock.step = 10
    assert tell(server, *[SICK, *[HEALTHY] * 6] * 3) == ["unhealthy"]
    assert tell(server, HEALTHY) == ["unhealthy", "recovered"]


def test_a_problem_that_relapses_must_stay_away_for_longer(server):
    assert tell(server, *[SICK, *[HEALTHY] * 9] * 4) == ["unhealthy", "recovered", "unhealthy"]
    assert tell(server, *[HEALTHY] * 7)[3:] == ["recovered"]


@pytest.mark.parametrize(
    "report",
    [
        ON_HOLD,
        replace(HEALTHY, unchecked=("Callbacks.",)),
        replace(HEALTHY, ignored=(BACKUP,)),
        replace(HEALTHY, verdicts={"backup": Verdict.PAUSED}),
        Report((problem("backup", Verdict.PAUSED),)),
        Report((problem("backup", Verdict.STOPPED),)),
        Report((NO_CRON,)),
        DOWN,
    ],
    ids=["held", "unchecked", "snoozed", "paused", "expected", "stopped", "hidden", "down"],
)
def test_a_problem_that_is_only_out_of_sight_has_not_recovered(server, report):
    tell(server, SICK, *[report] * 5)
    assert "recovered" not in server.statuses
    before = len(server.posts)
    assert tell(server, SICK)[before:] == []


def test_the_sites_chain_recovers_while_a_job_still_fails(server):
    tell(server, SICK, Report((NO_CRON,)), SICK, SICK)
    assert told(server)[1:] == [("unhealthy", "cron"), ("recovered", "cron")]


def test_a_burst_across_sites_is_one_message(server, clock):
    webhook = Webhook(server.url)
    sites = [Profile(f"Site {n}", id=str(n), database=f"site{n}") for n in range(30)]
    for report in (HEALTHY, SICK, SICK, HEALTHY, HEALTHY):
        for profile in sites:
            clock.now += 0.5
            webhook.alarm.see(profile, report)
            webhook.send_due(len(sites))
        clock.now += 3
        webhook.send_due(len(sites))
        clock.now += 60
    assert [(post["status"], len(post["sites"])) for post in server.posts] == [
        ("unhealthy", 30),
        ("recovered", 30),
    ]
    assert server.posts[0]["text"].startswith("30 sites have new problems.\nSite 0: backup")


def test_a_site_that_does_not_answer_delays_the_others_only_so_long(server, clock):
    webhook = Webhook(server.url)
    webhook.alarm.see(SHOP, SICK)
    for seconds, statuses in ((20, []), (11, ["unhealthy"])):
        clock.now += seconds
        webhook.send_due(2)
        assert server.statuses == statuses


@pytest.mark.parametrize(
    ("is_same_webhook", "state", "statuses"),
    [
        (True, "delivered", []),
        (True, "failed", ["unhealthy", "recovered"]),
        (False, "delivered", ["unhealthy", "recovered"]),
    ],
)
def test_what_the_site_has_posted_is_not_repeated(server, is_same_webhook, state, statuses):
    sent = SiteAlerts(
        webhook=server.url if is_same_webhook else "https://other.example",
        deliveries=[Delivery("webhook", 5, state, "", hook="backup")],
    )
    reports = [replace(report, site_alerts=sent) for report in (SICK, SICK, HEALTHY, HEALTHY)]
    assert tell(server, *reports) == statuses


def test_an_expected_job_is_left_to_the_site_for_five_minutes(server, clock):
    fresh = Report((replace(BACKUP, since=clock.now),), expected=frozenset(["backup"]))
    report = replace(fresh, site_alerts=SiteAlerts(webhook=server.url))
    assert tell(server, *[report] * 4) == []
    assert tell(server, report, report) == ["unhealthy"]


@pytest.mark.parametrize("stored", [[True, 0], {"severity": 1, "critical": [], "failures": 0}])
@pytest.mark.parametrize("still_sick", [[], [SICK]])
def test_an_alarm_of_an_earlier_release_stays_on(clock, stored, still_sick):
    SiteNotes(f"{database_location(SHOP)}/{SHOP.prefix} {SHOP.url!a}").set("alarm desktop", stored)
    sent = []
    for report in (*still_sick, HEALTHY, HEALTHY):
        clock.now += 60
        alarm = alerts.Alarm("desktop", sent.append)
        alarm.see(SHOP, report)
        alarm.send_due(1)
    assert [alert.title for alert in sent] == ["Shop has recovered"]


@pytest.mark.parametrize("retry_after", ["150", "Fri, 15 Jan 2027 08:03:30 GMT"])
def test_a_webhook_that_asks_for_a_rest_gets_it(server, retry_after):
    webhook, server.status, server.headers = Webhook(server.url), 429, {"Retry-After": retry_after}
    with pytest.raises(Unreachable, match="2 minutes 30 seconds"):
        check(webhook, SICK)
    server.status = 200
    for report, posts in ((SICK, []), (BOTH, []), (BOTH, [("unhealthy", "backup", "mail")])):
        check(webhook, report)
        assert told(server) == posts


def test_a_short_loss_of_the_network_is_no_alert(server):
    assert tell(server, DOWN, DOWN, HEALTHY, DOWN, DOWN) == []
    assert tell(server, DOWN, DOWN, HEALTHY, HEALTHY) == ["unhealthy", "recovered"]


def test_a_refused_login_alerts_at_once(server):
    assert tell(server, failure_report(AccessDenied("No."))) == ["unhealthy"]


def test_a_site_that_answers_500_is_down_once_that_lasts(server):
    down = failure_report(SiteDown("It answered with HTTP 500."))
    assert tell(server, down, down) == []
    assert tell(server, down, HEALTHY, HEALTHY) == ["unhealthy", "recovered"]
    assert (down.findings[0].identity, down.severity.word) == ("failing:site", "critical")


@pytest.mark.parametrize("report", [DOWN, failure_report(AccessDenied("No."))])
def test_a_site_that_was_not_read_is_not_called_unhealthy(server, report):
    tell(server, *[report] * 3)
    assert server.posts[0]["text"].startswith("Shop cannot be checked.")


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
        check(webhook, report)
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
            check(webhook, report)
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
