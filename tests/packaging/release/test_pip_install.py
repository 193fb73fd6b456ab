import sys

import pytest

from cronloupe_core import __version__


@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_gives_both_programs_outside_the_checkout(root, call, tmp_path, source):
    if source == "wheel":
        call(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=root)
        (wanted,) = tmp_path.glob("*.whl")
    else:
        wanted = f"git+{root.as_uri()}"
    call(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv/bin"
    call(programs / "pip", "install", "--no-compile", wanted, cwd=tmp_path)

    assert call(programs / "cronloupe", "--version") == f"Cronloupe {__version__}\n"
    rows = call(programs / "cronloupe-cli", "doctor", cwd=tmp_path)
    assert "window\tok" in rows
    assert "bridge\tok" in rows
