"""Silencing a site. WordPress, and each way of starting its cron, says whether it holds."""

import json
import os
import time
from pathlib import Path

import pytest

from cronloupe_core.base.errors import Refused
from cronloupe_core.base.profile import Environment
from cronloupe_core.operations.companion import RemoveCompanion
from cronloupe_core.operations.health.fixes import operation_for
from cronloupe_core.operations.silence import LiftSilence, SilenceSite
from tests.core.operations.queue.tables import Queue
from tests.lab.companion import install_companion, run_cron
from tests.lab.https import over_https
from tests.lab.php import PhpError
from tests.lab.runners import request_cron, run_lockless

# What `wp cron event run HOOK` does: it goes by the row, whether or not anything is due.
BY_NAME = """
define('DOING_CRON', true);
foreach (_get_cron_array() as $time => $hooks) {
    foreach ($hooks[$input] ?? [] as $event) {
        $schedule = $event['schedule'];
        $schedule && wp_reschedule_event($time, $schedule, $input, $event['args']);
        wp_unschedule_event($time, $input, $event['args']);
        do_action_ref_array($input, $event['args']);
    }
}
"""


def findings(site):
    return {finding.id: finding for finding in site.check(site.snapshot()).findings}


def test_nothing_runs_and_nothing_is_lost_until_it_is_lifted(wp, wordpress):
    install_companion(wordpress).serve()
    wordpress.schedule("probe_ok", ["once"], delay=-7200)
    wordpress.schedule("probe_sleep", [0], delay=-7200, schedule="daily")
    Queue(wordpress).fill()
    assert "cron-not-running" in wp("check").out
    assert "Dry run" in wp("silence on --dry-run").ok
    assert wordpress.option("cronloupe_silence") is None
    assert "Silenced" in wp("silence on").ok
    row = wordpress.option("cron")

    run_cron(wordpress)
    request_cron(wordpress)
    run_lockless(wordpress)
    for hook in ("probe_ok", "probe_sleep"):
        with pytest.raises(PhpError, match="has silenced"):
            wordpress.php(BY_NAME, hook)
    assert "silenced" in wp("event run probe_ok").error
    assert wordpress.fired() == []
    assert wordpress.option("cron") == row
    found = wp("check --field=id").out.split()
    assert "silenced" in found
    assert not {"cron-not-running", "missed-events", "queue-backlog"} & set(found)
    assert wp("event list --hook=probe_ok --field=status").ok == "silenced\n"
    assert "already" in wp("silence on").ok

    assert "will now run" in wp("silence off").ok
    assert "cron-not-running" not in wp("check").out
    assert wp("undo").ok
    run_cron(wordpress)
    assert wordpress.fired() == []
    assert "Lifted" in wp("silence off").ok
    run_cron(wordpress)
    assert len(wordpress.fired()) == 2


def test_a_plugin_may_still_tidy_up_its_events(site, wordpress):
    install_companion(wordpress)
    time = wordpress.schedule("probe_ok")
    site.apply(SilenceSite())
    wordpress.add_mu_plugin(
        f"add_action('wp_loaded', fn () => wp_unschedule_event({time}, 'probe_ok'));"
    )
    assert run_cron(wordpress).stdout == b""
    assert wordpress.events("probe_ok") == []


def test_without_the_companion_it_says_what_still_runs(wp, wordpress, open_site):
    assert "WP-CLI still runs" in wp("silence on").error
    install_companion(wordpress)
    (wordpress.path / "wp-content/mu-plugins/cronloupe-companion.php").unlink()
    (wordpress.path / "wp-content/mu-plugins/cronloupe-companion/Silence.php").unlink()
    with pytest.raises(Refused, match="needs the companion"):
        open_site(wordpress, path=str(wordpress.path)).apply(SilenceSite())
    assert wordpress.option("cronloupe_silence") is None


def test_a_copy_of_the_database_is_not_silenced_and_says_so(make_wordpress, open_site):
    staging, live = (install_companion(make_wordpress()) for _ in range(2))
    open_site(staging).apply(SilenceSite())
    live.set_option("cronloupe_silence", staging.option("cronloupe_silence"))
    live.schedule("probe_ok", delay=-5)
    run_cron(live)
    assert live.fired("probe_ok")
    site = open_site(live, environment=Environment.PRODUCTION)
    site.apply(operation_for(findings(site)["silence-copied"].fix))
    assert live.option("cronloupe_silence") is None


