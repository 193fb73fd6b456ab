"""What a site's options remember of plugins that may no longer be active."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from cronloupe_core.base.text import to_text
from cronloupe_core.model.options import OptionRow

RECORD_OPTIONS = ("recently_activated", "uninstall_plugins", "auto_update_plugins")
UPDATE_CHECK = "_site_transient_update_plugins"

# Each of these options names plugins by their main file, as a key or as a value.
_MAIN_FILE = re.compile(rb's:\d{1,3}:"([^"/\\]{1,100})(?:/[^"/\\]{1,100})?\.php";')
_CHECKED = re.compile(rb's:7:"checked";a:\d+:\{([^{}]*)\}')


@dataclass(frozen=True)
class PluginRecords:
    """Plugins are named by their folder, or by their one file without ".php"."""

    remembered: frozenset[str] = frozenset()
    installed: frozenset[str] | None = None  # At WordPress's last look for updates.


def plugins_named_in(rows: Iterable[OptionRow]) -> frozenset[str]:
    return frozenset(to_text(name) for row in rows for name in _MAIN_FILE.findall(row.value))


def installed_at_update_check(row: OptionRow | None) -> frozenset[str] | None:
    """Only `checked` lists them all, and WordPress does not always save it."""
    if row and (checked := _CHECKED.search(row.value)):
        return frozenset(map(to_text, _MAIN_FILE.findall(checked[1])))
    return None
