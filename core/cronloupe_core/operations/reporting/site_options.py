"""Changes one of the JSON options that the companion and every colleague's app read."""

from __future__ import annotations

import json
import random
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from cronloupe_core.base.errors import ChangedSince, Refused
from cronloupe_core.base.text import to_text
from cronloupe_core.model.companion.status import (
    HOW_TO_INSTALL,
    Companion,
    companion_of,
    is_older,
    json_object,
)
from cronloupe_core.model.options import OptionRow, RowChange, RowChanges
from cronloupe_core.model.result import Result
from cronloupe_core.model.settings import ALERTS_OPTION, NEXT_CHECK_OPTION
from cronloupe_core.store.journal import Origin

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer

Document = dict[str, Any]
_ATTEMPTS = 3


def can_report(companion: Companion | None) -> bool:
    return companion is not None and not is_older(companion.version, "2")


def check_can_report(writer: Writer) -> None:
    companion = companion_of(writer.reader.settings)
    if not companion:
        raise Refused(f"A site needs the companion to watch its own jobs. {HOW_TO_INSTALL}")
    if not can_report(companion):
        raise Refused(
            "The site's companion is too old to watch its jobs. Update it from Site > Companion, or"
            " with 'companion install'."
        )


def read_option(writer: Writer, name: str) -> tuple[OptionRow | None, Document]:
    row = writer.access.options.read(name).get(name)
    return row, json_object(to_text(row.value)) if row else {}


def change_option(
    writer: Writer, name: str, changed: Callable[[Document], Document], summary: str
) -> Result:
    """If a colleague writes at the same moment, the change is made again on top of theirs."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(ChangedSince):
            return _swap(writer, name, changed, summary)
    return _swap(writer, name, changed, summary)


def _swap(
    writer: Writer, name: str, changed: Callable[[Document], Document], summary: str
) -> Result:
    before, stored = read_option(writer, name)
    document = changed(stored)
    if document == stored or writer.is_preview:
        return writer.result(summary, has_changed=False)
    after = OptionRow("options", name, json.dumps(document).encode()) if document else None
    content = RowChanges((RowChange(before, after),), raw_sql=True)
    if name == ALERTS_OPTION:
        # Its URLs must stay out of the journal's file, so the entry has no content and no undo.
        with writer.recording(summary, RowChanges(()), Origin(undoable=False)) as entry:
            writer.write_unrecorded(content)
        result = writer.shared(writer.result(summary), entry.id)
    else:
        result = writer.change_rows(content, summary)
    _make_check_due(writer)
    return result


def _make_check_due(writer: Writer) -> None:
    """The past time is a new one, so a check that began before our change cannot replace it."""
    due = OptionRow("options", NEXT_CHECK_OPTION, b"%d" % random.randrange(1, 10**9), "yes")
    for _ in range(_ATTEMPTS):
        with suppress(ChangedSince):
            before = read_option(writer, NEXT_CHECK_OPTION)[0]
            writer.write_unrecorded(RowChanges((RowChange(before, due),), raw_sql=True))
            return
