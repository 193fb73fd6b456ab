"""The lab's sites are what the other tests take them for."""

import ssl
import time

import httpx
import pytest

from tests.lab import wait_until


def test_a_fresh_site_is_quiet_and_loading_it_changes_nothing(wordpress):
    row = wordpress.option("cron")
    events = wordpress.events()
    assert "wp_version_check" in {event.hook for event in events}
    assert min(event.timestamp for event in events) > time.time()
    assert wordpress.option("cron") == row
    assert wordpress.php("return get_site_transient('update_core')->last_checked;") > 0


@pytest.mark.parametrize(
    "options",
    [
        {"prefix": "Shop_x_", "engine": "MyISAM"},
        {"charset": "latin1"},
        {"charset": "latin1", "column_charset": "utf8mb4"},
    ],
)
def test_raw_options_are_the_bytes_that_php_sees(make_wordpress, options):
    site = make_wordpress(**options)
    site.set_option("ours", "é€😀".encode())
    assert site.php("update_option('theirs', 'é€'); return get_option('ours');") == "é€😀"
    assert site.option("theirs") == "é€".encode()
    assert site.php("return user_can(1, 'manage_options');")


@pytest.mark.parametrize("fpm", [False, True])
def test_a_served_network_fires_typed_arguments(make_wordpress, fpm):
    site = make_wordpress(multisite=True, prefix="net_")
    site.schedule("probe_ok", [5, "5", 1.0], delay=-5, blog=2)
    site.serve(fpm=fpm)
    httpx.get(f"{site.url}/two/wp-cron.php", trust_env=False, timeout=60)
    (firing,) = wait_until(site.fired)
    assert (firing.blog, firing.serialized) == (2, b'a:3:{i:0;i:5;i:1;s:1:"5";i:2;d:1;}')


def test_nginx_redirects_to_tls_and_asks_for_a_password(wordpress):
    server = wordpress.serve(fpm=True, tls=True, redirect=True, basic_auth=("ann", "secret"))
    trust = ssl.create_default_context(cafile=server.certificates.ca_file)
    with httpx.Client(verify=trust, follow_redirects=True, trust_env=False, timeout=60) as client:
        assert client.get(f"{wordpress.url}/wp-cron.php").status_code == 401
        assert client.get(f"{server.url}/wp-cron.php", auth=("ann", "secret")).status_code == 200


@pytest.mark.parametrize("kind", ["redis", "memcached"])
def test_an_object_cache_hides_the_database(make_wordpress, kind):
    site = make_wordpress(object_cache=kind)
    site.php("set_transient('doing_cron', '1.5');")
    site.set_option("blogname", "Hidden")
    seen = site.php("return [get_option('blogname'), get_transient('doing_cron')];")
    assert seen == ["Lab", "1.5"]
    assert site.option("_transient_doing_cron") is None


def test_another_server_keeps_its_sites_over_a_restart(make_mariadb, make_wordpress):
    server = make_mariadb(tls=True, max_allowed_packet="1M")
    site = make_wordpress(mariadb=server)
    server.restart(read_only=1)
    assert server.sql("SELECT @@read_only, @@max_allowed_packet, @@have_ssl") == [
        (1, 1 << 20, "YES")
    ]
    assert site.events("wp_version_check")
