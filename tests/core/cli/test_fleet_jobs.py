"""Spreading, comparing and reporting, on saved sites."""

import random
import time
from dataclasses import replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Profile
from cronloupe_core.model.cron.event import new_event
from cronloupe_core.model.cron.local_time import LocalTime
from cronloupe_core.model.cron.spread import SpreadSite, spread
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.secrets import save_secrets
from tests.core.operations.queue.tables import Queue
from tests.lab.companion import add_runs, install_companion, run_cron

DAY = 86400
BERLIN = ZoneInfo("Europe/Berlin")


@pytest.fixture
def saved(make_wordpress):
    def save(name, **fields):
        wordpress = make_wordpress()
        profile = wordpress.profile(name=name, is_wordpress_user=True, **fields)
        save_secrets(ProfileStore().save(profile), wordpress.secret_values)
        return wordpress

    return save


def next_run(wordpress, hook="backup"):
    [event] = wordpress.events(hook)
    return event.timestamp


def at(text, zone=BERLIN):
    return int(datetime.fromisoformat(text).replace(tzinfo=zone).timestamp())


def test_spreading_a_backup(cli, saved):
    sites = [saved(name, group="Acme") for name in "abc"]
    saved("without", group="Acme")
    outsider = saved("other")
    before = [each.schedule("backup", schedule="daily") for each in (*sites, outsider)]
    command = "event edit backup --group=acme --next-run=03:00 --spread=30m"
    assert cli(command, "--dry-run").ok.count("Dry run") == 3
    assert [next_run(each) for each in sites] == before[:3]
    assert "no such event" in cli(command).ok
    assert sorted(next_run(each) % DAY for each in sites) == [10800, 11400, 12000]
    assert all(0 < next_run(each) - time.time() + 60 < DAY + 1860 for each in sites)
    assert next_run(outsider) == before[3]
    assert cli("undo --site=b").ok
    assert next_run(sites[1]) == before[1]
    assert "needs --next-run" in cli("event edit backup --all-sites --spread=1h --rename=x").error
    assert "repeats every" in cli(command.replace("30m", "2d")).error
    assert "Groups: Acme" in cli(command.replace("acme", "none")).error


def test_no_two_sites_ever_share_a_time():
    chance, now = random.Random(1), at("2027-03-27 12:00")
    zones = [BERLIN, UTC, ZoneInfo("Europe/London"), ZoneInfo("Asia/Kolkata")]
    for _ in range(100):
        interval = chance.choice([3600, DAY])
        sites = [
            SpreadSite(n, Profile("", host=chance.choice("ab")), chance.choice(zones), interval)
            for n in range(chance.randint(1, 12))
        ]
        slots = spread(sites, "03:00", chance.choice([60, 1800, 3600]), now)
        assert len({slot.time % interval for slot in slots.values()}) == len(sites)
        assert all(slot.time >= now for slot in slots.values())
    one = [SpreadSite(0, Profile(""), BERLIN, DAY)]
    assert spread(one, "03:00", 60, now)[0].time == at("2027-03-28 03:00")  # Across the change.
    assert spread(one, "+1 hour", 60, now)[0].local_zone == ""
    with pytest.raises(InvalidInput, match="has passed"):
        spread(one, "2020-01-01", 60, now)


@pytest.mark.parametrize(
    ("asked", "found", "wanted"),
    [
        ("2027-01-05 03:00", "2027-02-05 03:00", None),
        ("2027-01-05 03:00", "2027-02-05 02:00", None),  # Moved by hand.
        ("2027-01-05 03:00", "2027-04-05 04:00", "2027-04-05 03:00"),
        ("2027-01-05 03:00", "2027-04-05 03:00", None),
        ("2027-01-05 03:00", "2027-04-05 04:10", None),
        ("2027-01-05 03:00", "2027-11-05 02:00", "2027-11-05 03:00"),  # Put back in spring.
        ("2027-01-05 02:30", "2027-03-28 03:30", None),  # That night has no 02:30.
    ],
)
def test_what_a_clock_change_has_moved(asked, found, wanted):
    event = new_event(at(found), "backup", schedule="daily", interval=DAY)
    local = LocalTime(*event.family, at(asked), BERLIN.key)
    assert local.put_back(event) == (wanted and at(wanted))
    assert local.put_back(event._replace(interval=3600)) is None


