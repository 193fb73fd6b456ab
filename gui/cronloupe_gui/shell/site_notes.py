"""What must stay in sight above every view: stale data, lost changes and lapsed holds."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from cronloupe_core.base.text import count
from cronloupe_gui.kit.messages import Note, Offer
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.view import ViewContext

if TYPE_CHECKING:
    from cronloupe_core.operations.locks.hold import Hold

_MOST_NAMED = 3
_MOST_WRITE_NOTES = 3


def site_notes(context: ViewContext, view_lists_failures: bool) -> list[Note]:
    return [
        *context.writes.notes[-_MOST_WRITE_NOTES:],
        *_interrupted_holds(context),
        *([] if view_lists_failures else _failures(context)),
    ]


def _interrupted_holds(context: ViewContext) -> list[Note]:
    """Covers all sites, selected or not: someone is relying on each hold."""

    def dismiss(session: Session, hold: "Hold") -> None:
        hold.warning = ""
        session.announce()

    return [
        Note(f"{s.name}: {h.warning}", Tone.WARNING, (Offer("Dismiss", partial(dismiss, s, h)),))
        for s in context.workspace.sessions
        for h in s.holds.values()
        if h.warning
    ]


def _failures(context: ViewContext) -> list[Note]:
    selected = context.workspace.selected
    failed = [session for session in selected if session.error]
    # With nothing to list at all, the view itself shows the error.
    if not failed or (len(selected) == 1 and not selected[0].snapshot):
        return []
    if len(failed) > 1:
        names = _some([session.name for session in failed])
        text = f"{sites_named(failed)} cannot be read, so their rows are missing or old: {names}."
        return [Note(text, Tone.BAD, (Offer("Try Again", lambda: _retry(selected)),))]
    session = failed[0]
    effect = "what you see is from before" if session.snapshot else "it is left out"
    text = f"{session.name} cannot be read, so {effect}. {session.error}"
    return [Note(text, Tone.BAD, context.ways_out(session))]


def _retry(sessions: Sequence[Session]) -> None:
    for session in sessions:
        session.refresh()


def _some(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {count(rest, 'other')}" if rest > 0 else "")
