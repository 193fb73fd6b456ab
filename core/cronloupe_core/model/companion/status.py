"""Whether a site has the companion, going by the options that it keeps."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from cronloupe_core.base.errors import NotWordPress
from cronloupe_core.model.companion.stored import items
from cronloupe_core.model.cron.core_hooks import CORE_HOOKS
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.settings import COMPANION_OPTION, NOTED_OPTION, Settings

if TYPE_CHECKING:
    from cronloupe_core.model.site_code import SiteCode

# It renews its notes at the first start of cron after an hour.
_RENEWED_WITHIN = 3600 + 600
CODE_OPTION = "cronloupe_code"  # Too large to be fetched with the settings.
HOW_TO_INSTALL = "Install it from Site > Companion, or with 'companion install'."


class CompanionMissing(NotWordPress):
    """Uploading one with routes is the way out."""

    title = "The site needs the companion"


@dataclass(frozen=True)
class Companion:
    version: str
    is_must_use: bool
    noted_at: float | None = None  # When it last described the site's code.
    notes_digest: str = ""
    noted_plugins: frozenset[str] = frozenset()  # Those that were active then.
    damaged_files: tuple[str, ...] = ()  # Missing or altered. With any, it does nothing.
    # OPcache has kept version 1's code, which announces the version of the new file.
    runs_old_code: bool = False

    @property
    def kind(self) -> str:
        return "must-use plugin" if self.is_must_use else "plugin"

    def is_silent(self, events: Iterable[Event], now: float) -> bool:
        """Cron has run without it, as when its files were deleted by hand."""
        return self.noted_at is not None and has_cron_run(
            events, self.noted_at + _RENEWED_WITHIN, now
        )


def companion_of(settings: Settings) -> Companion | None:
    found = json_object(settings.text(COMPANION_OPTION))
    if not isinstance(found.get("version"), str):
        return None
    version = found["version"][:40]
    companion = Companion(
        version,
        bool(found.get("must_use")),
        damaged_files=tuple(map(str, items(found, "damaged")[:100])),
        runs_old_code=not is_older(version, "2") and not found.get("summarised"),
    )
    noted = json_object(settings.text(NOTED_OPTION))
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        return replace(
            companion,
            noted_at=int(noted["time"]),
            notes_digest=str(noted["digest"]),
            noted_plugins=frozenset(noted["plugins"]),
        )
    return companion


def damage_of(companion: Companion | None, code: "SiteCode | None") -> str:
    """Names the files that are missing or altered. The site's PHP knows before cron next starts."""
    noted = ", ".join(companion.damaged_files) if companion else ""
    return (code.companion_damage if code else "") or noted


def has_cron_run(events: Iterable[Event], since: float, now: float) -> bool:
    """WordPress's own events show it: each was last due one interval before its next time."""
    return any(
        event.hook in CORE_HOOKS and event.interval and since < event.time - event.interval <= now
        for event in events
    )


def is_older(version: str, than: str) -> bool:
    one, other = ([int(n) for n in re.findall(r"\d{1,9}", text)] for text in (version, than))
    return one < other


def json_object(text: str) -> dict[str, Any]:
    """Returns an empty dict if the text is not a JSON object."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}
