"""Events as CSV for a spreadsheet, or as JSON. Both keep the arguments' exact bytes."""

import base64
import json
from collections.abc import Iterable
from datetime import timedelta

from cronloupe_core.base.errors import Refused
from cronloupe_core.base.text import EPOCH, printable
from cronloupe_core.model.cron.arguments import editable_json, plain_args
from cronloupe_core.model.cron.edits import LAST_TIME
from cronloupe_core.model.cron.event import NO_ARGS, Event, Problem, signature
from cronloupe_core.model.transfer.cells import csv_cell

VERSION = 1
_COLUMNS = ("hook", "arguments", "next_run_gmt", "schedule", "interval", "serialized_arguments")


def exportable(events: Iterable[Event]) -> list[Event]:
    """Without the damaged entries whose meaning is unclear."""
    clear = (None, Problem.OUT_OF_ORDER, Problem.KEY_MISMATCH)
    return [
        # WordPress goes by the schedule's name, and an import would refuse such an interval.
        e if 0 <= (e.interval or 0) <= LAST_TIME else e._replace(interval=None)
        for e in events
        if e.problem in clear and e.hook and 0 < e.time <= LAST_TIME
    ]


def export_json(events: Iterable[Event], site_url: str) -> str:
    head = f'{{"version": {VERSION}, "site": {json.dumps(site_url)}, "events": [\n'
    return head + ",\n".join(map(_json_record, events)) + "\n]}\n"


def _json_record(event: Event) -> str:
    record = {name: getattr(event, name) for name in ("hook", "time", "schedule", "interval")}
    if text := editable_json(event.args):
        return json.dumps(record | {"args": json.loads(text)})
    return json.dumps(record | {"serialized_args": _packed(event.args)})


def export_csv(events: Iterable[Event]) -> str:
    rows = [_COLUMNS, *map(_row, events)]
    text = "".join(f"{','.join(map(csv_cell, row))}\n" for row in rows)
    try:
        text.encode()
    except UnicodeEncodeError as error:
        near = printable(text[max(error.start - 20, 0) : error.end].rpartition("\n")[2])
        raise Refused(
            f"“{near}” is not valid UTF-8, so CSV cannot hold it. Export as JSON instead."
        ) from None
    return text


def _row(event: Event) -> tuple[str, ...]:
    return (
        event.hook,
        "" if event.args == NO_ARGS else json.dumps(plain_args(event.args)),
        (EPOCH + timedelta(seconds=event.time)).isoformat(),
        event.schedule or "",
        str(event.interval or ""),
        "" if event.args == NO_ARGS or editable_json(event.args) else _packed(event.args),
    )


def _packed(args: bytes) -> str:
    """With their md5: bytes that PHP did not write could leave an event it cannot remove."""
    return f"{signature(args)}:{base64.b64encode(args).decode()}"
