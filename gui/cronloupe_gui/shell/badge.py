"""A site's health as an icon and a few words."""

from cronloupe_core.model.health.finding import Report, Severity
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.theme import Tone

SEVERITY_TONES = {
    Severity.NOTICE: Tone.INFO,
    Severity.WARNING: Tone.WARNING,
    Severity.CRITICAL: Tone.BAD,
}


def health_badge(report: Report) -> Pill:
    if report.problems:
        return Pill(report.headline, SEVERITY_TONES[report.severity])
    return Pill(report.headline, Tone.GOOD if report.is_healthy else Tone.INFO)
