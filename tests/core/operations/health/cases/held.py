"""Work that is late because of a hold."""

from cronloupe_core.operations.locks.hold import EndHold, Hold
from cronloupe_core.store.notes import SiteNotes
from tests.core.operations.health.cases import fault


@fault("cron-held", says=["on hold"], severity=0)
def a_hold(patient):
    site, hold = patient.site, Hold("doing_cron", 300)
    site.apply(hold)
    patient.wordpress.schedule("probe_ok", delay=-1000)
    yield
    assert patient.report().headline == "On hold"
    site.apply(EndHold(hold))
    assert "catching up" in patient.finding("cron-held").message
    assert patient.report().problems == []
    grace = 900 if patient.bridge else 300  # Longer once DISABLE_WP_CRON is known.
    SiteNotes(site.reader.journal.site).set("held until", site.now() - grace - 30)
    assert patient.ids() == []  # Its wait counts from the end of the hold.
    patient.run_cron()
