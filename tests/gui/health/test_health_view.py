import time
from unittest import mock

import pytest
from PySide6.QtWidgets import QApplication, QLabel, QToolButton

from cronloupe_gui.health.spawn_dialog import SpawnDialog
from cronloupe_gui.health.tray import Tray
from cronloupe_gui.kit.jobs import every
from cronloupe_gui.kit.messages import Note
from cronloupe_gui.kit.pill import Pill
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.shell.preferences import PreferencesDialog
from cronloupe_gui.shell.site_words import site_state
from cronloupe_gui.shell.until_form import UntilForm
from tests.lab.https import over_https
from tests.lab.webhook import WebhookServer


def open_health(app, wordpress):
    session = app.connect(wordpress, is_wordpress_user=True)
    app.window.open_view("Health")
    app.settle()
    return session


def test_a_healthy_site_shows_nothing(app, wordpress):
    session = open_health(app, wordpress)
    assert app.problems() == []
    assert app.view.table.placeholder.state.title == "No problems in what was checked"
    app.press(app.view, "Show What Was Not Checked")
    app.wait(lambda: app.column("Verdict") == ["Unknown"])
    app.view.table.clear_query()
    assert site_state(session) == Pill("Partly checked", Tone.INFO)
    session = app.connect(wordpress, path=str(wordpress.path))
    app.wait(lambda: site_state(session) == Pill("Healthy", Tone.GOOD))
    app.wait(lambda: app.view.table.placeholder.state.title == "No problems found")


def test_a_site_that_stops_loading_is_the_only_problem_over_https(app, wordpress):
    over_https(wordpress)
    for delay in (100, 200):
        wordpress.schedule("probe_ok", [], delay, "hourly")
    app.connect(wordpress)
    app.window.open_view("Health")
    app.open_problem("duplicate-events")
    broken = wordpress.add_mu_plugin("missing();")
    app.refresh()
    assert app.problems() == ["site-down"]
    broken.unlink()
    app.refresh()
    assert app.problems() == ["duplicate-events"]


def test_a_fix_is_previewed_applied_and_undone(app, wordpress):
    for delay in (100, 200):
        wordpress.schedule("probe_ok", [], delay, "hourly")
    session = open_health(app, wordpress)
    assert site_state(session).word == "1 problem"
    app.open_problem("duplicate-events")
    app.refresh()
    app.keys("Return")
    assert app.dialog().lines[0].startswith("Delete probe_ok")
    assert len(wordpress.events("probe_ok")) == 2
    app.answer("Remove")
    assert app.problems() == []
    assert len(wordpress.events("probe_ok")) == 1
    app.window.context.writes.undo()
    assert app.problems() == ["duplicate-events"]


def test_every_problem_of_a_site_is_in_sight_at_1280_by_720(app):
    shop = app.open_demo("Harbour Coffee")
    app.window.open_view("Health")
    app.wait(lambda: shop.report)
    assert app.problems() == [finding.id for finding in shop.report.findings]
    grid = app.view.table.grid
    assert grid.verticalScrollBar().maximum() == grid.horizontalScrollBar().maximum() == 0
    app.select("Harbour Coffee", "Daily Ledger")
    app.wait(app.view.inspector.isVisible)
    shown = {c.title for at, c in enumerate(app.view.table.spec.columns) if grid.columnWidth(at)}
    assert shown >= {"Site", "Job", "Verdict", "Since"}


def test_repair_and_release(app, wordpress):
    wordpress.schedule("probe_ok", ["old"])
    wordpress.set_option("cron", wordpress.option("cron").replace(b'"old"', b'"newer"'))
    wordpress.set_option("auto_updater.lock", str(int(time.time()) - 9000))
    open_health(app, wordpress)
    assert app.problems() == ["unreadable-row", "stale-locks"]
    app.open_problem("unreadable-row")
    app.act("Fix…")
    assert any('"newer"' in line for line in app.dialog().lines)
    app.answer("Repair")
    app.open_problem("stale-locks")
    app.act("Fix…")
    app.answer("Release")
    assert app.problems() == []
    assert wordpress.events("probe_ok")[0].args == ["newer"]
    assert wordpress.option("auto_updater.lock") is None


