"""All that the checks look at."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter

from cronloupe_core.base.profile import Environment
from cronloupe_core.model.cron.core_hooks import CORE_HOOKS
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.local_time import LocalTime
from cronloupe_core.model.cron.lock_value import DEFAULT_TIMEOUT
from cronloupe_core.model.cron.masking import hooks_with_secrets
from cronloupe_core.model.crontrol.plugin_options import paused_hooks
from cronloupe_core.model.health.crashes import CronCrash
from cronloupe_core.model.health.edits import FuturePost, duplicates
from cronloupe_core.model.health.error_log import EventError
from cronloupe_core.model.health.finding import named, short
from cronloupe_core.model.health.last_job import CronRun
from cronloupe_core.model.health.storage import Storage
from cronloupe_core.model.history.run import Run
from cronloupe_core.model.owners import Owners
from cronloupe_core.model.queue.vitals import QueueVitals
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
    remarks: tuple[str, ...] = ()
    lacks_version: bool = False
    is_network: bool = False
    writes_plugin_options: bool = True
    posts: Sequence[FuturePost] = ()
    # How many runs were seen to take the lock while the same event stood first and overdue.
    fruitless_starts: int = 0
    held_until: float | None = None  # The end of a hold on cron, current or just over.
    last_runs: Sequence[Run] = ()  # Of each hook that was run from here in the past day.
    seen_runs: Sequence[Run] = ()  # The latest in the history, the newest first.
    vanished: Sequence[tuple[float, Event]] = ()  # Recurring events, and when each was missed.
    deactivated_at: float = 0  # When a plugin was last found to be switched off.
    removed: Mapping[str, float] = field(default_factory=dict)  # From here: when, by hook.
    spawn_works: bool | None = None  # By a recent test from the server.
    run: CronRun | None = None
    last_deaths: Mapping[str, float] = field(default_factory=dict)  # Of a run, by its last job.
    crashes: Sequence[CronCrash] = ()  # The oldest first.
    event_errors: Sequence[EventError] = ()
    environment: Environment = Environment.NONE
    original: str = ""  # The production site whose address this one's database has too.
    is_elsewhere: bool = False  # It is reached at another address than its database has.
    local_times: Sequence[LocalTime] = ()  # The latest first.
    roots: tuple[str, ...] = ()  # The site's folders.
    storage: Storage = field(default_factory=Storage)

    def job(self, hook: str, owner: str = "") -> str:
        """As in "send_mail (Acme Mailer)". `owner` is one that is known to be meant."""
        found = self.snapshot.owners.of(hook)
        if found and not owner:
            owner = f"probably {found.name}" if found.is_guess else found.name
        return f"{short(hook)} ({short(owner)})" if owner else short(hook)

    def jobs(self, hooks: Iterable[str]) -> str:
        return named(map(self.job, hooks))

    def shortened(self, text: str) -> str:
        """With its paths relative to the WordPress folder."""
        return text.replace(self.roots[0], "") if self.roots and self.roots[0] != "/" else text

    def is_core(self, hook: str) -> bool:
        return hook in CORE_HOOKS

    def may_be_heard(self, hook: str) -> bool:
        """False only where the site's PHP shows that nothing listens to the hook."""
        return not self.snapshot.code or hook in self.snapshot.code.hooked

    def is_switched_off(self, hook: str, since: float) -> bool:
        """Whether the hook is paused, or its events were deleted from here after that time."""
        if events := self.row.by_hook.get(hook):
            is_paused = hook in paused_hooks(self.snapshot.settings)
            return is_paused or all(event.paused for event in events)
        return self.removed.get(hook, 0) >= int(since)

    queue: QueueVitals | None = None
    queue_owners: Owners | None = None  # Of the hooks that are in trouble there.

    def not_checking(self, what_and_why: str) -> "Facts":
        return replace(self, unchecked=(*self.unchecked, what_and_why))

    @property
    def now(self) -> int:
        return int(self.snapshot.taken)

    @property
    def lock_timeout(self) -> float:
        return self.snapshot.code.lock_timeout if self.snapshot.code else DEFAULT_TIMEOUT
