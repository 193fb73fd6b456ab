"""The record's bounds, and the upgrade of a record that companion 1.0.0 wrote."""

import json
import time
from collections import Counter

from tests.lab.companion import install_companion, recorded, run_cron, summaries

DAY = 86400
VERSION_1 = """CREATE TABLE wp_cronloupe_runs (
    id bigint(20) unsigned NOT NULL AUTO_INCREMENT, blog_id bigint(20) unsigned NOT NULL DEFAULT 1,
    kind varchar(10) NOT NULL DEFAULT 'job', hook varchar(255) NOT NULL DEFAULT '',
    sig char(32) NOT NULL DEFAULT '', plugin varchar(255) NOT NULL DEFAULT '',
    started_by varchar(20) NOT NULL DEFAULT '', due bigint(20) DEFAULT NULL,
    started double NOT NULL DEFAULT 0, result varchar(20) DEFAULT NULL, seconds double DEFAULT NULL,
    peak_memory bigint(20) DEFAULT NULL, queries int(11) DEFAULT NULL,
    query_seconds double DEFAULT NULL, requests int(11) DEFAULT NULL,
    request_seconds double DEFAULT NULL, warnings int(11) DEFAULT NULL,
    cron_lock varchar(64) NOT NULL DEFAULT '', process_lock varchar(64) NOT NULL DEFAULT '',
    details text, PRIMARY KEY (id), KEY hook (blog_id, hook), KEY event (blog_id, sig, hook),
    KEY kind (blog_id, kind, started_by)
) DEFAULT CHARSET=ascii COLLATE=ascii_bin"""


def insert(site, number=1, table="runs", **fields):
    if table == "runs":
        fields = {"result": "ok", "started": time.time() - 60, **fields}
    marks = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * number)
    statement = f"INSERT INTO wp_cronloupe_{table} ({', '.join(fields)}) VALUES {marks}"
    site.sql(statement, list(fields.values()) * number)


