"""Which of a table's columns show, and how wide, in the room that there is."""

from collections.abc import Callable, Sequence
from typing import Generic

from cronloupe_gui.kit.columns import Column, R, TableSpec
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.settings import forget, recall, recall_number, remember
from cronloupe_gui.kit.theme import Tone

_SAMPLE = 1000
_PADDING = 18
_MOST_STRETCH, _MOST_SQUEEZE = 1.6, 0.7  # Of a column's usual width.


class ColumnLayout(Generic[R]):
    """Columns go by their position. What the user has chosen is remembered."""

    def __init__(self, spec: TableSpec[R]) -> None:
        self._spec = spec
        self.left_out: set[int] = set()  # By the view, which has nothing to put in them.
        self._needed: dict[int, int] = {}
        self._restore()

    @property
    def wanted(self) -> list[int]:
        """The columns that should show, whether or not there is room for them."""
        columns = range(len(self._spec.columns))
        return [at for at in columns if at not in self.left_out and self._shown[at] != "0"]

    def choose(self, at: int, shown: bool) -> None:
        self._shown[at] = str(int(shown))
        remember(self._key("shown", self._spec.columns[at]), self._shown[at])

    def choose_width(self, at: int, width: int) -> None:
        self._widths[at] = width
        remember(self._key("width", self._spec.columns[at]), width)

    def reset(self) -> None:
        forget(f"{self._spec.noun}/shown")
        forget(f"{self._spec.noun}/width")
        self._restore()

    def measure(self, rows: Sequence[R], width_of: Callable[[str], int]) -> bool:
        """Measures the leading columns. Returns whether they now need another width."""
        sample = [*rows[:_SAMPLE], *rows[_SAMPLE :: len(rows) // _SAMPLE + 1]]
        before, self._needed = self._needed, {}
        for at, column in enumerate(self._spec.columns):
            if column.leads and sample:
                cells = {column.cell(row) for row in sample}
                longest = sorted((str(cell)[:100] for cell in cells), key=len)[-5:]
                padding = _PADDING * (2 if any(isinstance(cell, Pill) for cell in cells) else 1)
                self._needed[at] = max(map(width_of, [*longest, f"{column.title}    "])) + padding
        return self._needed != before

    def fit(self, room: int, scale: float, sorted_by: int) -> dict[int, int]:
        """The widths of those that show. Others are squeezed, or go, before a leading one is."""
        columns = self._spec.columns
        usual = {at: self._usual_width(at, scale) for at in self.wanted}
        free = {at for at in usual if columns[at].grow and not self._widths[at]}
        least = {
            at: round(width * _MOST_SQUEEZE) if at in free and not columns[at].leads else width
            for at, width in usual.items()
        }
        optional = {
            at: least.pop(at) for at in self._first_to_go() if at in least and at != sorted_by
        }
        for at, width in reversed(optional.items()):
            if sum(least.values()) + width <= room:
                least[at] = width
        spare = room - sum(least.values())
        shares = {at: columns[at].grow if spare > 0 else least[at] for at in free & least.keys()}
        if spare > 0 and any(not columns[at].leads for at in shares):
            # One that has all it needs waits until the others have theirs.
            owed = {at: usual[at] - least[at] for at in shares}
            paid = min(spare / (sum(owed.values()) or 1), 1)
            least |= {at: least[at] + int(owed[at] * paid) for at in owed}
            spare = room - sum(least.values())
        total = sum(shares.values()) or 1
        return {
            at: max(width + spare * shares.get(at, 0) // total, width // 2)
            for at, width in least.items()
        }

    def _usual_width(self, at: int, scale: float) -> int:
        usual = round(self._spec.columns[at].width * scale)
        return self._widths[at] or min(self._needed.get(at, usual), round(usual * _MOST_STRETCH))

    def _first_to_go(self) -> list[int]:
        columns = self._spec.columns
        spare = [
            at
            for at, column in enumerate(columns)
            if column.gives_way or (at and not column.leads)
            if not (self._shown[at] or self._widths[at])
        ]

        def importance(at: int) -> tuple[int, ...]:
            column = columns[at]
            return not column.gives_way, column.live, column.tone is not Tone.MUTED, -at

        return sorted(spare, key=importance)

    def _restore(self) -> None:
        columns = self._spec.columns
        self._widths = [recall_number(self._key("width", each), 0) for each in columns]
        self._shown = [recall(self._key("shown", each)) for each in columns]  # Empty: if it fits.

    def _key(self, kind: str, column: Column[R]) -> str:
        return f"{self._spec.noun}/{kind}/{column.title}"