def test_a_database_of_the_same_name_on_another_site(wordpress, open_site):
    """The mark's server is altered by hand, as if the database had been loaded on another."""
    install_companion(wordpress).schedule("probe_ok", delay=-5)
    open_site(wordpress).apply(SilenceSite())
    mark = json.loads(wordpress.option("cronloupe_silence"))
    cases = [
        # Is the address new, is the server, what does the site declare, and does it stay silent?
        (False, False, None, True),
        (True, False, None, True),
        (False, True, None, True),
        (False, False, "production", True),
        (True, True, "staging", True),
        (True, True, None, False),
        (True, False, "production", False),
        (False, True, "production", False),
    ]
    for has_new_address, has_new_server, environment, is_silent in cases:
        server = {"server": "elsewhere"} if has_new_server else {}
        wordpress.set_option("cronloupe_silence", json.dumps(mark | server))
        wordpress.set_option("cronloupe_silence_seen", None)
        wordpress.set_option("siteurl", "https://live.test" if has_new_address else wordpress.url)
        wordpress.configure(WP_ENVIRONMENT_TYPE=environment)
        assert (wordpress.php("return wp_get_ready_cron_jobs();") == []) is is_silent
        assert open_site(wordpress).snapshot().is_silenced is is_silent
    run_cron(wordpress)
    assert wordpress.fired("probe_ok")


@pytest.mark.parametrize(("hours", "is_silent"), [(1, False), (48, True)])
def test_a_new_address_some_time_after_a_new_server(wordpress, site, hours, is_silent):
    install_companion(wordpress).schedule("probe_ok", delay=-5)
    site.apply(SilenceSite())
    mark = json.loads(wordpress.option("cronloupe_silence"))
    wordpress.set_option("cronloupe_silence", json.dumps(mark | {"server": "elsewhere"}))
    run_cron(wordpress)
    seen = json.loads(wordpress.option("cronloupe_silence_seen"))
    seen["moved"] -= hours * 3600
    wordpress.set_option("cronloupe_silence_seen", json.dumps(seen))
    run_cron(wordpress)
    assert wordpress.fired() == []
    wordpress.set_option("siteurl", "https://live.test")
    run_cron(wordpress)
    assert (wordpress.fired() == []) is is_silent


def test_a_silence_of_version_1_outlasts_the_update_but_not_a_push(wordpress, site):
    install_companion(wordpress).schedule("probe_ok", delay=-5)
    site.apply(SilenceSite())
    mark = json.loads(wordpress.option("cronloupe_silence"))
    del mark["server"]
    wordpress.set_option("cronloupe_silence", json.dumps(mark))
    wordpress.set_option("siteurl", "https://another.test")
    wordpress.configure(WP_ENVIRONMENT_TYPE="production")
    run_cron(wordpress)
    os.utime(wordpress.path / "wp-content/mu-plugins/cronloupe-companion.php", (1e9, 1e9))
    run_cron(wordpress)
    assert wordpress.fired() == []
    wordpress.set_option("cronloupe_silence_seen", None)
    run_cron(wordpress)
    assert wordpress.fired("probe_ok")


def test_a_copy_stays_silent_through_one_change_after_another(wordpress, open_site):
    install_companion(wordpress).schedule("probe_ok", delay=-5)
    open_site(wordpress).apply(SilenceSite())
    queries = "wp_get_ready_cron_jobs(); return $GLOBALS['wpdb']->num_queries;"
    wordpress.configure(WP_ENVIRONMENT_TYPE="production")  # Copied with wp-config.php.
    run_cron(wordpress)
    wordpress.set_option("siteurl", "https://staging.test")
    run_cron(wordpress)
    assert wordpress.fired() == []
    while_silent = wordpress.php(queries)
    wordpress.set_option("cronloupe_silence", None)
    assert wordpress.php(queries) == while_silent


