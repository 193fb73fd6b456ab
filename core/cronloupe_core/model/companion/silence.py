"""The option by which the companion keeps a site's events and queue from running."""

import hashlib
import json
from dataclasses import dataclass

from cronloupe_core.base.text import to_bytes, to_text
from cronloupe_core.model.companion.status import companion_of, json_object
from cronloupe_core.model.companion.stored import LATEST_TIME
from cronloupe_core.model.options import OptionRow
from cronloupe_core.model.settings import SILENCE_OPTION, SILENCE_SEEN_OPTION, Settings


@dataclass(frozen=True)
class Silence:
    since: int
    address: str  # The site's `siteurl` at that time.
    is_copied: bool  # It came with another site's database, and the companion ignores it.
    has_companion: bool

    @property
    def is_on(self) -> bool:
        return self.has_companion and not self.is_copied


def place_of(database: str, prefix: str) -> str:
    """Identifies a site as Place.php does. It omits the address, which a copy often changes."""
    return hashlib.md5(to_bytes(f"{database}/{prefix}").lower(), usedforsecurity=False).hexdigest()


def silence_row(place: str, address: str, server: str, now: float) -> OptionRow:
    # In hex, so that a search and replace of the address passes over it.
    mark = {"since": int(now), "place": place, "address": to_bytes(address).hex(), "server": server}
    return OptionRow("options", SILENCE_OPTION, json.dumps(mark).encode(), "yes")


def silence_of(settings: Settings, place: str) -> Silence | None:
    if SILENCE_OPTION not in settings.rows:
        return None
    mark = json_object(settings.text(SILENCE_OPTION))
    try:
        since = min(max(int(mark["since"]), 0), LATEST_TIME)
        address = to_text(bytes.fromhex(mark["address"]))
    except (KeyError, TypeError, ValueError, OverflowError):
        since, address = 0, ""
    # Only the companion can tell that a database of the same name has come to another site.
    seen = json_object(settings.text(SILENCE_SEEN_OPTION))
    has_moved = seen.get("since") == since and bool(seen.get("is_copied"))
    is_copied = has_moved or mark.get("place") != place
    return Silence(since, address, is_copied, companion_of(settings) is not None)
