"""Which sites a command line means."""

import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from cronloupe_core.base.errors import InvalidInput, NotWordPress
from cronloupe_core.base.profile import Profile, Scheduler, Secret, Secrets, parse_ssh
from cronloupe_core.base.text import printable, some
from cronloupe_core.cli.line import Line
from cronloupe_core.fleet.fleet import Fleet
from cronloupe_core.fleet.importing.draft import SiteDraft
from cronloupe_core.store.validation import missing_fields, validated

_LIVELIEST_DEMO = "shop"
_CONTAINER = re.compile(r"(docker|docker-compose|docker-compose-run|vagrant):(?![0-9]+(/|~|$))")


@dataclass(frozen=True)
class Target:
    profile: Profile
    saved: bool = False
    known: Mapping[Secret, str] = field(default_factory=dict, repr=False)


def choose_targets(line: Line, ssh_secrets: Secrets, fleet: Fleet) -> list[Target]:
    given = [name for name in ("site", "all-sites", "db", "wp") if name in line.options]
    if len(given) > 1:
        raise InvalidInput(f"Please use either --{given[0]} or --{given[1]}.")
    if line.flag("all-sites") and (own := {"prefix", "url"} & set(line.options)):
        raise InvalidInput(f"--{min(own)} describes one site, so it cannot go with --all-sites.")
    if given in (["site"], ["all-sites"]):
        line.refuse_beside(given[0], "path", "ssh")
    if line.flag("demo"):
        line.refuse_beside("demo", "db", "wp", "path", "ssh")
        targets = _demo_targets(line)
    elif line.flag("all-sites") or line.value("site") is not None:
        targets = _saved_targets(line.value("site"))
    else:
        draft = described_site(line, ssh_secrets, fleet)
        profile = draft.profile
        if not (profile.ssh or line.value("php") or shutil.which("php")):
            profile = replace(profile, path="")
        targets = [Target(profile, known=draft.secrets)]
    if line.site_group is not None:
        targets = _in_group(targets, line.site_group)
    return [replace(target, profile=with_options(target.profile, line)) for target in targets]


def _in_group(targets: list[Target], name: str) -> list[Target]:
    wanted = name.strip().casefold()
    members = [each for each in targets if each.profile.group.casefold() == wanted]
    if not (wanted and members):
        groups = some(sorted({each.profile.group for each in targets} - {""})) or "none"
        raise InvalidInput(printable(f"No site is in the group '{name}'. Groups: {groups}."))
    return members


def _demo_targets(line: Line) -> list[Target]:
    from cronloupe_core.fleet.demo import demo_profiles

    profiles = demo_profiles()
    if line.flag("all-sites"):
        return list(map(Target, profiles))
    name = (line.value("site") or _LIVELIEST_DEMO).strip().casefold()
    for profile in profiles:
        if name in profile.name.casefold() or name in profile.id:
            return [Target(profile)]
    names = ", ".join(profile.name for profile in profiles)
    raise InvalidInput(f"No sample site is named '{line.value('site')}'. There are {names}.")


def _saved_targets(name: str | None) -> list[Target]:
    from cronloupe_core.store.profiles import ProfileStore

    store = ProfileStore()
    profiles = store.load() if name is None else [store.find(name)]
    if not profiles:
        raise InvalidInput("No site is saved yet. Add one with 'cronloupe-cli site add'.")
    return [Target(profile, saved=True) for profile in profiles]


def described_site(line: Line, ssh_secrets: Secrets, fleet: Fleet) -> SiteDraft:
    """The site that --db, --wp, --path or --ssh describes; by default, the current folder's."""
    if (login := line.value("wp")) is not None:
        from cronloupe_core.fleet.importing.url import profile_from_login

        line.refuse_beside("wp", "db", "path", "ssh", "prefix", "php", "object-cache")
        return SiteDraft(profile_from_login(login))
    if line.value("http") or _CONTAINER.match(line.value("ssh") or ""):  # As in wp-cli.yml.
        raise InvalidInput(
            f"{line.value('http') or line.value('ssh')} is no SSH server, and WP-CLI's other ways "
            "to a site are not followed. Use --site or --db."
        )
    server, slash, remote_path = (line.value("ssh") or "").partition("/")
    if server.endswith("~"):
        server, slash = server[:-1], f"~{slash}"
    ssh = parse_ssh(server.rstrip(":")) if server else None
    if ssh:  # An alias in wp-cli.yml may give these.
        ssh = replace(ssh, jump=line.value("proxyjump") or "", key_file=line.value("key") or "")
    path = line.value("path") or f"{slash}{remote_path}"
    if (url := line.value("db")) is not None:
        from cronloupe_core.fleet.importing.url import profile_from_url

        profile = profile_from_url(url)
        profile = replace(profile, ssh=ssh or profile.ssh)
        if path and not profile.ssh:
            path = str(Path(path).expanduser().resolve())
        return SiteDraft(replace(profile, path=path))
    from cronloupe_core.fleet.importing.folder import profile_from_folder

    php = line.value("php") or "php"
    way = validated(Profile("", ssh=ssh, path=path or "."), complete=False) if ssh else None
    if way:  # One login serves for reading the folder and for the site.
        fleet.log_in(way, ssh_secrets)
    try:
        draft = profile_from_folder(
            path or ".", ssh, ssh_secrets, php_command=php, upwards=not path
        )
    except NotWordPress as error:
        raise NotWordPress(
            f"This does not seem to be a WordPress installation. {error} Or use --site, --db or "
            "--demo."
        ) from error
    if missing_fields(draft.profile):
        raise InvalidInput(
            f"wp-config.php does not give {', '.join(draft.missing)}. {' '.join(draft.notes)} "
            "Name the database with --db."
        )
    return draft


def with_options(profile: Profile, line: Line) -> Profile:
    return validated(
        replace(
            profile,
            prefix=line.value("prefix") or profile.prefix,
            object_cache=line.value("object-cache") or profile.object_cache,
            php_command=line.value("php") or profile.php_command,
            scheduler=Scheduler(line.value("scheduler") or profile.scheduler),
        )
    )
