"""The lock catalogue's files: the one that ships with Cronloupe, and the user's own patterns."""

import functools
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import cronloupe_resources
from cronloupe_core.base.errors import InvalidInput, StoreFailure
from cronloupe_core.base.text import file_content, printable
from cronloupe_core.model.locks.catalogue import VERSION, Catalogue, check_pattern, parse_kinds
from cronloupe_core.model.locks.kind import LockKind
from cronloupe_core.store.home import folder


def load_catalogue() -> Catalogue:
    try:
        return _with_patterns(_read_patterns())
    except StoreFailure as error:
        return Catalogue(_built_in(), problem=str(error))


@functools.cache
def built_in_catalogue() -> Catalogue:
    return Catalogue(_built_in())


def save_patterns(kinds: Sequence[LockKind]) -> None:
    """Replace the user's own patterns."""
    import tomli_w

    from cronloupe_core.store.files import replace_file

    for kind in kinds:
        check_pattern(kind)
    if problem := load_catalogue().problem:
        raise StoreFailure(problem)
    defaults = {field.name: field.default for field in fields(LockKind)}
    entries = [{k: v for k, v in vars(kind).items() if v != defaults[k]} for kind in kinds]
    try:
        replace_file(
            _patterns_file(), tomli_w.dumps({"version": VERSION, "kind": entries}).encode()
        )
    except OSError as error:
        raise StoreFailure(f"Cannot write {_patterns_file()}: {error.strerror}.") from error


def _patterns_file() -> Path:
    return folder("config") / "lock-patterns.toml"


def _read_patterns() -> bytes:
    try:
        return _patterns_file().read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise StoreFailure(f"Cannot read {_patterns_file()}: {error.strerror}.") from error


@functools.lru_cache(maxsize=1)
def _with_patterns(content: bytes) -> Catalogue:
    try:
        own = parse_kinds(file_content(content))
        for kind in own:
            check_pattern(kind)
    except (ValueError, TypeError, InvalidInput) as error:
        raise StoreFailure(
            f"Your lock patterns are not in use. Mend or delete {_patterns_file()}: "
            + printable(str(error))
        ) from error
    return Catalogue(_built_in(), own)


@functools.cache
def _built_in() -> tuple[LockKind, ...]:
    return parse_kinds(
        Path(cronloupe_resources.__file__).with_name("locks.toml").read_text("utf-8")
    )
