"""How many requests each job takes: every one of them loads WordPress."""

import threading

import pytest

from cronloupe_core.access.https import bridge
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.result import ItemState
from tests.core.doing import run_now
from tests.core.operations.queue.tables import Queue
from tests.lab import wait_until
from tests.lab.companion import add_runs
from tests.lab.https import over_https, requests_to, take_notes


def counted(server, work):
    before = len(requests_to(server))
    work()
    return len(requests_to(server)) - before


def shop(wordpress):
    """Has a record, Wordfence's table, scheduled posts and a queue with failing actions."""
    server = over_https(wordpress)
    queue = Queue(wordpress)
    for n in range(12):
        queue.add("shop_failing", "failed", due=-5000 + n, tried=-4000 + n)
        queue.add("shop_late", due=-90_000 + n)
    wordpress.sql("CREATE TABLE wp_wfconfig (name varchar(100) PRIMARY KEY, val longblob)")
    wordpress.flood([[f"hook_{n % 50}", [n]] for n in range(200)])
    add_runs(wordpress, *({"hook": f"hook_{n % 2}", "ago": 9000 - n} for n in range(60)))
    take_notes(wordpress)
    return server


def test_the_requests_of_each_command_on_a_shop(wordpress, on, open_site):
    server = shop(wordpress)
    wp = on(wordpress)
    commands = ("event list", "event schedule probe_ok +1day daily")
    assert [counted(server, lambda words=words: wp(words).ok) for words in commands] == [1, 4]

    site, snapshots = open_site(wordpress), []
    assert counted(server, lambda: snapshots.append(site.snapshot())) == 2
    assert snapshots[0].code
    assert snapshots[0].recent_runs.rows


@pytest.mark.parametrize("cache", [None, "redis"])
def test_a_check_of_a_shop_in_trouble_takes_four_requests(make_wordpress, on, cache):
    wordpress, done = make_wordpress(object_cache=cache), []
    server = shop(wordpress)
    assert counted(server, lambda: done.append(on(wordpress)("check"))) <= 4
    assert "shop_failing" in done[0].out
    assert "shop_late" in done[0].out


def due(wordpress, site, hooks):
    for n, hook in enumerate(hooks):
        wordpress.schedule(hook, [n], delay=n - 60)
    return [event for event in site.snapshot().events if event.hook.startswith("probe_")]


def test_jobs_share_a_request_until_one_fails(wordpress, server, site):
    events = due(wordpress, site, ["probe_ok"] * 4 + ["probe_throw"] + ["probe_ok"] * 2)
    before = len(requests_to(server))
    results = [item.state for item in run_now(site, events).items]
    assert results == [ItemState.RAN] * 4 + [ItemState.FAILED] + [ItemState.RAN] * 2
    assert [each.args for each in wordpress.fired()] == [[n] for n in range(7)]
    assert sum("/run" in line for line in requests_to(server)[before:]) == 2


def test_a_request_starts_no_job_after_its_time(wordpress, server, site, monkeypatch):
    monkeypatch.setattr(bridge, "_STARTING_SECONDS", 0)
    events = due(wordpress, site, ["probe_ok"] * 3)
    assert {item.state for item in run_now(site, events).items} == {ItemState.RAN}
    assert sum("/run" in line for line in requests_to(server)) == 3


@pytest.mark.parametrize("holds_replies_back", [False, True])
def test_after_a_cancel_each_job_is_reported_as_it_fared(
    wordpress, open_site, monkeypatch, holds_replies_back
):
    monkeypatch.setattr(bridge, "_STARTING_SECONDS", 2)
    over_https(wordpress)
    if holds_replies_back:
        wordpress.add_mu_plugin(
            "header_register_callback(fn () => header_remove('X-Accel-Buffering'));"
        )
    site, progress = open_site(wordpress), Progress()
    events = due(wordpress, site, ["probe_ok", "probe_wait", "probe_ok"])
    threading.Thread(
        target=lambda: wait_until(lambda: wordpress.fired("probe_wait")) and progress.cancel()
    ).start()
    states = [item.state for item in run_now(site, events, progress=progress).items]
    first = ItemState.RUNNING if holds_replies_back else ItemState.RAN
    assert states == [first, ItemState.RUNNING, ItemState.NOT_RUN]
    (wordpress.path / "wp-content/gate").touch()
    wait_until(lambda: not any(run.result.is_open for run in site.snapshot().recent_runs.rows))
    assert [each.hook for each in wordpress.fired()] == ["probe_ok", "probe_wait"]
