"""Arguments that look like secrets stay masked until the user reveals them, one event at a time."""

from PySide6.QtCore import QObject, Signal

from cronloupe_core.model.cron.masking import masked
from cronloupe_gui.kit.messages import Note, Offer
from cronloupe_gui.kit.theme import Tone


class _Secrecy(QObject):
    changed = Signal()

    _revealed: bytes | None = None

    def is_revealed(self, args: bytes) -> bool:
        return args == self._revealed

    def shown(self, args: bytes) -> bytes:
        return args if self.is_revealed(args) else masked(args)

    def notes(self, args: bytes) -> list[Note]:
        """For an inspector: the way to reveal these arguments, or to hide them again."""
        if self.is_revealed(args):
            return [Note("A secret is showing.", Tone.WARNING, (Offer("Hide", self.hide),))]
        if masked(args) is args:
            return []
        reveal = Offer("Reveal", lambda: self._reveal(args))
        return [Note("A secret is masked.", Tone.INFO, (reveal,), key=args)]

    def hide(self) -> None:
        self._reveal(None)

    def _reveal(self, args: bytes | None) -> None:
        if args != self._revealed:
            self._revealed = args
            self.changed.emit()


secrecy = _Secrecy()
