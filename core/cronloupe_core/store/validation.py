"""What a profile must satisfy before it is saved or used."""

import ipaddress
import re
from dataclasses import fields, replace
from typing import Any, TypeVar
from urllib.parse import urlsplit

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import (
    NO_CACHE,
    Profile,
    Ssh,
    Tls,
    TlsMode,
    check_private_address,
    parse_ssh,
)
from cronloupe_core.store.ssh_command import parse_ssh_command

MAX_LENGTH = 1000

_HOST = re.compile(r"\w[\w.%+-]*")
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_Part = TypeVar("_Part", Profile, Ssh, Tls)


class InvalidField(InvalidInput):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field  # As in `Profile`; nested ones as "ssh.host" or "tls.key_file".


def validated(profile: Profile, *, complete: bool = True) -> Profile:
    """The profile with its text tidied. With `complete` off, required fields may be empty."""
    profile = _trimmed(profile, "")
    profile = replace(
        profile,
        host=profile.host.removeprefix("[").removesuffix("]"),
        tls=_tls(profile.tls),
        ssh=profile.ssh and validated_ssh(profile.ssh),
        url=_url(profile.url),
        object_cache=_object_cache(profile.object_cache),
        php_command=profile.php_command or "php",
    )
    if profile.wordpress_user:
        _check_login(profile)
    if complete and (absent := missing_fields(profile)):
        raise InvalidField(absent[0], f"Enter the {_REQUIRED[absent[0]]}.")
    if not re.fullmatch("[A-Za-z0-9_]*", profile.prefix):
        raise InvalidField("prefix", "A table prefix has only letters, digits and underscores.")
    if not re.fullmatch("[A-Za-z0-9_]*", profile.charset):
        raise InvalidField("charset", "Give the charset as MySQL names it, such as utf8mb4.")
    if profile.sqlite_file and profile.ssh:
        raise InvalidField(
            "sqlite_file", "A SQLite file must be on this computer: it cannot be used over SSH."
        )
    if profile.host:
        _check_host("host", profile.host)
    _check_port("port", profile.port)
    return profile


def _check_login(profile: Profile) -> None:
    if ":" in profile.wordpress_user:
        raise InvalidField("wordpress_user", "A WordPress user's name has no colon.")
    if profile.database or profile.sqlite_file or profile.ssh or profile.path:
        raise InvalidField(
            "wordpress_user",
            "A site is reached either by its address and a WordPress user, or by its database and"
            " folder. Leave one of the two out.",
        )
    try:
        check_private_address(profile.url or "https://")
    except InvalidInput as error:
        raise InvalidField("url", str(error)) from None


_REQUIRED = {
    "name": "site's name",
    "host": "database host",
    "database": "database name",
    "user": "database user",
    "url": "site's address",
}


def missing_fields(profile: Profile) -> list[str]:
    needed = ["name"] if profile.sqlite_file else ["name", "host", "database", "user"]
    if profile.wordpress_user:
        needed = ["name", "url"]
    if profile.socket and "host" in needed:
        needed.remove("host")
    return [name for name in needed if not getattr(profile, name)]


def _trimmed(part: _Part, scope: str) -> _Part:
    changes: dict[str, Any] = {}
    for field in fields(part):
        value = getattr(part, field.name)
        if type(value) is str:
            changes[field.name] = value = value.strip()
            label = (scope + field.name).replace(".", " ").replace("_", " ")
            if len(value) > MAX_LENGTH:
                raise InvalidField(
                    scope + field.name, f"The {label} is longer than {MAX_LENGTH:,} characters."
                )
            if _UNSAFE.search(value):
                raise InvalidField(
                    scope + field.name,
                    f"The {label} has a line break or another unprintable character. Remove it.",
                )
    return replace(part, **changes)


def _check_host(field: str, host: str) -> None:
    try:
        ipaddress.ip_address(host)
        # An IPv6 zone may be any text, and a ProxyCommand passes the host to a shell.
        if not re.fullmatch(r"[\w.:%-]+", host):
            raise ValueError
    except ValueError:
        if not _HOST.fullmatch(host):
            raise InvalidField(
                field,
                "Give the host as a name or an IP address, such as db.example.com. "
                "The user, port and socket have fields of their own.",
            ) from None


def _check_user(field: str, user: str) -> None:
    """A ProxyCommand may pass it to a shell."""
    if not re.fullmatch(r"(\w[\w.@+\\-]*)?", user):
        raise InvalidField(field, "An SSH user name has letters, digits and . _ - + @ only.")


def _check_port(field: str, port: int) -> None:
    if not 0 < port < 65536:
        raise InvalidField(field, "A port is a number from 1 to 65535.")


def _tls(tls: Tls) -> Tls:
    tls = _trimmed(tls, "tls.")
    if tls.key_file and not tls.cert_file:
        raise InvalidField("tls.cert_file", "Choose the client certificate that goes with the key.")
    if tls.mode is not TlsMode.PINNED:
        return replace(tls, fingerprint="")
    digits = re.sub(r"^sha256|[:\s]", "", tls.fingerprint.lower())
    if not re.fullmatch("[0-9a-f]{64}", digits):
        raise InvalidField(
            "tls.fingerprint", "Give the certificate's SHA-256 fingerprint: 64 hexadecimal digits."
        )
    return replace(tls, fingerprint=bytes.fromhex(digits).hex(":").upper())


def validated_ssh(ssh: Ssh) -> Ssh:
    ssh = _trimmed(ssh, "ssh.")
    field = "ssh.host"
    try:
        if not ssh.host:
            raise InvalidInput("Enter the SSH host.")
        typed = parse_ssh_command(ssh.host)
        ssh = replace(ssh, **{name: value for name, value in vars(typed).items() if value})
        _check_host(field, ssh.host)
        field = "ssh.jump"
        for hop in ssh.jump.split(",") if ssh.jump else ():
            _check_host(field, parse_ssh(hop).host)
            _check_user(field, parse_ssh(hop).user)
    except InvalidInput as error:
        raise InvalidField(field, str(error)) from None
    _check_user("ssh.user", ssh.user)
    if ssh.port:
        _check_port("ssh.port", ssh.port)
    return ssh


def _url(url: str) -> str:
    if not url:
        return ""
    if "://" not in url:
        url = f"https://{url}"
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or " " in parts.netloc:
        raise InvalidField("url", "Give the site's address as https://example.com.")
    if "@" in parts.netloc:
        raise InvalidField(
            "url", "Take the user and password out of the address: they have fields of their own."
        )
    return url.rstrip("/")


def _object_cache(cache: str) -> str:
    if cache.lower() in ("", NO_CACHE):
        return cache.lower()
    if not re.match("(rediss?|unix)://", cache):
        raise InvalidField(
            "object_cache", f"Give the object cache as redis://host:port/0, or as {NO_CACHE}."
        )
    if re.search("://[^@/]*:.*@|[?&]password=", cache):
        raise InvalidField(
            "object_cache",
            "Take the password out of the Redis address. Enter it in its own field, or set "
            "CRONLOUPE_REDIS_PASSWORD.",
        )
    return cache
