"""Checks of the changes that were made from this computer."""

from collections.abc import Iterator

from cronloupe_core.base.text import count
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import AcknowledgeFix, Finding, Severity, listed, named


def overwritten_changes(facts: Facts) -> Iterator[Finding]:
    if entries := facts.snapshot.overwritten:
        names = named(entry.summary for entry in entries)
        yield Finding(
            "overwritten-changes",
            Severity.WARNING,
            f"{count(len(entries), 'change')} from this computer did not last: {names}",
            listed((entry.overwritten_notice for entry in entries), len(entries)),
            "Make the change again if you still want it. Otherwise acknowledge it.",
            fix=AcknowledgeFix(entries),
        )
