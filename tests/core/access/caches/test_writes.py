"""Edits and runs behind an object cache, with WordPress asked what it sees."""

import subprocess
import threading
import time

import pytest

from cronloupe_core.access.caches.cache import CacheOutOfReach
from cronloupe_core.base.errors import CacheInTheWay, CronBusy
from cronloupe_core.base.profile import Secret
from cronloupe_core.model.cron.edits import AddEvent, DeleteHook
from cronloupe_core.model.cron.event import NO_ARGS
from cronloupe_core.model.result import ItemState, Outcome, WriteOptions
from cronloupe_core.php.values import encode
from tests.core.doing import run_now, undo
from tests.lab import Redis, wait_until
from tests.lab.sshd import Sshd, isolate_ssh


def add(hook="probe_ok", args=NO_ARGS):
    return AddEvent(hook, int(time.time()) + 7200, None, args)


def cron_lock(wordpress):
    return wordpress.php("return get_transient('doing_cron');")


def test_wordpress_sees_edits_runs_and_undo(cached):
    wordpress = cached.wordpress
    wordpress.php("wp_cache_set('cart', 'full', 'shop');")
    wordpress.serve(fpm=True)
    # The second connection finds the options gone from the cache, and nobody has refilled it.
    assert cached.connect().apply(add()).outcome is Outcome.CONFIRMED
    site = cached.connect()
    site.apply(add("probe_odd"))
    assert wordpress.events("probe_ok")
    assert wordpress.events("probe_odd")
    undo(site)
    assert wordpress.events("probe_odd") == []

    events = [event for event in site.snapshot().events if event.hook == "probe_ok"]
    assert run_now(site, events, advance=True).items[0].state is ItemState.RAN
    assert (len(wordpress.fired()), wordpress.events("probe_ok")) == (1, [])
    assert cron_lock(wordpress) is False
    assert wordpress.php("return wp_cache_get('cart', 'shop');") == "full"


def test_a_run_that_holds_the_cached_lock_is_waited_for(cached):
    value = cached.wordpress.php(
        "set_transient('doing_cron', $v = sprintf('%.22F', microtime(true) + 30)); return $v;"
    )
    with pytest.raises(CronBusy):
        cached.connect().apply(add(), WriteOptions(wait=0))
    assert cron_lock(cached.wordpress) == value


def test_a_cache_that_is_down_stops_the_write_but_not_the_listing(cached):
    site = cached.connect()
    site.snapshot()
    row = cached.wordpress.option("cron")
    cached.wordpress.cache.stop()
    for connection in (site, cached.connect()):
        snapshot = connection.snapshot()
        assert snapshot.events
        assert "cannot be seen" in snapshot.cache.unseen_locks
        with pytest.raises(CacheInTheWay):
            connection.apply(add())
    assert cached.wordpress.option("cron") == row

    cached.wordpress.cache.start()
    cached.wordpress.php("return 1;")
    site.apply(add())
    assert cached.wordpress.events("probe_ok")


@pytest.mark.parametrize("way", ["redis", "bridge"])
@pytest.mark.parametrize("runner", ["wp-cron.php", "no lock"])
def test_no_edit_is_lost_while_jobs_run(make_wordpress, connect, way, runner):
    wordpress = make_wordpress(object_cache="redis")
    for number in range(3):
        wordpress.schedule("probe_sleep", [0.02, number], delay=-1, schedule="every_second")
    done = threading.Event()

    def keep_running():
        while not done.wait(0.05):
            if runner == "wp-cron.php":
                subprocess.run(["php", wordpress.path / "wp-cron.php"], check=True)
            else:
                wordpress.php("""foreach (range(0, 2) as $n) {
                    $due = wp_next_scheduled('probe_sleep', [0.02, $n]);
                    wp_unschedule_event($due, 'probe_sleep', [0.02, $n]);
                    wp_schedule_event($due + 1, 'every_second', 'probe_sleep', [0.02, $n]);
                    do_action_ref_array('probe_sleep', [0.02]);
                }""")

    thread = threading.Thread(target=keep_running)
    thread.start()
    try:
        wait_until(wordpress.fired)
        site = connect(wordpress, way)
        for number in range(12):
            site.apply(add("kept", encode([number])), WriteOptions(wait=60))
    finally:
        done.set()
        thread.join()
    assert sorted(event.args[0] for event in wordpress.events("kept")) == list(range(12))


