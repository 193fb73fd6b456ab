"""An agency's jobs on several real sites, through the window."""

from datetime import datetime
from zoneinfo import ZoneInfo

from cronloupe_core.base.profile import Environment
from cronloupe_gui.shell.companion_dialog import CompanionDialog
from cronloupe_gui.sites.compare_dialog import CompareDialog
from cronloupe_gui.sites.report_dialog import ReportDialog
from tests.gui.forms import fill, form_error, pick_file
from tests.lab.companion import install_companion, run_cron


def connect(app, wordpress, name, **fields):
    return app.connect(wordpress, name=name, is_wordpress_user=True, **fields)


def test_spreading_a_backup(app, make_wordpress):
    sites = {name: make_wordpress() for name in ("Bakery", "Florist", "Garage")}
    for name, wordpress in sites.items():
        wordpress.set_option("timezone_string", "Europe/Berlin")
        wordpress.schedule("backup", schedule="daily")
        connect(app, wordpress, name)

    def times():
        found = [wordpress.events("backup")[0].timestamp for wordpress in sites.values()]
        return [
            f"{datetime.fromtimestamp(each, ZoneInfo('Europe/Berlin')):%H:%M}" for each in found
        ]

    before = times()
    app.select(*sites)
    app.select_rows("Hook", "backup")
    form = fill(app, "Spread…", when="03:00", span="soon")
    assert "not a length of time" in form_error(app, form)
    form.span.setText("30m")
    assert "clock change" in form.outcome.text()
    form.save_button.click()
    app.answer("Move")
    app.wait(lambda: app.toast)
    app.settle()
    assert times() == ["03:00", "03:10", "03:20"]
    app.window.context.writes.undo()
    app.answer("Undo")
    app.settle()
    assert times() == before


def test_comparing_staging_with_production(app, make_wordpress):
    staging, live = make_wordpress(), make_wordpress()
    staging.schedule("feed", schedule="hourly")
    live.schedule("renewals", schedule="daily")
    connect(app, live, "Live")
    connect(app, staging, "Staging")
    app.select("Staging", "Live")
    app.site_menu("Compare…")
    dialog = app.dialog(CompareDialog)
    names = lambda: [each.name for each in dialog.table.rows]  # noqa: E731
    app.wait(lambda: names() == ["feed", "renewals"])
    dialog.table.grid.selectRow(0)
    app.wait(dialog.copy_buttons[1].isEnabled)
    assert not dialog.copy_buttons[0].isEnabled()
    app.press(dialog, "Copy to Live…")
    app.answer("Copy")
    app.wait(lambda: names() == ["renewals"])
    assert live.php("return wp_get_schedule('feed');") == "hourly"
    assert dialog.notices.notes[0].text.startswith("Live: Added feed")
    app.press(dialog, "Undo")
    app.wait(lambda: names() == ["feed", "renewals"])
    assert live.events("feed") == []


def test_compare_proposes_only_a_copy_of_the_same_site(app, make_wordpress):
    for name in ("Bakery", "Shop", "Shop 2", "Shop (staging)"):
        kind = Environment.STAGING if "staging" in name else Environment.PRODUCTION
        wordpress = make_wordpress()
        wordpress.set_option("siteurl", f"https://{wordpress.database}.example")
        connect(app, wordpress, name, group="Clients", environment=kind)
    for first, second in (("Shop (staging)", "Shop  (production)"), ("Bakery", ""), ("Shop 2", "")):
        app.select(first)
        app.site_menu("Compare…")
        dialog = app.dialog(CompareDialog)
        assert dialog.choices[1].currentText() == second
        dialog.reject()


def test_silencing_a_staging_copy(app, wordpress):
    wordpress.schedule("probe_ok", delay=-7200)
    session = connect(app, wordpress, "Staging", path=str(wordpress.path))
    app.site_menu("Silence All Jobs Until Lifted…")
    dialog = app.dialog(CompanionDialog)
    assert "WP-CLI still runs" in dialog.notes[0].text
    app.press(dialog, "Install")
    app.wait(lambda: session.snapshot.companion)
    app.answer("Silence")
    app.wait(lambda: app.window.header.hold.text() == "SILENCED")
    app.settle()
    assert session.report.headline == "Silenced"
    assert "Silenced" in app.column("Status")
    assert "Missed" not in app.column("Status")
    run_cron(wordpress)
    assert wordpress.fired() == []
    app.site_menu("Lift the Silence…")
    app.answer("Lift")
    app.wait(lambda: not session.snapshot.silence)
    run_cron(wordpress)
    assert wordpress.fired("probe_ok")


def test_a_report_on_a_group(app, make_wordpress, tmp_path):
    shop = install_companion(make_wordpress())
    shop.schedule("probe_throw", delay=-5)
    run_cron(shop)
    connect(app, shop, "Shop", group="Acme")
    connect(app, make_wordpress(), "Blog", group="Acme")
    app.site_menu("Save a Report…")
    dialog = app.dialog(ReportDialog)
    dialog.sites.setCurrentText("The group Acme")
    dialog.since.setCurrentText("whenever")
    assert "not a valid" in form_error(app, dialog)
    dialog.since.setCurrentText("30 days")
    dialog.agency.setText("Studio Nine")
    app.press(dialog, "Save…")
    (folder := tmp_path / "acme").mkdir()
    pick_file(app, folder)
    app.wait(lambda: "Saved 2 reports in acme" in app.toast)
    blog, shop = (path.read_text("utf-8") for path in sorted(folder.iterdir()))
    assert all(text in shop for text in ("report: Shop", "Studio Nine", "The probe throws"))
    assert "Shop" not in blog

    app.site_menu("Save a Report…")
    dialog = app.dialog(ReportDialog)
    dialog.sites.setCurrentText("The group Acme")
    dialog.one_file.setChecked(True)
    app.press(dialog, "Save…")
    pick_file(app, tmp_path / "acme.html")
    app.wait(lambda: "Saved acme.html" in app.toast)
    page = (tmp_path / "acme.html").read_text("utf-8")
    assert all(text in page for text in ("report: Acme", "Blog", "Shop", "Studio Nine"))
