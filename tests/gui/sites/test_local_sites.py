from cronloupe_gui.sites.import_dialog import ImportDialog
from cronloupe_gui.sites.import_preview import ImportPreview
from cronloupe_gui.sites.local_sites import LocalSitesCard
from tests.gui.site_forms import menu
from tests.lab.desktop import Desktop


def test_the_welcome_page_offers_the_sites_of_this_computer(wordpress, app, computer, monkeypatch):
    desktop = Desktop(computer, monkeypatch, "darwin", wordpress)
    desktop.local()
    desktop.xampp()
    app.workspace.load_saved()
    [card] = app.wait(lambda: app.window.welcome.findChildren(LocalSitesCard))
    assert card.accessibleName() == "2 sites on this computer"
    app.press(card, "Add…")
    app.press(app.dialog(ImportPreview), "Add 2 Sites")
    app.wait(lambda: [bool(each.snapshot) for each in app.workspace.sessions] == [True, True])
    assert {each.profile.group for each in app.workspace.sessions} == {"Local", "XAMPP"}


def test_a_computer_without_such_sites_says_so(app):
    app.workspace.load_saved()
    menu(app, "Find Sites on This Computer…")
    [note] = app.wait(lambda: app.dialog(ImportDialog).notices.notes)
    assert "No WordPress site of Local" in note.text
    assert not app.window.welcome.findChildren(LocalSitesCard)
