"""A change to one or more sites, as a value that `Writes.start` carries out."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from PySide6.QtWidgets import QWidget

from cronloupe_core.model.cron.arguments import args_summary
from cronloupe_core.model.cron.change import Step
from cronloupe_core.model.cron.edits import Edit, described
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.result import ItemResult, ItemState, Result
from cronloupe_core.operations import Operation
from cronloupe_core.operations.journal import UndoChanges
from cronloupe_core.operations.run.run import RunEvents
from cronloupe_gui.kit.clock import clock
from cronloupe_gui.kit.messages import Activities
from cronloupe_gui.shell.session import Session

MOST_LINES = 200

SiteResults = list[tuple[Session, Result]]


@dataclass(frozen=True)
class Write:
    """`verb` and `what` make the question: "Delete" "3 events" on Shop?

    It is asked if the write is `dangerous`, touches production or several sites, or its preview
    has a warning. The result is a toast with Undo, or for jobs that ran, a report of its own.
    """

    verb: str
    what: str
    operations: Mapping[Session, Operation | Edit]
    dangerous: bool = False
    explanation: str = ""
    ask: bool = False  # Show the preview first, although it is not dangerous.
    details: Sequence[str] = ()  # Lines to show ahead of the preview's.
    offers_undo: bool = True
    done: Callable[[SiteResults], object] = lambda _: None  # If any site succeeded.
    # If none did, with Cancelled where the user declined. None: show the error in a dialog.
    failed: Callable[[Exception], object] | None = None
    form: QWidget | None = None  # A dialog that stays open meanwhile; questions go over it.
    activities: Activities | None = None  # Where that form shows progress.


def undo_write(what: str, entries: Mapping[Session, Sequence[int]], **options: Any) -> Write:
    operations = {session: UndoChanges(ids) for session, ids in entries.items()}
    return Write("Undo", what, operations, offers_undo=False, **options)


def run_write(events: Mapping[Session, list[Event]], **options: Any) -> Write:
    what = described(list(chain.from_iterable(events.values())))
    about: dict[str, Any] = {
        "explanation": "An event that is not yet due keeps its schedule. A run cannot be undone."
    }
    operations = {session: RunEvents(chosen) for session, chosen in events.items()}
    return Write("Run", what, operations, **about | options)


def preview_lines(session: Session, preview: Result, most: int) -> list[str]:
    """What needs a decision comes first, in case the list is cut short."""
    change, verb = preview.change, preview.summary.partition(" ")[0]
    items = sorted(preview.items, key=lambda item: (not item.error, not item.detail))
    lines = [
        *change.notes,
        *(_item_line(session, verb, item) for item in items[:most]),
        *(_step_line(session, step) for step in change.steps[:most]),
    ][:most]
    more = len(change.notes) + len(items) + len(change.steps) - len(lines)
    return [*lines, *[f"and {more:,} more"] * (more > 0)] or [preview.summary]


def _item_line(session: Session, verb: str, item: ItemResult) -> str:
    lead = {ItemState.SKIPPED: "Skip", ItemState.ALSO_DUE: "Also due:"}.get(item.state, verb)
    name = event_line(session, item.event) if item.event else item.name
    return "  ·  ".join(filter(None, [f"{lead} {name}", item.detail]))


def _step_line(session: Session, step: Step) -> str:
    before, after = (_facts(session, event) for event in step)
    if before and after:
        changes = [
            f"{old or 'none'}  →  {new or 'none'}"
            for old, new in zip(before, after, strict=True)
            if old != new
        ]
        return "  ·  ".join([f"Change {before[0]}", *changes])
    return ("Add " if after else "Remove ") + "  ·  ".join(filter(None, before or after))


def event_line(session: Session, event: Event) -> str:
    return "  ·  ".join(filter(None, _facts(session, event)))


def _facts(session: Session, event: Event | None) -> list[str]:
    snapshot = session.snapshot
    if event is None:
        return []
    when = clock.exact(event.time, snapshot.zone) if snapshot else str(event.when)
    repeats = event.schedule or "once"
    return [event.hook, when, repeats, args_summary(event.args)[:80]]
