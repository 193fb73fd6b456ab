import shlex
from pathlib import Path

import pytest

from cronloupe_core.access.transport import ddev
from cronloupe_core.base.errors import NotWordPress, Unreachable
from cronloupe_core.base.profile import Environment, Secret
from cronloupe_core.base.progress import Progress
from cronloupe_core.fleet.importing.folder import find_local_sites, profile_from_folder
from cronloupe_core.fleet.importing.sources import import_path
from tests.lab.desktop import STUB_CONFIG, Desktop, write

WITH_PHP = [
    *(("local", system) for system in ("darwin", "linux", "win32")),
    *(("herd", system) for system in ("darwin", "win32")),
    *(("mamp", system) for system in ("darwin", "win32")),
    *(("xampp", system) for system in ("darwin", "linux", "win32")),
]


@pytest.fixture
def desktop(computer, monkeypatch):
    return lambda system="darwin", wordpress=None: Desktop(computer, monkeypatch, system, wordpress)


def found():
    result = find_local_sites(Progress())
    assert result.withheld == ()
    return [draft.profile for draft in result.drafts]


def dropped(path):
    [draft] = import_path(path).drafts
    return draft.profile


@pytest.mark.parametrize(("tool", "system"), WITH_PHP)
def test_a_dropped_folder_connects(desktop, wordpress, cli, tool, system):
    machine = desktop(system, wordpress)
    own_server = [f"127.0.0.1:{machine.port}"] if tool == "herd" else []
    folder = getattr(machine, tool)(*own_server)
    profile = dropped(folder)
    # Before anything connects: the server is the lab's.
    place = Path(profile.socket).resolve() if profile.socket else profile.port
    assert place in (Path(wordpress.mariadb.socket).resolve(), machine.port)
    assert cli("site import", folder).ok
    wordpress.schedule("probe_local")
    assert "probe_local" in cli("event list", f"--site={profile.name}").ok
    if system != "win32" or own_server:  # Only Windows' PHP takes `localhost` for a port.
        assert cli("event run probe_local", f"--site={profile.name}").ok
        assert Path(f"{machine.php}.ran").exists()
        assert wordpress.events("probe_local") == []


@pytest.mark.parametrize(("tool", "system"), WITH_PHP)
def test_each_tool_gives_its_own_php_and_nothing_is_run(desktop, tool, system):
    machine = desktop(system)
    folder = getattr(machine, tool)()
    [profile] = found()
    assert machine.php.as_posix() in shlex.split(profile.php_command)
    assert profile.group.lower() == tool
    assert dropped(folder).php_command == profile.php_command
    assert not Path(f"{machine.php}.ran").exists()
    if tool != "herd":
        assert (bool(profile.socket), profile.port) == (
            (False, machine.port) if system == "win32" else (True, 3306)
        )


def test_each_site_of_local_has_its_own_socket_from_any_of_its_folders(desktop):
    machine = desktop()
    shop, _ = machine.local("Shop"), machine.local("Shop 2")
    assert [(each.name, Path(each.socket).parts[-3]) for each in found()] == [
        ("Shop", "a0"),
        ("Shop 2", "a1"),
    ]
    for inner in ("", "app", "app/public", "app/public/wp-config.php"):
        profile = dropped(shop / inner)
        assert (profile.socket, profile.path) == (found()[0].socket, found()[0].path)
    assert profile.environment is Environment.DEVELOPMENT
    assert profile_from_folder(str(shop), php_command="php8").profile.php_command == "php8"
    (shop / "logs").mkdir()
    with pytest.raises(NotWordPress):
        dropped(shop / "logs")


@pytest.mark.parametrize("db_host", ["db.example.com", "127.0.0.1:3307", "localhost:3307"])
@pytest.mark.parametrize("system", ["darwin", "win32"])
def test_a_database_elsewhere_stays_there_and_is_not_called_development(desktop, system, db_host):
    profile = dropped(desktop(system).local(db_host=db_host))
    host, _, port = db_host.partition(":")
    assert (profile.host, profile.port, profile.socket) == (host, int(port or 3306), "")
    assert profile.environment is Environment.NONE


def test_a_folder_of_no_tool_is_left_as_it_is(desktop):
    beside = desktop().local("Shop").with_name("Shop copy")
    write(beside / "wp-config.php", STUB_CONFIG % "127.0.0.1")
    profile = dropped(beside)
    assert (profile.php_command, profile.socket, profile.group) == ("php", "", "")


@pytest.mark.parametrize(
    "listing", [".studio/cli.json", "Library/Application Support/Studio/appdata-v1.json"]
)
def test_studio_gives_the_sqlite_file_and_the_address(desktop, listing):
    folder = desktop().studio(listing)
    [profile] = found()
    assert (profile.name, profile.url) == ("Portfolio", "http://localhost:8881")
    assert Path(profile.sqlite_file) == folder / "wp-content/database/.ht.sqlite"
    assert dropped(folder).url == profile.url


def test_a_ddev_project_cannot_name_the_command(desktop):
    folder = desktop().ddev(settings="docroot: public\nname: x; touch y\nphp_version: $(z)\n")
    for place in (folder, folder / "public/wp-config.php"):
        profile = dropped(place)
        assert shlex.split(profile.php_command)[1:] == ["exec", "-i", "ddev-blog-web", "php"]
        assert (profile.host, profile.path) == ("ddev-blog-db", "/var/www/html/public")


