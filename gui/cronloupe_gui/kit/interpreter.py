"""Keeps Python's own housekeeping from stalling the window.

docs/performance.md has the figures without each of these settings.
"""

import ctypes
import gc
import sys
import time

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from cronloupe_gui.kit.jobs import every

# Windows rounds less than a millisecond down to nothing, and its threads then spin.
_SWITCH_SECONDS = 0.001 if sys.platform == "win32" else 0.00005
_FULL_WHEN_AWAY, _FULL_AT_LATEST = 60, 1800
_M_MMAP_THRESHOLD = -3


def favour_ui_thread() -> None:
    """Painting lets go of the interpreter hundreds of times, and waits a turn to get it back."""
    sys.setswitchinterval(_SWITCH_SECONDS)


def return_large_blocks() -> None:
    """Once it has freed a cron row, glibc would keep blocks of that size, for each thread."""
    if sys.platform == "linux":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 256 * 1024)


def collect_garbage_on_ui_thread(app: QApplication) -> None:
    """Left to itself the collector also runs on workers, where freeing a widget crashes Qt.

    A full pass over 50,000 events takes a tenth of a second, so it waits for the user to be away.
    """
    last_full = time.monotonic()

    def collect() -> None:
        nonlocal last_full
        is_away = app.applicationState() != Qt.ApplicationState.ApplicationActive
        if time.monotonic() - last_full > (_FULL_WHEN_AWAY if is_away else _FULL_AT_LATEST):
            gc.collect()
            last_full = time.monotonic()
        elif gc.get_count()[0] > gc.get_threshold()[0]:
            gc.collect(0)

    gc.disable()
    every(app, 1000, collect)
