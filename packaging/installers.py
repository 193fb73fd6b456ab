"""From the frozen app to the one file that a user downloads, on each system."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TIMESTAMPS = "http://timestamp.digicert.com"


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def _tool(name: str, windows_pattern: str) -> str:
    """Windows' installers leave their programs off the path."""
    programs = Path(os.environ.get("PROGRAMFILES(X86)", ""))
    found = shutil.which(name) or max(map(str, programs.glob(windows_pattern)), default="")
    return found or sys.exit(f"Error: {name} was not found. Install it, or add it to the path.")


def windows(frozen: Path, icons: Path, version: str, download: Path) -> None:
    app = frozen / "cronloupe"
    defines = {"VERSION": version, "APP": app, "ICON": icons / "app.ico", "OUTPUT": download}
    if thumbprint := os.environ.get("WINDOWS_CERTIFICATE_THUMBPRINT"):
        signtool = _tool("signtool", "Windows Kits/10/bin/10.*/x64/signtool.exe")
        options = f"sign /sha1 {thumbprint} /fd SHA256 /tr {TIMESTAMPS} /td SHA256"
        run(signtool, *options.split(), *app.glob("*.exe"))
        defines |= {"SIGNTOOL": signtool, "SIGN_OPTIONS": options}
    makensis = _tool("makensis", "NSIS/makensis.exe")
    flags = [f"-D{name}={value}" for name, value in defines.items()]
    run(makensis, "-V2", "-WX", *flags, HERE / "windows" / "installer.nsi")


def macos(frozen: Path, icons: Path, version: str, download: Path) -> None:
    """PyInstaller has signed the app. Its ticket is stapled first, to work offline once copied."""
    app = frozen / "Cronloupe.app"
    _check_minimum_macos(app)
    identity = os.environ.get("MACOS_SIGNING_IDENTITY")
    notary = identity and os.environ.get("MACOS_NOTARY_PROFILE")
    run("codesign", "--verify", "--deep", "--strict", app)
    with tempfile.TemporaryDirectory() as name:
        volume, archive = Path(name, "volume"), Path(name, "app.zip")
        if notary:
            run("ditto", "-c", "-k", "--keepParent", app, archive)
            _notarise(archive, notary)
            run("xcrun", "stapler", "staple", app)
        run("ditto", app, volume / app.name)
        (volume / "Applications").symlink_to("/Applications")
        layout = ["-volname", f"Cronloupe {version}", "-fs", "HFS+", "-format", "ULMO"]
        run("hdiutil", "create", *layout, "-srcfolder", volume, download)
    if identity:
        run("codesign", "--sign", identity, "--timestamp", download)
    if notary:
        _notarise(download, notary)
        run("xcrun", "stapler", "staple", download)


def _check_minimum_macos(app: Path) -> None:
    check = runpy.run_path(str(HERE / "macos" / "minimum_version.py"))
    for processor in ("arm64", "x86_64"):
        if faults := check["too_new"](check["minimums"](app, processor)):
            claim = f"Error: The app claims macOS {check['MINIMUM_MACOS']}, but:"
            sys.exit("\n".join([claim, *faults]))


def _notarise(file: Path, profile: str) -> None:
    tool, login = ["xcrun", "notarytool"], ["--keychain-profile", profile]
    if keychain := os.environ.get("MACOS_NOTARY_KEYCHAIN"):
        login += ["--keychain", keychain]
    command = [*tool, "submit", str(file), *login, "--wait", "--output-format", "json"]
    # It exits with 0 on a rejection too.
    answer = json.loads(subprocess.check_output(command))
    if answer["status"] != "Accepted":
        run(*tool, "log", answer["id"], *login)
        sys.exit(f"Error: Apple did not notarise {file.name}: {answer['status']}.")


def linux(frozen: Path, icons: Path, version: str, download: Path) -> None:
    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = 0
        member.uname = member.gname = "root"
        return member

    extras = [*sorted((HERE / "linux").iterdir()), icons / "cronloupe.png"]
    # From preset 7, xz looks back far enough to see that both programs hold the same modules.
    with tarfile.open(download, "w:xz", preset=7) as archive:
        archive.add(frozen / "cronloupe", "cronloupe", filter=anonymous)
        for file in extras:
            archive.add(file, f"cronloupe/{file.name}", filter=anonymous)


INSTALLERS = {
    "win32": ("-setup.exe", windows),
    "darwin": (".dmg", macos),
    "linux": (".tar.xz", linux),
}
