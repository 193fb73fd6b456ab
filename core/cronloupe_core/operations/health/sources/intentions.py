"""What the operator has said on this computer: which sites are production, and local times."""

from dataclasses import replace

from cronloupe_core.base.profile import Environment
from cronloupe_core.model.address import address_key, is_same_address
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.operations.health.sources.source import FactSource
from cronloupe_core.store.local_times import local_times
from cronloupe_core.store.notes import SiteNotes


class IntentionSource(FactSource):
    subject = "Copies and local times"

    def gather(self, facts: Facts) -> Facts:
        profile, key = self._reader.access.profile, self._reader.journal.site
        stored, reached_at = facts.snapshot.settings.url, facts.snapshot.url
        # A production site leaves its name under its address, where a copy's check finds it.
        notes = SiteNotes(f"address {address_key(stored)!a}")
        owner, name = notes.get("production", ("", ""))
        if profile.environment is Environment.PRODUCTION:
            if (owner, name) != (key, profile.name):
                notes.set("production", (key, profile.name))
        elif owner == key:
            notes.set("production", ("", ""))
        return replace(
            facts,
            environment=profile.environment,
            original=name if owner != key else "",
            is_elsewhere=not is_same_address(stored, reached_at),
            local_times=local_times(key),
        )
