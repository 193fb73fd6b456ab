"""Cancel, retry, delete and make due, leaving the tables as Action Scheduler would."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from cronloupe_core.access.tables.reads import among, equals
from cronloupe_core.base.errors import ChangedSince, CronloupeError
from cronloupe_core.base.text import count, to_bytes
from cronloupe_core.model.queue.action import (
    FINISHED,
    PAST_DUE,
    ActionFilter,
    ActionStatus,
    Selection,
    date_time,
)
from cronloupe_core.model.queue.schedule import ONE_OFF, recurrence
from cronloupe_core.model.result import Outcome, Result
from cronloupe_core.model.tables import Cells, TableChange, TableChanges
from cronloupe_core.operations.queue.choosing import (
    DATES,
    MAX_ACTIONS,
    ChosenActions,
    choose,
    matching,
    planned,
)
from cronloupe_core.writing.operation import Operation, with_notes

if TYPE_CHECKING:
    from cronloupe_core.access.queue.schema import Schema
    from cronloupe_core.writing.writer import Writer

_BATCH = 1000
_TRIES = 3
_PENDING = ActionStatus.PENDING.value
_GUARDS = ("action_id", "status", "claim_id")
_ENDS_SERIES = "A recurring action does not come back."


@dataclass(frozen=True)
class ChangeActions(Operation):
    """By id, it changes all of its actions or none. By a filter, it works in batches."""

    selection: Selection
    usual_status: ClassVar[str] = ""  # For a filter that names none.
    allowed: ClassVar[Sequence[str]] = (ActionStatus.PENDING,)
    words: ClassVar[tuple[str, str, str]]  # "Can be …", the summary and the report.
    ends_series: ClassVar[bool] = False

    @abstractmethod
    def changes(self, chosen: ChosenActions) -> Iterator[TableChange]: ...

    def perform(self, writer: Writer) -> Result:
        done, summary, report = self.words
        if isinstance(self.selection, ActionFilter):
            return self._change_matching(writer, self.selection)
        chosen = choose(writer, self.selection, self.allowed, done)
        content = TableChanges(tuple(self.changes(chosen)))
        warnings = (_ENDS_SERIES,) if self._ends_a_series(chosen) else ()
        return replace(
            writer.change_rows(content, summary.format(chosen.named)),
            report=" ".join((report.format(chosen.named), *warnings)),
            items=planned(writer, list(dict.fromkeys(self.selection))),
            warnings=warnings,
            amount=(len(chosen.rows), "action"),
        )

    def _ends_a_series(self, chosen: ChosenActions) -> bool:
        return self.ends_series and any(
            row["status"] == _PENDING and _recurs(row) for row in chosen.rows
        )

    def _change_matching(self, writer: Writer, wanted: ActionFilter) -> Result:
        done, summary, report = self.words
        ids, notes = matching(writer, wanted, self.allowed, done, self.usual_status)
        result = writer.result(summary.format(count(len(ids), "action")), bool(ids))
        result = replace(with_notes(result, *notes), amount=(len(ids), "action"))
        if not ids:
            return replace(result, report=f"No action that can be {done} matches.")
        if writer.is_preview:
            warning = (
                f"This takes {count(len(ids), 'action')}." + f" {_ENDS_SERIES}" * self.ends_series
            )
            return replace(result, items=planned(writer, ids), warnings=(warning,))
        writer.progress.check()
        tally, remarks = _Tally(writer, summary), []
        try:
            for start in range(0, len(ids), _BATCH):
                if writer.progress.cancelled:
                    remarks.append(f"Then it was cancelled, with {len(ids) - start:,} to go.")
                    break
                writer.progress.step(f"{done.capitalize()} {start:,} of {len(ids):,}")
                self._change_batch(writer, ids[start : start + _BATCH], tally)
        except CronloupeError as error:
            if not tally.actions:
                raise
            result = replace(result, outcome=Outcome.UNCONFIRMED, doubt=f"Then it failed. {error}")
        finally:
            tally.close_entry()
        if tally.skipped:
            remarks.append(f"Left alone: {tally.skipped:,} that the site changed meanwhile.")
        if tally.ends_series:
            remarks.append(_ENDS_SERIES)
        if len(tally.entry_ids) > 1:
            remarks.append(f"History has it as {len(tally.entry_ids)} changes, each to be undone.")
        return replace(
            result,
            outcome=result.outcome if tally.entry_ids else Outcome.UNCHANGED,
            entry_ids=tuple(tally.entry_ids[::-1]),
            amount=(tally.actions, "action"),
            report=" ".join((report.format(count(tally.actions, "action")), *remarks)),
        )

    def _change_batch(self, writer: Writer, ids: Sequence[int], tally: _Tally) -> None:
        """A runner may be at work on the same actions, so a conflict means reading them again."""
        for tries_left in reversed(range(_TRIES)):
            schema = writer.access.queue().schema
            rows = [row for row in schema.in_full(ids).values() if row["status"] in self.allowed]
            chosen = ChosenActions(rows, schema, writer.now(), writer.reader.settings.zone)
            try:
                tally.write(len(rows), tuple(self.changes(chosen)))
            except ChangedSince:
                if tries_left:
                    continue
                raise
            tally.skipped += len(ids) - len(rows)
            tally.ends_series |= self._ends_a_series(chosen)
            return


class _Tally:
    """Writes batches, each on record by itself, and joins their entries for one undo."""

    def __init__(self, writer: Writer, summary: str) -> None:
        self.actions = self.skipped = 0
        self.ends_series = False
        self.entry_ids: list[int] = []
        self._writer, self._summary = writer, summary
        self._open_ids: list[int] = []
        self._open_changes: list[TableChange] = []
        self._open_actions = 0

    def write(self, actions: int, changes: tuple[TableChange, ...]) -> None:
        result = self._writer.change_rows(TableChanges(changes), self._named(actions))
        self._open_ids += result.entry_ids
        self._open_changes += changes
        self._open_actions += actions
        self.actions += actions
        if self._open_actions + _BATCH > MAX_ACTIONS:
            self.close_entry()

    def close_entry(self) -> None:
        if len(self._open_ids) > 1:
            content = TableChanges(tuple(self._open_changes))
            self._writer.reader.journal.fold(
                self._open_ids, content, self._named(self._open_actions)
            )
        self.entry_ids += self._open_ids[:1]
        self._open_ids, self._open_changes, self._open_actions = [], [], 0

    def _named(self, actions: int) -> str:
        return self._summary.format(count(actions, "action"))


class CancelActions(ChangeActions):
    words = ("canceled", "Cancel {}", "Canceled {}.")
    ends_series = True

    def changes(self, chosen: ChosenActions) -> Iterator[TableChange]:
        for row in chosen.rows:
            yield chosen.schema.update(_part(row), _series(row), status="canceled")
            yield from chosen.log(row, "action canceled")


class RetryActions(ChangeActions):
    allowed = (ActionStatus.FAILED, ActionStatus.CANCELED)
    usual_status = ActionStatus.FAILED.value
    words = ("retried", "Retry {}", "Put {} back in the queue, due now.")

    def changes(self, chosen: ChosenActions) -> Iterator[TableChange]:
        continued: set[frozenset[object]] = set()
        for row in chosen.rows:
            before = _part(row, *DATES)
            cells = {**chosen.due_now, "status": _PENDING, "claim_id": "0"}
            if series := _series(row):
                key = frozenset(series.items())
                # A failed run has usually scheduled its successor, and must not start a second.
                if key in continued or _is_continued(chosen.schema, series):
                    before, cells = _part(row, *DATES, "schedule"), {**cells, "schedule": ONE_OFF}
                continued.add(key)
            yield chosen.schema.update(before, None, **cells)
            yield from chosen.log(row, "action retried via Cronloupe")


class MakeActionsDue(ChangeActions):
    usual_status = PAST_DUE
    words = (
        "run",
        "Make {} due",
        "Made {} due. Nothing has run yet: the queue's next run does that.",
    )

    def changes(self, chosen: ChosenActions) -> Iterator[TableChange]:
        for row in chosen.rows:
            if not 0 < (date_time(row["scheduled_date_gmt"]) or 0) <= chosen.now:
                yield chosen.schema.update(_part(row, *DATES), None, **chosen.due_now)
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


def _part(row: Cells, *names: str) -> Cells:
    return {name: row[name] for name in (*_GUARDS, *names)}


def _recurs(row: Cells) -> bool:
    return bool(recurrence(to_bytes(str(row["schedule"]))))


def _series(row: Cells) -> Cells | None:
    """What the pending action of this one's series looks like. None for a one-off."""
    same = {name: row[name] for name in ("hook", "args", "group_id")}
    return {**same, "status": _PENDING} if _recurs(row) else None


def _is_continued(schema: Schema, series: Cells) -> bool:
    same = {name: equals(name, cell) for name, cell in series.items()}
    same["status"] = among("status", (_PENDING, ActionStatus.RUNNING.value))
    return any(map(_recurs, schema.matching(["schedule"], *same.values())))
