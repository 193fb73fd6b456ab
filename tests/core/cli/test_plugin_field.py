import pytest

from tests.core.operations.queue.tables import Queue
from tests.lab import plugins


@pytest.fixture
def shop(wordpress):
    plugins.install(
        wordpress, "woocommerce", "WooCommerce", ["wc_admin_daily", "tidy_carts", "mail_it"]
    )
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


def test_actions_are_listed_searched_and_changed_by_plugin(shop, cli, wp):
    queue = Queue(shop)
    for hook in ("mail_it", "wc_tidy", "other"):
        queue.add(hook)
    folder = f"--path={shop.path}"
    listed = cli("action list --fields=plugin --format=json --orderby=id --order=asc", folder).json
    assert [row["plugin"] for row in listed] == ["WooCommerce", "WooCommerce (guess)", ""]
    assert cli("action list --search=woocom --format=count", folder).ok == "2"
    assert wp("action list --plugin=woocommerce --field=hook").ok == "wc_tidy\n"
    assert wp("action list --plugin=nobody --format=count").ok == "0"
    assert cli("action cancel --plugin=WooCommerce", folder).ok
    assert wp("action list --status=pending --field=hook").ok == "other\n"
