"""Copies of cron rows from before a repair, as files of plain bytes."""

import hashlib
from pathlib import Path

from cronloupe_core.base.errors import StoreFailure
from cronloupe_core.store.files import replace_file
from cronloupe_core.store.home import folder


def save_row(data: bytes) -> Path:
    """Named by content, so saving the same row again makes no second file."""
    path = folder("data") / "backups" / f"cron-{hashlib.sha256(data).hexdigest()[:16]}.bin"
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        replace_file(path, data)
    except OSError as error:
        raise StoreFailure(
            f"Cannot save the old row in {path.parent}: {error.strerror}. Nothing was changed. "
            "Free some disk space or check the folder's rights."
        ) from error
    return path
