"""Writing a stored file so that a crash leaves the old content or the new, never half of it."""

import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import printable

# Windows cannot replace a file while a reader or a virus scanner has it open.
_BUSY_TRIES = 40


def replace_file(path: Path, data: bytes) -> None:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        for _ in range(_BUSY_TRIES if sys.platform == "win32" else 0):
            with suppress(PermissionError):
                Path(name).replace(path)
                return
            time.sleep(0.05)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def save_file(path: Path, data: bytes, *, keeps_links: bool = False) -> None:
    """Writes a file that the user named. With `keeps_links`, it writes through a link or pipe."""
    try:
        if keeps_links and (path.is_symlink() or (path.exists() and not path.is_file())):
            path.write_bytes(data)
        else:
            replace_file(path, data)
    except OSError as error:
        raise InvalidInput(f"Cannot write {printable(str(path))}: {error.strerror}.") from error
