import os
import subprocess
import sys
from dataclasses import replace

import pytest

from cronloupe_core.base.errors import InvalidInput, StoreFailure
from cronloupe_core.base.profile import Environment, Profile, Secret, Ssh, Tls, TlsMode
from cronloupe_core.fleet.importing.sources import import_text
from cronloupe_core.store.profiles import DamagedProfiles, ProfileStore, export_profiles
from cronloupe_core.store.secrets import load_secret, save_secrets
from cronloupe_core.store.validation import InvalidField, validated
from tests.lab.sshd import isolate_ssh

FULL = Profile(
    name='Café "Zürich" [[site]]',
    host="::1",
    port=3307,
    socket="/run/my.sock",
    database="shop",
    user="web",
    prefix="s_",
    charset="latin1",
    is_wordpress_user=True,
    tls=Tls(TlsMode.PINNED, "C:\\ca.pem", "cert.pem", "key.pem", ":".join(["AB"] * 32)),
    ssh=Ssh("example.com", 2222, "deploy", "~/.ssh/shop", "a@gate:22,b"),
    url="https://example.com/shop",
    http_user="preview",
    path="/var/www/shop",
    php_command="sudo -u www-data php",
    object_cache="redis://127.0.0.1:6379/2?prefix=a%3A",
    group="Clients",
    colour="#aa0000",
    environment=Environment.PRODUCTION,
    read_only=True,
)


def site(name, **fields):
    return Profile(name, **{"database": "db", "user": "web", **fields})


def test_every_field_survives_in_a_private_file():
    store = ProfileStore()
    saved = [store.save(FULL), store.save(site("plain"))]
    assert ProfileStore().load() == saved
    assert saved[0] == FULL
    assert os.name == "nt" or store.path.stat().st_mode & 0o077 == 0


def test_an_export_imports_as_new_sites_without_secrets(monkeypatch, tmp_path):
    (isolate_ssh(monkeypatch, tmp_path) / "shop").touch()
    save_secrets(FULL, {Secret.DATABASE: "hunter2"})
    text = export_profiles([FULL])
    (draft,) = import_text(text).with_consent().drafts
    assert "hunter2" not in text
    assert draft.profile.id != FULL.id
    assert (replace(draft.profile, id=FULL.id), draft.missing) == (FULL, ())


def test_a_colleague_uses_their_own_ssh_key(monkeypatch, tmp_path):
    key = isolate_ssh(monkeypatch, tmp_path / "exporter") / "shop"
    key.touch()
    text = export_profiles([replace(FULL, ssh=replace(FULL.ssh, key_file=str(key)))])
    assert "exporter" not in text
    isolate_ssh(monkeypatch, tmp_path / "colleague")
    (draft,) = import_text(text).with_consent().drafts
    assert draft.profile.ssh == replace(FULL.ssh, key_file="")
    assert "your own keys" in draft.notes[0]


def test_names():
    store = ProfileStore()
    shop = store.save(site(" Shop "))
    assert store.find("shop") == shop
    with pytest.raises(InvalidInput, match="Did you mean 'Shop'"):
        store.find("Shops")
    with pytest.raises(InvalidField, match="already named"):
        store.save(site("SHOP"))
    assert [p.name for p in store.save_all([site("Shop"), site("Shop")])] == ["Shop 2", "Shop 3"]


def test_a_duplicate_has_its_own_passwords():
    store = ProfileStore()
    shop = store.save(site("Shop"))
    save_secrets(shop, {Secret.DATABASE: "hunter2"})
    copy = store.duplicate(shop)
    assert store.remove(shop)
    assert [profile.name for profile in store.load()] == ["Shop copy"]
    assert [load_secret(p, Secret.DATABASE) for p in (shop, copy)] == [None, "hunter2"]


