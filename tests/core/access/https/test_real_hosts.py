"""What hosts put between the app and WordPress. Each case works, or names its cause."""

import re
import time
from dataclasses import replace

import pytest

from cronloupe_core.access.https import endpoint
from cronloupe_core.access.https.access import _trusted_url
from cronloupe_core.base.errors import AccessDenied, CronloupeError, InvalidInput, Unreachable
from cronloupe_core.base.profile import Secret
from cronloupe_core.fleet.authorising import read_index
from cronloupe_core.fleet.importing.url import profile_from_login, site_address
from cronloupe_core.model.blogs import Blog
from cronloupe_core.model.cron.edits import AddEvent
from cronloupe_core.model.history.journal_entry import EntryState
from cronloupe_core.model.result import ItemState, Outcome
from cronloupe_core.php.values import encode
from cronloupe_core.site import Site
from tests.core.doing import run_now
from tests.core.model.cron.rows import FUTURE
from tests.lab import wait_until
from tests.lab.https import IS_SWAP, PERMALINKS, over_https, requests_to
from tests.lab.webhook import WebhookServer

ADD = AddEvent("probe_ok", FUTURE, None, encode([]))
DROP_HEADER = (
    "unset($_SERVER['PHP_AUTH_USER'], $_SERVER['PHP_AUTH_PW'], $_SERVER['HTTP_AUTHORIZATION']);"
)


def answering(status, body="", *headers):
    lines = "".join(f"header('{header}');" for header in headers)
    return f"if (PHP_SAPI !== 'cli') {{ http_response_code({status}); {lines} exit('{body}'); }}"


@pytest.mark.parametrize(
    ("rules", "plugin"),
    [
        ("", ""),  # Plain permalinks.
        (PERMALINKS, DROP_HEADER),
        (
            PERMALINKS,
            "if (PHP_SAPI !== 'cli') { echo \"<b>Notice</b>: {oops}\\n\"; }" + DROP_HEADER,
        ),
        (
            f"if ($arg_rest_route) {{ return 403; }} {PERMALINKS}",
            "add_filter('pre_option_permalink_structure', fn () => '/%postname%/');",
        ),
        (
            "",
            "add_filter('rest_authentication_errors', fn ($e) => $e ?: (is_user_logged_in()"
            " ?: new WP_Error('guests', 'No.', ['status' => 401])), 200);",
        ),
        ("", "@ini_set('zlib.output_compression', '1');"),
        ("", "if (PHP_SAPI !== 'cli') { ob_start('ob_gzhandler'); echo 'Notice'; }"),
    ],
    ids=["plain", "no header", "notices", "only wp-json", "no REST for visitors", "zlib", "gzip"],
)
def test_it_works_all_the_same(wordpress, open_site, rules, plugin):
    over_https(wordpress, rules=rules)
    wordpress.add_mu_plugin(plugin, "a-host")
    assert read_index(wordpress.login, wordpress.secrets).has_routes is not False
    assert open_site(wordpress).apply(ADD).outcome is Outcome.CONFIRMED
    assert len(wordpress.events("probe_ok")) == 1


def test_basic_authentication_in_front(wordpress, open_site):
    over_https(wordpress, basic_auth=("staging", "sesame"))
    with pytest.raises(AccessDenied, match=r"basic authentication.*HTTP user"):
        open_site(wordpress).connect()
    wordpress.secret_values[Secret.HTTP] = "sesame"
    assert open_site(wordpress, http_user="staging").apply(ADD).outcome is Outcome.CONFIRMED


def test_each_obstacle_is_named(wordpress, server, closing):
    elsewhere = closing(WebhookServer())
    stale = f"cronloupe-{'0' * 24}:YToyOntzOjQ6InR5cGUiO3M6NToiaGVsbG8i"
    for plugin, words in (
        (
            "add_filter('wp_is_application_passwords_available', '__return_false');",
            "passwords are switched off",
        ),
        (
            "add_filter('rest_authentication_errors', fn () =>"
            " new WP_Error('off', 'No', ['status' => 403]));",
            "REST API .* switched off",
        ),
        ("remove_action('parse_request', 'rest_api_loaded');", "switched the REST API off"),
        (
            answering(403, "<title>Just a moment...</title>", "cf-mitigated: challenge"),
            "challenge page",
        ),
        (answering(403, "Forbidden"), "firewall or security plugin"),
        (answering(200, stale), "page cache"),
        (answering(429, "", "Retry-After: 600"), "left alone for 10 minutes"),
        (answering(429, "", "Retry-After: Fri, 01 Jan 2100 00:00:00 GMT"), "for 15 minutes"),
        (answering(503, "Your access to this site has been limited"), "firewall"),
        (answering(503), "maintenance"),
        (answering(526), "proxy in front"),
        (answering(502), "no answer from PHP"),
        ("if (PHP_SAPI !== 'cli') { broken(); }", "needs WordPress to load"),
        (
            answering(307, "", f"Location: {elsewhere.url.replace('127.0.0.1', 'localhost')}"),
            "not sent on",
        ),
        (answering(307, "", f"Location: {elsewhere.url}"), "not sent on"),
    ):
        wordpress.add_mu_plugin(f"{plugin} // {time.time()}", f"host{len(words)}-{len(plugin)}")
        with (
            Site(wordpress.login, wordpress.secrets) as site,
            pytest.raises(CronloupeError) as raised,
        ):
            site.connect()
        assert re.search(words, str(raised.value)), raised.value
        assert wordpress.secrets(Secret.WORDPRESS) not in str(raised.value)
        next(wordpress.path.glob("wp-content/mu-plugins/host*")).unlink()
    assert elsewhere.posts == []


