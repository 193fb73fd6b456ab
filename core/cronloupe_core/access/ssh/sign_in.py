"""Proving who we are to an SSH server. The user is asked only when nothing at hand works."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Generic, TypeVar

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from paramiko.agent import AgentSSH
from paramiko.pkey import UnknownKeyType

from cronloupe_core.access import sockets
from cronloupe_core.access.ssh.route import Hop
from cronloupe_core.base.debug_log import log
from cronloupe_core.base.errors import AccessDenied, Unreachable
from cronloupe_core.base.profile import Secret, Secrets

DEFAULT_KEYS = ("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")
# A server hangs up after a few wrong keys, or while the user is typing.
MAX_DIALS = 3

_Transport = TypeVar("_Transport", bound=paramiko.Transport)
_Attempt = Callable[[paramiko.Transport], list[str]]


class SignIn(Generic[_Transport]):
    def __init__(self, hop: Hop, secrets: Secrets, dial: Callable[[], _Transport]) -> None:
        self._hop = hop
        self._secrets = secrets
        self._dial = dial
        self._transport = dial()
        self._dials = 1
        self._methods: list[str] | None = None
        self._findings: list[str] = []
        self._keys_refused = 0

    def run(self) -> _Transport:
        try:
            with contextlib.closing(_agent(self._hop)) as agent:
                if any(self._attempts(agent)):
                    log.debug("SSH login to %s: accepted", self._hop)
                    return self._transport
            raise AccessDenied(self._failure())
        except BaseException:
            self._transport.close()
            raise

    def _attempts(self, agent: "paramiko.Agent | _SocketAgent") -> Iterator[bool]:
        files = [Path(name).expanduser() for name in self._hop.key_files or DEFAULT_KEYS]
        held = {key.get_base64(): key for key in agent.get_keys()}
        locked: list[Path] = []
        for file in filter(Path.is_file, files):
            try:
                key = held.pop(_public_half(file), None) or self._load(file, None)
            except TypeError:
                locked.append(file)
            else:
                yield self._offer(key)
        if not self._hop.only_these_keys:
            yield from map(self._offer, held.values())

        tried: set[tuple[Secret, str | None]] = set()
        for ask in (self._secrets.without_asking, self._secrets):
            if locked and self._allows("publickey"):
                passphrase = ask(Secret.SSH_PASSPHRASE)
                if passphrase and (Secret.SSH_PASSPHRASE, passphrase) not in tried:
                    tried.add((Secret.SSH_PASSPHRASE, passphrase))
                    yield from self._unlock(locked, passphrase)
            # The site's password is never shown to a jump host.
            if not self._hop.is_jump and self._allows("password", "keyboard-interactive"):
                password = ask(Secret.SSH_PASSWORD)
                if password and (Secret.SSH_PASSWORD, password) not in tried:
                    tried.add((Secret.SSH_PASSWORD, password))
                    yield self._send_password(password)
        if locked and not any(secret is Secret.SSH_PASSPHRASE for secret, _ in tried):
            self._findings.append(f"The key {locked[0]} needs its passphrase.")

    def _unlock(self, locked: list[Path], passphrase: str) -> Iterator[bool]:
        opened = False
        for file in list(locked):
            if key := self._load(file, passphrase):
                opened = True
                locked.remove(file)
                yield self._offer(key)
        if not opened:
            self._secrets.forget(Secret.SSH_PASSPHRASE)

    def _load(self, file: Path, passphrase: str | None) -> paramiko.PKey | None:
        """Raises TypeError when the key needs a passphrase."""
        try:
            return paramiko.PKey.from_path(file, passphrase and passphrase.encode())  # type: ignore[arg-type]
        except OSError as error:
            self._findings.append(f"Cannot read {file}: {error.strerror}.")
        except (ValueError, UnsupportedAlgorithm, paramiko.SSHException, UnknownKeyType):
            self._findings.append(
                f"The passphrase does not open {file}."
                if passphrase
                else f"{file} is not a private key in OpenSSH's format: convert it, or load it "
                "into your SSH agent."
            )
        return None

    def _offer(self, key: paramiko.PKey | None) -> bool:
        if key is None or (self._methods is not None and "publickey" not in self._methods):
            return False
        accepted = self._try(lambda transport: transport.auth_publickey(self._hop.user, key))
        log.debug("SSH key %s for %s: accepted=%s", key.fingerprint, self._hop, accepted)
        self._keys_refused += not accepted
        return accepted

    def _send_password(self, password: str) -> bool:
        log.debug("SSH password for %s", self._hop)
        if self._try(lambda transport: transport.auth_password(self._hop.user, password)):
            return True
        self._secrets.forget(Secret.SSH_PASSWORD)
        self._findings.append("The password was not accepted.")
        return False

    def _allows(self, *methods: str) -> bool:
        if self._methods is None:
            self._try(lambda transport: transport.auth_none(self._hop.user))
        return any(method in (self._methods or ()) for method in methods)

    def _try(self, attempt: _Attempt) -> bool:
        if not self._transport.is_active():
            if self._dials == MAX_DIALS:
                self._findings.append("It hung up after too many tries: name the right key file.")
                raise AccessDenied(self._failure())
            self._dials += 1
            self._transport.close()
            self._transport = self._dial()
        try:
            if further := attempt(self._transport):
                self._methods = further
                self._findings.append(f"It wants a second step ({', '.join(further)}).")
        except paramiko.BadAuthenticationType as error:
            self._methods = list(error.allowed_types)
        except (paramiko.SSHException, OSError, EOFError) as error:
            if "timeout" in str(error):
                raise Unreachable(
                    f"The SSH server {self._hop} stopped answering during the login. Try again."
                ) from None
        return self._transport.is_authenticated()

    def _failure(self) -> str:
        findings = list(dict.fromkeys(self._findings))
        if self._keys_refused:
            findings.insert(0, "It accepted none of your keys.")
        takes_password = {"password", "keyboard-interactive"} & set(self._methods or ())
        if self._hop.is_jump:
            way_out = (
                "A jump host needs a key: load it into your agent or name it in ~/.ssh/config."
            )
        elif takes_password:
            way_out = "Check the user name, and give its key file or password."
        else:
            way_out = "Check the user name, and choose its key file or load it into your agent."
        return " ".join([f"Cannot log in to {self._hop} over SSH.", *findings, way_out])


def _public_half(file: Path) -> str:
    with contextlib.suppress(OSError, IndexError):
        public = file if file.suffix == ".pub" else file.with_name(f"{file.name}.pub")
        return public.read_text(encoding="ascii", errors="replace").split()[1]
    return ""


class _SocketAgent(AgentSSH):
    """The agent that IdentityAgent names."""

    def __init__(self, path: str) -> None:
        super().__init__()
        if path.lower() != "none":
            with contextlib.suppress(Unreachable, OSError, paramiko.SSHException):
                sock = sockets.connect(str(Path(path).expanduser()), None)
                sock.settimeout(None)  # It may be waiting for a touch or a click.
                self._connect(sock)  # type: ignore[attr-defined]

    def close(self) -> None:
        self._close()  # type: ignore[attr-defined]


def _agent(hop: Hop) -> paramiko.Agent | _SocketAgent:
    # On Windows the setting names OpenSSH's pipe, as 1Password asks, and paramiko knows that one.
    is_usual = not hop.agent or (sys.platform == "win32" and hop.agent.lower() != "none")
    try:
        return paramiko.Agent() if is_usual else _SocketAgent(hop.agent)
    except (paramiko.SSHException, OSError):
        return _SocketAgent("none")
