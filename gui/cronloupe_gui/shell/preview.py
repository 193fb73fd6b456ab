"""What a write would do, as a table in which sites and their parts can be unticked."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QWidget

from cronloupe_core.model.cron.arguments import args_summary
from cronloupe_core.model.cron.change import Step
from cronloupe_core.model.cron.edits import Edit
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.history.change_line import MAX_NOTE_CHARS
from cronloupe_core.model.result import ItemResult, ItemState, Result
from cronloupe_core.operations import Operation
from cronloupe_core.operations.narrowing import extent, key_of, narrowed
from cronloupe_gui.kit.checklist import Checklist, ListedRow
from cronloupe_gui.kit.clock import clock
from cronloupe_gui.kit.dialogs import Question
from cronloupe_gui.kit.messages import Note, Offer
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.run_words import job_name
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.write import Write

_TITLES = ("Change", "Name", "Next run", "Repeats", "Details")
_MOST_LINES = 500
_LEADS = {ItemState.SKIPPED: ("Skip", Tone.MUTED), ItemState.ALSO_DUE: ("Also due", Tone.WARNING)}


@dataclass(frozen=True)
class SitePreview:
    result: Result
    lines: list[ListedRow]


def site_preview(session: Session, write: Write, result: Result) -> SitePreview:
    """For a worker thread. What needs a decision comes first, in case the list is cut short."""
    operation, most = write.operations[session], max(3, _MOST_LINES // len(write.operations))
    items = sorted(result.items, key=lambda item: (not item.error, not item.detail))
    verb, steps = result.summary.partition(" ")[0], result.change.steps
    lines = [
        *(_item_line(session, operation, verb, item) for item in items[:most]),
        *(_step_line(session, operation, verb, step) for step in steps[:most]),
    ][:most]
    more = max(len(items) + len(steps), result.amount[0] if result.amount else 0) - len(lines)
    if more > 0:
        lines.append(ListedRow([f"and {more:,} more"], tone=Tone.MUTED))
    return SitePreview(result, lines or [ListedRow([result.summary])])


def has_colleagues(sessions: Iterable[Session]) -> bool:
    """Only the companion carries a note to other computers."""
    return any(s.snapshot and s.snapshot.companion and not s.profile.demo for s in sessions)


class PreviewDialog(Question):
    """`go` gets the write, narrowed to what is ticked."""

    def __init__(
        self,
        parent: QWidget,
        write: Write,
        previews: Mapping[Session, SitePreview],
        errors: Mapping[Session, Exception],
        go: Callable[[Write], object],
        declined: Callable[[], object],
    ) -> None:
        self._write, self._previews = write, previews
        self._sites = {
            session: ListedRow(
                [session.name + "  (production)" * session.production], session, members=each.lines
            )
            for session, each in previews.items()
        }
        if len(write.operations) > 1:
            failed = [
                ListedRow([f"{s.name} is left out: {e}"], tone=Tone.BAD) for s, e in errors.items()
            ]
            lines = [*failed, *self._sites.values()]
        else:
            lines = next(iter(previews.values())).lines
        self.table, notes = Checklist(_TITLES, lines), _notes(previews)
        sentences, noted = re.split(r"(?<=\.) ", write.explanation), " ".join(n.text for n in notes)
        super().__init__(
            parent,
            f"{write.verb} {write.what} on {sites_named(list(previews))}?",
            " ".join(sentence for sentence in sentences if sentence not in noted),
            offer=Offer(write.verb, lambda: go(replace(self._ticked(), note=self.note.text()))),
            tone=Tone.WARNING if write.dangerous else Tone.INFO,
            notes=notes,
            lines=write.details,
            table=self.table,
            declined=declined,
        )
        self.note = QLineEdit(self)
        self.note.setMaxLength(MAX_NOTE_CHARS)
        self.note.setAccessibleName("Note")
        self.note.setPlaceholderText("Why? A note for colleagues, kept on the site (optional)")
        # Return would reach the default button, Cancel, and throw the note away.
        for key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            shortcut = QShortcut(QKeySequence(key), self.note)
            shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
            shortcut.activated.connect(self.go.setFocus if write.dangerous else self.go.click)
        self.content.addWidget(self.note)
        self.note.setVisible(write.takes_note and has_colleagues(previews))
        self.table.changed.connect(self._show_ticked)
        if errors:
            self._show_ticked()

    def _left_out(self) -> dict[Session, set[Hashable]]:
        """Returns the keys of the unticked lines, for each site that is still ticked."""
        unticked, found = self.table.unticked(), {}
        for session, each in self._previews.items():
            boxes = {line for line in each.lines if line.key is not None}
            if self._sites[session] not in unticked and not (boxes and boxes <= unticked):
                found[session] = {line.key for line in boxes & unticked}
        return found

    def _ticked(self) -> Write:
        write, left_out = self._write, self._left_out()
        if left_out.keys() == write.operations.keys() and not any(left_out.values()):
            return write
        results = {session: self._previews[session].result for session in left_out}
        operations = {s: narrowed(write.operations[s], results[s], left_out[s]) for s in left_out}
        what = write.offers_undo and extent([(results[s], left_out[s]) for s in left_out])
        return replace(write, operations=operations, what=what or write.what)

    def _show_ticked(self) -> None:
        write = self._ticked()
        sites = list(write.operations)
        self.go.setEnabled(bool(sites))
        self.set_title(
            f"{write.verb} {write.what} on {sites_named(sites)}?" if sites else "Nothing is ticked"
        )


def _notes(previews: Mapping[Session, SitePreview]) -> list[Note]:
    results = [(session, each.result) for session, each in previews.items()]
    warnings = dict.fromkeys(text for _, result in results for text in result.warnings)
    remarks = [
        f"{session.name}: " * (len(results) > 1) + text
        for session, result in results
        for text in result.change.notes
    ]
    notes = [*(Note(text, Tone.WARNING) for text in warnings), *map(Note, remarks)]
    if len(notes) > 3:
        notes[2:] = [replace(notes[2], text=f"{notes[2].text} And {len(notes) - 3} more notes.")]
    if production := [session for session in previews if session.production]:
        verb = "is a production site" if len(production) == 1 else "are in production"
        notes.insert(0, Note(f"{sites_named(production)} {verb}.", Tone.PRODUCTION))
    return notes


def _item_line(
    session: Session, operation: Operation | Edit, verb: str, item: ItemResult
) -> ListedRow:
    lead, tone = _LEADS.get(item.state, (verb, Tone.TEXT))
    name, when, repeats, about = (
        _facts(session, item.event) if item.event else (item.name, "", "", "")
    )
    details = "  ".join(filter(None, (item.detail, about)))
    return ListedRow([lead, name, when, repeats, details], key_of(operation, item), tone)


def _step_line(session: Session, operation: Operation | Edit, verb: str, step: Step) -> ListedRow:
    before, after = (_facts(session, event) if event else () for event in step)
    if before and after:
        cells = [
            old if old == new else _changed(old, new)
            for old, new in zip(before, after, strict=True)
        ]
        lead = verb if verb in ("Pause", "Resume") else "Change"
    else:
        lead, cells = "Add" if after else "Delete", list(before or after)
    return ListedRow([lead, *cells], key_of(operation, step))


def _changed(old: str, new: str) -> str:
    return f"{old or 'none'} → {new or 'none'}"


def _facts(session: Session, event: Event) -> tuple[str, str, str, str]:
    when = "At once"
    if event.paused:
        when = "Paused"
    elif event.is_dated:
        when = clock.short(event.time, session.zone, session.now())
    name = job_name(session, event)
    arguments = args_summary(event.args)[:200] if name == event.hook else ""
    return name, when, event.schedule or "Once", arguments
