"""A real socket in front of a stream that is not one, without a port that others could reach."""

import contextlib
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable

import paramiko

from cronloupe_core.access.transport.shell import CHUNK, child_environment
from cronloupe_core.access.transport.sockets import CONNECT_SECONDS
from cronloupe_core.base.errors import Unreachable
from cronloupe_core.base.text import printable, to_text

_ENDED = (OSError, EOFError, ValueError, paramiko.SSHException)


def channel_socket(channel: paramiko.Channel) -> socket.socket:
    return _splice(channel.recv, channel.sendall, channel.close)


def command_socket(command: str) -> tuple[socket.socket, Callable[[], str]]:
    """Run a ProxyCommand from the user's own configuration as OpenSSH does.

    The function gives the end of what the command has written to its standard error.
    """
    shell = [os.environ.get("SHELL") or "/bin/sh", "-c", f"exec {command}"]
    try:
        child = subprocess.Popen(
            command if sys.platform == "win32" else shell,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=child_environment(),
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise Unreachable(
            f"Cannot start the ProxyCommand: {error.strerror}. Check it in ~/.ssh/config."
        ) from error
    stdin, stdout, stderr = child.stdin, child.stdout, child.stderr
    assert stdin
    assert stdout
    assert stderr
    child.stderr = None  # Its reader closes it: a grandchild may keep it open.
    said = bytearray()

    def listen() -> None:
        with stderr:
            while data := stderr.read1(CHUNK):  # type: ignore[attr-defined]
                said[:] = (said + data)[-400:]

    def complaint() -> str:
        listener.join(0.5)
        return printable(" ".join(to_text(bytes(said)).split()))

    listener = threading.Thread(target=listen, name="ProxyCommand errors", daemon=True)
    listener.start()

    def write(data: bytes) -> None:
        stdin.write(data)
        stdin.flush()

    def close() -> None:
        with child:
            child.terminate()
            stdin.close()

    return _splice(stdout.read1, write, close), complaint  # type: ignore[attr-defined]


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
