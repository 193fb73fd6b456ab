import json
import re
import subprocess

import pytest

from cronloupe_core.doctor.trials import TRIALS
from tests.lab.webhook import WebhookServer
from tests.packaging.release.steps import main_job, resources, window_on_a_site

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def windows(fresh_windows):
    with fresh_windows() as windows:
        windows.run(windows.setup, "/S")
        yield windows


def test_every_part_works(windows):
    rows = {row["part"]: row for row in json.loads(windows.cli("doctor", "--format=json"))}
    # Wine has no PHP.
    wanted = dict.fromkeys(TRIALS, "ok") | {"bridge": "absent"}
    assert {part: row["status"] for part, row in rows.items()} == wanted
    assert "off screen" not in rows["window"]["detail"]


def test_the_main_job(windows, wordpress):
    wordpress.serve()
    site = [f"--db={wordpress.db_url}", "--object-cache=none"]
    password = {"CRONLOUPE_DB_PASSWORD": wordpress.password}
    main_job(lambda *words: windows.cli(*site, *words, **password), wordpress)


def test_the_window_reads_a_saved_site(windows, make_wordpress, make_mariadb, cronloupe_home):
    wordpress = make_wordpress(mariadb=make_mariadb(log_output="TABLE"))
    add = ("site", "add", "Lab", f"--db={wordpress.db_url}")
    windows.cli(*add, CRONLOUPE_DB_PASSWORD=wordpress.password)
    window_on_a_site(
        lambda *words: windows.run(windows.app / "cronloupe.exe", *words), wordpress, cronloupe_home
    )


def test_a_second_start_restores_the_first_window(windows):
    with windows.start(windows.app / "cronloupe.exe") as first:
        windows.wait_for(lambda: windows.window(*windows.MINIMISE))
        windows.wait_for(lambda: windows.window() == "minimised")
        windows.run(windows.app / "cronloupe.exe")
        windows.wait_for(lambda: windows.window() == "shown")
        windows.window(*windows.CLOSE)
        assert first.wait(240) == 0


def test_the_systems_proxy_is_used_except_for_its_list(windows, root, closing, wordpress):
    proxy = closing(WebhookServer())  # It would refuse a request for wp-cron.php.
    script = r"""import sys, winreg
key = winreg.CreateKey(winreg.HKEY_CURRENT_USER, values[0])
winreg.SetValueEx(key, "ProxyServer", 0, winreg.REG_SZ, values[1])
winreg.SetValueEx(key, "ProxyOverride", 0, winreg.REG_SZ, "*.corp.test;<local>")
winreg.SetValueEx(key, "ProxyEnable", 0, winreg.REG_DWORD, values[2])
sys.path.append(values[3])
from cronloupe_core.access.transport.proxy import may_use_proxy
answer = list(map(may_use_proxy, ["shop.corp.test", "intranet", "shop.test"]))"""
    key = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings"
    address, core = proxy.url.split("/")[2], f"Z:{root}/core"
    wordpress.serve()
    wordpress.schedule("probe_ok")
    try:
        assert windows.python(script, key, address, 1, core) == [False, False, True]
        site = [f"--db={wordpress.db_url}", "--object-cache=none"]
        windows.cli(*site, "event", "run", "probe_ok", CRONLOUPE_DB_PASSWORD=wordpress.password)
    finally:
        windows.python(script, key, address, 0, core)
    assert len(wordpress.fired("probe_ok")) == 1


def test_the_sites_php_is_not_given_our_folders_on_its_path(windows, wordpress, tmp_path):
    (tmp_path / "php.bat").write_text('@>>"%~dp0seen.txt" echo %PATH%\r\n', encoding="utf-8")
    windows.cli("site", "add", "Lab", f"--path=Z:{wordpress.path}")
    assert not (tmp_path / "seen.txt").exists()
    tools = f"Z:{tmp_path}".replace("/", "\\")
    windows.run(windows.app / "cronloupe.exe", f"--screenshot={tmp_path}/a.png", WINEPATH=tools)
    seen = (tmp_path / "seen.txt").read_text("latin-1")
    assert tools in seen
    assert "_internal" not in seen


def test_the_folder_of_libraries_that_children_inherit_is_unset(windows, root):
    """Wine does not hand it down as Windows does, so the start-up hook is asked instead."""
    script = """import ctypes, runpy, sys
kernel, answer, sys._MEIPASS = ctypes.windll.kernel32, [], "C:/users"
kernel.SetDllDirectoryW(sys._MEIPASS)
for _ in range(2):
    kernel.GetDllDirectoryW(99, folder := ctypes.create_unicode_buffer(99))
    answer.append(folder.value)
    runpy.run_path(values[0])"""
    assert windows.python(script, f"Z:{root}/packaging/freeze/environment.py") == ["C:/users", ""]


def test_every_resource_is_inside(windows, root):
    assert resources(windows.app / "_internal") == resources(root / "resources") != set()


def libraries_in(folder):
    return [file for file in folder.rglob("*") if file.suffix.lower() in (".dll", ".pyd")]


def test_every_library_has_its_notice(windows, root):
    inside = windows.app / "_internal"
    notices = (inside / "THIRD-PARTY-NOTICES.txt").read_text("utf-8")
    named = set(" ".join(re.findall(r"^Files: (.*?)\n\n", notices, re.M | re.S)).lower().split())
    libraries = {file.name.lower() for file in libraries_in(inside)}
    assert named == libraries > {"qt6core.dll", "python313.dll", "sqlite3.dll"}
    assert (inside / "LICENSE.txt").read_bytes() == (root / "LICENSE").read_bytes()


def test_it_needs_no_library_that_only_wine_has(windows):
    """Wine has the Visual C++ runtime built in, and would hide that ours is incomplete."""
    files = libraries_in(windows.app)
    headers = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", *files], text=True)
    needed = {name.lower() for name in re.findall(r"DLL Name: (\S+)", headers)}
    outside = needed - {file.name.lower() for file in files}
    assert "icuuc.dll" in outside
    assert not [name for name in outside if re.match("msvcp|vcruntime|concrt|zlib|lib|qt", name)]
