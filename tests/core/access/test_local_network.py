"""macOS gives EHOSTUNREACH for a denied Local Network permission. Nothing here connects."""

import errno
import platform
import socket

import httpx
import pytest

from cronloupe_core.access.transport import sockets
from cronloupe_core.access.transport.http_problems import explain_error
from cronloupe_core.base.errors import Unreachable


@pytest.mark.parametrize(
    ("macos", "number", "is_named"),
    [
        ("15.0", errno.EHOSTUNREACH, True),
        ("26.1", errno.EHOSTUNREACH, True),
        ("14.7", errno.EHOSTUNREACH, False),
        ("", errno.EHOSTUNREACH, False),
        ("15.0", errno.ECONNREFUSED, False),
    ],
)
def test_the_permission_is_named_where_it_can_be_the_cause(monkeypatch, macos, number, is_named):
    def fail(*_):
        raise OSError(number, "No way")

    monkeypatch.setattr(platform, "mac_ver", lambda: (macos, ("", "", ""), ""))
    monkeypatch.setattr(socket, "create_connection", fail)
    with pytest.raises(Unreachable) as raised:
        sockets.connect("127.0.0.1", 3306)
    over_http = httpx.ConnectError("No way")
    over_http.__cause__ = raised.value.__cause__
    for text in (str(raised.value), explain_error(httpx.URL("http://nas.local"), over_http)):
        assert ("Privacy & Security › Local Network" in text) is is_named
