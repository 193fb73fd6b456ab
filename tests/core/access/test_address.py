"""A staging copy whose database still names production must never call production."""

import socket
from contextlib import suppress
from types import SimpleNamespace

import pytest

from cronloupe_core.fleet.importing.from_config import draft_from_config
from cronloupe_core.model.address import AddressPair, choose_address
from cronloupe_core.php.config import read_config

LIVE, COPY = "https://shop.test", "https://copy.test"


@pytest.fixture
def staging(wordpress, closing, cli):
    """`calls()` counts the connections that production has had."""
    production = closing(socket.create_server(("127.0.0.1", 0)))
    production.setblocking(False)
    live = f"http://127.0.0.1:{production.getsockname()[1]}"
    wordpress.configure(WP_SITEURL=wordpress.url, WP_HOME=wordpress.url, DISABLE_WP_CRON=None)
    for name in ("siteurl", "home"):
        wordpress.set_option(name, live)
    wordpress.serve()

    def was_called():
        with suppress(BlockingIOError):
            production.accept()[0].close()
            return True
        return False

    return SimpleNamespace(live=live, was_called=was_called, path=f"--path={wordpress.path}")


def test_the_spawn_test_the_crontab_line_and_a_job_use_the_constant(wordpress, staging, cli):
    wordpress.add_mu_plugin("add_action('probe_ok', function () { echo $_SERVER['HTTP_HOST']; });")
    wordpress.php("wp_schedule_single_event(time() + 99, 'probe_ok');", before=NO_SPAWN)
    assert "working as expected" in cli("test", staging.path).ok
    lines = cli("test --cron-line", staging.path).ok
    assert (f"{wordpress.url}/wp-cron.php" in lines, staging.live in lines) == (True, False)
    done = cli("event run probe_ok", staging.path)
    assert f"127.0.0.1:{wordpress.port}" in done.ok + done.err
    assert not staging.was_called()


NO_SPAWN = "define('DOING_CRON', true);"


@pytest.mark.parametrize("php_command", ["php", "no-such-php"])
def test_an_address_once_filled_in_from_the_database_gives_way(
    wordpress, staging, open_site, php_command
):
    site = open_site(wordpress, path=str(wordpress.path), url=staging.live, php_command=php_command)
    assert site.access.address.find().url == wordpress.url


def test_with_wp_home_alone_wordpress_itself_calls_production(wordpress, staging, cli):
    wordpress.configure(WP_SITEURL=None)
    assert f"another site, {staging.live}" in cli("test", staging.path).error
    assert staging.live not in cli("test --cron-line", staging.path).ok
    assert not staging.was_called()


def test_a_constant_that_repeats_the_request_confirms_nothing(wordpress, staging, cli):
    config = wordpress.path / "wp-config.php"
    echo = "'http://' . $_SERVER['HTTP_HOST']"
    wordpress.configure(WP_SITEURL=12345, WP_HOME=None)
    config.write_text(config.read_text().replace("'WP_SITEURL', 12345", f"'WP_SITEURL', {echo}"))
    lines = cli("test --cron-line", staging.path).ok.splitlines()
    (pasted,) = (line for line in lines if not line.startswith("#"))
    assert staging.live not in pasted


def test_with_the_database_alone_nothing_fires_on_the_original(make_wordpress, on):
    production, copy = make_wordpress(), make_wordpress()
    production.serve()
    production.schedule("probe_ok", delay=-5)
    copy.schedule("probe_ok")
    copy.set_option("siteurl", production.url)
    done = on(copy)("event run probe_ok --yes")
    assert f"{production.url}/wp-cron.php answered, but no run began" in done.out + done.err
    assert f"{production.url} was tested" in on(copy)("test").err
    assert "check the address" in on(copy)("test --cron-line").ok
    assert (done.code, production.fired(), copy.fired()) == (1, [], [])


@pytest.mark.parametrize(
    ("entered", "stored", "constants", "expected"),
    [
        ("", (LIVE, LIVE), ("", ""), LIVE),
        ("", (f"{LIVE}/wp", LIVE), (f"{COPY}/wp", COPY), f"{COPY}/wp"),
        ("", (f"{LIVE}/wp", LIVE), ("", f"{COPY}/"), f"{COPY}/wp"),
        ("", (LIVE, LIVE), ("", f"{LIVE}/staging"), f"{LIVE}/staging"),
        ("", (f"{LIVE}/wp", f"{LIVE}/wp"), ("", LIVE), f"{LIVE}/wp"),
        ("", (LIVE, LIVE), ("", "http://www.shop.test"), LIVE),
        ("http://www.SHOP.test/", (LIVE, LIVE), (COPY, COPY), COPY),
        ("http://10.0.0.5:8080", (LIVE, LIVE), (COPY, COPY), "http://10.0.0.5:8080"),
    ],
)
def test_the_address_is_chosen(entered, stored, constants, expected):
    assert choose_address(entered, AddressPair(*stored), AddressPair(*constants)).url == expected


@pytest.mark.parametrize(
    ("more", "expected"), [("", f"{COPY}/wp"), ("define('MULTISITE', 1);", "")]
)
def test_a_pasted_configuration_brings_its_address(more, expected):
    source = f"define('WP_HOME', '{COPY}'); define('WP_SITEURL', WP_HOME . '/wp'); {more}"
    assert draft_from_config(read_config(source.encode())).profile.url == expected
