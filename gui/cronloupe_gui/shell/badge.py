"""A site's health as an icon and a few words, and when lateness begins to show."""

from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.cron.status import Status, status
from cronloupe_core.model.health.finding import Report, Severity
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.theme import Tone

# WordPress starts cron once a minute at most, so a wait of up to two is no cause for concern.
USUAL_WAIT_SECONDS = 120
SEVERITY_TONES = {
    Severity.NOTICE: Tone.INFO,
    Severity.WARNING: Tone.WARNING,
    Severity.CRITICAL: Tone.BAD,
}


def shown_status(event: Event, snapshot: Snapshot) -> Status:
    now = snapshot.now()
    found = status(event, now, snapshot.cron_disabled, snapshot.is_silenced)
    return Status.DUE if found is Status.LATE and now - event.time <= USUAL_WAIT_SECONDS else found


def health_badge(report: Report) -> Pill:
    if report.problems:
        return Pill(report.headline, SEVERITY_TONES[report.severity])
    return Pill(report.headline, Tone.GOOD if report.is_healthy else Tone.INFO)
