import re
import shlex
import subprocess
from dataclasses import replace

import pytest

from cronloupe_core.access.bridge.queries import SpawnReply
from cronloupe_core.base.errors import Refused
from cronloupe_core.base.profile import Profile
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.address import SiteAddress
from cronloupe_core.model.blogs import Blog
from cronloupe_core.model.health.system_cron import system_cron_lines
from cronloupe_core.operations.health.spawn import (
    ALTERNATE,
    CUT_SHORT,
    DISABLED,
    UNKNOWN,
    UNRECORDED,
    WORKING,
)
from cronloupe_core.operations.health.spawn_replies import refusal_in
from tests.lab.companion import install_companion
from tests.lab.https import over_https
from tests.lab.runners import request_cron, run_lockless


@pytest.fixture(params=["from the server", "from here"])
def spawn(request, wordpress, open_site):
    wordpress.configure(DISABLE_WP_CRON=None)

    def test():
        site = open_site(wordpress, path=str(wordpress.path) * ("server" in request.param))
        result = site.test_spawning(Progress())
        assert any("this computer" in text for text in result.warnings) == ("here" in request.param)
        return result

    return test


def test_a_working_spawn_runs_no_job(wordpress, spawn):
    wordpress.schedule("probe_ok", delay=-5)
    wordpress.serve()
    result = spawn()
    assert (result.ok, result.message) == (True, WORKING)
    assert wordpress.fired() == []


@pytest.mark.parametrize(
    ("server", "message", "cause"),
    [
        ({"basic_auth": ("ann", "pw")}, "status code: 401 Unauthorized", "basic authentication"),
        ({"rules": "return 403;"}, "status code: 403 Forbidden", "firewall"),
        ({"rules": "return 200 '<html>Are you human?</html>';"}, "a web page", "firewall"),
        ({"redirect": 301}, "status code: 301", "redirects to http://127.0.0.1"),
        ({"rules": "return 500;"}, "status code: 500", "error log"),
    ],
)
def test_each_cause_is_named(wordpress, spawn, server, message, cause):
    wordpress.serve(fpm=True, **server)
    result = spawn()
    assert not result.ok
    assert message in result.message
    assert cause in result.cause


def test_a_site_that_does_not_answer(spawn):
    result = spawn()
    assert result.message.startswith("WP-Cron spawn failed with error: ")
    assert "reach" in result.cause


ON_WEB = "PHP_SAPI !== 'cli'"
REDIRECT = "wp_redirect(wp_login_url()); exit;"
CRASH = "throw new Exception('Too early');"
# When it acts, what it does, and the test's message and cause by each way in.
ENDINGS = [
    ("false", "", dict.fromkeys(("database", "folder", "companion", "https"), (WORKING, ""))),
    (
        f"{ON_WEB} && !is_user_logged_in()",
        REDIRECT,
        dict.fromkeys(("database", "folder"), (UNKNOWN, "redirects visitors to .*wp-login.php"))
        | dict.fromkeys(("companion", "https"), (CUT_SHORT, "Gate redirects .*wp-login.* init")),
    ),
    ("!is_user_logged_in()", REDIRECT, {"folder": (CUT_SHORT, "redirects .*wp-login.php")}),
    (
        f"{ON_WEB} && !wp_doing_cron() && !is_user_logged_in()",
        REDIRECT,
        {"database": (UNKNOWN, "exempts cron"), "companion": (WORKING, ""), "https": (WORKING, "")},
    ),
    (
        "true",
        CRASH,
        {"database": (UNKNOWN, "HTTP 500"), "folder": (CUT_SHORT, "Too early")}
        | {"companion": (CUT_SHORT, "Gate crashes .*Too early")},
    ),
    (
        f"{ON_WEB} && wp_doing_cron()",
        CRASH,
        dict.fromkeys(("folder", "companion", "https"), (CUT_SHORT, "crashes.*Too early")),
    ),
    (ON_WEB, "exit;", {"companion": (CUT_SHORT, "Gate ends the request on the hook init")}),
]


@pytest.mark.parametrize("way", ["database", "folder", "companion", "https"])
def test_success_needs_a_start_that_reaches_the_jobs(make_wordpress, open_site, way):
    """PHP-FPM answers 200 in each of these cases."""
    constants = {"DISABLE_WP_CRON": None, "WP_DEBUG": True, "WP_DEBUG_LOG": True}
    wordpress = make_wordpress(constants=constants | {"WP_DEBUG_DISPLAY": False})
    over_https(wordpress) if way == "https" else wordpress.serve(fpm=True)
    if way == "companion":
        install_companion(wordpress)
    due = "wp_schedule_single_event(time() - 5, 'probe_ok');"
    wordpress.php(due, before="define('DOING_CRON', true);")
    for number, (when, what, ways) in enumerate(ENDINGS):
        if way in ways:
            code = f"add_action('init', function () {{ if ({when}) {{ {what} }} }});"
            plugin = wordpress.add_mu_plugin(f"/* Plugin Name: Gate */ {code}", f"gate{number}")
            site = open_site(wordpress, path=str(wordpress.path) * (way == "folder"))
            result, (message, cause) = site.test_spawning(Progress()), ways[way]
            assert (result.message, result.ok) == (message, message == WORKING), (when, result)
            assert re.search(cause, result.cause), (when, result)
            plugin.unlink()
            (wordpress.path / "wp-content/debug.log").unlink(missing_ok=True)
    assert wordpress.fired() == []


