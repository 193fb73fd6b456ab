"""A page view notices a missed deadline, and its visitor never waits for the alert."""

import httpx
import pytest

from tests.core.access.companion.watched import CRASH, HOUR, MOVE
from tests.lab.companion import run_cron
from tests.lab.process import wait_until
from tests.lab.runners import request_page

NO_LOOPBACK = """add_filter('pre_http_request', function ($answer, $args, $url) {
    $is_own = strpos($url, 'admin-ajax') && file_put_contents(ABSPATH . 'tries', '.', FILE_APPEND);
    return $is_own ? new WP_Error() : $answer;
}, 10, 3);"""
AS_CGI = "php_admin_value[disable_functions] = fastcgi_finish_request"
LOAD = "require 'wp-load.php';"
SHOUT = "ob_start(fn ($page) => strtoupper($page) . '!');"
COMPRESS = "ob_start(null, 65536); ini_set('zlib.output_compression', '1');"
LONG = "a" * 3_000_000
FAILING_JOB = """try {
    do_action('cronloupe_job_is_next', 'backup', [], null, null);
    do_action('backup');
} catch (Exception $thrown) {}"""
# For each page: its code, what the visitor must get, and whether its length can be known.
PAGES = {
    "plain": (f"{LOAD} echo 'café';", "café", True),
    "empty": (LOAD, "", True),
    "rewritten by a plugin": (f"{LOAD} {SHOUT} echo 'a';", "A!", True),
    "added to at shutdown": (
        f"{LOAD} {SHOUT} echo 'a'; add_action('shutdown', fn () => print 'b', 9);"
        " register_shutdown_function(fn () => print 'c');",
        "A!bc",
        True,
    ),
    "buffered by php.ini": (f"ob_start(null, 4096); echo 'a'; {LOAD} echo 'b';", "ab", True),
    "compressed by php.ini": (f"{COMPRESS} {LOAD} echo 'a';", "a", True),
    "partly compressed": (f"{COMPRESS} {LOAD} echo str_repeat('a', 3000000);", LONG, False),
    "behind a page cache": (f"{SHOUT} {LOAD} echo 'a';", "A!", False),
    "streamed": (f"{LOAD} echo 'a'; wp_ob_end_flush_all(); flush(); echo 'b';", "ab", False),
    "thrown away": (f"{LOAD} echo 'a'; while (@ob_end_clean()); echo 'b';", "b", False),
    "long": (f"{LOAD} echo str_repeat('a', 3000000);", LONG, False),
}


def view(site, code):
    """Returns the page once the whole of it has come."""
    (site.path / "page.php").write_text(f"<?php {code}", "utf-8")
    return httpx.get(f"{site.url}/page.php", timeout=60, trust_env=False).text


def miss_a_deadline_unheard(watched, **server):
    """Leaves the site two minutes after a visit has tried in vain to hand the check over."""
    watched.site.add_mu_plugin(NO_LOOPBACK)
    watched.site.serve(**server)
    watched.pass_time(2 * HOUR)
    view(watched.site, f"{LOAD} echo 'a';")
    assert (tries(watched.site), watched.news()) == (1, [])
    watched.pass_time(130)


def tries(site):
    return len((site.path / "tries").read_text())


def is_sent_behind_the_page(watched):
    """Call it once the page has come. The webhook has been keeping the site waiting."""
    assert watched.receiver.has_request.wait(60)
    # A try that had run into its time limit would have left an answer.
    assert watched.state["messages"][0]["channels"]["webhook"]["tries"] == 0
    watched.receiver.is_open.set()
    wait_until(lambda: "sending_since" not in watched.state)
    return len(watched.news()) == 1


@pytest.mark.parametrize("fpm", [True, False], ids=["PHP-FPM", "another server"])
def test_a_dead_system_cron_is_noticed_by_a_visit_that_does_not_wait(watched, receiver, fpm):
    site = watched.site
    site.serve(fpm=fpm)
    page = f"{LOAD} echo 'a'; file_put_contents('queries', $wpdb->num_queries);"
    watched.run()
    (site.path / "page.php").write_text(f"<?php {page}")
    for _ in range(2):
        request_page(site, "page.php")
    usual, beats = (site.path / "queries").read_text(), len(receiver.pings)
    site.php(f"{MOVE} wp_schedule_event(time() - 3600, 'hourly', 'backup');")
    watched.pass_time(2 * HOUR)
    receiver.is_open.clear()
    receiver.has_request.clear()
    view(site, page)
    # The page has come, and the webhook is still keeping the site waiting.
    assert receiver.has_request.wait(60)
    assert "sending_since" in watched.state
    assert (site.path / "queries").read_text() == usual
    receiver.is_open.set()
    wait_until(lambda: "sending_since" not in watched.state)
    request_page(site, "page.php")
    [problem] = watched.news()
    assert "has missed its deadline" in problem
    assert "Cron has not started since" in problem
    assert len(receiver.pings) == beats
    run_cron(site)
    assert ["has recovered" in text for text in watched.news()] == [True]


@pytest.mark.parametrize("name", PAGES)
def test_without_a_loopback_only_a_page_that_has_arrived_whole_sends(watched, name):
    code, page, has_length = PAGES[name]
    miss_a_deadline_unheard(watched)
    watched.receiver.is_open.clear()
    assert view(watched.site, code) == page
    if not has_length:
        assert (tries(watched.site), watched.receiver.has_request.is_set()) == (2, False)
        assert view(watched.site, PAGES["plain"][0]) == "café"
    assert is_sent_behind_the_page(watched)


def test_without_a_loopback_a_server_that_cannot_end_a_page_leaves_it_to_a_feed(watched):
    site = watched.site
    miss_a_deadline_unheard(watched, fpm=True, pool=AS_CGI)
    for _ in range(3):
        assert view(site, f"{LOAD} echo 'a';") == "a"
    assert (tries(site), watched.news()) == (2, [])
    request_page(site, "index.php?feed=rss2")
    assert "has missed its deadline" in watched.news()[0]


@pytest.mark.parametrize(
    ("fpm", "page", "sends"),
    [(True, "a", True), (False, "", True), (False, "a", False)],
    ids=["PHP-FPM", "a redirect", "a page that cannot end early"],
)
def test_a_page_in_which_a_job_fails_does_not_wait_for_the_alert(watched, fpm, page, sends):
    site = watched.site
    run_cron(site)
    site.serve(fpm=fpm)
    (site.path / "body").write_text(CRASH)
    watched.receiver.is_open.clear()
    watched.receiver.has_request.clear()
    watched.edit("cronloupe_alerts", lambda alerts: alerts | {"pings": {}})
    assert view(site, f"{LOAD} {FAILING_JOB} echo '{page}';") == page
    if not sends:
        assert not watched.receiver.has_request.is_set()
        view(site, f"{LOAD} echo 'a';")
    assert is_sent_behind_the_page(watched)
