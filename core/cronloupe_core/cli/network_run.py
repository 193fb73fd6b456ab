"""A crontab's line for a whole network: one look at every site, then only those with work."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from cronloupe_core.base.errors import Cancelled, CronloupeError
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
    visit = partial(_visit, context, act)
    # Questions come one at a time, and a run through wp-cron.php waits for other PHP to end.
    if console.can_ask or not network.profile.path:
        answers = [visit(site) for site in busy]
    else:
        with context.stopping_safely():
            found = list(fleet.map(busy, visit, context.progress))
        answers = [each.value or Answer(each.site, error=each.error) for each in found]
    if context.progress.cancelled:
        raise KeyboardInterrupt
    if failures := sum(bool(answer.error) for answer in answers):
        raise SitesFailed(f"{count(failures, 'site')} of {len(members):,} failed.")
    return [*(answer.value for answer in answers), *[()] * (len(members) - len(busy))]


def _needs_visit(answer: Answer[Snapshot], work_of: Callable[[Snapshot], Sequence[object]]) -> bool:
    """Whatever is wrong with a site is told at its visit."""
    try:
        return not answer.value or bool(answer.value.overwritten or work_of(answer.value))
    except CronloupeError:
        return True


def _visit(context: Context, act: Callable[[Site], T], site: Site) -> Answer[T]:
    if context.progress.cancelled:
        return Answer(site)
    context.console.label = site.profile.name
    try:
        with site:
            return Answer(site, act(site))
    except Cancelled:
        raise
    except CronloupeError as error:
        context.console.error(str(error))
        return Answer(site, error=error)
    finally:
        context.console.label = ""
