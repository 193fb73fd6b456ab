import gc
import select
import socket
import threading

import pytest

from cronloupe_core.base.errors import Unreachable
from cronloupe_core.operations.health.webhook import Webhook
from tests.lab.webhook import WebhookServer


@pytest.fixture
def proxy(closing, monkeypatch):
    """Sets ALL_PROXY to a port whose one connection `serve` gets."""

    def start(scheme, serve):
        def accept():
            with listener.accept()[0] as peer:
                serve(peer)

        listener = closing(socket.create_server(("127.0.0.1", 0)))
        for name in ("http_proxy", "no_proxy", "HTTP_PROXY", "NO_PROXY", "ALL_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("all_proxy", f"{scheme}://127.0.0.1:{listener.getsockname()[1]}")
        if serve:
            threading.Thread(target=accept, daemon=True).start()

    return start


def test_the_webhook_goes_through_a_socks_proxy(proxy, closing):
    def socks(peer):
        peer.recv(99)
        peer.sendall(b"\5\0")
        asked.append(int.from_bytes(peer.recv(99)[-2:]))
        with socket.create_connection(("127.0.0.1", asked[0])) as onward:
            peer.sendall(b"\5\0\0\1" + bytes(6))
            while data := (source := select.select([peer, onward], [], [])[0][0]).recv(9999):
                (onward if source is peer else peer).sendall(data)

    server, asked = closing(WebhookServer()), []
    proxy("socks5", socks)
    Webhook(server.url).send_test()
    assert (server.statuses, len(asked)) == (["test"], 1)


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # httpx drops that socket unclosed.
@pytest.mark.parametrize(("scheme", "serve"), [("socks4", None), ("socks5", lambda p: p.recv(99))])
def test_a_proxy_that_cannot_be_used_is_no_crash(proxy, closing, scheme, serve):
    server = closing(WebhookServer())
    proxy(scheme, serve)
    with pytest.raises(Unreachable, match="ProxyError"):
        Webhook(server.url).send_test()
    gc.collect()
    assert server.posts == []
