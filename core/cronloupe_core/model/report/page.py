"""The report as one HTML file, which loads nothing and runs nothing."""

import re
from collections.abc import Sequence
from datetime import UTC
from importlib import resources

from jinja2 import Environment, StrictUndefined

from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.history.days import LATE_SECONDS
from cronloupe_core.model.report import names, story
from cronloupe_core.model.report.appendix import NUMBER_COLUMNS, appendix
from cronloupe_core.model.report.period import MOST_ACTIONS, Letterhead, SitePeriod

_MOST_CHARS = 600


def report_page(title: str, sites: Sequence[SitePeriod], letterhead: Letterhead) -> str:
    templates = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters |= {
        "site_text": _site_text,
        "printable": printable,
        "number": "{:,}".format,
        "duration": duration,
        "every": lambda seconds: re.sub(r"^1 (\w+)$", r"\1", duration(seconds)),
        "day": names.day_name,
        "plain_name": names.plain_name,
    }
    source = (resources.files("cronloupe_resources") / "report.html").read_text("utf-8")
    return templates.from_string(source).render(
        title=title,
        sites=[(site, story.incidents(site)) for site in sites],
        letterhead=letterhead,
        story=story,
        appendix=appendix,
        NUMBER_COLUMNS=NUMBER_COLUMNS,
        UTC=UTC,
        LATE_SECONDS=LATE_SECONDS,
        MOST_ACTIONS=MOST_ACTIONS,
    )


def _site_text(text: str) -> str:
    """Masks the secrets in a text that a site wrote, and shortens it."""
    safe = printable(masked_text(text))
    return safe if len(safe) <= _MOST_CHARS else f"{safe[:_MOST_CHARS]}…"
