"""Cancel, retry, delete and make due, leaving the tables as Action Scheduler would."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import TYPE_CHECKING, ClassVar

from cronloupe_core.base.errors import InvalidInput, Refused
from cronloupe_core.base.text import count, date_text, printable, to_bytes
from cronloupe_core.model.queue.action import FINISHED, ActionStatus, date_time
from cronloupe_core.model.queue.schedule import ONE_OFF, recurrence
from cronloupe_core.model.result import ItemResult, ItemState, Result
from cronloupe_core.model.tables import Cells, TableChange, TableChanges
from cronloupe_core.writing.operation import Operation

if TYPE_CHECKING:
    from cronloupe_core.access.queue.schema import Schema
    from cronloupe_core.writing.writer import Writer

# Each is journalled in full, to be undone. More than this is a job for `purge`.
MAX_ACTIONS = 20_000
_MOST_PREVIEWED = 500
_PENDING = ActionStatus.PENDING.value
_GUARDS = ("action_id", "status", "claim_id")
_DATES = ("scheduled_date_gmt", "scheduled_date_local")
_WAYS_OUT: dict[str, str] = {
    ActionStatus.RUNNING: "If its runner has died, release its claim among the locks. ",
    ActionStatus.FAILED: "Retry puts it back in the queue. ",
}


@dataclass(frozen=True)
class ChosenActions:
    """Actions in full, with what a change to them needs."""

    rows: list[Cells]
    schema: Schema
    now: float
    zone: tzinfo

    @property
    def named(self) -> str:
        return _name(self.rows[0]) if len(self.rows) == 1 else count(len(self.rows), "action")

    @property
    def due_now(self) -> dict[str, str]:
        return dict(zip(_DATES, (date_text(self.now), date_text(self.now, self.zone)), strict=True))

    def log(self, row: Cells, message: str) -> list[TableChange]:
        return self.schema.log(row["action_id"], message, self.now, self.zone)

    def planned(self, writer: Writer) -> list[ItemResult]:
        """The first of them, for a preview."""
        ids = [int(row["action_id"] or 0) for row in self.rows[:_MOST_PREVIEWED]]
        found = writer.access.queue().by_id(ids) if writer.is_preview else {}
        return [
            ItemResult(
                f"action {a.id} ({a.hook})",
                ItemState.PLANNED,
                f"{a.recurrence} {a.args_summary()[:80]}".strip(),
            )
            for a in filter(None, map(found.get, ids))
        ]


def choose(writer: Writer, ids: Sequence[int], allowed: Sequence[str], done: str) -> ChosenActions:
    wanted = list(dict.fromkeys(ids))
    if len(wanted) > MAX_ACTIONS:
        raise InvalidInput(f"The limit is {MAX_ACTIONS:,} actions at once. Purge old ones.")
    zone, schema = writer.reader.settings.zone, writer.access.queue().schema
    found = schema.in_full(wanted)
    for number in wanted:
        if (row := found.get(str(number))) is None:
            raise InvalidInput(f"There is no action {number}. Nothing was changed.")
        if (status := str(row["status"])) not in allowed:
            raise Refused(
                f"Action {number} is {printable(status)}, and only {' or '.join(allowed)} "
                f"actions can be {done}. {_WAYS_OUT.get(status, '')}Nothing was changed."
            )
    return ChosenActions([found[str(number)] for number in wanted], schema, writer.now(), zone)


@dataclass(frozen=True)
class ChangeActions(Operation):
    """Changes all of its actions or none."""

    ids: Sequence[int]
    allowed: ClassVar[Sequence[str]] = (ActionStatus.PENDING,)
    words: ClassVar[tuple[str, str, str]]  # "Can be …", the summary and the report.
    ends_series: ClassVar[bool] = False

    @abstractmethod
    def changes(self, chosen: ChosenActions) -> Iterator[TableChange]: ...

    def perform(self, writer: Writer) -> Result:
        done, summary, report = self.words
        chosen = choose(writer, self.ids, self.allowed, done)
        content = TableChanges(tuple(self.changes(chosen)))
        ends = self.ends_series and any(
            row["status"] == _PENDING and _recurs(row) for row in chosen.rows
        )
        warnings = ("A recurring action does not come back.",) if ends else ()
        return replace(
            writer.change_rows(content, summary.format(chosen.named)),
            report=" ".join((report.format(chosen.named), *warnings)),
            items=chosen.planned(writer),
            warnings=warnings,
        )


class CancelActions(ChangeActions):
    words = ("canceled", "Cancel {}", "Canceled {}.")
    ends_series = True

    def changes(self, chosen: ChosenActions) -> Iterator[TableChange]:
        for row in chosen.rows:
            yield chosen.schema.update(_part(row), _series(row), status="canceled")
            yield from chosen.log(row, "action canceled")


class RetryActions(ChangeActions):
    allowed = (ActionStatus.FAILED, ActionStatus.CANCELED)
    words = ("retried", "Retry {}", "Put {} back in the queue, due now.")

    def changes(self, chosen: ChosenActions) -> Iterator[TableChange]:
        continued: set[frozenset[object]] = set()
        for row in chosen.rows:
            before = _part(row, *_DATES)
            cells = {**chosen.due_now, "status": _PENDING, "claim_id": "0"}
            if series := _series(row):
                key = frozenset(series.items())
                # A failed run has usually scheduled its successor, and must not start a second.
                if key in continued or _is_continued(chosen.schema, series):
                    before, cells = _part(row, *_DATES, "schedule"), {**cells, "schedule": ONE_OFF}
                continued.add(key)
            yield chosen.schema.update(before, None, **cells)
            yield from chosen.log(row, "action retried via Cronloupe")


class MakeActionsDue(ChangeActions):
    words = (
        "run",
        "Make {} due",
        "Made {} due. Nothing has run yet: the queue's next run does that.",
    )

    def changes(self, chosen: ChosenActions) -> Iterator[TableChange]:
        for row in chosen.rows:
            if not 0 < (date_time(row["scheduled_date_gmt"]) or 0) <= chosen.now:
                yield chosen.schema.update(_part(row, *_DATES), None, **chosen.due_now)
                yield from chosen.log(row, "action made due via Cronloupe")


class DeleteActions(ChangeActions):
    allowed = (ActionStatus.PENDING, *FINISHED)
    words = ("deleted", "Delete {}", "Deleted {}.")
    ends_series = True

    def changes(self, chosen: ChosenActions) -> Iterator[TableChange]:
        schema = chosen.schema
        for row in chosen.rows:
            yield TableChange(schema.actions, "action_id", row, None, _series(row))
        for line in schema.log_rows([row["action_id"] for row in chosen.rows]):
            yield TableChange(schema.logs or "", "log_id", line, None)


def _name(row: Cells) -> str:
    return f"action {row['action_id']} ({printable(str(row['hook']))})"


def _part(row: Cells, *names: str) -> Cells:
    return {name: row[name] for name in (*_GUARDS, *names)}


def _recurs(row: Cells) -> bool:
    return bool(recurrence(to_bytes(str(row["schedule"]))))


def _series(row: Cells) -> Cells | None:
    """What the pending action of this one's series looks like. None for a one-off."""
    same = {name: row[name] for name in ("hook", "args", "group_id")}
    return {**same, "status": _PENDING} if _recurs(row) else None


def _is_continued(schema: Schema, series: Cells) -> bool:
    same = {name: [cell] for name, cell in series.items()}
    same["status"].append(ActionStatus.RUNNING.value)
    return any(map(_recurs, schema.matching(["schedule"], **same)))
