"""Checks of Action Scheduler's queue. A cause with a finding of its own hides the backlog's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from cronloupe_core.base.text import count
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.pause import ResumeEvents
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import (
    EditFix,
    Finding,
    Fix,
    QueueFix,
    QueueRemedy,
    ReleaseFix,
    Severity,
    age,
    listed,
    named,
    short,
)
from cronloupe_core.model.health.verdict import QUEUE, Verdict
from cronloupe_core.model.locks.lock import Lock, LockState
from cronloupe_core.model.queue.action import PAST_DUE, RUNNER_HOOK, ActionFilter
from cronloupe_core.model.queue.hold import ASYNC_LOCK
from cronloupe_core.model.queue.vitals import (
    LATE_SECONDS,
    MIGRATION_OPTION,
    SCHEMA_OPTIONS,
    WAITING_SECONDS,
    QueueVitals,
    figure,
)

# Fewer than this are the recurring actions that wait on any site where cron does.
_FEW = 25
# A backlog that is being worked off is a problem once it is this old, and needs this much longer.
_OLD_SECONDS, _SLOW_HOURS = 86400, 6
_IDLE_SECONDS = 30 * 86400
_BLOAT, _MANY_ORPHANS = 10_000, 500
_UNHOOKED = (
    f"the queue's runner is unhooked from {RUNNER_HOOK}",
    "A plugin or a snippet has removed it, usually to run `wp action-scheduler run` from a system "
    "cron instead. Add that line, or remove that code.",
)
_RUN_QUEUE = QueueFix("Run due actions", QueueRemedy.RUN, ActionFilter(PAST_DUE))


def _is_empty_lock(lock: Lock) -> bool:
    return lock.name == ASYNC_LOCK and lock.state is LockState.STALE


def queue_tables(facts: Facts) -> Iterator[Finding]:
    if not (queue := facts.queue) or not queue.faults:
        return
    if not (facts.has_queue or queue.backlog.late >= _FEW):
        return  # What a removed plugin has left.
    first, *others = sorted(queue.faults, key=lambda fault: not fault.stops_queue)
    cures = [fault.cure for fault in queue.faults if fault.cure]
    can_rebuild = len(cures) < len(queue.faults)
    if can_rebuild:
        cures.insert(0, "Action Scheduler can create what is missing, but not the rows it held.")
    remembered = sorted(queue.options.keys() & SCHEMA_OPTIONS) if can_rebuild else []
    finding = Finding(
        "queue-tables",
        Severity.CRITICAL if first.stops_queue else Severity.WARNING,
        f"Action Scheduler cannot {'work' if first.stops_queue else 'log'}: {first.text}",
        (*(f"{fault.text}." for fault in others), *_waiting(facts, queue)),
        " ".join(cures),
        subject=QUEUE,
        verdict=Verdict.DAMAGED,
        explains=("queue-backlog",) if first.stops_queue else (),
    )
    rebuild = QueueFix("Rebuild queue tables", QueueRemedy.REBUILD)
    yield _with_repeated_setup(facts, finding, rebuild, remembered)


def _with_repeated_setup(
    facts: Facts, finding: Finding, fix: QueueFix, options: Sequence[str]
) -> Finding:
    """Action Scheduler repeats a step of its set-up once these options are gone."""
    if not options:
        return finding
    if facts.writes_plugin_options:
        return replace(finding, fix=fix)
    by_hand = (
        f"{fix.label} is not possible with a wp-admin login. Connect to the site's database, or "
        f"ask the host to run `wp option delete {' '.join(options)}`."
    )
    return replace(finding, advice=f"{finding.advice} {by_hand}")


def empty_queue_lock(facts: Facts) -> Iterator[Finding]:
    if locks := tuple(filter(_is_empty_lock, facts.snapshot.locks)):
        yield Finding(
            "queue-lock-empty",
            Severity.WARNING,
            "Action Scheduler's lock row is empty, so wp-admin never starts the queue",
            (
                f"{ASYNC_LOCK} holds no time.",
                *(_waiting(facts, facts.queue) if facts.queue else ()),
            ),
            "It can neither take that row nor see it expire. Deleted, it is made anew.",
            locks=(ASYNC_LOCK,),
            fix=ReleaseFix("Delete empty lock", locks),
            subject=ASYNC_LOCK,
            verdict=Verdict.STALE,
            explains=("queue-backlog",),
            supersedes=("stale-locks",),
        )


def queue_backlog(facts: Facts) -> Iterator[Finding]:
    """The last link of the site's chain: due actions get done."""
    if not (queue := facts.queue) or not (backlog := queue.backlog).due:
        return
    now, code, event = queue.read_at, facts.snapshot.code, _runner_event(facts)
    behind = now - max(backlog.oldest, facts.memory.held)
    idle, pace = now - (backlog.last_started or 0), backlog.late_per_hour
    # Sites that run the queue from WP-CLI unhook it on purpose, and then actions do start.
    is_unhooked = bool(code and facts.has_queue and RUNNER_HOOK not in code.hooked)
    is_unhooked = is_unhooked and idle > LATE_SECONDS and not (event and event.paused)
    if is_unhooked and behind > WAITING_SECONDS:
        pass
    elif (
        not backlog.late
        or behind < facts.rhythm.patience
        or (pace and (behind < _OLD_SECONDS or backlog.clears_within(_SLOW_HOURS)))
    ):
        return
    elif idle < facts.rhythm.usual + WAITING_SECONDS and behind < _SLOW_HOURS * 3600:
        return  # A burst of more urgent actions is being worked off first.
    is_absent = not (pace or idle < LATE_SECONDS or facts.has_queue)
    is_leftover = is_absent and (backlog.late < _FEW or min(idle, behind) > _IDLE_SECONDS)
    cause, advice = _UNHOOKED if is_unhooked else _cause(facts, queue, is_absent)
    fix: Fix = _RUN_QUEUE
    if event and event.paused and idle > WAITING_SECONDS and not pace:
        fix = EditFix("Resume the queue", ResumeEvents([event]))
    yield Finding(
        "queue-runner-unhooked" if is_unhooked else "queue-backlog",
        Severity.NOTICE if is_leftover else Severity.WARNING,
        f"{_actions(backlog.late or backlog.due)} up to {age(now - backlog.oldest)} late, mostly "
        f"{facts.job(backlog.hooks[0][0]) if backlog.hooks else 'undated'}: {cause}",
        (_last_start(queue), *_by_hook(facts, queue)),
        advice,
        _hooks(queue),
        fix=None if is_absent else fix,
        subject=QUEUE,
        verdict=Verdict.NOT_RUNNING,
        since=backlog.oldest,
    )


