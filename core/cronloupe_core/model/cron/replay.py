"""Taking an earlier change back, or making it again, in today's row. Neither repeats a run."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from cronloupe_core.base.errors import ChangedSince
from cronloupe_core.base.text import count, printable, some
from cronloupe_core.model.cron.change import Change, Lookup, Step
from cronloupe_core.model.cron.edits import Draft, Edit
from cronloupe_core.model.cron.event import PAUSE_SHIFT, Event, Family
from cronloupe_core.model.cron.fate import Fate, fates, growth, returned
from cronloupe_core.model.cron.schedules import period

_LEFT = "Left alone, because it has run or been changed since"
_TWIN = "Not restored, because the site has added it again"
_RAN = "Not restored, because it may have run since"
_MOVED_ON = "Set for its next run, because it may have run since"
_PUT_BACK = "The site had added it again, so that event was put back to the old time"
# How far the recorded time of a run may be from the moment at which it moved its event.
_RUN_SLACK_SECONDS = 60


@dataclass(frozen=True)
class Undo(Edit):
    """The inverse edit. It keeps other people's changes, and never makes a twin."""

    change: Change
    # Deleted events of these families were seen back on the site, so they may have fired.
    seen_again: Collection[Family] = ()
    # When events were run from here. A run ahead of time gives its event a new time of day.
    runs_from_here: Collection[tuple[Family, float]] = ()

    def apply_to(self, draft: Draft) -> str:
        lookup, change, now = draft.lookup, self.change, draft.now
        touched = {event.family: event for event in (*change.removed, *change.added)}
        grown = {family: growth(event, change, lookup) for family, event in touched.items()}
        replaced = _replaced_by_site(change, lookup, grown)
        notes: dict[str, list[Event]] = defaultdict(list)
        gone: list[Step] = []
        twins: list[Step] = []
        # Moves go backwards, so that each finds its place free again. Deleted events return in
        # their old order, which is the order in which they fire.
        for before, after in [
            *(step for step in reversed(change.steps) if step[1]),
            *(step for step in change.steps if not step[1]),
        ]:
            current = after and self._current(after, draft, grown[after.family])
            if after and not current:
                gone.append((before, after))
                notes[_LEFT].append(after)
                continue
            old = (
                _past_runs(before, after, current, now) if before and after and current else before
            )
            if stand_in := before and replaced.get(before):
                draft.replace(current, None)
                current = stand_in
            if old and (stand_in or not after):
                old = self._restored(old, stand_in, now)
            if before and old != before:
                notes[_MOVED_ON if old else _RAN].append(before)
            if before and old and not (current and current.place == old.place):
                if (before in replaced and not stand_in) or old.place in lookup.family(old):
                    twins.append((before, None))
                    notes[_TWIN].append(before)
                    old = None
                elif stand_in:
                    notes[_PUT_BACK].append(before)
            if old or not stand_in:
                draft.replace(current, old)
        draft.notes += [f"{why}: {_named(events)}." for why, events in notes.items()]
        if notes.keys() & {_LEFT, _TWIN, _RAN} and draft.finish("").is_empty:
            why = " ".join(draft.notes)
            raise ChangedSince(f"“{change.summary}” cannot be undone now. {why}")
        if rest := [*reversed(gone), *twins]:
            counts = {f: len(lookup.family(e)) - grown[f] for f, e in touched.items()}
            draft.rest = Change(rest, change.summary, (), counts)
        return f"Undo: {change.summary}"

    def _current(self, added: Event, draft: Draft, grown: int) -> Event | None:
        """The added event where it stands now. It is never an older twin, nor someone's edit."""
        lookup = draft.lookup
        if found := lookup.at(added):
            return found
        if not added.schedule or grown < 0:
            return None
        if found := lookup.moved_on(added, draft.now):
            return found
        if not (found := lookup.find(added)) or found.schedule != added.schedule:
            return None
        moved_at = found.time - (period(found) or 0)
        ran_at = (time for family, time in self.runs_from_here if family == added.family)
        return found if any(abs(t - moved_at) < _RUN_SLACK_SECONDS for t in ran_at) else None

    def _restored(self, old: Event, stand_in: Event | None, now: float) -> Event | None:
        """An event comes back overdue only if no other can have had its run meanwhile."""
        is_owed = stand_in.is_due(now) if stand_in else old.family not in self.seen_again
        return old if is_owed or not old.is_due(now) else _first_after(old, now)


