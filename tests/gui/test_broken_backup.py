"""From pasted folders to the client's report: a backup breaks while Cronloupe is closed."""

import json

from cronloupe_gui.shell.companion_dialog import CompanionDialog
from cronloupe_gui.shell.expect_form import ExpectForm
from cronloupe_gui.shell.run_results import RunResults
from cronloupe_gui.sites.import_preview import ImportPreview
from cronloupe_gui.sites.report_dialog import ReportDialog
from tests.gui.forms import pick_file, save
from tests.gui.site_forms import paste
from tests.lab.companion import run_cron

HOOK, ERROR = "nightly_backup", "The bucket does not exist"
PLUGIN = f"""<?php
/* Plugin Name: Safekeeping */
function safekeeping_upload() {{
    if (!get_option('safekeeping_bucket')) {{ throw new RuntimeException('{ERROR}'); }}
}}
add_action('{HOOK}', function () {{ safekeeping_upload(); }});
add_filter('pre_wp_mail', function ($_, $mail) {{
    file_put_contents(WP_CONTENT_DIR . '/mail.jsonl', json_encode($mail) . "\\n", FILE_APPEND);
    return true;
}}, 10, 2);
"""


def night_passes(wordpress):
    due = "wp_clear_scheduled_hook($input); wp_schedule_event(time() - 5, 'daily', $input);"
    wordpress.php(f"{due} delete_transient('doing_cron');", HOOK)
    run_cron(wordpress)


def mail_of(wordpress):
    file = wordpress.path / "wp-content/mail.jsonl"
    return list(map(json.loads, file.read_text("utf-8").splitlines())) if file.exists() else []


def shown(app, title):
    app.window.open_view(title)
    app.settle()


def inspector_text(app):
    return "\n".join(str(getattr(part, "text", "")) for part in app.view.inspector.parts)


def add_the_sites_and_expect_the_backup(app, sites):
    paste(app, "\n".join(str(wordpress.path) for wordpress in sites))
    app.press(app.dialog(ImportPreview), "Add 2 Sites")
    # Both folders have the same name, and each site gets its own title.
    app.wait(lambda: sorted(each.name for each in app.workspace.sessions) == ["Blog", "Shop"])
    app.wait(lambda: all(each.report for each in app.workspace.sessions))
    assert (app.view.title, app.workspace.selected) == ("All sites", [])

    app.site_menu("Expect a Job…")
    app.press(app.dialog(CompanionDialog), "Install")
    app.answer("Install")
    form = app.dialog(ExpectForm)
    assert (form.job.currentText(), form.every.text()) == (f"{HOOK}  (suggested: backup)", "1 day")
    form.email.setText("ops@example.com")
    save(app, form)
    assert sorted(app.column("Last success")) == ["", "None yet"]


def find_the_cause(app):
    app.workspace.load_saved()
    app.wait(lambda: [bool(each.report) for each in app.workspace.sessions] == [True, True])
    shown(app, "All sites")
    assert (app.column("Site")[0], app.column("State")[0]) == ("Shop", "Critical")
    assert app.column("Last run")[0] == "Exception"
    assert app.column("Last success")[0].endswith(" ago")
    app.select_rows("Site", "Shop")
    app.act("Show Health")
    app.open_problem("failing-job")
    assert app.column("What is wrong")[0].startswith("Failed its last run: Uncaught Runtime")
    assert ERROR in inspector_text(app)
    app.press(app.view, "Show the Failed Run")
    app.wait(lambda: app.column("What") == [HOOK, HOOK] and app.view.table.selected)
    app.wait(lambda: "safekeeping_upload" in inspector_text(app))


def run_it_again(app):
    shown(app, "Health")
    app.open_problem("failing-job")
    app.press(app.view, "Run Job Again…")
    app.answer("Run")
    app.press(app.dialog(RunResults), "Close")
    app.settle()
    assert app.workspace.selected[0].report.headline == "Healthy"


def save_the_report(app, path):
    app.site_menu("Save a Report…")
    dialog = app.dialog(ReportDialog)
    dialog.agency.setText("Studio Nine")
    app.press(dialog, "Save…")
    pick_file(app, path)
    app.wait(lambda: "Saved" in app.toast)
    return path.read_text("utf-8")


def test_a_backup_breaks_while_the_app_is_closed(open_app, make_wordpress, tmp_path):
    shop, blog = make_wordpress(), make_wordpress()
    shop.set_option("blogname", "Shop")
    blog.set_option("blogname", "Blog")
    shop.add_mu_plugin(PLUGIN)
    shop.set_option("safekeeping_bucket", "backups")
    shop.schedule(HOOK, schedule="daily")
    with open_app() as app:
        add_the_sites_and_expect_the_backup(app, [shop, blog])

    night_passes(shop)
    assert mail_of(shop) == []
    shop.set_option("safekeeping_bucket", None)
    night_passes(shop)
    [alert] = mail_of(shop)
    assert alert["to"] == ["ops@example.com"]
    assert alert["subject"] == f"Shop: {HOOK} (Safekeeping) has failed"
    assert ERROR in alert["message"]

    with open_app() as app:
        find_the_cause(app)
        shop.set_option("safekeeping_bucket", "backups")
        run_it_again(app)
        page = save_the_report(app, tmp_path / "report.html")
    for text in ("Studio Nine", "1 problem came up", "Nightly backup failed on", "fixed in"):
        assert text in page

    night_passes(shop)
    subjects = [mail["subject"] for mail in mail_of(shop)]
    assert subjects == [alert["subject"], f"Shop: {HOOK} (Safekeeping) has recovered"]
