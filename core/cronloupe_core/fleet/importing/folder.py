"""A site from its folder, on this computer or over SSH."""

import contextlib
import posixpath
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from cronloupe_core.access.transport.link import Link
from cronloupe_core.access.transport.shell import LocalShell, Shell
from cronloupe_core.access.transport.site_machine import USUAL_SOCKETS, SiteMachine
from cronloupe_core.base.errors import AccessDenied, CronloupeError, InvalidInput, NotWordPress
from cronloupe_core.base.profile import Profile, Secret, Secrets, Ssh
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import printable
from cronloupe_core.fleet.importing import from_config
from cronloupe_core.fleet.importing.draft import Import, SiteDraft, site_name
from cronloupe_core.fleet.importing.local_sites import as_served, served_folders, site_holding
from cronloupe_core.fleet.importing.local_tools import LocalSite
from cronloupe_core.php.config import PREFIX, WpConfig, read_config
from cronloupe_core.store.secrets import SiteSecrets
from cronloupe_core.store.validation import validated

CONFIG = "wp-config.php"

_DATABASE_LOGIN = attrgetter("host", "port", "socket", "user")
_SUBFOLDERS = ("wp", "wordpress", "web/wp", "public_html", "public", "htdocs", "httpdocs", "html")
_LANDMARKS = (
    *(".", f"../{CONFIG}", "../wp-settings.php", f"web/{CONFIG}", "wp-load.php"),
    *(f"{name}/wp-load.php" for name in _SUBFOLDERS),
)
_USUALLY_READ = (CONFIG, "wp-content/db.php", "wp-content/object-cache.php")
_PLAIN_NAMES = {"", "app", "current", "var", "web", "www", *_SUBFOLDERS}


def profile_from_folder(
    path: str,
    ssh: Ssh | None = None,
    secrets: Secrets | None = None,
    *,
    php_command: str = "php",
    upwards: bool = False,
) -> SiteDraft:
    """`secrets` is for the SSH login. With `upwards`, any folder inside a site will do."""
    way = validated(Profile("", ssh=ssh, php_command=php_command), complete=False)
    with contextlib.closing(Link(way, secrets or SiteSecrets(way, saved=False))) as link:
        return draft_from_folder(SiteMachine(link.shell, way.php_command), path, way.ssh, upwards)


def configured_secret(
    profile: Profile, secret: Secret, ssh_secrets: Secrets | None = None
) -> str | None:
    """What the wp-config.php in the site's folder holds for the same login.

    A folder on a server is read only where there are `ssh_secrets`.
    """
    if not profile.path or secret not in (Secret.DATABASE, Secret.REDIS):
        return None
    if profile.ssh and not ssh_secrets:
        return None
    try:
        draft = profile_from_folder(
            profile.path, profile.ssh, ssh_secrets, php_command=profile.php_command
        )
    except CronloupeError:
        return None
    # A list gives `localhost`, where the folder also tells which socket PHP takes that for.
    found = draft.profile if profile.socket else replace(draft.profile, socket="")
    login = attrgetter("object_cache") if secret is Secret.REDIS else _DATABASE_LOGIN
    return draft.secrets.get(secret) if login(found) == login(profile) else None


def draft_from_folder(machine: SiteMachine, path: str, ssh: Ssh | None, upwards: bool) -> SiteDraft:
    machine.shell.look_ahead(path, (*_LANDMARKS, *USUAL_SOCKETS), _USUALLY_READ)
    start = machine.real_path(path)
    start = posixpath.dirname(start) if start.endswith(f"/{CONFIG}") else start
    folder, site = start, None if ssh else site_holding(start)
    while not (layout := _layout(machine.shell, folder) or _served_layout(site, folder)):
        if not upwards or folder.rstrip("/") == posixpath.dirname(folder).rstrip("/"):
            raise NotWordPress(
                f"There is no {CONFIG} in {printable(start)}. Choose the folder that WordPress is "
                "installed in."
            )
        folder = posixpath.dirname(folder)
    if site and Path(layout[1]).is_relative_to(site.root):
        return _served_draft(site, *layout, machine.php_command)
    draft = draft_from_file(machine, *layout, ssh)
    # A link such as `current` moves with each deployment, so it is kept as it was given.
    if draft.profile.path == start and path.startswith("/") and not path.endswith(CONFIG):
        return replace(draft, profile=replace(draft.profile, path=path.rstrip("/")))
    return draft


def find_local_sites(progress: Progress) -> Import:
    """The WordPress sites of the development tools on this computer."""
    drafts, problems = {}, []
    for site in served_folders():
        progress.check()
        if layout := _served_layout(site, site.root.as_posix()):
            try:
                drafts[layout] = _served_draft(site, *layout)
            except CronloupeError as error:
                problems.append(f"{printable(str(site.root))}: {error}")
    if not drafts and not problems:
        problems.append(
            "No WordPress site of Local, DDEV, Herd, MAMP, XAMPP or Studio was found on this "
            "computer. Give the site's folder instead."
        )
    return Import(tuple(drafts.values()), tuple(problems))