def _past_runs(event: Event, left: Event, current: Event, now: float) -> Event | None:
    """`event` is to replace `current`, which was `left` until it fired. Those runs count for it."""
    if current.time == left.time:
        return event
    if not ((interval := period(event)) and (its_interval := period(left))):
        return None
    shift = PAUSE_SHIFT * event.paused
    if event.time - shift >= max(current.time, now):
        return event
    runs = max((current.time - left.time) // interval, 1) if its_interval == interval else 1
    # The event may be due only where a run is owed anyway.
    last_run = current.time - its_interval if current.is_due(now) else now
    return _first_after(event, max(event.time + (runs - 1) * interval, last_run + shift))


def _first_after(event: Event, moment: float) -> Event | None:
    """The event at its first turn after that moment. A one-off has none."""
    if not (interval := period(event)):
        return None
    return event.moved_to(event.time + (int(moment - event.time) // interval + 1) * interval)


def _replaced_by_site(
    change: Change, lookup: Lookup, grown: dict[Family, int]
) -> dict[Event, Event | None]:
    """Removed or paused events that the site has made up for, one for each that it has added.

    The value is the site's event, where it is clear which one that is.
    """
    removed: dict[tuple[Family, bool], list[Event]] = defaultdict(list)
    ours = {event.place for event in change.added}
    for before, after in change.steps:
        if before and grown[before.family] > 0 and not _goes_on(before, after):
            removed[before.family, bool(before.schedule)].append(before)
    replaced: dict[Event, Event | None] = {}
    for (family, recurs), events in removed.items():
        present = lookup.family(events[0])
        alike = [e for e in present.values() if bool(e.schedule) == recurs and e.place not in ours]
        events.sort(key=lambda event: event.place not in present)
        had_no_twins = change.counts.get(family, 0) == sum(place in ours for place in present)
        is_clear = had_no_twins and len(alike) == 1 and (recurs or len(events) == 1)
        for event in events[: min(grown[family], len(alike))]:
            replaced[event] = lookup.at(event) or (alike[0] if is_clear else None)
    return replaced


def _goes_on(before: Event, after: Event | None) -> bool:
    """Whether a step left the job in place. A paused one-off is still owed its one run."""
    if not after or after.family != before.family:
        return False
    return not (before.schedule and after.paused and not before.paused)


def _named(events: Iterable[Event]) -> str:
    hooks = Counter(printable(event.hook) for event in events)
    return some([hook if n == 1 else f"{count(n, 'event')} of {hook}" for hook, n in hooks.items()])


@dataclass(frozen=True)
class Redo(Edit):
    """Makes the overwritten steps of a change again. A note says that some could not be."""

    change: Change
    was_locked: bool = False  # The cron lock has kept runs from starting since the change.

    def apply_to(self, draft: Draft) -> str:
        lookup, now = draft.lookup, draft.now
        judged = list(zip(self.change.steps, fates(self.change, lookup, now), strict=True))
        # A run uses up an event in exchange for a due copy, and that copy is never added again.
        lost_copies = {
            after.family
            for (before, after), fate in judged
            if after and not before and fate is Fate.MAY_HAVE_FIRED
        }
        lost = [
            (*step, returned(step, self.change, lookup, now))
            for step, fate in judged
            if fate is Fate.OVERWRITTEN
        ]
        for before, after, back in lost:
            new = _past_runs(after, before, back, now) if after and before and back else after
            is_used_up = (after and not new) or (before and before.family in lost_copies)
            if is_used_up or (new and self._may_fire_twice(new, back, now)):
                draft.notes.append("An event may have run since.")
            elif (
                not new or new.place not in lookup.family(new) or (back and back.place == new.place)
            ):
                draft.replace(back if back and lookup.at(back) else None, new)
        return self.change.summary

    def _may_fire_twice(self, new: Event, back: Event | None, now: float) -> bool:
        """A due event may have fired before the old row came back."""
        if not new.is_due(now) or (back and back.is_due(now)):
            return False
        return not (self.was_locked and new.schedule)
