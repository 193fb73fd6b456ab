"""Whether cron is on hold, or was a moment ago."""

from dataclasses import replace

from cronloupe_core.model.cron.status import thresholds
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.locks.cron_lock import HOLD_TOKEN, NAME
from cronloupe_core.model.locks.lock import LockState
from cronloupe_core.operations.health.sources.source import FactSource
from cronloupe_core.store.notes import SiteNotes


class HoldSource(FactSource):
    subject = "Holds"

    def gather(self, facts: Facts) -> Facts:
        snapshot, notes = facts.snapshot, SiteNotes(self._reader.journal.site)
        noted = until = notes.get("held until", 0)
        hold = next((k for k in snapshot.locks if (k.name, k.token) == (NAME, HOLD_TOKEN)), None)
        if hold and hold.expires:
            until = hold.expires
        if not (hold and hold.state is LockState.HELD):  # It may have been ended early.
            until = min(until, facts.now)
        if until != noted:
            notes.set("held until", until)
        # As long as a due event may wait for a visitor, or for a system cron, on any other day.
        grace = max(thresholds(snapshot.cron_disabled)[0], thresholds(False)[1])
        return replace(facts, held_until=until) if facts.now < until + grace else facts
