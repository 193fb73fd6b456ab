import itertools
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from cronloupe_core.access.database.connection import Database
from cronloupe_core.base.errors import CacheInTheWay, ChangedSince, NeedsForce, Refused
from cronloupe_core.model.locks.lock import LockState
from cronloupe_core.operations.locks.monitor import ReleaseDeadLocks
from cronloupe_core.operations.locks.release import ReleaseLocks
from tests.core.doing import release, released, undo
from tests.core.model.locks.samples import lock_named, plant, samples, stored, token_lock
from tests.lab import wait_until
from tests.lab.companion import install_companion, run_cron
from tests.lab.runners import in_background

FIXTURE = Path(__file__).parents[5] / "shared/fixtures/locks.json"
WAITING_FOR_A_ROW = (
    "SHOW GLOBAL STATUS WHERE Variable_name = 'Innodb_row_lock_current_waits' AND Value > 0"
)
JOB = "shop_cron_lock_orders"


def ago(seconds):
    return int(time.time()) - seconds


@pytest.mark.parametrize(
    "options", [{}, {"engine": "MyISAM"}, {"multisite": True}], ids=["single", "myisam", "network"]
)
def test_every_kind_is_listed_released_and_put_back(make_wordpress, open_site, options):
    wordpress, network = make_wordpress(**options), "multisite" in options
    where = {"blog": 2 if network else 1, "network": network}
    site = open_site(wordpress, prefix="wp_2_" if network else "wp_", object_cache="none")
    clean, kinds = stored(wordpress, **where), samples(ago(7200))
    for sample in kinds:
        plant(wordpress, sample.rows, **where)
    planted = stored(wordpress, **where)

    locks = site.snapshot().locks
    assert {lock.name: lock.state for lock in locks} == {sample.name: "stale" for sample in kinds}
    report = release(site, locks)

    assert (released(report), report.errors) == ([lock.name for lock in locks], [])
    after = {name: value for sample in kinds for name, value in sample.after.items()}
    assert stored(wordpress, **where) == clean | after
    assert site.snapshot().locks == ()
    undo(site)
    assert stored(wordpress, **where) == planted


def test_every_kind_is_held_while_fresh_and_needs_force(wordpress, open_site):
    site = open_site(wordpress, is_wordpress_user=False)
    kinds = [sample for sample in samples(ago(5)) if sample.name != "doing_cron"]
    for sample in kinds:
        plant(wordpress, sample.rows)
    before, locks = stored(wordpress), site.snapshot().locks
    assert {lock.name: lock.state for lock in locks} == {sample.name: "held" for sample in kinds}

    assert {type(error) for error in release(site, locks).errors} == {NeedsForce}
    assert len(site.preview(ReleaseLocks(locks, force=True)).having("planned")) == len(locks)
    assert stored(wordpress) == before
    assert released(release(site, locks, force=True)) == [lock.name for lock in locks]
    assert site.snapshot().locks == ()


@pytest.mark.skipif(not FIXTURE.exists(), reason="needs the sample data")
def test_the_sample_rows_come_out_as_stated(wordpress, site):
    cases = json.loads(
        re.sub(r"<now([-+]\d+)>", lambda m: str(ago(-int(m[1]))), FIXTURE.read_text())
    )
    expected = stored(wordpress)
    for case in cases:
        plant(wordpress, case["rows"])
        expected |= case.get("after_release", case["rows"])
    locks = site.snapshot().locks
    assert {k.name: k.state for k in locks} == {c["name"]: c["state"] for c in cases if "name" in c}
    release(site, [lock for lock in locks if lock.state is LockState.STALE])
    assert stored(wordpress) == expected


def test_wordpress_can_take_its_own_locks_again(wordpress, site):
    take = """require_once ABSPATH . 'wp-admin/includes/class-wp-upgrader.php';
        return [WP_Upgrader::create_lock('core_updater', 900),
            get_site_transient('x_process_lock')];"""
    assert wordpress.php(take) == [True, False]
    wordpress.php("set_site_transient('x_process_lock', microtime(), 600);")
    assert wordpress.php(take)[0] is False
    locks = site.snapshot().locks
    assert [(k.name, k.state) for k in locks] == [
        ("core_updater.lock", "held"),
        ("x_process_lock", "held"),
    ]
    release(site, locks, force=True)
    assert wordpress.php(take) == [True, False]


def test_twin_rows_in_sitemeta_go_together(make_wordpress, open_site):
    wordpress = make_wordpress(multisite=True)
    site = open_site(wordpress, object_cache="none")
    (sample,) = (sample for sample in samples(ago(900)) if sample.pattern == "*_process_lock")
    later = next(one.rows for one in samples(ago(800)) if one.pattern == sample.pattern)
    for rows in (sample.rows, sample.rows, later):
        plant(wordpress, rows, network=True)
    assert len(released(release(site, site.snapshot().locks))) == 1
    assert not sample.rows.keys() & stored(wordpress, network=True).keys()