@pytest.mark.parametrize("way", ["redis", "bridge"])
def test_a_networks_site_is_edited_alone(make_wordpress, connect, way):
    wordpress = make_wordpress(object_cache="redis", multisite=True)
    before = [wordpress.events(blog=blog) for blog in (1, 2)]
    connect(wordpress, way, prefix="wp_2_").apply(add())
    assert wordpress.cache.command("EXISTS", "1:options:alloptions")
    assert wordpress.events() == before[0]
    assert len(wordpress.events(blog=2)) == len(before[1]) + 1


@pytest.mark.parametrize("way", ["redis", "bridge"])
def test_the_cache_is_reached_through_ssh(
    make_wordpress, connect, closing, monkeypatch, tmp_path, way
):
    sshd = closing(Sshd()).trust(isolate_ssh(monkeypatch, tmp_path))
    wordpress = make_wordpress(object_cache="redis")
    wordpress.php("return 1;")
    site = connect(wordpress, way, ssh=sshd.ssh())
    site.apply(add())
    assert wordpress.events("probe_ok")
    sshd.drop_connections()
    site.apply(DeleteHook("probe_ok"))
    assert (wordpress.events("probe_ok"), sshd.logins) == ([], 2)


def test_the_bridge_steps_in_for_a_redis_address_that_fails(make_wordpress, connect):
    wordpress = make_wordpress(object_cache="redis")
    wordpress.serve()
    closed = f"redis://127.0.0.1:{wordpress.reserve_port()}"
    connect(wordpress, "bridge", object_cache=closed).apply(add())
    assert wordpress.events("probe_ok")


def test_the_bridge_settles_that_there_is_no_cache(wordpress, connect):
    wordpress.set_option("_site_transient_update_core", None)
    with pytest.raises(CacheInTheWay):
        connect(wordpress, "bridge", path="").apply(add())
    assert connect(wordpress, "bridge").apply(add()).outcome is Outcome.CONFIRMED


def test_a_cache_that_each_process_has_to_itself_is_not_taken_for_reached(wordpress, connect):
    drop_in = wordpress.path / "wp-content/object-cache.php"
    drop_in.write_text("<?php require ABSPATH . WPINC . '/cache.php';")
    with pytest.raises(CacheOutOfReach, match="does not share it"):
        connect(wordpress, "bridge").apply(add())


def test_redis_gets_a_password_only_when_it_wants_one(make_wordpress, connect, closing):
    server = closing(Redis(password="sésame"))
    wordpress = make_wordpress(object_cache=server, constants={"WP_REDIS_DATABASE": 3})
    wordpress.php("return 1;")
    site = connect(wordpress, "redis", object_cache=f"unix://{server.socket}?db=3")
    with pytest.raises(CacheOutOfReach, match="wants a password"):
        site.apply(add())
    wordpress.secret_values[Secret.REDIS] = "hunter2"
    with pytest.raises(CacheOutOfReach, match="turned down the password") as refusal:
        site.apply(add())
    assert "hunter2" not in str(refusal.value)
    wordpress.secret_values[Secret.REDIS] = "sésame"
    site.apply(add())
    assert wordpress.events("probe_ok")


def test_redis_over_tls_is_verified(make_wordpress, connect, closing):
    server = closing(Redis(tls=True))
    wordpress = make_wordpress(object_cache=server)
    wordpress.php("return 1;")
    with pytest.raises(CacheOutOfReach, match="certificate verify failed"):
        connect(wordpress, "redis", object_cache=server.tls_url).apply(add())
    trusting = f"{server.tls_url}?tls-ca={server.certificates.ca_file}"
    connect(wordpress, "redis", object_cache=trusting).apply(add())
    assert wordpress.events("probe_ok")
