"""Checks a server's key or certificate against OpenSSH's files and our own list of approved keys.

paramiko's reader fails on `@` markers and ignores wildcards, so it is not used.
"""

import base64
import contextlib
import hashlib
import hmac
import os
import time
from dataclasses import dataclass
from pathlib import Path

import paramiko
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization

from cronloupe_core.access.transport.ssh.config import matches
from cronloupe_core.access.transport.ssh.keys import CERTIFICATE, key_type, public_blob
from cronloupe_core.access.transport.ssh.route import Hop
from cronloupe_core.base.errors import StoreFailure
from cronloupe_core.base.trust import ChangedHostKey, UnknownHostKey
from cronloupe_core.store.home import approved_hosts_file

_AUTHORITY, _REVOKED = "@cert-authority", "@revoked"


@dataclass(frozen=True)
class _Entry:
    marker: str
    key_type: str
    key: str
    file: Path


class KnownKeys:
    def __init__(self, hop: Hop) -> None:
        self._hop = hop
        self._host = (hop.key_alias or hop.host).lower()
        self._name = self._host if hop.key_alias or hop.port == 22 else f"[{self._host}]:{hop.port}"
        self._entries = self._read(self._name)
        # As with ssh, an entry without the port can vouch for a server, but not speak against it.
        self._vouching = self._entries
        if self._name != self._host and not self._marked(""):
            self._vouching = self._entries + self._read(self._host)

    def rank(self, algorithm: str) -> int:
        """The server shows one key only, so ask first for those that can be checked."""
        if algorithm.endswith(CERTIFICATE):
            return 0 if any(entry.marker == _AUTHORITY for entry in self._vouching) else 3
        kind = "ssh-rsa" if algorithm.startswith("rsa-") else algorithm
        return 1 if any((e.marker, e.key_type) == ("", kind) for e in self._vouching) else 2

    def check(self, key: paramiko.PKey, shown: bytes) -> None:
        """`shown` is the key as the server sent it, which may be in a certificate."""
        vouchers = {("", key.get_base64()), (_AUTHORITY, _authority(shown, self._host))}
        for entry in self._vouching:
            if entry.marker == _REVOKED and entry.key in {key for _, key in vouchers}:
                raise ChangedHostKey(
                    f"The key of the SSH server {self._name} is marked as revoked in "
                    f"{entry.file}. Nothing was sent. Ask your hosting provider."
                )
        if any((entry.marker, entry.key) in vouchers for entry in self._vouching):
            return
        if others := self._marked(""):
            raise ChangedHostKey(
                f"The SSH server {self._name} now shows a different key ({key.fingerprint}). "
                "Someone may be intercepting the connection, so nothing was sent. If your hosting "
                "provider confirms the new key, remove the old one with: "
                f'ssh-keygen -R "{self._name}" -f "{others[0].file}"'
            )
        unknown = UnknownHostKey(
            self._name, key.get_name(), key.get_base64(), key.fingerprint, approved_hosts_file()
        )
        if not self._hop.accepts_new_host:
            raise unknown
        if self._hop.known_hosts[0].as_posix().lower() not in ("/dev/null", os.devnull, "none"):
            unknown.approve()

    def _marked(self, marker: str) -> list[_Entry]:
        return [entry for entry in self._entries if entry.marker == marker]

    def _read(self, name: str) -> list[_Entry]:
        files = (*self._hop.known_hosts, approved_hosts_file())
        return [entry for file in files for entry in _read(file, name)]


def _authority(shown: bytes, host: str) -> str | None:
    """The key that signed it, if it is a certificate that holds for this host today."""
    line = key_type(shown).encode() + b" " + base64.b64encode(shown)
    with contextlib.suppress(ValueError, InvalidSignature, UnsupportedAlgorithm):
        found = serialization.load_ssh_public_identity(line)
        if isinstance(found, serialization.SSHCertificate):
            found.verify_cert_signature()
            names = [name.decode() for name in found.valid_principals]
            if (
                found.type is serialization.SSHCertificateType.HOST
                and found.valid_after <= time.time() < found.valid_before
                and (not names or any(matches([name], host) for name in names))
                and not found.critical_options
            ):
                return base64.b64encode(public_blob(found.signature_key())).decode()
    return None


def _read(file: Path, name: str) -> list[_Entry]:
    try:
        text = file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
    except OSError as error:
        raise StoreFailure(
            f"Cannot read the known SSH keys in {file}: {error.strerror}."
        ) from error
    entries = []
    for line in text.splitlines():
        words = line.split()
        marker = words.pop(0) if words and words[0].startswith(("@", "#")) else ""
        if len(words) >= 3 and marker in ("", _AUTHORITY, _REVOKED) and _names(words[0], name):
            entries.append(_Entry(marker, words[1], words[2], file))
    return entries


def _names(patterns: str, name: str) -> bool:
    if not patterns.startswith("|1|"):
        return matches(patterns.lower().split(","), name)
    with contextlib.suppress(ValueError):
        salt, digest = map(base64.b64decode, patterns[3:].split("|"))
        return hmac.digest(salt, name.encode(), hashlib.sha1) == digest
    return False