def test_where_nothing_shows_the_load_there_is_no_success(wordpress, wp):
    wordpress.serve(fpm=True, rules="location = /wp-load.php { return 403; }")
    done = wp("test")
    assert (done.code, done.out) == (0, "")
    assert UNKNOWN in done.err


def test_a_system_cron_whose_starts_are_cut_short_does_not_pass(wordpress, wp):
    install_companion(wordpress).serve(fpm=True)
    wordpress.add_mu_plugin(
        f"add_action('init', function () {{ if ({ON_WEB}) {{ {REDIRECT} }} }});"
    )
    run_lockless(wordpress)
    request_cron(wordpress)
    assert "redirects it to" in wp("test").error


def test_no_curl_line_follows_a_401(wordpress, cli, wp):
    wordpress.configure(DISABLE_WP_CRON=None)
    wordpress.serve(fpm=True, basic_auth=("ann", "pw"))
    assert "cron-line" not in wp("test").error
    assert "would fail" in wp("test --cron-line").error
    lines = cli("test --cron-line", f"--path={wordpress.path}").ok
    assert ("curl" in lines, "wp cron" in lines) == (False, True)
    wordpress.serve()
    assert wp("test").ok
    assert "curl" in wp("test --cron-line").ok


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("cURL error 35: OpenSSL/3.0.11: error:0A00010B:SSL routines::wrong version number", "TLS"),
        ("cURL error 35: error in SSL_connect: Connection reset by peer", "TLS"),
        ("cURL error 60: SSL certificate problem: self-signed certificate", "TLS"),
        ("cURL error 6: Could not resolve host: ssl-shop.test", "DNS"),
        ("cURL error 7: Failed to connect to shop.test port 443: Connection refused", "reach its"),
        ("cURL error 28: Operation timed out after 10001 milliseconds", "in time"),
        ("User has blocked requests through HTTP.", "plugin"),
    ],
)
def test_the_advice_fits_the_servers_error(error, advice):
    cause = refusal_in(SpawnReply(None, error)).cause
    assert [word for word in ("TLS", "DNS", "reach its", "in time", "plugin") if word in cause] == [
        advice
    ]


def test_the_constants(wordpress, open_site):
    def test():
        site = open_site(wordpress, path=str(wordpress.path))
        return site.test_spawning(Progress())

    assert test().message == DISABLED
    wordpress.configure(DISABLE_WP_CRON=None, ALTERNATE_WP_CRON=True)
    wordpress.serve()
    assert test().warnings == (ALTERNATE, UNRECORDED)


def test_a_site_that_a_system_cron_runs_passes_until_events_are_late(wordpress, cli):
    wordpress.php("""$hook = 'wp_privacy_delete_old_export_files';
        wp_unschedule_hook($hook);
        wp_schedule_event(time() - 130, 'hourly', $hook);""")
    assert DISABLED in cli("test", f"--path={wordpress.path}").error
    run_lockless(wordpress)
    done = cli("test", f"--path={wordpress.path}")
    assert "cron has run within the past 3 minutes" in done.ok
    assert DISABLED in done.err
    wordpress.schedule("probe_ok", delay=-1000)
    assert DISABLED in cli("test", f"--path={wordpress.path}").error


def test_an_unreadable_row_is_not_exposed_to_a_request(wordpress, site):
    wordpress.serve()
    wordpress.set_option("cron", damaged := wordpress.option("cron")[:-9])
    with pytest.raises(Refused, match="Repair"):
        site.test_spawning(Progress())
    assert wordpress.option("cron") == damaged


def command_of(line):
    """As cron hands it to the shell."""
    command = line.text.removeprefix("*/5 * * * * ")
    assert "%" not in command.replace("\\%", "")
    return command.replace("\\%", "%")


def test_the_curl_line_runs_due_events(wordpress):
    wordpress.schedule("probe_ok", delay=-5)
    wordpress.serve()
    (line,) = system_cron_lines(wordpress.profile(), SiteAddress(wordpress.url, True))
    subprocess.run(["sh", "-c", command_of(line)], check=True, env={"PATH": "/usr/bin:/bin"})
    assert len(wordpress.fired()) == 1


def test_an_address_and_a_path_stay_text():
    profile = Profile("Odd", path="/srv/it's 100% $HOME")
    url = SiteAddress("https://ann:pw@example.test/a'b;c%20d/", True)
    curl, wp, own = (shlex.split(command_of(one)) for one in system_cron_lines(profile, url))
    assert curl[-1] == "https://example.test/a'b;c%20d/wp-cron.php?doing_wp_cron"
    assert wp[-1] == own[-1] == f"--path={profile.path}"
    blogs = [Blog(1, 1, "example.test", "/"), Blog(2, 1, "example.test", "/\n* * * * * echo")]
    wp, own = (shlex.split(command_of(one)) for one in system_cron_lines(profile, url, blogs))
    assert wp[-2:] == [f"--path={profile.path}", "--url=https://example.test/a'b;c%20d"]
    for unusable in ("https://example.test/\n* * * * * echo", "file:///etc", "", "http://["):
        assert system_cron_lines(replace(profile, path=""), SiteAddress(unusable, True)) == []
