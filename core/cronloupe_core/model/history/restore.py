"""Putting back events that vanished from the site."""

from collections.abc import Sequence
from dataclasses import dataclass

from cronloupe_core.base.text import count
from cronloupe_core.model.cron.change import Lookup
from cronloupe_core.model.cron.edits import Draft, Edit, described
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.schedules import Source


def is_back(event: Event, lookup: Lookup) -> bool:
    """Plugins and WordPress add their events again by themselves."""
    return bool(lookup.family(event))


@dataclass(frozen=True)
class Restore(Edit):
    """Puts each event back at its old time, unless the site has scheduled it again."""

    events: Sequence[Event]

    def apply_to(self, draft: Draft) -> str:
        absent = {event.place: event for event in self.events if not is_back(event, draft.lookup)}
        # A job that vanished more than once is still one job.
        jobs = {e.family if e.schedule else e.place: e for e in absent.values()}
        missing = list(jobs.values())
        for event in missing:
            draft.replace(None, event)
        if back := sum(event.place not in absent for event in self.events):
            draft.notes.append(f"The site already has {count(back, 'event')} of these again.")
        if due := sum(event.is_due(draft.now) for event in missing):
            draft.notes.append(f"{count(due, 'event')} will fire at the next cron run.")
        usable = {s.name for s in draft.schedules.values() if s.source is not Source.UNREGISTERED}
        if unsure := sum(bool(e.schedule and e.schedule not in usable) for e in missing):
            draft.notes.append(
                f"{count(unsure, 'event')} may vanish again after one run: the schedule is not "
                "known to be registered."
            )
        return f"Restore {described(missing or self.events)}"
