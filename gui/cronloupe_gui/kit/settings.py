"""The remembered layout and display choices."""

from PySide6.QtCore import QSettings

from cronloupe_core.store.home import folder

_VERSION = 1


def _file() -> QSettings:
    return QSettings(str(folder("config") / "window.ini"), QSettings.Format.IniFormat)


def recall(key: str, default: str = "") -> str:
    value = _file().value(key)
    return value if isinstance(value, str) else default


def recall_number(key: str, default: int) -> int:
    text = recall(key)
    return int(text) if text.isdecimal() else default


def forget(key: str) -> None:
    """With every key below it."""
    _file().remove(key)


def remember(key: str, value: str | int) -> None:
    file = _file()
    file.setValue("version", _VERSION)
    file.setValue(key, str(value))
