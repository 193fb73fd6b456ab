"""The welcome page's offer of the sites that development tools keep on this computer."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QWidget

from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import count
from cronloupe_core.fleet.importing.draft import Import
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    Label,
    button,
    column,
    heading,
    row,
)

_SHOWN = 4


def find_local_sites(progress: Progress) -> Import:
    from cronloupe_core.fleet.importing import folder

    return folder.find_local_sites(progress)


class LocalSitesCard(QFrame):
    def __init__(self, parent: QWidget, found: Import, add: Callable[[], object]) -> None:
        super().__init__(parent)
        self.setObjectName("card")
        self.setFixedWidth(420)
        title = f"{count(len(found.drafts), 'site')} on this computer"
        self.setAccessibleName(title)
        offer = button("Add…", add)
        offer.setAccessibleName(f"Add the {title}")
        top = row(heading(title, 1.05), offer)
        top.setStretch(0, 1)
        lines = column(top, spacing=6, margins=(16, 12, 16, 14))
        for draft in found.drafts[:_SHOWN]:
            line = row(ElidedLabel(draft.profile.name), Label(draft.profile.group, Tone.MUTED))
            line.setStretch(0, 1)
            lines.addLayout(line)
        if rest := len(found.drafts[_SHOWN:]):
            lines.addLayout(row(Label(f"and {rest:,} more", Tone.MUTED), STRETCH))
        self.setLayout(lines)
