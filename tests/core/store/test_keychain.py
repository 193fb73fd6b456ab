"""keyring's own macOS backend and our calls, in separate processes, on a stand-in library."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cronloupe_core.base.profile import Profile, Secret
from cronloupe_core.store.secrets import save_secrets

CLIENT = """
import ctypes.util, json, os, sys
ctypes.util.find_library = lambda name: os.environ["STAND_IN_LIBRARY"]
import keyring.backends.macOS
from cronloupe_core.store.secrets import *
backend = keyring.backends.macOS.Keyring()
keyring.set_keyring(backend)
def get(site): return load_secret(Profile("", id=str(site)), Secret.DATABASE)
def put(site, value): save_secrets(Profile("", id=str(site)), {Secret.DATABASE: value})
def put_as_released(site, value):
    backend.set_password(f"Cronloupe/{site}/database", "database", value)
for line in sys.stdin:
    try:
        print(json.dumps(eval(line)), flush=True)
    except KeyringUnavailable as error:
        print(json.dumps(error.reason), flush=True)
"""
ONE_ITEM = "item Cronloupe passwords"


class Program:
    def __init__(self, environment):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "ascii"}
        self.process = subprocess.Popen([sys.executable, "-c", CLIENT], env=environment, **pipes)

    def send(self, expression):
        print(expression, file=self.process.stdin, flush=True)

    def answer(self):
        return json.loads(self.process.stdout.readline() or '"ended"')

    def __call__(self, expression):
        self.send(expression)
        return self.answer()

    def close(self):
        self.process.communicate()


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("the stand-in is built on Linux, with a C compiler")
    built, source = tmp_path_factory.mktemp("mac") / "lib.so", Path(__file__).parent / "security.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", built, source], check=True)
    return built


@pytest.fixture
def start(library, tmp_path, closing):
    own = {"STAND_IN_LIBRARY": library, "STAND_IN_KEYCHAIN": tmp_path, "XDG_CACHE_HOME": tmp_path}
    return lambda **more: closing(Program(os.environ | own | more))


def items(folder):
    return sorted(file.name for file in folder.glob("item *"))


def dialogs(folder):
    (file := folder / "dialogs").touch()
    asked = len(file.read_bytes().splitlines())
    file.unlink()
    return asked


def test_two_hundred_sites_raise_one_dialog(start, tmp_path):
    start()("[put(n, f'hunter2 \\u20ac\\0{n}') for n in range(200)]")
    assert (items(tmp_path), dialogs(tmp_path)) == ([ONE_ITEM], 0)
    expected = [f"hunter2 €\0{n}" for n in range(200)]
    assert start()("[get(n) for n in range(202)]") == [*expected, None, None]
    assert dialogs(tmp_path) == 1
    assert not any(b"hunter2" in file.read_bytes() for file in (tmp_path / "Cronloupe").iterdir())


def test_a_denied_dialog_is_not_raised_again_and_loses_nothing(start, tmp_path):
    start()("put(1, 'one')")
    (tmp_path / "refuse-read").touch()
    denied = start()
    assert {denied(f"get({n})") for n in range(5)} == {"The system keyring is locked."}
    assert dialogs(tmp_path) == 1
    assert denied("put(2, 'two')") == "The system keyring is locked."
    (tmp_path / "refuse-read").unlink()
    assert start()("[get(1), get(2)]") == ["one", None]


def test_old_items_move_in_when_they_are_used(start, tmp_path):
    program = start()
    program("[put_as_released(n, value) for n, value in enumerate(['zero', '', 'two', 'three'])]")
    assert program("[put(2, 'new'), put(3, None)]") == [None, None]
    assert dialogs(tmp_path) == 0
    assert program("[get(n) for n in range(4)]") == ["zero", "", "new", None]
    assert items(tmp_path) == [ONE_ITEM]
    assert start()("[get(n) for n in range(4)]") == ["zero", "", "new", None]


@pytest.mark.parametrize("trouble", ["refuse-write", "refuse-delete", "crash"])
def test_a_move_that_goes_wrong_loses_no_password(start, tmp_path, trouble):
    program = start()
    program("[put(1, 'one'), put_as_released(2, 'two')]")
    (tmp_path / trouble).touch()
    assert program("get(2)") == ("ended" if trouble == "crash" else "two")
    (tmp_path / trouble).unlink()
    assert start()("[get(1), get(2)]") == ["one", "two"]


def test_an_old_item_that_cannot_be_deleted_never_comes_back(start, tmp_path):
    program = start()
    program("put_as_released(1, 'old')")
    (tmp_path / "refuse-delete").touch()
    assert program("[put(1, 'new'), get(1)]") == [None, "new"]
    assert "cannot be used" in program("put(1, None)")
    assert start()("get(1)") == "new"


def test_programs_that_write_and_migrate_at_once_keep_each_others_passwords(start, tmp_path):
    programs = [start(CRONLOUPE_HOME=str(tmp_path / name)) for name in "abc"]
    programs[0]("[put_as_released(n, f'old{n}') for n in range(30)]")
    assert [program("get('a0')") for program in programs] == [None] * 3
    for name, program in zip("abc", programs, strict=True):
        program.send(f"[put(f'{name}{{n}}', str(n)) or get(n) for n in range(30)]")
    assert [program.answer() for program in programs] == [[f"old{n}" for n in range(30)]] * 3
    for program in (*programs, start()):
        found = program("[get(f'{name}{n}') for name in 'abc' for n in range(30)]")
        assert found == list(map(str, range(30))) * 3
    assert items(tmp_path) == [ONE_ITEM]
    programs[0]("put('a0', None)")
    shutil.rmtree(tmp_path / "Cronloupe")  # macOS may empty the folder of caches.
    assert programs[1]("get('a0')") is None


@pytest.mark.parametrize("content", ["typed by hand", "[]", '{"version": 2, "passwords": {}}'])
def test_an_item_that_cannot_be_read_is_left_alone(start, tmp_path, content):
    (tmp_path / ONE_ITEM).write_text(content, "utf-8")
    assert "UnreadableItem" in start()("put(1, 'one')")
    assert (tmp_path / ONE_ITEM).read_text("utf-8") == content


def test_the_doctor_reads_the_item_itself(start, tmp_path):
    doctor = "__import__('importlib').import_module('cronloupe_core.doctor.local').keyring()"
    assert start()(doctor).startswith("Saved, read and deleted")
    assert dialogs(tmp_path) == 1


def test_other_systems_keep_one_entry_for_each_password(memory_keyring):
    save_secrets(Profile("", id="1"), {Secret.DATABASE: "x" * 1280, Secret.HTTP: "y" * 1280})
    assert memory_keyring.passwords == {
        ("Cronloupe/1/database", "database"): "x" * 1280,
        ("Cronloupe/1/http", "http"): "y" * 1280,
    }
