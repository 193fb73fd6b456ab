"""How a write ended on each of its sites."""

from dataclasses import dataclass

from PySide6.QtWidgets import QWidget

from cronloupe_core.base.text import count
from cronloupe_core.model.result import Outcome
from cronloupe_gui.kit.dialogs import Question
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.write_flow import WriteFlow


@dataclass(frozen=True)
class ResultsReport:
    title: str
    text: str
    lines: list[str]  # The failures first.
    tone: Tone

    def show(self, parent: QWidget) -> None:
        Question(parent, self.title, self.text, tone=self.tone, lines=self.lines).open()


def results_of(flow: WriteFlow) -> ResultsReport:
    write, written = flow.write, flow.in_order
    lines = [f"{session.name}: failed. {error}" for session, error in flow.errors.items()]
    lines += [f"{session.name}: {result.message}" for session, result in written.items()]
    is_unsure = any(result.outcome is Outcome.UNCONFIRMED for result in written.values())
    return ResultsReport(
        f"{write.verb} {write.what}",
        f"Done on {len(flow.results)} of {count(len(write.operations), 'site')}.",
        lines,
        Tone.WARNING if flow.errors or is_unsure else Tone.GOOD,
    )
