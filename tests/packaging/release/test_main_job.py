"""The frozen programs on a real site, with WordPress asked after each step."""

from functools import partial

import pytest

from tests.lab.sshd import Sshd, isolate_ssh
from tests.packaging.release.steps import main_job, window_on_a_site


@pytest.mark.parametrize("route", ["http", "bridge", "redis"])
def test_the_main_job(frozen, make_wordpress, route):
    wordpress = make_wordpress(object_cache="redis" if route == "redis" else None)
    wordpress.serve()
    choice = {
        "http": [f"--db={wordpress.db_url}", "--object-cache=none"],
        "bridge": [f"--path={wordpress.path}"],
        "redis": [f"--path={wordpress.path}"],
    }[route]

    def cli(*words):
        return frozen("cronloupe-cli", *choice, *words, CRONLOUPE_DB_PASSWORD=wordpress.password)

    main_job(cli, wordpress)


def test_a_site_over_ssh(frozen, wordpress, closing, monkeypatch, tmp_path):
    ssh = closing(Sshd()).trust(isolate_ssh(monkeypatch, tmp_path)).ssh()
    (tmp_path / ".ssh/config").write_text(f"IdentityFile {ssh.key_file}\n", encoding="utf-8")
    wordpress.schedule("probe_ok")
    target = f"--ssh={ssh.user}@{ssh.host}:{ssh.port}{wordpress.path}"
    frozen("cronloupe-cli", target, "event", "run", "probe_ok")
    assert [firing.sapi for firing in wordpress.fired("probe_ok")] == ["cli"]


def test_the_sites_php_is_not_given_our_libraries(frozen, wordpress, tmp_path):
    wordpress.add_mu_plugin(
        "add_action('show_path', function () { echo '[', getenv('LD_LIBRARY_PATH'), ']'; });"
    )
    for value in (None, str(tmp_path)):
        wordpress.schedule("show_path")
        words = (f"--path={wordpress.path}", "event", "run", "show_path")
        assert f"[{value or ''}]" in frozen("cronloupe-cli", *words, LD_LIBRARY_PATH=value)


@pytest.mark.parametrize("platform", ["offscreen", "xcb"])
def test_the_window_reads_a_saved_site(
    frozen, make_wordpress, make_mariadb, cronloupe_home, platform
):
    wordpress = make_wordpress(mariadb=make_mariadb(log_output="TABLE"))
    variables = {"CRONLOUPE_DB_PASSWORD": wordpress.password, "QT_QPA_PLATFORM": platform}
    frozen("cronloupe-cli", "site", "add", "Lab", f"--db={wordpress.db_url}", **variables)
    screen = ("xvfb-run", "-a", "-s", "-screen 0 1400x900x24") if platform == "xcb" else ()
    app = partial(frozen, "cronloupe", under=screen, **variables)
    window_on_a_site(app, wordpress, cronloupe_home)