def _cause(facts: Facts, queue: QueueVitals, is_absent: bool) -> tuple[str, str]:
    backlog, event = queue.backlog, _runner_event(facts)
    if is_absent:
        return (
            "Action Scheduler is not loaded" if facts.snapshot.code else "the queue has no event",
            f"Action Scheduler schedules {RUNNER_HOOK} whenever it loads. Activate the plugin that "
            "brought it along, or cancel these actions if that plugin is gone for good.",
        )
    if pace := backlog.late_per_hour:
        return (
            "the queue cannot keep up",
            f"It works off about {pace:,.0f} an hour. Run `wp action-scheduler run` from a system "
            "cron, and look for actions that are slow or that end their run.",
        )
    if queue.read_at - (backlog.last_started or 0) < WAITING_SECONDS:
        return (
            "other actions run ahead of them",
            "Newer ones may have a higher priority, or the runner may be limited to some hooks.",
        )
    if event and event.paused:
        return f"{RUNNER_HOOK} is paused", "Resume that event, and the queue runs again."
    return (
        "the queue is not running",
        f"Cron runs, yet none of them starts. Run {RUNNER_HOOK} from here to see what it does."
        + ("" if facts.snapshot.code else " A plugin may have unhooked its runner."),
    )


def actions_in_posts(facts: Facts) -> Iterator[Finding]:
    if not (queue := facts.queue) or not (posts := queue.posts).total:
        return
    is_stranded = queue.options.get(MIGRATION_OPTION) == b"complete"
    if is_stranded:
        advice = "Action Scheduler takes their migration for done, and no longer looks there."
    else:
        advice = (
            "Action Scheduler 3.0 and later move them to tables of their own, a batch with each "
            "run of the queue. `wp action-scheduler migrate` does it at once."
        )
    is_stuck = posts.late or (is_stranded and posts.pending)
    late = f", {figure(posts.late)} of them late" if posts.late else ""
    hooks = f": {named(facts.job(hook) for hook in posts.hooks)}" if posts.hooks else ""
    finding = Finding(
        "actions-in-posts",
        Severity.WARNING if is_stuck else Severity.NOTICE,
        f"{_actions(posts.total)} still kept in {short(facts.snapshot.prefix)}posts{late}{hooks}",
        (f"Pending: {figure(posts.pending)}. The queue's lists do not show them.",),
        advice,
        posts.hooks,
        subject=QUEUE,
    )
    restart = QueueFix("Restart migration", QueueRemedy.MIGRATE)
    yield _with_repeated_setup(facts, finding, restart, [MIGRATION_OPTION] * is_stranded)


