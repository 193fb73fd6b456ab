"""Recorded runs in the history, on locks and as costs."""

import subprocess

import pytest
from sqlalchemy import text

from cronloupe_core.model.history.run import RunResult
from cronloupe_core.model.history.run_filter import RunFilter
from cronloupe_core.model.locks.lock import LockState
from tests.core.doing import run_now
from tests.lab.companion import add_runs, cron_command, flood_runs, recorded, run_cron
from tests.lab.process import wait_until


def rows_sent(site):
    return int(site.access.database.rows(text("SHOW SESSION STATUS LIKE 'Rows_sent'"))[0][1])


def cron_lock(site):
    return next(lock for lock in site.snapshot().locks if lock.name == "doing_cron")


def test_last_night_from_a_computer_that_never_saw_the_site(wp, wordpress):
    wordpress.schedule("probe_warn", delay=-70)
    wordpress.schedule("probe_throw", delay=-5)
    run_cron(wordpress)
    fields = "--fields=id,hook,result,plugin,trigger,error,seconds,warnings,late_min"
    failed, fine = wp("history --format=json", fields).json
    assert (failed["hook"], failed["result"]) == ("probe_throw", "exception")
    assert "RuntimeException: The probe throws in wp-content/mu-plugins/" in failed["error"]
    assert (fine["result"], fine["plugin"], fine["trigger"]) == ("ran", "Lab probe", "system-cron")
    assert (fine["warnings"], fine["error"]) == (1, "")
    assert fine["seconds"] > 0
    assert fine["late_min"] >= 70
    wordpress.schedule("probe_throw", schedule="daily")
    assert wp("event list --hook=probe_throw --field=last_result").ok == "exception\n"
    assert "Warning: The probe warns" in wp("history show", fine["id"]).ok

    def hooks(*filters):
        return wp("history --field=hook --format=json", *filters).json

    assert hooks("--result=failed") == hooks("--result=exception") == ["probe_throw"]
    assert hooks("--hook=probe_warn", "--limit=1") == ["probe_warn"]
    assert hooks("--plugin=Lab probe", "--trigger=system-cron") == ["probe_throw", "probe_warn"]
    assert hooks("--trigger=visit") == hooks("--plugin=Other") == []
    assert wp("history --kind=start --field=summary").ok == "Cron started: 2 jobs\n"
    assert "system-cron" in wp("history --trigger=curl").error


def test_any_hook_name_comes_back(site, wordpress):
    hook = "café's 100%41 \\ 😀"
    wordpress.schedule(hook, delay=-5, schedule="hourly")
    run_cron(wordpress)
    snapshot = site.snapshot()
    assert snapshot.last_run(next(e for e in snapshot.events if e.hook == hook)).hook == hook
    for chosen in (RunFilter(hook=hook), RunFilter(search="CAFÉ'S 100%41")):
        assert [each.source.hook for each in site.run_history().entries(chosen)] == [hook]


def test_a_run_is_listed_once(open_site, wordpress):
    site = open_site(wordpress, path=str(wordpress.path))
    wordpress.schedule("probe_ok", delay=-5, schedule="hourly")
    wordpress.schedule("probe_odd")
    site.check(site.snapshot())
    run_cron(wordpress)
    snapshot = site.snapshot()
    site.check(snapshot)
    run_now(site, [event for event in snapshot.events if event.hook == "probe_odd"])
    assert len(site.history().entries()) == 2
    records = site.run_history().entries(RunFilter())
    assert [(r.summary, r.source.trigger) for r in records] == [
        ("probe_odd", "cronloupe"),
        ("probe_ok", "system-cron"),
    ]


def test_each_event_of_a_hook_has_its_own_last_run(site, wordpress):
    for number in (1, 2):
        wordpress.schedule("probe_ok", [number], delay=-5 if number == 1 else 900, schedule="daily")
    run_cron(wordpress)
    add_runs(wordpress, *[{"hook": "probe_ok", "ago": 0}] * 25)
    snapshot = site.snapshot()
    last = {e.args: snapshot.last_run(e) for e in snapshot.events if e.hook == "probe_ok"}
    assert last[b"a:1:{i:0;i:1;}"].trigger == "system-cron"
    assert last[b"a:1:{i:0;i:2;}"] is None


def test_the_job_that_holds_the_lock_until_it_is_killed(site, wordpress):
    wordpress.schedule("probe_wait", delay=-5)
    with subprocess.Popen(cron_command(wordpress)) as process:
        try:
            wait_until(lambda: recorded(wordpress))
            lock = cron_lock(site)
            assert (lock.state, lock.owner) == (LockState.HELD, "probe_wait")
            assert "probe_wait (Lab probe) has been running" in lock.reason
            assert site.check(site.snapshot()).findings == ()
        finally:
            process.kill()
    wait_until(lambda: "never finished" in cron_lock(site).reason)
    [record] = site.run_history().entries(RunFilter(result="failed"))
    assert record.result == "never finished"
    assert [each.id for each in site.check(site.snapshot()).findings] == ["unfinished-job"]


def test_the_lock_of_a_job_that_died_is_stale_at_once(site, wordpress):
    wordpress.schedule("probe_exit", delay=-5)
    run_cron(wordpress)
    lock = cron_lock(site)
    assert (lock.state, lock.owner) == (LockState.STALE, "probe_exit")


