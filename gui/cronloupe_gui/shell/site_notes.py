"""What must stay in sight above every view: stale data and edits that are not yet confirmed."""

from collections.abc import Sequence

from cronloupe_core.base.text import count
from cronloupe_gui.kit.messages import Note, Offer
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.view import ViewContext

_MOST_NAMED = 3
_MOST_WRITE_NOTES = 3


def site_notes(context: ViewContext, view_lists_failures: bool) -> list[Note]:
    notes = [
        *context.writes.notes[-_MOST_WRITE_NOTES:],
        *([] if view_lists_failures else _failures(context)),
    ]
    return [*notes, *([] if context.writes.shows_result else _unconfirmed(context))]


def _unconfirmed(context: ViewContext) -> list[Note]:
    waiting: dict[str, dict[Session, None]] = {}
    entries = set()
    for session in context.workspace.selected:
        for entry in session.snapshot.unconfirmed if session.snapshot else ():
            if (session, entry.id) not in context.writes.dismissed:
                waiting.setdefault(entry.summary, {})[session] = None
                entries.add((session, entry.id))
    if not entries:
        return []
    changes = _some([f"“{what}” on {sites_named(list(on))}" for what, on in waiting.items()])
    text = (
        f"Saved, not yet confirmed: {changes}. A request that is still running could overwrite "
        "it. Cronloupe keeps checking, and applies it again if so."
    )
    dismiss = Offer("Dismiss", lambda: context.writes.dismiss(entries))
    return [Note(text, Tone.WARNING, (dismiss,), entries)]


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
