"""Passwords: from the system keyring, the environment or the user, and never from a file."""

import contextlib
import functools
import hashlib
import os
import re
import threading
import time
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import InvalidInput, StoreFailure
from cronloupe_core.base.profile import Profile, Secret, Secrets

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

    from cronloupe_core.store.keychain import Keychain
VARIABLES = {
    Secret.DATABASE: "CRONLOUPE_DB_PASSWORD",
    Secret.SSH_PASSWORD: "CRONLOUPE_SSH_PASSWORD",
    Secret.SSH_PASSPHRASE: "CRONLOUPE_SSH_PASSPHRASE",
    Secret.SSH_JUMP_PASSWORD: "CRONLOUPE_SSH_JUMP_PASSWORD",
    Secret.REDIS: "CRONLOUPE_REDIS_PASSWORD",
    Secret.HTTP: "CRONLOUPE_HTTP_PASSWORD",
    Secret.WORDPRESS: "CRONLOUPE_WP_PASSWORD",
}
LABELS = {
    Secret.DATABASE: "database password",
    Secret.SSH_PASSWORD: "SSH password",
    Secret.SSH_PASSPHRASE: "SSH key's passphrase",
    Secret.SSH_JUMP_PASSWORD: "jump host's password",
    Secret.SSH_ANSWER: "answer",
    Secret.REDIS: "Redis password",
    Secret.HTTP: "HTTP password",
    Secret.WORDPRESS: "application password",
}
# Windows holds 2,560 bytes of UTF-16 in one credential, so there each secret gets its own.
MAX_BYTES = 2560
# After a refusal, other sites do not bring up the keyring's unlock dialog again at once.
QUIET_SECONDS = 30

# Gets the site, what is wanted and a sentence on why. Returns None when the user declines.
Prompt = Callable[[Profile, Secret, str], str | None]

_keyring_lock = threading.Lock()
_refusals: "dict[KeyringBackend, tuple[float, str]]" = {}


class KeyringUnavailable(StoreFailure):
    title = "Cannot use the system keyring"

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"{reason} Passwords are never written to a file: Cronloupe asks for them instead, or "
            f"reads a variable such as {VARIABLES[Secret.DATABASE]} or "
            f"{VARIABLES[Secret.WORDPRESS]}."
        )
        self.reason = reason


def environment_secrets(secret: Secret) -> str | None:
    return os.environ.get(VARIABLES[secret]) if secret in VARIABLES else None


def own_variable(profile: Profile, secret: Secret, saved: Iterable[Profile]) -> str:
    """A saved site's own variable, such as CRONLOUPE_MY_SHOP_DB_PASSWORD for "My Shop".

    Where names differ only in what a variable cannot spell, each has a digest of itself added.
    """
    word = _as_variable(profile.name)
    if not word or any(each.id != profile.id and _as_variable(each.name) == word for each in saved):
        word += f"_{hashlib.sha256(ascii(profile.name).encode()).hexdigest()[:6].upper()}"
    return VARIABLES[secret].replace("_", f"_{word.lstrip('_')}_", 1)


@functools.cache
def _as_variable(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name.upper()).encode("ascii", "ignore").decode()
    return "_".join(re.findall("[A-Z0-9]+", plain))


def _own_secret(profile: Profile, secret: Secret) -> str | None:
    start = f"CRONLOUPE_{_as_variable(profile.name)}"
    # The list of sites is read only where a variable may be this site's.
    if secret not in VARIABLES or not any(name.startswith(start) for name in os.environ):
        return None
    from cronloupe_core.store.profiles import ProfileStore

    return os.environ.get(own_variable(profile, secret, ProfileStore().load()))


