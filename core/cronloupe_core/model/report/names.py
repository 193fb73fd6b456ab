"""Names of jobs, and dates, as a site's owner would say them."""

import re
from datetime import date, tzinfo

from cronloupe_core.base.text import date_text
from cronloupe_core.model.known_plugins import KNOWN_PLUGINS

_NAMES = {
    "action_scheduler_run_queue": "Queue of background tasks",
    "backwpup_cron": "Backup",
    "publish_future_post": "Publishing of scheduled posts",
    "updraft_backup": "File backup",
    "updraft_backup_database": "Database backup",
    "wp_maybe_auto_update": "Automatic updates",
    "wp_scheduled_delete": "Emptying of the trash",
    "wp_update_plugins": "Check for plugin updates",
    "wp_update_themes": "Check for theme updates",
    "wp_version_check": "Check for WordPress updates",
}
_PREFIXES = {
    "wp",
    *KNOWN_PLUGINS,
    *(each for names in KNOWN_PLUGINS.values() for each in names[1:]),
}
_ACRONYMS = {"api", "cdn", "crm", "csv", "db", "erp", "rss", "seo", "smtp", "ssl", "url"}
_FILLERS = {"action", "cron", "event", "hook"}
# Not the calendar module's, which follow the computer's language while the report is in English.
_MONTHS = "January February March April May June July August September October November December"


def plain_name(hook: str) -> str:
    """Turns "woocommerce_cancel_unpaid_orders" into "Cancel unpaid orders"."""
    words = [word for word in re.split(r"[_\-/.:\\\s]+", hook[:120]) if word]
    if len(words) > 1 and words[0].lower() in _PREFIXES:
        del words[0]
    words = [word.upper() if word in _ACRONYMS else word for word in words]
    name = " ".join([word for word in words if word.lower() not in _FILLERS] or words)
    return _NAMES.get(hook) or name[:1].upper() + name[1:] or "A job without a name"


def day_name(time: float, zone: tzinfo, with_year: bool = False) -> str:
    day = date.fromisoformat(date_text(time, zone)[:10])
    return f"{day.day} {_MONTHS.split()[day.month - 1]}" + f" {day.year}" * with_year
