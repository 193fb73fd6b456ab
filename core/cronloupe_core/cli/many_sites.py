"""The sites of --all-sites and --network, one after another."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import AccessDenied, CronloupeError
from cronloupe_core.cli.console import Console
from cronloupe_core.cli.line import Line
from cronloupe_core.cli.opening import connect, secrets_of
from cronloupe_core.cli.targets import Target
from cronloupe_core.fleet.fleet import Answer, Fleet
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.site import Site

if TYPE_CHECKING:
    from cronloupe_core.fleet.network import Member

_READ_AT_ONCE = 100


@dataclass(frozen=True)
class Visit:
    label: str
    site: Site | CronloupeError
    snapshot: Snapshot | None = None  # Of the database only, where it was read ahead.

    def opened(self) -> Site:
        """Returns the site, or raises the error that kept it from being opened."""
        if isinstance(self.site, CronloupeError):
            raise self.site
        return self.site


def visits(
    fleet: Fleet, targets: Sequence[Target], line: Line, console: Console, read_ahead: bool
) -> Generator[Visit, None, None]:
    """Only lists read ahead: a write must see the site as it is, with no idle connection beside."""
    for start in range(0, len(targets), _READ_AT_ONCE):
        batch = targets[start : start + _READ_AT_ONCE]
        with ExitStack() as opened:
            answers: dict[str, Answer[Snapshot]] = {}
            if read_ahead and len(targets) > 1:
                sites = [fleet.open(t.profile, secrets_of(t, console)) for t in batch]
                for site in sites:
                    opened.callback(fleet.release, site)
                for answer in fleet.map(sites, _read, repeatable=True):
                    answers[answer.site.profile.id] = answer
                    console.status(f"Read {start + len(answers):,} of {len(targets):,} sites")
            for target in batch:
                yield from _visits(
                    fleet, target, answers.get(target.profile.id), line, console, read_ahead
                )


def _read(site: Site) -> Snapshot:
    return site.snapshot(database_only=True, table_locks=False)


def _visits(
    fleet: Fleet,
    target: Target,
    early: Answer[Snapshot] | None,
    line: Line,
    console: Console,
    read_ahead: bool,
) -> Iterator[Visit]:
    name = target.profile.name
    try:
        if (
            early
            and early.error
            and not (console.can_ask and isinstance(early.error, AccessDenied))
        ):
            raise early.error
        site = early.site if early and early.value else connect(fleet, target, console)
        try:
            if line.flag("network") and (site.is_network or not line.flag("all-sites")):
                yield from _members(fleet, site, console, read_ahead)
            else:
                member = fleet.site_at(site)
                yield Visit(name, member, early.value if early and member is site else None)
        finally:
            fleet.release(site)
    except CronloupeError as error:
        if not line.flag("all-sites"):
            raise
        yield Visit(name, error)


def is_passed_over(member: "Member", console: Console) -> bool:
    """Archived, spam and deleted sites are only listed."""
    if member.blog.flags:
        console.log(f"Passed over {member.blog.address}: it is {member.blog.flags[0]}.")
    return bool(member.blog.flags)


def _members(fleet: Fleet, site: Site, console: Console, read_ahead: bool) -> Iterator[Visit]:
    members = fleet.members(site)
    answers = {a.site: a for a in fleet.member_snapshots(site, members)} if read_ahead else {}
    for member in members:
        answer = answers.get(member, Answer(member))
        if not read_ahead and is_passed_over(member, console):
            continue
        with member:
            yield Visit(member.blog.address, answer.error or member, answer.value)
