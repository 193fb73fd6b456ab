"""All that the checks look at."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from operator import attrgetter

from cronloupe_core.base.profile import Environment
from cronloupe_core.model.companion.expectations import Expectation, expectations_of
from cronloupe_core.model.companion.record import RecentRuns
from cronloupe_core.model.companion.status import has_cron_run
from cronloupe_core.model.cron.core_hooks import CORE_HOOKS
from cronloupe_core.model.cron.event import Event, Family
from cronloupe_core.model.cron.local_time import LocalTime
from cronloupe_core.model.cron.lock_value import DEFAULT_TIMEOUT
from cronloupe_core.model.cron.masking import hooks_with_secrets
from cronloupe_core.model.cron.schedules import Source
from cronloupe_core.model.health.crashes import CronCrash
from cronloupe_core.model.health.edits import FuturePost, duplicates
from cronloupe_core.model.health.error_log import EventError
from cronloupe_core.model.health.finding import age, hooks_of, named, short
from cronloupe_core.model.health.job import JobHistory, Judgement
from cronloupe_core.model.health.last_job import CronRun, LastJob
from cronloupe_core.model.health.memory import Memory, trail_key
from cronloupe_core.model.health.rhythm import Rhythm, rhythm_of
from cronloupe_core.model.health.storage import Storage
from cronloupe_core.model.history.journal_entry import JournalEntry
from cronloupe_core.model.history.run import Run
from cronloupe_core.model.locks.cron_lock import NAME as CRON_LOCK_NAME
from cronloupe_core.model.locks.lock import Lock
from cronloupe_core.model.owners import PluginState
from cronloupe_core.model.queue.action import RUNNER_HOOK
from cronloupe_core.model.queue.vitals import QueueVitals
from cronloupe_core.model.site_code import Callback
from cronloupe_core.model.snapshot import Snapshot

_ENTRY_BYTES = 105  # Around an event's hook and arguments.
_MOST_FOLLOWED = 500
_LOAD_ERROR = re.compile(r"Fatal error: (.*?)(?: in \S+:\d+)? in (\S+|/.*) on line \d+$")
# Other errors, such as a missing extension or too little memory, may be the PHP command's alone.
_OF_THE_SITE = re.compile(r"/(?:plugins|mu-plugins|themes)/|Uncaught TypeError|Cannot redeclare")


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
    def duplicated_hooks(self) -> set[str]:
        return {event.hook for event in self.duplicates}

    @cached_property
    def followed(self) -> dict[str, Event]:
        """The events that have a trail. Duplicates cannot be told apart from look to look."""
        found: dict[str, Event] = {}
        for event in islice(self.active, 10 * _MOST_FOLLOWED):
            if len(found) < _MOST_FOLLOWED and event.hook not in self.duplicated_hooks:
                found.setdefault(trail_key(event), event)
        return found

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
    memory: Memory = field(default_factory=Memory)
    held_until: float | None = None  # The end of a hold on cron, current or just over.
    runs_from_here: Sequence[Run] = ()  # The oldest first.
    seen_runs: Sequence[Run] = ()  # The latest in the history, the newest first.
    vanished: Sequence[tuple[float, Event]] = ()  # Recurring events, and when each was missed.
    deactivated_at: float = 0  # When a plugin was last found to be switched off.
    # The latest change from this computer that deleted, moved or paused an event of a hook.
    last_change: Callable[[str], JournalEntry | None] = lambda _: None
    spawn_works: bool | None = None  # By a recent test from the server.
    run: CronRun | None = None
    has_log: bool = False
    crashes: Sequence[CronCrash] = ()  # The oldest first.
    event_errors: Sequence[EventError] = ()
    environment: Environment = Environment.NONE
    original: str = ""  # The production site whose address this one's database has too.
    is_elsewhere: bool = False  # It is reached at another address than its database has.
    local_times: Sequence[LocalTime] = ()  # The latest first.
    roots: tuple[str, ...] = ()  # The site's folders.
    storage: Storage = field(default_factory=Storage)
    queue: QueueVitals | None = None
    heard_only_in_admin: Sequence[str] = ()  # Hooks that have events.
    # `judge.py` fills this in.
    jobs: Mapping[str, tuple[JobHistory, Judgement]] = field(default_factory=dict)

    def not_checking(self, what_and_why: str) -> "Facts":
        return replace(self, unchecked=(*self.unchecked, what_and_why))

    @cached_property
    def now(self) -> int:
        return int(self.snapshot.taken)

    @property
    def lock_timeout(self) -> float:
        return self.snapshot.code.lock_timeout if self.snapshot.code else DEFAULT_TIMEOUT

    @cached_property
    def cron_lock(self) -> Lock | None:
        return next((lock for lock in self.snapshot.locks if lock.name == CRON_LOCK_NAME), None)

    @cached_property
    def record(self) -> RecentRuns | None:
        """The companion's record, unless cron has run since without a trace in it."""
        companion, recent = self.snapshot.companion, self.snapshot.recent_runs
        if not (companion and recent):
            return None
        last = max((run.started for run in recent.rows), default=companion.noted_at)
        core = (event for hook in CORE_HOOKS for event in self.row.by_hook.get(hook, ()))
        return None if last and has_cron_run(core, last + 600, self.now) else recent

    @property
    def load_error(self) -> re.Match[str] | None:
        """The fatal error with which WordPress dies while it loads, as its message and file."""
        problem = self.snapshot.code_problem
        is_of_the_site = _OF_THE_SITE.search(problem) and "/platform_check.php" not in problem
        return _LOAD_ERROR.search(problem) if is_of_the_site else None

    @property
    def load_ends_early(self) -> bool:
        """The PHP command loads WordPress as a start of cron does, and did not get to the jobs."""
        return self.snapshot.code_problem.startswith(("WordPress stopped", "WordPress ended"))

    @cached_property
    def expected(self) -> dict[str, Expectation]:
        return expectations_of(self.snapshot)

    @cached_property
    def rhythm(self) -> Rhythm:
        return rhythm_of(self.memory, self.record, self.snapshot.cron_disabled, self.now)

    @cached_property
    def has_queue(self) -> bool:
        """Action Scheduler's logger listens to this hook, and it adds its event on each request."""
        if code := self.snapshot.code:
            return bool(code.hooked & {"action_scheduler_stored_action", RUNNER_HOOK})
        return RUNNER_HOOK in self.row.by_hook

    @cached_property
    def still_missing(self) -> dict[Family, tuple[float, Event]]:
        """The vanished events that the site should have, each with when it was found gone."""
        hooks = {event.hook for _, event in self.vanished}
        present = {event.family for hook in hooks for event in self.row.by_hook.get(hook, ())}
        return {
            event.family: (time, event)
            for time, event in self.vanished
            if event.family not in present and self.is_wanted(event.hook, time)
        }

    def is_wanted(self, hook: str, since: float) -> bool:
        """Whether the hook's code is still there, and nobody here has removed its events since."""
        if self.is_core(hook) or self.was_changed(hook, since):
            return False
        if code := self.snapshot.code:
            return hook in code.hooked
        if owner := self.snapshot.owners.of(hook):
            return owner.state is PluginState.ACTIVE
        return self.deactivated_at < since

    def was_changed(self, hook: str, since: float) -> bool:
        return (entry := self.last_change(hook)) is not None and entry.time >= int(since)

    def is_core(self, hook: str) -> bool:
        return hook in CORE_HOOKS

    def callbacks(self, hook: str) -> Sequence[Callback]:
        return self.snapshot.code.callbacks.get(hook, ()) if self.snapshot.code else ()

    def interval_of(self, schedule: str) -> int:
        """0 unless the schedule is registered."""
        known = (s for s in self.snapshot.schedules if s.source is not Source.UNREGISTERED)
        return next((each.interval for each in known if each.name == schedule), 0)

    def job(self, hook: str, owner: str = "") -> str:
        """As in "send_mail (Acme Mailer)". `owner` is one that is known to be meant."""
        found = self.snapshot.owners.of(hook)
        if found and not owner:
            owner = f"probably {found.name}" if found.is_guess else found.name
        return f"{short(hook)} ({short(owner)})" if owner else short(hook)

    def jobs_of(self, events: Iterable[Event]) -> str:
        return named(map(self.job, hooks_of(events)))

    def last_job(self, last: LastJob) -> str:
        """Without the record, it is inferred from how the events have moved."""
        return f"{'in' if self.record else 'probably in'} " + " or ".join(
            map(self.job, last.hooks[:3])
        )

    def since(self, time: float) -> str:
        return age(max(self.now - time, 0))

    def shortened(self, text: str) -> str:
        """With its paths relative to the WordPress folder."""
        return text.replace(self.roots[0], "") if self.roots and self.roots[0] != "/" else text
