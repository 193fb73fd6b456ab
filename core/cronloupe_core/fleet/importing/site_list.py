"""Lists of sites: a spreadsheet saved as CSV, or JSON such as our own export."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Profile, Secret, Ssh, TlsMode
from cronloupe_core.base.text import printable, squeezed
from cronloupe_core.fleet.importing.draft import (
    NO,
    YES,
    Import,
    SiteDraft,
    command_of,
    environment,
    is_yes,
    site_name,
    tls_mode,
)
from cronloupe_core.fleet.importing.url import SCHEME, draft_from_url
from cronloupe_core.model.transfer.csv_rows import HeaderRow, possible_headers, rows_below
from cronloupe_core.php.config import parse_db_host
from cronloupe_core.store.profiles import VERSION
from cronloupe_core.store.validation import missing_fields, validated

MAX_SITES = 20_000
MAX_JSON_VALUES = 1_000_000

_HEADINGS = {
    "name": "site sitename title label",
    "url": "siteurl website domain home address",
    "host": "hostname server dbhost databasehost mysqlhost dbserver",
    "port": "dbport databaseport mysqlport",
    "socket": "dbsocket",
    "database": "db dbname databasename",
    "user": "username login dbuser dbusername databaseuser databaseusername mysqluser",
    "password": "pass pwd dbpass dbpassword databasepassword mysqlpassword",
    "database_url": "dburl dsn",
    "sqlite_file": "sqlite",
    "prefix": "tableprefix dbprefix",
    "charset": "dbcharset",
    "is_wordpress_user": "",
    "tls_mode": "tls ssl sslmode",
    "tls_ca_file": "tlsca sslca",
    "tls_cert_file": "tlscert sslcert",
    "tls_key_file": "tlskey sslkey",
    "tls_fingerprint": "",
    "ssh_host": "ssh sshserver",
    "ssh_port": "",
    "ssh_user": "sshusername",
    "ssh_key_file": "sshkey",
    "ssh_jump": "jumphost",
    "ssh_password": "",
    "ssh_passphrase": "",
    "ssh_jump_password": "",
    "wordpress_user": "wpuser",
    "application_password": "apppassword",
    "http_user": "",
    "http_password": "",
    "path": "folder wppath wordpressfolder",
    "php_command": "php",
    "object_cache": "redis",
    "redis_password": "",
    "group": "client customer",
    "colour": "color",
    "environment": "env",
    "read_only": "",
}
_COLUMNS = {h: name for name, more in _HEADINGS.items() for h in (squeezed(name), *more.split())}
_SECRETS = {
    "password": Secret.DATABASE,
    "ssh_password": Secret.SSH_PASSWORD,
    "ssh_passphrase": Secret.SSH_PASSPHRASE,
    "ssh_jump_password": Secret.SSH_JUMP_PASSWORD,
    "http_password": Secret.HTTP,
    "application_password": Secret.WORDPRESS,
    "redis_password": Secret.REDIS,
}
_NAMING_A_DATABASE = {"database_url", "database", "user", "host", "sqlite_file", "ssh_host"}
_PLAIN = (
    *("name", "url", "socket", "database", "user", "sqlite_file", "prefix", "charset"),
    *("http_user", "path", "php_command", "object_cache", "group", "colour"),
)

_T = TypeVar("_T")
_Row = list[tuple[str, str]]


def has_headings(text: str) -> bool:
    return _header(text) is not None


def _header(text: str) -> HeaderRow | None:
    header = max(possible_headers(text), key=lambda h: len(_known(h.headings)), default=None)
    known = _known(header.headings) if header else set()
    return header if len(known) >= 2 or known == {"database_url"} else None


def from_csv(text: str) -> Import | None:
    """None when no line looks like a row of headings."""
    if not (header := _header(text)):
        return None
    headings, sound, problems = header.headings, [], []
    for number, cells in _limited(rows_below(text, header)):
        if any(cell.strip() for cell in cells[len(headings) :]):
            problems.append(
                f"Line {number}: It has more cells than there are headings. Put quotes around a "
                "value that contains the separator."
            )
        elif cells != headings:
            row = [pair for pair in zip(headings, cells, strict=False) if pair[1]]
            sound.append((f"Line {number}", row))
    return _collect(sound, problems)


def _limited(rows: Iterable[_T]) -> Iterator[_T]:
    for number, row in enumerate(rows):
        if number == MAX_SITES:
            raise InvalidInput(f"The list has more than {MAX_SITES:,} sites. Split it.")
        yield row


def _known(headings: Iterable[str]) -> set[str]:
    return {_COLUMNS[name] for name in map(squeezed, headings) if name in _COLUMNS}


def from_json(text: str) -> Import:
    if sum(map(text.count, ",[{")) > MAX_JSON_VALUES:
        raise InvalidInput(f"The JSON has more than {MAX_JSON_VALUES:,} values. Split it.")
    try:
        document = json.loads(text, parse_int=str, parse_float=str)
        sites = enumerate(_limited(_sites(document)), 1)
        return _collect([(f"Site {number}", _flat(site)) for number, site in sites], [])
    except json.JSONDecodeError as error:
        raise InvalidInput(
            f"The JSON cannot be read at line {error.lineno}, column {error.colno}: {error.msg}."
        ) from None
    except RecursionError:
        raise InvalidInput("The JSON is nested too deeply to be a list of sites.") from None


def _sites(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return list(document)
    lists = [value for value in document.values() if isinstance(value, list)]
    if "sites" in document and str(document.get("version", VERSION)) not in (f"{VERSION}", "1.0"):
        raise InvalidInput("This list has a version that needs a newer Cronloupe.")
    if isinstance(document.get("sites"), list | dict):
        return _sites(document["sites"])
    if len(lists) == 1 and not _known(document):
        return lists[0]
    if all(isinstance(site, dict) for site in document.values()):
        return [{"name": name, **site} for name, site in document.items()]
    return [document]


def _flat(value: Any, heading: str = "") -> _Row:
    if isinstance(value, dict):
        return [
            pair for name, item in value.items() for pair in _flat(item, f"{heading[:80]} {name}")
        ]
    return [] if value is None else [(heading.strip() or "database_url", str(value))]


def from_urls(text: str) -> Import:
    rows, number, counted_to = [], 1, 0
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    for line in _limited(re.finditer(r"(?m)^[ \t]*+([^#\s].*)", text)):
        number, counted_to = number + text.count("\n", counted_to, line.start()), line.start()
        rows.append((f"Line {number}", [("dsn", line[1].strip())]))
    return _collect(rows, [])


def _collect(rows: list[tuple[str, _Row]], problems: list[str]) -> Import:
    drafts = []
    for place, row in rows:
        try:
            drafts.append(_draft(_by_column(row)))
        except InvalidInput as error:
            problems.append(f"{place}: {error}")
    if not drafts:
        raise InvalidInput(" ".join(problems[:3]) or "The list has no sites in it.")
    unused = {h.strip(): None for _, row in rows for h, v in row if v.strip() and not _known([h])}
    names = ", ".join(printable(heading[:40]) for heading in list(unused)[:10] if heading)
    return Import(
        tuple(draft for draft in drafts if not command_of(draft.profile)),
        tuple(problems),
        (f"Not used: {names}.",) if names else (),
        withheld=tuple(draft for draft in drafts if command_of(draft.profile)),
    )


def _by_column(row: _Row) -> dict[str, str]:
    cells: dict[str, str] = {}
    for heading, value in row:
        name = _COLUMNS.get(squeezed(heading))
        if name in ("url", "database") and SCHEME.match(value.strip()):
            name = "database_url"
        elif name == "name" and squeezed(heading) == "site" and "://" in value:
            name = "url"
        if name and value.strip():
            value = value if name in _SECRETS else value.strip()
            if cells.setdefault(name, value) != value:
                raise InvalidInput(f"Two columns give the {name.replace('_', ' ')}. Remove one.")
    return cells


def _draft(cells: Mapping[str, str]) -> SiteDraft:
    has_database = cells.keys() & _NAMING_A_DATABASE
    if not (has_database or "wordpress_user" in cells):
        raise InvalidInput("It names no database. Give a host, database and user, or a URL.")
    base = (
        draft_from_url(cells["database_url"]) if "database_url" in cells else SiteDraft(Profile(""))
    )
    changes: dict[str, Any] = {name: cells[name] for name in _PLAIN if name in cells}
    changes["wordpress_user"] = "" if has_database else cells["wordpress_user"]
    changes |= dict(_converted(cells, base.profile))
    profile = replace(base.profile, **changes)
    name = cells.get("name") or site_name(profile.url, profile.database, profile.name)
    profile = validated(replace(profile, name=" ".join(name.split())), complete=False)
    secrets = {**base.secrets, **{s: cells[name] for name, s in _SECRETS.items() if name in cells}}
    missing = missing_fields(profile)
    # Over SSH, the folder's wp-config.php gives the password whenever it is needed.
    main = Secret.DATABASE if has_database else Secret.WORDPRESS
    if not (main in secrets or profile.sqlite_file or (profile.ssh and profile.path)):
        missing.append("password")
    if profile.ssh and profile.ssh.key_file and not _is_here(profile.ssh.key_file):
        note = f"The list's SSH key {profile.ssh.key_file} is not here, so your own keys are used."
        profile = replace(profile, ssh=replace(profile.ssh, key_file=""))
        return SiteDraft(profile, secrets, tuple(missing), (note,))
    return SiteDraft(profile, secrets, tuple(missing))


def _is_here(path: str) -> bool:
    """A network share is not looked at: Windows would log in to whichever server it names."""
    return not re.match(r"[/\\]{2}", path) and os.path.isfile(os.path.expanduser(path))  # noqa: PTH111, PTH113


def _converted(cells: Mapping[str, str], base: Profile) -> Iterator[tuple[str, Any]]:
    if "host" in cells:
        if not re.fullmatch(r"[\w.\[\]:-]*(:?/.*)?", cells["host"]) or "://" in cells["host"]:
            raise InvalidInput("Give the host as a name or an IP address, such as db.example.com.")
        place = parse_db_host(cells["host"])
        yield "host", place.host
        yield "port", place.port or base.port
        if place.socket:
            yield "socket", place.socket
    if "port" in cells:
        yield "port", _port(cells["port"])
    for name in ("read_only", "is_wordpress_user"):
        if name in cells:
            yield name, is_yes(cells[name], name.replace("_", " "))
    if (tag := environment(cells.get("environment", ""))) is None:
        raise InvalidInput("The environment can be production, staging or development.")
    yield "environment", tag
    tls: dict[str, Any] = {n[4:]: value for n, value in cells.items() if n.startswith("tls_")}
    if "mode" in tls or "fingerprint" in tls:
        tls["mode"] = tls_mode(tls["mode"]) if "mode" in tls else TlsMode.PINNED
    yield "tls", replace(base.tls, **tls)
    ssh: dict[str, Any] = {
        name[4:]: _port(value) if name == "ssh_port" else value
        for name, value in cells.items()
        if name.startswith("ssh_") and name not in _SECRETS
    }
    if ssh.get("host", "").lower() in YES:
        raise InvalidInput("Give the SSH server as host, user@host or user@host:port.")
    if ssh and ssh.get("host", "").lower() not in NO:
        yield "ssh", replace(base.ssh or Ssh(""), **ssh)


def _port(cell: str) -> int:
    # Spreadsheets write 3306 as 3,306 or 3306.00 too.
    match = re.fullmatch(r"'?([0-9]{1,2}[,.'\s]?[0-9]{3}|[0-9]{1,3})(?:[.,]0{1,2})?", cell)
    if not match:
        raise InvalidInput("A port is a number from 1 to 65535.")
    return int(re.sub(r"\D", "", match[1]))
