# -*- mode: python -*-
"""Freezes both programs into one folder, on every system. build.py runs it."""

import os
import sys
import tomllib
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

from cronloupe_core import __version__

freeze = Path(SPECPATH, "freeze")
work = Path(workpath)
sys.path.insert(0, str(freeze))

import app_icons
import contents
import details
import notices

app_icons.write(work)

# Whole packages: commands, views and database dialects are imported by name.
whole = ["cronloupe_core", "cronloupe_gui", "cronloupe_resources"]
modules = [name for package in whole for name in collect_submodules(package, on_error="raise")]
# A wheel has the manual inside the package, but a checkout that is frozen in place does not.
root = Path(SPECPATH).parent
wheel = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["tool"]["hatch"]["build"]
manual = [
    (str(root / source), target if (root / source).is_dir() else os.path.dirname(target))
    for source, target in wheel["targets"]["wheel"]["force-include"].items()
]
analysis = Analysis(
    [str(freeze / "start_app.py"), str(freeze / "start_cli.py")],
    datas=[*(file for package in whole for file in collect_data_files(package)), *manual],
    hiddenimports=[*modules, *contents.HIDDEN_MODULES],
    excludes=contents.UNUSED_MODULES,
    hookspath=[str(freeze / "hooks")],
    runtime_hooks=[str(freeze / "environment.py")],
)
if sys.platform == "linux":
    analysis.exclude_system_libraries(contents.LINUX_LIBRARIES)
binaries = [entry for entry in analysis.binaries if contents.is_used(entry[0])]
datas = [entry for entry in analysis.datas if contents.is_used(entry[0])]

sources = [Path(entry[1]) for entry in [*analysis.pure, *binaries, *datas] if entry[1]]
notices_file = work / "THIRD-PARTY-NOTICES.txt"
notices_file.write_text(notices.text(sources), encoding="utf-8")
datas.append((notices_file.name, str(notices_file), "DATA"))
datas.append(("LICENSE.txt", str(root / "LICENSE"), "DATA"))

archive = PYZ(analysis.pure)


def program(name, description, without, console):
    return EXE(
        archive,
        [script for script in analysis.scripts if script[0] not in without],
        [("X utf8", None, "OPTION")],
        name=name,
        console=console,
        exclude_binaries=True,
        upx=False,
        icon=str(work / "app.ico") if sys.platform == "win32" else None,
        version=details.windows(name, description) if sys.platform == "win32" else None,
        codesign_identity=os.environ.get("MACOS_SIGNING_IDENTITY") or None,
        entitlements_file=str(Path(SPECPATH, "macos", "entitlements.plist")),
    )


app = program("cronloupe", "Cronloupe", ["start_cli"], console=False)
# Qt's start-up hook would load Qt for every command.
cli = program("cronloupe-cli", "Cronloupe command line", ["start_app", "pyi_rth_pyside6"], True)
folder = COLLECT(app, cli, binaries, datas, name="cronloupe", upx=False)

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="Cronloupe.app",
        icon=str(work / "app.icns"),
        version=__version__,
        bundle_identifier="app.cronloupe.Cronloupe",
        info_plist=details.MACOS,
    )
