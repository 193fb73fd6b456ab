import time

import pytest

from cronloupe_core.base.errors import ChangedSince, Overwritten, Refused
from cronloupe_core.base.profile import Scheduler
from cronloupe_core.model.cron.edits import AddEvent, ChangeEvent, DeleteHook
from cronloupe_core.model.cron.event import Problem
from cronloupe_core.model.result import ItemState, Outcome
from cronloupe_core.operations.journal import Reapply
from cronloupe_core.php.values import encode
from cronloupe_core.store.runs import saved_runs
from tests.core.doing import release, released, repair_row, run_now, undo
from tests.core.model.cron.rows import FUTURE, VERSION, key

DAY = 86400
TABLE = """CREATE TABLE wp_cavalcade_jobs (
    id BIGINT UNSIGNED PRIMARY KEY AUTO_INCREMENT, site BIGINT UNSIGNED NOT NULL,
    hook VARCHAR(255) NOT NULL, args LONGTEXT NOT NULL, start DATETIME NOT NULL,
    nextrun DATETIME NOT NULL, `interval` INT UNSIGNED, schedule VARCHAR(255),
    status VARCHAR(255) NOT NULL DEFAULT 'waiting') CHARSET utf8mb4"""
LOGS = """CREATE TABLE wp_cavalcade_logs (
    id BIGINT UNSIGNED PRIMARY KEY AUTO_INCREMENT, job BIGINT NOT NULL,
    status VARCHAR(255) NOT NULL, timestamp DATETIME NOT NULL, content LONGTEXT NOT NULL)"""
# What the bridge recognises the plugin by.
PLUGIN = """namespace HM\\Cavalcade\\Plugin;
function bootstrap() { add_filter('pre_option_cron', fn () => ['version' => 2]); }
bootstrap();"""


def date(moment):
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(moment))


def add_job(wordpress, hook, at=FUTURE, args=(), daily=False, status="waiting", blog=1):
    wordpress.sql(
        "INSERT INTO wp_cavalcade_jobs (site, hook, args, start, nextrun, `interval`, schedule,"
        " status) VALUES (%s, %s, %s, %s, %s, %s, %s, %s)",
        [blog, hook, encode(args).decode(), date(at), date(at)]
        + ([DAY, "daily"] if daily else [None, None])
        + [status],
    )


def jobs(wordpress, hook):
    query = "SELECT CAST(nextrun AS CHAR), args, `interval`, schedule, status"
    return wordpress.sql(f"{query} FROM wp_cavalcade_jobs WHERE hook = %s ORDER BY id", [hook])


def row_with_core_event(at):
    entry = {key([]): {"schedule": "daily", "args": [], "interval": DAY}}
    return encode({int(at): {"wp_version_check": entry}} | VERSION)


def listed(site, hook):
    return [event for event in site.snapshot().events if event.hook == hook]


@pytest.fixture
def tables(wordpress):
    if wordpress.login:  # Then the site's PHP is asked.
        wordpress.add_mu_plugin(PLUGIN)
    wordpress.sql(TABLE)
    wordpress.sql(LOGS)
    add_job(wordpress, "wp_version_check", time.time() + 3600, daily=True)
    return wordpress


@pytest.fixture
def live(tables):
    """The row has stood still for a month, while the table has been kept up."""
    stale = row_with_core_event(time.time() - 30 * DAY)
    tables.set_option("cron", stale)
    yield tables
    assert tables.option("cron") == stale


def test_the_jobs_of_this_site_are_its_events(live, site):
    add_job(live, "mine", args=["zoë 🎉", 1.0])
    add_job(live, "done", status="completed")
    add_job(live, "elsewhere", blog=2)
    snapshot = site.snapshot()
    assert snapshot.scheduler is Scheduler.CAVALCADE
    assert [event.hook for event in snapshot.events] == ["wp_version_check", "mine"]
    assert snapshot.events[1][:3] == (FUTURE, "mine", key(["zoë 🎉", 1.0]))
    assert site.snapshot().events is snapshot.events


