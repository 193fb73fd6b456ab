"""Commands and files on the machine that a site lives on."""

import contextlib
import errno
import os
import queue
import shlex
import signal
import subprocess
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Protocol

from cronloupe_core.base.debug_log import log
from cronloupe_core.base.errors import AccessDenied, InvalidInput
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import byte_size

NOT_FOUND = 127  # The exit status of a command that does not exist, as in a POSIX shell.
MAX_FILE = 1_000_000
MAX_KEPT_OUTPUT = 64_000_000
GRACE_SECONDS = 2
CHUNK = 65536
_SECRET_ENDINGS = ("_PASSWORD", "_PASSPHRASE", "_WEBHOOK_URL", "_HEARTBEAT_URL", "_PING_URL")

Sink = Callable[[bytes], None]


@dataclass(frozen=True)
class Finished:
    """A stream that was handed to a callback is empty here."""

    status: int | None  # None: we ended it. Negative: a signal did.
    stdout: bytes
    stderr: bytes
    timed_out: bool = False
    cancelled: bool = False


class Process(Protocol):
    def feed(self, data: bytes) -> None:
        """Write all of standard input, and close it."""

    def read_stdout(self) -> bytes: ...

    def read_stderr(self) -> bytes: ...

    def poll(self) -> int | None: ...

    def end(self) -> None:
        """End the process and its children."""

    def close(self) -> None: ...


class Shell(ABC):
    remote: bool

    def run(
        self,
        args: Sequence[str],
        *,
        stdin: bytes = b"",
        timeout: float | None = 60,
        on_stdout: Sink | None = None,
        on_stderr: Sink | None = None,
        progress: Progress | None = None,
    ) -> Finished:
        """Run a command to its end. No shell reads `args`; callbacks run on the calling thread.

        A timeout, a cancelled `progress` or an exception in a callback ends the command.
        """
        stdout, stderr = bytearray(), bytearray()
        began = time.monotonic()
        # Only the program's name, which may be preceded by a variable such as PASSWORD=….
        program = args[0].partition("=")[0] + (" over SSH" if self.remote else "")
        try:
            process = self._start(args)
        except OSError as error:
            log.debug("Command %s: %s", program, error.strerror)
            return Finished(NOT_FOUND, b"", f"{args[0]}: {error.strerror}".encode())
        status = None
        try:
            status = _follow(
                process,
                stdin,
                on_stdout or _keeper(stdout),
                on_stderr or _keeper(stderr),
                time.monotonic() + timeout if timeout else float("inf"),
                progress or Progress(),
            )
        finally:
            try:
                if status is None:
                    process.end()
            finally:
                process.close()
        took = 1000 * (time.monotonic() - began)
        log.debug("Command %s: status %s after %.1f ms", program, status, took)
        cancelled = status is None and progress is not None and progress.cancelled
        timed_out = status is None and not cancelled
        return Finished(status, bytes(stdout), bytes(stderr), timed_out, cancelled)

    def read_file(self, path: str, limit: int = MAX_FILE) -> bytes | None:
        """The file's bytes, or None when there is no such file."""
        try:
            data = self._read(path, limit + 1)
        except PermissionError as error:
            raise AccessDenied(
                f"Cannot read {path}: permission denied. Use an account that may read it."
            ) from error
        except OSError as error:
            raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error
        if data is not None and len(data) > limit:
            raise InvalidInput(f"{path} is larger than {byte_size(limit)}. Is it the right file?")
        return data

    def split(self, command: str) -> list[str]:
        """A command line that the user typed, as an argument list."""
        words = shlex.shlex(command, posix=True)
        words.whitespace_split, words.commenters = True, ""
        if sys.platform == "win32" and not self.remote:
            words.escape = ""  # Backslashes separate folders.
        try:
            return list(words)
        except ValueError as error:
            raise InvalidInput(f"The command {command} has a quote that is not closed.") from error

    def look_ahead(self, folder: str, places: Sequence[str], files: Sequence[str]) -> None:  # noqa: B027
        """A hint that `places` will be looked for and `files` read, both relative to `folder`.

        Where that saves round trips, this shell then keeps to what it found.
        """

    @abstractmethod
    def absolute(self, path: str) -> str:
        """The real path, with `~` and links resolved and forward slashes."""

    @abstractmethod
    def existing(self, paths: Sequence[str]) -> list[str]:
        """Those of the absolute paths at which there is something, in their order."""

    @abstractmethod
    def _start(self, args: Sequence[str]) -> Process: ...

    @abstractmethod
    def _read(self, path: str, size: int) -> bytes | None: ...


