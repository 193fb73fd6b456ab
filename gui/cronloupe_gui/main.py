"""The `cronloupe` command."""

import argparse
import signal
import sys
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from cronloupe_core import __version__
from cronloupe_core.base.errors import InvalidInput
from cronloupe_gui.crash import CrashReporter, log_qt_failures, start_log, trace_native_crashes
from cronloupe_gui.kit.clock import clock
from cronloupe_gui.kit.dialogs import show_error
from cronloupe_gui.kit.icons import app_icon
from cronloupe_gui.kit.interpreter import (
    collect_garbage_on_ui_thread,
    favour_ui_thread,
    return_large_blocks,
)
from cronloupe_gui.kit.jobs import every
from cronloupe_gui.kit.theme import theme
from cronloupe_gui.kit.widgets import bring_forward
from cronloupe_gui.shell.view import ALL_SITES
from cronloupe_gui.shell.window import MainWindow
from cronloupe_gui.single_window import SingleWindow
from cronloupe_gui.views import build_window


def _arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "cronloupe",
        description="See and manage the cron events, schedules and locks of WordPress sites.",
        epilog="For scripts, use cronloupe-cli.",
    )
    parser.add_argument("--demo", action="store_true", help="open sample sites instead of yours")
    parser.add_argument("--site", metavar="NAME", help="start on this site")
    parser.add_argument(
        "--screenshot", metavar="FILE", type=Path, help="save a picture of the window, and quit"
    )
    parser.add_argument("--version", action="version", version=f"Cronloupe {__version__}")
    return parser.parse_args(argv)


def prepare(app: QApplication) -> None:
    """What must be set before the first widget is made."""
    app.setApplicationName("Cronloupe")
    app.setApplicationVersion(__version__)
    app.setWindowIcon(app_icon())
    favour_ui_thread()
    theme.install(app)
    clock.restore()


def _open_site(window: MainWindow, name: str | None) -> None:
    if not name:
        if len(window.workspace.sessions) > 1:
            window.open_view(ALL_SITES)
    elif session := window.workspace.find(name):
        window.workspace.select([session])
    else:
        show_error(window, InvalidInput(f"No site is named '{name}'. Choose one in the sidebar."))


def _photograph(window: MainWindow, path: Path) -> None:
    def shoot() -> None:
        saved = window.grab().save(str(path))
        if not saved:
            print(
                f"Cannot write {path}. Name a .png file in a folder that exists.", file=sys.stderr
            )
        QApplication.exit(0 if saved else 1)

    def check() -> None:
        workspace = window.workspace
        if workspace.loaded and all(session.tried_at for session in workspace.sessions):
            if workspace.selected and window.view.title != "Events":
                window.open_view("Events")  # Unlike Health, it is complete once the site is read.
                return
            timer.stop()
            window.view.select_first()
            QTimer.singleShot(600, shoot)

    timer = every(window, 400, check)


def _come_forward(window: MainWindow, site: str) -> None:
    bring_forward(window)
    if site:  # It may have been added on the command line just now.
        window.workspace.load_saved(lambda: _open_site(window, site))


def _run(app: QApplication, arguments: argparse.Namespace, single: SingleWindow) -> int:
    prepare(app)
    window = build_window()
    CrashReporter(app).install()
    return_large_blocks()
    collect_garbage_on_ui_thread(app)
    signal.signal(signal.SIGINT, lambda *_: app.exit(130))
    window.show()
    load = window.workspace.load_demo if arguments.demo else window.workspace.load_saved
    load(lambda: _open_site(window, arguments.site))
    single.listen(partial(_come_forward, window))
    if arguments.screenshot:
        _photograph(window, arguments.screenshot)
    status = app.exec()
    window.workspace.close()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _arguments(argv)
    start_log()
    log_qt_failures()
    app = QApplication(sys.argv[:1])
    single = SingleWindow()
    if not (arguments.demo or arguments.screenshot) and single.hand_over(arguments.site or ""):
        return 0
    with closing(single), trace_native_crashes():
        return _run(app, arguments, single)