def test_edits_and_undos_go_to_the_table(each_way, live, site):
    args = encode(["🎉"])
    assert site.apply(AddEvent("mine", FUTURE, "daily", args)).outcome is Outcome.CONFIRMED
    added = [(date(FUTURE), args.decode(), DAY, "daily", "waiting")]
    assert jobs(live, "mine") == added
    site.apply(ChangeEvent(listed(site, "mine")[0], time=FUTURE + 5, schedule=""))
    edited = [(date(FUTURE + 5), args.decode(), None, None, "waiting")]
    assert jobs(live, "mine") == edited
    site.apply(DeleteHook("mine"))
    for expected in ([], edited, added):
        assert jobs(live, "mine") == expected
        undo(site)
    assert jobs(live, "mine") == []


def test_exact_twins_are_both_listed_deleted_and_restored(live, site):
    for _ in range(2):
        add_job(live, "twin")
    assert len(site.apply(DeleteHook("twin")).change.removed) == 2
    assert jobs(live, "twin") == []
    undo(site)
    assert len(jobs(live, "twin")) == 2


def test_a_running_job_is_a_lock_and_cannot_be_changed_until_released(each_way, live, site):
    add_job(live, "busy", status="running")
    with pytest.raises(Refused, match="is running"):
        site.apply(DeleteHook("busy"))
    (lock,) = site.snapshot().locks
    assert (lock.state, lock.owner) == ("unknown", "Cavalcade")
    assert not released(release(site, [lock]))
    assert released(release(site, [lock], force=True))
    assert jobs(live, "busy")[0][-1] == "waiting"


def test_a_job_that_starts_during_the_edit_is_left_alone(live, site):
    add_job(live, "mine")

    class StartsMeanwhile(DeleteHook):
        def apply_to(self, draft):
            live.sql("UPDATE wp_cavalcade_jobs SET status = 'running' WHERE hook = 'mine'")
            return super().apply_to(draft)

    with pytest.raises(ChangedSince):
        site.apply(StartsMeanwhile("mine"))
    assert (len(jobs(live, "mine")), site.reader.journal.entries()) == (1, [])


def test_running_makes_a_job_due_and_revives_a_failed_one(live, site):
    add_job(live, "later", daily=True)
    add_job(live, "broken", 1_700_000_000, status="failed")
    assert listed(site, "broken")[0].problem is Problem.JOB_FAILED
    report = run_now(site, listed(site, "later") + listed(site, "broken"))
    assert [run.state for run in report.items] == [ItemState.QUEUED] * 2
    due = "SELECT hook FROM wp_cavalcade_jobs WHERE status = 'waiting' AND nextrun <= UTC_TIMESTAMP"
    assert sorted(live.sql(due)) == [("broken",), ("later",)]
    assert jobs(live, "later")[0][0] == date(FUTURE)


def test_a_failed_job_is_a_finding_with_its_log_in_the_history(live, site):
    add_job(live, "broken", time.time() - 60, status="failed")
    live.sql(
        "INSERT INTO wp_cavalcade_logs (job, status, timestamp, content)"
        " SELECT id, 'failed', UTC_TIMESTAMP, 'Out of memory' FROM wp_cavalcade_jobs"
        " WHERE hook = 'broken'"
    )
    for _ in range(2):
        findings = {finding.id: finding for finding in site.check(site.snapshot()).findings}
    assert "damaged-row" not in findings
    (run,) = saved_runs(site.reader.journal.site)
    assert (run.hook, run.result, run.error) == ("broken", "failed", "Out of memory")
    site.apply(findings["failed-in-cavalcade"].fix.edit)
    assert jobs(live, "broken")[0][-1] == "waiting"


def test_a_log_line_is_stored_without_its_secrets(live, wp, cronloupe_home):
    add_job(live, "broken", time.time() - 60, [{"token": "Own4Bn6Vc3"}], status="failed")
    live.sql(
        "INSERT INTO wp_cavalcade_logs (job, status, timestamp, content)"
        " SELECT id, 'failed', UTC_TIMESTAMP, %s FROM wp_cavalcade_jobs WHERE hook = 'broken'",
        ["Sent Own4Bn6Vc3 to https://a.test/?api_key=Key4Zq7Lm2"],
    )
    wp("check")
    stored = (cronloupe_home / "history.sqlite").read_bytes()
    assert b"Sent **** to https://a.test/?api_key=****" in stored


