"""Checks a server's key against OpenSSH's files and our own list of approved keys.

paramiko's reader fails on `@` markers and ignores wildcards, so it is not used.
"""

import base64
import contextlib
import hashlib
import hmac
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import paramiko

from cronloupe_core.access.ssh.route import Hop
from cronloupe_core.base.errors import StoreFailure
from cronloupe_core.base.trust import ChangedHostKey, UnknownHostKey
from cronloupe_core.store.home import approved_hosts_file


def system_file() -> str:
    if sys.platform == "win32":  # Where any user could create C:\etc.
        return os.environ.get("PROGRAMDATA", "C:/ProgramData") + "/ssh/ssh_known_hosts"
    return "/etc/ssh/ssh_known_hosts"


@dataclass(frozen=True)
class _Entry:
    revoked: bool
    key_type: str
    key: str
    file: Path


class KnownKeys:
    def __init__(self, hop: Hop) -> None:
        name = hop.host if hop.port == 22 else f"[{hop.host}]:{hop.port}"
        self._name = (hop.key_alias or name).lower()
        files = [Path(file).expanduser() for file in (*hop.known_hosts, system_file())]
        self._entries = [
            entry for file in (*files, approved_hosts_file()) for entry in _read(file, self._name)
        ]

    def knows(self, algorithm: str) -> bool:
        key_type = "ssh-rsa" if algorithm.startswith("rsa-") else algorithm
        return any(entry.key_type == key_type and not entry.revoked for entry in self._entries)

    def check(self, key: paramiko.PKey) -> None:
        same = [entry for entry in self._entries if entry.key == key.get_base64()]
        if revoked := [entry for entry in same if entry.revoked]:
            raise ChangedHostKey(
                f"The key of the SSH server {self._name} is marked as revoked in "
                f"{revoked[0].file}. Nothing was sent. Ask your hosting provider."
            )
        if same:
            return
        if others := [entry for entry in self._entries if not entry.revoked]:
            raise ChangedHostKey(
                f"The SSH server {self._name} now shows a different key ({key.fingerprint}). "
                "Someone may be intercepting the connection, so nothing was sent. If your hosting "
                "provider confirms the new key, remove the old one with: "
                f'ssh-keygen -R "{self._name}" -f "{others[0].file}"'
            )
        raise UnknownHostKey(
            self._name, key.get_name(), key.get_base64(), key.fingerprint, approved_hosts_file()
        )


def _read(file: Path, name: str) -> list[_Entry]:
    try:
        text = file.read_text(encoding="utf-8-sig", errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise StoreFailure(
            f"Cannot read the known SSH keys in {file}: {error.strerror}."
        ) from error
    entries = []
    for line in text.splitlines():
        words = line.split()
        marker = words.pop(0) if words and words[0].startswith(("@", "#")) else ""
        if len(words) >= 3 and marker in ("", "@revoked") and _matches(words[0], name):
            entries.append(_Entry(bool(marker), words[1], words[2], file))
    return entries


def _matches(patterns: str, name: str) -> bool:
    if patterns.startswith("|1|"):
        with contextlib.suppress(ValueError):
            salt, digest = map(base64.b64decode, patterns[3:].split("|"))
            return hmac.digest(salt, name.encode(), hashlib.sha1) == digest
        return False
    hits = [word for word in patterns.lower().split(",") if _fits(word.removeprefix("!"), name)]
    return bool(hits) and not any(word.startswith("!") for word in hits)


def _fits(pattern: str, name: str) -> bool:
    if "*" not in pattern and "?" not in pattern:
        return pattern == name
    return bool(re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), name))
