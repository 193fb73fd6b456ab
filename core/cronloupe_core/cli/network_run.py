"""A crontab's line for a whole network: one look at every site, then only those with work."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.base.text import count
from cronloupe_core.cli.context import Context, SitesFailed
from cronloupe_core.cli.many_sites import is_passed_over
from cronloupe_core.cli.opening import connect
from cronloupe_core.fleet.fleet import Answer
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.site import Site

T = TypeVar("T")


def each_member_with_work(
    context: Context,
    work_of: Callable[[Snapshot], Sequence[object]],
    act: Callable[[Site], Sequence[T] | None],
) -> list[Sequence[T] | None]:
    """As `Context.each_site`, in no order. A site without work gives no items."""
    fleet, console = context.fleet, context.console
    network = connect(fleet, context.targets[0], console)
    members = [each for each in fleet.members(network) if not is_passed_over(each, console)]
    busy = [a.site for a in fleet.member_snapshots(network, members) if _needs_visit(a, work_of)]
    reports: list[Sequence[T] | None] = [()] * (len(members) - len(busy))
    failures: list[CronloupeError] = []

    def visit(site: Site) -> None:
        if not context.progress.cancelled:
            with context.visiting(site.profile.name, failures), site:
                reports.append(act(site))

    # Questions come one at a time, and a run through wp-cron.php waits for other PHP to end.
    if console.can_ask or not network.profile.path:
        for site in busy:
            visit(site)
    else:
        with context.stopping_safely():
            answers = list(fleet.map(busy, visit, context.progress))
        failures += [answer.error for answer in answers if answer.error]
    if context.progress.cancelled:
        raise KeyboardInterrupt
    if failures:
        raise SitesFailed(f"{count(len(failures), 'site')} of {len(members):,} failed.")
    return reports


def _needs_visit(answer: Answer[Snapshot], work_of: Callable[[Snapshot], Sequence[object]]) -> bool:
    """Whatever is wrong with a site is told at its visit."""
    try:
        return not answer.value or bool(answer.value.overwritten or work_of(answer.value))
    except CronloupeError:
        return True