def test_health_puts_a_local_time_back(wp, wordpress):
    year = datetime.now(UTC).year + 1
    wordpress.set_option("timezone_string", BERLIN.key)
    wordpress.schedule("backup", schedule="daily")
    assert wp("event edit backup --local", f"--next-run={year}-03-01 03:00").ok
    asked = next_run(wordpress)
    assert asked == at(f"{year}-03-01 03:00")
    assert "clock-change" not in wp("check").out
    wordpress.php(
        "wp_unschedule_event($input, 'backup');"
        "wp_schedule_event($input + 40 * DAY_IN_SECONDS, 'daily', 'backup');",
        asked,
    )
    assert "runs at 04:00, not 03:00" in wp("check --explain").out
    assert wp("fix clock-change").ok
    assert next_run(wordpress) == at(f"{year}-04-10 03:00")
    assert "clock-change" not in wp("check").out


def test_comparing_and_copying(cli, saved):
    staging, live = (install_companion(saved(name)) for name in ("staging", "live"))
    compare = "compare --site=staging --with=live"
    for each, delay in ((staging, 100), (live, 5000)):
        for hook in ("same", "sleeper"):
            each.schedule(hook, delay=delay, schedule="daily")
    staging.schedule("one_off")
    assert cli(compare, "--format=count").ok.strip() == "0"

    assert cli("schedule add often 90 --site=staging").ok
    staging.schedule("feed", ["x"], delay=-500, schedule="often")
    staging.schedule("sync", schedule="hourly")
    live.schedule("sync", schedule="daily")
    live.schedule("renewals", schedule="daily")
    assert cli("event pause sleeper --site=staging").ok
    assert [
        (r["kind"], r["name"], r["site"], r["with"]) for r in cli(compare, "--format=json").json
    ] == [
        ("schedule", "often", "every 1 minute 30 seconds", "missing"),
        ("event", "feed", "often", "missing"),
        ("event", "renewals", "missing", "daily"),
        ("event", "sync", "hourly", "daily"),
        ("pause", "sleeper", "paused", "active"),
    ]
    row = live.option("cron")
    assert "schedule first" in cli(compare, "--copy=feed").error
    assert "deletes nothing" in cli(compare, "--copy=renewals").error
    assert cli(compare, "--copy=sync", "--dry-run").ok
    assert live.option("cron") == row
    assert cli(compare, "--copy=often,feed,sync,sleeper").ok
    assert cli(compare, "--field=name").ok == "renewals\n"
    assert live.php("return wp_get_schedule('sync');") == "hourly"
    assert next_run(live, "feed") > time.time() - 30
    assert cli("undo --site=live").ok
    assert cli(compare, "--field=name").ok == "renewals\nsleeper\n"
    assert "itself" in cli("compare --site=live --with=live").error


def test_comparing_and_copying_a_pause_with_an_end(cli, saved):
    sites = saved("staging"), saved("live")
    compare, year = "compare --site=staging --with=live", datetime.now(UTC).year + 2
    for hook, ends in {
        "active_there": (f"{year}-03-01", None),
        "both": (f"{year}-03-01", f"{year}-04-01"),
        "endless_here": ("", f"{year}-03-01"),
        "endless_there": (f"{year}-03-01", ""),
        "only_there": (None, f"{year}-03-01"),
    }.items():
        for name, site, end in zip(("staging", "live"), sites, ends, strict=True):
            site.schedule(hook, schedule="hourly")
            if end is not None:
                assert cli(f"event pause {hook} --site={name}", *[f"--until={end}"] * bool(end)).ok
    timed = f"paused until {year}-03-01 00:00:00 GMT"
    listed = {r["name"]: (r["site"], r["with"]) for r in cli(compare, "--format=json").json}
    assert listed == {
        "active_there": (timed, "active"),
        "endless_here": ("paused", timed),
        "endless_there": (timed, "paused"),
        "only_there": ("active", timed),
    }
    assert cli(compare, f"--copy={','.join(listed)}").ok
    assert cli(compare, "--format=count").ok.strip() == "0"
    end = datetime(year, 3, 1, tzinfo=UTC).timestamp()
    assert next_run(sites[1], "active_there") == next_run(sites[1], "endless_there") == end
    assert next_run(sites[1], "only_there") < time.time() + DAY


