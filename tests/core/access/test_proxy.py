import os
import urllib.request

import pytest

from cronloupe_core.access.proxy import may_use_proxy


@pytest.fixture(autouse=True)
def systems_list(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(urllib.request, "proxy_bypass", lambda host: host.endswith(".corp.test"))


@pytest.mark.parametrize("host", ["shop.corp.test", "localhost", "a.localhost", "127.0.0.2", "::1"])
def test_listed_hosts_and_this_computer_go_past_the_systems_proxy(host, monkeypatch):
    assert not may_use_proxy(host)
    monkeypatch.setenv("https_proxy", "http://proxy.test")
    assert may_use_proxy(host)


@pytest.mark.parametrize("host", ["shop.test", "notlocalhost", "192.0.2.1"])
def test_other_hosts_use_it(host):
    assert may_use_proxy(host)
