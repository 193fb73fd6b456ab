"""All that the checks look at."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.lock_value import DEFAULT_TIMEOUT
from cronloupe_core.model.cron.masking import hooks_with_secrets
from cronloupe_core.model.health.edits import FuturePost, duplicates
from cronloupe_core.model.history.run import Run
from cronloupe_core.model.snapshot import Snapshot

_ENTRY_BYTES = 105  # Around an event's hook and arguments.


class RowFacts:
    """What depends on the events alone, so that it is worked out once for each row."""

    def __init__(self, events: Sequence[Event]) -> None:
        self.events = events

    @cached_property
    def by_hook(self) -> dict[str, list[Event]]:
        grouped = defaultdict(list)
        for event in self.events:
            grouped[event.hook].append(event)
        return dict(grouped)

    @cached_property
    def size_by_hook(self) -> dict[str, int]:
        """Roughly, in bytes."""
        return {
            hook: sum([len(e.args) for e in events]) + (_ENTRY_BYTES + len(hook)) * len(events)
            for hook, events in self.by_hook.items()
        }

    @cached_property
    def damaged(self) -> list[Event]:
        return [event for event in self.events if event.problem and not event.has_failed]

    @cached_property
    def active(self) -> list[Event]:
        """Sound and not paused, the earliest first."""
        found = [event for event in self.events if not (event.problem or event.paused)]
        return sorted(found, key=attrgetter("time"))

    @cached_property
    def by_schedule(self) -> dict[str, list[Event]]:
        grouped = defaultdict(list)
        for event in self.active:
            if event.schedule:
                grouped[event.schedule].append(event)
        return dict(grouped)

    @cached_property
    def duplicates(self) -> list[Event]:
        return duplicates(self.active)

    @cached_property
    def secret_hooks(self) -> list[str]:
        return hooks_with_secrets(self.by_hook)


@dataclass(frozen=True)
class Facts:
    """The sources in `operations/health/sources` fill in the fields that have a default."""

    snapshot: Snapshot
    row: RowFacts
    unchecked: tuple[str, ...] = ()
    lacks_version: bool = False
    is_network: bool = False
    posts: Sequence[FuturePost] = ()
    # How many runs were seen to take the lock while the same event stood first and overdue.
    fruitless_starts: int = 0
    held_until: float | None = None  # The end of a hold on cron, current or just over.
    last_runs: Sequence[Run] = ()  # Of each hook that was run from here in the past day.

    def not_checking(self, what_and_why: str) -> "Facts":
        return replace(self, unchecked=(*self.unchecked, what_and_why))

    @property
    def now(self) -> int:
        return int(self.snapshot.taken)

    @property
    def lock_timeout(self) -> float:
        return self.snapshot.code.lock_timeout if self.snapshot.code else DEFAULT_TIMEOUT
