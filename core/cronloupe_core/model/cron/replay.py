"""Taking an earlier change back, or making it again, in today's row."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from cronloupe_core.base.errors import ChangedSince
from cronloupe_core.base.text import count, printable, some
from cronloupe_core.model.cron.change import Change, Fate, Lookup, Step, fates, survivor
from cronloupe_core.model.cron.edits import Draft, Edit
from cronloupe_core.model.cron.event import Event, Family


@dataclass(frozen=True)
class Undo(Edit):
    """The inverse edit. It never restores old bytes over newer work, and never makes a twin."""

    change: Change

    def apply_to(self, draft: Draft) -> str:
        lookup, steps = draft.lookup, self.change.steps
        touched = {event.family: event for event in (*self.change.removed, *self.change.added)}
        growth = {
            family: len(lookup.family(event)) - self.change.counts.get(family, 0)
            for family, event in touched.items()
        }
        shrunk = {family for family, difference in growth.items() if difference < 0}
        replaced = _replaced_by_site(steps, lookup, growth)
        gone: list[Step] = []
        twins: list[Step] = []
        # Moves go backwards, so that each finds its place free again. Deleted events return in
        # their old order, which is the order in which they fire.
        for before, after in [
            *(s for s in reversed(steps) if s[1]),
            *(s for s in steps if not s[1]),
        ]:
            current = after and self._current(after, draft, shrunk)
            if after and not current:
                gone.append((before, after))
                continue
            is_elsewhere = before and not (current and current.place == before.place)
            if (
                before
                and is_elsewhere
                and (before in replaced or before.place in lookup.family(before))
            ):
                twins.append((before, None))
                before = None
            if current or before:
                draft.replace(current, before)
        if gone:
            names = _named(after for _, after in gone)
            draft.notes.append(f"Left alone, because it has run or been changed since: {names}.")
        if twins:
            names = _named(before for before, _ in twins)
            draft.notes.append(f"Not restored, because the site has added it again: {names}.")
        if len(gone) == len(steps):
            raise ChangedSince(f"“{self.change.summary}” cannot be undone now. {draft.notes[0]}")
        if rest := [*reversed(gone), *twins]:
            counts = {f: len(lookup.family(e)) - growth[f] for f, e in touched.items()}
            draft.rest = Change(rest, self.change.summary, (), counts)
        return f"Undo: {self.change.summary}"

    def _current(self, added: Event, draft: Draft, shrunk: set[Family]) -> Event | None:
        """The added event where it stands now, never a twin that was there before it."""
        lookup = draft.lookup
        if found := lookup.at(added):
            return found
        if not added.schedule or added.family in shrunk:
            return None
        found = lookup.moved_on(added, draft.now) or lookup.find(added)
        return found if found and found.schedule == added.schedule else None


def _replaced_by_site(
    steps: Sequence[Step], lookup: Lookup, growth: Mapping[Family, int]
) -> set[Event]:
    """Removed or paused events that the site has made up for: one for each that it has added."""
    removed: dict[tuple[Family, bool], list[Event]] = defaultdict(list)
    ours = {after.place for _, after in steps if after}
    for before, after in steps:
        if before and growth[before.family] > 0 and not _goes_on(before, after):
            removed[before.family, bool(before.schedule)].append(before)
    replaced: set[Event] = set()
    for (family, recurs), events in removed.items():
        present = lookup.family(events[0])
        alike = sum(bool(e.schedule) == recurs and e.place not in ours for e in present.values())
        events.sort(key=lambda event: event.place not in present)
        replaced.update(events[: min(growth[family], alike)])
    return replaced


def _goes_on(before: Event, after: Event | None) -> bool:
    """Whether a step left the job in place. A paused one-off is still owed its one run."""
    if not after or after.family != before.family:
        return False
    return not (before.schedule and after.paused and not before.paused)


def _named(events: Iterable[Event | None]) -> str:
    hooks = Counter(printable(event.hook) for event in events if event)
    return some([hook if n == 1 else f"{count(n, 'event')} of {hook}" for hook, n in hooks.items()])


@dataclass(frozen=True)
class Redo(Edit):
    """Those steps of a change that were overwritten for certain."""

    change: Change

    def apply_to(self, draft: Draft) -> str:
        lookup, now = draft.lookup, draft.now
        judged = list(zip(self.change.steps, fates(self.change, lookup, now), strict=True))
        # A run uses up an event in exchange for a due copy, and that is never added again.
        lost_copies = {
            after.family
            for (before, after), fate in judged
            if after and not before and fate is Fate.UNSURE
        }
        for (before, after), fate in judged:
            if fate is not Fate.OVERWRITTEN:
                continue
            if before and before.family in lost_copies:
                draft.notes.append("An event may have run since.")
                continue
            if after is None:
                if before and (back := survivor(before, self.change, lookup, now)):
                    draft.replace(back, None)
                continue
            back = before and (lookup.at(before) or lookup.moved_on(before, now))
            if before and before.schedule and not back:
                back = lookup.find(before)
            if before and not (back and back.schedule == before.schedule):
                # With neither version there, it was not an overwrite that removed ours.
                draft.notes.append("An event has since run or been changed by someone else.")
            elif after.place not in lookup.family(after) or (back and back.place == after.place):
                draft.replace(back, after)
        return self.change.summary
