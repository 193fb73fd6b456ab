"""The way to one site's machine: direct, or through SSH."""

import socket
import threading
from typing import TYPE_CHECKING, Any

from cronloupe_core.access.transport import sockets
from cronloupe_core.base.debug_log import timed
from cronloupe_core.base.profile import Profile, Secrets, Ssh, address, host_and_port

if TYPE_CHECKING:
    import pymysql

    from cronloupe_core.access.transport.shell import Shell
    from cronloupe_core.access.transport.ssh.account import Account
    from cronloupe_core.access.transport.ssh.remote import SshShell


class Link:
    """Connects only when asked. The caller closes the connections and sockets that it gets.

    Sites on one SSH account share its login. To test a profile's own, turn `share` off.
    """

    def __init__(self, profile: Profile, secrets: Secrets, *, share: bool = True) -> None:
        self._profile = profile
        self._secrets = secrets
        self._share = share
        self._lock = threading.Lock()
        self._account: Account | None = None

    def open_mysql(self) -> "pymysql.Connection[Any]":
        """Logged in with utf8mb4 and autocommit, and no database selected.

        Never let it reconnect by itself (`ping(reconnect=True)`): that would skip the tunnel.
        """
        from cronloupe_core.access.transport.mysql.login import log_in

        profile = self._profile
        self.log_in()  # First, since the password may come from a file on the server.
        target = (profile.socket, None) if profile.socket else (profile.host, profile.port)
        with timed("Database login as %s at %s", profile.user, address(profile)):
            return log_in(profile, self._secrets, lambda: self.open_socket(*target))

    def log_in(self) -> None:
        """To the SSH server, if there is one."""
        if ssh := self._profile.ssh:
            with timed("SSH login to %s", ssh.host):
                self._remote(ssh).log_in(with_shell=bool(self._profile.path))

    def open_socket(self, host: str, port: int | None = None) -> socket.socket:
        """Connect as the site's machine would. Without a port, `host` is a Unix socket's path."""
        place = host if port is None else host_and_port(host, port)
        if ssh := self._profile.ssh:
            with timed("SSH tunnel to %s", place):
                return self._remote(ssh).open_socket(host, port, self._profile.php_command)
        with timed("Connection to %s", place):
            return sockets.connect(host, port)

    @property
    def shell(self) -> "Shell":
        from cronloupe_core.access.transport.shell import LocalShell

        return self._remote(self._profile.ssh) if self._profile.ssh else LocalShell()

    def close(self) -> None:
        with self._lock:
            account, self._account = self._account, None
        if account:
            account.release()

    def _remote(self, ssh: Ssh) -> "SshShell":
        from cronloupe_core.access.transport.ssh import account, remote

        with self._lock:
            if self._account is None:
                self._account = account.acquire(ssh, self._share)
            return remote.SshShell(self._account, self._secrets)