def queue_bloat(facts: Facts) -> Iterator[Finding]:
    if not (queue := facts.queue):
        return
    if queue.uncleaned >= _BLOAT:
        yield Finding(
            "queue-bloat",
            Severity.NOTICE,
            f"The queue keeps {figure(queue.uncleaned)} finished actions that are over 45 days old",
            ("Action Scheduler deletes them after 31 days.",),
            "They slow the queue and backups. A site may keep them on purpose, with the filter "
            "action_scheduler_retention_period.",
            fix=QueueFix("Purge old actions", QueueRemedy.PURGE),
            subject=QUEUE,
        )
    if sum(number for _, number in queue.orphans) >= _MANY_ORPHANS:
        what = " and ".join(count(number, name) for name, number in queue.orphans if number)
        yield Finding(
            "queue-orphans",
            Severity.NOTICE,
            f"At least {what} in the queue's tables belong to no action",
            ("Only the oldest and the newest rows were looked at.",),
            "Actions that are deleted with SQL and runners that die leave them, and Action "
            "Scheduler never clears them.",
            fix=QueueFix("Purge orphan rows", QueueRemedy.PURGE_ORPHANS),
            subject=QUEUE,
        )


def _runner_event(facts: Facts) -> Event | None:
    return next(iter(facts.row.by_hook.get(RUNNER_HOOK, ())), None)


def _actions(number: int) -> str:
    return "1 action is" if number == 1 else f"{figure(number)} actions are"


def _hooks(queue: QueueVitals) -> tuple[str, ...]:
    return tuple(hook for hook, _ in queue.backlog.hooks)


def _waiting(facts: Facts, queue: QueueVitals) -> tuple[str, ...]:
    if not (backlog := queue.backlog).hooks:
        return ()
    behind = age(queue.read_at - backlog.oldest)
    return f"{_actions(backlog.due)} due, for up to {behind}.", *_by_hook(facts, queue)


def _by_hook(facts: Facts, queue: QueueVitals) -> tuple[str, ...]:
    hooks = queue.backlog.hooks
    sample = sum(number for _, number in hooks)
    among = f" of the oldest {sample:,}" if sample < queue.backlog.due else ""
    return listed((f"{facts.job(hook)}: {n:,}{among}." for hook, n in hooks), len(hooks), 5)


def _last_start(queue: QueueVitals) -> str:
    if (last := queue.backlog.last_started) is None:
        return "No action is on record as having started."
    return f"An action last started {age(max(queue.read_at - last, 60))} ago."
