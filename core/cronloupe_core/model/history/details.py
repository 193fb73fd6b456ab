"""Before and after of a journal entry, as lines of text with secrets masked."""

from collections.abc import Callable, Iterator

from cronloupe_core.base.text import byte_size, printable, to_bytes, to_text
from cronloupe_core.model.cron.arguments import args_summary
from cronloupe_core.model.cron.change import Change
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.masking import masked
from cronloupe_core.model.cron.schedules import recurrence
from cronloupe_core.model.history.journal_entry import Content
from cronloupe_core.model.options import RowChanges

_VALUE_CHARS = 300
TimeText = Callable[[int], str]
# Before and after of each thing changed; empty where it did not exist.
Steps = Iterator[tuple[str, str]]


def event_text(event: Event, time_text: TimeText) -> str:
    repeats = f", every {recurrence(event)}" if event.schedule else ""
    arguments = args_summary(event.args)
    return printable(f"{event.hook}({arguments}) at {time_text(event.time)}{repeats}")


def content_steps(content: Content, time_text: TimeText) -> Steps:
    if isinstance(content, Change):
        for before, after in content.steps:
            yield (
                event_text(before, time_text) if before else "",
                event_text(after, time_text) if after else "",
            )
        if rewrite := content.rewrite:
            old, new = byte_size(len(rewrite.before)), byte_size(len(rewrite.after))
            yield f"A damaged row of {old}", f"A sound row of {new}"
    elif isinstance(content, RowChanges):
        for change in content.changes:
            old, new = (
                _line(row.name, to_text(row.value)) if row else ""
                for row in (change.before, change.after)
            )
            yield old, new
    else:
        for edit in content.changes:
            cells = [set((row or {}).items()) for row in (edit.before, edit.after)]
            old, new = (
                _line(edit.table, ", ".join(sorted(f"{n}: {v}" for n, v in own))) if own else ""
                for own in (cells[0] - cells[1], cells[1] - cells[0])
            )
            yield old, new


def _line(name: str, value: str) -> str:
    return printable(f"{name} = {to_text(masked(to_bytes(value)))[:_VALUE_CHARS]}")
