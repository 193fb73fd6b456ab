"""Where stored files live. CRONLOUPE_HOME moves them all into one folder."""

import os
from functools import cache
from pathlib import Path
from typing import Literal

from cronloupe_core.base.errors import StoreFailure


def folder(kind: Literal["config", "data", "log"]) -> Path:
    """The folder for that kind of file, created private to the user."""
    path = _place(kind, os.environ.get("CRONLOUPE_HOME"))
    try:
        if not path.is_dir():
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StoreFailure(
            f"Cannot create {path}: {error.strerror}. Set CRONLOUPE_HOME to a folder you can write."
        ) from error
    return path


@cache
def _place(kind: str, home: str | None) -> Path:
    """Each site of a fleet asks several times in each reading."""
    if home:
        return Path(home).expanduser()
    import platformdirs

    path: Path = getattr(
        platformdirs.PlatformDirs("Cronloupe", appauthor=False), f"user_{kind}_path"
    )
    return path


def log_file() -> Path:
    return folder("log") / "cronloupe.log"


def approved_hosts_file() -> Path:
    return folder("config") / "known_hosts"
