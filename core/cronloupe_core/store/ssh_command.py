"""An `ssh` command as hosting providers show it, pasted where a server's name belongs."""

import getopt
import re
import shlex
from dataclasses import replace

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Ssh, parse_ssh

_FLAGS = "46AaCfNnqTtvXxYD:L:R:i:J:l:o:p:"
_FIELDS = {
    "-p": "port",
    "-l": "user",
    "-i": "key_file",
    "-J": "jump",
    "port": "port",
    "user": "user",
    "identityfile": "key_file",
    "proxyjump": "jump",
}
_HARMLESS = re.compile("serveralive.*|identitiesonly|forwardagent|stricthostkeychecking")
SSH_COMMAND = re.compile(r"(\$ )?ssh(\.exe)? ")
_LOGIN = re.compile(r"(?:(?:ssh|sftp)://|(?=[^\s:/]+@))(?P<login>[^\s/~]+?):?(?P<folder>[/~].*)?")


def pasted_login(line: str) -> tuple[str, str] | None:
    """The login and any folder, if the line is an `ssh` command or like `user@host:/folder`."""
    if SSH_COMMAND.match(line):
        return line, ""
    found = _LOGIN.fullmatch(line) if len(line) < 2000 else None
    return (found["login"], found["folder"] or "") if found else None


def parse_ssh_command(text: str) -> Ssh:
    """Also takes `user@host:port`. Of the options, only those that say where to go are kept."""
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", ""
    try:
        rest = list(words)
        rest = rest[rest[:1] == ["$"] :]
        is_command = len(rest) > 1 and rest[0].lower() in ("ssh", "ssh.exe")
        before, rest = getopt.getopt(rest[is_command:], _FLAGS)
        after, remote_command = getopt.getopt(rest[1:], _FLAGS)
    except (ValueError, getopt.GetoptError):
        raise _unusable() from None
    if not rest or (remote_command and not is_command):
        raise _unusable()
    given: dict[str, str] = {}
    for name, value in before + after:
        if name == "-o":
            name, value = [*re.split(r"[\s=]+", value, maxsplit=1), ""][:2]
            name = name.lower()
            if name not in _FIELDS and not _HARMLESS.fullmatch(name):
                raise _unusable()
        given.setdefault(_FIELDS.get(name, ""), value)
    if not re.fullmatch("[0-9]{1,5}", port := given.get("port", "0")):
        raise _unusable()
    ssh = parse_ssh(rest[0])
    return replace(
        ssh,
        port=ssh.port or int(port),
        user=ssh.user or given.get("user", ""),
        key_file=given.get("key_file", ""),
        jump=given.get("jump", ""),
    )


def _unusable() -> InvalidInput:
    return InvalidInput(
        "Give the SSH server as host, user@host or user@host:port, or as an ssh command with "
        "-p, -l, -i or -J. Other options belong in ~/.ssh/config."
    )
