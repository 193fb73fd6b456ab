"""The `cronloupe` command, as a process of its own."""

import socket
import subprocess
import sys

from PySide6.QtGui import QImage

from cronloupe_core.base.profile import Profile
from cronloupe_core.store.profiles import ProfileStore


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
    assert "#cf2e2e" in down_the_middle, "The shop's production stripe is missing"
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
