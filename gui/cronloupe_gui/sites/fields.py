"""The fields of a profile as data: where each appears, and how it is worded."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from cronloupe_core.base.profile import Environment, Scheduler, Secret, TlsMode

Kind = Literal["text", "number", "secret", "file", "check", "choice", "suggest", "colour"]


@dataclass(frozen=True)
class Field:
    key: str  # As in `Profile`, nested as "ssh.host", or a `Secret` after SECRET.
    label: str
    placeholder: str = ""
    kind: Kind = "text"
    choices: Mapping[str, str] = field(default_factory=dict)
    beside: bool = False  # On the line of the field before it.


@dataclass(frozen=True)
class Section:
    title: str
    about: str
    fields: tuple[Field, ...]


SECRET = "secret."
PASSWORD = SECRET + Secret.DATABASE
APPLICATION_PASSWORD = SECRET + Secret.WORDPRESS
HTTP_PASSWORD = SECRET + Secret.HTTP
LOGIN_KEYS = ("wordpress_user", APPLICATION_PASSWORD)
# A site that is reached by its address has only these fields.
ADDRESS_KEYS = (
    *("name", "url", *LOGIN_KEYS, "group", "colour", "environment", "read_only"),
    *("tls.ca_file", "scheduler", "http_user", HTTP_PASSWORD),
)
# Shown unless the site is a SQLite file.
SERVER_KEYS = ("host", "port", "database", "user", PASSWORD)
# A change to one of these may lead to another site.
PLACE_KEYS = ("host", "port", "socket", "database", "sqlite_file", "prefix", "ssh.host", "ssh.port")
# The names that an import gives to what it could not find.
SOURCE_NAMES = {
    "DB_NAME": "database",
    "DB_USER": "user",
    "DB_PASSWORD": PASSWORD,
    "password": PASSWORD,
    "DB_HOST": "host",
    "$table_prefix": "prefix",
}
COLOURS = {
    "": "None",
    "#d9534f": "Red",
    "#d9822b": "Orange",
    "#c9a215": "Yellow",
    "#3f9d6b": "Green",
    "#2b8fc9": "Blue",
    "#6b6fd6": "Indigo",
    "#b85cb0": "Pink",
}
ENVIRONMENTS = {each.value: each.value.capitalize() or "Not set" for each in Environment}
_TLS_MODES = {
    TlsMode.AUTO.value: "Verify, unless on this computer or through SSH",
    TlsMode.VERIFY.value: "Always encrypt and verify",
    TlsMode.PINNED.value: "Trust one certificate only",
    TlsMode.OFF.value: "Do not encrypt",
}
_SCHEDULERS = {
    Scheduler.UNKNOWN.value: "Find out",
    Scheduler.WP_CRON.value: "WP-Cron",
    Scheduler.CAVALCADE.value: "Cavalcade",
}
_FOUND = "Found on connecting"
_IN_KEYRING = "Kept in the system keyring"

SECTIONS = (
    Section(
        "General",
        "",
        (
            Field("name", "Name", _FOUND),
            Field("sqlite_file", "SQLite file", "wp-content/database/.ht.sqlite", "file"),
            Field("host", "Host", "DB_HOST"),
            Field("port", "Port", "3306", "number", beside=True),
            Field("database", "Database", "DB_NAME"),
            Field("user", "User", "DB_USER"),
            Field(PASSWORD, "Password", _IN_KEYRING, "secret"),
            Field("prefix", "Table prefix", _FOUND, "suggest"),
            Field("url", "Address", _FOUND),
            Field("wordpress_user", "User", "An administrator of the site"),
            Field(APPLICATION_PASSWORD, "Application password", _IN_KEYRING, "secret"),
            Field("group", "Group", "None", "suggest"),
            Field("colour", "Colour", kind="colour", choices=COLOURS, beside=True),
            Field("environment", "Environment", kind="choice", choices=ENVIRONMENTS),
            Field("read_only", "Read-only", kind="check", beside=True),
        ),
    ),
    Section(
        "SSH",
        "For a database that only its own server can reach. The host under General is then as "
        "that server sees it, often localhost. Your agent and ~/.ssh/config are used.",
        (
            Field("ssh.host", "Server", "None, a name, or a pasted ssh command"),
            Field("ssh.port", "Port", "22", "number", beside=True),
            Field("ssh.user", "User", "From ~/.ssh/config"),
            Field("ssh.key_file", "Key file", "Your agent and usual keys", "file"),
            Field(SECRET + Secret.SSH_PASSPHRASE, "Passphrase", "If the key has one", "secret"),
            Field(SECRET + Secret.SSH_PASSWORD, "Password", "If you have no key", "secret"),
            Field("ssh.jump", "Jump host", "None, or user@host:port"),
            Field(
                SECRET + Secret.SSH_JUMP_PASSWORD, "Jump password", "If it takes no key", "secret"
            ),
        ),
    ),
    Section(
        "TLS",
        "Unless you choose otherwise, the password goes to another computer only over a "
        "connection that is encrypted and verified.",
        (
            Field("tls.mode", "Encryption", kind="choice", choices=_TLS_MODES),
            Field("tls.fingerprint", "Fingerprint", "SHA-256 of the trusted certificate"),
            Field("tls.ca_file", "Authority", "The system's own", "file"),
            Field("tls.cert_file", "Client certificate", "None", "file"),
            Field("tls.key_file", "Client key", "None", "file"),
        ),
    ),
    Section(
        "PHP",
        "With the site's folder, Cronloupe runs exactly the events you choose, shows their output "
        "and callbacks, and works behind any object cache. Nothing is installed.",
        (
            Field("path", "WordPress folder", "On the SSH server, or else on this computer"),
            Field("php_command", "PHP command", "php, or sudo -u www-data php"),
        ),
    ),
    Section(
        "Advanced",
        "",
        (
            Field("socket", "Database socket", "Used instead of the host and port"),
            Field("charset", "Charset", _FOUND),
            Field("is_wordpress_user", "WordPress logs in as this database user", kind="check"),
            Field("scheduler", "Scheduler", kind="choice", choices=_SCHEDULERS),
            Field("object_cache", "Object cache", "Find out; or none, or redis://host:6379/0"),
            Field(SECRET + Secret.REDIS, "Redis password", "None", "secret"),
            Field("http_user", "HTTP user", "If the site asks visitors for a login"),
            Field(HTTP_PASSWORD, "HTTP password", "None", "secret"),
        ),
    ),
)
FIELDS = {each.key: each for section in SECTIONS for each in section.fields}
