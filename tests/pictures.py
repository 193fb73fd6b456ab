"""Takes the manual's pictures from the demo: `python -m tests.pictures`."""

import math
import os
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QAction, QColor, QFont, QImage, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QApplication, QDialog

from cronloupe_core.fleet.report import save_report, site_period
from cronloupe_core.model.report.period import Letterhead, period_start
from cronloupe_gui.kit.theme import Appearance, theme
from cronloupe_gui.main import prepare
from cronloupe_gui.views import build_window

IMAGES = Path(__file__).parents[1] / "docs" / "images"
README = Path(__file__).parents[1] / "README.md"
SHOP, BLOG = "Harbour Coffee", "Field Notes"
EMAIL = "alerts@studionine.example"
PASTED = "https://fieldnotes.example\ndeploy@harbourcoffee.example\n~/Sites/daily-ledger"
LETTERHEAD = Letterhead(
    "Studio Nine", comment="The disk was full for one night, so we cleared out the old backups."
)
MOST_BYTES = 300_000


def wait(condition):
    """Until it has held for a moment, in which the inspector and the counts follow."""
    deadline, since = time.monotonic() + 60, time.monotonic()
    while time.monotonic() < since + 0.7:
        QApplication.processEvents()
        time.sleep(0.01)
        if not condition():
            since = time.monotonic()
        if since > deadline:
            raise TimeoutError("The window did not settle.")


def with_palette(image):
    """256 colours take a third of the room: the most used ones, and then shades that differ."""
    image = image.convertToFormat(QImage.Format.Format_ARGB32)
    used = [pixel for pixel, _ in Counter(image.constBits().cast("I")).most_common()]
    palette = used[:48]
    for pixel in used[48:]:
        shade = pixel.to_bytes(4)
        if len(palette) < 256 and all(math.dist(shade, each.to_bytes(4)) > 13 for each in palette):
            palette.append(pixel)
    return image.convertToFormat(QImage.Format.Format_Indexed8, palette)


def save_in_themes(widget, name):
    """Only the README can choose a picture by the reader's theme."""
    has_dark = f"{name}-dark.png" in README.read_text("utf-8")
    for appearance in [Appearance.LIGHT, Appearance.DARK][: 1 + has_dark]:
        theme.choose(appearance)
        wait(widget.isVisible)
        save(widget.grab(), f"{name}-{appearance.name.lower()}")


def save(shot, name):
    """With round corners and an outline, to stand on a page of any colour."""
    image = QImage(shot.size(), QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    shot.setDevicePixelRatio(1)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(shot)
        painter.setPen(QPen(QColor(theme.colours.outline), 2))
        painter.drawRoundedRect(QRectF(image.rect()).adjusted(1, 1, -1, -1), 18, 18)
    path = IMAGES / f"{name}.png"
    with_palette(image).save(str(path), quality=0)
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} takes {path.stat().st_size:,} bytes.")
    print(path)


def photograph(window, title, name, selected="", height=720):
    """`selected` is a text in the row that the inspector is to show."""
    window.resize(1280, height)
    view = window.open_view(title)
    wait(lambda: not any(session.refreshing for session in window.workspace.sessions))
    if selected:
        table = view.table
        wait(lambda: table.rows)
        has_text = (any(selected in c.text(row) for c in table.spec.columns) for row in table.rows)
        table.grid.selectRow(list(has_text).index(True))
        wait(lambda: table.settled)
    save_in_themes(window, name)


def photograph_dialog(window, menu_text, name, fill):
    next(each for each in window.findChildren(QAction) if each.text() == menu_text).trigger()
    [dialog] = [each for each in window.findChildren(QDialog) if each.isVisible()]
    fill(dialog)
    save_in_themes(dialog, name)
    dialog.reject()


def photograph_report(session, folder):
    """As a client sees it, in Chromium."""
    page, shot, periods = folder / "report.html", folder / "report.png", []
    since = period_start("6 days", time.time())
    session.run(QApplication.instance(), lambda s, _: site_period(s, since), periods.append, print)
    wait(lambda: periods)
    save_report(page, session.name, periods, LETTERHEAD)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync hide-scrollbars"
    flags += " force-device-scale-factor=2 window-size=960,750"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    options = [*flags.split(), f"user-data-dir={folder / 'browser'}", f"screenshot={shot}"]
    command = ["chromium", *(f"--{option}" for option in options), page.as_uri()]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    theme.choose(Appearance.LIGHT)
    save(QPixmap(str(shot)), "report")


def take_pictures(folder):
    app = QApplication([])
    prepare(app)
    font = app.font()
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    app.setFont(font)
    window = build_window()
    window.menuBar().hide()
    window.show()
    workspace = window.workspace
    workspace.load_demo(lambda: workspace.select([workspace.find(SHOP)]))
    wait(lambda: workspace.sessions and all(session.report for session in workspace.sessions))

    photograph(window, "Health", "health", "shop_import_products")
    photograph(window, "Events", "events", "shop_import_products")
    photograph(window, "Locks", "locks", "import_products", 560)
    photograph(window, "Queue", "queue", "Failed")
    history = window.open_view("History")
    history.menus.result.setCurrentText("Any failure")
    photograph(window, "History", "evidence", "crm_push_customers")
    photograph_dialog(window, "Expect a Job…", "expect", lambda f: f.email.setText(EMAIL))
    photograph_dialog(window, "Add Sites…", "add-sites", lambda d: d.text.setPlainText(PASTED))
    workspace.select(workspace.sessions)
    photograph(window, "Timeline", "timeline", height=400)
    workspace.select([])
    photograph(window, "All sites", "all-sites", height=400)
    photograph_report(workspace.find(BLOG), folder)
    workspace.close()


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ.update(CRONLOUPE_HOME=home, QT_QPA_PLATFORM="offscreen", QT_SCALE_FACTOR="2")
        take_pictures(Path(home))
