"""Checks of locks that outlived their holder, and of claims that block the queue."""

from collections.abc import Iterator

from cronloupe_core.base.text import count, printable
from cronloupe_core.model.cron.lock_value import is_abandoned
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import Finding, ReleaseFix, listed, short
from cronloupe_core.model.health.verdict import QUEUE, Severity, Verdict
from cronloupe_core.model.locks.lock import Lock, LockState
from cronloupe_core.model.queue.blockage import NAME_PREFIX, WHOLE_QUEUE, queue_blockage
from cronloupe_core.model.queue.vitals import LATE_SECONDS

_MOST_LOCKS = 50


def stale_locks(facts: Facts) -> Iterator[Finding]:
    by_name: dict[str, list[Lock]] = {}
    for lock in facts.snapshot.locks:
        # wp-cron.php leaves its lock behind when nothing is due, and the next run replaces it.
        is_passing = lock is facts.cron_lock and not is_abandoned(lock.rows[0].value, facts.now)
        if lock.state is LockState.STALE and lock.blocks != WHOLE_QUEUE and not is_passing:
            by_name.setdefault(lock.name, []).append(lock)
    for locks in sorted(by_name.values(), key=lambda each: each[0].is_harmless)[:_MOST_LOCKS]:
        lock = locks[0]
        blocks = "It blocks nothing." if lock.is_harmless else f"Blocks: {lock.blocks}."
        yield Finding(
            "stale-locks",
            Severity.NOTICE if lock.is_harmless else Severity.WARNING,
            f"Stale lock: {short(lock.name)}",
            (printable(lock.reason), printable(blocks)),
            "Its holder ended without releasing it. "
            + ("Releasing it only tidies up." if lock.is_harmless else "Release it."),
            locks=(lock.name,),
            fix=ReleaseFix("Release stale lock", tuple(locks)),
            subject=lock.name,
            verdict=Verdict.STALE,
            since=lock.expires and min(lock.expires, facts.now),
        )


def blocked_queue(facts: Facts) -> Iterator[Finding]:
    """However long the site lets a runner be silent, its actions do not run meanwhile."""
    claims = [lock for lock in facts.snapshot.locks if lock.name.startswith(NAME_PREFIX)]
    stuck = [lock for lock in claims if facts.now - _last_sign(lock, facts) > LATE_SECONDS]
    stuck = [lock for lock in stuck if lock.state is not LockState.STALE]
    unknown = [k for k in claims if k.state is LockState.UNKNOWN and k.blocks == WHOLE_QUEUE]
    severity, fix = Severity.WARNING, None
    if blockage := queue_blockage(claims):
        locks, fix = blockage.claims, ReleaseFix("Release stale claims", blockage.claims)
        message = f"Action Scheduler's queue is blocked by {count(len(locks), 'stale claim')}"
        advice = "No action runs until they are released, or its own cleaner gets to them."
    elif locks := tuple(stuck or unknown):
        severity = Severity.WARNING if stuck else Severity.NOTICE
        message = f"Action Scheduler's queue waits for {count(len(locks), 'silent runner')}"
        advice = (
            "It is in a long action, or it has died. If no PHP process is working on the queue, "
            "force the release of its claim in Locks."
        )
    else:
        return
    lines = (
        printable(
            f"{lock.name} was taken {facts.since(lock.taken or facts.now)} ago. {lock.reason}"
        )
        for lock in locks
    )
    yield Finding(
        "blocked-queue",
        severity,
        message,
        listed(lines, len(locks)),
        advice,
        locks=tuple(lock.name for lock in locks),
        fix=fix,
        subject=QUEUE,
        verdict=Verdict.NOT_RUNNING if severity else Verdict.UNKNOWN,
        since=min(lock.taken or facts.now for lock in locks),
        explains=("queue-backlog",) if severity else (),
    )


def _last_sign(claim: Lock, facts: Facts) -> float:
    """When its runner last started an action, at the latest."""
    code = facts.snapshot.code
    if claim.expires and code:
        return claim.expires - max(code.queue_claim_timeout, code.queue_action_timeout, 300)
    return facts.now if claim.state is LockState.HELD else claim.taken or 0
