"""What a journal entry changed, as compressed JSON that loses no byte."""

import json
import zlib
from typing import Any

from cronloupe_core.base.text import to_bytes, to_text
from cronloupe_core.model.cron.change import Change, Rewrite
from cronloupe_core.model.cron.event import Event, Problem, Stored
from cronloupe_core.model.history.journal_entry import Content
from cronloupe_core.model.options import OptionRow, RowChange, RowChanges
from cronloupe_core.model.tables import TableChange, TableChanges


def pack(content: Content) -> bytes:
    document: dict[str, object]
    if isinstance(content, Change):
        document = {
            "events": [[e and event_to_json(e) for e in step] for step in content.steps],
            "counts": [[*family, number] for family, number in content.counts.items()],
        }
        if rewrite := content.rewrite:
            rows = [to_text(rewrite.before), to_text(rewrite.after)]
            document["rewrite"] = [*rows, rewrite.was_readable]
    elif isinstance(content, TableChanges):
        document = {"tables": [vars(change) for change in content.changes]}
    else:
        pairs = [
            [_row_to_json(c.before), _row_to_json(c.after), c.subject] for c in content.changes
        ]
        document = {"options": pairs, "raw_sql": content.raw_sql}
    return zlib.compress(json.dumps(document, separators=(",", ":")).encode(), 1)


def unpack(data: bytes, summary: str) -> Content:
    document = json.loads(zlib.decompress(data))
    if "events" in document:
        steps = [
            (before and event_from_json(before), after and event_from_json(after))
            for before, after in document["events"]
        ]
        counts = {(hook, sig): number for hook, sig, number in document["counts"]}
        rows = document.get("rewrite")
        rewrite = rows and Rewrite(to_bytes(rows[0]), to_bytes(rows[1]), rows[2])
        return Change(steps, summary, (), counts, rewrite)
    if "tables" in document:
        return TableChanges(tuple(TableChange(**fields) for fields in document["tables"]))
    changes = (
        RowChange(_row_from_json(before), _row_from_json(after), *subject)
        for before, after, *subject in document["options"]
    )
    return RowChanges(tuple(changes), document["raw_sql"])


def event_to_json(event: Event) -> list[object]:
    fields: list[object] = [*event[:5], to_text(event.args)]
    if event.problem or event.stored or event.job:
        stored = event.stored and [*event.stored[:2], to_text(event.stored.value)]
        fields += [event.problem and event.problem.name, stored, event.job]
    return fields


def event_from_json(fields: list[Any]) -> Event:
    time, hook, sig, schedule, interval, args, *rest = fields
    problem, stored, job = rest or (None, None, 0)
    return Event(
        *(time, hook, sig, schedule, interval, to_bytes(args)),
        problem and Problem[problem],
        stored and Stored(stored[0], stored[1], to_bytes(stored[2])),
        job,
    )


def _row_to_json(row: OptionRow | None) -> list[str] | None:
    return [row.table, row.name, to_text(row.value), row.autoload] if row else None


def _row_from_json(fields: list[Any] | None) -> OptionRow | None:
    return OptionRow(fields[0], fields[1], to_bytes(fields[2]), fields[3]) if fields else None
