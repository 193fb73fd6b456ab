"""What became of each step of a change. Only an exact return to the old state is an overwrite."""

from enum import Enum, auto

from cronloupe_core.model.cron.change import Change, Lookup, Step
from cronloupe_core.model.cron.event import Event


class Fate(Enum):
    KEPT = auto()  # The event is as the change left it, or has moved on by firing.
    OVERWRITTEN = auto()  # The event is exactly as it was before the change.
    CHANGED = auto()  # A person or a plugin has changed the event since.
    MAY_HAVE_FIRED = auto()  # The one-off was due and is gone, so it must not be added again.


def fates(change: Change, lookup: Lookup, now: float) -> list[Fate]:
    """The fate of each step, in the order of the steps."""
    found = [fate_of(step, change, lookup, now) for step in change.steps]
    if Fate.OVERWRITTEN in found and _is_still_in_part(change, found, lookup, now):
        return [Fate.CHANGED if fate is Fate.OVERWRITTEN else fate for fate in found]
    return found


def fate_of(step: Step, change: Change, lookup: Lookup, now: float) -> Fate:
    before, after = step
    if after and lookup.followed(after, now):
        return Fate.KEPT
    if returned(step, change, lookup, now):
        return Fate.OVERWRITTEN
    if not after:
        return Fate.CHANGED if before and growth(before, change, lookup) > 0 else Fate.KEPT
    if not after.schedule and after.is_due(now):
        return Fate.MAY_HAVE_FIRED
    return Fate.OVERWRITTEN if not before and growth(after, change, lookup) < 0 else Fate.CHANGED


def growth(event: Event, change: Change, lookup: Lookup) -> int:
    """How many more events with this hook and these arguments there are than the change left."""
    return len(lookup.family(event)) - change.counts.get(event.family, 0)


def returned(step: Step, change: Change, lookup: Lookup, now: float) -> Event | None:
    """The step's old event, if it is back. A twin that has fired and taken its place is not it."""
    before, after = step
    if not before:
        return None
    left_its_family = not after or after.family != before.family
    if before.schedule and left_its_family and growth(before, change, lookup) <= 0:
        return None
    return lookup.followed(before, now)


def _is_still_in_part(change: Change, found: list[Fate], lookup: Lookup, now: float) -> bool:
    """An old copy of the row takes back every step at once, so one that stays rules it out."""
    if any(lookup.at(event) for event in change.added):
        return True
    judged = list(zip(change.steps, found, strict=True))
    back = [step for step, fate in judged if fate is Fate.OVERWRITTEN]
    if any(after for _, after in back):
        return False
    # A deleted event that was due may be gone because it has run, which shows nothing.
    still_deleted = sum(
        bool(fate is Fate.KEPT and before and not after and not before.is_due(now))
        for (before, after), fate in judged
    )
    # Plugins add their few recurring events again. Many one-offs come back only with an old row.
    return still_deleted >= max(1, sum(not before.schedule for before, _ in back if before))
