import json

from cronloupe_gui.shell.companion_dialog import CompanionDialog
from cronloupe_gui.shell.expect_form import ExpectForm
from cronloupe_gui.shell.results import past_tense
from cronloupe_gui.sites.alerts_form import SiteAlertsForm
from tests.lab.companion import install_companion, run_cron


def stored(wordpress, name):
    return json.loads(wordpress.option(f"cronloupe_{name}") or "{}")


def test_one_job_is_expected_on_two_sites(app, make_wordpress):
    sites = {"Daily": make_wordpress(), "Hourly": make_wordpress()}
    for name, wordpress in sites.items():
        install_companion(wordpress).schedule("probe_ok", delay=-5, schedule=name.lower())
        run_cron(wordpress)
        app.connect(wordpress, name=name, id=name)
    app.window.open_view("Events")
    app.settle()
    app.select_rows("Hook", "probe_ok")
    app.act("Expect…")
    form = app.dialog(ExpectForm)
    assert (form.every.text(), form.grace.text()) == ("1 hour", "15 minutes")
    form.everywhere.setChecked(True)
    form.email.setText("ops@example.com")
    app.press(form, "Expect")
    app.answer("Expect")
    app.wait(lambda: any("ago" in text for text in app.column("Last success")))
    assert [stored(w, "expectations")["jobs"]["probe_ok"]["every"] for w in sites.values()] == [
        86400,
        3600,
    ]
    assert [stored(w, "alerts")["emails"] for w in sites.values()] == [["ops@example.com"]] * 2
    app.settle()
    app.site_menu("Expect a Job…")
    app.press(app.dialog(ExpectForm), "Stop Expecting")
    app.wait(lambda: not stored(sites["Hourly"], "expectations"))
    app.settle()
    app.window.open_view("All sites")
    app.settle()
    assert [bool(text) for text in app.column("Last success")].count(True) == 1


def test_the_sites_alerts_are_set_without_showing_their_urls(app, wordpress):
    app.connect(wordpress)
    app.site_menu("Alerts from the Site…")
    app.dialog(CompanionDialog).reject()
    install_companion(wordpress)
    app.refresh()
    app.site_menu("Alerts from the Site…")
    form = app.dialog(SiteAlertsForm)
    form.uses["webhook"].setChecked(True)
    form.fields["webhook"].setText("chat.example/private-part")
    app.press(form, "Save")
    assert "whole URL" in form.notices.notes[0].text
    form.fields["webhook"].setText("https://chat.example/private-part")
    app.press(form, "Save")
    app.settle()
    before = stored(wordpress, "alerts")["webhook"]
    app.site_menu("Alerts from the Site…")
    form = app.dialog(SiteAlertsForm)
    field = form.fields["webhook"]
    assert (field.text(), field.placeholderText()) == ("", "Set, at chat.example")
    form.uses["email"].setChecked(True)
    form.fields["email"].setText("ops@example.com")
    app.press(form, "Save")
    app.settle()
    assert (stored(wordpress, "alerts")["webhook"], stored(wordpress, "alerts")["emails"]) == (
        before,
        ["ops@example.com"],
    )


def test_a_test_says_what_came_of_it_and_keeps_the_form(app, wordpress):
    install_companion(wordpress).serve()
    app.connect(wordpress)
    app.site_menu("Alerts from the Site…")
    form = app.dialog(SiteAlertsForm)
    form.uses["email"].setChecked(True)
    form.fields["email"].setText("ops@example.com")
    app.press(form, "Save and Send a Test")
    app.wait(lambda: form.notices.notes)
    assert "Email to ops@example.com: handed to the site's mail" in form.notices.notes[0].text
    assert form.isVisible()
    assert form.save_button.isEnabled()
    assert app.toast == ""


def test_a_test_alert_to_several_sites_is_reported_as_sent():
    assert past_tense("Send a test alert") == "Sent a test alert"


def test_a_form_can_be_closed_once_the_site_that_failed_is_left_out(app, make_wordpress):
    for name in ("Broken", "Sound"):
        wordpress = make_wordpress()
        install_companion(wordpress).schedule("probe_ok", schedule="hourly")
        session = app.connect(wordpress, name=name, id=name)
    ExpectForm(app.window, app.window.context, [session], "probe_ok").open()
    form = app.dialog(ExpectForm)
    app.workspace.find("Broken").close()
    form.everywhere.setChecked(True)
    form.email.setText("ops@example.com")
    app.press(form, "Expect")
    app.answer("Expect")
    app.settle()
    app.answer("Close")

    form.everywhere.setChecked(False)
    app.press(form, "Expect")
    assert form.notices.notes[0].text.startswith("It is saved on Sound.")
    assert not app.window.context.writes.busy
    with app.qtbot.waitSignal(form.rejected):
        app.press(form, "Cancel")
