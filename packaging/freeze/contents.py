"""What goes into the frozen app besides what PyInstaller finds, and what stays out."""

import re
from pathlib import PurePath

HIDDEN_MODULES = ["tzdata"]

UNUSED_MODULES = [
    *("PySide6.QtDBus", "PySide6.QtNetwork", "PySide6.QtOpenGL"),
    # Build tools, which optional imports of the libraries would bring in.
    *("PIL", "_distutils_hack", "pkg_resources", "setuptools", "spdx"),
    # SQLAlchemy's hook names every database.
    *("sqlalchemy.dialects.mssql", "sqlalchemy.dialects.oracle", "sqlalchemy.testing"),
    *("_curses", "curses", "pydoc_data", "readline", "tkinter"),
]

# Without "lib" and the extension. A plugin brings the Qt libraries that it links to.
QT_PLUGINS = {
    *("qwindows", "qcocoa", "qxcb", "qoffscreen"),
    *("qsvg", "qsvgicon"),
    *("composeplatforminputcontextplugin", "ibusplatforminputcontextplugin", "qxdgdesktopportal"),
}

# Python's own, and the helpers of Qt's X11 plugin that desktops often lack. The rest (fonts,
# graphics, D-Bus, the C++ library) must be the system's, to match its drivers and settings.
LINUX_LIBRARIES = [
    *("libbz2.*", "libcrypto.*", "libexpat.*", "libffi.*", "liblzma.*", "libsqlite3.*", "libssl.*"),
    *("libxcb-cursor.*", "libxcb-icccm.*", "libxcb-image.*", "libxcb-keysyms.*"),
    *("libxcb-render-util.*", "libxcb-util.*"),
]

# Qt's translations, its software OpenGL, and its native styles: the window draws with Fusion.
_UNUSED_FILES = re.compile(r"PySide6/(Qt/)?(translations/|plugins/styles/|opengl32sw\.dll)")
# Parts of Windows 10. A copy found along the builder's path, or Wine's, must not replace them.
_WINDOWS_OWN = re.compile(r"(?i)(api-ms-win-.*|ucrtbase|icu(uc|in|dt)?\d*)\.dll")


def is_used_plugin(path: str) -> bool:
    return PurePath(path).stem.removeprefix("lib") in QT_PLUGINS


def is_used(destination: str) -> bool:
    path = destination.replace("\\", "/")
    return not (_UNUSED_FILES.match(path) or _WINDOWS_OWN.fullmatch(path))
