"""Takes the manual's pictures from the demo: `python -m tests.pictures`."""

import math
import os
import tempfile
import time
from collections import Counter
from pathlib import Path

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter, QPen
from PySide6.QtWidgets import QApplication

from cronloupe_core.base.profile import Environment, Profile, Secret, Ssh
from cronloupe_core.fleet.importing.draft import SiteDraft
from cronloupe_gui.kit.theme import Appearance, theme
from cronloupe_gui.main import prepare
from cronloupe_gui.sites.profile_dialog import ProfileDialog
from cronloupe_gui.views import build_window

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SHOP = "Harbour Coffee"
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


def save(widget, name):
    """With round corners and an outline, to stand on a page of any colour."""
    shot = widget.grab()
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


def photograph(window, title, name, height, selected=""):
    """`selected` is a text in the row that the inspector is to show."""
    window.resize(1400, height)
    view = window.open_view(title)
    wait(lambda: not any(session.refreshing for session in window.workspace.sessions))
    if selected:
        table = view.table
        wait(lambda: table.rows)
        has_text = (any(selected in c.text(row) for c in table.spec.columns) for row in table.rows)
        table.grid.selectRow(list(has_text).index(True))
        wait(lambda: table.settled)
    save(window, name)


def photograph_site_dialog(window):
    profile = Profile(
        SHOP,
        host="localhost",
        database="harbour",
        user="harbour",
        prefix="wp_",
        url="https://harbourcoffee.example",
        ssh=Ssh("harbourcoffee.example"),
        group="Shops",
        colour="#d9822b",
        environment=Environment.PRODUCTION,
    )
    draft = SiteDraft(profile, {Secret.DATABASE: "not a password"})
    dialog = ProfileDialog(window, window.workspace, draft, print, import_instead=print)
    dialog.open()
    dialog.form.go_to("environment")
    wait(dialog.isVisible)
    save(dialog, "site")
    dialog.reject()


def take_pictures():
    app = QApplication([])
    prepare(app)
    font = app.font()
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    app.setFont(font)
    theme.choose(Appearance.LIGHT)
    window = build_window()
    window.menuBar().hide()
    window.show()
    workspace = window.workspace
    workspace.load_demo(lambda: workspace.select([workspace.find(SHOP)]))
    wait(lambda: workspace.sessions and all(session.report for session in workspace.sessions))

    photograph(window, "Events", "events-light", 726, "shop_import_products")
    photograph(window, "Health", "health", 680)
    photograph(window, "Locks", "locks", 560, "import_products")
    photograph(window, "Queue", "queue", 620, "Failed")
    photograph(window, "Timeline", "timeline", 620)
    photograph(window, "Overview", "overview", 480, SHOP)
    photograph_site_dialog(window)
    theme.choose(Appearance.DARK)
    photograph(window, "Events", "events-dark", 726, "shop_import_products")
    workspace.close()


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ.update(CRONLOUPE_HOME=home, QT_QPA_PLATFORM="offscreen", QT_SCALE_FACTOR="2")
        take_pictures()
