"""How to reach one site. A profile holds no secret, so it is safe to save, export and log."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol
from urllib.parse import urlsplit

from cronloupe_core.base.errors import InvalidInput, Refused
from cronloupe_core.base.text import printable


class Secret(StrEnum):
    DATABASE = "database"
    SSH_PASSWORD = "ssh-password"
    SSH_PASSPHRASE = "ssh-passphrase"
    SSH_JUMP_PASSWORD = "ssh-jump-password"
    SSH_ANSWER = "ssh-answer"  # To one question of a server, such as a one-time code. Never kept.
    REDIS = "redis"
    HTTP = "http"
    WORDPRESS = "wordpress"  # An application password.


class Secrets(Protocol):
    """One site's passwords. Asked only when one is needed, and from any thread."""

    def __call__(self, secret: Secret) -> str | None:
        """The secret, for which the user may be asked. None means that none is known."""

    def without_asking(self, secret: Secret) -> str | None: ...

    def answer(self, question: str) -> str | None:
        """Put an SSH server's question to the user."""

    def forget(self, secret: Secret) -> None:
        """Called when a server has turned the secret down."""


@dataclass(frozen=True)
class FixedSecrets:
    """`Secrets` that are given beforehand, with nowhere else to look."""

    values: Mapping[Secret, str] = field(default_factory=dict, repr=False)

    def __call__(self, secret: Secret) -> str | None:
        return self.values.get(secret)

    without_asking = __call__

    def answer(self, question: str) -> str | None:
        return self.values.get(Secret.SSH_ANSWER)

    def forget(self, secret: Secret) -> None:
        pass


class Environment(StrEnum):
    NONE = ""
    PRODUCTION = "production"
    STAGING = "staging"
    DEVELOPMENT = "development"


class Scheduler(StrEnum):
    """What keeps and runs a site's events."""

    UNKNOWN = ""
    WP_CRON = "wp-cron"
    CAVALCADE = "cavalcade"
    CRON_CONTROL = "cron-control"

    @property
    def is_supported(self) -> bool:
        return self is not Scheduler.CRON_CONTROL

    @property
    def uses_row(self) -> bool:
        return self in (Scheduler.WP_CRON, Scheduler.UNKNOWN)


class TlsMode(StrEnum):
    AUTO = "auto"  # Verified TLS, except on this computer or inside an SSH tunnel.
    VERIFY = "verify"
    PINNED = "pinned"
    OFF = "off"


@dataclass(frozen=True)
class Tls:
    mode: TlsMode = TlsMode.AUTO
    ca_file: str = ""
    cert_file: str = ""
    key_file: str = ""
    fingerprint: str = ""  # SHA-256 of the one certificate that PINNED accepts.


@dataclass(frozen=True)
class Ssh:
    """Empty fields are left to ~/.ssh/config."""

    host: str
    port: int = 0
    user: str = ""
    key_file: str = ""
    jump: str = ""  # As OpenSSH's ProxyJump.


_DESTINATION = re.compile(
    r"(?:ssh://)?(?:(?P<user>[^:\s]+)@)?"
    r"(?:(?P<bare>[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*)"
    r"|(?:\[(?P<bracketed>[^\]]+)\]|(?P<name>[^:@/\s]+))(?::(?P<port>[0-9]{1,5}))?)/?",
    re.IGNORECASE,
)


def parse_ssh(destination: str) -> Ssh:
    """Read `[user@]host[:port]`."""
    match = _DESTINATION.fullmatch(destination.strip())
    if not match:
        raise InvalidInput("Give the SSH server as host, user@host or user@host:port.")
    host = match["bare"] or match["bracketed"] or match["name"]
    return Ssh(host, int(match["port"] or 0), match["user"] or "")


NO_CACHE = "none"


@dataclass(frozen=True)
class Profile:
    name: str
    id: str = field(default_factory=lambda: os.urandom(8).hex())

    host: str = "localhost"  # As seen from the SSH server, where there is one.
    port: int = 3306
    socket: str = ""
    database: str = ""
    user: str = ""
    sqlite_file: str = ""
    prefix: str = ""  # Empty: the only install in the database.
    charset: str = ""  # DB_CHARSET. Empty: worked out from the site's data.
    is_wordpress_user: bool = False  # WordPress is known to log in as `user` too.
    tls: Tls = Tls()
    ssh: Ssh | None = None

    url: str = ""  # Empty: the site's own `siteurl`.
    http_user: str = ""
    path: str = ""  # The WordPress folder, for the PHP bridge.
    php_command: str = "php"
    object_cache: str = ""  # NO_CACHE, a redis:// URL without a password, or empty: find out.
    scheduler: Scheduler = Scheduler.UNKNOWN  # Unknown: find out.

    group: str = ""
    colour: str = ""
    environment: Environment = Environment.NONE
    read_only: bool = False
    demo: bool = False  # Sample data, with no PHP behind it.

    # With one, the way in is the companion at `url`, and no database, SSH or folder is used.
    wordpress_user: str = ""

    def check_writable(self) -> None:
        if self.read_only:
            raise Refused(
                f"{printable(self.name)} is set to read-only, so nothing was changed. Turn that "
                "off in its profile first."
            )


def host_and_port(host: str, port: int | None) -> str:
    """Without a port, `host` is a Unix socket's path."""
    if port is None:
        return host
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def address(profile: Profile) -> str:
    """Where the way in leads, for messages and lists."""
    if profile.wordpress_user:
        return profile.url
    if profile.sqlite_file:
        return profile.sqlite_file
    place = profile.socket or host_and_port(profile.host, profile.port)
    return f"{place} via {profile.ssh.host}" if profile.ssh else place


def check_private_address(url: str) -> None:
    """Refuses one at which an application password could be read on its way."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    if parts.scheme != "https" and not re.fullmatch(r"localhost|127(\.\d{1,3}){3}|::1", host):
        raise InvalidInput(
            f"Over plain HTTP anyone on the way to {printable(host)} could read the password. Use"
            " the site's https:// address."
        )
