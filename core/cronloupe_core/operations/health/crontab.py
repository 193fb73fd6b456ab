"""Puts a site's line into a crontab, and takes it out. Every other line keeps its bytes."""

from __future__ import annotations

import hashlib
import shlex
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import Refused, StoreFailure
from cronloupe_core.base.profile import Profile
from cronloupe_core.base.text import printable, to_bytes, to_text
from cronloupe_core.model.health.cron_proof import VERIFIED_NOTE, Proof, RemoveTestEvent, proof_in
from cronloupe_core.model.health.system_cron import (
    NO_CURL_NOTE,
    ROW_AT_RISK,
    CronLine,
    CronProgram,
    crontab_entry,
    system_cron_lines,
)
from cronloupe_core.model.result import ItemResult, ItemState, Result
from cronloupe_core.writing.operation import Operation

if TYPE_CHECKING:
    from cronloupe_core.access.site_access import SiteAccess
    from cronloupe_core.access.transport.crontab import Crontab
    from cronloupe_core.base.progress import Progress
    from cronloupe_core.writing.writer import Writer

_CRONS_PATH = ("/usr/bin", "/bin")
_LOCAL_HOSTS = ("", "localhost", "127.0.0.1", "::1")
_NO_LINE = (
    "A line with curl would fail as the spawn test did. Remove that cause and test again, or give "
    "the profile the site's folder, for a line that runs on the server."
)
_MOST_BYTES = 990  # Vixie cron cuts a longer command off.


def reaches_crontab(profile: Profile) -> bool:
    return bool(profile.ssh or profile.path) and not profile.demo


def cron_lines(
    access: SiteAccess, progress: Progress, program: CronProgram | None = None
) -> list[CronLine]:
    """Unless it is asked for, curl is left out for an hour after a spawn test ruled it out."""
    from cronloupe_core.store.notes import SiteNotes
    from cronloupe_core.store.site_key import database_location

    blogs = () if access.install.network_prefix is None else access.network().blogs()
    lines = system_cron_lines(access.profile, access.address.find(progress), blogs)
    if program:
        return [line for line in lines if line.program is program]
    ruled_out_at = SiteNotes(database_location(access.profile)).get(NO_CURL_NOTE, 0)
    # The line for a site with an HTTP user logs in, which the test's request did not.
    if lines and time.time() - ruled_out_at < 3600 and not access.profile.http_user:
        lines = [line for line in lines if line.program is not CronProgram.CURL]
        if not lines:
            raise Refused(_NO_LINE)
    return lines


@dataclass(frozen=True)
class AddToCrontab(Operation):
    """In place of the line that it added before, if any."""

    program: CronProgram | None = None  # None: the best that the machine can run.

    def perform(self, writer: Writer) -> Result:
        access, crontab = writer.access, _crontab(writer)
        if not writer.reader.store.scheduler.uses_row:
            raise Refused("This site's events have a runner of their own, and need no crontab.")
        old, mark = crontab.read(), _mark(access)
        lines = cron_lines(access, writer.progress, self.program)
        line, path = _first_usable(lines, crontab, access)
        entries = [to_bytes(crontab_entry(path + command)) + mark for command in line.commands]
        if max(map(len, entries)) > _MOST_BYTES:
            raise Refused("The line would be longer than cron allows.")
        if not writer.is_preview and not set(entries) <= set(old.split(b"\n")):
            _try(writer, crontab, line, path)
        result = _rewrite(writer, crontab, old, entries, "Add the system cron to")
        return replace(result, warnings=_rivals(old, mark, access.profile.path, writer.reader.url))


@dataclass(frozen=True)
class RemoveFromCrontab(Operation):
    """Only what `AddToCrontab` put there."""

    def perform(self, writer: Writer) -> Result:
        crontab = _crontab(writer)
        result = _rewrite(writer, crontab, crontab.read(), [], "Remove the system cron from")
        if not result.items:
            return replace(result, report="The crontab has no line that Cronloupe added for it.")
        warning = "While DISABLE_WP_CRON is set, no event runs without a system cron."
        code = writer.snapshot().code
        return replace(result, warnings=() if code and not code.cron_disabled else (warning,))


@dataclass(frozen=True)
class EndCronTest(Operation):
    """Removes the test event, and notes for the spawn test that it has fired."""

    def perform(self, writer: Writer) -> Result:
        from cronloupe_core.store.notes import SiteNotes

        if not writer.is_preview and proof_in(writer.snapshot()) is Proof.BY_SYSTEM_CRON:
            with suppress(StoreFailure):
                SiteNotes(writer.reader.journal.site).set(VERIFIED_NOTE, writer.now())
        return writer.edit(RemoveTestEvent())


