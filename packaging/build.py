"""Builds the download for the system that this runs on, in dist/.

    python packaging/build.py
    python packaging/build.py --wine FOLDER    # Windows' on Linux, for `run.sh windows`

It needs only Python, and NSIS on Windows. docs/releasing.md has the variables for signing.
"""

import argparse
import platform
import runpy
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from installers import INSTALLERS, run
from wine import fresh_windows, windows_path, windows_python

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
WORK = ROOT / "build"
VERSION = runpy.run_path(str(ROOT / "core/cronloupe_core/__init__.py"))["__version__"]
SYSTEMS = {"win32": "windows", "darwin": "macos", "linux": "linux"}
PROCESSORS = {"amd64": "x86_64", "aarch64": "arm64"}


def prepare_python() -> Path:
    """An environment with only the pinned packages, so that nothing else gets into the app."""
    venv = WORK / "venv"
    python = venv / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    install = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    requirements, stamp = HERE / "requirements-installers.txt", venv / "installed"
    wanted = f"{venv} {sys.version}\n".encode() + requirements.read_bytes()
    if not stamp.exists() or stamp.read_bytes() != wanted:
        run(sys.executable, "-m", "venv", "--clear", venv)
        run(*install, "--use-pep517", "--require-hashes", "-r", requirements)
        stamp.write_bytes(wanted)
    run(*install, "--no-deps", "--no-build-isolation", "--force-reinstall", ROOT)
    return python


def freeze(python: list[str | Path], work: Path, spell: Callable[[Path], str] = str) -> None:
    shutil.rmtree(work / "frozen", ignore_errors=True)
    folders = ["--distpath", spell(work / "frozen"), "--workpath", spell(work)]
    spec = spell(HERE / "cronloupe.spec")
    run(*python, "-m", "PyInstaller", "--clean", "--log-level=WARN", *folders, spec)


def freeze_under_wine(tools: Path, work: Path) -> None:
    python = windows_python(tools, HERE / "requirements-installers.txt", work / "python")
    with fresh_windows(tools) as wine:
        # This Python keeps OpenSSL and its like there, and PyInstaller looks along the path.
        libraries = f"WINEPATH={windows_path(python.parent / 'Library/bin')}"
        freeze(["env", libraries, *wine.command(python)], work, windows_path)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--wine", type=Path, metavar="FOLDER")
    tools = parser.parse_args().wine
    system, processor = ("win32", "amd64") if tools else (sys.platform, platform.machine().lower())
    work = WORK / "windows" if tools else WORK
    name = f"cronloupe-{VERSION}-{SYSTEMS[system]}-{PROCESSORS.get(processor, processor)}"
    suffix, pack = INSTALLERS[system]
    download = ROOT / "dist" / f"{name}{suffix}"
    download.parent.mkdir(exist_ok=True)
    download.unlink(missing_ok=True)
    try:
        if tools:
            freeze_under_wine(tools, work)
        else:
            freeze([prepare_python()], work)
        # PyInstaller names its work folder after the spec, which leaves the icons there.
        pack(work / "frozen", work / "cronloupe", VERSION, download)
    except subprocess.CalledProcessError as error:
        download.unlink(missing_ok=True)
        sys.exit(f"Error: {Path(error.cmd[0]).name} failed with status {error.returncode}.")
    print(f"{download} ({download.stat().st_size / 1e6:.1f} MB)")


if __name__ == "__main__":
    main()
