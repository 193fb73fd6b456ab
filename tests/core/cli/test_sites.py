"""Choosing, saving and failing to reach sites."""

import io
import socket

import pytest


def test_saved_sites(make_wordpress, cli, cronloupe_home, monkeypatch):
    one, two = make_wordpress(), make_wordpress(prefix="two_")
    assert cli(f"site add One --path={one.path} --environment=production").ok
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{two.password}\n"))
    assert cli(f"site add Two --db={two.db_url} --password-stdin --read-only").ok
    assert "already named" in cli(f"site add two --db={two.db_url}").error
    assert cli("site list --environment=production --field=name").ok == "One\n"
    assert "Write rights" in cli("site test one").ok
    stored = b"".join(file.read_bytes() for file in cronloupe_home.iterdir())
    assert one.password.encode() not in stored
    assert two.password.encode() not in stored

    assert cli("@one event schedule probe_ok +1day").ok
    assert "read-only" in cli("--site=Two event schedule probe_ok +1day").error
    done = cli("--all-sites event schedule probe_odd +1day")
    assert (done.code, done.err.splitlines()[-1]) == (1, "Error: 1 site of 2 failed.")
    assert [event.hook for event in one.events() if "probe" in event.hook] == [
        "probe_ok",
        "probe_odd",
    ]
    assert not two.events("probe_odd")
    assert cli("--all-sites event list --hook=wp_version_check --field=site").ok == "One\nTwo\n"

    two.sql("DROP TABLE two_options")
    done = cli("--all-sites event list --hook=probe_ok --fields=site,hook")
    assert (done.code, done.out) == (1, "site\thook\nOne\tprobe_ok\n")
    assert done.err.startswith("Error: Two: ")
    assert cli("site test Two").code == 1


def test_export_remove_and_import(wordpress, cli, tmp_path, memory_keyring):
    assert cli("site import", wordpress.path / "wp-config.php").ok.endswith("Imported 1 site.\n")
    (name,) = cli("site list --field=name").ok.splitlines()
    exported = cli("site export").ok
    assert wordpress.password not in exported
    (tmp_path / "sites.json").write_text(exported, "utf-8")
    assert "Already saved" in cli("site import", tmp_path / "sites.json").ok
    assert cli("event list", f"--site={name}").ok

    assert cli("site remove", name).ok
    assert (cli("site list --format=count").ok, memory_keyring.passwords) == ("0", {})
    assert "without password" in cli("site import", tmp_path / "sites.json").ok
    assert cli("site export").ok == exported


def test_a_wrong_password(wordpress, wp, monkeypatch):
    monkeypatch.setenv("CRONLOUPE_DB_PASSWORD", "not-this-one")
    message = wp("event list").error
    assert "password" in message
    assert "not-this-one" not in message


def test_a_user_without_write_rights(wordpress, wp):
    wordpress.sql(f"REVOKE INSERT, UPDATE, DELETE ON {wordpress.database}.* FROM {wordpress.user}")
    assert wp("event list").ok
    assert "right" in wp("event schedule probe_ok").error
    assert not wordpress.events("probe_ok")


@pytest.mark.parametrize(("listens", "cause"), [(False, "refused"), (True, "answer")])
def test_a_server_that_is_absent_or_silent(cli, closing, monkeypatch, listens, cause):
    server = closing(socket.socket())
    server.bind(("127.0.0.1", 0))
    if listens:
        server.listen()
    place = f"127.0.0.1:{server.getsockname()[1]}"
    message = cli(f"event list --db=mysql://user@{place}/site").error
    assert place in message
    assert cause in message


def test_no_site_at_all(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "--site, --db or --demo" in cli("event list").error
    assert "No saved site is named 'shop'" in cli("event list --site=shop").error
    assert "either" in cli("event list --site=shop --db=sqlite:///x").error


def test_wp_cli_yml_chooses_the_site(make_wordpress, cli, tmp_path, monkeypatch):
    site = make_wordpress(multisite=True)
    (tmp_path / "wp-cli.yml").write_text(
        f"path: {site.path}\nurl: {site.url}/two\n@main:\n  path: {site.path}\n@both:\n  - @main\n",
        "utf-8",
    )
    monkeypatch.chdir(tmp_path)
    assert cli("event schedule probe_two +1day").ok
    assert cli("@main event schedule probe_one +1day").ok
    seen = [[e.hook for e in site.events(blog=blog) if "probe" in e.hook] for blog in (1, 2)]
    assert seen == [["probe_one"], ["probe_two"]]
