import hmac

import pytest

from cronloupe_core.access.bridge.queries import inspect, sign, spawn_test
from cronloupe_core.access.bridge.script import BridgeFailure

PLUGIN = """<?php
/* Plugin Name: Shop Tools */
class Shop { function sync() {} static function tidy() {} function __invoke() {} }
add_action('shop', [new Shop, 'sync'], 20);
add_action('shop', 'Shop::tidy', 5);
add_action('shop', function () {}, 30);
add_action('shop', new Shop, 40);
add_action('shop', 'removed_function', 50);
add_action('123', 'time');
wp_doing_cron() && print("Printed while loading");
"""


def test_callbacks_have_a_file_a_line_and_an_owner(make_wordpress, bridge_to, tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/shop.php").write_text(PLUGIN)
    site = make_wordpress(plugins=[tmp_path / "shop"], constants={"WP_CRON_LOCK_TIMEOUT": 300})
    code = inspect(bridge_to(site), ["shop", "123", "orphan", "probe_ok", "wp_version_check"])

    file = "wp-content/plugins/shop/shop.php"
    assert [(c.name, c.location, c.owner, c.exists) for c in code.callbacks_of("shop")] == [
        ("Shop::tidy()", f"{file}:3", "Shop Tools", True),
        ("Shop->sync()", f"{file}:3", "Shop Tools", True),
        ("Closure", f"{file}:6", "Shop Tools", True),
        ("Shop->__invoke()", f"{file}:3", "Shop Tools", True),
        ("removed_function()", "", "", False),
    ]
    owners = [code.callbacks_of(hook)[0].owner for hook in ("123", "probe_ok", "wp_version_check")]
    assert owners == ["PHP", "Lab probe", "WordPress"]
    assert code.callbacks_of("orphan") == ()
    assert code.callbacks_of("probe_sleep") is None
    assert {s.name: s.interval for s in code.schedules}["every_second"] == 1
    assert (code.cron_disabled, code.lock_timeout) == (True, 300)


def test_the_same_hooks_have_callbacks_as_in_a_real_cron_run(wordpress, bridge_to):
    real = wordpress.php(
        "return array_values(array_filter(array_keys($GLOBALS['wp_filter']), 'has_action'));",
        before="define('DOING_CRON', true);",
    )
    assert "recovery_mode_clean_expired_keys" in real
    assert set(real) <= inspect(bridge_to(wordpress), []).hooked


@pytest.mark.parametrize("alternate", [False, True])
def test_asking_neither_spawns_cron_nor_writes(make_wordpress, bridge_to, alternate):
    site = make_wordpress()
    site.schedule("probe_ok", delay=-60)
    site.configure(DISABLE_WP_CRON=None, ALTERNATE_WP_CRON=alternate)
    site.add_mu_plugin("""add_action('init', function () {
        update_option('visited', 1); wp_schedule_single_event(time(), 'probe_odd');
    });""")
    before = site.sql("SELECT * FROM wp_options")
    code = inspect(bridge_to(site), [])
    assert (code.cron_disabled, code.alternate_cron) == (False, alternate)
    assert site.sql("SELECT * FROM wp_options") == before
    assert site.fired() == []


def test_a_network_site_is_picked_by_its_url(make_wordpress, bridge_to):
    site = make_wordpress(
        multisite=True, mu_plugin="get_current_blog_id() == 2 && add_action('second', 'time');"
    )
    second = bridge_to(site, url=f"{site.url}/two", options_table="wp_2_options")
    assert "second" in inspect(second, []).hooked
    assert "second" not in inspect(bridge_to(site), []).hooked
    with pytest.raises(BridgeFailure, match=r"another site: it uses \w+\.wp_options"):
        inspect(bridge_to(site, options_table="wp_2_options"), [])


def test_signatures_are_wordpresss_and_text_stays_data(wordpress, bridge_to):
    texts = ["'); exit; // ?> \0 é", ""]
    key = (wordpress.constants["AUTH_KEY"] + wordpress.constants["AUTH_SALT"]).encode()
    expected = [hmac.new(key, text.encode(), "md5").hexdigest() for text in texts]
    assert sign(bridge_to(wordpress), texts) == expected


def test_the_spawn_test_tells_what_the_server_gets_and_runs_nothing(wordpress, bridge_to):
    wordpress.schedule("probe_ok", delay=-60)
    bridge = bridge_to(wordpress)
    down = spawn_test(bridge)
    assert down.status is None
    assert "connect" in down.error.lower()  # The wording depends on whether PHP has curl.
    wordpress.serve(fpm=True, basic_auth=("ann", "secret"))
    assert spawn_test(bridge).status == 401
    moved = wordpress.serve(fpm=True, redirect=True)
    reply = spawn_test(bridge)
    assert (reply.status, reply.location.startswith(moved.url)) == (301, True)
    wordpress.serve()
    reply = spawn_test(bridge)
    assert (reply.status, reply.is_page) == (200, False)
    assert wordpress.fired() == []


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"php_command": "no-such-php"}, "was not found on this computer"),
        ({"php_command": "sh -c 'echo a password is required >&2'"}, "It said: a password is"),
        ({"php_command": "sleep 600", "load_seconds": 0.2}, "did not answer within 0.2 seconds"),
        ({"path": "/no/such folder"}, "cannot read wp-load.php in /no/such folder"),
        ({"database": "production"}, "is another site"),
    ],
)
def test_a_wrong_setting_is_named(wordpress, bridge_to, overrides, message):
    with pytest.raises(BridgeFailure, match=message):
        inspect(bridge_to(wordpress, **overrides), [])


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        ("missing();", r"undefined function missing\(\).*extra\.php"),
        ("wp_die('<b>Licence</b> expired');", "wp_die: Licence expired"),
        ("exit('Go away');", "ended early.*It said: Go away"),
    ],
)
def test_a_site_that_does_not_load_says_why(make_wordpress, bridge_to, plugin, message):
    with pytest.raises(BridgeFailure, match=message):
        inspect(bridge_to(make_wordpress(mu_plugin=plugin)), [])


def test_a_database_that_wordpress_cannot_reach_is_named(wordpress, bridge_to):
    wordpress.configure(DB_PASSWORD="wrong")
    with pytest.raises(BridgeFailure, match="Error establishing a database connection"):
        inspect(bridge_to(wordpress), [])


@pytest.mark.parametrize(
    "line", ["define('PASS', 'a'hunter2');", "function f($p) { throw new Error; } f('hunter2');"]
)
def test_a_broken_configuration_is_named_without_its_passwords(wordpress, bridge_to, line):
    (wordpress.path / "wp-config.php").write_text(f"<?php\n{line}")
    bridge = bridge_to(wordpress, php_command="php -n")
    with pytest.raises(BridgeFailure, match=r"wp-config\.php on line 2") as failure:
        inspect(bridge, [])
    assert "hunter2" not in str(failure.value)


def test_a_site_of_studio_loads_without_a_database_name(wordpress, bridge_to):
    """As its SQLite drop-in does, this one dies without a name. It then uses the lab's server."""
    (wordpress.path / "wp-content/db.php").write_text(
        "<?php defined('DB_NAME') || wp_die('Error establishing a database connection');"
        f"$wpdb = new wpdb(DB_USER, DB_PASSWORD, '{wordpress.database}', DB_HOST);"
    )
    wordpress.configure(DB_NAME=None)
    assert inspect(bridge_to(wordpress, database=""), []).schedules
