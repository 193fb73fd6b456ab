"""Has an edit judged by the schedules that the site registers, where its PHP can be asked."""

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.model.cron.edits import Edit
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.writing.cron_write import preview

_JUST_ASKED_SECONDS = 5


def learn_schedules(reader: SiteReader, edit: Edit) -> None:
    """Only for an edit that needs them, since it costs a page load. Call after a refresh."""
    if not reader.access.bridge:
        return
    events = reader.events()
    try:
        if any(event.schedule for event in preview(reader, edit).added):
            reader.php.refresh(events, reader.settings)
    except InvalidInput:
        # It may name a schedule that was registered a moment ago.
        reader.php.refresh(events, reader.settings, _JUST_ASKED_SECONDS)
