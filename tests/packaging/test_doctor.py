import json
import ssl
import sys

import keyring
import keyring.backends.fail
import pytest
import truststore

from cronloupe_core.cli.main import run
from cronloupe_core.doctor import window
from cronloupe_core.doctor.trials import TRIALS


@pytest.fixture
def doctor(capsys):
    def doctor(*arguments):
        code = run(["doctor", "--format=json", *arguments])
        rows = json.loads(capsys.readouterr().out)
        return code, {row["part"]: f"{row['status']}: {row['detail']}" for row in rows}

    return doctor


@pytest.mark.parametrize("part", [part for part in TRIALS if part != "bridge"])
def test_each_part_works(doctor, part, memory_keyring):
    code, rows = doctor(part, "--strict")
    assert rows[part].startswith("ok: ")
    assert code == 0
    assert memory_keyring.passwords == {}


def test_php_runs_the_bridge_script(doctor, php):
    version = php("return PHP_VERSION;")
    assert doctor("bridge") == (0, {"bridge": f"ok: PHP {version} ran the script."})


def test_what_is_optional_fails_only_a_strict_run(doctor, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    keyring.set_keyring(keyring.backends.fail.Keyring())
    code, rows = doctor("keyring", "bridge")
    assert code == 0
    assert [row.partition(":")[0] for row in rows.values()] == ["absent", "absent"]
    assert doctor("keyring", "--strict")[0] == 1


def test_a_missing_library_fails_only_its_own_part(doctor, monkeypatch):
    monkeypatch.setitem(sys.modules, "paramiko", None)
    code, rows = doctor("ssh", "wp-config")
    assert code == 1
    assert rows["ssh"].startswith("failed: ModuleNotFoundError")
    assert rows["wp-config"].startswith("ok")


def test_a_keyring_that_changes_passwords_fails(doctor, memory_keyring, monkeypatch):
    monkeypatch.setattr(memory_keyring, "get_password", lambda *_: "other")
    assert doctor("keyring")[1]["keyring"].startswith("failed: The keyring did not return")
    assert memory_keyring.passwords == {}


def test_trusting_any_certificate_fails(doctor, monkeypatch):
    monkeypatch.setattr(truststore, "SSLContext", ssl._create_unverified_context)
    assert doctor("tls")[1]["tls"] == "failed: A certificate that nobody signed was accepted."


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("raise SystemExit('No platform plugin')", "status 1. No platform plugin"),
        (
            "import os, pathlib; home = pathlib.Path(os.environ['CRONLOUPE_HOME']);"
            "(home / 'window.png').touch(); (home / 'a.log').write_bytes(b'1 ERROR KeyError')",
            "a fault: KeyError",
        ),
    ],
)
def test_an_app_that_dies_or_logs_a_fault_fails(doctor, monkeypatch, script, said):
    monkeypatch.setattr(window, "_app_command", lambda: [sys.executable, "-c", script])
    code, rows = doctor("window")
    assert code == 1
    assert said in rows["window"]


def test_an_unknown_part_is_refused(capsys):
    assert run(["doctor", "keyrng"]) == 1
    assert "keyring" in capsys.readouterr().err
