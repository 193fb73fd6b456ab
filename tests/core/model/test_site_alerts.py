import json
import random
from types import SimpleNamespace

import pytest

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.model.companion.expectations import expectations_of, proposed_grace, suggestions
from cronloupe_core.model.companion.pings import ping_urls
from cronloupe_core.model.companion.site_alerts import parse_emails, site_alerts_of
from cronloupe_core.model.cron.event import new_event
from cronloupe_core.model.options import OptionRow
from cronloupe_core.model.settings import Settings

UUID, KEY = "d1665499-e827-441f-bf13-8f15e8f4c0b9", "fqOOd6-F4MMNuCEnzTU01w"
HOUR, DAY = 3600, 86400


def snapshot(events=(), starts=None, **options):
    rows = [
        OptionRow("options", f"cronloupe_{n}", json.dumps(v).encode()) for n, v in options.items()
    ]
    runs = starts and SimpleNamespace(starts={"": [SimpleNamespace(started=t) for t in starts]})
    return SimpleNamespace(settings=Settings(rows), events=events, recent_runs=runs)


@pytest.mark.parametrize(
    ("check", "success", "failure", "others"),
    [
        (f"hc-ping.com/{UUID}", "", "/fail", ["/", "/start", "/0", "/255"]),
        (f"hc-ping.com/{KEY}/db", "?create=1", "/fail?create=1", ["/?create=1"]),
        (f"hc-ping.com/{KEY}/fail", "", "/fail", ["/start"]),
        (f"hc.example/checks/ping/{UUID}", "", "/fail", ["/log"]),
        ("uptime.betterstack.com/api/v1/heartbeat/Xy1", "", "/fail", ["/1"]),
        ("cronitor.link/p/k/db", "?state=complete", "?state=fail", ["", "?state=run"]),
        ("cronitor.link/p/k/run", "?state=complete", "?state=fail", [""]),
        ("eu.cronitor.link/ping/k/db", "?state=complete&env=a", "?state=fail&env=a", ["?env=a"]),
        ("cronitor.link/d3x0c1", "/complete", "/fail", ["", "/run"]),
        ("cronitor.io/d3x0c1", "/complete", "/fail", ["/ok"]),
        (
            "k.example/api/push/Ab1",
            "?status=up&msg=OK",
            "?status=down&msg=Failed",
            ["", "?status=up&msg=OK&ping="],
        ),
    ],
)
def test_each_url_of_a_known_check_leads_to_its_two_pings(check, success, failure, others):
    wanted = (f"https://{check}{success}", f"https://{check}{failure}")
    for ending in (success, failure, *others):
        assert ping_urls(f" https://{check}{ending}\n") == wanted


@pytest.mark.parametrize(
    "url",
    [
        f"https://other.example/{UUID}",
        "https://other.example/ping/backup/fail?a=%7e&a=",
        "https://notcronitor.link/p/k/db",
    ],
)
def test_an_unknown_service_gets_its_url_as_it_is_and_no_failure(url):
    assert ping_urls(url) == (url, "")


@pytest.mark.parametrize(
    "text",
    [
        "ann@a.example,bo@b.example",
        " ann@a.example\u00a0bo@b.example;\r\n",
        'Ann Lee <ann@a.example>; "Bo, ops" <bo@b.example>',
        "mailto:ann@a.example, bo@b.example, ann@a.example",
    ],
)
def test_addresses_as_people_paste_them(text):
    assert parse_emails(text) == ("ann@a.example", "bo@b.example")


@pytest.mark.parametrize("text", ["ann", "ann@", "a@b.example\nBcc: c@d.example", "a@b@c.example"])
def test_what_is_no_address(text):
    with pytest.raises(InvalidInput, match="not an email address"):
        parse_emails(text)


@pytest.mark.parametrize(
    ("every", "starts", "grace"),
    [
        (300, None, 900),
        (DAY, None, 2 * HOUR),
        (HOUR, [0, HOUR, 2 * HOUR], 4500),
        (DAY, [0, 600, 7 * HOUR], 9 * HOUR),
        (30 * DAY, None, DAY),
    ],
)
def test_the_grace_allows_for_how_often_cron_starts(every, starts, grace):
    assert proposed_grace(every, snapshot(starts=starts)) == grace


def test_jobs_that_matter_are_suggested_until_they_are_expected():
    hooks = "updraft_backup backwpup_cron edd_renewals backwpup_check_cleanup backup_clean other"
    events = [new_event(1, hook, schedule="daily", interval=DAY) for hook in hooks.split()]
    expected = {"jobs": {"backwpup_cron": {"every": DAY}}}
    found = suggestions(snapshot([*events, new_event(1, "one_backup")], expectations=expected))
    assert [each.hook for each in found] == ["updraft_backup", "edd_renewals"]


def test_a_backup_that_schedules_its_own_next_run_is_suggested_without_an_interval():
    assert suggestions(snapshot([new_event(1, "backwpup_cron")])) == [
        ("backwpup_cron", 0, "Backup")
    ]


def test_any_damage_to_the_options_is_survived():
    rng, junk = random.Random(5), [None, -1, 1e308, True, "\x1b", "zz", [], [1], {}, {"a": 1}]
    sent = {"tries": 1, "delivered": 5, "next": 0, "answer": "HTTP 200", "time": 5}
    sound = {
        "expectations": {"jobs": {"a": {"every": 60, "grace": 0, "since": 5, "by": "ann"}}},
        "alerts": {"emails": ["a@b.c"], "webhook": "68", "pings": {"a": {"success": "68"}}},
        "alert_state": {
            "successes": {"a": 9},
            "messages": [{"id": "1", "hook": "a", "time": 5, "channels": {"webhook": sent}}],
            "heartbeat": sent,
            "pings": {"a": sent},
        },
    }

    def damaged(value):
        if rng.random() < 0.15:
            return rng.choice(junk)
        if isinstance(value, dict):
            return {key: damaged(each) for key, each in value.items()}
        return list(map(damaged, value)) if isinstance(value, list) else value

    assert expectations_of(snapshot(**sound))["a"].deadline == 69
    for _ in range(500):
        site = snapshot(**{name: damaged(value) for name, value in sound.items()})
        alerts = site_alerts_of(site.settings)
        texts = [each.rule + each.by for each in expectations_of(site).values()]
        texts += [*alerts.destinations.values(), *(each.outcome for each in alerts.deliveries)]
        assert "".join(texts).isprintable()