def test_links_and_ignoring(app):
    shop = app.open_demo("Harbour Coffee")
    app.window.open_view("Health")
    app.open_problem("missed-posts")
    problems = len(shop.report.problems)
    app.press(app.view.inspector, "Ignore This Problem for Good")
    app.wait(lambda: len(shop.report.problems) < problems)
    assert "missed-posts" not in app.problems()
    app.view.table.chips.choose("Ignored")
    app.open_problem("missed-posts")
    app.press(app.view.inspector, "Stop Ignoring")
    app.wait(lambda: len(shop.report.problems) == problems)
    app.view.table.clear_query()
    app.open_problem("missed-posts")
    app.press(app.view.inspector, "Snooze Its Alerts for a While…")
    app.press(app.dialog(UntilForm), "Snooze")
    app.wait(lambda: shop.report.ignored and "Snoozed" in app.toast)
    app.press(app.window.context.toast, "Undo")
    app.wait(lambda: len(shop.report.problems) == problems)
    app.open_problem("secret-arguments")
    app.press(app.view.inspector, "Show Events")
    app.settle()
    assert [row[1].hook for row in app.view.table.selected] == ["crm_push_customers"]


def test_a_secret_is_masked_until_it_is_revealed(app):
    app.open_demo("Harbour Coffee")
    app.window.open_view("Events")
    app.settle()
    app.select_rows("Hook", "crm_push_customers")

    def shown(offer):
        parts, buttons = app.view.inspector.parts, app.view.inspector.findChildren(QToolButton)
        offers = [button.text() for button in buttons if button.isVisible()]
        trees = [part for part in parts if not isinstance(part, Note)]
        return offer in offers and (repr(trees), repr(app.column("Arguments")))

    assert not any("not-a-key" in text for text in app.wait(lambda: shown("Reveal")))
    app.press(app.view.inspector, "Reveal")
    assert all("not-a-key" in text for text in app.wait(lambda: shown("Hide")))
    app.press(app.view.inspector, "Hide")
    assert not any("not-a-key" in text for text in app.wait(lambda: shown("Reveal")))


def test_the_spawn_test_and_the_cron_line(app, wordpress):
    wordpress.serve(fpm=True, basic_auth=("ann", "pw"))
    open_health(app, wordpress)
    app.act("How Cron Starts…")
    dialog = app.dialog(SpawnDialog)
    app.wait(dialog.test_button.isEnabled)
    assert "basic authentication" in dialog.result_notes.notes[0].text
    app.wait(lambda: any("would fail" in each.text() for each in dialog.findChildren(QLabel)))
    assert dialog.lines == []
    wordpress.serve()
    app.press(dialog, "Test Again")
    app.press(dialog, "Copy")
    assert f"{wordpress.url}/wp-cron.php?doing_wp_cron" in QApplication.clipboard().text()
    dialog.reject()


@pytest.mark.parametrize("has_history", [True, False])
def test_alerts_go_out_once_each_way(
    app, wordpress, closing, memory_keyring, cronloupe_home, has_history
):
    if not has_history:
        (cronloupe_home / "history.sqlite").write_bytes(b"Not a database. " * 100)
    webhook, tray, alerts = closing(WebhookServer()), app.window.findChild(Tray), []
    tray.alerted.connect(lambda alert: alerts.append(alert.title))
    open_health(app, wordpress)
    app.window.menus.open_preferences()
    dialog = app.dialog(PreferencesDialog)
    dialog.use_webhook.setChecked(True)
    dialog.url.setText("not a URL")
    app.press(dialog, "Save")
    app.wait(lambda: any("whole URL" in note.text for note in dialog.notices.notes))
    dialog.url.setText(webhook.url)
    with app.qtbot.waitSignal(dialog.accepted, timeout=60_000):
        app.press(dialog, "Save")
    assert webhook.url in memory_keyring.passwords.values()

    def is_idle():
        return tray.desktop_jobs.idle and tray.webhook_jobs.idle

    def look_twice():
        for _ in range(2):
            app.refresh()
            app.wait(is_idle)
            tray.send_due()
            app.wait(is_idle)

    wordpress.schedule("probe_ok", delay=-9000)
    look_twice()
    assert app.toast == "Lab is unhealthy."
    wordpress.php("wp_unschedule_hook('probe_ok');")
    look_twice()
    assert alerts == ["Lab is unhealthy"]
    with mock.patch("cronloupe_core.model.health.alarm.SETTLE_SECONDS", (0,)):
        look_twice()
    assert alerts == ["Lab is unhealthy", "Lab has recovered"]
    assert webhook.statuses == ["unhealthy", "recovered"]


def test_alerts_that_wait_for_a_toast_are_told_as_one(app, make_wordpress):
    toast, alerts = app.window.context.toast, []
    app.window.findChild(Tray).alerted.connect(alerts.append)
    sites = [make_wordpress(), make_wordpress()]
    for site in sites:
        site.schedule("probe_ok", delay=-9000)
    keeper = every(toast, 100, lambda: toast.say("Busy"))
    toast.say("Busy")
    for site in sites:
        app.connect(site, name=site.database)
    app.wait(lambda: sum(len(alert.sites) for alert in alerts) == 2)
    keeper.stop()
    toast.hide()
    assert app.wait(lambda: app.toast) == "2 sites have new problems."
