"""A list of sites from a colleague, which has no passwords."""

from dataclasses import replace

import pytest

from cronloupe_core.base.profile import FixedSecrets, Secret
from cronloupe_core.fleet.importing.folder import configured_secret, profile_from_folder
from cronloupe_core.store.profiles import export_profiles
from tests.lab.sshd import Sshd, isolate_ssh


@pytest.fixture
def sshd(closing, monkeypatch, tmp_path):
    return closing(Sshd()).trust(isolate_ssh(monkeypatch, tmp_path))


def test_the_password_is_read_over_the_same_ssh_login(wordpress, sshd, cli, tmp_path):
    profile = replace(profile_from_folder(str(wordpress.path), sshd.ssh()).profile, name="shop")
    (tmp_path / "sites.json").write_text(export_profiles([profile]))
    cli("site", "import", tmp_path / "sites.json")
    before = sshd.logins
    assert "wp_version_check" in cli("event", "list", "--site=shop").out
    assert sshd.logins == before + 1


def test_it_goes_to_no_other_server_than_the_file_names(wordpress, sshd):
    profile = profile_from_folder(str(wordpress.path), sshd.ssh()).profile
    assert configured_secret(profile, Secret.DATABASE, FixedSecrets()) == wordpress.password
    for change in ({"host": "elsewhere.test"}, {"port": 1}, {"socket": "/tmp/x"}, {"user": "x"}):
        assert not configured_secret(replace(profile, **change), Secret.DATABASE, FixedSecrets())
