"""SSH agents: the user's own, and one started for a key file that only OpenSSH can use."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import paramiko
from paramiko.agent import AgentSSH

from cronloupe_core.access.transport import sockets
from cronloupe_core.access.transport.shell import child_environment
from cronloupe_core.base.errors import Unreachable
from cronloupe_core.base.text import to_bytes

_WINDOWS_PIPE = r"\\.\pipe\openssh-ssh-agent"
_LIST, _LISTED, _SIGN, _SIGNED = b"\x0b", 12, b"\x0d", 14
_HASH_FLAGS = {"rsa-sha2-256": 2, "rsa-sha2-512": 4}
_FAILURES = (Unreachable, OSError, paramiko.SSHException)


class Agent(AgentSSH):
    """Not paramiko's own list of keys, which turns a certificate into the key inside it."""

    def __init__(self, connection: Any) -> None:
        self._conn = connection

    def held_keys(self) -> list["HeldKey"]:
        if not (reply := self._ask(paramiko.Message(_LIST), _LISTED)):
            return []
        entries = [(reply.get_binary(), reply.get_binary()) for _ in range(reply.get_int())]
        return [HeldKey(self, blob) for blob, _comment in entries]

    def sign(self, blob: bytes, data: bytes, algorithm: str) -> bytes | None:
        request = paramiko.Message().add_bytes(_SIGN).add_string(blob).add_string(data)
        reply = self._ask(request.add_int(_HASH_FLAGS.get(algorithm, 0)), _SIGNED)
        return reply.get_binary() if reply else None

    def close(self) -> None:
        self._conn.close()

    def _ask(self, request: paramiko.Message, expected: int) -> Any:
        with contextlib.suppress(*_FAILURES):
            kind, reply = self._send_message(request.asbytes())  # type: ignore[attr-defined]
            return reply if kind == expected else None
        return None


@dataclass(frozen=True)
class HeldKey:
    agent: Agent
    public: bytes

    def sign(self, data: bytes, algorithm: str) -> bytes | None:
        return self.agent.sign(self.public, data, algorithm)


class _Pipe:
    def __init__(self, name: str) -> None:
        file = open(name, "r+b", buffering=0)  # noqa: PTH123, SIM115
        self.send, self.recv, self.close = file.write, file.read, file.close


def users_agents(named: str) -> list[Agent]:
    """`named` is IdentityAgent. Without it, Windows may run OpenSSH's agent and Pageant both."""
    if named.lower() == "none":
        return []
    address = named or os.environ.get("SSH_AUTH_SOCK", "")
    agents = []
    if sys.platform == "win32":
        from paramiko import win_pageant

        is_pipe = address.replace("/", "\\").lower().startswith("\\\\.\\pipe\\")
        with contextlib.suppress(OSError):
            agents.append(Agent(_Pipe(address if is_pipe else _WINDOWS_PIPE)))
        if not (named and is_pipe) and win_pageant.can_talk_to_agent():
            agents.append(Agent(win_pageant.PageantConnection()))
    elif address:
        with contextlib.suppress(*_FAILURES):
            agents.append(_connect(address))
    return agents


@contextlib.contextmanager
def through_openssh(file: Path, passphrase: str, library: str) -> Iterator[HeldKey | None]:
    """The file's key in an agent of its own; None if the passphrase does not open it.

    Raises OSError where no agent can be started, as on Windows, whose only one is a service.
    """
    if sys.platform == "win32":
        raise OSError
    has_library = library not in ("", "internal")
    with contextlib.ExitStack() as stack:
        address = f"{stack.enter_context(tempfile.TemporaryDirectory())}/agent"
        environment = {**child_environment(), "SSH_AUTH_SOCK": address}
        allowed = ["-P", os.path.realpath(library)] if has_library else []
        process = subprocess.Popen(
            ["ssh-agent", "-D", "-s", "-t", "300", "-a", address, *allowed],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
        )
        stack.enter_context(process)
        stack.callback(process.terminate)
        if not (process.stdout and process.stdout.readline()):
            raise OSError
        # Without a terminal or a dialog, ssh-add reads the passphrase from its standard input.
        subprocess.run(
            ["ssh-add", *(["-S", library] if has_library else []), "--", file],
            input=to_bytes(passphrase) + b"\n",
            capture_output=True,
            env={**environment, "SSH_ASKPASS_REQUIRE": "never"},
            start_new_session=True,
        )
        agent = stack.enter_context(contextlib.closing(_connect(address)))
        yield next(iter(agent.held_keys()), None)


def _connect(path: str) -> Agent:
    sock = sockets.connect(path, None)
    sock.settimeout(None)  # It may be waiting for a touch or a click.
    return Agent(sock)
