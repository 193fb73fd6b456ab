"""`event run`."""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import CronBusy, CronloupeError, Refused
from cronloupe_core.base.text import duration, printable
from cronloupe_core.cli.console import is_terminal
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.event_selection import SELECTION, selector
from cronloupe_core.cli.event_text import counted, event_line, tell_evidence
from cronloupe_core.cli.spec import SITE, WRITE, Command
from cronloupe_core.model.cron.arguments import plain_args
from cronloupe_core.model.cron.edits import described
from cronloupe_core.model.cron.event import NO_ARGS, Event
from cronloupe_core.model.cron.lock_value import CRON_LOCK, STALE_AFTER, is_ours
from cronloupe_core.model.cron.make_due import is_runnable
from cronloupe_core.model.cron.masking import masked
from cronloupe_core.model.crontrol.plugin_options import paused_hooks
from cronloupe_core.model.locks.cron_lock import NAME as CRON_LOCK_NAME
from cronloupe_core.model.locks.lock import LockState
from cronloupe_core.model.result import ItemResult, ItemState
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.operations.run.run import RunEvents
from cronloupe_core.store.retention import expire_if_due

if TYPE_CHECKING:
    from cronloupe_core.site import Site


_IN_PROGRESS = "A cron event run is already in progress; skipping."


def _run(context: Context) -> None:
    select = selector(context)

    def run_chosen(site: "Site") -> Sequence[ItemResult] | None:
        snapshot = context.snapshot(site, database_only=True)
        events = select(snapshot)
        if events and _gives_way(context, snapshot):
            context.console.warning(_IN_PROGRESS)
            return None
        warn = context.console.warning if context.line.words else context.console.hint
        for hook in sorted(paused_hooks(snapshot.settings) & {event.hook for event in events}):
            warn(f"WP Crontrol has paused '{hook}', so its callbacks are skipped.")
        return _run_on_site(context, site, events)

    flag = context.line.flag
    if flag("network") and flag("due-now") and not (flag("all-sites") or context.dry_run):
        from cronloupe_core.cli.network_run import each_member_with_work

        reports = each_member_with_work(context, select, run_chosen)
    else:
        reports = context.each_site(run_chosen)
    if context.dry_run or all(report is None for report in reports):
        return
    if not any(reports):
        expire_if_due()
    states = Counter(run.state for report in reports for run in report or ())
    across = f" across {counted(len(reports), 'site')}" if context.has_many_sites else ""
    total = f"Executed a total of {counted(states.pop(ItemState.RAN, 0))}{across}."
    rest = ", ".join(f"{number} {state}" for state, number in states.items())
    if states[ItemState.FAILED] or states[ItemState.NOT_RUN]:
        raise CronloupeError(f"{total} Besides: {rest}.")
    if states:
        context.console.warning(f"{total} Besides: {rest}.")
    else:
        context.console.success(total)


def _gives_way(context: Context, snapshot: Snapshot) -> bool:
    """As `wp cron`: a crontab's line does not wait for a run that WordPress has just started."""
    line = context.line
    if not line.flag("due-now") or line.value("wait") or line.flag("anyway") or context.dry_run:
        return False
    return any(
        row.name == CRON_LOCK and not is_ours(row.value)
        for lock in snapshot.locks
        if lock.state is LockState.HELD
        for row in lock.rows
    )


def _tell_of_giving_way(context: Context, snapshot: Snapshot, waiting: int) -> None:
    """Past WordPress's timeout the lock may be a dead run's, so --quiet does not hide that."""
    lock = next((lock for lock in snapshot.locks if lock.name == CRON_LOCK_NAME), None)
    if not (lock and lock.taken and lock.expires and snapshot.taken > lock.expires):
        context.console.warning(_IN_PROGRESS)
        return
    context.console.alert(
        f"Skipped {counted(waiting, 'due event')}: a cron run took the lock "
        f"{duration(snapshot.taken - lock.taken)} ago, and may still be working. Cronloupe takes "
        f"the lock over once it is {duration(STALE_AFTER)} old. If that run has died, free it "
        f"with 'lock release {CRON_LOCK_NAME} --force'."
    )


def _run_on_site(
    context: Context, site: "Site", events: list[Event]
) -> Sequence[ItemResult] | None:
    """None where another run was in progress."""
    line, console = context.line, context.console
    if not line.words:
        # One damaged entry must not stop a crontab line from running the rest.
        sound = [event for event in events if is_runnable(event) and not event.has_failed]
        if skipped := len(events) - len(sound):
            console.alert(f"Skipped {counted(skipped, 'damaged event')}. See 'event list'.")
        events = sound
    if not (events or context.dry_run):
        return ()
    operation = RunEvents(events, advance=True)
    preview = context.preview(site, operation)
    if others := [
        item.event for item in preview.having(ItemState.ALSO_DUE) if item.event and events
    ]:
        if excluded := {event.hook for event in others} & set(line.names("exclude")):
            raise Refused(
                f"wp-cron.php runs every due event, so '{printable(min(excluded))}' cannot be left "
                "out. With the site's folder (--path), only chosen events run."
            )
        console.warning(f"wp-cron.php also runs the others that are due: {described(others)}.")
    if context.dry_run:
        context.show_dry_run(preview.summary, [event_line(event) for event in events])
        return ()
    try:
        runs = context.carry_out(site, operation).items
    except CronBusy:
        if not line.flag("due-now"):
            raise
        _tell_of_giving_way(context, site.snapshot(database_only=True), len(events))
        return None
    if line.flag("due-now"):  # Another runner was first, as happens wherever there are two.
        runs = tuple(run for run in runs if not run.was_gone)
    for run in runs:
        _tell(context, run)
    return runs


def _tell(context: Context, run: ItemResult) -> None:
    console, hook = context.console, printable(run.name)
    if run.output:
        console.log(run.output)
    # A crontab mails standard error, where `wp cron` keeps a job's warnings to itself.
    is_mailed = run.state is ItemState.RAN and not is_terminal(sys.stderr)
    for error in run.php_errors:
        (console.log if is_mailed else console.warning)(f"{hook}: {error}")
    if run.state is ItemState.RAN:
        console.log(f"Executed the cron event '{hook}' in {round(run.seconds or 0, 3):g}s.")
        if run.detail:
            is_printed = run.have_requests_failed and is_mailed
            (console.log if is_printed else console.hint)(f"{hook}: {run.detail}")
        if run.event and run.event.args != NO_ARGS and context.line.value("debug") == "cron":
            _log_arguments(run.event)
    else:
        failed = run.state in (ItemState.FAILED, ItemState.NOT_RUN)
        say = console.alert if failed else console.warning
        say(f"The cron event '{hook}': {run.state}. {run.detail}")
    tell_evidence(console, run)


def _log_arguments(event: Event) -> None:
    from cronloupe_core.base.debug_log import cron_log

    shown = plain_args(masked(event.args))
    cron_log.debug("Arguments: %s", json.dumps(shown, separators=(",", ":")))


COMMANDS = (
    Command(
        "event run",
        "Run events now, and move recurring ones on.",
        _run,
        "[HOOK...]",
        options=(*SELECTION, *WRITE, *SITE),
        details="With a WordPress folder and PHP, exactly the chosen events run, and their output "
        "and errors are shown. Otherwise they run through wp-cron.php, with whatever else is due.",
        examples=("event run --due-now --path=/var/www/html --quiet", "event run my_hook"),
    ),
)
