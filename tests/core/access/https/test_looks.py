"""A look tells no plugin that cron is alive, and still knows what plugins add only during cron."""

import pytest

from cronloupe_core.base.errors import AccessDenied
from cronloupe_core.model.cron.edits import AddEvent
from cronloupe_core.model.cron.schedules import Source
from cronloupe_core.model.result import ItemState
from cronloupe_core.php.values import encode
from tests.core.doing import run_now
from tests.core.model.cron.rows import FUTURE
from tests.lab.https import over_https
from tests.lab.runners import request_cron

# As plugins do that warn when cron has not been seen for a while.
WATCHDOG = """
add_action('init', function () {
    if ((defined('DOING_CRON') && DOING_CRON) || wp_doing_cron() || isset($_GET['doing_wp_cron'])) {
        update_option('cron_seen', 'option');
        set_transient('cron_seen', 'transient');
        wp_cache_set('cron_seen', 'cache');
    }
});
"""
SEEN = "return [get_option('cron_seen'), get_transient('cron_seen'), wp_cache_get('cron_seen')];"
ONLY_IN_CRON = """
if (wp_doing_cron()) {
    add_action('acme_in_cron', '__return_true');
    add_filter('cron_schedules', fn ($all) => $all + ['acme' => ['interval' => 900]]);
} else {
    add_action('acme_outside_cron', '__return_true');
}
"""


@pytest.mark.parametrize("way", ["https", "bridge"])
def test_a_look_leaves_no_sign_of_cron_and_a_run_does(make_wordpress, open_site, way):
    wordpress = make_wordpress(object_cache="redis", mu_plugin=WATCHDOG)
    if way == "https":
        over_https(wordpress)
    assert wordpress.php(SEEN) == [False] * 3  # This also fills the cache.
    site = open_site(wordpress, path=str(wordpress.path))
    assert site.snapshot().has_bridge
    site.check(site.snapshot())
    [event] = site.apply(AddEvent("probe_ok", FUTURE, None, encode([]))).change.added
    assert wordpress.php(SEEN) == [False] * 3
    assert run_now(site, [event]).items[0].state is ItemState.RAN
    assert wordpress.php(SEEN) == ["option", "transient", "cache"]


def test_a_plugin_that_spawns_cron_itself_starts_none_in_a_look(wordpress, site):
    wordpress.schedule("probe_ok", delay=-5)
    wordpress.add_mu_plugin("PHP_SAPI === 'cli' || add_action('init', fn () => spawn_cron());")
    site.snapshot()
    assert wordpress.option("_transient_doing_cron") is None


def test_only_a_start_of_cron_shows_that_a_callback_is_missing(wordpress, server, open_site):
    wordpress.add_mu_plugin(ONLY_IN_CRON)
    wordpress.php(
        "wp_schedule_event(2e9, 'acme', 'acme_in_cron');"
        "wp_schedule_single_event(2e9, 'acme_outside_cron');"
        "wp_schedule_single_event(2e9, 'acme_nowhere');",
        before="define('DOING_CRON', true);",
    )
    site = open_site(wordpress)
    report = site.check(site.snapshot())
    assert report.findings == ()
    assert any("acme_in_cron" in each and "next start" in each for each in report.remarks)

    request_cron(wordpress)
    snapshot = site.snapshot()
    assert [each.name for each in snapshot.code.callbacks_of("acme_in_cron")] == ["__return_true()"]
    assert {each.name: each.source for each in snapshot.schedules}["acme"] is Source.REGISTERED
    report = site.check(snapshot)
    missing = {hook for finding in report.findings for hook in finding.hooks}
    assert missing == {"acme_outside_cron", "acme_nowhere"}
    assert not any("next start" in each for each in report.remarks)


def test_a_members_only_site_answers_and_its_limits_on_passwords_hold(wordpress, server, open_site):
    wordpress.add_mu_plugin(
        "add_action('init', function () { if (PHP_SAPI !== 'cli' && !wp_doing_cron()"
        " && !is_user_logged_in()) { wp_redirect(wp_login_url()); exit; } }, 0);"
    )
    assert open_site(wordpress).snapshot().events
    wordpress.add_mu_plugin(
        "add_action('init', fn () => add_action('wp_authenticate_application_password_errors',"
        " fn ($error) => $error->add('read_only', 'This password may only read.')));",
        "limits",
    )
    with pytest.raises(AccessDenied, match="read_only"):
        open_site(wordpress).connect()
