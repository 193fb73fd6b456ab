"""Whether stale claims block Action Scheduler's queue."""

from collections.abc import Sequence
from dataclasses import dataclass

from cronloupe_core.base.text import count
from cronloupe_core.model.locks.lock import Lock, LockState

NAME_PREFIX = "action_scheduler_claim_"


@dataclass(frozen=True)
class Blockage:
    claims: tuple[Lock, ...]  # Releasing these is the cure.

    @property
    def message(self) -> str:
        return (
            f"Action Scheduler's queue is blocked by {count(len(self.claims), 'stale claim')}. "
            "No action runs until that is released or its cleaner gets to it."
        )


def queue_blockage(locks: Sequence[Lock]) -> Blockage | None:
    """Whether the queue is blocked, going by a snapshot's locks."""
    stale = tuple(
        lock
        for lock in locks
        if lock.table_release
        and lock.name.startswith(NAME_PREFIX)
        and lock.state is LockState.STALE
    )
    return Blockage(stale) if stale else None