def _keeper(kept: bytearray) -> Sink:
    return lambda data: kept.extend(data[: MAX_KEPT_OUTPUT - len(kept)])


def _follow(
    process: Process, stdin: bytes, out: Sink, err: Sink, deadline: float, progress: Progress
) -> int | None:
    chunks: queue.Queue[tuple[Sink, bytes]] = queue.Queue(maxsize=64)
    abandoned = threading.Event()

    def drain(read: Callable[[], bytes], sink: Sink) -> None:
        while not abandoned.is_set():
            data = read()
            chunks.put((sink, data))
            if not data:
                return

    threading.Thread(target=process.feed, args=(stdin,), daemon=True).start()
    threading.Thread(target=drain, args=(process.read_stdout, out), daemon=True).start()
    threading.Thread(target=drain, args=(process.read_stderr, err), daemon=True).start()
    open_streams, status, last_sign = 2, None, 0.0
    try:
        while not progress.cancelled and time.monotonic() < deadline:
            try:
                sink, data = chunks.get(timeout=0.1 if open_streams else 0.002)
            except queue.Empty:
                if status is None:
                    status, last_sign = process.poll(), time.monotonic()
                # A child left in the background may hold the streams open for ever.
                quiet = not open_streams or time.monotonic() - last_sign > GRACE_SECONDS
                if status is not None and quiet:
                    return process.poll()  # It raises if the output was cut short meanwhile.
                continue
            last_sign = time.monotonic()
            if data:
                sink(data)
            else:
                open_streams -= 1
        return status
    finally:
        abandoned.set()
        while not chunks.empty():
            chunks.get_nowait()


class LocalShell(Shell):
    remote = False

    def absolute(self, path: str) -> str:
        return Path(os.path.realpath(os.path.expanduser(path))).as_posix()  # noqa: PTH111

    def existing(self, paths: Sequence[str]) -> list[str]:
        return list(filter(os.path.exists, paths))

    def _start(self, args: Sequence[str]) -> Process:
        return _LocalProcess(args)

    def _read(self, path: str, size: int) -> bytes | None:
        file = Path(self.absolute(path))
        if not file.is_file():
            return None
        with file.open("rb") as stream:
            return stream.read(size)


class _LocalProcess:
    def __init__(self, args: Sequence[str]) -> None:
        if sys.platform == "win32":
            args = [windows_program(args[0]), *args[1:]]
        self._child = subprocess.Popen(
            args,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=child_environment(),
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    def feed(self, data: bytes) -> None:
        assert self._child.stdin
        rest = memoryview(data)
        with contextlib.suppress(OSError, ValueError), self._child.stdin as pipe:
            while rest:
                rest = rest[pipe.write(rest) :]

    def read_stdout(self) -> bytes:
        return self._read(self._child.stdout)

    def read_stderr(self) -> bytes:
        return self._read(self._child.stderr)

    @staticmethod
    def _read(pipe: IO[bytes] | None) -> bytes:
        with contextlib.suppress(OSError, ValueError):
            return pipe.read(CHUNK) if pipe else b""
        return b""

    def poll(self) -> int | None:
        return self._child.poll()

    def end(self) -> None:
        if sys.platform == "win32":
            subprocess.run(
                [windows_program("taskkill"), "/T", "/F", "/PID", str(self._child.pid)],
                capture_output=True,
                creationflags=subprocess.CREATE_NO_WINDOW,
            )
        else:
            # TERM first: sudo passes it on, which it cannot do with KILL.
            for how in (signal.SIGTERM, signal.SIGKILL):
                with contextlib.suppress(OSError):
                    os.killpg(self._child.pid, how)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._child.wait(GRACE_SECONDS)
        self._child.poll()

    def close(self) -> None:
        for pipe in (self._child.stdout, self._child.stderr):
            if pipe:
                pipe.close()


def windows_program(name: str) -> str:
    """Windows itself would try the current folder, which may be a site's, and miss a php.bat."""
    if "/" in name or "\\" in name:
        return name
    endings = (".exe", ".bat", ".cmd")
    names = [name] if name.lower().endswith(endings) else [name + ending for ending in endings]
    for folder in filter(os.path.isabs, os.get_exec_path()):
        if found := next(filter(os.path.isfile, (Path(folder, each) for each in names)), None):
            return str(found)
    raise FileNotFoundError(errno.ENOENT, "It is not on the path")


def child_environment() -> dict[str, str]:
    """No other program, least of all a site's code, inherits the passwords that were for us."""
    return {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith("CRONLOUPE_") and name.endswith(_SECRET_ENDINGS))
    }
