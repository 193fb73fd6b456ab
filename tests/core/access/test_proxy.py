import os
import urllib.request

import httpx
import pytest

from cronloupe_core.access.transport.http import web_client
from cronloupe_core.access.transport.proxy import may_use_proxy
from tests.lab.webhook import WebhookServer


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


@pytest.mark.parametrize("source", ["system", "variable"])
def test_a_request_goes_where_that_says(closing, monkeypatch, source):
    site, proxy = closing(WebhookServer()), closing(WebhookServer())
    address = str(httpx.URL(proxy.url).copy_with(path=""))
    if source == "system":
        monkeypatch.setattr("httpx._utils.getproxies", lambda: {"http": address})
    else:
        monkeypatch.setenv("http_proxy", address)
    with web_client(10) as client:
        client.post(site.url, json="here")
        client.post("http://shop.test/", json="away")
    wanted = (["here"], ["away"]) if source == "system" else ([], ["here", "away"])
    assert (site.posts, proxy.posts) == wanted
