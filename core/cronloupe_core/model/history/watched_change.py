"""What the site should show of each recent change, given those that were made after it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from cronloupe_core.model.cron.change import Change, Lookup, Step
from cronloupe_core.model.cron.event import Event, Family
from cronloupe_core.model.cron.fate import Fate, fate_of
from cronloupe_core.model.cron.schedules import period
from cronloupe_core.model.history.journal_entry import LOST_STATES, REDO_SECONDS, JournalEntry

# A version that an event had, and when a change from here replaced it. None: it did not exist.
_Version = tuple[Event | None, float]


@dataclass
class WatchedChange:
    entry: JournalEntry
    change: Change
    # The steps that are still watched, by their index, each with its event's earlier versions.
    open_steps: dict[int, list[_Version]] = field(default_factory=dict)
    # How the later changes from here have altered the size of each family.
    later_growth: Mapping[Family, int] = field(default_factory=dict)

    def as_found(self, lookup: Lookup, now: float) -> Change:
        """The open steps. Where an old row has undone several changes, one step spans them all."""
        counts = Counter(self.change.counts)
        counts.update(self.later_growth)
        change = replace(self.change, counts=counts)

        def spanning(step: Step, versions: list[_Version]) -> Step:
            fate = fate_of(step, change, lookup, now) if versions else Fate.OVERWRITTEN
            if fate is Fate.OVERWRITTEN or (step[1] and fate is not Fate.CHANGED):
                return step
            longer = ((version, step[1]) for version, _ in versions if version or step[1])
            lost = (
                each for each in longer if fate_of(each, change, lookup, now) is Fate.OVERWRITTEN
            )
            return next(lost, step)

        steps = [spanning(change.steps[n], versions) for n, versions in self.open_steps.items()]
        return replace(change, steps=steps)


def watched_changes(changes: Iterable[tuple[JournalEntry, Change]]) -> list[WatchedChange]:
    """`changes` come oldest first. The last change of an event speaks for those before it."""
    watched = [WatchedChange(entry, change) for entry, change in changes]
    # The last step that left each event in the row (True), or deleted it (False).
    last_steps: dict[tuple[bool, Hashable], tuple[WatchedChange, int]] = {}
    for each in watched:
        closed, left = set(each.entry.watch.changed_steps), {}
        for index, (before, after) in enumerate(each.change.steps):
            earlier = before and last_steps.pop((True, _identity(before)), None)
            restored = after and last_steps.pop((False, _identity(after)), None)
            versions = _take_over(*earlier, each.entry.time) if earlier else []
            if restored:
                _take_over(*restored, each.entry.time)
            if index not in closed and (event := after or before):
                each.open_steps[index] = versions
                left[bool(after), _identity(event)] = (each, index)
        last_steps |= left
    growth: Counter[Family] = Counter()
    for each in reversed(watched):
        added, removed = each.change.added, each.change.removed
        each.later_growth = {e.family: growth[e.family] for e in (*added, *removed)}
        if each.entry.state not in LOST_STATES:
            growth.update(event.family for event in added)
            growth.subtract(event.family for event in removed)
    return watched


def _take_over(earlier: WatchedChange, index: int, now: float) -> list[_Version]:
    """Ends the watch on a step, and returns the versions that an old row may still hold."""
    versions = [
        (earlier.change.steps[index][0], earlier.entry.time),
        *earlier.open_steps.pop(index),
    ]
    return [(event, time) for event, time in versions if now - time <= REDO_SECONDS]


def _identity(event: Event) -> Hashable:
    """Stays the same when the event fires and moves on."""
    interval = None if event.paused else period(event)
    return event.family, event.schedule, event.time % interval if interval else event.when
