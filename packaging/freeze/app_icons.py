"""The app's icon in each system's format, every size drawn from the SVG."""

from importlib.resources import files
from pathlib import Path

from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

SIZES = {
    "app.ico": (256, 64, 48, 40, 32, 24, 20, 16),
    "app.icns": (1024, 512, 256, 128, 64, 32),
    "cronloupe.png": (256,),
}


def _draw(size: int) -> Image.Image:
    image = QImage(size, size, QImage.Format.Format_RGBA8888)
    image.fill(Qt.GlobalColor.transparent)
    drawing = files("cronloupe_resources") / "icons" / "app.svg"
    with QPainter(image) as painter:
        QSvgRenderer(drawing.read_bytes()).render(painter)
    return Image.frombytes("RGBA", (size, size), bytes(image.constBits()))


def write(folder: Path) -> None:
    for name, sizes in SIZES.items():
        largest, *smaller = map(_draw, sizes)
        largest.save(folder / name, sizes=[(size, size) for size in sizes], append_images=smaller)
