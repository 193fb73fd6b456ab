"""The log file, and what happens on an exception that nothing expected."""

import faulthandler
import logging
import platform
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from logging.handlers import RotatingFileHandler
from types import TracebackType

import PySide6
from PySide6.QtCore import QMessageLogContext, QObject, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from cronloupe_core import __version__
from cronloupe_core.base.debug_log import LogFormatter, log
from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.store.home import log_file
from cronloupe_gui.kit.dialogs import Question, Role, show_error
from cronloupe_gui.kit.inspector import code_box
from cronloupe_gui.kit.jobs import post
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import button


def start_log() -> None:
    """Only our own records: a library's can hold addresses, queries and keys."""
    logging.getLogger().addHandler(logging.NullHandler())
    with suppress(CronloupeError, OSError):
        handler = RotatingFileHandler(
            log_file(), maxBytes=1_000_000, backupCount=1, encoding="utf-8"
        )
        handler.setFormatter(LogFormatter("%(asctime)s %(levelname)s %(message)s"))
        log.addHandler(handler)


def log_qt_failures() -> None:
    """Qt's warnings stay out of the log, since they can quote a site's data."""

    def show_message(kind: QtMsgType, _: QMessageLogContext, text: str) -> None:
        if sys.stderr:
            print(text, file=sys.stderr)
        if kind == QtMsgType.QtFatalMsg:  # On Windows, Qt then ends in a way that nothing sees.
            log.error("Qt gave up: %s\n%s", text, "".join(traceback.format_stack()))

    qInstallMessageHandler(show_message)


@contextmanager
def trace_native_crashes() -> Iterator[None]:
    """A crash in Qt or Python raises no exception. Its trace has names of functions, and no data.

    It is written to a file of its own, since Windows cannot rotate a log that is open twice, and
    the next start moves it to the log. Windows also reports faults that a library then handles,
    so a run that ends well leaves none.
    """
    with ExitStack() as stack:
        with suppress(CronloupeError, OSError):
            file = stack.enter_context(log_file().with_name("crash.txt").open("a+b", buffering=0))
            file.seek(0)
            if trace := file.read(100_000).decode(errors="replace"):
                log.error("An earlier run crashed.\n%s", trace)
                file.truncate(0)
            faulthandler.enable(file)
            stack.callback(file.truncate, 0)
            stack.callback(faulthandler.disable)
        yield


def crash_report(error: BaseException) -> str:
    """Types and places only. An exception's message can quote a password or a site's data."""
    lines = [
        f"Cronloupe {__version__}, Python {platform.python_version()}, "
        f"PySide {PySide6.__version__}, {platform.platform()}\n"
    ]
    chain: list[BaseException] = []
    cause: BaseException | None = error
    while cause and cause not in chain:
        chain.append(cause)
        cause = cause.__cause__ or cause.__context__
    for each in chain:
        lines.append(f"\n{type(each).__module__}.{type(each).__qualname__}\n")
        lines += traceback.format_tb(each.__traceback__)
    return "".join(lines)


class CrashReporter(QObject):
    """Logs each unexpected exception, and shows one dialog at a time."""

    _showing = False

    def install(self) -> None:
        sys.excepthook = self._hook
        threading.excepthook = lambda raised: self._hook(raised.exc_type, raised.exc_value, None)

    def _hook(self, _type: object, error: BaseException | None, _: TracebackType | None) -> None:
        if isinstance(error, CronloupeError):
            post(self, lambda: show_error(QApplication.activeWindow(), error))
        elif error:
            report = crash_report(error)
            log.error(report)
            post(self, lambda: self._show(report))

    def _show(self, report: str) -> None:
        if self._showing:
            return
        self._showing = True
        self._dialog = dialog = Question(
            QApplication.activeWindow(),
            "Cronloupe ran into a fault of its own",
            "You can go on working. If a change was under way, refresh to see whether it was made. "
            "Please send these details with a bug report; they hold no passwords or site data.",
            tone=Tone.BAD,
            declined=self._closed,
        )
        dialog.content.addWidget(code_box(report, "Details"))
        copy = button("Copy Details", lambda: QApplication.clipboard().setText(report))
        dialog.add_button(copy, Role.ActionRole)
        dialog.setMinimumWidth(680)
        dialog.open()

    def _closed(self) -> None:
        self._showing = False
