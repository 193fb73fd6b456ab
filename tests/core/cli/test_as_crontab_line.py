"""`event run --due-now` with nobody watching: silent, quick on a network, and as `wp cron`."""

import time

import pytest

from cronloupe_core.cli import console
from tests.lab.copies import grow_network


@pytest.fixture
def run_due(cli):
    return lambda site, *rest: cli("event run --due-now", f"--path={site.path}", *rest)


@pytest.fixture
def network(make_wordpress):
    site = make_wordpress(multisite=True)
    grow_network(site, 5)
    return site


def test_only_a_failure_reaches_standard_error(wordpress, run_due):
    for hook in ("probe_without_callback", "probe_warn"):
        wordpress.schedule(hook, delay=-5)
    done = run_due(wordpress)
    assert "The probe warns" in done.ok
    assert "Executed a total of 2 cron events" in done.out
    assert not done.err
    wordpress.schedule("probe_throw", delay=-5)
    assert "The probe throws" in run_due(wordpress, "--quiet").error


def test_a_terminal_hears_of_a_hook_without_a_callback(wordpress, run_due, monkeypatch):
    monkeypatch.setattr(console, "is_terminal", lambda _: True)
    wordpress.schedule("probe_without_callback", delay=-6)
    wordpress.schedule("probe_ok", delay=-5)
    said = run_due(wordpress).err
    assert "probe_without_callback: The hook has no callback" in said
    assert said.count("no callback") == 1


def test_a_fresh_lock_is_left_alone_and_a_dead_one_is_taken_over(wordpress, run_due):
    wordpress.schedule("probe_ok", delay=-5)
    fresh = f"{time.time() - 3:.22f}".encode()
    wordpress.set_option("_transient_doing_cron", fresh)
    skipped = run_due(wordpress)
    assert (skipped.ok, wordpress.fired()) == ("", [])
    assert skipped.err == "Warning: A cron event run is already in progress; skipping.\n"
    assert wordpress.option("_transient_doing_cron") == fresh
    wordpress.set_option("_transient_doing_cron", f"{time.time() - 3600:.22f}")
    assert "Executed the cron event 'probe_ok'" in run_due(wordpress).ok


def test_debug_cron_names_each_event_and_masks_its_secrets(wordpress, run_due):
    wordpress.schedule("probe_ok", ["123", {"password": "hunter2"}], delay=-6)
    wordpress.schedule("probe_odd", delay=-5)
    assert sorted(run_due(wordpress, "--debug=cron").err.splitlines()) == [
        'Debug: Arguments: ["123",{"password":"*******"}]',
        "Debug: Beginning execution of cron event 'probe_odd'.",
        "Debug: Beginning execution of cron event 'probe_ok'.",
    ]


def test_a_network_loads_wordpress_only_for_the_sites_with_work(network, run_due):
    network.schedule("probe_ok", delay=-5, blog=2)
    for blog in (4, 5):
        network.set_option("cron", network.option("cron", 2), blog=blog)
    network.sql("UPDATE wp_blogs SET archived = 1 WHERE blog_id = 5")
    done = run_due(network, "--network", "--debug")
    assert sorted(firing.blog for firing in network.fired()) == [2, 4]
    assert done.err.count("loading writable") == 2
    assert "/two: Executed the cron event 'probe_ok'" in done.ok
    assert "/wp_4_: Executed the cron event 'probe_ok'" in done.out
    assert "it is archived" in done.out
    assert done.out.endswith("Executed a total of 2 cron events across 4 sites.\n")
    assert not any(network.option("_transient_doing_cron", blog) for blog in (2, 4))


def test_a_broken_site_is_named_and_keeps_no_other_from_running(network, run_due):
    network.schedule("probe_ok", delay=-5, blog=2)
    network.set_option("cron", "a:1:{broken", blog=3)
    network.sql("DROP TABLE wp_4_options")
    done = run_due(network, "--network")
    assert done.code == 1
    assert "/wp_3_: The cron row cannot be read" in done.err
    assert "/wp_4_: " in done.err
    assert "2 sites of 5 failed" in done.err
    assert [firing.blog for firing in network.fired()] == [2]


def test_sites_run_side_by_side_and_a_signal_frees_their_locks(network, spawn):
    for blog in (1, 2):
        network.schedule("probe_wait", delay=-5, blog=blog)
    process = spawn("event", "run", "--due-now", "--network", f"--path={network.path}")
    deadline = time.monotonic() + 60
    while len(network.fired()) < 2:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    process.terminate()
    assert "Interrupted" in process.communicate(timeout=60)[1]
    assert not any(network.option("_transient_doing_cron", blog) for blog in (1, 2))
