"""Taking an earlier change back, or making it again, in today's row."""

from dataclasses import dataclass

from cronloupe_core.base.errors import ChangedSince
from cronloupe_core.base.text import count
from cronloupe_core.model.cron.change import Change, Fate, fates, survivor
from cronloupe_core.model.cron.edits import Draft, Edit
from cronloupe_core.model.cron.event import Event, Family


@dataclass(frozen=True)
class Undo(Edit):
    """The inverse edit. It never restores old bytes over newer work, and never makes a twin."""

    change: Change

    def apply_to(self, draft: Draft) -> str:
        lookup = draft.lookup
        growth = {
            event.family: len(lookup.family(event)) - self.change.counts.get(event.family, 0)
            for event in (*self.change.removed, *self.change.added)
        }
        added_again = {family for family, difference in growth.items() if difference > 0}
        shrunk = {family for family, difference in growth.items() if difference < 0}
        gone = twins = 0
        # Moves go backwards, so that each finds its place free again. Deleted events return in
        # their old order, which is the order in which they fire.
        steps = self.change.steps
        for before, after in [
            *(s for s in reversed(steps) if s[1]),
            *(s for s in steps if not s[1]),
        ]:
            current = after and self._current(after, draft, shrunk)
            if after and not current:
                gone += 1
                continue
            if before and not (current and current.place == before.place):
                moves_back = after is not None and after.family == before.family
                taken = before.place in lookup.family(before)
                if taken or (before.family in added_again and not moves_back):
                    before, twins = None, twins + 1
            if current or before:
                draft.replace(current, before)

        if gone:
            draft.notes.append(f"{count(gone, 'event')} had run or been changed since.")
        if twins:
            draft.notes.append(f"The site had already added {count(twins, 'event')} again.")
        if gone == len(self.change.steps):
            raise ChangedSince(f"“{self.change.summary}” cannot be undone. {draft.notes[0]}")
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