def _served_layout(site: LocalSite | None, folder: str) -> tuple[str, str] | None:
    """From a folder between a project's own and the one that is served."""
    if not site:
        return None
    shell = LocalShell()
    docroot = Path(shell.absolute(str(site.root / site.docroot)))
    if not (docroot.is_relative_to(folder) and Path(folder).is_relative_to(site.root)):
        return None
    layout = _layout(shell, docroot.as_posix())
    # Any folder beside WordPress's own has the same wp-config.php above it.
    return layout if layout and shell.existing([f"{layout[1]}/wp-load.php"]) else None


def _served_draft(site: LocalSite, file: str, folder: str, php_command: str = "php") -> SiteDraft:
    """A PHP command that the user gave goes before the tool's."""
    php_command = (site.php_command or "php") if php_command == "php" else php_command
    return draft_from_file(_ServedMachine(site, php_command), file, folder, None, site)


class _ServedMachine(SiteMachine):
    def __init__(self, site: LocalSite, php_command: str) -> None:
        super().__init__(LocalShell(), php_command)
        self._site = site
        if site.socket or site.port or site.database_container:
            self.default_socket = site.socket

    def variable(self, name: str) -> str | None:
        if self._site.database_container:
            return self._site.variables.get(name)
        return super().variable(name)


def _layout(shell: Shell, folder: str) -> tuple[str, str] | None:
    """The configuration file and the folder of WordPress itself."""
    parent = posixpath.dirname(folder)
    outer_install = f"{parent}/wp-settings.php"
    cores = [folder, *(f"{folder}/{name}" for name in _SUBFOLDERS)]
    wanted = [folder, f"{parent}/{CONFIG}", outer_install, f"{folder}/web/{CONFIG}"]
    wanted += [f"{folder}/{CONFIG}", *(f"{core}/wp-load.php" for core in cores)]
    there = shell.existing(wanted)
    core = next((core for core in cores if f"{core}/wp-load.php" in there), folder)
    if f"{folder}/{CONFIG}" in there:
        # A WordPress further down that has its own configuration is another site.
        is_separate = core != folder and shell.existing([f"{core}/{CONFIG}"])
        return f"{folder}/{CONFIG}", folder if is_separate else core
    if core == f"{folder}/web/wp" and f"{folder}/web/{CONFIG}" in there:
        return f"{folder}/web/{CONFIG}", core
    # WordPress looks one folder up, unless another install lives there.
    if folder in there and f"{parent}/{CONFIG}" in there and outer_install not in there:
        return f"{parent}/{CONFIG}", folder
    return None


def draft_from_file(
    machine: SiteMachine, file: str, folder: str, ssh: Ssh | None, site: LocalSite | None = None
) -> SiteDraft:
    """`folder` is WordPress's own, or empty for a configuration that was copied out of it."""
    config = read_config(machine.read(file) or b"", machine.real_path(file), machine, folder)
    if not folder:
        return from_config.draft_from_config(config)
    names = reversed(folder.partition("/releases/")[0].split("/"))
    name = next((name for name in names if name.lower() not in _PLAIN_NAMES), "")
    content = config.text("WP_CONTENT_DIR") or f"{folder}/wp-content"
    if _uses_sqlite(machine, config, content):
        draft = _sqlite_draft(machine, config, content, name)
    else:
        uses_redis = b"Redis Object Cache" in _drop_in(machine, f"{content}/object-cache.php")
        draft = from_config.draft_from_config(config, name, uses_redis)
    # With the folder at hand, the address is read from it whenever it is needed.
    profile = replace(draft.profile, ssh=ssh, path=folder, php_command=machine.php_command, url="")
    db_host = (config.text("DB_HOST") or "").lower()
    if db_host == "localhost" and not profile.sqlite_file:
        profile = replace(profile, socket=machine.default_socket)
    profile = as_served(profile, site, db_host) if site else profile
    return replace(draft, profile=validated(profile, complete=False))


def _drop_in(machine: SiteMachine, path: str) -> bytes:
    with contextlib.suppress(AccessDenied, InvalidInput):
        return machine.read(path) or b""
    return b""


def _uses_sqlite(machine: SiteMachine, config: WpConfig, content: str) -> bool:
    engine = config.text("DB_ENGINE") or config.text("DATABASE_TYPE") or "sqlite"
    return engine == "sqlite" and b"sqlite" in _drop_in(machine, f"{content}/db.php")[:4000].lower()


def _sqlite_draft(machine: SiteMachine, config: WpConfig, content: str, name: str) -> SiteDraft:
    folder = config.text("FQDBDIR") or config.text("DB_DIR") or f"{content}/database"
    file = config.text("FQDB") or posixpath.join(folder, config.text("DB_FILE") or ".ht.sqlite")
    for setting in ("FQDB", "FQDBDIR", "DB_DIR", "DB_FILE"):
        if setting in config.values and (why := config.depends_on(setting)):
            raise InvalidInput(f"{setting} depends on {printable(why)}. Choose the SQLite file.")
    if not machine.exists(file):
        raise NotWordPress(f"The site uses SQLite, but there is no file at {printable(file)}.")
    return SiteDraft(
        Profile(
            site_name(from_config.site_url(config), name, "SQLite site"),
            sqlite_file=machine.real_path(file),
            prefix=config.text(PREFIX) or "",
            environment=from_config.site_environment(config),
        )
    )
