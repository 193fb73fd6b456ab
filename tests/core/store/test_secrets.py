import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import keyring
import keyring.backends.fail
import keyring.backends.null
import keyring.errors
import pytest

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Profile, Secret, Ssh
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.secrets import KeyringUnavailable, SiteSecrets, own_variable, save_secrets
from tests.lab import wait_until
from tests.lab.process import Resource, accepts

SHOP = Profile("Shop")

# A bus that starts no service by itself, so that no unlock dialog can open.
BUS = """<busconfig><type>session</type><listen>unix:path={}</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""
CLIENT = """
import json, secretstorage
from cronloupe_core.store.secrets import *
shop = Profile("Shop", id="1")
def get(secret): return SiteSecrets(shop, lambda *asked: "asked: " + asked[2])(secret)
def login(): return secretstorage.get_default_collection(secretstorage.dbus_init())
"""


class Asker:
    def __init__(self, answer):
        self.answer, self.reasons = answer, []

    def __call__(self, profile, secret, reason):
        self.reasons.append(reason)
        return self.answer


def test_the_order_of_sources(monkeypatch):
    ask = Asker("typed")
    assert SiteSecrets(SHOP)(Secret.DATABASE) is None
    assert SiteSecrets(SHOP, ask)(Secret.DATABASE) == "typed"
    monkeypatch.setenv("CRONLOUPE_DB_PASSWORD", "environment")
    assert SiteSecrets(SHOP, ask)(Secret.DATABASE) == "environment"
    save_secrets(SHOP, {Secret.DATABASE: ""})
    assert SiteSecrets(SHOP, ask)(Secret.DATABASE) == ""
    assert SiteSecrets(SHOP, ask, saved=False)(Secret.DATABASE) == "environment"
    assert SiteSecrets(SHOP, ask, {Secret.DATABASE: "known"})(Secret.DATABASE) == "known"
    assert ask.reasons == ["No database password is saved."]


def test_a_variable_for_one_site_reaches_no_other(monkeypatch):
    names = ("Café Shop", "a-b", "A.B", "東京", "Over SSH")
    login = {"host": "db", "database": "wp", "user": "wp"}
    saved = [ProfileStore().save(Profile(name, **login)) for name in names]
    variables = [own_variable(each, Secret.DATABASE, saved) for each in saved]
    assert variables[0] == "CRONLOUPE_CAFE_SHOP_DB_PASSWORD"
    assert all(re.fullmatch(r"CRONLOUPE(_[A-Z0-9]+)+_DB_PASSWORD", each) for each in variables)
    for name, variable in zip(names[:4], variables, strict=False):
        monkeypatch.setenv(variable, f"of {name}")
    monkeypatch.setenv("CRONLOUPE_DB_PASSWORD", "shared")
    saved[-1] = replace(saved[-1], ssh=Ssh("host"))
    found = [
        SiteSecrets(each, from_site=lambda *_: "its config")(Secret.DATABASE) for each in saved
    ]
    assert found == [*(f"of {name}" for name in names[:4]), "its config"]
    assert SiteSecrets(saved[-1])(Secret.DATABASE) == "shared"
    assert SiteSecrets(saved[0])(Secret.WORDPRESS) is None


def test_a_rejected_password_is_looked_up_again_before_asking():
    ask = Asker("typed")
    secrets = SiteSecrets(SHOP, ask)
    for saved in ("old", "new"):
        save_secrets(SHOP, {Secret.REDIS: saved})
        assert secrets(Secret.REDIS) == saved
        secrets.forget(Secret.REDIS)
    assert [secrets(Secret.REDIS), secrets(Secret.REDIS)] == ["typed", "typed"]
    assert ask.reasons == ["The Redis password was not accepted."]


@pytest.mark.parametrize("backend", [keyring.backends.fail, keyring.backends.null])
def test_without_a_keyring_nothing_is_stored(backend, cronloupe_home):
    keyring.set_keyring(backend.Keyring())
    with pytest.raises(KeyringUnavailable, match="no system keyring"):
        save_secrets(SHOP, {Secret.DATABASE: "hunter2"})
    assert SiteSecrets(SHOP, Asker("typed"))(Secret.DATABASE) == "typed"
    assert list(cronloupe_home.iterdir()) == []


def test_a_fleet_brings_up_the_unlock_dialog_once(memory_keyring):
    dialogs = []

    def dismissed(*entry):
        dialogs.append(entry)
        raise keyring.errors.KeyringLocked

    memory_keyring.get_password = dismissed
    ask = Asker(None)
    for _ in range(3):
        SiteSecrets(Profile("site"), ask)(Secret.DATABASE)
    assert (len(dialogs), ask.reasons) == (1, ["The system keyring is locked."] * 3)


def test_a_secret_too_long_for_windows_is_refused(memory_keyring):
    with pytest.raises(InvalidInput, match="1,280 characters"):
        save_secrets(SHOP, {Secret.HTTP: "fine", Secret.DATABASE: "x" * 1281})
    assert memory_keyring.passwords == {}


@pytest.mark.skipif(not shutil.which("gnome-keyring-daemon"), reason="no GNOME Keyring")
def test_a_real_keyring_service(closing):
    desktop = closing(Resource())
    bus, config = desktop.folder / "bus", desktop.folder / "bus.conf"
    config.write_text(BUS.format(bus))
    env = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"), str(desktop.folder))
    env |= {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={bus}", "GNOME_KEYRING_CONTROL": ""}
    env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.SecretService.Keyring"

    def client(expression):
        command = [sys.executable, "-c", f"{CLIENT}print(json.dumps({expression}))"]
        done = subprocess.run(command, env=os.environ | env, capture_output=True, timeout=100)
        return json.loads(done.stdout or "null")

    desktop.spawn(["dbus-daemon", "--nofork", f"--config-file={config}"], lambda: accepts(bus), env)
    assert client("get(Secret.DATABASE)") == "asked: The configured keyring cannot be loaded."

    daemon = "printf lab | gnome-keyring-daemon --foreground --unlock --components=secrets"
    desktop.spawn(["sh", "-c", daemon], lambda: any(desktop.folder.glob("keyrings/login*")), env)
    wait_until(lambda: client("not login().is_locked()"))
    client(
        "save_secrets(shop, {Secret.DATABASE: 'pä€ss-hunter2', Secret.HTTP: '', Secret.REDIS: 'r'})"
    )
    client("save_secrets(shop, {Secret.REDIS: None})")
    assert client("[get(Secret.DATABASE), get(Secret.HTTP), get(Secret.REDIS)]") == [
        "pä€ss-hunter2",
        "",
        "asked: No Redis password is saved.",
    ]
    client("login().lock()")
    assert client("get(Secret.DATABASE)") == "asked: The system keyring is locked."
