"""Locks that live only in the cache."""

import random
import subprocess
import threading
import time

import pytest
import redis

from cronloupe_core.model.locks.kind import LockKind
from cronloupe_core.model.locks.lock import LockState
from cronloupe_core.operations.locks.hold import EndHold, Hold
from cronloupe_core.store.lock_patterns import save_patterns
from tests.core.doing import release, undo

TOKEN = "(object) ['token' => str_repeat('a', 32), 'acquired_at' => 1, 'expires_at' => 1700000000]"


def locks_of(site):
    return {lock.name: lock for lock in site.snapshot().locks}


def test_cached_locks_are_listed_released_and_put_back(cached):
    wordpress = cached.wordpress
    wordpress.set_option("_transient_left_over_process_lock", b"0.1 1500000000")
    wordpress.php(f"""
        set_transient('doing_cron', '1500000000.5');
        set_site_transient('mail_process_lock', '0.1 ' . (time() - 120), 900);
        update_site_option('mail_batch_abc', [1]);
        update_option('shop_cron_lock_sync', {TOKEN});
    """)
    site = cached.connect()
    locks = locks_of(site)
    # Only its lifetime shows that the process lock is held, and Memcached does not tell that.
    is_redis = cached.kind == "redis"
    assert {name: lock.state for name, lock in locks.items()} == {
        "doing_cron": LockState.STALE,
        "mail_process_lock": LockState.HELD if is_redis else LockState.UNKNOWN,
        "shop_cron_lock_sync": LockState.STALE,
    }
    assert ("cannot be searched" in site.snapshot().cache.unseen_locks) is not is_redis

    read = """return [get_transient('doing_cron'), get_site_transient('mail_process_lock'),
        get_option('shop_cron_lock_sync')];"""
    before = wordpress.php(read)
    for lock in locks.values():
        assert not release(site, [lock], force=True).errors
    assert wordpress.php(read) == [False] * 3
    assert locks_of(site) == {}
    for _ in locks:
        undo(site)
    assert wordpress.php(read) == before
    if is_redis:
        assert locks_of(site)["mail_process_lock"].expires == pytest.approx(
            locks["mail_process_lock"].expires, abs=60
        )


def test_a_hold_on_cron_is_kept_in_the_cache(cached):
    wordpress = cached.wordpress
    wordpress.schedule("probe_ok", delay=-60)
    run_cron = ["php", wordpress.path / "wp-cron.php"]
    site, hold = cached.connect(), Hold("doing_cron", 300)
    site.apply(hold)
    subprocess.run(run_cron, check=True)
    assert wordpress.fired() == []
    assert site.apply(EndHold(hold)).entry_ids
    subprocess.run(run_cron, check=True)
    assert len(wordpress.fired()) == 1


def test_a_lock_that_was_retaken_is_left_alone(cached):
    cached.wordpress.php("set_transient('doing_cron', '1500000000.5');")
    site = cached.connect()
    shown = locks_of(site)["doing_cron"]
    cached.wordpress.php("set_transient('doing_cron', '1500000001.5');")
    assert release(site, [shown], force=True).errors
    assert cached.wordpress.php("return get_transient('doing_cron');") == "1500000001.5"


@pytest.mark.parametrize("way", ["redis", "bridge"])
def test_a_networks_locks_are_released_for_wordpress(make_wordpress, connect, way):
    wordpress = make_wordpress(object_cache="redis", multisite=True)
    wordpress.php(
        f"""set_site_transient('mail_process_lock', '0.1 1500000000');
        update_site_option('net_cron_lock_sync', {TOKEN});""",
        blog=2,
    )
    site = connect(wordpress, way, prefix="wp_2_")
    locks = locks_of(site)
    assert sorted(locks) == ["mail_process_lock", "net_cron_lock_sync"]
    assert not release(site, list(locks.values())).errors
    read = (
        "return [get_site_transient('mail_process_lock'), get_site_option('net_cron_lock_sync')];"
    )
    assert wordpress.php(read, blog=2) == [False, False]


@pytest.mark.parametrize("way", ["redis", "bridge"])
def test_a_users_pattern_finds_a_lock_among_many_keys(make_wordpress, connect, way):
    wordpress = make_wordpress(object_cache="redis")
    wordpress.php("set_transient('import_busy_7', 1500000000); set_transient('my_blocks', 1);")
    filler = (word for number in range(35_000) for word in (f"wp:posts:{number}", "x"))
    wordpress.cache.command("MSET", *filler)
    save_patterns([LockKind("import_busy_*", "Importer", lifetime=60)])
    locks = locks_of(connect(wordpress, way))
    assert {name: lock.state for name, lock in locks.items()} == {"import_busy_7": LockState.STALE}


def test_without_a_way_to_the_cache_the_list_owns_up(make_wordpress, connect):
    wordpress = make_wordpress(object_cache="redis")
    wordpress.php("set_transient('doing_cron', '1500000000.5');")
    snapshot = connect(wordpress, "bridge", path="").snapshot()
    assert snapshot.locks == ()
    assert "cannot be seen" in snapshot.cache.unseen_locks


def test_a_lock_retaken_during_its_release_survives_1000_races(make_wordpress, connect, closing):
    wordpress = make_wordpress(object_cache="redis")
    wordpress.php("return 1;")
    cache = connect(wordpress, "redis").access.cache()
    worker = closing(redis.Redis(wordpress.cache.host, wordpress.cache.port))
    key, chance = "wp:transient:race_lock", random.Random(1)

    def retake(delay):
        time.sleep(delay)
        worker.set(key, "new")

    for _ in range(1000):
        worker.set(key, "old")
        thread = threading.Thread(target=retake, args=(chance.uniform(0, 0.0005),))
        thread.start()
        cache.swap(("transient", "race_lock"), b"old", None)
        thread.join()
        assert worker.get(key) == b"new"


def test_the_bridge_keeps_a_lock_retaken_between_its_look_and_its_delete(make_wordpress, connect):
    wordpress = make_wordpress(object_cache="redis")
    wordpress.php("set_transient('race_lock', 'old');")
    drop_in = wordpress.path / "wp-content/object-cache.php"
    retake = """$found = isset($this->local[$name]);
        if ($key === 'race_lock') {
            $worker = new Redis(); $worker->connect(WP_REDIS_HOST, WP_REDIS_PORT);
            $worker->set($name, 'new');
        }"""
    drop_in.write_text(drop_in.read_text().replace("$found = isset($this->local[$name]);", retake))
    cache = connect(wordpress, "bridge").access.cache()
    assert not cache.swap(("transient", "race_lock"), b"old", None)
    assert wordpress.cache.command("GET", "wp:transient:race_lock") == b"new"
