"""Writing a stored file so that a crash leaves the old content or the new, never half of it."""

import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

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
