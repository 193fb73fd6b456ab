import json
import re
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest

from cronloupe_core.base.errors import CacheInTheWay, ChangedSince, NeedsForce, Refused
from cronloupe_core.model.locks.lock import LockState
from cronloupe_core.operations.locks.release import ReleaseLocks
from tests.core.doing import release, released, undo
from tests.core.model.locks.samples import lock_named, plant, samples, stored, token_lock

FIXTURE = Path(__file__).parents[5] / "shared/fixtures/locks.json"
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
def test_wordfence_keeps_its_lock_in_its_own_table(wordpress, open_site, table):
    wordpress.sql(f"CREATE TABLE {table} (name varchar(100) PRIMARY KEY, val longblob)")
    taken = str(ago(90_000)).encode()
    wordpress.sql(f"INSERT INTO {table} VALUES ('wf_scanRunning', %s), ('key', 0xFF)", [taken])
    site = open_site(wordpress)
    (lock,) = site.snapshot().locks
    assert (lock.name, lock.owner, lock.state) == ("wf_scanRunning", "Wordfence", "stale")
    assert released(release(site, [lock])) == [lock.name]
    assert dict(wordpress.sql(f"SELECT * FROM {table}")) == {"wf_scanRunning": b"", "key": b"\xff"}
    assert site.snapshot().locks == ()
    undo(site)
    assert dict(wordpress.sql(f"SELECT * FROM {table}"))["wf_scanRunning"] == taken


def test_a_name_is_found_in_any_letter_case(wordpress, site):
    names = ["IMPORT_LOCK", "größeLock", "blocklist_sync"]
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


def test_a_retaken_lock_survives_1000_races(wordpress, site, closing):
    worker = closing(wordpress.mariadb.connect())
    worker.select_db(wordpress.database)
    worker.autocommit(True)

    def put(value, delay=0):
        time.sleep(delay)
        with worker.cursor() as cursor:
            cursor.execute(
                "REPLACE INTO wp_options (option_name, option_value) VALUES (%s, %s)", [JOB, value]
            )

    put(token_lock(ago(400), ago(100)))
    shown = lock_named(site, JOB)
    started = time.monotonic()
    assert released(release(site, [shown]))
    span, outcomes = time.monotonic() - started, set()
    for race in range(1500):
        put(shown.rows[0].value)
        fresh = token_lock(ago(0), ago(-300), token=f"{race:032}")
        # 1,000 fall within the first release's time; the rest are for when others take longer.
        rival = threading.Thread(target=put, args=(fresh, span * (race % 75) / 50))
        rival.start()
        outcomes.add(bool(released(release(site, [shown], force=True))))
        rival.join()
        with worker.cursor() as cursor:
            cursor.execute("SELECT option_value FROM wp_options WHERE option_name = %s", [JOB])
            assert cursor.fetchall() == ((fresh,),)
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
