"""The connections to one SSH account, shared by all the sites that live there."""

from __future__ import annotations

import contextlib
import socket
import threading
import time
from collections import defaultdict
from concurrent.futures import Future

import paramiko

from cronloupe_core.access.transport import sockets
from cronloupe_core.access.transport.ssh.route import Hop, resolve
from cronloupe_core.access.transport.ssh.sign_in import SignIn
from cronloupe_core.access.transport.ssh.splice import channel_socket, command_socket
from cronloupe_core.access.transport.ssh.transport import (
    FAILURES,
    Transport,
    close_channel,
    negotiate,
    timed_out,
)
from cronloupe_core.base.errors import AccessDenied, CronloupeError, ServerFull, Unreachable
from cronloupe_core.base.profile import Secrets, Ssh, host_and_port

# sshd starts to drop connections at ten unfinished logins (MaxStartups).
LOGINS_PER_SERVER = 5
MAX_CONNECTIONS = 25
# How long a command waits for another to end, where the server takes no more connections.
ROOM_SECONDS = 5
# After this, a shell that was started ahead ends, and so do further connections that are idle.
IDLE_SECONDS = 45

_pool_lock = threading.RLock()
_pool: dict[tuple[Ssh, int], Account] = {}
_logins: dict[tuple[str, int], threading.Semaphore] = defaultdict(
    lambda: threading.Semaphore(LOGINS_PER_SERVER)
)


class NotForwarded(Unreachable):
    """The SSH server would not, or could not, connect on our behalf."""


def acquire(ssh: Ssh, share: bool = True, depth: int = 0) -> Account:
    """The caller must `release` it. `depth` is as for `resolve`."""
    with _pool_lock:
        account = (_pool.get((ssh, depth)) if share else None) or Account(ssh, depth)
        if share:
            _pool[ssh, depth] = account
        account.users += 1
        return account


class Account:
    hop: Hop  # Known from the first login.

    def __init__(self, ssh: Ssh, depth: int) -> None:
        self.users = 0
        self._ssh, self._depth = ssh, depth
        self._via: Account | None = None
        self._lock = threading.Lock()
        self._transports: list[Transport] = []
        self._most_connections = MAX_CONNECTIONS
        self._failure: Exception | None = None
        self._has_shell = False  # Once one has been granted, a refusal means a limit.
        self._spare_lock = threading.Lock()
        self._spare: Future[paramiko.Channel | None] | None = None
        self._idle_timer: threading.Timer | None = None

    def release(self) -> None:
        with _pool_lock:
            self.users -= 1
            if self.users:
                return
            if _pool.get((self._ssh, self._depth)) is self:
                del _pool[self._ssh, self._depth]
        if self._idle_timer:
            self._idle_timer.cancel()
        for transport in list(self._transports):
            transport.close()
        self._use_jump(None)

    def log_in(self, secrets: Secrets) -> bool:
        """False if that had been done already."""
        return self._transport(secrets, [])[1]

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
        """A shell for one command. A connection that is full (MaxSessions) gets a sibling."""
        full: list[Transport] = []
        deadline = time.monotonic() + ROOM_SECONDS
        while True:
            try:
                channel = self._take_spare() or self._open_shell(secrets, full)
            except ServerFull:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)
                full.clear()
                continue
            if channel:
                self._has_shell = True
                self.prepare_session()
                return channel

    def prepare_session(self) -> None:
        """Start a shell in the background, which saves the next command two round trips."""
        with self._spare_lock:
            if self._spare or not self.users:
                return
            spare = self._spare = Future()
            if self._idle_timer:
                self._idle_timer.cancel()
            self._idle_timer = threading.Timer(IDLE_SECONDS, self._close_idle)
            self._idle_timer.daemon = True
            self._idle_timer.start()

        def start() -> None:
            channel = None
            with contextlib.suppress(IndexError, *FAILURES):
                channel = self._transports[-1].open_shell()
            spare.set_result(channel)

        threading.Thread(target=start, name="ssh shell", daemon=True).start()

    def _take_spare(self) -> paramiko.Channel | None:
        with self._spare_lock:
            spare, self._spare = self._spare, None
        channel = spare.result() if spare else None
        return channel if channel and not channel.closed else None

    def _close_idle(self) -> None:
        if channel := self._take_spare():
            close_channel(channel)
        self._most_connections = MAX_CONNECTIONS
        for transport in self._transports[1:]:
            if transport.unused:
                transport.close()

    def _open_shell(self, secrets: Secrets, full: list[Transport]) -> paramiko.Channel | None:
        transport, is_new = self._transport(secrets, full)
        try:
            return transport.open_shell()
        except FAILURES as error:
            if self._dropped(transport, is_new, error):
                return None
        if is_new and transport.unused:
            transport.close()
            if not self._has_shell:
                raise AccessDenied(
                    f"The SSH account {self.hop} may not run commands. Ask your hosting provider "
                    "for shell access."
                )
            self._most_connections = len(full)
        full.append(transport)
        return None

    def _dropped(self, transport: Transport, is_new: bool, error: Exception) -> bool:
        """Whether the connection itself is gone, so that another one is worth a try."""
        if timed_out(error):
            alive = transport.answers()
        else:
            alive = isinstance(error, paramiko.SSHException) and transport.is_active()
        if alive:
            return False
        transport.close()
        if is_new and any(map(Transport.is_active, self._transports)):
            self._most_connections = sum(map(Transport.is_active, self._transports))
        elif is_new:
            raise Unreachable(
                f"The SSH server {self.hop} hung up right after the login.{transport.last_words} "
                "Check that the account is active, and try again."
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
            transport = self._sibling(secrets) if self._transports else self._first(secrets)
            self._transports.append(transport)
            if not self.users:
                transport.close()
                self._use_jump(None)
                raise Unreachable(f"The connection to {self.hop} was closed.")
            return transport, True

    def _first(self, secrets: Secrets) -> Transport:
        try:
            self.hop = resolve(self._ssh, self._depth)
            self._use_jump(self.hop.jump)
            return self._sign_in(secrets, may_ask=True)
        except CronloupeError as error:
            self._failure = error
            raise

    def _sibling(self, secrets: Secrets) -> Transport:
        """The login has worked before, so a refusal now is a limit on connections."""
        if len(self._transports) < self._most_connections:
            with contextlib.suppress(Unreachable, AccessDenied):
                return self._sign_in(secrets, may_ask=False)
            self._most_connections = len(self._transports)
        raise ServerFull(
            f"The SSH server {self.hop} has no room for another command. Open fewer of its sites "
            "at once, or raise its MaxSessions."
        )

    def _use_jump(self, jump: Ssh | None) -> None:
        earlier, self._via = self._via, acquire(jump, depth=self._depth + 1) if jump else None
        if earlier:
            earlier.release()

    def _sign_in(self, secrets: Secrets, may_ask: bool) -> Transport:
        hop, via = self.hop, self._via

        def dial() -> Transport:
            if via:
                return negotiate(hop, via.forward(secrets, hop.host, hop.port))
            if hop.proxy_command:
                return negotiate(hop, *command_socket(hop.proxy_command))
            return negotiate(hop, sockets.connect(hop.host, hop.port, hop.connect_seconds))

        if via:
            via.log_in(secrets)
        with _logins[hop.host, hop.port]:
            return SignIn(hop, secrets, dial, may_ask).run()


def _twin(error: Exception) -> Exception:
    """An equal error, since threads that raise the same object would share its traceback."""
    twin = type(error).__new__(type(error), *error.args)
    vars(twin).update(vars(error))
    return twin
