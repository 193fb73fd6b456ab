"""The line that a change leaves on a site with the companion, for colleagues to read."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from cronloupe_core.base.text import printable, to_text
from cronloupe_core.model.companion.status import json_object
from cronloupe_core.model.companion.stored import LATEST_TIME, items
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.timed_pause import is_paused
from cronloupe_core.model.history.journal_entry import Content, JournalEntry
from cronloupe_core.model.options import OptionRow, RowChanges
from cronloupe_core.model.settings import PAUSED_OPTION, Settings

CHANGES_OPTION = "cronloupe_changes"
MAX_NOTE_CHARS = 500
MOST_LINES = 200
MOST_BYTES = 100_000
_MOST_NAMES = 100  # Of hooks, and of signatures, in one line.
_SIG_CHARS = 8


class ChangeLine(NamedTuple):
    """One change. It holds no arguments, because those can be secret."""

    id: str
    time: float
    by: str
    what: str
    note: str = ""
    hooks: tuple[str, ...] = ()
    sigs: tuple[str, ...] = ()  # The start of the key of each event that the change touched.
    paused: tuple[str, ...] = ()
    resumed: tuple[str, ...] = ()
    undoes: tuple[str, ...] = ()  # The ids of the lines that it took back in full.

    def touches(self, event: Event) -> bool:
        return event.hook in self.hooks and event.sig[:_SIG_CHARS] in self.sigs


def line_id(entry: JournalEntry) -> str:
    return hashlib.sha256(f"{entry.id} {entry.time} {entry.who}".encode()).hexdigest()[:8]


def line_of(
    entry: JournalEntry, contents: Iterable[Content], undone: Iterable[JournalEntry] = ()
) -> ChangeLine:
    """`contents` are those of all the entries that one operation made, which took back `undone`."""
    events: list[Event] = []
    were_paused: set[str] = set()
    are_paused: set[str] = set()
    for content in contents:
        if isinstance(content, Change):
            events += (*content.removed, *content.added)
            # A pause that is given another end is a new pause.
            removed = () if entry.summary.startswith("Pause") else content.removed
            were_paused.update(event.hook for event in removed if is_paused(event, entry.time))
            are_paused.update(event.hook for event in content.added if is_paused(event, entry.time))
        for change in content.changes if isinstance(content, RowChanges) else ():
            were_paused.update(_paused_in_crontrol(change.before))
            are_paused.update(_paused_in_crontrol(change.after))
    names = (
        {event.hook for event in events} | (were_paused ^ are_paused),
        {event.sig[:_SIG_CHARS] for event in events},
        are_paused - were_paused,
        were_paused - are_paused,
        {line_id(each) for each in undone if not each.has_rest},
    )
    texts = (entry.who, entry.summary[:MAX_NOTE_CHARS], entry.note)
    return ChangeLine(line_id(entry), entry.time, *texts, *map(_first_names, names))


def _paused_in_crontrol(row: OptionRow | None) -> Iterator[str]:
    return map(str, Settings([row]).array(PAUSED_OPTION) if row else ())


def _first_names(names: Iterable[object]) -> tuple[str, ...]:
    return tuple(sorted(map(str, names))[:_MOST_NAMES])


def pauses_in(lines: Iterable[ChangeLine]) -> dict[str, ChangeLine]:
    """The line that paused each hook, unless a later one resumed it. `lines` are oldest first."""
    pauses: dict[str, ChangeLine] = {}
    for line in lines:
        for hook in line.resumed:
            pauses.pop(hook, None)
        pauses |= dict.fromkeys(line.paused, line)
    return pauses


def undone_in(lines: Iterable[ChangeLine]) -> set[str]:
    """The ids of the lines that were taken back, and not put in place again."""
    undo_of = {undone: line.id for line in lines for undone in line.undoes}

    def is_undone(name: str) -> bool:
        chain = {name}  # A site may store lines that undo each other.
        while name in undo_of and (name := undo_of[name]) not in chain:
            chain.add(name)
        return len(chain) % 2 == 0

    return set(filter(is_undone, undo_of))


def read_lines(row: OptionRow | None) -> list[ChangeLine]:
    """Oldest first. The site is not trusted, so a line of another shape is passed over."""
    stored = items(json_object(to_text(row.value)), "lines") if row else []
    lines = []
    for fields in stored[-2 * MOST_LINES :]:
        with suppress(AttributeError, KeyError, TypeError):
            if 0 < fields["time"] < LATEST_TIME:
                lines.append(_line(fields))
    return lines


def _line(fields: dict[str, Any]) -> ChangeLine:
    def text(name: str) -> str:
        return printable(str(fields.get(name, ""))[:MAX_NOTE_CHARS])

    lists = ("hooks", "sigs", "paused", "resumed", "undoes")
    names = (_first_names(fields.get(name, ())) for name in lists)
    return ChangeLine(text("id"), fields["time"], text("by"), text("what"), text("note"), *names)


def lines_row(lines: Sequence[ChangeLine]) -> OptionRow:
    """Keeps the newest line, then those that explain a pause, then as many others as fit."""
    pausing = set(pauses_in(lines).values())
    texts: dict[int, str] = {}
    room = MOST_BYTES
    ranked = sorted(
        range(len(lines)), key=lambda n: (n + 1 < len(lines), lines[n] not in pausing, -n)
    )
    for index in ranked[:MOST_LINES]:
        fields = {name: value for name, value in lines[index]._asdict().items() if value}
        text = json.dumps(fields, separators=(",", ":"))
        if len(text) < room:
            texts[index], room = text, room - len(text) - 1
    joined = ",".join(text for _, text in sorted(texts.items()))
    return OptionRow("options", CHANGES_OPTION, f'{{"lines":[{joined}]}}'.encode())
