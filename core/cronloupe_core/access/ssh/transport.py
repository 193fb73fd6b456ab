"""One SSH connection, up to the point where the server has proved who it is."""

import contextlib
import socket
import threading
from typing import Any

import paramiko
from paramiko.common import cMSG_CHANNEL_CLOSE, cMSG_CHANNEL_OPEN

from cronloupe_core.access.sockets import CONNECT_SECONDS
from cronloupe_core.access.ssh.host_keys import KnownKeys
from cronloupe_core.access.ssh.route import Hop
from cronloupe_core.base.debug_log import log
from cronloupe_core.base.errors import Unreachable
from cronloupe_core.base.text import printable

KEEPALIVE_SECONDS = 30
AUTH_SECONDS = 20
FAILURES = (paramiko.SSHException, OSError, EOFError)


class Transport(paramiko.Transport):
    # paramiko wakes ten times a second by default, which a fleet of idle sites would feel.
    _active_check_timeout = 5

    def __init__(self, sock: socket.socket) -> None:
        super().__init__(sock)
        self._socket = sock
        self._opening = threading.local()
        self.banner_timeout = self.handshake_timeout = 2 * CONNECT_SECONDS
        self.auth_timeout = AUTH_SECONDS
        self.channel_timeout = CONNECT_SECONDS

    def open_channel(self, *args: Any, **options: Any) -> paramiko.Channel:
        channel = super().open_channel(*args, **options)
        channel.transport = _Gate(self)  # type: ignore[assignment]
        return channel

    def forward(self, host: str, port: int | None) -> paramiko.Channel:
        if port is not None:
            return self.open_channel("direct-tcpip", (host, port), ("127.0.0.1", 0))
        self._opening.path = host
        try:
            return self.open_channel("direct-streamlocal@openssh.com")
        finally:
            self._opening.path = None

    def _send_user_message(self, data: paramiko.Message) -> None:
        # paramiko does not know OpenSSH's channel to a Unix socket: add its fields.
        path = getattr(self._opening, "path", None)
        if path and data.asbytes().startswith(cMSG_CHANNEL_OPEN):
            data.add_string(path).add_string("").add_int(0)
        super()._send_user_message(data)  # type: ignore[misc]

    @property
    def unused(self) -> bool:
        return not self._channels.values()  # type: ignore[attr-defined]

    def answers(self) -> bool:
        """Whether the server is still there. A refusal is an answer too."""
        try:
            self.open_channel("ping@cronloupe", timeout=CONNECT_SECONDS / 2).close()
        except FAILURES as error:
            return self.is_active() and not timed_out(error)
        return True

    def close(self) -> None:
        # Wakes the reading thread, which closing alone would leave asleep.
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        super().close()
        self._socket.close()


class _Gate:
    """The transport as one channel sees it: nothing more goes out once the channel is closed.

    paramiko can send a thread's data after another thread has closed the channel. sshd then drops
    the whole connection, or hands the data to the next channel that got the same number.
    """

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._lock = threading.RLock()
        self._closed = False

    def _send_user_message(self, data: paramiko.Message) -> None:
        with self._lock:
            if not self._closed:
                self._closed = data.asbytes().startswith(cMSG_CHANNEL_CLOSE)
                self._transport._send_user_message(data)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


def timed_out(error: Exception) -> bool:
    return str(error).startswith("Timeout")


def negotiate(hop: Hop, sock: socket.socket) -> Transport:
    log.debug("SSH handshake with %s", hop)
    transport = Transport(sock)
    try:
        known = KnownKeys(hop)
        options = transport.get_security_options()
        options.key_types = sorted(options.key_types, key=known.knows, reverse=True)
        done = threading.Event()
        transport.start_client(done)
        if not done.wait(CONNECT_SECONDS):
            raise Unreachable(
                f"{hop.host} did not answer as an SSH server within {CONNECT_SECONDS} seconds. "
                f"Check that {hop.port} is its SSH port."
            )
        try:
            key = transport.get_remote_server_key()
        except paramiko.SSHException as error:
            why = printable(str(transport.get_exception() or error)) or "it hung up"
            through = ", and the ProxyCommand in ~/.ssh/config" if hop.proxy_command else ""
            raise Unreachable(
                f"Cannot start SSH with {hop.host}: {why}. Check that {hop.port} is its SSH "
                f"port{through}."
            ) from None
        log.debug("SSH host key of %s: %s %s", hop, key.get_name(), key.fingerprint)
        known.check(key)
    except BaseException:
        transport.close()
        raise
    transport.set_keepalive(KEEPALIVE_SECONDS)
    return transport
