"""Asks a site's PHP about its code now and then. Each time costs the site a page load."""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace

from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.base.errors import Cancelled, CronloupeError
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.schedules import Schedule
from cronloupe_core.model.settings import Settings
from cronloupe_core.model.site_code import SiteCode, as_during_cron
from cronloupe_core.reading.companion import CompanionReader

_RECHECK_SECONDS = 120


class CodeReader:
    def __init__(self, access: SiteAccess, companion: CompanionReader) -> None:
        self._access, self._companion = access, companion
        self.code: SiteCode | None = None
        self._asked: SiteCode | None = None
        self.problem = ""  # Why a site with a folder has no `code`.
        self._asked_at: float | None = None
        self._basis: object = None
        self._parts: object = None  # What `code` was last put together from.
        self._events: Sequence[Event] = ()
        self._other_hooks: set[str] = set()

    def schedules(self, settings: Settings) -> list[Schedule]:
        """Those that are registered, or without PHP those that plugins' options declare."""
        stored = {schedule.name: schedule for schedule in settings.schedules()}
        if not self.code:
            return list(stored.values())
        return [
            replace(found, source=stored.get(found.name, found).source)
            for found in self.code.schedules
        ]

    def include(self, hooks: Collection[str]) -> None:
        """From now on, ask about these hooks as well as those of the events."""
        self._other_hooks.update(hooks)
        if self._asked and any(self._asked.callbacks_of(hook) is None for hook in hooks):
            self._asked_at = None

    def refresh(
        self, events: Sequence[Event], settings: Settings, max_age: float = _RECHECK_SECONDS
    ) -> None:
        self._ask_bridge(events, settings, max_age)
        asked = self._asked
        if asked and not asked.is_outside_cron:
            self.code, self._parts = asked, None
            return
        noted = self._companion.noted_code(settings, events)
        if (parts := (asked, noted, events)) != self._parts:
            self._parts = parts
            self.code = as_during_cron(asked, noted, events) if asked else noted

    def _ask_bridge(self, events: Sequence[Event], settings: Settings, max_age: float) -> None:
        bridge = self._access.bridge
        if not bridge:
            return
        basis = (settings.plugins, tuple(settings.schedules()))
        is_recent = self._asked_at and time.monotonic() - self._asked_at < max_age
        if is_recent and basis == self._basis and self._covers(events):
            return
        from cronloupe_core.access.bridge.queries import inspect

        try:
            hooks = {event.hook for event in events} | self._other_hooks
            self._asked, self.problem = inspect(bridge, hooks), ""
        except Cancelled:
            raise
        except CronloupeError as error:
            self._asked, self.problem = None, str(error)
        self._asked_at, self._basis, self._events = time.monotonic(), basis, events

    def _covers(self, events: Sequence[Event]) -> bool:
        if self._asked and events is not self._events:
            hooks = {event.hook for event in events}
            if any(self._asked.callbacks_of(hook) is None for hook in hooks):
                return False
            self._events = events
        return True