def _crontab(writer: Writer) -> Crontab:
    from cronloupe_core.access.sql.access import SqlAccess
    from cronloupe_core.access.transport.crontab import Crontab

    access = writer.access
    if not (isinstance(access, SqlAccess) and reaches_crontab(access.profile)):
        raise Refused(
            "A crontab is reached over SSH, or through the site's folder on this computer. Add "
            "either to the profile, or paste a line yourself."
        )
    return Crontab(access.link.shell)


def _mark(access: SiteAccess) -> bytes:
    """A comment that ends each of our lines. The sites of a network share one."""
    profile = access.profile
    site = (profile.sqlite_file or profile.database, access.install.base_prefix)
    # Sites in containers often share a database's name, but not its server.
    server = "" if profile.host in _LOCAL_HOSTS else profile.host
    name = hashlib.sha256(
        ascii((*site, server, profile.port, profile.socket)).encode()
    ).hexdigest()[:10]
    return f" # cronloupe:{name}".encode()


def _first_usable(
    lines: Sequence[CronLine], crontab: Crontab, access: SiteAccess
) -> tuple[CronLine, str]:
    """The line, and the command to put before it so that cron finds its programs."""
    is_root, folders = crontab.account(sorted({name for line in lines for name in line.needs}))
    obstacles = []
    for line in lines:
        loads_wordpress = line.program is not CronProgram.CURL
        if missing := [name for name in line.needs if name not in folders]:
            why = f"the machine has no {' or '.join(missing)} on its path"
        elif not line.is_certain:
            why = "the address may be that of the site which this one copies: enter its own URL"
        elif loads_wordpress and is_root:
            why = "jobs must not run as root: log in as the site's own user"
        elif loads_wordpress and access.profile.php_command != "php":
            why = "the site needs another PHP command than the one that this would start"
        else:
            extra = [folders[name] for name in line.needs if folders[name] not in _CRONS_PATH]
            path = shlex.quote(":".join(dict.fromkeys([*extra, *_CRONS_PATH])))
            return line, f"export PATH={path}; " * bool(extra or loads_wordpress)
        obstacles.append(f"With {line.program}, {why}.")
    reasons = " ".join(obstacles) or "It needs the site's folder, or for curl its URL."
    raise Refused(f"No line can be added. {reasons}")


def _try(writer: Writer, crontab: Crontab, line: CronLine, path: str) -> None:
    if writer.snapshot().row_error:
        raise Refused(ROW_AT_RISK)
    writer.progress.step("Trying the line")
    if trouble := crontab.trouble_with(path + line.trial):
        raise Refused(
            f"The line with {line.program} failed when it was tried as cron would run it, so it "
            f"was not added. {trouble.rstrip('.')}. Correct that, or choose another program."
        )


def _rewrite(
    writer: Writer, crontab: Crontab, old: bytes, entries: list[bytes], verb: str
) -> Result:
    mark, ssh = _mark(writer.access), writer.access.profile.ssh
    lines = old.removesuffix(b"\n").split(b"\n") if old else []
    ours = [line for line in lines if line.rstrip().endswith(mark)]
    where = f"the crontab on {ssh.host if ssh else 'this computer'}"
    result = writer.result(f"{verb} {where}", has_changed=ours != entries)
    if ours == entries:
        return replace(result, report=printable(f"It is already in {where}."))
    if not writer.is_preview:
        kept = [line for line in lines if line not in ours]
        crontab.replace(old, b"".join(line + b"\n" for line in (*kept, *entries)))
    state = ItemState.PLANNED if writer.is_preview else ItemState.DONE
    replaced = "In place of the line that was added before." if ours and entries else ""
    items = [ItemResult(printable(to_text(line)), state, replaced) for line in entries or ours]
    done = f"Added the system cron to {where}." if entries else f"Removed it from {where}."
    return replace(result, items=items, report="" if writer.is_preview else printable(done))


def _rivals(crontab: bytes, mark: bytes, path: str, url: str) -> tuple[str, ...]:
    """By number only: another's line may hold a password."""
    places = [to_bytes(place) for place in (path, url.partition("://")[2]) if place]
    return tuple(
        f"Line {number} of the crontab seems to run this site's cron too. It was left alone."
        for number, line in enumerate(crontab.split(b"\n"), 1)
        if not (line.lstrip().startswith(b"#") or mark in line)
        and any(place in line for place in places)
        and (b"wp-cron.php" in line or b"event run" in line)
    )
