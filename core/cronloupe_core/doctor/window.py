"""The trial of the app's window, in a process of its own."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from cronloupe_core.doctor.outcome import expect

_SECONDS = 120


def _app_command() -> list[str]:
    if getattr(sys, "frozen", False):
        return [str(Path(sys.executable).resolve().with_stem("cronloupe"))]
    return [sys.executable, "-m", "cronloupe_gui"]


def window() -> str:
    with tempfile.TemporaryDirectory() as home:
        picture = Path(home, "window.png")
        environment = {**os.environ, "CRONLOUPE_HOME": home}
        if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & environment.keys():
            environment.setdefault("QT_QPA_PLATFORM", "offscreen")
        finished = subprocess.run(
            [*_app_command(), "--demo", f"--screenshot={picture}"],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
        )
        said = " ".join(finished.stderr.decode(errors="replace").split())[-400:]
        opened = finished.returncode == 0 and picture.exists()
        expect(opened, f"The app ended with status {finished.returncode}. {said}")
        # The app shows a fault in a dialog and goes on, so only its log tells.
        log = b"".join(file.read_bytes() for file in Path(home).glob("*.log"))
        fault = " ".join(log.partition(b" ERROR ")[2].decode(errors="replace").split())
        expect(not fault, f"The app ran into a fault: {fault[:600]}")
    hidden = environment.get("QT_QPA_PLATFORM") == "offscreen"
    return f"Drew the sample sites{', off screen' if hidden else ''}."
