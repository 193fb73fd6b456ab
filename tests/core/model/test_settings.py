import pytest

from cronloupe_core.model.options import OptionRow
from cronloupe_core.model.settings import Settings
from cronloupe_core.php.values import encode


def plugins(**values):
    return Settings(OptionRow("options", name, value) for name, value in values.items()).plugins


def test_the_plugins_of_a_site_and_of_its_network():
    own = encode({3: "shop/shop.php", 7: "café.php", 8: None, 9: ["nested/x.php"]})
    network = encode({"seo/seo.php": 1700000000})
    assert plugins(active_plugins=own, active_sitewide_plugins=network) == {
        "shop",
        "café.php",
        "seo",
    }


@pytest.mark.parametrize(
    "value",
    [
        b"",
        b's:1:"a";',
        b'a:1:{i:0;s:9:"a/a.php";}',
        b"a:999999999999:{}",
        b'a:1:{i:0;s:99999999999999999999999:"a";}',
        b'a:1:{i:0;O:1:"A":0:{}}',
        b"a:1:{a:0:{}N;}",
        b"a:1:{i:0;" * 100_000,
    ],
    ids=range(8),
)
def test_a_damaged_list_has_no_plugins(value):
    assert plugins(active_plugins=value) == frozenset()