def test_on_a_cluster_a_missing_lock_is_no_sign_of_death(site, wordpress, monkeypatch):
    add_runs(wordpress, {"hook": "long", "ago": 50, "result": None, "process_lock": "elsewhere"})
    monkeypatch.setattr(site.access.process_list, "_distributed_setup", lambda _: "a cluster")
    assert site.snapshot().recent_runs.last.result is RunResult.NO_END_YET


def test_an_open_run_is_followed_to_its_end(site, wordpress):
    add_runs(wordpress, {"hook": "long", "ago": 50, "result": None}, {"hook": "next", "ago": 5})
    history, failed = site.run_history(), RunFilter(result="failed")
    assert history.latest(RunFilter(), 9)[1].result == RunResult.NO_END_YET
    assert history.latest(failed, 9) == []
    wordpress.sql("UPDATE wp_cronloupe_runs SET result = 'timeout' WHERE hook = 'long'")
    assert [each.result for each in history.latest(failed, 9)] == ["time limit"]
    wordpress.sql("TRUNCATE wp_cronloupe_runs")
    add_runs(wordpress, {"hook": "anew", "ago": 1, "result": "died"})
    assert [each.summary for each in history.latest(failed, 9)] == ["anew"]


def test_of_100_000_runs_only_the_wanted_and_then_the_new_ones_travel(site, wordpress):
    flood_runs(wordpress)
    site.snapshot()
    history = site.run_history()
    assert len(history.latest(RunFilter(), 1000)) == 1000
    assert rows_sent(site) < 2500
    add_runs(wordpress, {"hook": "new", "ago": 0})
    before = rows_sent(site)
    assert history.latest(RunFilter(), 1000)[0].summary == "new"
    assert rows_sent(site) - before <= 3
    assert len(history.latest(RunFilter(result="failed"), 1000)) == 100
    assert len(history.latest(RunFilter(search="fatal job7"), 1000)) == 100


def test_a_table_that_cannot_be_read_hides_nothing_else(site, wp, wordpress):
    wordpress.sql("DROP TABLE wp_cronloupe_runs")
    snapshot = site.snapshot()
    assert snapshot.events
    assert "cannot be read" in snapshot.record_problem
    assert [each.id for each in site.check(snapshot).findings] == ["companion-silent"]
    assert wp("event schedule probe_ok").ok
    assert "probe_ok" in wp("history").ok


def test_a_jobs_failures_and_last_success_outlast_its_later_runs(open_site, wordpress, each_way):
    add_runs(
        wordpress,
        {"hook": "pruned", "ago": 300 * 86400, "seconds": 60},
        {"hook": "busy", "ago": 9000, "result": "fatal"},
        *({"hook": "busy", "ago": 99 - number} for number in range(30)),
    )
    started = recorded(wordpress)[0]["started"]
    wordpress.sql("DELETE FROM wp_cronloupe_runs WHERE hook = 'pruned'")
    recent = open_site(wordpress).snapshot().recent_runs
    assert [run.has_failed for run in recent.by_hook["busy"]] == [True] + [False] * 20
    assert recent.last_success("pruned") == pytest.approx(started + 60, abs=1)
    assert recent.last_success("never") is None


@pytest.mark.parametrize("has_summaries", [True, False], ids=["2.0.0", "1.0.0"])
def test_costs(wp, wordpress, has_summaries):
    add_runs(
        wordpress,
        {"hook": "old", "plugin": "Old", "ago": 9 * 86400, "seconds": 999},
        {"hook": "a", "plugin": "Shop", "ago": 90, "seconds": 2, "queries": 5, "peak_memory": 7},
        {"hook": "b", "plugin": "Shop", "ago": 80, "seconds": 4, "queries": 5, "peak_memory": 9},
        {"hook": "c", "plugin": "Feed", "ago": 70, "seconds": 2, "queries": 50, "result": "died"},
        {"kind": "start", "ago": 60, "seconds": 500},
    )
    if has_summaries:
        wordpress.sql("DELETE FROM wp_cronloupe_runs WHERE hook = 'a'")
    else:
        wordpress.sql("DROP TABLE wp_cronloupe_days")
        wordpress.set_option("cronloupe_companion", '{"version": "1.0.0", "must_use": true}')
    shop, feed = wp("history costs --format=json").json
    assert list(shop.values()) == ["Shop", 6, 75, 2, 0, 10, 9]
    assert (feed["plugin"], feed["failures"]) == ("Feed", 1)
    assert wp("history costs --sort=queries --format=ids").ok == "Feed Shop"
    assert wp("history costs --by=hook --last=30 --format=ids").ok.startswith("old b ")


@pytest.mark.parametrize("words", ["history", "history costs", "check"])
def test_the_demo_tells_of_the_import(cli, words):
    assert (
        "Roastery Feed" in cli(f"{words} --demo", *["--fields=plugin"] * (words == "history")).out
    )


def test_the_fleet_is_ranked_as_one(cli):
    done = cli("history costs --demo --all-sites --format=json")
    sites = {row["plugin"]: row["sites"].split(", ") for row in done.json}
    assert sorted(sites["WordPress"]) == ["Field Notes", "Harbour Coffee"]
    assert "Daily Ledger" in done.err