def test_the_unused_row_is_not_repaired(live, site):
    with pytest.raises(Refused, match="not in use"):
        repair_row(site)


def test_leftover_tables_are_ignored(tables, site):
    tables.sql("UPDATE wp_cavalcade_jobs SET nextrun = nextrun - INTERVAL 30 DAY")
    add_job(tables, "leftover", status="running")
    tables.set_option("cron", row_with_core_event(time.time() + 3600))
    snapshot = site.snapshot()
    assert (snapshot.scheduler, len(snapshot.events), snapshot.locks) == (Scheduler.WP_CRON, 1, ())
    site.apply(AddEvent("mine", FUTURE))
    assert len(tables.events("mine")) == 1


def test_in_doubt_both_are_listed_and_only_clear_edits_are_made(tables, site, open_site):
    add_job(tables, "job")
    tables.schedule("event")
    assert site.snapshot().scheduler is Scheduler.UNKNOWN
    assert len(listed(site, "wp_version_check")) == 2
    for edit in (AddEvent("mine", FUTURE), DeleteHook("wp_version_check")):
        with pytest.raises(Refused, match="Choose the scheduler"):
            site.apply(edit)
    site.apply(DeleteHook("job"))
    site.apply(DeleteHook("event"))
    assert (jobs(tables, "job"), tables.events("event")) == ([], [])
    undo(site, site.reader.journal.entries()[1].id)
    assert len(jobs(tables, "job")) == 1
    open_site(tables, scheduler=Scheduler.CAVALCADE).apply(AddEvent("mine", FUTURE))
    assert (len(jobs(tables, "mine")), tables.events("mine")) == (1, [])


def test_the_sites_php_settles_the_doubt(tables, open_site):
    def scheduler():
        return open_site(tables, path=str(tables.path)).snapshot(database_only=True).scheduler

    assert scheduler() is Scheduler.WP_CRON
    tables.add_mu_plugin(PLUGIN)
    assert scheduler() is Scheduler.CAVALCADE


def test_cron_controls_row_is_neither_shown_nor_written(wordpress, site, open_site):
    wordpress.sql("CREATE TABLE wp_a8c_cron_control_jobs (timestamp BIGINT, status VARCHAR(32))")
    before, snapshot = wordpress.option("cron"), site.snapshot()
    assert snapshot.events == ()
    report = site.check(snapshot)
    assert report.findings == ()
    assert any("Cron Control" in text for text in report.unchecked)
    for attempt in (
        snapshot.readable_events,
        lambda: repair_row(site),
        lambda: site.apply(AddEvent("a", 9)),
    ):
        with pytest.raises(Refused, match=r"Cron Control.*not in use"):
            attempt()
    assert wordpress.option("cron") == before

    wordpress.sql("INSERT INTO wp_a8c_cron_control_jobs VALUES (1700000000, 'pending')")
    wordpress.set_option("cron", row_with_core_event(time.time() + 3600))
    assert open_site(wordpress).snapshot().scheduler is Scheduler.WP_CRON


def test_a_hold_that_would_stop_nothing_is_refused(live, wp):
    assert "would stop nothing" in wp("lock hold doing_cron").error
    assert live.option("_transient_doing_cron") is None


def test_a_change_that_is_taken_back_is_reported_and_made_again_only_when_asked(live, site):
    add_job(live, "sync", daily=True)
    site.apply(ChangeEvent(listed(site, "sync")[0], time=FUTURE + 9))
    live.sql("UPDATE wp_cavalcade_jobs SET status = 'running' WHERE hook = 'sync'")
    assert site.snapshot().overwritten == ()
    change = "UPDATE wp_cavalcade_jobs SET status = 'waiting', nextrun = %s WHERE hook = 'sync'"
    live.sql(change, [date(FUTURE)])
    (entry,) = site.snapshot().overwritten
    with pytest.raises(Overwritten, match="not applied again"):
        site.apply(Reapply(entry))
    site.apply(Reapply(entry, is_asked_for=True))
    assert ([job[0] for job in jobs(live, "sync")], site.snapshot().overwritten) == (
        [date(FUTURE + 9)],
        (),
    )
