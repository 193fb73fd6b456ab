"""The selected sites' jobs, ranked by what they have cost."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from cronloupe_core.base.durations import seconds_text
from cronloupe_core.base.text import byte_size, printable, some
from cronloupe_core.model.companion.costs import Cost, Grouping, ranked
from cronloupe_gui.kit.columns import Column, TableSpec
from cronloupe_gui.kit.inputs import choice_box
from cronloupe_gui.kit.inspector import Details, Part, Prose, Title
from cronloupe_gui.kit.jobs import expected
from cronloupe_gui.kit.messages import Empty, Note
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.companion_dialog import companion_offer
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.table_view import TableView
from cronloupe_gui.shell.view import ViewContext

_PERIODS = {
    "Since yesterday": 86400,
    **{f"Last {days} days": days * 86400 for days in (7, 30, 365)},
}
_FRESH_SECONDS = 60
_MOST_HOOKS = 8


def _number(
    title: str, field: str, width: int, text: Callable[[Any], str] = "{:,}".format
) -> Column[Cost]:
    value = attrgetter(field)
    return Column(title, lambda cost: text(value(cost)), width, value, right=True)


SPEC: TableSpec[Cost] = TableSpec(
    "source",
    [
        Column("Name", lambda cost: cost.name, 200, grow=3, leads=True),
        _number("Total time", "seconds", 120, seconds_text),
        _number("Share", "share", 80, "{:.1%}".format),
        _number("Runs", "runs", 76),
        _number("Failed", "failures", 82),
        _number("Queries", "queries", 96),
        _number("Peak memory", "peak_memory", 130, lambda size: byte_size(size) if size else ""),
    ],
    key=lambda cost: (cost.plugin, cost.hook),
    sort_by="Total time",
    descending=True,
)


class CostsView(TableView[Cost]):
    title = "Costs"
    way_to_view = "History"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context, SPEC)
        self.table.search_box.setPlaceholderText("Search plugins and hooks")
        self.grouping = choice_box(f"By {each}" for each in Grouping)
        self.period = choice_box(_PERIODS)
        self.period.setCurrentIndex(1)
        for name, menu in (("Sum by", self.grouping), ("Period", self.period)):
            menu.setAccessibleName(name)
            menu.currentIndexChanged.connect(self.show_sessions)
            self.table.tools.addWidget(menu)
        self.table.tools.setSpacing(6)
        self._asked: dict[tuple[Session, int], float] = {}
        self._answers: dict[tuple[Session, int], Sequence[Cost] | Exception] = {}
        self._by_site: dict[str, list[Cost]] = {}

    def show_rows(self) -> None:
        period = _PERIODS[self.period.currentText()]
        for key in [key for key in self._asked if key[0].is_closed]:
            del self._asked[key]
            self._answers.pop(key, None)
        for session in self._recording():
            key = session, period
            if time.monotonic() - self._asked.get(key, float("-inf")) > _FRESH_SECONDS:
                self._asked[key] = time.monotonic()
                arrived = partial(self._arrived, key)
                session.run(
                    self, lambda site, _: site.run_history().costs(period) or [], arrived, arrived
                )
        self._list()

    def describe(self, row: Cost) -> Sequence[Part]:
        facts = [
            ("Plugin", row.plugin if row.hook else ""),
            ("Total time", seconds_text(row.seconds)),
            ("Average", seconds_text(row.seconds / row.runs)),
            ("Longest", seconds_text(row.longest)),
            ("Runs", f"{row.runs:,}"),
            ("Failed", f"{row.failures:,}"),
            ("Queries", f"{row.queries:,}"),
            ("Requests", f"{row.requests:,}"),
            ("Sites", some(row.sites) if len(self._by_site) > 1 else ""),
        ]
        parts: list[Part] = [Title(row.name), Details("", [pair for pair in facts if pair[1]])]
        if not row.hook:
            hooks = [c for c in ranked(self._by_site, Grouping.HOOK) if c.plugin == row.plugin]
            lines = (f"{printable(c.hook)}\n{seconds_text(c.seconds)}" for c in hooks[:_MOST_HOOKS])
            parts.append(Prose("Costliest hooks", "\n\n".join(lines)))
        return parts

    def _recording(self) -> list[Session]:
        return [each for each in self.sessions if each.snapshot and each.snapshot.companion]

    def _arrived(self, key: tuple[Session, int], answer: Sequence[Cost] | Exception) -> None:
        if key in self._asked:
            self._answers[key] = expected(answer) if isinstance(answer, Exception) else answer
        if key[0] in self.sessions and key[0].snapshot:
            self._list()

    def _list(self) -> None:
        period, recording = _PERIODS[self.period.currentText()], self._recording()
        answers = {each: self._answers.get((each, period)) for each in recording}
        by_site: dict[str, list[Cost]] = {}
        notes = []
        for session, answer in answers.items():
            if isinstance(answer, Exception):
                notes.append(Note(f"{session.name} is left out. {answer}", Tone.BAD))
            elif answer:
                by_site.setdefault(session.name, []).extend(answer)
        self._by_site = by_site
        others = [each for each in self.sessions if each not in recording]
        offers = (companion_offer(self, self.context.writes, others),)
        if not recording:
            text = "The companion plugin records the time, queries and memory of each job."
            empty = Empty("Nothing is recorded", text, "history", offers=offers)
        elif None in answers.values():
            empty = Empty("Summing the record…", busy=True)
        else:
            empty = Empty("No runs in this period", "Choose a longer one.", "history")
        if recording and others:
            text = f"Left out, with no record to read: {sites_named(others)}."
            notes.append(Note(text, Tone.MUTED, offers, tuple(others)))
        self.table.notices.show_notes(notes[:3])
        grouping = list(Grouping)[self.grouping.currentIndex()]
        self.table.set_rows(ranked(by_site, grouping), empty)
