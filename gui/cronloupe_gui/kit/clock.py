"""Exact times, in the zone that the user chose to see."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from enum import StrEnum

from PySide6.QtCore import QObject, Signal

from cronloupe_core.base.text import EPOCH, duration
from cronloupe_gui.kit.settings import recall, remember

_SHORT_UNITS = {"second": "s", "minute": "min", "hour": "h"}
_ODD_SECONDS = re.compile(r"(minutes?) \d+ seconds?")
_UNIT = re.compile(r"\b(second|minute|hour)s?\b")


class TimeDisplay(StrEnum):
    SITE = "Site time"
    UTC = "UTC"
    LOCAL = "My time"


class _Clock(QObject):
    changed = Signal()

    display = TimeDisplay.SITE

    def restore(self) -> None:
        saved = recall("times")
        self.display = next((each for each in TimeDisplay if each == saved), TimeDisplay.SITE)

    def choose(self, display: TimeDisplay) -> None:
        self.display = display
        remember("times", display)
        self.changed.emit()

    def zone(self, site_zone: tzinfo) -> tzinfo | None:
        """None is this computer's zone, as for `datetime.astimezone`."""
        return {TimeDisplay.SITE: site_zone, TimeDisplay.UTC: UTC}.get(self.display)

    def short(self, time: float, site_zone: tzinfo, now: float) -> str:
        """For a table cell, where this year goes without saying."""
        zone = self.zone(site_zone)
        this_year = format_time(time, zone, "%Y") == format_time(now, zone, "%Y")
        return self.labelled(time, site_zone, "%b %d, %H:%M:%S" if this_year else "%Y-%m-%d %H:%M")

    def labelled(self, time: float, site_zone: tzinfo, form: str) -> str:
        """With its zone in a few letters, as in "CET" or "UTC+9". Windows would spell it out."""
        text = format_time(time, self.zone(site_zone), f"{form}\n%Z\n%z")
        if "\n" not in text:
            return text
        moment, name, offset = text.split("\n")
        if not (name.isalpha() and len(name) <= 5):
            name = f"UTC{offset[0]}{int(offset[1:3])}:{offset[3:5]}".removesuffix(":00")
        return f"{moment} {name}"

    def exact(self, time: float, site_zone: tzinfo) -> str:
        return format_time(time, self.zone(site_zone))


clock = _Clock()


def how_often(interval: int) -> str:
    words = duration(interval)
    return f"every {words.removeprefix('1 ') if words.count(' ') == 1 else words}"


def calm(words: str) -> str:
    """A duration or relative time without the seconds that follow its minutes."""
    return _ODD_SECONDS.sub(r"\1", words)


def brief(words: str) -> str:
    """A duration or relative time with short units, for a table cell: "in 2 h 5 min"."""
    return _UNIT.sub(lambda unit: _SHORT_UNITS[unit[1]], calm(words))


def _in_zone(moment: datetime, zone: tzinfo | None) -> datetime:
    try:
        return moment.astimezone(zone)
    except OSError:
        # Windows knows its own zone only from 1970 to 3000, and a queued run is at second 1.
        return moment.astimezone(datetime.now().astimezone().tzinfo)


def format_time(time: float, zone: tzinfo | None, form: str = "%Y-%m-%d %H:%M:%S %Z") -> str:
    try:
        return _in_zone(EPOCH + timedelta(seconds=time), zone).strftime(form)
    except (OverflowError, ValueError):
        # A damaged row can hold any number.
        return f"Timestamp {time}"
