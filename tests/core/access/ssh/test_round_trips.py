import os
import subprocess
import sys
from pathlib import Path

import pytest

from cronloupe_core.access.transport.ssh.remote import SshShell
from cronloupe_core.model.cron.edits import AddEvent
from cronloupe_core.model.result import ItemState, Outcome
from cronloupe_core.store.profiles import ProfileStore
from tests.core.doing import run_now
from tests.core.model.cron.rows import FUTURE
from tests.lab import wait_until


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
    monkeypatch.setenv("CRONLOUPE_FAR_DB_PASSWORD", wordpress.password)
    ProfileStore().save(wordpress.profile(name="far", ssh=sshd.ssh(), path=str(wordpress.path)))
    assert cli(words, "--site=far").code == 0
    assert (sshd.logins, len(commands)) == (1, processes)


@pytest.fixture
def behind_redis(make_wordpress, sshd, open_site, monkeypatch):
    """Gives the lab's site, a way to open it over SSH, and the commands that were started."""
    commands, start = [], SshShell._start
    monkeypatch.setattr(SshShell, "_start", lambda *args: commands.append(args[1]) or start(*args))
    wordpress = make_wordpress(object_cache="redis")
    wordpress.serve()
    wordpress.events()  # Fills the cache.
    far = {"ssh": sshd.ssh(), "path": str(wordpress.path)}
    return wordpress, lambda **more: open_site(wordpress, **far, **more), commands


def test_one_php_process_answers_for_the_cache_throughout_a_write(behind_redis):
    wordpress, connect, commands = behind_redis
    site = connect()
    result = site.apply(AddEvent("probe_ok", FUTURE))
    assert (result.outcome, len(commands)) == (Outcome.CONFIRMED, 1)
    assert len(wordpress.events("probe_ok")) == 1
    # A job gets a process of its own, which it may end. A third then releases the lock.
    commands.clear()
    assert run_now(site, result.change.added).items[0].state is ItemState.RAN
    assert len(commands) == 3
    assert wordpress.php("return get_transient('doing_cron');") is False


def test_the_php_process_that_stays_forgets_what_it_has_read(behind_redis):
    wordpress, connect, commands = behind_redis
    site, item = connect(), ("transient", "import_lock")
    with site.reader.keeping_php():
        cache = site.access.cache()
        assert cache.swap(item, None, b"1")
        assert not cache.swap(item, b"other", None)
        wordpress.php("delete_transient('import_lock');")
        assert cache.swap(item, None, b"2", 600)
        assert list(cache.expiries([item])) == [item]
        assert len(commands) == 1
        site.access.bridge.session._process.channel.shutdown_write()  # PHP then ends.
        wait_until(site.access.bridge.session._process.channel.exit_status_ready)
        assert cache.get([item]) == {item: b"2"}
    assert len(commands) == 2


def test_a_php_command_that_takes_only_a_piped_script_still_reaches_the_cache(
    behind_redis, tmp_path
):
    wordpress, connect, _ = behind_redis
    (wrapper := tmp_path / "php").write_text("#!/bin/sh\ntest $# = 0 && exec php\n")
    wrapper.chmod(0o755)
    site = connect(php_command=str(wrapper))
    assert site.apply(AddEvent("probe_ok", FUTURE)).outcome is Outcome.CONFIRMED
    assert len(wordpress.events("probe_ok")) == 1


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
