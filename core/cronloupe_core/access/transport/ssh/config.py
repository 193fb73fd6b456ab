"""What OpenSSH's configuration says about one server, as `ssh -G` prints it."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from cronloupe_core.access.transport.shell import NOT_FOUND, LocalShell
from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Ssh
from cronloupe_core.base.text import printable, to_text

_LINE = re.compile(r"\s*(\w*)[\s=]*(.*?)\s*")


def settings(ssh: Ssh) -> list[tuple[str, str]]:
    """Keywords in lower case with their values. Of a repeated one, the first counts."""
    file, usual_home = Path.home() / ".ssh" / "config", _account_home()
    command = ["ssh", "-G", "-T"]
    if usual_home != Path.home():  # ssh pays no heed to a HOME that was moved.
        command += ["-F", str(file) if file.is_file() else "none"]
    command += ["-l", ssh.user] if ssh.user else []
    command += ["-p", str(ssh.port)] if ssh.port else []
    done = LocalShell().run([*command, "--", ssh.host])
    if done.status == NOT_FOUND:
        return list(_host_blocks(file, ssh.host))
    if done.status != 0:
        said = printable(" ".join(to_text(done.stderr).split())[:300]) or "it did not finish"
        raise InvalidInput(f"ssh cannot use {file}: {said.rstrip('.')}. Correct that file.")
    printed = to_text(done.stdout).replace(f" {usual_home}/.ssh/", " ~/.ssh/")
    return [_split(line) for line in printed.splitlines()]


def windows_path(path: str) -> str:
    """The ssh of Git for Windows, MSYS2 and Cygwin prints Unix paths, such as /c/Users/ann."""
    if drive := re.match(r"(?:/cygdrive)?/([A-Za-z])(?=/)", path):
        return f"{drive[1].upper()}:{path[drive.end() :]}"
    programs = Path(shutil.which("ssh") or "").parent
    for library, top in (
        ("msys-2.0.dll", programs.parent.parent),
        ("cygwin1.dll", programs.parent),
    ):
        if re.match("/(?!/|dev/null)", path) and (programs / library).is_file():
            return top.as_posix() + path
    return path


def matches(patterns: Iterable[str], name: str) -> bool:
    """By OpenSSH's patterns: `*`, `?`, and `!` to rule a name out."""
    hits = [word for word in patterns if _fits(word.removeprefix("!"), name)]
    return bool(hits) and not any(word.startswith("!") for word in hits)


def _fits(pattern: str, name: str) -> bool:
    if "*" not in pattern and "?" not in pattern:
        return pattern == name
    return bool(re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), name))


def _account_home() -> Path:
    if sys.platform == "win32":
        import ctypes

        profile_folder, path = 40, ctypes.create_unicode_buffer(260)
        ctypes.windll.shell32.SHGetFolderPathW(None, profile_folder, None, 0, path)
        return Path(path.value)
    import pwd

    try:
        return Path(pwd.getpwuid(os.getuid()).pw_dir)
    except KeyError:  # A container's user may have no entry.
        return Path.home()


def _split(line: str) -> tuple[str, str]:
    parts = _LINE.fullmatch(line)
    assert parts
    return parts[1].lower(), parts[2]


def _host_blocks(file: Path, host: str) -> Iterator[tuple[str, str]]:
    """For a computer without OpenSSH. What only it can judge is refused, not guessed at."""
    try:
        text = file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
    except OSError as error:
        raise InvalidInput(f"Cannot read {file}: {error.strerror}.") from error
    applies = True
    for keyword, value in map(_split, text.splitlines()):
        if keyword != "proxycommand":
            value = re.sub(r'\s+#[^"]*$', "", value).replace('"', "")
        if keyword in ("match", "include", "canonicalizehostname"):
            raise InvalidInput(
                f"Only OpenSSH can read the {keyword.title()} line of {file}, and there is no ssh "
                "command on this computer. Install the OpenSSH client."
            )
        if keyword == "host":
            applies = matches(value.split(), host)
        elif applies and keyword:
            yield keyword, value.replace("%h", host) if keyword == "hostname" else value
