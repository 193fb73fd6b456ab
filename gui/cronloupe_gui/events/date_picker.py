"""A button that drops a calendar."""

from PySide6.QtCore import QDate, Qt, Signal
from PySide6.QtGui import QTextCharFormat
from PySide6.QtWidgets import QCalendarWidget, QMenu, QToolButton, QWidgetAction

from cronloupe_gui.kit.icons import set_icon
from cronloupe_gui.kit.widgets import ToolButton, tooltip


class DatePicker(ToolButton):
    picked = Signal(str)  # As 2030-12-31.

    def __init__(self) -> None:
        super().__init__()
        set_icon(self, "calendar")
        self.setAccessibleName("Pick a date")
        self.setToolTip(tooltip("Pick a date"))
        self.calendar = QCalendarWidget()
        self.calendar.setVerticalHeaderFormat(QCalendarWidget.VerticalHeaderFormat.NoVerticalHeader)
        self.calendar.setMinimumDate(QDate(1970, 1, 2))
        for day in (Qt.DayOfWeek.Saturday, Qt.DayOfWeek.Sunday):
            self.calendar.setWeekdayTextFormat(day, QTextCharFormat())
        for name, arrow in (("prevmonth", "chevron-left"), ("nextmonth", "chevron-right")):
            turn = self.calendar.findChild(QToolButton, f"qt_calendar_{name}")
            if isinstance(turn, QToolButton):
                set_icon(turn, arrow)
        self.calendar.clicked.connect(self._pick)
        self.calendar.activated.connect(self._pick)
        self._menu = QMenu(self)
        item = QWidgetAction(self._menu)
        item.setDefaultWidget(self.calendar)
        self._menu.addAction(item)
        self.clicked.connect(self._drop)

    def show_date(self, text: str) -> None:
        self.calendar.setSelectedDate(QDate.fromString(text, Qt.DateFormat.ISODate))

    def _drop(self) -> None:
        corner = self.mapToGlobal(self.rect().bottomRight())
        corner.setX(corner.x() - self._menu.sizeHint().width())
        self._menu.popup(corner)
        self.calendar.setFocus()

    def _pick(self, date: QDate) -> None:
        self._menu.close()
        self.picked.emit(date.toString(Qt.DateFormat.ISODate))
