"""The schedules that a site's recurring events can use."""

from collections.abc import Sequence

from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.cron.schedules import Schedule, Source
from cronloupe_core.model.crontrol.custom_schedules import NEEDS_PLUGIN, schedule_option
from cronloupe_core.operations.plugin_options import DeleteSchedule
from cronloupe_gui.kit.columns import Column, Filter, TableSpec
from cronloupe_gui.kit.inspector import Details, Part, Prose, Title
from cronloupe_gui.kit.messages import Empty, Note
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.schedules.form import ScheduleForm
from cronloupe_gui.shell.companion_dialog import CompanionDialog
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import SITE_COLUMN
from cronloupe_gui.shell.table_view import TableView, ViewAction
from cronloupe_gui.shell.view import ViewContext
from cronloupe_gui.shell.write import Write

Row = tuple[Session, Schedule]

_MOST_HOOKS = 20
_NOTES = {
    Source.UNREGISTERED: Note(
        "No code on the site registers this schedule, so each of its events runs once more and "
        "then vanishes. Move them to another schedule, or delete them.",
        Tone.WARNING,
    ),
    Source.IN_USE: Note(
        "Events use this schedule, but only the site's PHP knows whether it is still registered. "
        "Give the site's profile its WordPress folder, or install the companion, to find out.",
        Tone.MUTED,
    ),
}


def _source(row: Row) -> str | Pill:
    source = row[1].source
    return Pill(source, Tone.WARNING) if source is Source.UNREGISTERED else source.value


def _interval(row: Row) -> str:
    return duration(row[1].interval) if row[1].interval else "Unknown"


def _deletable(rows: list[Row]) -> bool:
    return len(rows) == 1 and rows[0][1].source in (Source.COMPANION, Source.CRONTROL)


SPEC = TableSpec[Row](
    "schedule",
    [
        SITE_COLUMN,
        Column("Name", lambda row: row[1].name, 180, grow=2, leads=True),
        Column("Label", lambda row: row[1].display, 180, grow=2),
        Column("Interval", _interval, 130, sort=lambda row: row[1].interval),
        Column("Source", _source, 170, tone=Tone.MUTED),
        Column(
            "Events", lambda row: f"{row[1].events:,}", 80, lambda row: row[1].events, right=True
        ),
    ],
    key=lambda row: (row[0], row[1].name),
    filters=[
        Filter("WordPress", lambda row: row[1].source is Source.CORE),
        Filter("Custom", lambda row: row[1].source is not Source.CORE),
        Filter("Unused", lambda row: not row[1].events),
        Filter("Not registered", lambda row: row[1].source is Source.UNREGISTERED),
    ],
    sort_by="Interval",
)


class SchedulesView(TableView[Row]):
    title = "Schedules"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context, SPEC)
        self.add_action(ViewAction("Add Schedule…", self._add, "add", ["Ctrl+N"], lambda _: True))
        self.add_action(
            ViewAction(
                "Show Events",
                self._show_events,
                "clock",
                ["Return", "Enter"],
                lambda rows: any(schedule.events for _, schedule in rows),
                writes=False,
                default=True,
            )
        )
        self.add_action(
            ViewAction("Delete…", self._delete, "delete", ["Del", "Backspace"], _deletable)
        )

    def show_rows(self) -> None:
        rows = [(s, each) for s in self.sessions if s.snapshot for each in s.snapshot.schedules]
        self.table.set_rows(rows, Empty("No schedules"))

    def describe(self, row: Row) -> Sequence[Part]:
        session, schedule = row
        facts = [
            ("Label", schedule.display),
            ("Interval", _interval(row)),
            ("Seconds", f"{schedule.interval:,}"),
            ("Source", schedule.source.value),
            ("Events", f"{schedule.events:,}"),
        ]
        parts: list[Part] = [Title(schedule.name), Details("", facts)]
        if note := _NOTES.get(schedule.source):
            parts.append(note)
        events = session.snapshot.events if session.snapshot else ()
        if hooks := sorted({event.hook for event in events if event.schedule == schedule.name}):
            more = [f"and {len(hooks) - _MOST_HOOKS:,} more"] * (len(hooks) > _MOST_HOOKS)
            parts.append(Prose("Used by", "\n".join(hooks[:_MOST_HOOKS] + more)))
        return parts

    def _add(self, _: object) -> None:
        writable = [session for session in self.sessions if session.writable]
        writes = self.context.writes
        if lacking := [s for s in writable if s.snapshot and not schedule_option(s.snapshot)]:
            CompanionDialog(self, writes, lacking, NEEDS_PLUGIN, lambda: self._add(None)).open()
        else:
            ScheduleForm(self, writes, writable).open()

    def _delete(self, rows: list[Row]) -> None:
        session, schedule = rows[0]
        what = f"the schedule {printable(schedule.name)}"
        operations = {session: DeleteSchedule(schedule.name)}
        self.context.writes.start(Write("Delete", what, operations, True, "You can undo this."))

    def _show_events(self, rows: list[Row]) -> None:
        wanted = {(session, schedule.name) for session, schedule in rows}
        events = self.context.open_view("Events")
        events.reveal(lambda session, event: (session, event.schedule) in wanted)
