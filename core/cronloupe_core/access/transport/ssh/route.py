"""A profile's SSH settings, completed from OpenSSH's configuration."""

import getpass
import hashlib
import os
import re
import socket
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from cronloupe_core.access.transport.ssh import config
from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Ssh, parse_ssh
from cronloupe_core.store.validation import validated_ssh

MAX_JUMPS = 8

_IS_WINDOWS = sys.platform == "win32"
_DEFAULT_KEYS = ("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")
# `ssh -G` joins paths with spaces, which a path may hold too.
_BEFORE_A_PATH = re.compile(r" (?=[/\\~%$]|[A-Za-z]:[/\\]|__PROGRAMDATA__)")


@dataclass(frozen=True)
class Hop:
    """One SSH server and the way to it."""

    host: str
    port: int
    user: str
    key_files: tuple[Path, ...]
    certificate_files: tuple[Path, ...]
    uses_keys: bool
    only_these_keys: bool
    allows_sha1: bool  # For RSA signatures.
    agent: str  # A socket or a pipe, "none", or empty for the usual one.
    hardware_library: str  # SecurityKeyProvider.
    key_alias: str
    known_hosts: tuple[Path, ...]
    accepts_new_host: bool
    connect_seconds: int  # 0: not set.
    proxy_command: str
    jump: Ssh | None
    is_jump: bool

    def __str__(self) -> str:
        return f"{self.user}@{self.host}" + (f":{self.port}" if self.port != 22 else "")


def resolve(ssh: Ssh, depth: int) -> Hop:
    """`depth` is 0 for the site's server, 1 for its jump host, and so on."""
    if depth > MAX_JUMPS:
        raise InvalidInput(
            f"The jump hosts for {ssh.host} go round in a circle. Check ProxyJump in ~/.ssh/config."
        )
    if not depth:
        ssh = validated_ssh(ssh)  # The configuration may pass the host and the user to a shell.
    named_keys = [Path(ssh.key_file).expanduser()] if ssh.key_file else []
    if not all(map(Path.is_file, named_keys)):
        raise InvalidInput(f"There is no SSH key at {ssh.key_file}. Check the path.")
    lines = config.settings(ssh)
    first = dict(reversed(lines))
    host = first.get("hostname", ssh.host)
    port = ssh.port or _number(first.get("port", "22"))
    user = ssh.user or first.get("user") or getpass.getuser()
    proxies = [line for line in lines if line[0] in ("proxyjump", "proxycommand")]
    way, proxy = ("proxyjump", ssh.jump) if ssh.jump else next(iter(proxies), ("", "none"))
    way = "" if proxy.lower() == "none" else way
    alias = first.get("hostkeyalias", "")
    tokens = _tokens(ssh.host, host, port, user, alias, proxy if way == "proxyjump" else "")

    def expand(text: str) -> str:
        return re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), text)

    def path(text: str) -> Path:
        text = re.sub(r"\$\{(\w+)\}", lambda name: os.environ.get(name[1], ""), expand(text))
        text = config.windows_path(text) if _IS_WINDOWS else text
        return Path(os.path.expanduser(text.replace("__PROGRAMDATA__", _system_folder())))  # noqa: PTH111

    def every(keyword: str) -> list[str]:
        return [value for name, value in lines if name == keyword]

    jump = None
    if way == "proxyjump":
        earlier, _, last = (ssh.jump or expand(proxy)).rpartition(",")
        jump = replace(parse_ssh(last), jump=earlier, key_file=ssh.key_file)
    known_hosts = [
        *_BEFORE_A_PATH.split(first.get("userknownhostsfile", "~/.ssh/known_hosts")),
        *_BEFORE_A_PATH.split(
            first.get("globalknownhostsfile", f"{_system_folder()}/ssh/ssh_known_hosts")
        ),
    ]
    agent = _variable(first.get("identityagent", ""))
    key_files = [*named_keys, *map(path, every("identityfile") or _DEFAULT_KEYS)]
    return Hop(
        host=host,
        port=port,
        user=user,
        key_files=tuple(dict.fromkeys(key_files)),
        certificate_files=tuple(map(path, every("certificatefile"))),
        uses_keys=bool(named_keys) or first.get("pubkeyauthentication") not in ("false", "no"),
        only_these_keys=first.get("identitiesonly", "").lower() == "yes",
        allows_sha1="ssh-rsa" in re.split("[,+^]", first.get("pubkeyacceptedalgorithms", "")),
        agent="" if agent in ("", "SSH_AUTH_SOCK") else str(path(agent)),
        hardware_library=_variable(first.get("securitykeyprovider", "")),
        key_alias=alias,
        known_hosts=tuple(map(path, known_hosts)),
        accepts_new_host=first.get("stricthostkeychecking") in ("false", "no", "accept-new"),
        connect_seconds=_number(first.get("connecttimeout", "none").replace("none", "0")),
        proxy_command=expand(proxy) if way == "proxycommand" else "",
        jump=jump,
        is_jump=depth > 0,
    )


def _tokens(name: str, host: str, port: int, user: str, alias: str, jump: str) -> dict[str, str]:
    """Those of ssh_config(5), which `ssh -G` leaves in commands and in keys' paths."""
    here = socket.gethostname()
    if sys.platform == "win32":
        user_id = 1
    else:
        user_id = os.getuid()
    return {
        "%": "%",
        "C": hashlib.sha1(f"{here}{host}{port}{user}{jump}".encode()).hexdigest(),
        "d": str(Path.home()),
        "h": host,
        "i": str(user_id),
        "j": jump,
        "k": alias or name,
        "L": here.partition(".")[0],
        "l": here,
        "n": name,
        "p": str(port),
        "r": user,
        "u": os.environ.get("USER") or os.environ.get("USERNAME") or Path.home().name,
    }


def _variable(value: str) -> str:
    """Some settings take `$NAME` for the value of that variable."""
    return os.environ.get(value[1:], "") if re.fullmatch(r"\$\w+", value) else value


def _number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) < 65536):
        raise InvalidInput(f"~/.ssh/config has '{text}' where a number belongs. Correct that file.")
    return int(text)


def _system_folder() -> str:
    # Not /etc on Windows, where any user could create it.
    return os.environ.get("PROGRAMDATA", "C:/ProgramData") if sys.platform == "win32" else "/etc"
