"""Saved sites: one readable TOML file that several running copies can share."""

import contextlib
import hashlib
import json
import time
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar

from cronloupe_core.base.errors import InvalidInput, StoreFailure
from cronloupe_core.base.profile import Profile, Ssh, Tls
from cronloupe_core.base.text import printable
from cronloupe_core.store.files import replace_file
from cronloupe_core.store.home import folder
from cronloupe_core.store.secrets import copy_secrets, delete_secrets
from cronloupe_core.store.validation import InvalidField, validated

VERSION = 1
LOCK_SECONDS = 20

_HEADER = "# Cronloupe's saved sites. Passwords are not here: they are in the system keyring.\n"
_Part = TypeVar("_Part", Profile, Ssh, Tls)
_BLANK: dict[type, Any] = {Profile: Profile("", id=""), Ssh: Ssh(""), Tls: Tls()}


class DamagedProfiles(StoreFailure):
    """The file is left as it is. `ProfileStore.set_aside` starts afresh."""

    title = "The saved sites cannot be read"


class ProfileStore:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path or folder("config") / "sites.toml"
        self._seen: dict[str, Profile] = {}

    def load(self) -> list[Profile]:
        profiles = self._read()
        self._seen = {profile.id: profile for profile in profiles}
        return profiles

    def find(self, name: str) -> Profile:
        """The site of that name, in any letter case."""
        profiles = self.load()
        for profile in profiles:
            if profile.name.casefold() == name.strip().casefold():
                return profile
        import difflib

        close = difflib.get_close_matches(name, [profile.name for profile in profiles], 1)
        hint = f"Did you mean '{close[0]}'?" if close else "See `cronloupe-cli site list`."
        raise InvalidInput(f"No saved site is named '{printable(name)}'. {hint}")

    def save(self, profile: Profile, original: Profile | None = None) -> Profile:
        """Add a site, or store the fields that differ from `original` and keep the others.

        `original` is what the user started from; by default, what this store last handed out.
        """
        profile = validated(profile)
        with self._editing() as sites:
            base = original or self._seen.get(profile.id)
            if base and profile.id in sites:
                edited = {k: v for k, v in vars(profile).items() if v != getattr(base, k)}
                profile = validated(replace(sites[profile.id], **edited))
            _put(sites, profile)
        self._seen[profile.id] = profile
        return profile

    def save_all(self, profiles: Iterable[Profile]) -> list[Profile]:
        """Add many sites, all or none. A name that is taken gets a number."""
        checked = [validated(profile) for profile in profiles]
        with self._editing() as sites:
            taken = {site.name.casefold() for site in sites.values()}
            taken -= {sites[p.id].name.casefold() for p in checked if p.id in sites}
            numbers: dict[str, int] = {}
            for profile in checked:
                name = profile.name
                while name.casefold() in taken:
                    numbers[profile.name] = numbers.get(profile.name, 1) + 1
                    name = f"{profile.name} {numbers[profile.name]}"
                taken.add(name.casefold())
                sites[profile.id] = replace(profile, name=name)
        self._seen.update({profile.id: sites[profile.id] for profile in checked})
        return [sites[profile.id] for profile in checked]

    def update(self, profile_id: str, **changes: Any) -> Profile:
        """Change some fields of a saved site."""
        with self._editing() as sites:
            if profile_id not in sites:
                raise InvalidInput("This site is not saved, or has been removed. Add it again.")
            profile = validated(replace(sites[profile_id], **changes))
            _put(sites, profile)
        self._seen[profile.id] = profile
        return profile

    def remove(self, profile: Profile) -> bool:
        """Forget a site. False: the keyring is out of reach, so its passwords are still there."""
        with self._editing() as sites:
            sites.pop(profile.id, None)
        return delete_secrets(profile)

    def duplicate(self, profile: Profile) -> Profile:
        """Save a copy under a free name, with the passwords if the keyring gives them."""
        copy = replace(profile, id=Profile("").id, name=f"{profile.name} copy")
        (copy,) = self.save_all([copy])
        copy_secrets(profile, copy)
        return copy

    def set_aside(self) -> Path:
        """Rename a damaged file, so that a new one can be started. Returns its new path."""
        kept = self.path.with_name(f"{self.path.stem}.damaged-{time.time_ns()}.toml")
        with self._locked():
            self.path.rename(kept)
        return kept

    def _read(self) -> list[Profile]:
        try:
            return _parse(self.path.read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            return []
        except OSError as error:
            raise StoreFailure(f"Cannot read {self.path}: {error.strerror}.") from error
        except (ValueError, RecursionError, InvalidInput) as error:
            raise DamagedProfiles(
                f"{self.path} cannot be read: {printable(str(error)).rstrip('.')}. The file was "
                "left as it is. Correct it, or rename it to start afresh."
            ) from None

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        import filelock

        try:
            with filelock.FileLock(f"{self.path}.lock", timeout=LOCK_SECONDS):
                yield
        except filelock.Timeout as error:
            raise StoreFailure(
                f"Another copy of Cronloupe keeps {self.path} locked. Close it and try again."
            ) from error
        except OSError as error:
            raise StoreFailure(
                f"Cannot write {self.path}: {error.strerror}. The saved sites are as they were."
            ) from error

    @contextlib.contextmanager
    def _editing(self) -> Iterator[dict[str, Profile]]:
        import tomli_w

        with self._locked():
            sites = {profile.id: profile for profile in self._read()}
            yield sites
            tables = [_table(profile) for profile in sites.values()]
            # Rendered one by one, since short tables in a list would be squeezed onto one line.
            text = f"{_HEADER}version = {VERSION}\n" + "".join(
                "\n[[site]]" + tomli_w.dumps({"site": table}).removeprefix("[site]")
                for table in tables
            )
            replace_file(self.path.resolve(), text.encode())


def export_profiles(profiles: Sequence[Profile]) -> str:
    """JSON that any copy of Cronloupe can import. It holds no secrets."""
    sites = [_table(_portable(profile)) for profile in profiles]
    return json.dumps({"version": VERSION, "sites": sites}, indent=2, ensure_ascii=False) + "\n"


def _portable(profile: Profile) -> Profile:
    ssh = profile.ssh
    if ssh and (key := Path(ssh.key_file)).is_relative_to(Path.home()):
        ssh = replace(ssh, key_file=f"~/{key.relative_to(Path.home()).as_posix()}")
    return replace(profile, id="", ssh=ssh)


def _put(sites: dict[str, Profile], profile: Profile) -> None:
    name = profile.name.casefold()
    if any(site.name.casefold() == name and site.id != profile.id for site in sites.values()):
        raise InvalidField("name", f"A site is already named '{profile.name}'. Choose another.")
    sites[profile.id] = profile


def _table(part: Profile | Ssh | Tls) -> dict[str, Any]:
    """The fields that differ from their defaults."""
    table: dict[str, Any] = {}
    for field in fields(part):
        value = getattr(part, field.name)
        if value != getattr(_BLANK[type(part)], field.name):
            table[field.name] = _table(value) if isinstance(value, Ssh | Tls) else value
    return table


def _parse(text: str) -> list[Profile]:
    document = tomllib.loads(text)
    version, tables = document.pop("version", VERSION), document.pop("site", [])
    if version != VERSION:
        raise ValueError(f"it has version {version}, which needs a newer Cronloupe")
    if document or not isinstance(tables, list):
        raise ValueError("it holds something other than a version and [[site]] tables")
    profiles: dict[str, Profile] = {}
    for number, table in enumerate(tables, 1):
        try:
            profile = validated(_from_table(Profile, table))
        except (ValueError, InvalidInput) as error:
            raise ValueError(f"site number {number}: {error}") from None
        if not profile.id:
            profile = replace(profile, id=hashlib.sha256(profile.name.encode()).hexdigest()[:16])
        if profiles.setdefault(profile.id, profile) is not profile:
            raise ValueError(f"site number {number} has the id of an earlier one")
    return list(profiles.values())


def _from_table(kind: type[_Part], table: object) -> _Part:
    if not isinstance(table, Mapping):
        raise ValueError(f"{kind.__name__.lower()} must be a table")
    blank: _Part = _BLANK[kind]
    values: dict[str, Any] = {}
    for name, value in table.items():
        if name not in vars(blank):
            raise ValueError(f"there is no setting named {name}")
        default = getattr(blank, name)
        if name == "ssh":
            value = _from_table(Ssh, value)
        elif name == "tls":
            value = _from_table(Tls, value)
        elif isinstance(default, StrEnum):
            value = type(default)(value)
        elif type(value) is not type(default):
            wanted = {str: "text in quotes", int: "a number", bool: "true or false"}[type(default)]
            raise ValueError(f"{name} must be {wanted}")
        values[name] = value
    return replace(blank, **values)
