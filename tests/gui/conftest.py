import gc
import time

import pymysql
import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from cronloupe_gui.main import prepare
from cronloupe_gui.views import build_window
from tests.gui.driver import Driver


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
def app(qtbot, themed):
    """The real window, with no sites yet."""
    window = build_window()
    window.resize(1280, 720)
    window.show()
    yield Driver(qtbot, window)
    window.workspace.close()
    for session in window.workspace.sessions:
        session.jobs.wait(time.monotonic() + 60)
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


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
