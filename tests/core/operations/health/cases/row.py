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


@fault("hook-flood", hooks=("warm",))
def a_flood_that_makes_the_row_too_large(patient):
    patient.wordpress.add_mu_plugin("add_action('warm', '__return_null');")
    before = patient.wordpress.option("cron")
    patient.wordpress.flood([("warm", [f"{'x' * 200}{n}"]) for n in range(3000)], delay=999_999)
    yield
    assert patient.wordpress.option("cron") == before


def with_first(member):
    return lambda row: _counted(row, 1).replace(b"{", b"{" + member, 1)


def _counted(row, more):
    return b"a:%d%b" % (int(row[2 : row.index(b":{")]) + more, row[row.index(b":{") :])


def damage(name, finding, change, delay=-5):
    def case(patient):
        wordpress = patient.wordpress
        wordpress.schedule("probe_ok", ["old.example"], delay)
        wordpress.set_option("cron", change(wordpress.option("cron")))
        yield
        patient.run_cron()
        patient.run_cron()
        assert len(wordpress.fired("probe_ok")) == 1

    case.__name__ = name
    fault(finding)(case)


damage("a_wrong_length", "unreadable-row", lambda row: row.replace(b"old.", b"newer."))
damage("a_cut_off_end", "unreadable-row", lambda row: row[:-30])
damage("a_wrong_key", "damaged-row", lambda row: row.replace(b"old.", b"new."))
damage("no_event", "damaged-row", with_first(b'i:5;a:1:{s:1:"h";a:1:{s:1:"k";s:1:"x";}}'), -900)
damage("no_group", "damaged-row", with_first(b"i:5;b:0;"))
damage("no_version", "damaged-row", lambda r: _counted(r, -1).replace(b's:7:"version";i:2;', b""))
