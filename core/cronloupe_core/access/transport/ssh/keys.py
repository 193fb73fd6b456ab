"""The keys and certificates that a login can offer, in files and in agents."""

import base64
import contextlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import paramiko
from cryptography.exceptions import InvalidTag, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

from cronloupe_core.access.transport.ssh import agent
from cronloupe_core.access.transport.ssh.agent import HeldKey
from cronloupe_core.access.transport.ssh.route import Hop
from cronloupe_core.base.text import to_bytes

CERTIFICATE = "-cert-v01@openssh.com"

_OPENSSH_KEY = re.compile(rb"-----BEGIN OPENSSH PRIVATE KEY-----([^-]*)")
_RSA_HASHES: dict[str, Any] = {
    "rsa-sha2-512": hashes.SHA512,
    "rsa-sha2-256": hashes.SHA256,
    "ssh-rsa": hashes.SHA1,
}


class UnusableKey(Exception):
    """Says why, in a sentence."""


class KeyFile:
    def __init__(self, path: Path, library: str, cleanup: contextlib.ExitStack) -> None:
        self.path = path
        self._library, self._cleanup = library, cleanup
        self._key: Any = None
        self._data = _read(path)
        self.public = _public_file(path if path.suffix == ".pub" else Path(f"{path}.pub"))
        self.is_locked = b"ENCRYPTED" in self._data
        with contextlib.suppress(ValueError):
            if found := _OPENSSH_KEY.search(self._data):
                header = paramiko.Message(base64.b64decode(found[1]).partition(b"\0")[2])
                cipher, _, _, _ = header.get_binary(), *_strings(header, 2), header.get_int()
                self.public, self.is_locked = header.get_binary(), cipher != b"none"

    @property
    def is_at_hand(self) -> bool:
        """Whether it signs at once and unnoticed, so the server need not be asked first."""
        return self._key is not None and not isinstance(self._key, HeldKey)

    def open(self, passphrase: str = "") -> bool:
        """False if the passphrase is wrong."""
        password = to_bytes(passphrase) or None
        load: Any = serialization.load_pem_private_key
        if _OPENSSH_KEY.search(self._data):
            load = serialization.load_ssh_private_key
        try:
            # Checking the primes of a large RSA key takes longer than the whole login.
            self._key = load(self._data, password, unsafe_skip_rsa_key_validation=True)
            self.public = public_blob(self._key.public_key())
        except UnsupportedAlgorithm:  # A hardware key, or a rare cipher.
            self._key = self._open_with_openssh(passphrase)
        except (ValueError, TypeError, InvalidTag):
            self._key = None
        if self._key is None and not self.is_locked:
            advice = "export it in OpenSSH's format" if b"PuTTY" in self._data else "convert it"
            raise UnusableKey(
                f"{self.path} is not a private key that ssh can use: {advice}, or load it into "
                "your SSH agent."
            )
        self.is_locked = self._key is None
        return not self.is_locked

    def _open_with_openssh(self, passphrase: str) -> HeldKey | None:
        try:
            opened = agent.through_openssh(self.path, passphrase, self._library)
            return self._cleanup.enter_context(opened)
        except OSError:
            raise UnusableKey(f"{self.path} needs your SSH agent: load it with ssh-add.") from None

    def sign(self, data: bytes, algorithm: str) -> bytes | None:
        if self._key is None:
            self.open()
        key = self._key
        if isinstance(key, HeldKey):
            return key.sign(data, algorithm)
        if isinstance(key, ec.EllipticCurvePrivateKey):
            signer = paramiko.ECDSAKey(vals=(key, key.public_key()))
            return signer.sign_ssh_data(data).asbytes()
        if isinstance(key, rsa.RSAPrivateKey):
            signature = key.sign(data, padding.PKCS1v15(), _RSA_HASHES[algorithm]())
        else:
            signature = key.sign(data)
        return paramiko.Message().add_string(algorithm).add_string(signature).asbytes()


@dataclass(frozen=True)
class UserKey:
    signer: KeyFile | HeldKey
    certificate: bytes = b""

    @property
    def public(self) -> bytes:
        """What the server is shown. Empty for a locked file that does not tell."""
        return self.certificate or self.signer.public

    @property
    def locked_file(self) -> KeyFile | None:
        return self.signer if isinstance(self.signer, KeyFile) and self.signer.is_locked else None


def identities(hop: Hop, cleanup: contextlib.ExitStack, problems: list[str]) -> list[UserKey]:
    """In the order to offer them. Files that cannot be used are noted in `problems`."""
    if not hop.uses_keys:
        return []
    agents = map(contextlib.closing, agent.users_agents(hop.agent))
    held = {key.public: key for each in agents for key in cleanup.enter_context(each).held_keys()}
    named = list(map(_public_file, hop.certificate_files))
    found: list[UserKey] = []

    def add(signer: KeyFile | HeldKey, beside: bytes = b"") -> None:
        found.extend(UserKey(signer, each) for each in named if _certifies(each, signer.public))
        found.append(UserKey(signer))
        if _certifies(beside, signer.public):
            found.append(UserKey(signer, beside))
        found.extend(UserKey(key) for blob, key in held.items() if _certifies(blob, signer.public))

    for path in filter(Path.is_file, hop.key_files):
        try:
            file = KeyFile(path, hop.hardware_library, cleanup)
            is_hardware = key_type(file.public).startswith("sk-")
            if not (file.public in held or file.is_locked or is_hardware):
                file.open()
        except UnusableKey as problem:
            problems.append(str(problem))
        else:
            add(held.get(file.public, file), _public_file(Path(f"{path}-cert.pub")))
    for key in held.values():
        if not hop.only_these_keys or any(_certifies(each, key.public) for each in named):
            add(key)
    return list(dict.fromkeys(found))


def key_type(public: bytes) -> str:
    return paramiko.Message(public).get_binary().decode("ascii", "replace") if public else ""


def public_blob(key: Any) -> bytes:
    line = key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    return base64.b64decode(line.split()[1])


def _certifies(certificate: bytes, public: bytes) -> bool:
    """After its type and a nonce, a certificate has the same fields as its key."""
    if not (public and key_type(certificate).endswith(CERTIFICATE)):
        return False
    outer, inner = paramiko.Message(certificate), paramiko.Message(public)
    _strings(outer, 2)
    _strings(inner, 1)
    return outer.get_remainder().startswith(inner.get_remainder())


def _strings(message: paramiko.Message, count: int) -> list[bytes]:
    return [message.get_binary() for _ in range(count)]


def _public_file(path: Path) -> bytes:
    with contextlib.suppress(UnusableKey, IndexError, ValueError):
        return base64.b64decode(_read(path).split()[1])
    return b""


def _read(path: Path) -> bytes:
    """Also as Windows' editors and PowerShell save it."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UnusableKey(f"Cannot read {path}: {error.strerror}.") from None
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return data.decode(encoding, "replace").replace("\r\n", "\n").encode()
