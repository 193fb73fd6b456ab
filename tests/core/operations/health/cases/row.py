"""Faults of the cron row."""

from tests.core.operations.health.cases import fault, healthy


@healthy()
def a_fresh_site(patient):
    assert patient.report().headline == ("Healthy" if patient.bridge else "Partly checked")


@fault("duplicate-events", says=["2 duplicate events"], hooks=("probe_ok",))
def duplicates(patient):
    wordpress = patient.wordpress
    for delay in (-30, -20, -10):
        wordpress.schedule("probe_ok", [5], delay, "hourly")
    wordpress.schedule("probe_ok", ["5"], 500, "hourly")
    yield
    patient.run_cron()
    assert [firing.args for firing in wordpress.fired()] == [[5]]
