"""One SSH connection, up to the point where the server has proved who it is."""

import contextlib
import socket
import threading
from collections.abc import Callable
from typing import Any, ClassVar

import paramiko
from paramiko.common import cMSG_CHANNEL_CLOSE, cMSG_CHANNEL_OPEN, cMSG_CHANNEL_REQUEST
from paramiko.kex_curve25519 import KexCurve25519

from cronloupe_core.access.transport.sockets import CONNECT_SECONDS
from cronloupe_core.access.transport.ssh.host_keys import KnownKeys
from cronloupe_core.access.transport.ssh.route import Hop
from cronloupe_core.base.debug_log import log
from cronloupe_core.base.errors import Unreachable
from cronloupe_core.base.text import printable, to_text

KEEPALIVE_SECONDS = 30
# A ProxyCommand may first start a virtual machine, or have the user sign in with a browser.
PROXY_SECONDS = 90
FAILURES = (paramiko.SSHException, OSError, EOFError)
_BASE: Any = paramiko.Transport


class Transport(paramiko.Transport):
    # paramiko wakes ten times a second by default, which a fleet of idle sites would feel.
    _active_check_timeout = 5
    server_extensions: dict[str, bytes]
    # paramiko knows it by its older name only, which some servers no longer list.
    _kex_info: ClassVar[dict[str, Any]] = {**_BASE._kex_info, "curve25519-sha256": KexCurve25519}
    _preferred_kex = (*_BASE._preferred_kex, "curve25519-sha256")

    def __init__(self, sock: socket.socket, known: KnownKeys, seconds: float) -> None:
        super().__init__(sock)
        self._socket = sock
        self._opening = threading.local()
        self._known = known
        self.shown_key = b""
        self.last_words = ""  # A sentence, with a space before it.
        self.banner_timeout = self.handshake_timeout = 2 * seconds
        self.channel_timeout = CONNECT_SECONDS

    @property
    def preferred_keys(self) -> tuple[str, ...]:
        return tuple(sorted(super().preferred_keys, key=self._known.rank))

    def _verify_key(self, host_key: bytes, signature: bytes) -> None:
        earlier = self.host_key
        super()._verify_key(host_key, signature)  # type: ignore[misc]
        if earlier and earlier != self.host_key:
            raise paramiko.SSHException("its key changed during the connection")
        self.shown_key = host_key

    def _parse_disconnect(self, message: paramiko.Message) -> None:
        message.get_int()
        self.note(message.get_binary())

    def note(self, said: bytes) -> None:
        if words := printable(" ".join(to_text(said).split())[-300:]):
            self.last_words = f' It said: "{words}"'

    def open_shell(self) -> paramiko.Channel:
        """A running `sh`, unless the server closes the channel. That is not waited for."""
        channel = self.open_channel("session")
        request = paramiko.Message().add_byte(cMSG_CHANNEL_REQUEST).add_int(channel.remote_chanid)
        request.add_string("exec").add_boolean(True).add_string("sh")
        channel.transport._send_user_message(request)  # type: ignore[union-attr]
        return channel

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
        return all(channel.closed for channel in self._channels.values())  # type: ignore[attr-defined]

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


def close_channel(channel: paramiko.Channel) -> None:
    with contextlib.suppress(*FAILURES):
        channel.close()


def timed_out(error: Exception) -> bool:
    return str(error).startswith("Timeout")


def negotiate(hop: Hop, sock: socket.socket, complaint: Callable[[], str] = str) -> Transport:
    """`complaint` gives what a ProxyCommand has written to its standard error."""
    log.debug("SSH handshake with %s", hop)
    seconds = hop.connect_seconds or (PROXY_SECONDS if hop.proxy_command else CONNECT_SECONDS)
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(sock.close)
        known = KnownKeys(hop)
        transport = Transport(sock, known, seconds)
        on_failure.callback(transport.close)
        done = threading.Event()
        transport.start_client(done)
        if not done.wait(seconds):
            problem = f"{hop.host} did not answer as an SSH server within {seconds} seconds."
            raise Unreachable(problem + _advice(hop, complaint))
        try:
            key = transport.get_remote_server_key()
        except paramiko.SSHException as error:
            cause = transport.get_exception() or error
            if isinstance(cause, paramiko.ssh_exception.IncompatiblePeer):
                raise Unreachable(
                    f"{hop.host} and Cronloupe have no SSH algorithm in common: {cause}. Ask your "
                    "hosting provider to allow AES, Curve25519 and an Ed25519 host key."
                ) from None
            why = printable(str(cause)) or "it hung up"
            problem = f"Cannot start SSH with {hop.host}: {why}.{transport.last_words}"
            raise Unreachable(problem + _advice(hop, complaint)) from None
        log.debug("SSH host key of %s: %s %s", hop, key.get_name(), key.fingerprint)
        known.check(key, transport.shown_key)
        on_failure.pop_all()
    transport.set_keepalive(KEEPALIVE_SECONDS)
    return transport


def _advice(hop: Hop, complaint: Callable[[], str]) -> str:
    if not hop.proxy_command:
        return f" Check that {hop.port} is its SSH port."
    quote = f' The ProxyCommand said: "{said}"' if (said := complaint()) else ""
    return f"{quote} Check the ProxyCommand in ~/.ssh/config."
