"""Where stored files live. CRONLOUPE_HOME moves them all into one folder."""

import os
from pathlib import Path
from typing import Literal

from cronloupe_core.base.errors import StoreFailure


def folder(kind: Literal["config", "data", "log"]) -> Path:
    """The folder for that kind of file, created private to the user."""
    if home := os.environ.get("CRONLOUPE_HOME"):
        path = Path(home).expanduser()
    else:
        import platformdirs

        path = getattr(platformdirs.PlatformDirs("Cronloupe", appauthor=False), f"user_{kind}_path")
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StoreFailure(
            f"Cannot create {path}: {error.strerror}. Set CRONLOUPE_HOME to a folder you can write."
        ) from error
    return path


def log_file() -> Path:
    return folder("log") / "cronloupe.log"


def approved_hosts_file() -> Path:
    return folder("config") / "known_hosts"
