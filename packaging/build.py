"""Builds the download for the system that this runs on, in dist/.

    python packaging/build.py

It needs only Python, and NSIS on Windows. docs/releasing.md has the variables for signing.
"""

import platform
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

from installers import INSTALLERS, run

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


def freeze(python: Path) -> Path:
    frozen = WORK / "frozen"
    shutil.rmtree(frozen, ignore_errors=True)
    options = ["--clean", "--log-level=WARN", "--distpath", frozen, "--workpath", WORK]
    run(python, "-m", "PyInstaller", *options, HERE / "cronloupe.spec")
    return frozen


def main() -> None:
    processor = platform.machine().lower()
    name = f"cronloupe-{VERSION}-{SYSTEMS[sys.platform]}-{PROCESSORS.get(processor, processor)}"
    suffix, pack = INSTALLERS[sys.platform]
    download = ROOT / "dist" / f"{name}{suffix}"
    download.parent.mkdir(exist_ok=True)
    download.unlink(missing_ok=True)
    try:
        # PyInstaller names its work folder after the spec, which leaves the icons there.
        pack(freeze(prepare_python()), WORK / "cronloupe", VERSION, download)
    except subprocess.CalledProcessError as error:
        download.unlink(missing_ok=True)
        sys.exit(f"Error: {Path(error.cmd[0]).name} failed with status {error.returncode}.")
    print(f"{download} ({download.stat().st_size / 1e6:.1f} MB)")


if __name__ == "__main__":
    main()
