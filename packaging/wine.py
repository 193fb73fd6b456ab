"""A Windows under Wine, made from the folder that windows/set-up-wine.sh prints.

python packaging/wine.py FOLDER [PYTEST ARGUMENTS]    runs the tests that need no lab in it
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
_QUIET = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
_MARKERS = {
    "os_name": "nt",
    "platform_machine": "AMD64",
    "platform_system": "Windows",
    "python_full_version": "3.13.0",
    "python_version": "3.13",
    "sys_platform": "win32",
}


def windows_path(path: Path) -> str:
    _, inside, rest = str(path).partition("/drive_c/")
    return (f"C:/{rest}" if inside else f"Z:{path}").replace("/", "\\")


@dataclass(frozen=True)
class Wine:
    tools: Path
    prefix: Path
    display: str

    def command(self, program: Path, *arguments: str) -> list[str]:
        settings = [f"WINEPREFIX={self.prefix}", f"DISPLAY={self.display}"]
        return ["env", *settings, str(self.tools / "run"), windows_path(program), *arguments]

    def server(self, option: str) -> None:
        environment = os.environ | {"WINEPREFIX": str(self.prefix)}
        subprocess.run([self.tools / "wineserver", option], env=environment, timeout=120, **_QUIET)


@contextmanager
def _screen() -> Iterator[str]:
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1440x900x24"]
    with subprocess.Popen([*command, "-noreset"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


@contextmanager
def fresh_windows(tools: Path) -> Iterator[Wine]:
    """With a screen, a registry and a user of its own. Whatever still runs in it is ended."""
    with tempfile.TemporaryDirectory(prefix="wine-") as folder, _screen() as display:
        wine, system = Wine(tools, Path(folder, "prefix"), display), "drive_c/windows"
        shutil.copytree(
            tools / "prefix", wine.prefix, symlinks=True, ignore=shutil.ignore_patterns("windows")
        )
        (wine.prefix / system).symlink_to(tools / "prefix" / system)
        try:
            # Started here, Wine's services stay up, and hold no later program's output open.
            wine.server("--persistent=600")
            subprocess.run(
                wine.command(wine.prefix / system / "system32/wineboot.exe"),
                check=True,
                timeout=300,
                **_QUIET,
            )
            yield wine
        finally:
            wine.server("--kill")
            wine.server("--wait")


def _pins(requirements: Path) -> str:
    """Even for another platform, pip would judge the markers by this machine."""
    from packaging.requirements import Requirement

    kept = []
    for line in requirements.read_text("utf-8").replace("\\\n", "").splitlines():
        text, _, hashes = line.partition("--hash")
        pin = Requirement(text)
        if not pin.marker or pin.marker.evaluate(_MARKERS):
            kept.append(f"{pin.name}{pin.specifier} --hash{hashes}\n")
    return "".join(kept)


def windows_python(tools: Path, requirements: Path, folder: Path) -> Path:
    """Windows' Python with those pinned packages and this checkout. Linux's pip is the quicker."""
    packages, stamp = folder / "Lib/site-packages", folder / "installed"
    wanted = f"# {tools} {ROOT}\n{_pins(requirements)}"
    if not stamp.exists() or stamp.read_text("utf-8") != wanted:
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(tools / "python", folder)
        pins = folder / "pins.txt"
        pins.write_text(wanted, "utf-8")
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        options = ["--no-deps", "--no-compile", "--use-pep517", "--root-user-action=ignore"]
        target = ["--platform=win_amd64", f"--python-version={_MARKERS['python_version']}"]
        subprocess.run([*install, *options, *target, "--target", packages, "-r", pins], check=True)
        sources = [windows_path(ROOT / name) for name in ("core", "gui", "resources")]
        (packages / "cronloupe.pth").write_text("\n".join(sources), "utf-8")
        pins.rename(stamp)
    return folder / "python.exe"


if __name__ == "__main__":
    tools = Path(sys.argv[1])
    python = windows_python(tools, HERE / "requirements-dev.txt", ROOT / "build/windows/dev")
    with fresh_windows(tools) as wine:
        pytest = wine.command(python, "-m", "pytest", "-m", "not lab", *sys.argv[2:])
        # Wine drops QT_ variables, and makes them from WINEQT_ ones.
        variables = os.environ | {"WINEQT_QPA_PLATFORM": "offscreen"}
        done = subprocess.run(pytest, env=variables, stdin=subprocess.DEVNULL)
    sys.exit(done.returncode)
