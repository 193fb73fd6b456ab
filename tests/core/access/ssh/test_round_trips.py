import os
import subprocess
import sys
from pathlib import Path

import pytest

from cronloupe_core.access.ssh.remote import SshShell
from cronloupe_core.store.profiles import ProfileStore


def test_a_site_that_is_not_saved_takes_one_login_and_one_command(
    wordpress, sshd, cli, monkeypatch
):
    commands, start = [], SshShell._start
    monkeypatch.setattr(SshShell, "_start", lambda *args: commands.append(args) or start(*args))
    (sshd.home / "www").symlink_to(wordpress.path)
    (Path.home() / ".ssh/config").write_text(f"IdentityFile {sshd.key}")
    done = cli("event list", f"--ssh={sshd.host}:{sshd.port}~/www")
    assert "wp_version_check" in done.out
    assert (sshd.logins, len(commands)) == (1, 1)


def test_looking_ahead_changes_no_answer(sshd, link):
    folder = sshd.home / "it's $here"
    (folder / "sub").mkdir(parents=True)
    (folder / "data").write_bytes(bytes(range(256)) + b"\n\n")
    (folder / "empty").touch()
    (folder / "link").symlink_to("data")
    files = ["data", "empty", "link", "sub", "absent", "../absent"]
    paths = [os.path.normpath(folder / name) for name in files]

    def answers(shell):
        return [(shell.absolute(p), shell.existing([p]), shell.read_file(p)) for p in paths]

    ahead = link(sshd.ssh()).shell
    ahead.look_ahead("~/it's $here", [".", "/"], files)
    expected = answers(link(sshd.ssh()).shell)
    ahead.run = None
    assert answers(ahead) == expected
    assert ahead.absolute("~/it's $here") == str(folder)
    assert ahead.existing([str(folder), "/"]) == [str(folder), "/"]


@pytest.mark.parametrize(
    ("words", "processes"),
    [("event list", 0), ("schedule list", 1), ("event schedule probe_ok +1hour", 1)],
)
def test_the_php_processes_of_a_command(wordpress, sshd, cli, monkeypatch, words, processes):
    commands, start = [], SshShell._start
    monkeypatch.setattr(SshShell, "_start", lambda *args: commands.append(args) or start(*args))
    monkeypatch.setenv("CRONLOUPE_DB_PASSWORD", wordpress.password)
    ProfileStore().save(wordpress.profile(name="far", ssh=sshd.ssh(), path=str(wordpress.path)))
    assert cli(words, "--site=far").code == 0
    assert (sshd.logins, len(commands)) == (1, processes)


def test_the_database_libraries_load_during_the_login(wordpress, sshd):
    ProfileStore().save(wordpress.profile(ssh=sshd.ssh()))
    script = """
import sys
from cronloupe_core.fleet.fleet import Fleet
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.secrets import SiteSecrets
(profile,) = ProfileStore().load()
with Fleet() as fleet:
    fleet.log_in(profile, SiteSecrets(profile, saved=False))
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"sqlalchemy", "pymysql"} <= set(loaded)