def test_two_copies_edit_one_site():
    first, second = ProfileStore(), ProfileStore()
    shop = first.save(site("Shop"))
    second.save(replace(second.find("Shop"), read_only=True))
    first.save(replace(shop, group="A"))
    second.update(shop.id, port=1)
    first.load()
    first.save(replace(shop, colour="red"), original=shop)
    assert first.load() == [replace(shop, read_only=True, group="A", port=1, colour="red")]


def test_processes_that_save_at_once_lose_nothing():
    script = (
        "import sys; from cronloupe_core.store.profiles import Profile, ProfileStore\n"
        "for n in range(15): ProfileStore().save(Profile(sys.argv[1] + str(n), sqlite_file='f'))"
    )
    children = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "abc"]
    assert [child.wait() for child in children] == [0, 0, 0]
    assert len(ProfileStore().load()) == 45


def test_a_failed_write_leaves_the_file(monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    store = ProfileStore()
    shop = store.save(site("Shop"))
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(StoreFailure, match="No space left"):
        store.save(site("Blog"))
    assert store.load() == [shop]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[[site]]\nname = 'a\n", "Expected"),
        (b"\xff\xfe\x00", "decode"),
        (b"version = 2", "newer Cronloupe"),
        (b"site = 3", "something other"),
        (b"[[site]]\nname = 'a'\nreadonly = true", "no setting named readonly"),
        (b"[[site]]\nname = 'a'\nread_only = 'no'", "true or false"),
        (b"[[site]]\nname = 'a'\nssh = 'host'", "must be a table"),
        (b"[[site]]\nname = 'a'\nenvironment = 'moon'", "moon"),
        (b"[[site]]\nname = 'a'\nsqlite_file = 'f'\n" * 2, "id of an earlier one"),
    ],
)
def test_a_damaged_file_is_reported_and_kept(content, cause):
    store = ProfileStore()
    store.path.write_bytes(content)
    for use in (store.load, lambda: store.save(site("new"))):
        with pytest.raises(DamagedProfiles, match=cause):
            use()
    assert store.set_aside().read_bytes() == content
    assert store.load() == []


def test_a_site_written_by_hand_keeps_its_identity():
    store = ProfileStore()
    store.path.write_bytes(b"\xef\xbb\xbf[[site]]\r\nname = 'a'\r\nsqlite_file = 'f'\r\n")
    assert store.load()[0].id == ProfileStore().load()[0].id != ""


@pytest.mark.parametrize(
    ("field", "changes"),
    [
        ("name", {"name": " "}),
        ("name", {"name": "a\nb"}),
        ("database", {"database": ""}),
        ("host", {"host": "db:3306"}),
        ("port", {"port": 70000}),
        ("prefix", {"prefix": "wp_`"}),
        ("url", {"url": "ftp://example.com"}),
        ("url", {"url": "https://me:hunter2@example.com"}),
        ("object_cache", {"object_cache": "redis://:hunter2@cache"}),
        ("object_cache", {"object_cache": "memcached"}),
        ("tls.fingerprint", {"tls": Tls(TlsMode.PINNED)}),
        ("ssh.host", {"ssh": Ssh("-oProxyCommand=x")}),
        ("ssh.host", {"ssh": Ssh("me:hunter2@host")}),
        ("ssh.user", {"ssh": Ssh("host", user="a;b")}),
        ("ssh.jump", {"ssh": Ssh("host", jump="a;b@gate")}),
        ("sqlite_file", {"ssh": Ssh("host"), "sqlite_file": "f"}),
    ],
)
def test_what_is_refused(field, changes):
    with pytest.raises(InvalidField) as caught:
        validated(replace(site("a"), **changes))
    assert caught.value.field == field
    assert "hunter2" not in str(caught.value)


def test_what_is_tidied():
    profile = validated(site("a", host="[::1]", url="example.com/", ssh=Ssh(" me@box:2222 ")))
    assert (profile.host, profile.url) == ("::1", "https://example.com")
    assert profile.ssh == Ssh("box", 2222, "me")
