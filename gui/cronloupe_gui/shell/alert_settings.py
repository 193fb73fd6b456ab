"""The user's choices about alerts."""

from PySide6.QtCore import QObject, Signal

from cronloupe_gui.kit.settings import recall_number, remember


class _AlertSettings(QObject):
    changed = Signal()

    @property
    def notify(self) -> bool:
        return bool(recall_number("alerts/notify", 1))

    @property
    def keep_watching(self) -> bool:
        return bool(recall_number("alerts/keep-watching", 0))

    @property
    def has_webhook(self) -> bool:
        """Known without opening the keyring, which may ask for its password."""
        return bool(recall_number("alerts/webhook", 0))

    def choose(self, *, notify: bool, keep_watching: bool, has_webhook: bool) -> None:
        remember("alerts/notify", int(notify))
        remember("alerts/keep-watching", int(keep_watching))
        remember("alerts/webhook", int(has_webhook))
        self.changed.emit()


alert_settings = _AlertSettings()
