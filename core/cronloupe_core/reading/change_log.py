"""Who changed what on a site, from the lines that every computer leaves there."""

import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.base.errors import Refused, StoreFailure
from cronloupe_core.model.companion.status import companion_of
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.timed_pause import is_paused
from cronloupe_core.model.crontrol.plugin_options import paused_hooks
from cronloupe_core.model.history.change_line import (
    CHANGES_OPTION,
    ChangeLine,
    line_of,
    pauses_in,
    read_lines,
)
from cronloupe_core.reading.options import OptionReader
from cronloupe_core.store.journal import Journal

_FRESH_SECONDS = 15


class ChangeLog:
    def __init__(self, access: SiteAccess, options: OptionReader) -> None:
        self._access, self._options = access, options
        self._lines: tuple[float, list[ChangeLine]] = (-math.inf, [])
        # The events as last seen, and those of them that may be paused.
        self._paused: tuple[Sequence[Event], list[Event]] = ((), [])
        self._pauses: tuple[object, dict[str, ChangeLine]] = (None, {})

    def lines(self, max_age: float = _FRESH_SECONDS) -> list[ChangeLine]:
        """Oldest first. A site without the companion has none."""
        if not companion_of(self._options.settings):
            return []
        if time.monotonic() - self._lines[0] >= max_age:
            row = None
            with suppress(Refused):  # An older companion's routes do not give this option.
                row = self._access.options.read(CHANGES_OPTION).get(CHANGES_OPTION)
            self._lines = (time.monotonic(), read_lines(row))
        return self._lines[1]

    def pauses(self, events: Sequence[Event], journal: Journal) -> Mapping[str, ChangeLine]:
        """Who paused each hook that is paused, by the site's lines and this computer's journal."""
        if events is not self._paused[0]:
            self._paused = (events, [event for event in events if event.paused or event.stored])
        now, hooks = self._access.database.now(), set(paused_hooks(self._options.settings))
        hooks.update(event.hook for event in self._paused[1] if is_paused(event, now))
        if not hooks:
            return {}
        basis = (self._paused[1], hooks, time.monotonic() // _FRESH_SECONDS)
        if basis != self._pauses[0]:
            lines = self.lines(max_age=0)
            if not hooks <= pauses_in(lines).keys():
                with suppress(StoreFailure):
                    own = [line_of(e, [journal.content(e)]) for e in journal.pauses_and_resumes()]
                    lines = sorted([*lines, *own], key=lambda line: line.time)
            self._pauses = (basis, {h: line for h, line in pauses_in(lines).items() if h in hooks})
        return self._pauses[1]
