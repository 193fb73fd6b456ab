"""Keeps Python's own housekeeping from stalling the window."""

import ctypes
import gc
import sys
import time

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from cronloupe_gui.kit.jobs import every

_TURN_SECONDS = 0.00005
# This many new objects at once are a site's events, which hold no cycles.
_BULK = 10_000
_FULL_WHEN_AWAY, _FULL_AT_LATEST = 60, 1800
_M_MMAP_THRESHOLD = -3


def favour_ui_thread() -> None:
    """Painting lets go of the interpreter hundreds of times, and waits a turn to get it back."""
    sys.setswitchinterval(_TURN_SECONDS)


def return_large_blocks() -> None:
    """Once it has freed a cron row, glibc would keep blocks of that size, for each thread."""
    if sys.platform == "linux":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 256 * 1024)


def collect_garbage_on_ui_thread(app: QApplication) -> None:
    """Left to itself the collector also runs on workers, where freeing a widget crashes Qt.

    A pass over 50,000 events takes a tenth of a second, so they are set aside, and gone through
    when the user is in another app.
    """
    last_full = time.monotonic()

    def collect() -> None:
        nonlocal last_full
        is_away = app.applicationState() != Qt.ApplicationState.ApplicationActive
        young = gc.get_count()[0]
        if time.monotonic() - last_full > (_FULL_WHEN_AWAY if is_away else _FULL_AT_LATEST):
            gc.unfreeze()
            gc.collect()
            last_full = time.monotonic()
        elif young <= gc.get_threshold()[0]:
            return
        elif young < _BULK and len(gc.get_objects(0)) < _BULK:
            gc.collect(0)
        gc.freeze()

    gc.disable()
    gc.freeze()
    every(app, 1000, collect)
