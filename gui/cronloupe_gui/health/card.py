"""One finding: its cause, what to do about it, and then the evidence."""

from collections.abc import Sequence

from PySide6.QtGui import QFont
from PySide6.QtWidgets import QFrame

from cronloupe_core.model.health.finding import Finding
from cronloupe_gui.kit.messages import Offer
from cronloupe_gui.kit.pill import Pill, PillLabel
from cronloupe_gui.kit.theme import Tone, scaled_font
from cronloupe_gui.kit.widgets import STRETCH, Label, Paragraph, button, column, link_button, row
from cronloupe_gui.shell.badge import SEVERITY_TONES


class Card(QFrame):
    """`fix` is the button; `links` are lesser ways on."""

    def __init__(
        self, finding: Finding, site: str, fix: Offer | None, links: Sequence[Offer]
    ) -> None:
        super().__init__()
        self.setObjectName("card")
        self.finding = finding
        self._message, self._advice = Paragraph(), Paragraph()
        self._evidence = Paragraph(tone=Tone.MUTED)
        self._message.setFont(scaled_font(1.05, QFont.Weight.DemiBold))
        self.fix_button = button(fix.text, fix.take, "primary") if fix else None
        self.links = {offer.text: link_button(offer.text, offer.take) for offer in links}

        pill = Pill(finding.severity.word.capitalize(), SEVERITY_TONES[finding.severity])
        top = row(column(PillLabel(pill), STRETCH), self._message)
        top.setStretchFactor(self._message, 1)
        if site:
            top.addLayout(column(Label(site, Tone.MUTED), STRETCH))
        buttons = [self.fix_button] if self.fix_button else []
        actions = row(*buttons, *self.links.values(), STRETCH, spacing=6, margins=(0, 2, 0, 0))
        self.setLayout(
            column(top, self._advice, actions, self._evidence, spacing=7, margins=(14, 12, 14, 12))
        )
        self.show_finding(finding)

    def show_finding(self, finding: Finding) -> None:
        """Ages grow with each refresh; the card stays, with its focus and selected text."""
        self.finding = finding
        self._message.setText(finding.message)
        self._evidence.setText("\n".join(f"•  {line}" for line in finding.evidence))
        self._evidence.setVisible(bool(finding.evidence))
        self._advice.setText(finding.advice)
        self.setAccessibleName(finding.message)
