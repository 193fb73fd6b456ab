"""How a write ended on each of its sites."""

from dataclasses import dataclass
from typing import Any

from PySide6.QtWidgets import QWidget

from cronloupe_core.base.text import count
from cronloupe_core.model.result import Outcome, WriteResult
from cronloupe_gui.kit.dialogs import Question
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.write_flow import WriteFlow


@dataclass(frozen=True)
class Results:
    title: str
    text: str
    lines: list[str]  # The failures first.
    tone: Tone

    def show(self, parent: QWidget) -> None:
        Question(parent, self.title, self.text, tone=self.tone, lines=self.lines).open()


def written_by(flow: WriteFlow[Any]) -> dict[Session, WriteResult]:
    """In the order of the tasks, not of the answers."""
    return {
        task.session: result
        for task in flow.write.tasks
        if isinstance(result := flow.results.get(task.session), WriteResult)
    }


def results_of(flow: WriteFlow[Any]) -> Results:
    write, written = flow.write, written_by(flow)
    lines = [f"{session.name}: failed. {error}" for session, error in flow.errors.items()]
    lines += [f"{session.name}: {result.message}" for session, result in written.items()]
    is_unsure = any(result.outcome is Outcome.UNCONFIRMED for result in written.values())
    return Results(
        f"{write.verb} {write.what}",
        f"Done on {len(flow.results)} of {count(len(write.tasks), 'site')}.",
        lines,
        Tone.WARNING if flow.errors or is_unsure else Tone.GOOD,
    )
