"""Colours for light and dark, following the system unless the user chose one."""

import sys
from dataclasses import asdict, dataclass
from enum import StrEnum
from functools import cache
from importlib.resources import files
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication

from cronloupe_gui.kit.settings import recall, remember

ICONS = files("cronloupe_resources") / "icons"


class Tone(StrEnum):
    """What a colour means. Each value names a field of `Colours`."""

    TEXT = "text"
    MUTED = "muted"
    INFO = "info"
    GOOD = "good"
    WARNING = "warning"
    BAD = "bad"  # Something has failed. Red means nothing else.
    PRODUCTION = "production"


class Appearance(StrEnum):
    SYSTEM = "System"
    LIGHT = "Light"
    DARK = "Dark"


@dataclass(frozen=True)
class Colours:
    base: str
    stripe: str
    panel: str
    sidebar: str
    control: str
    hover: str
    border: str
    outline: str
    selection: str
    accent: str
    ring: str
    faint: str
    text: str
    muted: str
    info: str
    good: str
    warning: str
    bad: str
    production: str


LIGHT = Colours(
    base="#ffffff",
    stripe="#f8f9fb",
    panel="#fafbfc",
    sidebar="#f0f2f5",
    control="#ffffff",
    hover="#e4e7ec",
    border="#e2e5ea",
    outline="#cdd2da",
    selection="#dbe7ff",
    accent="#2b66e8",
    ring="#9dbcff",
    faint="#a6adb9",
    text="#1b2029",
    muted="#616a7a",
    info="#2159d1",
    good="#17753f",
    warning="#985a00",
    bad="#c22727",
    production="#6b35c9",
)
DARK = Colours(
    base="#1b1d21",
    stripe="#1f2126",
    panel="#222429",
    sidebar="#27292f",
    control="#2f3239",
    hover="#3a3e47",
    border="#33363d",
    outline="#464a54",
    selection="#263d68",
    accent="#3570ee",
    ring="#b4ccff",
    faint="#666c79",
    text="#e7e9ee",
    muted="#9ba2b0",
    info="#84aeff",
    good="#5cce8b",
    warning="#f0b452",
    bad="#ff8580",
    production="#bb9cff",
)
NO_SITE_COLOUR = "#7b8494"
_BRIGHT = {Tone.INFO: "#3b7bff", Tone.GOOD: "#22b15f", Tone.WARNING: "#f5a00b", Tone.BAD: "#f03e3e"}


class _Theme(QObject):
    changed = Signal()

    colours = LIGHT
    appearance = Appearance.SYSTEM
    _app: QApplication | None = None

    def install(self, app: QApplication) -> None:
        if self._app is None:
            self._app = app
            app.setStyle("Fusion")
            _prefer_inter(app)
            app.styleHints().colorSchemeChanged.connect(self._follow)
        saved = recall("appearance")
        self.choose(next((each for each in Appearance if each == saved), Appearance.SYSTEM))

    def choose(self, appearance: Appearance) -> None:
        self.appearance = appearance
        remember("appearance", appearance)
        # This turns the title bar and native dialogs too, where the platform can.
        hints = QApplication.styleHints()
        hints.setColorScheme(getattr(Qt.ColorScheme, appearance, Qt.ColorScheme.Unknown))
        self._follow(hints.colorScheme())

    def _follow(self, system: Qt.ColorScheme) -> None:
        name = system.name if self.appearance is Appearance.SYSTEM else self.appearance
        colours = DARK if name == Appearance.DARK else LIGHT
        if self._app is None or (colours is self.colours and self._app.styleSheet()):
            return
        self.colours = colours
        self._app.setPalette(_palette(colours))
        self._app.setStyleSheet(_style_sheet(colours))
        self.changed.emit()


theme = _Theme()


@cache
def ink(name: str, alpha: int = 255) -> QColor:
    """Shared, so never change it. PySide lets go of the interpreter whenever it frees a value."""
    result = QColor(name)
    result.setAlpha(alpha)
    return result


def colour(tone: Tone, alpha: int = 255) -> QColor:
    """Ask at paint time, so that a change of theme needs no more than a repaint."""
    return ink(getattr(theme.colours, tone), alpha)


def bright(tone: Tone, alpha: int = 255) -> QColor:
    """For a fill or a dot, where a colour dark enough for text would look muddy."""
    return ink(_BRIGHT.get(tone) or getattr(theme.colours, tone), alpha)


def scaled_font(scale: float = 1, weight: QFont.Weight = QFont.Weight.Normal) -> QFont:
    font = QApplication.font()
    font.setPointSizeF(font.pointSizeF() * scale)
    font.setWeight(weight)
    return font


def code_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    if sys.platform == "win32":  # There Qt names Courier New, which is faint and wide.
        font.setFamilies(["Consolas", font.family()])
    font.setPointSizeF(QApplication.font().pointSizeF() * 0.95)
    return font


def _prefer_inter(app: QApplication) -> None:
    # A desktop that names no font of its own gets a wide and dated one.
    if app.font().family() in ("Sans Serif", "DejaVu Sans") and QFontDatabase.hasFamily("Inter"):
        font = QFont("Inter")
        font.setPointSizeF(9.75)
        font.setStyleStrategy(QFont.StyleStrategy.PreferNoShaping)  # Or 4x9 is drawn as 4×9.
        app.setFont(font)


def _palette(colours: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(colours.control), QColor(colours.panel))
    for roles, value in (
        ((role.Base, role.ToolTipBase), colours.base),
        ((role.AlternateBase,), colours.stripe),
        ((role.Text, role.WindowText, role.ButtonText, role.ToolTipText), colours.text),
        ((role.PlaceholderText,), colours.muted),
        ((role.Highlight, role.Accent), colours.accent),
        ((role.HighlightedText,), "#ffffff"),
        ((role.Link,), colours.info),
    ):
        for each in roles:
            palette.setColor(each, QColor(value))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colours.faint))
    return palette


def _style_sheet(colours: Colours) -> str:
    values = asdict(colours) | {"icons": str(ICONS).replace("\\", "/")}
    for tone in Tone:
        values[f"{tone}_wash"] = bright(tone, 28).name(QColor.NameFormat.HexArgb)
    sheet = (files("cronloupe_resources") / "window.qss").read_text(encoding="utf-8")
    return Template(sheet).substitute(values)
