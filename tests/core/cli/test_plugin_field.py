import pytest

from tests.lab import plugins


@pytest.fixture
def shop(wordpress):
    plugins.install(wordpress, "woocommerce", "WooCommerce", ["wc_admin_daily", "tidy_carts"])
    for hook in ("wc_admin_daily", "tidy_carts", "probe_ok"):
        wordpress.schedule(hook)
    return wordpress


def test_events_by_their_callbacks(shop, cli):
    def listed(*options):
        return cli("event list --fields=hook,plugin --format=json", f"--path={shop.path}", *options)

    own = [{"hook": hook, "plugin": "WooCommerce"} for hook in ("wc_admin_daily", "tidy_carts")]
    assert listed("--plugin=WooCommerce").json == listed("--search=woocomm").json == own
    assert listed("--plugin=woo").json == []
    assert listed("--hook=wp_version_check").json[0]["plugin"] == "WordPress"


def test_events_by_the_database_alone(shop, wp):
    found = wp("event list --fields=hook,plugin --format=json --plugin=woocommerce").json
    assert found == [{"hook": "wc_admin_daily", "plugin": "WooCommerce (guess)"}]
    assert "tidy_carts" not in wp("event export --plugin=woocommerce").ok
