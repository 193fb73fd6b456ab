from cronloupe_gui.sites.import_dialog import ImportDialog
from cronloupe_gui.sites.import_preview import ImportPreview
from tests.gui.site_forms import add_sites
from tests.lab.desktop import Desktop


def test_the_welcome_page_offers_the_sites_of_this_computer(wordpress, app, computer, monkeypatch):
    desktop = Desktop(computer, monkeypatch, "darwin", wordpress)
    desktop.local()
    desktop.xampp()
    app.workspace.load_saved()
    app.press(app.window.welcome, "Add 2 Sites from This Computer…")
    app.press(app.dialog(ImportPreview), "Add 2 Sites")
    app.wait(lambda: [bool(each.snapshot) for each in app.workspace.sessions] == [True, True])
    assert {each.profile.group for each in app.workspace.sessions} == {"Local", "XAMPP"}


def test_a_computer_without_such_sites_says_so(app):
    app.workspace.load_saved()
    app.press(add_sites(app), "Find on This Computer")
    [note] = app.wait(lambda: app.dialog(ImportDialog).notices.notes)
    assert "No WordPress site of Local" in note.text
    assert [offer.text for offer in app.window.welcome.state.offers] == [
        "Add Sites…",
        "Explore the Demo",
    ]