def test_a_report_on_a_group(cli, saved, tmp_path):
    shop = install_companion(saved("Shop <b>", group="Acme"))
    saved("Blog", group="Acme")
    saved("Outsider")
    Queue(shop).fill()
    now, secret = int(time.time()), "sk_live_" + "a1B2c3D4" * 3
    error = f'{{"error": {{"message": "<script>alert(1)</script> key {secret}"}}}}'
    add_runs(
        shop,
        {"hook": "too_old", "ago": 5 * DAY},
        {"hook": "import<i>", "ago": 7200, "result": "fatal", "details": error},
        {"hook": "import<i>", "ago": 3600},
        {"hook": "slowpoke", "ago": 600, "due": now - 600 - 7230},
    )
    shop.schedule("probe_ok", delay=-5)
    run_cron(shop)
    shop.schedule("leftover")
    shop.schedule("stuck", delay=-4000)
    assert cli("event delete leftover", "--site=Shop <b>").ok
    file = tmp_path / "report.html"
    assert "2 sites" in cli("report --group=Acme --since=2d", f"--file={file}").ok
    page = file.read_text("utf-8")
    for text in (
        *("Shop &lt;b&gt;", "Import&lt;i&gt; failed", "fixed in 1 hour", "error. &lt;script&gt;"),
        *("probe_ok", "Slowpoke ran late", "by 2 hours", "Delete leftover", "Still waiting"),
        "the site does not record how its jobs end",
    ):
        assert text in page
    for text in ("<script", "<b>Shop <", "<i>", secret, "too_old", "Outsider", "src=", "href="):
        assert text not in page

    folder, logo = tmp_path / "new" / "reports", tmp_path / "Logo.SVG"
    logo.write_text("<svg/>")
    saved("shop b!", group="Acme")
    words = f"--folder={folder}", "--agency=Ann & Bo", f"--logo={logo}", "--comment=All\nwell"
    assert cli("expect add slowpoke --every=1d", "--site=Shop <b>").ok
    assert cli("report --group=Acme --no-appendix", *words).ok
    pages = {path.name.partition("-20")[0]: path.read_text("utf-8") for path in folder.iterdir()}
    assert len([*folder.iterdir()]) == 3
    assert all(t in pages["blog"] for t in ("Ann &amp; Bo", "svg+xml;base64,PHN2Zy8+", "All\nwell"))
    assert not any(text in pages["blog"] for text in ("Shop", "Appendix", "Important jobs"))
    assert any("Expected every day" in path.read_text("utf-8") for path in folder.iterdir())
    assert "PNG, JPEG" in cli("report --site=Blog", f"--file={file}", f"--logo={file}").error
    assert "--folder" in cli("report --site=Blog").error

    assert cli("report --since=10d", "--site=Shop <b>", f"--file={file}").ok
    assert "Times without a record" in file.read_text("utf-8")
    ProfileStore().save(replace(shop.profile(name="Gone", group="Acme"), id="gone", database="no"))
    assert "could not be read" in cli("report --group=Acme", f"--file={file}").error
    assert "could not be read, so nothing is known" in file.read_text("utf-8")
    assert "in the past" in cli("report --site=Blog --since=tomorrow", f"--file={file}").error
    assert "Cannot write" in cli("report --site=Blog", f"--file={file}/x.html").error


def test_the_report_counts_late_actions_and_failures_that_were_retried(wordpress, on, tmp_path):
    wp, queue, file = on(wordpress), Queue(wordpress), tmp_path / "report.html"
    queue.add_many(1500, due=-4 * 3600)
    queue.add_many(148, "failed", due=-3600)
    wordpress.sql(
        "UPDATE wp_actionscheduler_actions SET hook = 'send_mail', attempts = 1,"
        " last_attempt_gmt = UTC_TIMESTAMP() - INTERVAL 1 HOUR"
    )
    wordpress.sql(
        "INSERT INTO wp_actionscheduler_logs (action_id, message, log_date_gmt)"
        " SELECT action_id, 'Aktion fehlgeschlagen: SMTP', last_attempt_gmt"
        " FROM wp_actionscheduler_actions WHERE status = 'failed'"
    )
    queue.add("send_mail", "canceled", -50)
    queue.add("stuck", due=-2 * 3600)

    def report():
        assert wp("report", f"--file={file}").ok
        page = file.read_text("utf-8")
        assert "<b>148</b> failed" in page
        assert "<b>1,501</b> over 1 hour late" in page
        assert "Aktion fehlgeschlagen: SMTP" in page
        assert "Send mail ran late 1,500 times" in page
        return page

    assert "failed 148 times" in report()
    assert wp("action retry --hook=send_mail").ok
    assert "148 of these have not been run again" in report()
    wordpress.sql(
        "UPDATE wp_actionscheduler_actions SET status = 'complete', attempts = 2,"
        " last_attempt_gmt = UTC_TIMESTAMP() WHERE status = 'pending' AND hook = 'send_mail'"
    )
    assert "fixed in 1 hour" in report()


def test_spreading_over_a_network(make_wordpress, on):
    network = make_wordpress(multisite=True)
    for blog in (1, 2):
        network.schedule("backup", schedule="daily", blog=blog)
    assert on(network)("event edit backup --network --next-run=03:00 --spread=1h").ok
    assert [network.events("backup", blog)[0].timestamp % DAY for blog in (1, 2)] == [10800, 12600]
