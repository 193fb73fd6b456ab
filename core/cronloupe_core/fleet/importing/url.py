"""Database URLs. No message repeats one, since it may hold a password."""

import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Profile, Secret, Tls, TlsMode, parse_ssh
from cronloupe_core.base.text import printable, squeezed
from cronloupe_core.fleet.importing.draft import SiteDraft, is_yes, site_name, tls_mode
from cronloupe_core.store.validation import missing_fields, validated

SCHEME = re.compile(r"(?:jdbc:)?(mysql[i2]?|mariadb|sqlite3?)(?:\+\w+)?://", re.IGNORECASE)

WORDPRESS_USER = "a WordPress user, as in https://USER@example.com"

_FORM = "Write it as mysql://user@host:port/name or sqlite:///file."
_ENCODE = "In a user name or password, write / as %2F, ? as %3F and # as %23."
_SERVER = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<host>[^:\[\]]*))(?::(?P<port>[0-9]{0,5}))?")
_SPELLINGS = {
    "socket": ("socket", "unixsocket"),
    "charset": ("charset", "encoding"),
    "prefix": ("prefix",),
    "tls": ("tls", "ssl", "tlsmode", "sslmode"),
    "tls-ca": ("tlsca", "sslca"),
    "tls-cert": ("tlscert", "sslcert"),
    "tls-key": ("tlskey", "sslkey"),
    "tls-fingerprint": ("tlsfingerprint",),
    "ssh": ("ssh",),
    "ssh-key": ("sshkey",),
    "ssh-jump": ("sshjump",),
    "user": ("user",),
    "wordpress-user": ("wordpressuser", "iswordpressuser"),
    "password": ("password", "passwd", "pwd"),
    # Frameworks and hosts add these for their own drivers.
    "": ("reconnect", "serverversion", "collation", "pool", "timezone"),
}
_OPTIONS = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings}


def profile_from_url(url: str) -> Profile:
    """For a command line, where other users and the shell's history would see a password."""
    draft = draft_from_url(url)
    if draft.secrets.get(Secret.DATABASE):
        raise InvalidInput(
            "The database URL holds a password, which other users of this computer can see on a "
            "command line. Take it out, and set CRONLOUPE_DB_PASSWORD instead."
        )
    if absent := [name for name in draft.missing if name != "password"]:
        raise InvalidInput(f"The database URL names no {' and no '.join(absent)}. {_FORM}")
    return draft.profile


def profile_from_login(url: str) -> Profile:
    """From https://USER@SITE, for a command line."""
    scheme, _, rest = url.strip().rpartition("://")
    location, _, query = rest.partition("?")
    authority, slash, path = location.partition("/")
    user, _, host = authority.rpartition("@")
    options = dict(pair.partition("=")[::2] for pair in query.split("&") if pair)
    if ":" in user:
        raise InvalidInput(
            "The address holds a password, which other users of this computer can see on a command "
            "line. Take it out, and set CRONLOUPE_WP_PASSWORD instead."
        )
    if not (user and host) or options.keys() - {"http-user", "tls-ca"}:
        raise InvalidInput(
            "Write it as https://USER@example.com, with an administrator's name. It can take "
            "?http-user=NAME and ?tls-ca=FILE."
        )
    address = site_address(f"{scheme or 'https'}://{host}{slash}{path}")
    profile = Profile(
        site_name(address),
        url=address,
        wordpress_user=_decoded(user),
        http_user=_decoded(options.get("http-user", "")),
        tls=Tls(ca_file=_decoded(options.get("tls-ca", ""))),
    )
    return validated(profile)


def draft_from_address(pasted: str) -> SiteDraft:
    """Its user and password may be left to WordPress's authorisation page."""
    if re.match(r"\s*(\w+://)?[^/]*@", pasted):
        return SiteDraft(profile_from_login(pasted), missing=("application password",))
    url = site_address(pasted)
    return SiteDraft(Profile(site_name(url), url=url), missing=(WORDPRESS_USER,))


