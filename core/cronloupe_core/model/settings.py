"""The options that say what a site is, besides its events and locks."""

import html
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cached_property, lru_cache
from zoneinfo import ZoneInfo

import phpserialize

from cronloupe_core.base.errors import UnreadableData
from cronloupe_core.base.text import to_text
from cronloupe_core.model.cron.schedules import Schedule, Source
from cronloupe_core.model.options import OptionRow
from cronloupe_core.php.values import decode

# Only their `last_checked` is fetched; the rest can take hundreds of kilobytes.
UPDATE_CHECKS = tuple(f"_site_transient_update_{what}" for what in ("core", "plugins", "themes"))
PAUSED_OPTION = "wp_crontrol_paused"
SCHEDULES_OPTION = "crontrol_schedules"
MANAGER_PAUSED_OPTION = "acm_paused_events"
COMPANION_OPTION = "cronloupe_companion"
NOTED_OPTION = "cronloupe_noted"
OWN_SCHEDULES_OPTION = "cronloupe_schedules"
SILENCE_OPTION = "cronloupe_silence"
SILENCE_SEEN_OPTION = "cronloupe_silence_seen"
EXPECTATIONS_OPTION = "cronloupe_expectations"
SNOOZES_OPTION = "cronloupe_snoozes"
ALERTS_OPTION = "cronloupe_alerts"  # Its URLs count as passwords.
ALERT_STATE_OPTION = "cronloupe_alert_state"
NEXT_CHECK_OPTION = "cronloupe_next_check"
OPTION_NAMES = (
    "siteurl",
    "blogname",
    "timezone_string",
    "gmt_offset",
    "active_plugins",
    "litespeed.conf.object",
    SCHEDULES_OPTION,
    PAUSED_OPTION,
    "acm_schedules",
    MANAGER_PAUSED_OPTION,
    COMPANION_OPTION,
    NOTED_OPTION,
    OWN_SCHEDULES_OPTION,
    SILENCE_OPTION,
    SILENCE_SEEN_OPTION,
    EXPECTATIONS_OPTION,
    SNOOZES_OPTION,
    ALERTS_OPTION,
    ALERT_STATE_OPTION,
)
NETWORK_NAMES = ("active_sitewide_plugins", "litespeed.conf.object", COMPANION_OPTION)

CRONTROL = "wp-crontrol"
CRON_MANAGER = "advanced-cron-manager"


class Settings:
    def __init__(self, rows: Iterable[OptionRow]) -> None:
        wanted = {*OPTION_NAMES, *NETWORK_NAMES, *UPDATE_CHECKS}
        # The network's word on a setting comes last, and wins.
        ordered = sorted(rows, key=lambda row: row.table == "sitemeta")
        self.rows = {row.name: row for row in ordered if row.name in wanted}

    def text(self, name: str) -> str:
        return to_text(self.rows[name].value) if name in self.rows else ""

    def array(self, name: str) -> dict[int | str, object]:
        """Empty where the option is missing or damaged, as it is to WordPress."""
        with suppress(KeyError, UnreadableData):
            value = decode(self.rows[name].value)
            if isinstance(value, list):
                return dict(enumerate(value))
            if isinstance(value, dict):
                return value
        return {}

    @property
    def name(self) -> str:
        return html.unescape(self.text("blogname"))

    @property
    def url(self) -> str:
        return self.text("siteurl").strip()

    @cached_property
    def zone(self) -> tzinfo:
        if name := self.text("timezone_string").strip():
            with suppress(KeyError, ValueError, OSError):
                return ZoneInfo(name)
        with suppress(ValueError, OverflowError):
            return timezone(timedelta(minutes=round(float(self.text("gmt_offset")) * 60)))
        return UTC

    @cached_property
    def plugins(self) -> frozenset[str]:
        """The folder of each active plugin."""
        own, shared = (self.rows.get(n) for n in ("active_plugins", "active_sitewide_plugins"))
        return _folders(own.value if own else b"", 1) | _folders(shared.value if shared else b"", 0)

    def schedules(self) -> Iterator[Schedule]:
        """Those that a plugin keeps in an option. They exist only while it is active."""
        for is_active, option, source in (
            (COMPANION_OPTION in self.rows, OWN_SCHEDULES_OPTION, Source.COMPANION),
            (CRONTROL in self.plugins, SCHEDULES_OPTION, Source.CRONTROL),
            (CRON_MANAGER in self.plugins, "acm_schedules", Source.CRON_MANAGER),
        ):
            for name, fields in self.array(option).items() if is_active else ():
                if isinstance(fields, dict) and str(fields.get("interval")).isdecimal():
                    display = str(fields.get("display", name))
                    yield Schedule(str(name), display, int(str(fields["interval"])[:18]), source)


@lru_cache(maxsize=64)
def _folders(array: bytes, side: int) -> frozenset[str]:
    """Reads plugins' files from the keys (0) or the values (1). A network's sites share most."""
    # Pairs, not a dict: a site could choose keys that cannot be hashed, or that all collide.
    with suppress(ValueError, TypeError, OverflowError, RecursionError):
        if (data := array.strip()).startswith(b"a:"):
            files = (pair[side] for pair in phpserialize.loads(data, array_hook=list))
            return frozenset(to_text(f).split("/")[0] for f in files if isinstance(f, bytes))
    return frozenset()
