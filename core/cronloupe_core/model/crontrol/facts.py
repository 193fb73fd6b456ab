"""The filters and flags of WP Crontrol's list, for the events of one snapshot."""

from collections import Counter
from collections.abc import Callable, Collection
from enum import Enum, StrEnum
from functools import cached_property

from cronloupe_core.model.cron.core_hooks import CORE_HOOKS
from cronloupe_core.model.cron.event import Event, Family
from cronloupe_core.model.cron.lock_value import DEFAULT_TIMEOUT
from cronloupe_core.model.cron.schedules import Source
from cronloupe_core.model.cron.timed_pause import timed_pause
from cronloupe_core.model.crontrol.plugin_options import manager_paused_events, paused_hooks
from cronloupe_core.model.crontrol.signed import PHP_HOOK, URL_HOOK, job_of
from cronloupe_core.model.snapshot import Snapshot

LATE_SECONDS = 10 * 60


class EventFilter(StrEnum):
    ALL = "all"
    NO_ACTION = "no-action"
    CORE = "core"
    CUSTOM = "custom"
    PHP = "php"
    URL = "url"
    PAUSED = "paused"
    DUPLICATED = "duplicated"
    LATE = "late"


class Pause(Enum):
    EVENT = ("Cronloupe", "The event stands a century ahead until it is resumed.")
    TIMED = ("Cronloupe", "It resumes by itself.")
    HOOK = (
        "WP Crontrol",
        "The hook's callbacks are skipped while that plugin is active. One-off events that fall "
        "due meanwhile are used up.",
    )
    MANAGER = (
        "Advanced Cron Manager",
        "That plugin keeps the event outside the cron row. Resume it there.",
    )

    def __init__(self, by: str, effect: str) -> None:
        self.by = by
        self.effect = effect


class Flag(Enum):
    LATE = ("Late", "It is more than ten minutes overdue. Health says why.")
    UNKNOWN_SCHEDULE = (
        "Unknown schedule",
        "Nothing registers it, so the event runs once and vanishes.",
    )
    TOO_FREQUENT = ("Too frequent", "Its interval is shorter than the cron lock's timeout.")
    NO_ACTION = ("No action", "No code listens to this hook, so firing it does nothing.")
    BAD_HASH = (
        "Bad hash",
        "WP Crontrol will not execute it. Check its content, and save it again.",
    )

    def __init__(self, label: str, effect: str) -> None:
        self.label = label
        self.effect = effect


class EventFacts:
    """`forged` is from `signing.forged_events`. Callbacks are judged only with `snapshot.code`."""

    def __init__(self, snapshot: Snapshot, forged: Collection[Event] = ()) -> None:
        self._snapshot = snapshot
        self._code = snapshot.code
        self.owners = snapshot.owners
        self._forged = {event.family for event in forged}
        self._schedules = {schedule.name: schedule for schedule in snapshot.schedules}
        self._paused_hooks = paused_hooks(snapshot.settings)
        # They are not in the cron row, so they can be shown but not changed.
        self.parked = manager_paused_events(snapshot.settings)
        self._parked = frozenset(self.parked)

    @cached_property
    def _twins(self) -> Counter[Family]:
        return Counter(event.family for event in self._snapshot.events)

    def can_filter(self, kind: EventFilter) -> bool:
        return kind is not EventFilter.NO_ACTION or self._code is not None

    def test(self, kind: EventFilter) -> Callable[[Event], bool]:
        tests: dict[EventFilter, Callable[[Event], bool]] = {
            EventFilter.ALL: lambda _: True,
            EventFilter.NO_ACTION: self._has_no_action,
            EventFilter.CORE: lambda event: event.hook in CORE_HOOKS,
            EventFilter.CUSTOM: lambda event: event.hook not in CORE_HOOKS,
            EventFilter.PHP: lambda event: event.hook == PHP_HOOK,
            EventFilter.URL: lambda event: event.hook == URL_HOOK,
            EventFilter.PAUSED: lambda event: self.pause(event) is not None,
            EventFilter.DUPLICATED: lambda event: self._twins[event.family] > 1,
            EventFilter.LATE: self._is_late,
        }
        return tests[kind]

    def pause(self, event: Event) -> Pause | None:
        if self._parked and event in self._parked:
            return Pause.MANAGER
        if event.paused:
            return Pause.EVENT
        if event.stored and timed_pause(event, self._snapshot.taken):
            return Pause.TIMED
        return Pause.HOOK if event.hook in self._paused_hooks else None

    def flags(self, event: Event) -> list[Flag]:
        schedule = self._schedules.get(event.schedule or "")
        is_unknown = schedule is not None and schedule.source is Source.UNREGISTERED
        timeout = self._code.lock_timeout if self._code else DEFAULT_TIMEOUT
        job = job_of(event)
        raised = {
            Flag.LATE: self._is_late(event),
            Flag.UNKNOWN_SCHEDULE: is_unknown,
            Flag.TOO_FREQUENT: schedule is not None and 0 < schedule.interval < timeout,
            Flag.NO_ACTION: self._has_no_action(event),
            Flag.BAD_HASH: job is not None and (not job.hash or event.family in self._forged),
        }
        return [flag for flag, is_raised in raised.items() if is_raised]

    def _is_late(self, event: Event) -> bool:
        if self._snapshot.is_silenced:
            return False
        is_overdue = event.is_due(self._snapshot.taken - LATE_SECONDS) and event.is_dated
        return is_overdue and event not in self._parked

    def _has_no_action(self, event: Event) -> bool:
        return self._code is not None and event.hook not in self._code.hooked


def note(event: Event) -> str:
    """One printable line on what the event does, where that is known without the site's code."""
    if job := job_of(event):
        return job.title
    return CORE_HOOKS[event.hook].note if event.hook in CORE_HOOKS else ""
