"""The frozen programs on a real site, with WordPress asked after each step."""

import json
import time

import pytest
from PySide6.QtGui import QImage

from tests.lab.sshd import Sshd, isolate_ssh


@pytest.mark.parametrize("route", ["http", "bridge", "redis"])
def test_the_main_job(frozen, make_wordpress, route):
    wordpress = make_wordpress(object_cache="redis" if route == "redis" else None)
    wordpress.serve()
    choice = {
        "http": [f"--db={wordpress.db_url}", "--object-cache=none"],
        "bridge": [f"--path={wordpress.path}"],
        "redis": [f"--path={wordpress.path}"],
    }[route]

    def cli(*words):
        return frozen("cronloupe-cli", *choice, *words, CRONLOUPE_DB_PASSWORD=wordpress.password)

    listed = json.loads(cli("event", "list", "--format=json"))
    assert sorted(row["hook"] for row in listed) == sorted(e.hook for e in wordpress.events())

    cli("event", "schedule", "probe_ok", "+2 hours", "hourly", '--args-json=["Zoë", 5]')
    (added,) = wordpress.events("probe_ok")
    assert (added.schedule, added.args) == ("hourly", ["Zoë", 5])
    assert "Zoë" in cli("event", "list", "--hook=probe_ok", "--fields=args", "--format=yaml")

    cli("event", "edit", "probe_ok", "--recurrence=daily")
    assert [event.schedule for event in wordpress.events("probe_ok")] == ["daily"]

    cli("event", "run", "probe_ok")
    assert [firing.args for firing in wordpress.fired("probe_ok")] == [["Zoë", 5]]

    before = wordpress.events("probe_ok")
    cli("event", "delete", "probe_ok")
    assert wordpress.events("probe_ok") == []
    cli("undo")
    assert wordpress.events("probe_ok") == before != []

    wordpress.php("update_option('core_updater.lock', $input);", int(time.time()) - 86400)
    assert "core_updater.lock\tstale" in cli("lock", "list", "--fields=name,state")
    cli("lock", "release", "core_updater.lock")
    assert wordpress.php("return get_option('core_updater.lock');") is False


def test_a_site_over_ssh(frozen, wordpress, closing, monkeypatch, tmp_path):
    ssh = closing(Sshd()).trust(isolate_ssh(monkeypatch, tmp_path)).ssh()
    (tmp_path / ".ssh/config").write_text(f"IdentityFile {ssh.key_file}\n", encoding="utf-8")
    wordpress.schedule("probe_ok")
    target = f"--ssh={ssh.user}@{ssh.host}:{ssh.port}{wordpress.path}"
    frozen("cronloupe-cli", target, "event", "run", "probe_ok")
    assert [firing.sapi for firing in wordpress.fired("probe_ok")] == ["cli"]


def test_the_sites_php_is_not_given_our_libraries(frozen, wordpress, tmp_path):
    wordpress.add_mu_plugin(
        "add_action('show_path', function () { echo '[', getenv('LD_LIBRARY_PATH'), ']'; });"
    )
    for value in (None, str(tmp_path)):
        wordpress.schedule("show_path")
        words = (f"--path={wordpress.path}", "event", "run", "show_path")
        assert f"[{value or ''}]" in frozen("cronloupe-cli", *words, LD_LIBRARY_PATH=value)


@pytest.mark.parametrize("platform", ["offscreen", "xcb"])
def test_the_window_reads_a_saved_site(
    frozen, make_wordpress, make_mariadb, cronloupe_home, tmp_path, platform
):
    server = make_mariadb(log_output="TABLE")
    wordpress = make_wordpress(mariadb=server)
    variables = {"CRONLOUPE_DB_PASSWORD": wordpress.password, "QT_QPA_PLATFORM": platform}
    frozen("cronloupe-cli", "site", "add", "Lab", f"--db={wordpress.db_url}", **variables)
    server.sql("SET GLOBAL general_log = 1")

    screen = ("xvfb-run", "-a", "-s", "-screen 0 1400x900x24") if platform == "xcb" else ()
    frozen("cronloupe", "--site=Lab", "--screenshot=window.png", under=screen, **variables)

    asked = "SELECT 1 FROM mysql.general_log WHERE user_host LIKE %s AND argument LIKE %s"
    assert server.sql(asked, (f"%{wordpress.user}%", "%'cron'%"))
    assert " ERROR " not in (cronloupe_home / "cronloupe.log").read_text("utf-8")
    picture = QImage(str(tmp_path / "window.png"))
    assert picture.width() >= 800
    assert len({picture.pixel(x, y) for x in range(800) for y in range(0, 400, 7)}) > 100