@pytest.mark.parametrize("table", ["wp_wfconfig", "wp_wfConfig"])
def test_wordfence_keeps_its_locks_in_its_own_table(each_way, wordpress, open_site, table):
    wordpress.sql(f"CREATE TABLE {table} (name varchar(100) PRIMARY KEY, val longblob)")
    old = b"%d" % ago(90_000)
    kept = {"key": b"\xff", "a.lockout": old, "wfSyncGeoIP.lock": b"%d" % ago(60)}
    planted = {"wf_scanRunning": old, "wfAutoUpdate.lock": old, **kept}
    for row in planted.items():
        wordpress.sql(f"INSERT INTO {table} VALUES (%s, %s)", row)
    site = open_site(wordpress)
    locks = site.snapshot().locks
    assert {(lock.name, lock.owner, lock.state) for lock in locks} == {
        ("wf_scanRunning", "Wordfence", "stale"),
        ("wfAutoUpdate.lock", "Wordfence", "stale"),
        ("wfSyncGeoIP.lock", "Wordfence", "held"),
    }
    assert set(released(release(site, locks))) == {"wf_scanRunning", "wfAutoUpdate.lock"}
    assert dict(wordpress.sql(f"SELECT * FROM {table}")) == {"wf_scanRunning": b"", **kept}
    undo(site)
    assert dict(wordpress.sql(f"SELECT * FROM {table}")) == planted


def test_a_backup_keeps_its_lock_while_it_runs_or_will_resume(wordpress, site):
    install_companion(wordpress)
    plant(wordpress, next(s.rows for s in samples(ago(900)) if s.name == "updraftplus_locked_fd"))
    waits = "<?php add_action('updraft_backup', fn () => do_action('probe_wait'));"
    (wordpress.path / "wp-content/mu-plugins/backup.php").write_text(waits)
    wordpress.schedule("updraft_backup", delay=-5)
    with in_background(lambda: run_cron(wordpress)):
        try:
            wait_until(wordpress.fired)
            assert lock_named(site, "updraftplus_locked_fd").state == "held"
            assert not site.apply(ReleaseDeadLocks(0)).entry_ids
        finally:
            wordpress.open_gate()
    assert lock_named(site, "updraftplus_locked_fd").state == "stale"
    wordpress.schedule("updraft_backup_resume", delay=300)
    assert lock_named(site, "updraftplus_locked_fd").state == "unknown"


def test_a_name_is_found_in_any_letter_case(wordpress, site):
    names = ["IMPORT_LOCK", "größeLock", "blocklist_lock"]
    plant(wordpress, dict.fromkeys(names, token_lock(ago(99), ago(9))))
    assert set(released(release(site, site.snapshot().locks))) == set(names)


def test_an_unknown_lock_is_released_only_by_itself(wordpress, site):
    plant(wordpress, {"my_import_lock": "busy", "term_split.lock": str(ago(9000))})
    unknown, stale = site.snapshot().locks
    assert released(release(site, [unknown, stale], force=True)) == [stale.name]
    assert isinstance(release(site, [unknown]).errors[0], NeedsForce)
    assert released(release(site, [unknown], force=True)) == [unknown.name]


def test_a_lock_is_judged_again_when_it_is_released(wordpress, site):
    wordpress.set_option("core_updater.lock", str(ago(5)))
    wrongly_stale = replace(lock_named(site, "core_updater.lock"), state=LockState.STALE)
    assert isinstance(release(site, [wrongly_stale]).errors[0], NeedsForce)


def test_one_retaken_or_freed_lock_does_not_hold_up_the_rest(wordpress, site):
    plant(wordpress, {f"{name}_lock": token_lock(ago(99), ago(9)) for name in "abc"})
    locks = site.snapshot().locks
    plant(wordpress, {"a_lock": token_lock(ago(50), ago(5)), "b_lock": None})
    retaken, freed, taken = release(site, locks, force=True).items
    assert isinstance(retaken.error, ChangedSince)
    assert (freed.was_gone, freed.state, taken.state) == (True, "skipped", "done")
    assert [lock.name for lock in site.snapshot().locks] == ["a_lock"]


def test_a_lock_that_is_retaken_after_any_statement_survives(wordpress, site, monkeypatch):
    plant(wordpress, {JOB: token_lock(ago(400), ago(100))})
    shown = lock_named(site, JOB)
    fresh = token_lock(ago(0), ago(-300), token="f" * 32)
    execute, outcomes = Database._execute, set()
    with ThreadPoolExecutor(1) as rival:
        for step in itertools.count():
            wordpress.set_option(JOB, shown.rows[0].value)
            statements, retaking = itertools.count(), []

            def racing(*arguments, step=step, statements=statements, retaking=retaking):
                if next(statements) == step:
                    retaking.append(rival.submit(wordpress.set_option, JOB, fresh))
                    wait_until(lambda: retaking[0].done() or wordpress.sql(WAITING_FOR_A_ROW))
                return execute(*arguments)

            with monkeypatch.context() as patch:
                patch.setattr(Database, "_execute", racing)
                was_released = bool(released(release(site, [shown], force=True)))
            if not retaking:
                break
            retaking[0].result()
            outcomes.add(was_released)
            assert wordpress.option(JOB) == fresh.encode()
    assert outcomes == {True, False}


def test_a_cache_stands_in_the_way_of_all_but_raw_sql_locks(wordpress, site):
    cache = 'a:1:{i:0;s:27:"redis-cache/redis-cache.php";}'
    plant(
        wordpress,
        {"active_plugins": cache, "term_split.lock": "0", JOB: token_lock(ago(99), ago(9))},
    )
    report = release(site, site.snapshot().locks)
    assert released(report) == ["term_split.lock"]
    assert isinstance(report.errors[0], CacheInTheWay)
    assert wordpress.option(JOB)


def test_a_read_only_site_is_refused(wordpress, open_site):
    wordpress.set_option("term_split.lock", "0")
    site = open_site(wordpress, read_only=True)
    with pytest.raises(Refused, match="read-only"):
        release(site, site.snapshot().locks)
    assert wordpress.option("term_split.lock") == b"0"
