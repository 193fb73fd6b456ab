"""The licences of everything that is in the frozen app, found from the files that went into it."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Sequence, Set
from importlib.metadata import Distribution, distributions
from importlib.resources import files
from pathlib import Path
from textwrap import fill
from typing import NamedTuple

from PySide6.QtCore import qVersion


class Notice(NamedTuple):
    title: str
    licence: str
    files: Set[Path] = frozenset()


_PYTHON = Path(sys.base_prefix).resolve()
_WINDOWS_LIBRARIES = (".dll", ".pyd")
_MICROSOFT = """\
Copyright Microsoft Corporation. These files are redistributed unchanged, as Distributable Code
under the licence terms of Microsoft Visual Studio: https://visualstudio.microsoft.com/license-terms/
"""
_QT = f"""\
Qt and Qt for Python are copyright The Qt Company Ltd. and other contributors, and are used
unchanged under the GNU Lesser General Public License, version 3, which is printed below. Their
libraries are separate files in the PySide6 and shiboken6 folders, which you may replace.

Source: https://download.qt.io/archive/qt/ and
https://download.qt.io/official_releases/QtForPython/
Other people's code inside Qt, and its licences:
https://doc.qt.io/qt-{qVersion().rpartition(".")[0]}/licenses-used-in-qt.html
"""


def _standard(name: str) -> str:
    return (files("spdx") / "data" / f"{name}.txt").read_text(encoding="utf-8")


def _licence(package: Distribution) -> str:
    if package.name.lower().startswith(("pyside6", "shiboken6")):
        return "See Qt."
    if package.name == "phpserialize":  # It names its licence, and has no file.
        text = re.sub(r"<<var;.*?original=(.*?);match=.*?>>", r"\1", _standard("BSD-3-Clause"))
        return text.replace("<year> <owner>", "2007-2012 Armin Ronacher")
    texts = [
        file.read_text(encoding="utf-8")
        for file in package.files or ()
        if file.parts[0].endswith(".dist-info")
        and re.search("licen[cs]e|copying|notice", str(file), re.IGNORECASE)
    ]
    if not texts:
        raise LookupError(f"{package.name} has no licence file. Add its notice in {__file__}.")
    return "\n\n".join(texts)


def _python_packages(used: Set[Path]) -> Iterator[Notice]:
    for package in sorted(distributions(), key=lambda package: package.name.lower()):
        inside = used & {Path(file.locate()).resolve() for file in package.files or ()}
        # PyInstaller's loader is in each program.
        if package.name != "cronloupe" and (inside or package.name == "pyinstaller"):
            yield Notice(f"{package.name} {package.version}", _licence(package), inside)


def _conda_packages(used: Set[Path]) -> Iterator[Notice]:
    """A Python from conda-forge, as under Wine, has each of its libraries in a package."""
    for record in sorted(_PYTHON.glob("conda-meta/*.json")):
        package = json.loads(record.read_bytes())
        if inside := used & {_PYTHON / file for file in package["files"]}:
            found = sorted(Path(package["extracted_package_dir"]).glob("info/licenses/**/*"))
            texts = [file.read_text("utf-8") for file in found if file.is_file()]
            if package["name"] == "libsqlite":
                texts = ["SQLite is in the public domain."]
            if texts:
                yield Notice(f"{package['name']} {package['version']}", "\n\n".join(texts), inside)


def _python(used: Set[Path]) -> Notice:
    """On Windows, its licence file has those of the libraries in its DLLs folder too."""
    places = _PYTHON, Path(sysconfig.get_path("stdlib"))
    file = next(file for place in places for file in place.glob("LICENSE*.txt"))
    inside = {each for each in used if each.parent in (_PYTHON, _PYTHON / "DLLs")}
    return Notice(f"Python {sys.version.split()[0]}", file.read_text(encoding="utf-8"), inside)


def _system_libraries(sources: Sequence[Path]) -> Iterator[Notice]:
    libraries = {file.name for file in sources if re.match(r"(/usr)?/lib/.*\.so\.", str(file))}
    if not libraries:
        return
    if not shutil.which("dpkg-query"):
        raise LookupError("The licences of system libraries are found only on Debian and Ubuntu.")
    search = ["dpkg-query", "--search", *(f"*/{name}" for name in libraries)]
    owners = subprocess.check_output(search, text=True).splitlines()
    for package in sorted({line.partition(":")[0] for line in owners}):
        yield Notice(package, Path("/usr/share/doc", package, "copyright").read_text("utf-8"))


def _section(notice: Notice) -> str:
    rule = "=" * 79
    names = sorted({file.name for file in notice.files if file.suffix in _WINDOWS_LIBRARIES})
    listing = fill(f"Files: {' '.join(names)}", 79, break_on_hyphens=False) + "\n\n"
    return f"{rule}\n{notice.title}\n{rule}\n\n{listing if names else ''}{notice.licence.strip()}\n"


def text(sources: Sequence[Path]) -> str:
    used = {file.resolve() for file in sources}
    runtime = {file for file in used if re.match(r"(?i)(msvcp|vcruntime)140", file.name)}
    used -= runtime
    packaged = list(_conda_packages(used))
    notices = [
        _python(used.difference(*(notice.files for notice in packaged))),
        Notice(f"Qt {qVersion()}", _QT),
        *_python_packages(used),
        *packaged,
        *_system_libraries(sources),
        *([Notice("Microsoft Visual C++ runtime", _MICROSOFT, runtime)] if runtime else []),
        Notice("ICU, which Qt uses", _standard("ICU")),
        Notice("Apache License 2.0, for OpenSSL", _standard("Apache-2.0")),
        Notice("GNU Lesser General Public License 3", _standard("LGPL-3.0")),
        Notice("GNU General Public License 3, which the one above extends", _standard("GPL-3.0")),
    ]
    uncovered = used.difference(*(notice.files for notice in notices))
    if strays := [str(file) for file in uncovered if file.suffix.lower() in _WINDOWS_LIBRARIES]:
        raise LookupError(f"No licence is known for {', '.join(strays)}. Add it in {__file__}.")
    return "\n".join(["Cronloupe includes the following software.\n", *map(_section, notices)])
