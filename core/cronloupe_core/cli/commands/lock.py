"""lock list, release, hold and monitor."""

import math
from typing import TYPE_CHECKING

from cronloupe_core.base.durations import parse_duration
from cronloupe_core.base.errors import InvalidInput, Refused
from cronloupe_core.base.text import count, duration, relative, to_text
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.event_text import gmt_or_none
from cronloupe_core.cli.line import suggestion
from cronloupe_core.cli.listing import Fields, Listing
from cronloupe_core.cli.spec import DRY_RUN, FILTERS, LIST, SITE, WRITE, Command, Option
from cronloupe_core.model.locks.lock import Lock, LockState
from cronloupe_core.model.result import ItemState, Outcome
from cronloupe_core.operations.locks.release import ReleaseLocks
from cronloupe_core.store.lock_patterns import load_catalogue

if TYPE_CHECKING:
    from cronloupe_core.model.snapshot import Snapshot
    from cronloupe_core.site import Site


def _fields(now: float) -> Fields[Lock]:
    return {
        "name": lambda lock: lock.name,
        "state": lambda lock: lock.state.value,
        "owner": lambda lock: lock.owner,
        "age": lambda lock: lock.taken and duration(max(now - lock.taken, 0)),
        "expires": lambda lock: lock.expires and relative(lock.expires - now),
        "taken_gmt": lambda lock: gmt_or_none(lock.taken),
        "expires_gmt": lambda lock: gmt_or_none(lock.expires),
        "blocks": lambda lock: lock.blocks,
        "reason": lambda lock: lock.reason,
        "release": lambda lock: lock.effect,
        "rows": lambda lock: {r.name: to_text(r.value) for r in lock.rows} or dict(lock.details),
    }


def _snapshot(context: Context, site: "Site") -> "Snapshot":
    snapshot = context.snapshot(site)
    context.console.warnings(snapshot.cache.unseen_locks, load_catalogue().problem)
    return snapshot


def _list(context: Context) -> None:
    def read(site: "Site", _: Listing) -> tuple[tuple[Lock, ...], Fields[Lock]]:
        snapshot = _snapshot(context, site)
        return snapshot.locks, _fields(snapshot.now())

    context.list_rows(read, ("name", "state", "owner", "age", "expires"), "name")


def _named(locks: tuple[Lock, ...], name: str, may_be_missing: bool) -> list[Lock]:
    found = [lock for lock in locks if lock.place[1] == name]
    found = found or [lock for lock in locks if lock.name == name]
    if not found and not may_be_missing:
        hint = suggestion(name, (lock.name for lock in locks)) or " See 'lock list'."
        raise InvalidInput(f"No lock named '{name}' is taken.{hint}")
    return found


def _release(context: Context) -> None:
    names, stale = context.line.words, context.line.flag("stale")
    if bool(names) == stale:
        raise InvalidInput("Either name the locks to release, or use --stale.")
    force = context.line.flag("force") and not stale

    def release(site: "Site") -> None:
        locks = _snapshot(context, site).locks
        chosen = [lock for name in names for lock in _named(locks, name, context.has_many_sites)]
        chosen += [lock for lock in locks if stale and lock.state is LockState.STALE]
        if not chosen:
            context.console.success(f"No {'stale' if stale else 'such'} lock to release.")
            return
        result = context.carry_out(site, ReleaseLocks(chosen, force))
        for item in result.items:
            if item.state is ItemState.PLANNED:
                context.console.log(f"Would release {item.name}. {item.detail}")
            elif item.state is ItemState.DONE:
                context.console.log(f"Released {item.name}.")
            elif item.was_gone:
                context.console.log(f"{item.name} had been released already.")
        if result.errors:
            raise Refused(" ".join(dict.fromkeys(map(str, result.errors))))
        released = count(len(result.having(ItemState.PLANNED, ItemState.DONE)), "lock")
        if context.dry_run:
            context.show_dry_run(f"Release {released}")
        else:
            context.report(result, f"Released {released}.")

    context.each_site(release)


def _hold(context: Context) -> int:
    from cronloupe_core.operations.locks.hold import BEAT_SECONDS, LEASE, EndHold, Hold, RenewHold

    length, keep = context.line.value("for"), context.line.flag("keep")
    if length is not None and keep:
        raise InvalidInput("Use either --for or --keep.")
    seconds = math.inf if keep else LEASE if length is None else parse_duration(length)
    hold, site = Hold(context.line.words[0], seconds, context.line.flag("force")), context.site()
    # From before it is taken, or a signal just after that would leave it behind.
    with context.stopping_safely():
        context.apply(site, hold)
        if context.dry_run or not hold.needs_heartbeat:
            return 0
        context.console.log("Keep this running to renew the hold. Ctrl+C ends it.")
        while hold.needs_heartbeat and context.progress.pause(BEAT_SECONDS):
            for warning in site.apply(RenewHold(hold)).warnings:
                context.console.alert(warning)
            context.progress.step("The hold has lapsed." if hold.is_lapsed else hold.message)
        if context.progress.cancelled:
            ended = site.apply(EndHold(hold))
            for warning in ended.warnings:
                context.console.alert(warning)
            was_ours = ended.outcome is not Outcome.UNCHANGED
            context.console.log("Released it." if was_ours else "Stopped renewing it.")
    return int(bool(hold.warning))


def _monitor(context: Context) -> int:
    from cronloupe_core.cli.lock_monitor import run_monitors

    return run_monitors(context)


COMMANDS = (
    Command(
        "lock list",
        "List the locks that are taken.",
        _list,
        options=(*LIST, *SITE),
        other_options=FILTERS,
        details="A lock's state is held, stale or unknown. Fields: " + ", ".join(_fields(0)) + ".",
        examples=("lock list", "lock list --state=stale --fields=name,reason --all-sites"),
    ),
    Command(
        "lock release",
        "Release locks as their owners would.",
        _release,
        "[NAME...]",
        (
            Option("stale", "Release every stale lock."),
            Option("force", "Release a named lock even if it is not stale."),
            *WRITE,
            *SITE,
        ),
        ("lock release --stale", "lock release core_updater.lock --force"),
        "A lock that changes between being read and being released is left alone.",
    ),
    Command(
        "lock hold",
        "Take or extend a job lock or doing_cron, to keep jobs from running.",
        _hold,
        "NAME",
        (
            Option("for", "How long to hold it, such as 90s, 30m or 2h (10m).", "TIME"),
            Option("keep", "Keep running and hold it until Ctrl+C."),
            Option("force", "Take doing_cron even from a run that may be going on."),
            *WRITE,
            *SITE,
        ),
        ("lock hold shop_cron_lock_import --for=2h", "lock hold doing_cron --keep"),
        "WordPress honours doing_cron for ten minutes at most, so for a longer hold the command "
        "keeps running and renews it. If it lapses, as when this computer sleeps, the command "
        "names the gap, takes the lock again, and exits with 1 in the end. End a hold early "
        "with 'lock release NAME --force'.",
    ),
    Command(
        "lock monitor",
        "Keep releasing stale locks.",
        _monitor,
        options=(
            Option("grace", "How long a lock must have been stale (30s).", "TIME"),
            Option("interval", "The time between checks (30s).", "TIME"),
            Option("once", "Check once and exit, as for a crontab."),
            Option("log", "Also append what happens to this file.", "FILE"),
            DRY_RUN,
            *SITE,
        ),
        examples=("lock monitor --all-sites --log=locks.log", "lock monitor --once --dry-run"),
        details="It never releases a lock that is held or unknown, nor doing_cron while its run "
        "may still be going. Several monitors can watch one site.",
    ),
)
