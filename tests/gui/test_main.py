"""The `cronloupe` command, as a process of its own."""

import socket
import subprocess
import sys
from contextlib import closing

from PySide6.QtGui import QImage

from cronloupe_core.base.profile import Profile
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_gui import single_window
from cronloupe_gui.kit.theme import LIGHT


def python(*arguments):
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, timeout=120, check=False
    )


def test_the_demo_is_photographed(tmp_path, cronloupe_home):
    picture = tmp_path / "window.png"
    done = python(
        "-m", "cronloupe_gui", "--demo", "--site=harbour coffee", f"--screenshot={picture}"
    )
    assert done.returncode == 0, done.stderr
    image = QImage(str(picture))
    down_the_middle = {image.pixelColor(image.width() // 2, y).name() for y in range(80)}
    assert LIGHT.production in down_the_middle, "The shop's production stripe is missing"
    assert (cronloupe_home / "cronloupe.log").read_text("utf-8") == ""


def test_the_window_is_built_without_the_heavy_libraries():
    done = python(
        "-c",
        "import sys; from cronloupe_gui.main import QApplication, build_window, prepare\n"
        "prepare(app := QApplication([])); window = build_window()\n"
        "print({'sqlalchemy', 'pymysql', 'paramiko', 'httpx', 'keyring'} & set(sys.modules))",
    )
    assert done.stdout.strip() == "set()", done.stderr


def test_quitting_does_not_wait_for_a_silent_server(monkeypatch):
    monkeypatch.setenv("CRONLOUPE_DB_PASSWORD", "x")
    script = (
        "import sys, threading\n"
        "from cronloupe_gui import main; from cronloupe_gui.kit import jobs\n"
        "def quit():\n"
        "    input(); app = main.QApplication.instance(); jobs.post(app, app.quit)\n"
        "threading.Thread(target=quit).start(); sys.exit(main.main([]))"
    )
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(120)
        port = silent.getsockname()[1]
        ProfileStore().save(Profile("Silent", host="127.0.0.1", port=port, database="d", user="u"))
        with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as process:
            try:
                with silent.accept()[0]:
                    process.communicate(b"\n", timeout=120)
            finally:
                process.kill()
    assert process.returncode == 0


def test_a_native_crash_is_in_the_log_at_the_next_start(tmp_path, cronloupe_home):
    script = (
        "import faulthandler; from cronloupe_gui import main\n"
        "def drawing_something(app): faulthandler._sigsegv()\n"
        "main.prepare = drawing_something; main.main([])"
    )
    assert python("-c", script).returncode != 0
    assert python("-m", "cronloupe_gui", f"--screenshot={tmp_path / 'a.png'}").returncode == 0
    logged = (cronloupe_home / "cronloupe.log").read_text("utf-8")
    assert "ERROR An earlier run crashed." in logged
    assert "in drawing_something" in logged
    assert (cronloupe_home / "crash.txt").read_bytes() == b""


def test_the_reason_that_qt_gives_up_is_logged(cronloupe_home):
    script = (
        "from cronloupe_gui import main; from PySide6.QtCore import qFatal\n"
        "main.QApplication = lambda _: qFatal('No screen'); main.main([])"
    )
    assert python("-c", script).returncode != 0
    logged = (cronloupe_home / "cronloupe.log").read_text("utf-8")
    assert "ERROR Qt gave up: " in logged
    assert "in main" in logged


def test_a_second_start_shows_its_site_in_the_first_window():
    script = (
        "import sys; from cronloupe_gui import main\n"
        "def open_site(window, name):\n"
        "    if name: print(ascii(name), window.isVisible(), window.isMinimized(), flush=True)\n"
        "    else: window.showMinimized(); window.hide(); print('away', flush=True)\n"
        "main._open_site = open_site; sys.exit(main.main([]))"
    )
    for _ in range(2):  # The second round finds the lock of a window that was killed.
        with subprocess.Popen(
            [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True
        ) as first:
            try:
                assert first.stdout.readline() == "away\n"
                assert python("-m", "cronloupe_gui", "--site=Zoë").returncode == 0
                assert first.stdout.readline() == "'Zo\\xeb' True False\n"
            finally:
                first.kill()


def test_a_start_goes_on_when_the_first_window_does_not_answer(qapp, monkeypatch):
    monkeypatch.setattr(single_window, "_ANSWER_SECONDS", 0.1)
    shown = []
    with closing(single_window.SingleWindow()) as first:
        assert not first.hand_over("")
        assert not single_window.SingleWindow().hand_over("Shop")
        first.listen(shown.append)
    assert shown == []
