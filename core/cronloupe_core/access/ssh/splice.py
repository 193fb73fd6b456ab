"""A real socket in front of a stream that is not one, without a port that others could reach."""

import contextlib
import socket
import subprocess
import threading
from collections.abc import Callable

import paramiko

from cronloupe_core.access.shell import CHUNK
from cronloupe_core.access.sockets import CONNECT_SECONDS

_ENDED = (OSError, EOFError, ValueError, paramiko.SSHException)


def channel_socket(channel: paramiko.Channel) -> socket.socket:
    return _splice(channel.recv, channel.sendall, channel.close)


def command_socket(command: str) -> socket.socket:
    """Run a ProxyCommand from the user's own configuration, through the shell as OpenSSH does."""
    child = subprocess.Popen(
        command,
        shell=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    stdin, stdout = child.stdin, child.stdout
    assert stdin
    assert stdout

    def write(data: bytes) -> None:
        stdin.write(data)
        stdin.flush()

    def close() -> None:
        with child:
            child.terminate()
            stdin.close()

    return _splice(stdout.read1, write, close)  # type: ignore[attr-defined]


def _splice(
    read: Callable[[int], bytes], write: Callable[[bytes], None], close: Callable[[], None]
) -> socket.socket:
    near, far = socket.socketpair()

    def inward() -> None:
        with contextlib.suppress(*_ENDED):
            while data := read(CHUNK):
                far.sendall(data)
        with contextlib.suppress(OSError):
            far.shutdown(socket.SHUT_RDWR)

    def outward() -> None:
        with contextlib.suppress(*_ENDED):
            while data := far.recv(CHUNK):
                write(data)
        with contextlib.suppress(*_ENDED):
            close()
        reader.join(CONNECT_SECONDS)
        far.close()

    reader = threading.Thread(target=inward, name="ssh in", daemon=True)
    reader.start()
    threading.Thread(target=outward, name="ssh out", daemon=True).start()
    near.settimeout(CONNECT_SECONDS)
    return near
