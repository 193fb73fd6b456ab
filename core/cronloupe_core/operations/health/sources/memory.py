"""What earlier looks at the site have shown, brought up to date with this one."""

from contextlib import suppress
from dataclasses import replace

from cronloupe_core.base.errors import StoreFailure
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.looking import remembered
from cronloupe_core.model.health.memory import Memory
from cronloupe_core.operations.health.sources.source import FactSource
from cronloupe_core.store.notes import SiteNotes

_NOTE, _NOTE_SECONDS = "health memory", 30


class MemorySource(FactSource):
    subject = "The site's rhythm"
    _memory = Memory()

    def gather(self, facts: Facts) -> Facts:
        # The app and a command may take turns to look, and the history file may be unusable.
        notes = SiteNotes(self._reader.journal.site)
        stored = Memory.from_json(notes.get(_NOTE, {}))
        before = max(stored, self._memory, key=lambda memory: memory.last_look)
        self._memory = memory = remembered(replace(facts, memory=before))
        is_same = memory._replace(last_look=stored.last_look) == stored
        if not is_same or abs(memory.last_look - stored.last_look) > _NOTE_SECONDS:
            with suppress(StoreFailure):
                notes.set(_NOTE, memory._asdict())
        return replace(facts, memory=memory)
