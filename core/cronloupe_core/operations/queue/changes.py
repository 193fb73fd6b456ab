"""Cancel, retry, delete, make due and purge, leaving the tables as Action Scheduler would."""

from collections.abc import Collection, Sequence

from sqlalchemy import column, func, or_, select, table

from cronloupe_core.access.table_rows import batches, column_names, read_cells, refuse_shared_ids
from cronloupe_core.base.errors import InvalidInput, Refused
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import count, date_text, duration, printable, to_bytes
from cronloupe_core.model.history.journal_entry import EntryState, Watch
from cronloupe_core.model.queue.action import FINISHED, ActionStatus
from cronloupe_core.model.queue.schedule import ONE_OFF, recurrence
from cronloupe_core.model.tables import Cells, TableChange, TableChanges
from cronloupe_core.reading.queue.actions import ActionReader
from cronloupe_core.reading.queue.schema import date_time
from cronloupe_core.site import Site
from cronloupe_core.store.journal import Origin
from cronloupe_core.writing.table_write import write_tables
from cronloupe_core.writing.told import Told

# Each is journalled in full, to be undone. More than this is a job for `purge`.
MAX_ACTIONS = 20_000
PURGE_BATCH = 2000
_PENDING = ActionStatus.PENDING.value
_GUARDS = ("action_id", "status", "claim_id")
_DATES = ("scheduled_date_gmt", "scheduled_date_local")


