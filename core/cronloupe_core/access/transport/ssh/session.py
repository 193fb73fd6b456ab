"""One command on an SSH server.

The server is only ever asked for `sh`, which reads the command from its standard input. So no
login shell or gateway gets to take the quotes away, and a shell can be started ahead of time.
"""

import contextlib
import re
import shlex
import threading
import time
from collections.abc import Callable, Sequence

import paramiko

from cronloupe_core.access.transport.shell import CHUNK, Finished, Sink
from cronloupe_core.access.transport.ssh.transport import FAILURES, close_channel
from cronloupe_core.base.errors import AccessDenied, CronloupeError, Unreachable
from cronloupe_core.base.text import printable, to_bytes, to_text

START_SECONDS = 20

# The marker sets our output apart from what login scripts print.
_STARTED = re.compile(rb"cronloupe-started-(\d+)\n")
# dash reads up to 8 kB ahead. It gets blanks, and `read` takes what is left of them, so the
# command finds its own input whole. A script that was cut short runs nothing.
_SCRIPT = 'read -r go && test "$go" = go && echo cronloupe-started-$$ && exec {}; exit\n{}go\n'
_BLANKS = " " * 8200


def script(args: Sequence[str]) -> bytes:
    # Some shells take a leading dash for an option of `exec`.
    program = f"./{args[0]}" if args[0].startswith("-") else args[0]
    return to_bytes(_SCRIPT.format(shlex.join([program, *args[1:]]), _BLANKS))


def await_line(
    channel: paramiko.Channel, marker: re.Pattern[bytes], seconds: float
) -> tuple[re.Match[bytes] | None, bytes]:
    """Read up to the end of the marker's line, and not a byte further."""
    said = bytearray()
    line_start = 0
    watchdog = threading.Timer(seconds, close_channel, [channel])
    watchdog.daemon = True
    watchdog.start()
    with contextlib.ExitStack() as stack, contextlib.suppress(*FAILURES):
        stack.callback(watchdog.cancel)
        while len(said) < CHUNK and (byte := channel.recv(1)):
            said += byte
            if byte == b"\n":
                if match := marker.search(bytes(said[line_start:])):
                    return match, b""
                line_start = len(said)
    return None, bytes(said)


class RemoteProcess:
    """The command and its input go out together, without waiting for the shell to answer."""

    def __init__(
        self,
        channel: paramiko.Channel,
        args: Sequence[str],
        account: str,
        kill: Callable[[int], None],
    ) -> None:
        self.channel = channel
        self._script, self._account, self._kill = script(args), account, kill
        self._starting = threading.Lock()
        self._pid: int | None = None
        self._said: bytes | None = None  # Before the command began. None: not read yet.
        self._gave_up = False
        self._complaint = b""

    def send(self, data: bytes = b"") -> None:
        data, self._script = self._script + data, b""
        with contextlib.suppress(*FAILURES):
            for start in range(0, len(data), CHUNK):
                self.channel.sendall(data[start : start + CHUNK])

    def say(
        self, data: bytes, on_stdout: Sink, has_answered: Callable[[], bool], seconds: float
    ) -> Finished | None:
        """Returns None if the command has answered and waits for more. Otherwise it has ended."""
        deadline = time.monotonic() + seconds
        self.channel.settimeout(seconds)
        self.send(data)
        while output := self.read_stdout():
            on_stdout(output)
            if has_answered():
                return None
        if time.monotonic() >= deadline:
            return Finished(None, b"", b"", timed_out=True)
        self.channel.status_event.wait(START_SECONDS)
        return Finished(self.poll(), b"", self.read_stderr())

    def has_started(self) -> bool:
        with self._starting:
            if self._said is None:
                deadline = time.monotonic() + START_SECONDS - 0.1
                started, self._said = await_line(self.channel, _STARTED, START_SECONDS)
                self._gave_up = time.monotonic() > deadline or len(self._said) >= CHUNK
                self._pid = int(started[1]) if started else None
                if not started:
                    self.close()
        return self._pid is not None

    def feed(self, data: bytes) -> None:
        self.send(data)
        with contextlib.suppress(*FAILURES):
            self.channel.shutdown_write()

    def read_stdout(self) -> bytes:
        with contextlib.suppress(*FAILURES):
            return self.channel.recv(CHUNK) if self.has_started() else b""
        return b""

    def read_stderr(self) -> bytes:
        with contextlib.suppress(*FAILURES):
            data = self.channel.recv_stderr(CHUNK)
            self._complaint = data[-200:] or self._complaint
            return data
        return b""

    def poll(self) -> int | None:
        channel = self.channel
        if not channel.exit_status_ready():
            return None
        if not self.has_started():
            raise self.refusal()
        status = channel.recv_exit_status()
        # Any one of these alone is a signal, a child in the background or a later disconnect.
        signs = status == -1, not channel.eof_received, not channel.get_transport().is_active()
        if sum(signs) > 1:
            raise _lost()
        return status

    def refusal(self) -> CronloupeError:
        if not self.channel.get_transport().is_active():
            return _lost()
        if self.channel.recv_stderr_ready():
            self.read_stderr()
        said = to_text((self._said or b"") + self._complaint).strip()
        quote = f' It said: "{printable(said[-200:])}"' if said else ""
        if self._gave_up:
            return Unreachable(
                f"The SSH account {self._account} did not start our command in time, and may yet "
                f"run it.{quote} Check the site, and the account's login scripts."
            )
        return AccessDenied(
            f"The SSH account {self._account} did not run our command.{quote} Ask your hosting "
            "provider for shell access."
        )

    def end(self) -> None:
        if self.has_started() and self._pid:
            self._kill(self._pid)

    def close(self) -> None:
        close_channel(self.channel)


def _lost() -> Unreachable:
    return Unreachable(
        "The SSH connection was lost while the command ran, so its outcome is not known. "
        "Check the site before you try again."
    )
