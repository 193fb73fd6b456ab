"""Finding events by the words in their hook, plugin, schedule and arguments."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

from cronloupe_core.base.text import to_text
from cronloupe_core.model.cron.event import Event

# Types, lengths and list positions, which would match every search for a letter or a small number.
_FORMAT = re.compile(
    r'(?:i:\d+;(?=[a-zEOCN][:;]))?(?:a:\d+:\{|[sEOC]:\d+:"|[id]:|b:.;|N;)|":\d+:\{'
)


class EventIndex:
    def __init__(self, events: Sequence[Event]) -> None:
        self._events = events

    @cached_property
    def _texts(self) -> list[str]:
        strip = _FORMAT.sub
        return [
            f"{event.hook}\n{event.schedule or ''}\n{strip(' ', to_text(event.args))}".casefold()
            for event in self._events
        ]

    @cached_property
    def _hooks(self) -> set[str]:
        return {event.hook for event in self._events}

    def prepare(self) -> None:
        """Do the slow part now, so that the first search need not."""
        _ = self._texts, self._hooks

    def search(self, text: str, plugin_of: Callable[[str], str] = lambda _: "") -> list[int]:
        """Indexes of the events that hold every word, in any letter case."""
        found = list(range(len(self._events)))
        for word in text.casefold().split():
            texts, events = self._texts, self._events
            if hooks := {hook for hook in self._hooks if word in plugin_of(hook).casefold()}:
                found = [at for at in found if word in texts[at] or events[at].hook in hooks]
            else:
                found = [at for at in found if word in texts[at]]
        return found