class QueueWriter:
    """Each call changes all of its actions or none. With `dry_run` it only checks and describes."""

    def __init__(self, site: Site, dry_run: bool = False) -> None:
        if not dry_run:
            site.database.check_writable()
        site.reader.refresh()
        self._site = site
        self._dry_run = dry_run
        self._reader = ActionReader(site.access)
        self._schema = self._reader.schema
        self._zone = site.reader.settings.zone
        self._now = site.database.now()

    def cancel(self, ids: Sequence[int]) -> Told:
        rows = self.rows(ids, [ActionStatus.PENDING], "canceled")
        changes: list[TableChange] = []
        for row in rows:
            canceled = self._schema.update(_part(row), _series(row), status="canceled")
            changes += [canceled, *self._log(row, "action canceled")]
        note = " A recurring action does not come back." if any(map(_series, rows)) else ""
        return self._write(changes, rows, "Cancel {}", "Canceled {}." + note)

    def retry(self, ids: Sequence[int]) -> Told:
        rows = self.rows(ids, [ActionStatus.FAILED, ActionStatus.CANCELED], "retried")
        changes: list[TableChange] = []
        continued: dict[frozenset[object], bool] = {}
        for row in rows:
            before, cells = (
                _part(row, *_DATES),
                {**self._due(), "status": _PENDING, "claim_id": "0"},
            )
            if series := _series(row):
                key = frozenset(series.items())
                # A failed run has usually scheduled its successor, and must not start a second.
                if continued.get(key) or self._is_continued(series):
                    before, cells = _part(row, *_DATES, "schedule"), {**cells, "schedule": ONE_OFF}
                continued[key] = True
            changes += [self._schema.update(before, None, **cells)]
            changes += self._log(row, "action retried via Cronloupe")
        return self._write(changes, rows, "Retry {}", "Put {} back in the queue, due now.")

    def make_due(self, ids: Sequence[int]) -> Told:
        rows = self.rows(ids, [ActionStatus.PENDING], "run")
        changes: list[TableChange] = []
        for row in rows:
            if not 0 < (date_time(row["scheduled_date_gmt"]) or 0) <= self._now:
                changes += [self._schema.update(_part(row, *_DATES), None, **self._due())]
                changes += self._log(row, "action made due via Cronloupe")
        done = "Made {} due. Nothing has run yet: the queue's next run does that."
        return self._write(changes, rows, "Make {} due", done)

    def delete(self, ids: Sequence[int]) -> Told:
        rows = self.rows(ids, [ActionStatus.PENDING, *FINISHED], "deleted")
        database, logs = self._site.database, self._schema.logs
        changes = [
            TableChange(self._schema.actions, "action_id", row, None, _series(row)) for row in rows
        ]
        if logs:
            columns = column_names(database, logs)
            for batch in batches([row["action_id"] for row in rows]):
                lines = read_cells(database, logs, columns, column("action_id").in_(batch))
                changes += [TableChange(logs, "log_id", line, None) for line in lines]
        return self._write(changes, rows, "Delete {}", "Deleted {}.")

    def purge(self, statuses: Collection[str], age: float, progress: Progress) -> Told:
        """Delete finished actions and their logs for good, in batches that each hold few locks."""
        if not statuses or not set(statuses) <= set(FINISHED):
            raise InvalidInput(f"Only finished actions are purged: {', '.join(FINISHED)}.")
        database, actions = self._site.database, self._reader.actions
        number, cutoff = actions.c.action_id, date_text(max(self._now - age, 0))
        dates = (actions.c.last_attempt_gmt, actions.c.scheduled_date_gmt)
        old = [
            # As an expression, so that the server walks the ids and does not sort by each batch.
            func.lower(actions.c.status).in_([str(status) for status in statuses]),
            *(or_(date.is_(None), date <= cutoff) for date in dates),
        ]
        total = int(database.rows(select(func.count()).select_from(actions).where(*old))[0][0])
        what = f"{' or '.join(statuses)} action"
        older = f"older than {duration(age)}"
        if self._dry_run or not total:
            verb = "Would purge" if total else "Found"
            return Told.of(f"{verb} {count(total, what)} {older}.")
        journal, watch = self._site.reader.journal, Watch(since=self._now)
        summary = f"Purge up to {count(total, what)} {older}"
        entry = journal.begin(summary, TableChanges(()), watch, Origin(undoable=False))
        purged, last = 0, -1
        try:
            while not progress.cancelled:
                progress.step(f"Purged {purged:,} of {count(total, 'action')}")
                batch = (
                    select(number).where(number > last, *old).order_by(number).limit(PURGE_BATCH)
                )
                if not (ids := [row[0] for row in database.rows(batch)]):
                    break
                with database.transaction():
                    deleted = database.change(actions.delete().where(number.in_(ids), *old))
                    self._purge_logs(ids)
                purged, last = purged + deleted, ids[-1]
        finally:
            journal.settle(entry, EntryState.CONFIRMED if purged else EntryState.NOT_APPLIED)
        stopped = " Then it was cancelled." if progress.cancelled else ""
        return Told.of(f"Purged {count(purged, what)} {older}.{stopped}")

    def _purge_logs(self, ids: list[int]) -> None:
        if self._schema.logs:
            database, number = self._site.database, self._reader.actions.c.action_id
            kept = {row[0] for row in database.rows(select(number).where(number.in_(ids)))}
            logs = table(self._schema.logs, column("action_id"))
            database.change(logs.delete().where(logs.c.action_id.in_(sorted(set(ids) - kept))))

    def rows(self, ids: Sequence[int], allowed: Sequence[str], done: str) -> list[Cells]:
        """These actions in full, each of which must have an allowed status."""
        wanted = list(dict.fromkeys(ids))
        if len(wanted) > MAX_ACTIONS:
            raise InvalidInput(f"The limit is {MAX_ACTIONS:,} actions at once. Purge old ones.")
        database, columns = self._site.database, self._reader.actions.c.keys()
        refuse_shared_ids(database, self._schema.actions, "action_id", wanted)
        found = {
            row["action_id"]: row
            for batch in batches(wanted)
            for row in read_cells(
                database, self._schema.actions, columns, column("action_id").in_(batch)
            )
        }
        for number in wanted:
            if (row := found.get(str(number))) is None:
                raise InvalidInput(f"There is no action {number}. Nothing was changed.")
            if (status := str(row["status"])) not in allowed:
                raise Refused(
                    f"Action {number} is {printable(status)}, and only {' or '.join(allowed)} "
                    f"actions can be {done}. {_WAYS_OUT.get(status, '')}Nothing was changed."
                )
        return [found[str(number)] for number in wanted]

    def _is_continued(self, series: Cells) -> bool:
        same = [column(name) == cell for name, cell in series.items() if name != "status"]
        is_open = column("status").in_([_PENDING, ActionStatus.RUNNING.value])
        rows = read_cells(self._site.database, self._schema.actions, ["schedule"], is_open, *same)
        return any(map(_recurs, rows))

    def _due(self) -> dict[str, str]:
        dates = (date_text(self._now), date_text(self._now, self._zone))
        return dict(zip(_DATES, dates, strict=True))

    def _log(self, row: Cells, message: str) -> list[TableChange]:
        return self._schema.log(row["action_id"], message, self._now, self._zone)

    def _write(
        self, changes: list[TableChange], rows: list[Cells], summary: str, done: str
    ) -> Told:
        what = count(len(rows), "action")
        if len(rows) == 1:
            what = f"action {rows[0]['action_id']} ({printable(str(rows[0]['hook']))})"
        summary = summary.format(what)
        if self._dry_run:
            return Told.of(f"Would {summary[0].lower()}{summary[1:]}.")
        result = write_tables(self._site.reader, changes, summary)
        return Told.of(done.format(what), result.entry_id)


_WAYS_OUT: dict[str, str] = {
    ActionStatus.RUNNING: "If its runner has died, release its claim among the locks. ",
    ActionStatus.FAILED: "Retry puts it back in the queue. ",
}


def _part(row: Cells, *names: str) -> Cells:
    return {name: row[name] for name in (*_GUARDS, *names)}


def _recurs(row: Cells) -> bool:
    return bool(recurrence(to_bytes(str(row["schedule"]))))


def _series(row: Cells) -> Cells | None:
    """What the pending action of this one's series looks like. None for a one-off."""
    same = {name: row[name] for name in ("hook", "args", "group_id")}
    return {**same, "status": _PENDING} if _recurs(row) else None
