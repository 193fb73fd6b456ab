"""Where each development tool keeps its sites, their database and their PHP.

A PHP command is made only of a tool's own files: nothing in a site's folder can name one.
"""

import contextlib
import json
import os
import platform
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cronloupe_core.access.transport.ddev import PROJECT_NAME, docker_program


@dataclass(frozen=True)
class Computer:
    system: str  # As `sys.platform`.
    home: Path
    root: Path  # "/", or Windows' system drive.
    environment: Mapping[str, str] = field(repr=False)

    @property
    def app_data(self) -> Path:
        if self.system == "darwin":
            return self.home / "Library/Application Support"
        if self.system == "win32":
            return Path(self.environment.get("APPDATA") or self.home / "AppData/Roaming")
        return Path(self.environment.get("XDG_CONFIG_HOME") or self.home / ".config")

    def expand(self, path: str) -> Path:
        return self.home / path[2:] if path[:2] in ("~/", "~\\") else Path(path)


def this_computer() -> Computer:
    root = Path(os.environ.get("SYSTEMDRIVE", "") + "/")
    return Computer(sys.platform, Path.home(), root, os.environ)


@dataclass(frozen=True)
class LocalSite:
    """A folder that a tool serves. It may hold something other than WordPress."""

    tool: str
    root: Path
    docroot: str = ""
    name: str = ""
    url: str = ""  # Only where neither wp-config.php nor the database can be relied on for it.
    php_command: str = ""
    # What `localhost` means to the site's PHP.
    socket: str = ""
    port: int = 0
    # For a site in containers: the name of the database's, and the variables in the web server's.
    database_container: str = ""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)


def _local(computer: Computer) -> Iterator[LocalSite]:
    data, is_windows = computer.app_data / "Local", computer.system == "win32"
    installed = [
        data,
        computer.root / "Applications/Local.app/Contents/Resources/extraResources",
        computer.home / "AppData/Local/Programs/Local/resources/extraResources",
        computer.root / "Program Files (x86)/Local/resources/extraResources",
        computer.root / "opt/Local/resources/extraResources",
    ]
    builds = {"win32": ["win32/php.exe", "win64/php.exe"], "darwin": ["darwin*/bin/php"]}
    for key, site in _member(_json(data / "sites.json"), kind=dict).items():
        if not (path := _member(site, "path")) or not re.fullmatch(r"[\w-]+", key):
            continue
        run, services = data / "run" / key, _member(site, "services", kind=dict)
        ports = [
            *_member(services, "mysql", "ports", "MYSQL", kind=list),
            *_member(services, "mariadb", "ports", "MYSQL", kind=list),
        ]
        port = next((port for port in ports if isinstance(port, int)), 0) if is_windows else 0
        socket = "" if is_windows else (run / "mysql/mysqld.sock").as_posix()
        version = re.sub(r"[^\w.-]", "", _member(services, "php", "version"))
        php = _newest(
            file
            for place in installed
            for build in builds.get(computer.system, ["linux*/bin/php"])
            for file in place.glob(f"lightning-services/php-{version}+*/bin/{build}")
            if "arm64" not in file.parts[-3] or platform.machine() in ("arm64", "aarch64")
        )
        setting = f"mysqli.default_port={port}" if is_windows else f"mysqli.default_socket={socket}"
        command = _command(php, "-c", run / "conf/php/php.ini", "-d", setting)
        if php and (libraries := php.parents[1] / "shared-libs").is_dir():
            command = f"env {shlex.quote(f'LD_LIBRARY_PATH={libraries}')} {command}"
        name, root = _member(site, "name"), computer.expand(path)
        yield LocalSite("Local", root, "app/public", name, "", command, socket, port)


def _ddev(computer: Computer) -> Iterator[LocalSite]:
    moved = [computer.environment.get(f"{each}XDG_CONFIG_HOME") for each in ("DDEV_", "")]
    homes = [computer.expand(path) / "ddev" for path in moved if path]
    homes += [computer.home / ".ddev", computer.home / ".config/ddev"]
    listing = "".join(_text(home / "project_list.yaml") for home in homes)
    projects = rf"""(?m)^["']?({PROJECT_NAME})["']?:\s+approot: ["']?(.+?)["']?$"""
    for name, path in re.findall(projects, listing):
        own = Path(path, ".ddev")
        files = [own / ".env", own / "config.yaml", *sorted(own.glob("config.*.y*ml"))]
        settings = re.sub(r"(?m)(^|\s)#.*", "", "\n".join(map(_text, files)))
        docroots = re.findall(r"""(?m)^docroot:[ \t]*["']?(.*?)["']?[ \t]*$""", settings)
        variables = {"IS_DDEV_PROJECT": "true"}
        docroot = docroots[-1] if docroots else ""
        if Path(path, docroot, "wp-config-ddev.php").is_file():  # These are its fallbacks.
            variables |= dict.fromkeys(("DB_HOST", "DB_NAME", "DB_USER", "DB_PASSWORD"), "db")
        variables |= re.findall(r"""\b(DB_\w+)=["']?([^\s"',\]]*)""", settings)
        # `ddev exec` would start a stopped project, and run the hooks that its folder names.
        docker = Path(docker_program() or "docker")
        yield LocalSite(
            "DDEV",
            Path(path),
            docroot,
            name,
            php_command=_command(docker, "exec", "-i", f"ddev-{name}-web", "php"),
            database_container=f"ddev-{name}-db",
            variables=variables,
        )


