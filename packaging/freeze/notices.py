"""The licences of everything that is in the frozen app, found from the files that went into it."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from importlib.metadata import Distribution, distributions
from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import qVersion

Notice = tuple[str, str]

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


def _python_packages(sources: Sequence[Path]) -> Iterator[Notice]:
    used = {source.resolve() for source in sources}
    for package in sorted(distributions(), key=lambda package: package.name.lower()):
        is_inside = any(Path(file.locate()).resolve() in used for file in package.files or ())
        # PyInstaller's loader is in each program.
        if package.name != "cronloupe" and (is_inside or package.name == "pyinstaller"):
            yield f"{package.name} {package.version}", _licence(package)


def _python() -> Notice:
    places = Path(sys.base_prefix), Path(sysconfig.get_path("stdlib"))
    file = next(file for place in places if (file := place / "LICENSE.txt").exists())
    return f"Python {sys.version.split()[0]}", file.read_text(encoding="utf-8")


def _system_libraries(sources: Sequence[Path]) -> Iterator[Notice]:
    libraries = {file.name for file in sources if re.match(r"(/usr)?/lib/.*\.so\.", str(file))}
    if not libraries:
        return
    if not shutil.which("dpkg-query"):
        raise LookupError("The licences of system libraries are found only on Debian and Ubuntu.")
    search = ["dpkg-query", "--search", *(f"*/{name}" for name in libraries)]
    owners = subprocess.check_output(search, text=True).splitlines()
    for package in sorted({line.partition(":")[0] for line in owners}):
        yield package, Path("/usr/share/doc", package, "copyright").read_text(encoding="utf-8")


def text(sources: Sequence[Path]) -> str:
    notices = [
        _python(),
        (f"Qt {qVersion()}", _QT),
        *_python_packages(sources),
        *_system_libraries(sources),
        ("ICU, which Qt uses", _standard("ICU")),
        ("Apache License 2.0, for OpenSSL", _standard("Apache-2.0")),
        ("GNU Lesser General Public License 3", _standard("LGPL-3.0")),
        ("GNU General Public License 3, which the one above extends", _standard("GPL-3.0")),
    ]
    rule = "=" * 79
    sections = [f"{rule}\n{title}\n{rule}\n\n{body.strip()}\n" for title, body in notices]
    return "\n".join(["Cronloupe includes the following software.\n", *sections])
