"""What is asked of every download, on a real site, with WordPress asked after each step."""

import json
import time

from PySide6.QtGui import QImage

from cronloupe_gui.kit.theme import LIGHT


def main_job(cli, wordpress):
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


def window_on_a_site(app, wordpress, home):
    """The site is saved as Lab, and its server keeps its log in a table."""
    server, file = wordpress.mariadb, home / "window.png"
    server.sql("SET GLOBAL general_log = 1")
    app("--site=Lab", f"--screenshot={file}")

    asked = "SELECT 1 FROM mysql.general_log WHERE user_host LIKE %s AND argument LIKE %s"
    assert server.sql(asked, (f"%{wordpress.user}%", "%'cron'%"))
    assert " ERROR " not in (home / "cronloupe.log").read_text("utf-8")
    picture = QImage(str(file))
    assert picture.width() >= 800
    down_the_middle = {picture.pixelColor(picture.width() // 2, y).name() for y in range(400)}
    assert LIGHT.selection in down_the_middle, "No event is listed and selected"


def resources(folder):
    found = (folder / "cronloupe_resources").rglob("*.*")
    names = {file.relative_to(folder) for file in found if file.suffix not in (".py", ".pyc")}
    if folder.name == "resources":  # A checkout, whose manual lies beside this folder.
        root = folder.parent
        pages = [root / "README.md", root / "CHANGELOG.md", *(root / "docs").rglob("*.*")]
        names |= {"cronloupe_resources/manual" / page.relative_to(root) for page in pages}
    return names
