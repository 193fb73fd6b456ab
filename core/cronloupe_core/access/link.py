"""The way to one site's machine: direct, or through SSH."""

import socket
from typing import TYPE_CHECKING, Any

from cronloupe_core.access import sockets
from cronloupe_core.profile import Profile, Secrets

if TYPE_CHECKING:
    import pymysql

    from cronloupe_core.access.shell import Shell


class Link:
    """Connects only when asked. The caller closes the connections and sockets that it gets."""

    def __init__(self, profile: Profile, secrets: Secrets) -> None:
        self._profile = profile
        self._secrets = secrets

    def open_mysql(self) -> "pymysql.Connection[Any]":
        """Logged in with utf8mb4 and autocommit, and no database selected.

        Never let it reconnect by itself (`ping(reconnect=True)`): that would skip the tunnel.
        """
        from cronloupe_core.access.login import log_in

        profile = self._profile
        target = (profile.socket, None) if profile.socket else (profile.host, profile.port)
        return log_in(profile, self._secrets, lambda: self.open_socket(*target))

    def open_socket(self, host: str, port: int | None = None) -> socket.socket:
        """Connect as the site's machine would. Without a port, `host` is a Unix socket's path."""
        return sockets.connect(host, port)

    @property
    def shell(self) -> "Shell":
        from cronloupe_core.access.shell import LocalShell

        return LocalShell()

    def close(self) -> None:
        pass
