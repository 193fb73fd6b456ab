import shlex
import subprocess
from dataclasses import replace

import pytest

from cronloupe_core.base.errors import Refused
from cronloupe_core.base.profile import Profile
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.address import SiteAddress
from cronloupe_core.model.blogs import Blog
from cronloupe_core.model.health.system_cron import system_cron_lines
from cronloupe_core.operations.health.spawn import ALTERNATE, DISABLED, WORKING
from tests.lab.runners import run_lockless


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
        ({"rules": "return 200 '<html>Are you human?</html>';"}, "a web page", "challenge"),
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


def test_the_constants(wordpress, open_site):
    def test():
        site = open_site(wordpress, path=str(wordpress.path))
        return site.test_spawning(Progress())

    assert test().message == DISABLED
    wordpress.configure(DISABLE_WP_CRON=None, ALTERNATE_WP_CRON=True)
    wordpress.serve()
    assert test().warnings == (ALTERNATE,)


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
