"""The edits that mend findings. Each looks again at the row of the moment."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from cronloupe_core.base.text import count, printable
from cronloupe_core.model.cron.edits import AddEvent, ChangeEvent, Draft, Edit, described
from cronloupe_core.model.cron.event import NO_ARGS, Event, new_event
from cronloupe_core.php.values import encode

PUBLISH_HOOK = "publish_future_post"
UPDATE_HOOKS = ("wp_version_check", "wp_update_plugins", "wp_update_themes")


@dataclass(frozen=True)
class FuturePost:
    id: int
    title: str
    time: int
    event: Event | None = None  # The earliest that would publish it.


def duplicates(events: Iterable[Event]) -> list[Event]:
    """All but the earliest of recurring events with the same hook, arguments and schedule."""
    recurring = [e for e in events if e.schedule and not (e.problem or e.paused)]
    earliest: dict[tuple[str, str, str | None], Event] = {}
    return [
        event
        for event in sorted(recurring, key=attrgetter("time"))
        if earliest.setdefault((event.hook, event.sig, event.schedule), event) is not event
    ]


@dataclass(frozen=True)
class Dedupe(Edit):
    hooks: Collection[str] = ()  # Empty: every hook.

    def apply_to(self, draft: Draft) -> str:
        extra = duplicates(e for e in draft.events if not self.hooks or e.hook in self.hooks)
        for event in extra:
            draft.replace(event, None)
        return f"Remove duplicates: {described(extra)}" if extra else "Remove duplicates"


@dataclass(frozen=True)
class DeleteHooks(Edit):
    """Paused events stay: someone chose to keep those."""

    hooks: Sequence[str]

    def apply_to(self, draft: Draft) -> str:
        events = [e for hook in self.hooks for e in draft.lookup.hook(hook) if not e.paused]
        for event in events:
            draft.replace(event, None)
        return f"Delete {described(events)}"


@dataclass(frozen=True)
class SchedulePosts(Edit):
    """WordPress publishes each at its time, or at the next cron run if that has passed."""

    posts: Sequence[FuturePost]

    def apply_to(self, draft: Draft) -> str:
        for post in self.posts:
            event = new_event(max(post.time, int(draft.now)), PUBLISH_HOOK, encode([post.id]))
            twins = list(draft.lookup.family(event).values())
            if not any(twin.paused or twin.time <= event.time for twin in twins):
                draft.replace(twins[0] if twins else None, event)
        if past := sum(post.time <= draft.now for post in self.posts):
            draft.notes.append(f"{count(past, 'post')} will be published at the next cron run.")
        return f"Schedule the publishing of {count(len(self.posts), 'post')}"


@dataclass(frozen=True)
class AddUpdateChecks(Edit):
    def apply_to(self, draft: Draft) -> str:
        for hook in UPDATE_HOOKS:
            if not draft.lookup.hook(hook):
                AddEvent(hook, int(draft.now), "twicedaily", NO_ARGS).apply_to(draft)
        return "Schedule the update checks"


@dataclass(frozen=True)
class MoveToSchedule(Edit):
    old: str
    new: str

    def apply_to(self, draft: Draft) -> str:
        for event in draft.events:
            if event.schedule == self.old and not event.problem:
                ChangeEvent(event, schedule=self.new).apply_to(draft)
        return printable(f"Move the events of {self.old} to {self.new}")


_POST_ID = re.compile(rb'a:1:\{i:0;(?:i:(\d{1,19})|s:\d+:"(\d{1,19})");\}')


def post_id(event: Event) -> int | None:
    """Of the post that it publishes."""
    match = _POST_ID.fullmatch(event.args) if event.hook == PUBLISH_HOOK else None
    return int(match[1] or match[2]) if match else None


def with_events(posts: Sequence[FuturePost], events: Iterable[Event]) -> list[FuturePost]:
    earliest: dict[int, Event] = {}
    for event in events if posts else ():
        if event.hook == PUBLISH_HOOK and (number := post_id(event)) is not None:
            earliest.setdefault(number, event)
    return [replace(post, event=earliest.get(post.id)) for post in posts]
