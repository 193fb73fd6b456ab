"""A change to one or more sites, as a value that `Writes.start` carries out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from PySide6.QtWidgets import QWidget

from cronloupe_core.model.cron.edits import Edit, described
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.result import Result
from cronloupe_core.operations import Operation
from cronloupe_core.operations.journal import UndoChanges
from cronloupe_core.operations.run.run import RunEvents
from cronloupe_gui.kit.messages import Activities
from cronloupe_gui.shell.session import Session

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
    takes_note: bool = True  # Its confirmation asks why, on a site that can tell colleagues.
    note: str = ""
    is_quiet: bool = False  # `done` shows the result, so there is no toast for a single site.
    done: Callable[[SiteResults], object] = lambda _: None  # If any site succeeded.
    # If none did, with Cancelled where the user declined. None: show the error in a dialog.
    failed: Callable[[Exception], object] | None = None
    form: QWidget | None = None  # A dialog that stays open meanwhile; questions go over it.
    activities: Activities | None = None  # Where that form shows progress.


def undo_write(what: str, entries: Mapping[Session, Sequence[int]], **options: Any) -> Write:
    operations = {session: UndoChanges(ids) for session, ids in entries.items()}
    return Write("Undo", what, operations, offers_undo=False, **options)


def run_write(events: Mapping[Session, list[Event]]) -> Write:
    what = described(list(chain.from_iterable(events.values())))
    explanation = "An event that is not yet due keeps its schedule. A run cannot be undone."
    operations = {session: RunEvents(chosen) for session, chosen in events.items()}
    return Write("Run", what, operations, explanation=explanation, takes_note=False)