def site_address(pasted: str) -> str:
    """Of the site to which an address of its front page, login page or wp-admin belongs."""
    ending = r"[?#].*|/(?:wp-admin|wp-json)(?:[/?#].*)?$|/(?:wp-login|wp-cron|index)\.php.*"
    return validated(Profile("", url=re.sub(ending, "", pasted.strip())), complete=False).url


def draft_from_url(url: str) -> SiteDraft:
    url = url.strip()
    scheme = SCHEME.match(url)
    if not scheme:
        raise InvalidInput(f"That is not a MySQL, MariaDB or SQLite URL. {_FORM}")
    location, _, query = url[scheme.end() :].partition("?")
    options = _options(query)
    if scheme[1].lower().startswith("sqlite"):
        file = _sqlite_file(location)
        profile = Profile(file.name, sqlite_file=str(file), prefix=options.get("prefix", ""))
        return SiteDraft(validated(profile))

    authority, _, database = location.partition("/")
    login, _, place = authority.rpartition("@")
    server = _SERVER.fullmatch(place)
    database = database.removesuffix("/")
    if not server or re.search("[@/#]", database):
        raise InvalidInput(f"The database URL cannot be read. {_FORM} {_ENCODE}")
    user, has_password, password = login.partition(":")
    host, socket = _decoded(server["ipv6"] or server["host"]), options.get("socket", "")
    if host.startswith("/"):
        host, socket = "", host
    profile = Profile(
        name=_decoded(database),
        host=host or "localhost",
        port=int(server["port"] or 3306),
        socket=socket,
        database=_decoded(database),
        user=_decoded(user) or options.get("user", ""),
        prefix=options.get("prefix", ""),
        charset=options.get("charset", ""),
        tls=_tls(options),
        is_wordpress_user=is_yes(options.get("wordpress-user", "no"), "wordpress-user"),
    )
    if "ssh" in options:
        ssh = parse_ssh(options["ssh"])
        key_file, jump = options.get("ssh-key", ""), options.get("ssh-jump", "")
        profile = replace(profile, ssh=replace(ssh, key_file=key_file, jump=jump))
    profile = validated(profile, complete=False)
    missing = [name for name in missing_fields(profile) if name != "name"]
    secret = options.get("password", _decoded(password) if has_password else None)
    if secret is None:
        return SiteDraft(profile, {}, (*missing, "password"))
    return SiteDraft(profile, {Secret.DATABASE: secret}, tuple(missing))


def _decoded(text: str) -> str:
    return unquote(text, errors="surrogateescape")


def _options(query: str) -> dict[str, str]:
    options = {}
    for pair in filter(None, query.split("&")):
        name, _, value = pair.partition("=")
        if squeezed(name) not in _OPTIONS:
            known = ", ".join(name for name in _SPELLINGS if name not in ("", "password"))
            raise InvalidInput(
                f"The database URL has an unknown option. It can take {known}. {_ENCODE}"
            )
        options[_OPTIONS[squeezed(name)]] = _decoded(value)
    return options


def _tls(options: dict[str, str]) -> Tls:
    fingerprint = options.get("tls-fingerprint", "")
    return Tls(
        TlsMode.PINNED if fingerprint else tls_mode(options.get("tls", "")),
        options.get("tls-ca", ""),
        options.get("tls-cert", ""),
        options.get("tls-key", ""),
        fingerprint,
    )


def _sqlite_file(location: str) -> Path:
    """Three slashes start a relative path for some tools and an absolute one for others."""
    if not location.strip("/"):
        raise InvalidInput(f"The database URL names no file. {_FORM}")
    spellings = [location.removeprefix("/"), location]
    try:
        for spelling in (*map(_decoded, spellings), *spellings):
            if (file := Path(spelling).expanduser()).is_file():
                return file.resolve()
    except (OSError, RuntimeError) as error:
        raise InvalidInput(f"Cannot open the SQLite file: {error}.") from error
    raise InvalidInput(f"There is no SQLite file at {printable(spellings[0])}. Check the path.")
