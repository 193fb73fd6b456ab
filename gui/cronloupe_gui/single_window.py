"""One window for each set of stored files: a second would poll every site and alert twice."""

import ctypes
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QLockFile, QObject

from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.store.files import replace_file
from cronloupe_core.store.home import folder

_ANSWER_SECONDS = 15
_ANY_PROCESS = -1


class SingleWindow(QObject):
    """The first start holds a lock. A later one leaves a request in a file, which it takes."""

    _request: Path | None = None

    def hand_over(self, site: str) -> bool:
        """Whether a running window has come forward. If none answers, this start goes on."""
        with suppress(CronloupeError, OSError):
            place = folder("data") / "window"
            place.mkdir(exist_ok=True)
            request, self._lock = place / "show", QLockFile(str(place / "lock"))
            self._lock.setStaleLockTime(0)  # Stale only once its process is gone.
            if not self._is_first():
                if sys.platform == "win32":  # Otherwise its taskbar button would only flash.
                    ctypes.windll.user32.AllowSetForegroundWindow(_ANY_PROCESS)
                replace_file(request, site.encode(errors="replace"))
                deadline = time.monotonic() + _ANSWER_SECONDS
                while request.exists() and not self._is_first() and time.monotonic() < deadline:
                    time.sleep(0.05)
                if not request.exists():
                    return True
            request.unlink(missing_ok=True)
            self._request = request if self._is_first() else None
        return False

    def listen(self, show: Callable[[str], object]) -> None:
        """`show` is given the site that a later start names, or an empty text."""
        if not (request := self._request):
            return

        def take() -> None:
            try:
                site = request.read_text("utf-8", errors="replace")
                request.unlink()
            except OSError:
                return
            show(site)

        QFileSystemWatcher([str(request.parent)], self).directoryChanged.connect(take)
        take()

    def close(self) -> None:
        if self._request:
            self._lock.unlock()

    def _is_first(self) -> bool:
        if self._lock.isLocked() or self._lock.tryLock(0):
            return True
        if self._lock.error() != QLockFile.LockError.LockFailedError:
            raise OSError("The lock file cannot be made.")
        return False
