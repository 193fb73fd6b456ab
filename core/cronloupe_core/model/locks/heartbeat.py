"""A holder that moves its lock's expiry is alive, which no single reading can show."""

from collections.abc import Iterable

from cronloupe_core.model.locks.lock import Lock, LockState


class Heartbeats:
    """Follows one site's locks from refresh to refresh."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, str], tuple[Lock, float | None]] = {}

    def observe(self, locks: Iterable[Lock], now: float) -> None:
        earlier, self._seen = self._seen, {}
        for lock in locks:
            before, beat = earlier.get(lock.place, (None, None))
            if before is None or not _has_same_holder(before, lock):
                beat = None
            elif (lock.expires or 0) > (before.expires or float("inf")):
                beat = now
            self._seen[lock.place] = (lock, beat)

    def last_beat(self, lock: Lock) -> float | None:
        """When its expiry was last seen to move, while it is held."""
        _, beat = self._seen.get(lock.place, (None, None))
        return beat if lock.state is LockState.HELD else None


def _has_same_holder(before: Lock, after: Lock) -> bool:
    # A new token or a new start is the next holder, not a sign of life from the last one.
    return before.token == after.token and (bool(after.token) or before.taken == after.taken)
