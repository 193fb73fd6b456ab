"""Whether stale claims block Action Scheduler's queue."""

from collections.abc import Sequence
from dataclasses import dataclass

from cronloupe_core.base.text import count
from cronloupe_core.model.locks.lock import Lock, LockState

NAME_PREFIX = "action_scheduler_claim_"
WHOLE_QUEUE = "The whole queue: no other batch starts meanwhile"


@dataclass(frozen=True)
class Blockage:
    claims: tuple[Lock, ...]  # Releasing these is the cure.

    @property
    def message(self) -> str:
        return (
            f"Action Scheduler's queue is blocked by {count(len(self.claims), 'stale claim')}. "
            "No action runs until that is released or its cleaner gets to it."
        )


def blocking_claims(locks: Sequence[Lock], state: LockState) -> tuple[Lock, ...]:
    return tuple(lock for lock in locks if lock.blocks == WHOLE_QUEUE and lock.state is state)


def queue_blockage(locks: Sequence[Lock]) -> Blockage | None:
    """Whether the queue is blocked, going by a snapshot's locks."""
    stale = blocking_claims(locks, LockState.STALE)
    return Blockage(stale) if stale else None


def silent_runners(locks: Sequence[Lock]) -> str:
    """Says that the queue waits for claims that are not known to be stale. Empty if it does not."""
    silent = blocking_claims(locks, LockState.UNKNOWN)
    runners = count(len(silent), "silent runner")
    return f"Action Scheduler's queue waits for {runners}" if silent else ""
