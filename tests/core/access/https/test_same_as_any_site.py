"""What differs when each step is a request that loads WordPress."""

import re
import shutil
import time
from dataclasses import replace

import pytest

from cronloupe_core.access.companion.package import plugin_files
from cronloupe_core.base.errors import CacheInTheWay, CronBusy
from cronloupe_core.model.cron.edits import AddEvent
from cronloupe_core.model.cron.lock_value import LEASE_MARK, new_lock_value
from cronloupe_core.model.history.run import RunResult
from cronloupe_core.model.history.run_filter import RunFilter
from cronloupe_core.model.locks.lock import LockState
from cronloupe_core.model.result import ItemState, Outcome, WriteOptions
from cronloupe_core.php.values import encode
from cronloupe_core.site import Site
from tests.core.doing import release, run_now, undo
from tests.core.model.cron.rows import FUTURE
from tests.core.operations.queue.tables import Queue
from tests.lab.https import IS_SWAP, over_https, requests_to
from tests.lab.runners import request_cron
from tests.lab.wordpress import FILES

ADD = AddEvent("probe_ok", FUTURE, "daily", encode([]))


def counted(server, work):
    before = len(requests_to(server))
    work()
    return requests_to(server)[before:]


@pytest.mark.parametrize("cache", [None, "redis"])
def test_an_unchanged_refresh_is_one_small_request_and_starts_no_run(
    make_wordpress, open_site, cache
):
    wordpress = make_wordpress(object_cache=cache)
    server = over_https(wordpress)
    Queue(wordpress).fill()
    wordpress.flood([[f"hook_{n % 50}", [n]] for n in range(2000)])
    wordpress.schedule("probe_ok", delay=-5)
    wordpress.configure(DISABLE_WP_CRON=None)
    wordpress.add_mu_plugin("add_filter('cron_request', function () { exit('spawned'); });")
    site = open_site(wordpress)
    for _ in range(2):
        site.snapshot()
    [line] = counted(server, site.snapshot)
    assert int(line.split()[9]) < 4000
    assert wordpress.option("_transient_doing_cron") is None
    assert not wordpress.fired()


@pytest.mark.parametrize("cache", [None, "memcached"])
def test_a_confirmed_add_takes_four_requests_from_a_cold_start(make_wordpress, on, cache):
    wordpress = make_wordpress(object_cache=cache)
    server = over_https(wordpress)
    wordpress.events()  # Fills the cache with the old row.
    done = []
    lines = counted(
        server, lambda: done.append(on(wordpress)("event schedule probe_ok +1day daily"))
    )
    assert (done[0].err, len(lines)) == ("", 4)
    assert len(wordpress.events("probe_ok")) == 1


@pytest.mark.parametrize("moment", ["init", "shutdown"])
def test_a_plugin_that_rewrites_the_row_in_our_own_requests_undoes_nothing(wordpress, site, moment):
    wordpress.add_mu_plugin(
        f"PHP_SAPI === 'cli' || add_action('{moment}',"
        " fn () => wp_schedule_single_event(time() + 999, 'late', [uniqid()]));"
    )
    assert site.apply(ADD).outcome is Outcome.CONFIRMED
    assert len(wordpress.events("probe_ok")) == 1
    assert len(wordpress.events("late")) >= 3


def test_the_request_that_swaps_the_row_does_not_put_its_old_copy_back(wordpress, site):
    wordpress.add_mu_plugin(
        "add_action('shutdown', fn () => PHP_SAPI !== 'cli'"
        f" && {IS_SWAP}"
        " && wp_schedule_single_event(time() + 999, 'late'));"
    )
    assert site.apply(ADD).outcome is Outcome.CONFIRMED
    assert [len(wordpress.events(hook)) for hook in ("probe_ok", "late")] == [1, 1]


def test_a_lock_taken_over_https_is_alive_without_a_connection_until_it_is_not_renewed(
    wordpress, closing
):
    by_database = closing(Site(wordpress.profile(is_wordpress_user=True), wordpress.secrets))
    wordpress.set_option("_transient_doing_cron", new_lock_value(time.time() - 30, LEASE_MARK))
    with pytest.raises(CronBusy):
        by_database.apply(ADD, WriteOptions(wait=0.1))
    wordpress.set_option("_transient_doing_cron", new_lock_value(time.time() - 70, LEASE_MARK))
    assert by_database.apply(ADD).outcome is Outcome.CONFIRMED


