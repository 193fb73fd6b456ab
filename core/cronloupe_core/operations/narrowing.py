"""Leaving some of a preview's events, locks or actions out of what is then applied."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace

from cronloupe_core.base.errors import Refused
from cronloupe_core.base.text import count
from cronloupe_core.model.cron.change import Step
from cronloupe_core.model.cron.edits import Draft, Edit, described
from cronloupe_core.model.cron.event import Event, Family, Place
from cronloupe_core.model.queue.action import ActionFilter
from cronloupe_core.model.result import ItemResult, Result
from cronloupe_core.operations.events import AddMissingEvents, Resume
from cronloupe_core.operations.locks.release import ReleaseLocks
from cronloupe_core.operations.queue.changes import ChangeActions
from cronloupe_core.operations.queue.running import RunActions
from cronloupe_core.operations.run.run import RunEvents
from cronloupe_core.writing.operation import Operation


def key_of(operation: Operation | Edit, part: Step | ItemResult) -> Hashable:
    """What `narrowed` knows this part of a preview by. None: it cannot be left out by itself."""
    if isinstance(part, ItemResult):
        return part.key
    return _subject(part).place if isinstance(operation, Edit | Resume) else None


def narrowed(
    operation: Operation | Edit, preview: Result, keys: Collection[Hashable]
) -> Operation | Edit:
    if not keys:
        return operation
    match operation:
        case Edit():
            shown = [_subject(step) for step in preview.change.steps]
            spared = {event.family for event in shown if event.place in keys}
            return _PartOfEdit(operation, spared, {e.place for e in shown if e.place not in keys})
        case Resume() | RunEvents():
            return replace(operation, events=[e for e in operation.events if e.place not in keys])
        case AddMissingEvents():
            return operation.without(keys)
        case ReleaseLocks():
            return replace(operation, locks=[e for e in operation.locks if e.place not in keys])
        case ChangeActions() | RunActions():
            chosen = operation.selection
            if isinstance(chosen, ActionFilter):
                return replace(operation, selection=replace(chosen, spared=frozenset(keys)))
            return replace(operation, selection=[each for each in chosen if each not in keys])
    raise Refused("This change is made whole or not at all.")


def extent(results: Sequence[tuple[Result, Collection[Hashable]]]) -> str:
    """As in "21 events", over several sites and without the keys left out. Empty: not known."""
    events: list[Event] = []
    total, noun = 0, ""
    for result, keys in results:
        listed = [item.event for item in result.items if item.event and item.is_included]
        events += [e for e in (*map(_subject, result.change.steps), *listed) if e.place not in keys]
        if result.amount:
            total, noun = total + result.amount[0] - len(keys), result.amount[1]
    return count(total, noun) if noun else described(events) if events else ""


def _subject(step: Step) -> Event:
    event = step[0] or step[1]
    assert event
    return event


@dataclass(frozen=True)
class _PartOfEdit(Edit):
    """An event that was left out may have moved since, so its whole family is spared, but for
    those that still stand where the preview showed them as wanted."""

    edit: Edit
    spared: set[Family]
    wanted: set[Place]

    def apply_to(self, draft: Draft) -> str:
        whole = self.edit.resolve(draft.events, draft.schedules.values(), draft.now)
        taken = []
        for step in whole.steps:
            event = _subject(step)
            if event.family not in self.spared or event.place in self.wanted:
                draft.replace(*step)
                taken.append(event)
        if (missing := len(self.wanted) - len(taken)) > 0:
            draft.notes.append(f"{count(missing, 'event')} had run, moved or gone meanwhile.")
        return f"{whole.summary.partition(' ')[0]} {described(taken)}"
