"""A look leaves the database and the object cache as they were."""

import pytest

UPGRADE = """
add_action('init', function () {
    if (get_option('needs_upgrade') || get_transient('needs_upgrade')) {
        delete_option('needs_upgrade');
        delete_transient('needs_upgrade');
        update_option('upgraded', 'yes');
        $GLOBALS['wpdb']->query("# Once.\\nUPDATE {$GLOBALS['wpdb']->options} SET autoload = 'no'");
        wp_remote_get(site_url('upgraded'));
    }
    if (get_transient('licence') === ['valid' => true]) {
        add_action('licensed_job', 'time');
    }
});
add_action('shutdown', function () { wp_cache_set('visits', microtime(), 'stats'); });
"""


def contents(wordpress):
    keys = wordpress.cache.command("KEYS", "*")
    rows = wordpress.sql(f"SELECT * FROM {wordpress.options_table()}")
    return {key: wordpress.cache.command("GET", key) for key in keys}, rows


@pytest.mark.parametrize("multisite", [False, True])
def test_looks_change_nothing_and_see_the_caches_transients(make_wordpress, cli, multisite):
    wordpress = make_wordpress(object_cache="redis", multisite=multisite)
    wordpress.schedule("licensed_job")
    wordpress.php("""update_option('needs_upgrade', 1); set_transient('needs_upgrade', 1);
        set_transient('licence', ['valid' => true]);""")
    wordpress.add_mu_plugin(UPGRADE)
    server, path = wordpress.serve(fpm=True), f"--path={wordpress.path}"
    for is_filled in (True, False):
        before = contents(wordpress)
        assert cli("check", path).out
        assert cli("lock list", path).code == 0
        listed = cli("event list --hook=licensed_job --fields=actions", path).ok
        assert ("time" in listed) == is_filled
        assert contents(wordpress) == before
        wordpress.cache.command("FLUSHALL")
    assert server.access_log.read_text() == ""
