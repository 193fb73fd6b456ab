import zipfile

from cronloupe_gui.kit.bars import Bars
from cronloupe_gui.schedules.form import ScheduleForm
from cronloupe_gui.shell.companion_dialog import CompanionDialog
from tests.gui.forms import pick_file, save
from tests.lab.companion import flood_runs, install_companion

SHOP = "Harbour Coffee"


def open_dialog(app):
    app.site_menu("Companion…")
    return app.dialog(CompanionDialog)


def show(app, title):
    app.window.open_view(title)
    app.settle()


def choose(menu, text):
    menu.setCurrentIndex(menu.findText(text))
    assert menu.currentText() == text


def test_adding_a_schedule_installs_the_companion_which_can_be_removed(app, wordpress):
    session = app.connect(wordpress, path=str(wordpress.path))
    show(app, "Schedules")
    app.act("Add Schedule…")
    app.press(app.dialog(CompanionDialog), "Install")
    form = app.dialog(ScheduleForm)
    assert "Installed" in app.toast
    form.name.setText("often")
    form.interval.setText("90")
    save(app, form)
    assert "often" in app.column("Name")
    assert wordpress.php("return wp_get_schedules()['often']['interval'];") == 90

    app.press(open_dialog(app), "Remove…")
    app.confirm("Remove")
    app.wait(lambda: not session.snapshot.companion)
    assert not list(wordpress.path.glob("wp-content/mu-plugins/cronloupe*"))


def test_a_site_without_a_folder_gets_the_zip(app, wordpress, tmp_path):
    app.connect(wordpress)
    dialog = open_dialog(app)
    assert sorted(each.text() for each in dialog.buttons.buttons()) == ["Close", "Save Zip…"]
    app.press(dialog, "Save Zip…")
    pick_file(app, tmp_path / "c.zip")
    app.wait((tmp_path / "c.zip").exists)
    assert zipfile.is_zipfile(tmp_path / "c.zip")


def test_filters_and_search_cover_the_whole_record(app, wordpress):
    flood_runs(install_companion(wordpress))
    wordpress.sql("UPDATE wp_cronloupe_runs SET hook = 'long_ago' WHERE id = 5")
    app.connect(wordpress)
    show(app, "History")
    app.wait(lambda: len(app.view.table.rows) == 1000)
    assert "older runs" in app.view.summary()
    choose(app.view.menus.result, "Any failure")
    app.wait(lambda: app.column("Kind") == ["Failed"] * 100)
    choose(app.view.menus.plugin, "P0")
    app.wait(lambda: not app.view.table.rows)
    app.press(app.view, "Show All")
    app.view.table.search_box.setText("long_")
    app.wait(lambda: app.column("What") == ["long_ago"])


def test_the_demos_story(app):
    app.open_demo(SHOP)
    show(app, "Events")
    app.wait(lambda: "Out of memory" in app.column("Last run"))
    app.select_rows("Hook", "shop_import_products")
    [chart] = app.wait(lambda: [p for p in app.view.inspector.parts if isinstance(p, Bars)])
    assert chart.heading == "Last 20 runs, 1 failed"
    assert not app.view.inspector.grab().isNull()
    app.select(SHOP, "Field Notes", "Daily Ledger")
    show(app, "Costs")
    app.wait(lambda: "Weekly Digest" in app.column("Name") and "WooCommerce" in app.column("Name"))
    assert app.column("Name")[0] == "Roastery Feed"
    assert "Daily Ledger" in app.view.table.notices.notes[0].text
    choose(app.view.grouping, "By hook")
    app.wait(lambda: app.column("Name")[0] == "shop_import_products")