class SiteSecrets:
    """One site's `Secrets`, from the first source that has each: what is `known`, the keyring, the
    site's own variable, `from_site`, the variable that all sites share, and the user.

    Pass `saved=False` for a site that is not saved, so that the keyring is left alone.
    """

    def __init__(
        self,
        profile: Profile,
        prompt: Prompt | None = None,
        known: Mapping[Secret, str] | None = None,
        *,
        saved: bool = True,
        from_site: Callable[[Secret, Secrets], str | None] = lambda *_: None,
    ) -> None:
        self._from_site = from_site
        self._profile = profile
        self._prompt = prompt
        self._saved = saved
        self._known = dict(known or {})
        self._found: dict[Secret, str] = {}
        self._rejected: dict[Secret, str] = {}
        # One each: finding the database's password may take an SSH login, and so another secret.
        self._locks = {secret: threading.Lock() for secret in Secret}

    def __call__(self, secret: Secret) -> str | None:
        return self._get(secret, self._prompt)

    def without_asking(self, secret: Secret) -> str | None:
        value = self._get(secret, None)
        # A prompt will follow, so the server need not turn the same one down again.
        if self._prompt and value is not None and value == self._rejected.get(secret):
            self.forget(secret)
            return None
        return value

    def answer(self, question: str) -> str | None:
        return self._prompt(self._profile, Secret.SSH_ANSWER, question) if self._prompt else None

    def forget(self, secret: Secret) -> None:
        """A server turned the secret down: look it up afresh, and ask if nothing has changed."""
        with self._locks[secret]:
            if secret in self._found:
                self._rejected[secret] = self._found.pop(secret)

    def _get(self, secret: Secret, prompt: Prompt | None) -> str | None:
        with self._locks[secret]:
            if secret not in self._found and (value := self._look_up(secret, prompt)) is not None:
                self._found[secret] = value
            return self._found.get(secret)

    def _look_up(self, secret: Secret, prompt: Prompt | None) -> str | None:
        reason = f"No {LABELS[secret]} is saved."
        value = self._known.get(secret)
        if value is None and self._saved:
            try:
                value = load_secret(self._profile, secret)
            except KeyringUnavailable as error:
                reason = error.reason
            value = _own_secret(self._profile, secret) if value is None else value
        if value is None:
            value = self._from_site(secret, self)
        if value is None:
            value = environment_secrets(secret)
        if secret in self._rejected:
            reason = f"The {LABELS[secret]} was not accepted."
        if prompt and value in (None, self._rejected.get(secret)):
            answer = prompt(self._profile, secret, reason)
            return value if answer is None else answer
        return value


def prepare_keyring() -> None:
    """Find it in the background, which takes as long as a few round trips. No secret is read."""

    def find() -> None:
        with contextlib.suppress(KeyringUnavailable), _keyring(insist=False):
            pass

    threading.Thread(target=find).start()


def load_secret(profile: Profile, secret: Secret) -> str | None:
    with _keyring(insist=False) as backend:
        return (_keychain(backend) or backend).get_password(*_entry(profile, secret))


def save_secrets(profile: Profile, secrets: Mapping[Secret, str | None]) -> None:
    """Store each one. An empty password is a password; None deletes the entry."""
    for secret, value in secrets.items():
        if value and len(value.encode("utf-16-le", "replace")) > MAX_BYTES:
            raise InvalidInput(
                f"The {LABELS[secret]} is longer than the {MAX_BYTES // 2:,} characters that a "
                f"keyring holds. Leave it out, and set {VARIABLES[secret]} instead."
            )
    if not secrets:
        return
    changes = {_entry(profile, secret): value for secret, value in secrets.items()}
    with _keyring(insist=True) as backend:
        if keychain := _keychain(backend):
            keychain.save(changes)
            return
        for entry, value in changes.items():
            if value is not None:
                backend.set_password(*entry, value)
            elif backend.get_password(*entry) is not None:
                backend.delete_password(*entry)


def delete_secrets(profile: Profile) -> bool:
    try:
        save_secrets(profile, dict.fromkeys(VARIABLES))
    except KeyringUnavailable:
        return False
    return True


def copy_secrets(source: Profile, target: Profile) -> None:
    with contextlib.suppress(KeyringUnavailable):
        save_secrets(target, {secret: load_secret(source, secret) for secret in VARIABLES})


def _entry(profile: Profile, secret: Secret) -> tuple[str, str]:
    return f"Cronloupe/{profile.id}/{secret.value}", secret.value


def _keychain(backend: "KeyringBackend") -> "Keychain | None":
    if type(backend).__module__ != "keyring.backends.macOS":
        return None
    from cronloupe_core.store.keychain import keychain

    return keychain(backend)


@contextlib.contextmanager
def _keyring(insist: bool) -> Iterator["KeyringBackend"]:
    import keyring.errors

    with _keyring_lock:
        backend = _system_backend()
        until, reason = _refusals.pop(backend, (0, ""))
        if insist or time.monotonic() >= until:
            try:
                yield backend
                return
            except keyring.errors.KeyringLocked:
                reason = "The system keyring is locked."
            except TimeoutError:
                reason = "The system keyring is busy. Look for a dialog that awaits your answer."
            except Exception as error:  # Each platform's backend has errors of its own.
                reason = f"The system keyring cannot be used ({type(error).__name__})."
            until = time.monotonic() + QUIET_SECONDS
        _refusals[backend] = until, reason
        raise KeyringUnavailable(reason)


def _system_backend() -> "KeyringBackend":
    import keyring

    try:
        chosen = keyring.get_keyring()
    except Exception as error:
        raise KeyringUnavailable("The configured keyring cannot be loaded.") from error
    # The first two store nothing, and the others store in files.
    unfit = ("keyring.backends.fail", "keyring.backends.null", "keyrings.alt", "keyrings.cryptfile")
    backends: list[KeyringBackend] = getattr(chosen, "backends", [chosen])
    for backend in backends:
        if not type(backend).__module__.startswith(unfit):
            return backend
    raise KeyringUnavailable("This computer has no system keyring.")