def test_a_site_that_says_slow_down_is_left_alone(wordpress, server, site):
    wordpress.add_mu_plugin(answering(429, "", "Retry-After: 600"))
    for _ in range(3):
        with pytest.raises(Unreachable, match="429"):
            site.snapshot()
    assert len(wait_until(lambda: requests_to(server))) == 1


def test_a_companion_of_another_version_says_which_to_update(
    wordpress, server, open_site, monkeypatch
):
    for protocol, words in ((0, "Update Cronloupe"), (99, "older than this app.*Upload")):
        monkeypatch.setattr(endpoint, "PROTOCOL", protocol)
        with pytest.raises(CronloupeError, match=words):
            open_site(wordpress).apply(ADD)
    assert wordpress.events("probe_ok") == []


def test_a_write_that_times_out_is_not_repeated_and_is_settled_when_it_arrives(
    wordpress, open_site
):
    server = over_https(wordpress, rules="fastcgi_read_timeout 3s;")
    wordpress.add_mu_plugin(
        f"if ({IS_SWAP}) {{ add_action('init', fn () => do_action('probe_wait')); }}"
    )
    site = open_site(wordpress)
    with pytest.raises(Unreachable, match=r"504.*may or may not have been saved"):
        site.apply(ADD)
    site.snapshot()
    assert [entry.state for entry in site.reader.journal.entries()] == [EntryState.PENDING]
    wordpress.open_gate()
    wait_until(lambda: wordpress.events("probe_ok"))
    wait_until(
        lambda: site.snapshot() and site.reader.journal.entries()[0].state is EntryState.UNCONFIRMED
    )
    assert len(wordpress.fired("probe_wait")) == 1
    assert sum(" 504 " in line for line in requests_to(server)) == 1


def test_a_job_that_outlasts_the_web_server_is_still_running_and_keeps_the_lock(
    wordpress, open_site
):
    over_https(wordpress, rules="fastcgi_read_timeout 3s;")
    wordpress.schedule("probe_wait")
    site = open_site(wordpress)
    try:
        [item] = run_now(site, [e for e in site.snapshot().events if e.hook == "probe_wait"]).items
        assert item.state is ItemState.RUNNING
        assert wordpress.option("_transient_doing_cron")
    finally:
        wordpress.open_gate()
    assert len(wordpress.fired("probe_wait")) == 1


def test_addresses():
    for pasted in (
        "example.com/blog/",
        "https://example.com/blog/wp-admin/tools.php?page=a",
        "https://example.com/blog/wp-login.php?x",
    ):
        assert site_address(pasted) == "https://example.com/blog"
    profile = profile_from_login("https://jo@example.org@example.com/blog?http-user=a%20b")
    assert (profile.wordpress_user, profile.url, profile.http_user) == (
        "jo@example.org",
        "https://example.com/blog",
        "a b",
    )
    assert profile_from_login("http://jo@127.0.0.1:8080").url == "http://127.0.0.1:8080"
    for url, words in (
        ("http://jo@example.com", "plain HTTP"),
        ("http://jo@127.0.0.1.example.com", "plain HTTP"),
        ("https://jo:secret@example.com", "CRONLOUPE_WP_PASSWORD"),
        ("https://example.com", "USER@"),
    ):
        with pytest.raises(InvalidInput, match=words) as raised:
            profile_from_login(url)
        assert "secret" not in str(raised.value)


def test_a_networks_password_goes_to_no_domain_but_its_own():
    blog = Blog(2, 1, "", "/two/")
    for domain, url in (
        ("www.example.com", "https://www.example.com/two/"),
        ("a.example.com", "https://a.example.com/two/"),
        ("notexample.com", ""),
        ("example.com.example.org", ""),
        ("example.com@example.org", ""),
        ("example.com:8443", ""),
    ):
        assert _trusted_url("https://www.example.com", replace(blog, domain=domain)) == url
