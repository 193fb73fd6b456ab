"""The plugins behind the jobs that have no event, since a snapshot knows only the others."""

from dataclasses import replace

from cronloupe_core.model.health.facts import Facts
from cronloupe_core.operations.health.sources.source import FactSource


class OwnerSource(FactSource):
    subject = "The plugins of jobs without events"

    def gather(self, facts: Facts) -> Facts:
        hooks = {event.hook for _, event in facts.still_missing.values()}
        hooks |= facts.queue.troubled_hooks if facts.queue else set()
        if not hooks:
            return facts
        return replace(facts, snapshot=replace(facts.snapshot, owners=self._reader.owners(hooks)))