def test_a_silence_that_should_not_be_or_does_not_hold_is_a_problem(wordpress, open_site):
    site = open_site(install_companion(wordpress), path=str(wordpress.path))
    site.apply(SilenceSite())
    assert site.check(site.snapshot()).headline == "Silenced"
    with pytest.raises(Refused, match="Lift the silence"):
        site.apply(RemoveCompanion())
    live = open_site(wordpress, environment=Environment.PRODUCTION)
    assert findings(live)["silenced"].severity == 2
    wordpress.set_option("siteurl", "https://live.example")
    site = open_site(wordpress)
    assert "another address" in findings(site)["silenced"].message
    site.apply(SilenceSite())
    assert findings(site)["silenced"].severity == 0

    mark = wordpress.option("cronloupe_silence").decode()
    since = str(site.snapshot().silence.since)
    wordpress.set_option("cronloupe_silence", mark.replace(since, str(int(time.time()) - 90000)))
    wordpress.schedule("wp_version_check", ["ran"], delay=600, schedule="hourly")
    assert findings(site)["silence-broken"].severity == 2


def test_one_site_of_a_network(make_wordpress, on):
    network = install_companion(make_wordpress(multisite=True))
    assert on(network)("silence on", f"--url={network.url}/two").ok
    for blog in (1, 2):
        network.schedule("probe_ok", [blog], delay=-5, blog=blog)
        run_cron(network, blog)
    assert len(network.fired("probe_ok")) == len(network.events("probe_ok", blog=2)) == 1
    assert network.php("switch_to_blog(2); return wp_get_ready_cron_jobs();") == []


def test_over_https(wordpress, on):
    over_https(wordpress)
    wp = on(wordpress)
    assert "Silenced" in wp("silence on").ok
    wordpress.schedule("probe_ok", delay=-5)
    assert wordpress.php("return wp_get_ready_cron_jobs();") == []
    assert "silenced" in wp("check --field=id").out.split()
    assert wp("silence off").ok
    assert wordpress.php("return wp_get_ready_cron_jobs();")


def test_the_real_action_scheduler(make_wordpress, on):
    if not Path(os.environ.get("CRONLOUPE_LAB_PLUGINS", "/none"), "action-scheduler").exists():
        pytest.skip("needs action-scheduler in CRONLOUPE_LAB_PLUGINS")
    shop = install_companion(make_wordpress(plugins=["action-scheduler"]))
    shop.set_option("action_scheduler_migration_status", "complete")
    number = shop.php("return as_enqueue_async_action('probe_ok');")
    assert on(shop)("silence on").ok
    run_queue = "do_action('action_scheduler_run_queue', 'Async Request');"
    shop.php(run_queue)
    with pytest.raises(PhpError, match="has silenced"):
        shop.php("ActionScheduler::runner()->process_action($input, 'Admin List Table');", number)
    assert shop.fired() == []
    assert shop.php("return ActionScheduler::store()->get_status($input);", number) == "pending"
    assert on(shop)("silence off").ok
    shop.php(run_queue)
    assert shop.fired("probe_ok")


def test_a_clone_that_carries_productions_address(make_wordpress, open_site):
    live, clone = make_wordpress(), make_wordpress()
    staging = open_site(clone, environment=Environment.STAGING)
    assert findings(open_site(live, name="Shop", environment=Environment.PRODUCTION)) == {}
    assert findings(staging) == {}
    clone.set_option("siteurl", live.url)
    assert "address of Shop" in findings(staging)["cloned-address"].message
    assert findings(open_site(clone)) == {}  # It could be Shop itself, by another way in.
    clone.set_option("siteurl", "https://unsaved.example")
    by_address = open_site(clone, environment=Environment.STAGING, url="https://stage.example")
    assert "unsaved.example" in findings(by_address)["cloned-address"].message


def test_behind_an_object_cache(make_wordpress, open_site):
    wordpress = install_companion(make_wordpress(object_cache="redis"))
    wordpress.schedule("probe_ok", delay=-5)
    site = open_site(wordpress, object_cache=wordpress.cache.url)
    site.apply(SilenceSite())
    run_cron(wordpress)
    assert wordpress.fired() == []
    site.apply(LiftSilence())
    run_cron(wordpress)
    assert wordpress.fired("probe_ok")


def test_wp_admin_says_so(site, wordpress):
    notices = """wp_set_current_user($input); ob_start(); do_action('admin_notices');
        return ob_get_clean();"""
    assert "silenced" not in install_companion(wordpress).php(notices, 1)
    site.apply(SilenceSite())
    assert "silenced" in wordpress.php(notices, 1)
    assert "silenced" not in wordpress.php(notices, 0)