def _herd(computer: Computer) -> Iterator[LocalSite]:
    is_windows = computer.system == "win32"
    herd = computer.home / ".config/herd" if is_windows else computer.app_data / "Herd"
    valet = herd / "config/valet"
    config = _json(valet / "config.json")
    usual = re.findall(r"php([0-9]{2,3})\b", _text(herd / "bin/php.bat"))
    parked = [Path(path) for path in _member(config, "paths", kind=list) if isinstance(path, str)]
    for folder in (folder for place in parked for folder in _folders(place)):
        host = f"{folder.name}.{_member(config, 'tld') or 'test'}"
        places = valet / "Nginx", herd / "config/nginx"
        server = "".join(_text(at / name) for at in places for name in (host, f"{host}.conf"))
        isolated = re.findall(r"ISOLATED_PHP_VERSION=\D*([0-9.]+)", server)
        version = [*isolated, *usual, ""][0].replace(".", "")
        php = herd / (f"bin/php{version}/php.exe" if is_windows else f"bin/php{version}")
        yield LocalSite("Herd", folder, name=host, php_command=_command(_newest([php])))


def _mamp(computer: Computer) -> Iterator[LocalSite]:
    is_windows = computer.system == "win32"
    mamp = computer.root / ("MAMP" if is_windows else "Applications/MAMP")
    apache = _text(mamp / "conf/apache/httpd.conf")
    chosen = re.search(r"(?m)^\s*LoadModule php.*[/\\](php[0-9.]+)[/\\]", apache)
    program = "php.exe" if is_windows else "bin/php"
    php = _newest(mamp.glob(f"bin/php/{chosen[1] if chosen else 'php*'}/{program}"))
    ini = mamp / "conf" / php.parent.name / "php.ini" if php and is_windows else None
    command = _command(php, "-c", ini) if ini else _command(php)
    socket = "" if is_windows else (mamp / "tmp/mysql/mysql.sock").as_posix()
    for folder in _served(apache, mamp / "htdocs"):
        yield LocalSite("MAMP", folder, php_command=command, socket=socket, port=_port(ini))


def _xampp(computer: Computer) -> Iterator[LocalSite]:
    places = {"win32": "xampp", "darwin": "Applications/XAMPP/xamppfiles"}
    xampp = computer.root / places.get(computer.system, "opt/lampp")
    if computer.system == "win32":
        php, apache, socket = xampp / "php/php.exe", xampp / "apache/conf/httpd.conf", ""
    else:
        php, apache = xampp / "bin/php", xampp / "etc/httpd.conf"
        socket = (xampp / "var/mysql/mysql.sock").as_posix()
    command, port = _command(_newest([php])), _port(xampp / "php/php.ini")
    for folder in _served(_text(apache), xampp / "htdocs"):
        yield LocalSite("XAMPP", folder, php_command=command, socket=socket, port=port)


def _studio(computer: Computer) -> Iterator[LocalSite]:
    """Its sites use SQLite, and it gives them their address with each request."""
    files = computer.home / ".studio/cli.json", computer.app_data / "Studio/appdata-v1.json"
    for site in _member(_json(files[0]) or _json(files[1]), "sites", kind=list):
        port = _member(site, "port", kind=int)
        url = f"http://localhost:{port}" if port else ""
        if domain := _member(site, "customDomain"):
            url = f"{'https' if _member(site, 'enableHttps', kind=bool) else 'http'}://{domain}"
        if path := _member(site, "path"):
            yield LocalSite("Studio", Path(path), name=_member(site, "name"), url=url)


# Of two tools that serve one folder, the earlier counts.
TOOLS = (_local, _ddev, _studio, _herd, _mamp, _xampp)


def _text(file: Path) -> str:
    with contextlib.suppress(OSError, ValueError):
        return file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
    return ""


def _json(file: Path) -> object:
    with contextlib.suppress(ValueError):
        return json.loads(_text(file))
    return None


def _member(value: object, *keys: str, kind: type = str) -> Any:
    """An empty value of that kind, where the file holds anything else."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, kind) else kind()


def _folders(parent: Path) -> list[Path]:
    with contextlib.suppress(OSError, ValueError):
        return sorted(filter(os.path.isdir, parent.iterdir()))
    return []


def _served(apache_config: str, usual: Path) -> list[Path]:
    named = re.search(r'(?m)^\s*DocumentRoot\s+"(.+)"', apache_config)
    # XAMPP's portable build names no drive, and a relative path starts at the tool's folder.
    root = usual.parent / named[1] if named else usual
    return [root, *_folders(root)] if root.is_dir() else []


def _port(php_ini: Path | None) -> int:
    setting = r'(?m)^\s*mysqli\.default_port\s*=\s*"?([0-9]{1,5})\b'
    return int([0, *re.findall(setting, _text(php_ini) if php_ini else "")][-1])


def _newest(programs: Iterable[Path]) -> Path | None:
    def numbers(file: Path) -> list[int]:
        return [int(number) for number in re.findall("[0-9]+", str(file))]

    return max(filter(os.path.isfile, programs), key=numbers, default=None)


def _command(program: Path | None, *arguments: str | Path) -> str:
    words = (word.as_posix() if isinstance(word, Path) else word for word in arguments)
    return shlex.join([program.as_posix(), *words]) if program else ""
