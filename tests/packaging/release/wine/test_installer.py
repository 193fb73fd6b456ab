import json

import pytest

from cronloupe_core import __version__

pytestmark = pytest.mark.timeout(900)
PLAIN, EXPANDED = 1, 2


@pytest.fixture
def windows(fresh_windows, monkeypatch):
    monkeypatch.delenv("CRONLOUPE_HOME")
    with fresh_windows() as windows:
        yield windows


def set_path(windows, text, kind):
    script = """from winreg import *
SetValueEx(CreateKey(HKEY_CURRENT_USER, "Environment"), "Path", 0, values[1], values[0])"""
    windows.python(script, text, kind)


def test_it_is_under_60_mb(download):
    assert download.stat().st_size < 60e6


def test_install_upgrade_and_uninstall_keep_what_is_the_users(windows, wordpress, tmp_path):
    # Longer than NSIS's strings, and with a variable that must stay one.
    path = ";".join(rf"%USERPROFILE%\Zoë's tool {number}" for number in range(120))
    set_path(windows, path, EXPANDED)

    windows.run(windows.setup, "/S")
    assert windows.shortcut.exists()
    assert windows.registry(windows.entry, "DisplayVersion")[0] == __version__
    folder = windows.registry(windows.entry, "InstallLocation")[0]
    assert windows.registry("Environment", "Path") == [f"{path};{folder}", EXPANDED]
    add = ("site", "add", "Lab", f"--db={wordpress.db_url}")
    windows.cli(*add, CRONLOUPE_DB_PASSWORD=wordpress.password)
    sites = windows.local / "Cronloupe/sites.toml"
    saved = sites.read_bytes()

    old, foreign = windows.app / "_internal/from-an-earlier-version.dll", windows.app / "mine.txt"
    old.touch()
    foreign.touch()
    with windows.start(windows.app / "cronloupe.exe", CRONLOUPE_HOME=tmp_path) as app:
        windows.wait_for(windows.window)
        windows.run(windows.setup, "/S", status=2)
        assert old.exists()
        assert windows.window(*windows.CLOSE) == "shown"
        assert app.wait(240) == 0

    windows.run(windows.setup, "/S")
    assert not old.exists()
    assert windows.registry("Environment", "Path") == [f"{path};{folder}", EXPANDED]
    # With no password in the environment, it is the Credential Manager's.
    listed = json.loads(windows.cli("--site=Lab", "event", "list", "--format=json"))
    assert len(listed) == len(wordpress.events()) > 0
    for file in (windows.local / "Cronloupe").rglob("*.*"):
        assert wordpress.password.encode() not in file.read_bytes()

    windows.uninstall()
    assert list(windows.app.iterdir()) == [foreign]
    assert not windows.shortcut.exists()
    assert windows.registry("Environment", "Path") == [path, EXPANDED]
    assert sites.read_bytes() == saved


def test_another_folder_and_the_choice_of_the_path(windows):
    folder = r"C:\Zoë\Cronloupe"
    windows.app = windows.wine.prefix / "drive_c/Zoë/Cronloupe"
    windows.run(windows.setup, "/S", f"/D={folder}")
    assert windows.registry("Environment", "Path") == [f"{folder};", EXPANDED]
    assert windows.cli("--version") == f"Cronloupe {__version__}\n"

    set_path(windows, rf"{folder} tools;{folder.lower()};C:\last;", PLAIN)
    without = [rf"{folder} tools;C:\last;", PLAIN]
    for options in (["/NOPATH"], []):  # An upgrade keeps the choice, and the folder.
        windows.run(windows.setup, "/S", *options)
        assert windows.registry("Environment", "Path") == without
    assert windows.registry(windows.entry, "InstallLocation")[0] == folder

    windows.uninstall()
    assert not windows.app.exists()
    assert windows.registry("Environment", "Path") == without
