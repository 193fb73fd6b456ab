"""All the WordPress sites of an SSH account."""

import contextlib
import posixpath
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from cronloupe_core.access.transport.link import Link
from cronloupe_core.access.transport.site_machine import SiteMachine
from cronloupe_core.base.errors import AccessDenied, InvalidInput, NotWordPress
from cronloupe_core.base.profile import Profile, Secret, Secrets, Ssh
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import printable, to_text
from cronloupe_core.fleet.importing.draft import Import, SiteDraft
from cronloupe_core.fleet.importing.folder import draft_from_folder
from cronloupe_core.store.validation import validated

USUAL_FOLDERS = ("~", "/var/www", "/srv", "/opt/bitnami")
SEARCH_SECONDS = 90
DEPTH = 7
WORKERS = 6

_SKIPPED = (
    *(".*", "wp-admin", "wp-content", "wp-includes"),
    *("Maildir", "node_modules", "uploads", "vendor"),
)


def find_sites(
    ssh: Ssh,
    secrets: Secrets,
    progress: Progress | None = None,
    folders: Sequence[str] = USUAL_FOLDERS,
) -> Import:
    progress = progress or Progress()
    way = validated(Profile("", ssh=ssh), complete=False)
    with contextlib.closing(Link(way, secrets)) as link:
        machine = SiteMachine(link.shell, way.php_command)
        progress.step(f"Searching {ssh.host} for WordPress")
        paths, problems = _search(machine, folders, progress)
        login = {
            secret: value
            for secret in (Secret.SSH_PASSWORD, Secret.SSH_PASSPHRASE, Secret.SSH_JUMP_PASSWORD)
            if (value := secrets.without_asking(secret))
        }

        def read(path: str) -> SiteDraft | str:
            progress.check()
            try:
                draft = draft_from_folder(machine, path, way.ssh, upwards=False)
            except (AccessDenied, InvalidInput, NotWordPress) as error:
                return f"{printable(path)}: {error}"
            return replace(draft, secrets={**login, **draft.secrets})

        drafts: list[SiteDraft] = []
        with ThreadPoolExecutor(WORKERS) as pool:
            for number, result in enumerate(pool.map(read, paths), 1):
                progress.step(f"Reading site {number} of {len(paths)}")
                if isinstance(result, str):
                    problems.append(result)
                else:
                    drafts.append(result)
    if not drafts and not problems:
        raise NotWordPress(
            f"No WordPress was found on {ssh.host} under {', '.join(folders)}. Name its folder."
        )
    return Import(tuple(drafts), tuple(problems))


def _search(
    machine: SiteMachine, folders: Sequence[str], progress: Progress
) -> tuple[list[str], list[str]]:
    roots = machine.shell.existing(list(filter(None, map(machine.real_path, folders))))
    if not roots:
        return [], []
    skipped = [word for name in _SKIPPED for word in ("-o", "-name", name)][1:]
    # Links are followed: deployment tools and hosting panels put sites behind them.
    command = ["find", "-L", *roots, "-mindepth", "1", "-maxdepth", str(DEPTH)]
    command += ["(", *skipped, ")", "-prune", "-o", "-name", "wp-load.php", "-print0"]
    done = machine.shell.run(command, timeout=SEARCH_SECONDS, progress=progress)
    progress.check()
    found = sorted(map(posixpath.dirname, to_text(done.stdout).split("\0")[:-1]))
    # Beside a `current` link, the numbered releases are the same site's past.
    deployed = tuple(f"{p.partition('/current/')[0]}/releases/" for p in (f"{f}/" for f in found))
    live = [path for path in found if not path.startswith(deployed)]
    with ThreadPoolExecutor(WORKERS) as pool:
        unique = dict(zip(pool.map(machine.real_path, live), live, strict=True))
    late = f"The search stopped after {SEARCH_SECONDS} seconds. Name a folder to find the rest."
    return sorted(unique.values()), [late] if done.timed_out else []
