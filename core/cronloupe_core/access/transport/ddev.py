"""A DDEV project's database, whose port on this computer changes whenever it starts."""

import os
import re
import shutil
from pathlib import Path

from cronloupe_core.base.errors import Unreachable
from cronloupe_core.base.text import printable, to_text

PROJECT_NAME = r"[A-Za-z0-9][A-Za-z0-9.-]*"
_DOCKER_SECONDS = 15


def docker_program() -> str | None:
    """An app that was opened from the Finder has none of Docker's usual folders on its path."""
    own = [str(Path.home() / name / "bin") for name in (".docker", ".orbstack", ".rd")]
    usual = os.pathsep.join([*own, "/usr/local/bin", "/opt/homebrew/bin"])
    return shutil.which("docker") or shutil.which("docker", path=usual)


def published_address(host: str, port: int) -> tuple[str, int]:
    """Where `ddev-NAME-db` listens now. Any other host stays as it is.

    A saved port could later be another project's, and all of them have the same login.
    """
    match = re.fullmatch(rf"ddev-({PROJECT_NAME})-db", host)
    # Inside DDEV's own containers the name resolves.
    if not match or "IS_DDEV_PROJECT" in os.environ or not (docker := docker_program()):
        return host, port
    from cronloupe_core.access.transport.shell import LocalShell

    done = LocalShell().run([docker, "port", host, f"{port}/tcp"], timeout=_DOCKER_SECONDS)
    if done.status == 0 and (found := re.search(r"(?m)^([0-9.]+):([0-9]+)", to_text(done.stdout))):
        return "127.0.0.1" if found[1] == "0.0.0.0" else found[1], int(found[2])
    said = printable(to_text(done.stderr).strip())[:200] or "no answer"
    raise Unreachable(
        f"Docker gives no port for the DDEV project {match[1]} ({said}). Start it with "
        f"'ddev start {match[1]}'."
    )
