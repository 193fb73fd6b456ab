"""A change to one or more sites, as a value that `Writes.start` carries out."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from PySide6.QtWidgets import QWidget

from cronloupe_core.base.progress import Progress
from cronloupe_core.model.cron.arguments import args_summary
from cronloupe_core.model.cron.change import Change, Step
from cronloupe_core.model.cron.edits import Edit
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.result import WriteOptions, WriteResult
from cronloupe_gui.kit.clock import clock
from cronloupe_gui.kit.messages import Activities
from cronloupe_gui.shell.session import Session

if TYPE_CHECKING:
    from cronloupe_core.site import Site

T = TypeVar("T")
MOST_LINES = 200


@dataclass(frozen=True)
class Preview:
    lines: Sequence[str] = ()  # At most MOST_LINES are shown.
    total: int = 0  # How many lines there would be, where `lines` is only their start.
    warning: str = ""  # If there is one, the user is asked, even on a site that is not production.


@dataclass(frozen=True)
class Task(Generic[T]):
    """One site's share of a write. Both functions run in that site's lane."""

    session: Session
    work: Callable[[Site, WriteOptions, Progress], T]
    preview: Callable[[Site], Preview] = lambda _: Preview()


@dataclass(frozen=True)
class Write(Generic[T]):
    """`verb` and `what` make the question: "Delete" "3 events" on Shop?

    It is asked if the write is `dangerous`, or touches production or several sites. Results that
    are WriteResults get a toast with Undo; a view reports any others itself, in `done`.
    """

    verb: str
    what: str
    tasks: Sequence[Task[T]]
    dangerous: bool = False
    explanation: str = ""
    ask: bool = False  # Show the preview first, although it is not dangerous.
    confirmed: bool = False  # The view has asked in a dialog of its own.
    done: Callable[[list[tuple[Session, T]]], object] = lambda _: None  # If any site succeeded.
    # If none did, with Cancelled where the user declined. None: show the error in a dialog.
    failed: Callable[[Exception], object] | None = None
    form: QWidget | None = None  # A dialog that stays open meanwhile; questions go over it.
    activities: Activities | None = None  # Where that form shows progress.


def edit_write(
    verb: str, what: str, edits: Mapping[Session, Edit], **options: Any
) -> Write[WriteResult]:
    """`options` are the other fields of Write."""
    tasks = [
        Task(session, partial(_apply, edit), partial(_preview, session, edit))
        for session, edit in edits.items()
    ]
    return Write(verb, what, tasks, **options)


def undo_write(
    what: str, entries: Sequence[tuple[Session, int]], **options: Any
) -> Write[WriteResult]:
    tasks = [
        Task(session, partial(_undo, entry_id), partial(_preview_undo, session, entry_id))
        for session, entry_id in entries
    ]
    return Write("Undo", what, tasks, **options)


def _apply(edit: Edit, site: Site, options: WriteOptions, progress: Progress) -> WriteResult:
    return site.apply(edit, options, progress)


def _preview(session: Session, edit: Edit, site: Site) -> Preview:
    return change_preview(session, site.preview(edit))


def _undo(entry_id: int, site: Site, options: WriteOptions, progress: Progress) -> WriteResult:
    return site.undo(entry_id, options, progress)


def _preview_undo(session: Session, entry_id: int, site: Site) -> Preview:
    result = site.undo(entry_id, dry_run=True)
    return change_preview(session, result.change)


def change_preview(session: Session, change: Change) -> Preview:
    lines = [*change.notes, *(_step_line(session, step) for step in change.steps[:MOST_LINES])]
    return Preview(lines or [change.summary], len(change.notes) + len(change.steps))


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