def add_days(site, first, number):
    for day in range(number):
        insert(site, table="days", hook="past", day=(int(first) // DAY + day) * DAY)


def test_no_job_start_or_site_pushes_out_another(site):
    insert(site, hook="nightly", result="fatal", started=time.time() - 90 * DAY)
    insert(site, 300, hook="probe_ok", blog_id=2)
    insert(site, 30, hook="probe_ok", result="fatal")
    insert(site, 9, hook="probe_ok", sig="weekly", details='{"interval":604800}')
    insert(site, 300, hook="probe_ok")
    insert(site, 2, hook="probe_odd")
    insert(site, 300, hook="probe_odd", result="memory")
    insert(site, 3, kind="start", started_by="wp-cli")
    insert(site, kind="start", started_by="system-cron", result="redirect")
    insert(site, 700, kind="start", started_by="system-cron")
    site.schedule("probe_ok", delay=-5)
    site.schedule("probe_odd", delay=-5)
    site.add_mu_plugin("add_action('probe_odd', fn () => wp_die('No'));")
    run_cron(site)
    kept = Counter(
        (r["blog_id"], r["hook"], r["result"], r["sig"] == "weekly") for r in recorded(site)
    )
    assert kept == {
        (1, "nightly", "fatal", False): 1,
        (2, "probe_ok", "ok", False): 300,
        (1, "probe_ok", "fatal", False): 20,
        (1, "probe_ok", "ok", True): 5,
        (1, "probe_ok", "ok", False): 100,
        (1, "probe_odd", "ok", False): 1,
        (1, "probe_odd", "memory", False): 99,
        (1, "probe_odd", "died", False): 1,
    }
    assert Counter((r["started_by"], r["result"]) for r in recorded(site, "start")) == {
        ("wp-cli", "ok"): 3,
        ("system-cron", "redirect"): 1,
        ("system-cron", "ok"): 200,
    }


def test_a_busy_job_stays_within_its_bound_and_is_counted_whole(site):
    site.flood([["probe_ok", [number]] for number in range(170)], delay=-900)
    run_cron(site)
    assert 100 <= len(recorded(site)) <= 120
    assert sum(day["runs"] for day in summaries(site)) == 170


def test_age_is_counted_in_days_on_record(site):
    """Three days from long ago look as a record does to a server whose date is far ahead."""
    add_days(site, time.time() - 900 * DAY, 3)
    insert(site, hook="past", started=time.time() - 900 * DAY)
    run_cron(site)
    assert (len(summaries(site)), len(recorded(site))) == (3, 1)
    add_days(site, time.time() - 500 * DAY, 398)
    site.sql("DELETE FROM wp_cronloupe_days WHERE kind = 'start'")
    run_cron(site)
    assert (len(summaries(site)), len(recorded(site))) == (399, 0)


def test_the_sites_own_limits(site):
    insert(site, 5, hook="old", started=time.time() - 9 * DAY)
    insert(site, 20, hook="recent")
    site.configure(CRONLOUPE_KEEP_DAYS=7)
    run_cron(site)
    assert [run["hook"] for run in recorded(site)] == ["recent"] * 20
    site.configure(CRONLOUPE_KEEP_ROWS=10)
    site.sql("DELETE FROM wp_cronloupe_days WHERE kind = 'start'")
    run_cron(site)
    assert site.sql("SELECT COUNT(*) FROM wp_cronloupe_runs")[0][0] == 10


def test_a_record_of_version_1_is_kept_whole_and_summed(wordpress):
    site, noon = wordpress, (int(time.time()) // DAY - 5) * DAY + DAY // 2
    site.sql(VERSION_1)
    site.set_option("cronloupe_companion", '{"version":"1.0.0","must_use":true}')
    usual = {"hook": "probe_ok", "plugin": "Shop", "started": noon, "seconds": 2, "queries": 3}
    insert(site, 250, **usual, due=noon - 10, peak_memory=7)
    insert(site, **usual | {"started": noon + DAY, "seconds": 9}, due=noon, result="fatal")
    for words in ("No licence", ""):
        error = json.dumps({"error": {"kind": "wp_die", "message": words}}, separators=(",", ":"))
        insert(site, **usual | {"hook": "caf%C3%A9"}, result="exit", details=error)
    insert(site, hook="lost", started=noon, result=None, process_lock="cronloupe-run-" + "0" * 32)
    insert(site, 4, kind="start", started_by="visit", started=noon)
    insert(site, kind="error", hook="probe_ok", result="reschedule", started=noon)
    before = recorded(site)

    install_companion(site)
    site.schedule("probe_ok", delay=-5)
    run_cron(site)
    install_companion(site)
    after = recorded(site)[: len(before)]
    changed = [
        (new["hook"], new["result"]) for old, new in zip(before, after, strict=True) if old != new
    ]
    assert changed == [("caf%C3%A9", "died"), ("lost", "killed")]
    names = ["hook", "runs", "failures", "seconds", "longest", "queries"]
    names += ["late", "worst_delay", "last_success"]
    past = [day for day in summaries(site) if day["day"] < noon + 2 * DAY]
    assert [[day[name] for name in names] for day in past] == [
        ["caf%C3%A9", 2, 1, 4, 2, 6, 0, 0, noon + 2],
        ["lost", 1, 1, 0, 0, 0, 0, 0, 0],
        ["probe_ok", 250, 0, 500, 2, 750, 0, 10, noon + 2],
        ["probe_ok", 1, 1, 9, 9, 3, 1, DAY, 0],
    ]
    assert {day["hook"]: day["runs"] for day in summaries(site, "start")} == {
        "visit": 4,
        "system-cron": 1,
    }

    # A month later, the old rows fall under the usual bounds.
    site.sql("UPDATE wp_cronloupe_days SET day = day - %s WHERE kind = 'upgrade'", [60 * DAY])
    add_days(site, time.time() - 50 * DAY, 35)
    for _ in range(2):
        site.sql("DELETE FROM wp_cronloupe_days WHERE day > %s", [noon + 2 * DAY])
        site.schedule("probe_ok", delay=-5)
        run_cron(site)
    assert sum(run["hook"] == "probe_ok" for run in recorded(site)) == 100
