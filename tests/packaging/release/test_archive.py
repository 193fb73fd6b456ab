import json
import re
import shlex

from cronloupe_core import __version__
from cronloupe_core.doctor.trials import TRIALS
from tests.packaging.release.steps import resources


def test_it_is_under_60_mb(download):
    assert download.stat().st_size < 60e6


def test_both_programs_know_their_version(frozen):
    for program in ("cronloupe", "cronloupe-cli"):
        assert frozen(program, "--version") == f"Cronloupe {__version__}\n"


def test_every_part_works_on_a_desktop(frozen, root):
    desktop = ("sh", root / "packaging/on-test-desktop.sh")
    variables = {"PYTHON_KEYRING_BACKEND": None, "QT_QPA_PLATFORM": None}
    printed = frozen("cronloupe-cli", "doctor", "--format=json", under=desktop, **variables)
    rows = {row["part"]: row for row in json.loads(printed)}
    assert {part: row["status"] for part, row in rows.items()} == dict.fromkeys(TRIALS, "ok")
    assert "off screen" not in rows["window"]["detail"]


def test_every_resource_is_inside(installed, root):
    assert resources(installed / "cronloupe/_internal") == resources(root / "resources") != set()


def test_it_holds_only_the_qt_that_is_used(installed, root):
    source = "".join(file.read_text("utf-8") for file in (root / "gui").rglob("*.py"))
    imported = set(re.findall(r"PySide6\.Qt(\w+)", source))
    qt = installed / "cronloupe/_internal/PySide6"
    assert {file.name[2:].partition(".")[0] for file in qt.glob("Qt*.so")} == imported
    libraries = {file.name[6:].partition(".")[0] for file in qt.glob("Qt/lib/libQt6*")}
    assert libraries == imported | {"XcbQpa", "DBus"}  # The X11 plugin links to these two.
    assert {file.name for file in qt.glob("Qt/plugins/platforms/*")} == {
        "libqxcb.so",
        "libqoffscreen.so",
    }


def test_the_command_line_loads_no_qt(frozen, tmp_path):
    trace = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": tmp_path / "trace"}
    assert int(frozen("cronloupe-cli", "--demo", "event", "list", "--format=count", **trace))
    loaded = "".join(file.read_text("utf-8") for file in tmp_path.glob("trace.*"))
    assert "libsqlite3" in loaded
    assert "libQt6" not in loaded


def test_the_notices_have_the_licence_of_each_dependency(installed):
    notices = (installed / "cronloupe/_internal/THIRD-PARTY-NOTICES.txt").read_text("utf-8")
    titles = re.findall(r"^={79}\n(\S+).*\n={79}$", notices, re.MULTILINE)
    wanted = {"Python", "Qt", "SQLAlchemy", "PyMySQL", "paramiko", "phpserialize", "pyinstaller"}
    assert wanted <= set(titles)
    assert any(title.startswith("libssl") for title in titles)
    assert "Version 3, 29 June 2007" in notices
    assert "<<var" not in notices


def test_the_menu_entry_is_valid_and_starts_the_app(installed, call):
    entry = installed / ".local/share/applications/cronloupe.desktop"
    assert call("desktop-file-validate", entry) == ""
    command = re.search("^Exec=(.*)", entry.read_text("utf-8"), re.MULTILINE)[1]
    assert call(*shlex.split(command), "--version").startswith("Cronloupe")