def test_ddevs_own_configuration_is_read_with_the_containers_variables(desktop, monkeypatch):
    monkeypatch.setenv("DB_NAME", "of_this_shell")
    folder = desktop().ddev(settings='docroot: "public"\n# web_environment: [DB_USER=sample]\n')
    write(folder / ".ddev/config.local.yaml", "web_environment:\n  - DB_NAME=second\n")
    loader = "if (getenv('IS_DDEV_PROJECT') === 'true') require __DIR__ . '/wp-config-ddev.php';"
    write(folder / "public/wp-config.php", f"<?php {loader}")
    names = ("DB_NAME", "DB_USER", "DB_PASSWORD", "DB_HOST")
    lines = (f"defined('{n}') || define('{n}', getenv('{n}') ?: 'db');" for n in names)
    write(folder / "public/wp-config-ddev.php", f"<?php {' '.join(lines)}")
    [draft] = find_local_sites(Progress()).drafts
    assert (draft.profile.database, draft.profile.user, draft.missing) == ("second", "db", ())
    assert (draft.profile.host, draft.secrets) == ("ddev-blog-db", {Secret.DATABASE: "db"})


@pytest.fixture
def docker(tmp_path, monkeypatch):
    """`docker port` prints the file `port`, and `docker exec` runs the script `web`."""
    script = f"""#!/bin/sh
case "$1 $2 $3" in
"port ddev-blog-db 3306/tcp") cat {tmp_path}/port ;;
"exec -i ddev-blog-web") shift 3; cd {tmp_path}; exec sh web "$@" ;;
*) echo "No such container" >&2; exit 1 ;;
esac
"""
    write(tmp_path / "docker", script).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.delenv("IS_DDEV_PROJECT", raising=False)
    return tmp_path / "port"


@pytest.mark.posix
def test_the_port_of_a_ddev_project_is_asked_for_each_time(docker, monkeypatch):
    for port in (32771, 32790):
        write(docker, f"0.0.0.0:{port}\n[::]:{port}\n")
        assert ddev.published_address("ddev-blog-db", 3306) == ("127.0.0.1", port)
    with pytest.raises(Unreachable, match="ddev start shop"):
        ddev.published_address("ddev-shop-db", 3306)
    assert ddev.published_address("db.example.com", 3306) == ("db.example.com", 3306)
    monkeypatch.setenv("IS_DDEV_PROJECT", "true")
    assert ddev.published_address("ddev-blog-db", 3306) == ("ddev-blog-db", 3306)


def test_a_dropped_ddev_project_connects(desktop, wordpress, docker, cli):
    folder = desktop("linux", wordpress).ddev()
    write(docker, f"127.0.0.1:{wordpress.mariadb.port}\n")
    write(docker.with_name("web"), "touch ran; exit 1")
    wordpress.schedule("probe_local")
    assert cli("site import", folder).ok
    assert "probe_local" in cli("event list --site=blog").ok
    assert "docker exec -i ddev-blog-web php" in cli("site test blog").error
    assert docker.with_name("ran").exists()


@pytest.mark.parametrize(
    "content", ["", "{", "[1]", '{"a": 1, "b": {"path": 2, "services": []}, "sites": [null, {}]}']
)
def test_a_damaged_list_hides_no_other_tool(desktop, content):
    machine = desktop()
    machine.xampp()
    for name in ("Local/sites.json", "Herd/config/valet/config.json", "Studio/appdata-v1.json"):
        write(machine.data / name, content)
    write(machine.home / ".ddev/project_list.yaml", f"gone:\n    approot: /no/such\n{content}")
    assert [profile.name for profile in found()] == ["club"]


def test_a_site_that_cannot_be_read_is_named(desktop):
    machine = desktop()
    machine.xampp()
    write(machine.local() / "app/public/wp-config.php", "<?php define('DB_NAME, 1);")
    result = find_local_sites(Progress())
    assert len(result.drafts) == 1
    assert "My Shop: The PHP has a syntax error" in result.problems[0]


def test_the_command_line_imports_them_once(desktop, cli):
    machine = desktop()
    assert "No WordPress site of Local" in cli("site import --local").err
    machine.local(), machine.local("Second"), machine.ddev(), machine.studio()
    assert cli("site import --local --dry-run").ok
    assert cli("site list --format=count").ok == "0"
    assert "Imported 4 sites" in cli("site import --local").ok
    assert "Imported 0 sites" in cli("site import --local").ok
    assert "Leave out the file" in cli("site import --local sites.csv").error


def test_folders_beside_a_wordpress_are_no_sites(desktop):
    club = desktop().xampp()
    (club / "wp-config.php").rename(club.with_name("wp-config.php"))
    club.with_name("images").mkdir()
    assert [Path(profile.path) for profile in found()] == [club]


def test_bedrock_in_ddev(desktop):
    folder = desktop().ddev(settings="docroot: web\n")
    write(folder / "web/wp-config.php", STUB_CONFIG % "db")
    write(folder / "web/wp/wp-load.php")
    assert [each.path for each in (*found(), dropped(folder))] == ["/var/www/html/web/wp"] * 2


def test_a_document_root_that_is_not_a_whole_path_starts_at_the_tool(desktop):
    club = desktop("win32").xampp()
    club.parent.rename(sites := club.parent.with_name("sites"))
    write(sites.with_name("apache") / "conf/httpd.conf", 'DocumentRoot "sites"')
    assert [Path(profile.path) for profile in found()] == [sites / "club"]
