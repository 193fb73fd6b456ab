"""A profile's SSH settings, completed from ~/.ssh/config."""

import functools
import getpass
import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import paramiko

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Ssh, parse_ssh

MAX_NESTING = 8

_DIRECTIVE = re.compile(r"\s*(include|host|match)[\s=]+(.*)", re.IGNORECASE)


@dataclass(frozen=True)
class Hop:
    """One SSH server and the way to it. Sites with equal hops share their connections."""

    host: str
    port: int
    user: str
    key_files: tuple[str, ...]
    only_these_keys: bool
    agent: str  # A socket's path, "none", or empty for the usual one.
    key_alias: str
    known_hosts: tuple[str, ...]
    proxy_command: str
    via: "Hop | None"
    is_jump: bool

    def __str__(self) -> str:
        return f"{self.user}@{self.host}" + (f":{self.port}" if self.port != 22 else "")


def resolve(ssh: Ssh) -> Hop:
    if ssh.key_file and not Path(ssh.key_file).expanduser().is_file():
        raise InvalidInput(f"There is no SSH key at {ssh.key_file}. Check the path.")
    file = Path.home() / ".ssh" / "config"
    try:
        return _hop(_parsed("\n".join(_lines(file, 0))), ssh, 0)
    except (paramiko.SSHException, OSError, ValueError, KeyError) as error:
        raise InvalidInput(f"Cannot use {file}: {error}. Correct that file.") from error


def _hop(config: paramiko.SSHConfig, ssh: Ssh, depth: int) -> Hop:
    if depth > MAX_NESTING:
        raise InvalidInput(
            f"The jump hosts for {ssh.host} go round in a circle. Check ProxyJump in ~/.ssh/config."
        )
    options = config.lookup(ssh.host)
    port = ssh.port or int(options.get("port", 22))
    user = ssh.user or options.get("user") or getpass.getuser()
    if options.get("proxycommand"):
        # %p and %r in the command must be the profile's port and user.
        overrides = paramiko.SSHConfig.from_text(f"Port {port}\nUser {user}")
        overrides._config += config._config  # type: ignore[attr-defined]
        options = overrides.lookup(ssh.host)
    jump = ssh.jump or options.get("proxyjump", "none")
    via = None
    if jump.lower() != "none":
        earlier, _, last = jump.rpartition(",")
        via = _hop(config, replace(parse_ssh(last), jump=earlier, key_file=ssh.key_file), depth + 1)
    key_files = [ssh.key_file] if ssh.key_file else []
    key_files += options.get("identityfile", [])
    agent = options.get("identityagent", "")
    return Hop(
        host=options["hostname"],
        port=port,
        user=user,
        key_files=tuple(key_files),
        only_these_keys=options.get("identitiesonly", "").lower() == "yes",
        agent="" if agent == "SSH_AUTH_SOCK" else os.path.expandvars(agent),
        key_alias=options.get("hostkeyalias", ""),
        known_hosts=tuple(_words(options.get("userknownhostsfile", "~/.ssh/known_hosts"))),
        proxy_command="" if via or ssh.jump else options.get("proxycommand") or "",
        via=via,
        is_jump=depth > 0,
    )


_parsed = functools.lru_cache(maxsize=1)(paramiko.SSHConfig.from_text)


def _lines(file: Path, depth: int) -> Iterator[str]:
    """The file with Include and trailing comments resolved, which paramiko does not do."""
    if not file.is_file():
        return
    if depth > MAX_NESTING:
        raise ValueError("its Include lines go round in a circle")
    block = "Host *"
    for line in file.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        if "command" not in line.lower():
            line = re.sub(r'\s#[^"]*$', "", line)
        directive = _DIRECTIVE.match(line)
        if directive and directive[1].lower() == "include":
            for pattern in _words(directive[2]):
                full = Path.home() / ".ssh" / Path(pattern).expanduser()
                for included in sorted(glob.glob(str(full))):  # noqa: PTH207
                    yield from _lines(Path(included), depth + 1)
                    yield block
        else:
            block = line if directive else block
            yield line.strip()


def _words(text: str) -> list[str]:
    return [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', text)]
