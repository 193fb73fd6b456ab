import contextlib
import gc
import time

import pymysql
import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from cronloupe_gui.kit.dialogs import Dialog
from cronloupe_gui.main import prepare
from cronloupe_gui.sites.questions import PasswordDialog
from cronloupe_gui.views import build_window
from tests.gui.driver import Driver
from tests.gui.inspection import widget_faults


@pytest.fixture(autouse=True)
def themed(qapp, cronloupe_home):
    """As in the app, garbage is collected on the UI thread only."""
    qapp.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    prepare(qapp)
    # Or Qt takes the Ctrl of an earlier test's shortcut to be held, and a click then toggles.
    QTest.keyRelease(QWidget(), Qt.Key.Key_F24)
    gc.disable()
    yield
    gc.collect(0)
    gc.enable()


@pytest.fixture
def app(open_app):
    """The real window, with no sites yet."""
    with open_app() as app:
        yield app


@pytest.fixture
def open_app(qtbot, themed, monkeypatch):
    """For a test that quits and starts again. Whatever it opens in the window is inspected."""
    faults, show_event = set(), Dialog.showEvent

    def show_and_inspect(dialog, event):
        faults.update(widget_faults(dialog))
        show_event(dialog, event)

    monkeypatch.setattr(Dialog, "showEvent", show_and_inspect)

    @contextlib.contextmanager
    def opened():
        window = build_window()
        window.open_view("Events")
        window.resize(1280, 720)
        window.show()
        try:
            yield Driver(qtbot, window)
        finally:
            close(window)

    def close(window):
        faults.update(widget_faults(window))
        window.hide()  # A job that asks for a password now gets no dialog, and ends.
        for prompt in window.findChildren(PasswordDialog):
            prompt.reject()
        window.workspace.close()
        sessions = window.workspace.sessions
        qtbot.waitUntil(lambda: all(session.jobs.idle for session in sessions), timeout=60_000)
        window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    yield opened
    assert not faults


@pytest.fixture
def running_cron(wordpress):
    """A cron run that holds the lock, and whose process may write the row back."""
    wordpress.schedule("probe_odd", [])
    wordpress.set_option("_transient_doing_cron", f"{time.time() + 30:.22f}".encode())
    login = {"user": wordpress.user, "password": wordpress.password}
    connection = pymysql.connect(
        unix_socket=wordpress.mariadb.socket,
        database=wordpress.database,
        ssl_disabled=True,
        **login,
    )
    yield connection
    if connection.open:
        connection.close()
