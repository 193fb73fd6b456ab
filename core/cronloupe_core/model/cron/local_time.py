"""Events set to a local time. WordPress repeats them in UTC, so a clock change moves them."""

from dataclasses import dataclass
from datetime import timedelta, tzinfo
from zoneinfo import ZoneInfo

from cronloupe_core.base.text import EPOCH
from cronloupe_core.model.cron.event import Event

_DAY = 86400


def utc_offset(time: int, zone: tzinfo | None) -> int:
    """In seconds. Without a zone, it is this computer's offset."""
    offset = (EPOCH + timedelta(seconds=time)).astimezone(zone).utcoffset()
    return int(offset.total_seconds()) if offset else 0


@dataclass(frozen=True)
class LocalTime:
    """What the operator asked for."""

    hook: str
    sig: str
    time: int
    zone: str

    def put_back(self, event: Event) -> int | None:
        """Its next run by the local clock, if nothing but a clock change has moved it."""
        interval, zone = event.interval or 0, ZoneInfo(self.zone)
        if interval <= 0 or not self.time < event.time < self.time + 3650 * _DAY:
            return None
        asked, current = utc_offset(self.time, zone), utc_offset(event.time, zone)
        since = {utc_offset(time, zone) for time in range(self.time, event.time, 14 * _DAY)}
        for offset in since - {current}:
            has_kept_step = (event.time + offset - self.time - asked) % interval == 0
            wanted = event.time + offset - current
            # On the night of the change, the wanted time may not exist.
            is_real = utc_offset(wanted, zone) == current
            if has_kept_step and is_real and (offset - current) % interval:
                return wanted
        return None
