"""The connections to one SSH account, shared by all the sites that live there."""

import socket
import threading
from collections import defaultdict

import paramiko

from cronloupe_core.access import sockets
from cronloupe_core.access.ssh.route import Hop
from cronloupe_core.access.ssh.sign_in import SignIn
from cronloupe_core.access.ssh.splice import channel_socket, command_socket
from cronloupe_core.access.ssh.transport import FAILURES, Transport, negotiate, timed_out
from cronloupe_core.base.errors import AccessDenied, CronloupeError, ServerFull, Unreachable
from cronloupe_core.base.profile import Secrets, host_and_port

# sshd starts to drop connections at ten unfinished logins (MaxStartups).
LOGINS_PER_SERVER = 5
MAX_CONNECTIONS = 25

_pool_lock = threading.RLock()
_pool: dict[Hop, "Account"] = {}
_logins: dict[tuple[str, int], threading.Semaphore] = defaultdict(
    lambda: threading.Semaphore(LOGINS_PER_SERVER)
)


class NotForwarded(Unreachable):
    """The SSH server would not, or could not, connect on our behalf."""


def acquire(hop: Hop, share: bool = True) -> "Account":
    """The caller must `release` it."""
    with _pool_lock:
        account = (_pool.get(hop) if share else None) or Account(hop)
        if share:
            _pool[hop] = account
        account.users += 1
        return account


class Account:
    def __init__(self, hop: Hop) -> None:
        self.hop = hop
        self.users = 0
        self._via = hop.via and acquire(hop.via)
        self._logins = _logins[hop.host, hop.port]
        self._lock = threading.Lock()
        self._transports: list[Transport] = []
        self._failure: Exception | None = None

    def release(self) -> None:
        with _pool_lock:
            self.users -= 1
            if self.users:
                return
            if _pool.get(self.hop) is self:
                del _pool[self.hop]
        for transport in list(self._transports):
            transport.close()
        if self._via:
            self._via.release()

    def forward(self, secrets: Secrets, host: str, port: int | None) -> socket.socket:
        where = host_and_port(host, port)
        while True:
            transport, is_new = self._transport(secrets, [])
            try:
                return channel_socket(transport.forward(host, port))
            except FAILURES as error:
                if self._dropped(transport, is_new, error):
                    continue
                if timed_out(error):
                    raise Unreachable(
                        f"{where} did not answer {self.hop.host} within {sockets.CONNECT_SECONDS} "
                        "seconds. Give the address as the SSH server sees it."
                    ) from None
                raise NotForwarded(
                    f"The SSH server {self.hop.host} cannot reach {where}, or forbids forwarding. "
                    "Give the address as the SSH server sees it, and check that it is running."
                ) from None

    def session(self, secrets: Secrets) -> paramiko.Channel:
        """A channel for one command. A connection that is full (MaxSessions) gets a sibling."""
        full: list[Transport] = []
        while True:
            transport, is_new = self._transport(secrets, full)
            try:
                return transport.open_session()
            except FAILURES as error:
                if self._dropped(transport, is_new, error):
                    continue
                if is_new and transport.unused:
                    transport.close()
                    raise AccessDenied(
                        f"The SSH account {self.hop} may not run commands. Ask your hosting "
                        "provider for shell access."
                    ) from None
                full.append(transport)

    def _dropped(self, transport: Transport, is_new: bool, error: Exception) -> bool:
        """Whether the connection itself is gone, so that another one is worth a try."""
        if timed_out(error):
            alive = transport.answers()
        else:
            alive = isinstance(error, paramiko.SSHException) and transport.is_active()
        if alive:
            return False
        transport.close()
        if is_new:
            raise Unreachable(
                f"The SSH server {self.hop} hung up right after the login. Check that the account "
                "is active, and try again."
            ) from None
        return True

    def _transport(self, secrets: Secrets, full: list[Transport]) -> tuple[Transport, bool]:
        earlier_failure = self._failure
        with self._lock:
            for transport in list(self._transports):
                if not transport.is_active():
                    transport.close()
                    self._transports.remove(transport)
                elif transport not in full:
                    return transport, False
            # Those who queued behind a failed login share its fate, instead of repeating it.
            if self._failure and self._failure is not earlier_failure:
                raise _twin(self._failure)
            if len(self._transports) >= MAX_CONNECTIONS:
                raise ServerFull(
                    f"The SSH server {self.hop} has no room for another command. Open fewer of its "
                    "sites at once, or raise its MaxSessions."
                )
            try:
                with self._logins:
                    transport = SignIn(self.hop, secrets, lambda: self._dial(secrets)).run()
            except CronloupeError as error:
                self._failure = error
                raise
            self._transports.append(transport)
            if not self.users:
                transport.close()
                raise Unreachable(f"The connection to {self.hop} was closed.")
            return transport, True

    def _dial(self, secrets: Secrets) -> Transport:
        hop = self.hop
        if self._via:
            return negotiate(hop, self._via.forward(secrets, hop.host, hop.port))
        if hop.proxy_command:
            return negotiate(hop, command_socket(hop.proxy_command))
        return negotiate(hop, sockets.connect(hop.host, hop.port))


def _twin(error: Exception) -> Exception:
    """An equal error, since threads that raise the same object would share its traceback."""
    twin = type(error).__new__(type(error), *error.args)
    vars(twin).update(vars(error))
    return twin