def test_runs_give_their_output_with_nobody_logged_in_and_are_on_record(wordpress, site):
    wordpress.add_mu_plugin(
        "add_action('probe_who', function () { ob_start(); trigger_error('Hm', E_USER_WARNING);"
        " $mail = ob_get_clean(); echo get_current_user_id(), strpos($mail, 'cronloupe'),"
        " $_SERVER['PHP_AUTH_PW'] ?? ''; });"
    )
    hooks = ("probe_who", "probe_exit", "probe_fatal", "probe_throw", "probe_print")
    wordpress.flood([[hook, []] for hook in hooks])
    items = run_now(site, [event for event in site.snapshot().events if event.hook in hooks]).items
    assert [item.state for item in items] == ["ran", "ran", "failed", "failed", "ran"]
    assert [item.output for item in items] == ["0", "Leaving", "", "", "Hello from the job"]
    assert "Hm" in items[0].php_errors[0]
    assert "memory" in items[2].detail
    assert wordpress.option("_transient_doing_cron") is None

    history = site.run_history()
    results = [RunResult.RAN, RunResult.EXCEPTION, RunResult.MEMORY, RunResult.EXIT, RunResult.RAN]
    assert [each.run.result for each in history.entries(RunFilter()) if each.run] == results
    assert [each.result for each in history.entries(RunFilter(hook="probe_exit"), 1)] == ["exit"]
    assert sorted(cost.hook for cost in history.costs(3600)) == sorted(hooks)
    assert site.snapshot().recent_runs.last.hook == "probe_print"


def test_a_lock_in_the_object_cache_is_found_released_and_brought_back(make_wordpress, open_site):
    wordpress = make_wordpress(object_cache="redis")
    over_https(wordpress)
    wordpress.php("set_transient('wc_installing', 'yes', 600);")
    site = open_site(wordpress)
    [lock] = site.snapshot().locks
    assert lock.state is not LockState.STALE
    release(site, [lock], force=True)
    assert wordpress.php("return get_transient('wc_installing');") is False
    undo(site)
    assert wordpress.php("return get_transient('wc_installing');") == "yes"


def test_behind_apcu_the_web_server_sees_a_change_and_a_released_lock(make_wordpress, open_site):
    wordpress = make_wordpress(constants={"LAB_APCU": True})
    over_https(wordpress)
    shutil.copy(FILES / "object-cache.php", wordpress.path / "wp-content")
    wordpress.schedule("probe_exit", delay=-5)
    request_cron(wordpress)  # It fills the cache, and leaves its lock there.
    assert wordpress.option("_transient_doing_cron") is None
    site = open_site(wordpress)
    [lock] = site.snapshot().locks
    release(site, [lock], force=True)
    assert site.apply(replace(ADD, time=int(time.time()) - 5)).outcome is Outcome.CONFIRMED
    request_cron(wordpress)
    assert [each.sapi for each in wordpress.fired("probe_ok")] == ["fpm-fcgi"]


def test_nothing_is_written_while_the_cache_holds_another_sites_options(make_wordpress, open_site):
    wordpress = make_wordpress(object_cache="redis")
    over_https(wordpress)
    wordpress.php(
        "$all = ['siteurl' => 'https://other.test'] + wp_load_alloptions();"
        "wp_cache_set('alloptions', $all, 'options');"
    )
    before = wordpress.option("cron")
    with pytest.raises(CacheInTheWay, match=r"options of https://other\.test"):
        open_site(wordpress).apply(ADD)
    assert wordpress.option("cron") == before


def test_a_networks_sites_are_read_together_and_each_runs_as_itself(make_wordpress, fleet):
    wordpress = make_wordpress(multisite=True)
    server = over_https(wordpress)
    network = fleet.open(wordpress.profile(), wordpress.secrets)
    members = fleet.members(network)
    [added] = members[1].apply(ADD).change.added
    assert (len(wordpress.events("probe_ok")), len(wordpress.events("probe_ok", blog=2))) == (0, 1)
    answers = list(fleet.member_snapshots(network, members))
    assert [added.hook in {e.hook for e in a.value.events} for a in answers] == [False, True]
    assert len(counted(server, lambda: list(fleet.member_snapshots(network, members)))) == 1
    assert run_now(members[1], [added]).items[0].state is ItemState.RAN
    assert [(each.blog, each.doing_cron) for each in wordpress.fired()] == [(2, True)]


def test_health_finds_a_missed_post_and_leaves_nothing_unchecked(wordpress, site):
    wordpress.sql(
        "UPDATE wp_posts SET post_status = 'future', post_date_gmt = '2020-01-01' WHERE ID = 1"
    )
    report = site.check(site.snapshot())
    assert any("post" in finding.id for finding in report.findings)
    assert report.unchecked == ()
    assert any("error log" in remark for remark in report.remarks)


def test_the_bridges_files_ask_nothing_of_the_routes_that_they_lack():
    files = plugin_files(routes=True)
    channel = files["cronloupe-companion/Channel.php"]
    members = set(re.findall(rb"Routes.Channel::(\$?\w+)", b"".join(files.values())))
    assert {b"send", b"$on_death"} <= members
    assert [
        name
        for name in members
        if not re.search(rb"static (function )?" + re.escape(name), channel)
    ] == []


def test_a_saved_site_survives_an_export_and_an_import(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("CRONLOUPE_WP_PASSWORD", "a secret")
    assert cli("site add client --wp=https://jo@example.test/blog?http-user=staging").ok
    (tmp_path / "sites.json").write_text(exported := cli("site export").ok)
    assert "secret" not in exported
    assert "stays valid" in cli("site remove client --yes").ok
    assert cli("site import", tmp_path / "sites.json").ok
    assert cli("site export").ok == exported
