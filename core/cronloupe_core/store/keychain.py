"""All passwords in one item of the macOS Keychain, which asks once for each item and program."""

import contextlib
import ctypes
import functools
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock
from keyring.backend import KeyringBackend
from keyring.errors import KeyringError

from cronloupe_core.store.files import replace_file

ITEM = ("Cronloupe", "passwords")
FORMAT = 1
# The process that holds the lock may be waiting for an answer to the Keychain's dialog.
LOCK_SECONDS = 30

Entry = tuple[str, str]  # A service and an account: the item that 0.1.0 kept a password in.


class UnreadableItem(KeyringError):
    """Edited by hand, or from a later version. It is never written over."""


class Keychain:
    """Every read of the item may raise a dialog, so it is read again only after a change.

    A writer announces its change in a file of `folder`, under the lock and before making it.
    """

    def __init__(self, backend: KeyringBackend, folder: Path) -> None:
        self._backend = backend
        self._lock = FileLock(folder / "keychain.lock", timeout=LOCK_SECONDS)
        self._revision_file = folder / "keychain.revision"
        self._revision: bytes | None = None
        self._passwords: dict[str, str] = {}

    def get_password(self, service: str, account: str) -> str | None:
        if self._is_current() and service in self._passwords:
            return self._passwords[service]
        with self._locked():
            if service in self._passwords:
                return self._passwords[service]
            # Looking for an item that does not exist raises no dialog.
            password = self._backend.get_password(service, account)
            if password is not None:
                with contextlib.suppress(KeyringError, OSError):  # The old item still serves.
                    self._write(self._passwords | {service: password})
                    if self._read().get(service) == password:
                        self._remove_old((service, account))
                    else:
                        self._revision = None
            return password

    def save(self, changes: Mapping[Entry, str | None]) -> None:
        """None deletes a password."""
        with self._locked():
            passwords = dict(self._passwords)
            for entry, password in changes.items():
                if password is None:
                    self._remove_old(entry)  # First, or it would come back in this one's place.
                    passwords.pop(entry[0], None)
                else:
                    passwords[entry[0]] = password
            if passwords != self._passwords:
                self._write(passwords)
            for entry in (entry for entry, password in changes.items() if password is not None):
                with contextlib.suppress(KeyringError):
                    self._remove_old(entry)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        self._revision_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._lock:
            if not self._is_current():
                self._passwords = self._read()
                self._revision = self._revision_on_disk() or self._announce()
            yield

    def _is_current(self) -> bool:
        return self._revision == self._revision_on_disk()

    def _revision_on_disk(self) -> bytes:
        with contextlib.suppress(FileNotFoundError):
            return self._revision_file.read_bytes()
        return b""

    def _announce(self) -> bytes:
        revision = os.urandom(8).hex().encode()
        replace_file(self._revision_file, revision)
        return revision

    def _read(self) -> dict[str, str]:
        if (text := self._backend.get_password(*ITEM)) is None:
            return {}
        with contextlib.suppress(ValueError):
            match json.loads(text):
                case {"version": version, "passwords": dict(passwords)} if version == FORMAT:
                    return passwords
        raise UnreadableItem

    def _write(self, passwords: dict[str, str]) -> None:
        revision = self._announce()
        _put(*ITEM, json.dumps({"version": FORMAT, "passwords": passwords}))
        self._passwords, self._revision = passwords, revision

    def _remove_old(self, entry: Entry) -> None:
        """Without reading it, which would raise its dialog."""
        with _security() as api, contextlib.suppress(api.NotFound):
            api.delete_generic_password(None, *entry)


@functools.cache
def keychain(backend: KeyringBackend) -> Keychain:
    import platformdirs

    # Not in CRONLOUPE_HOME: whatever that is, the user's processes share the one item.
    return Keychain(backend, platformdirs.user_cache_path("Cronloupe"))


def _put(service: str, account: str, text: str) -> None:
    """In place. keyring's own way deletes the item first, and a crash then would lose it all."""
    with _security() as api:
        pointer, data = ctypes.c_void_p, text.encode()
        make_data = ctypes.CFUNCTYPE(pointer, pointer, ctypes.c_char_p, ctypes.c_long)
        change = ctypes.CFUNCTYPE(ctypes.c_int32, pointer, pointer)
        value = pointer(make_data(("CFDataCreate", api._found))(None, data, len(data)))
        item = {
            "kSecClass": api.k_("kSecClassGenericPassword"),
            "kSecAttrService": service,
            "kSecAttrAccount": account,
        }
        update = change(("SecItemUpdate", api._sec))
        status = update(api.create_query(**item), api.create_query(kSecValueData=value))
        if status == api.error.item_not_found:
            status = api.SecItemAdd(api.create_query(**item, kSecValueData=value), None)
        api.Error.raise_for_status(status)


@contextlib.contextmanager
def _security() -> Iterator[Any]:
    from keyring.backends.macOS import api

    try:
        yield api
    except api.Error as error:
        raise KeyringError(*error.args) from error
