import shutil
from types import SimpleNamespace

import pytest
from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QPlainTextEdit

from cronloupe_core.base.profile import Profile, Ssh
from cronloupe_core.fleet.demo import demo_profiles
from cronloupe_core.fleet.importing.draft import Import, SiteDraft
from cronloupe_core.fleet.importing.sources import import_text
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_gui.kit.dialogs import Question
from cronloupe_gui.sites.address_dialog import AddressDialog
from cronloupe_gui.sites.import_preview import ImportPreview
from cronloupe_gui.sites.profile_dialog import ProfileDialog
from tests.gui.forms import pick_file
from tests.gui.site_forms import add_sites, opened, paste, type_in
from tests.lab.sshd import Sshd, isolate_ssh


def states(preview):
    return [preview.list.topLevelItem(at).text(1) for at in range(len(preview.drafts))]


def all_answered(app, number):
    sessions = lambda: app.workspace.sessions  # noqa: E731
    app.wait(lambda: len(sessions()) == number and all(each.tried_at for each in sessions()))
    return sessions()


def test_a_dropped_config_is_enough(app, wordpress):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(wordpress.path / "wp-config.php")])
    actions = Qt.DropAction.MoveAction | Qt.DropAction.CopyAction
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(QPoint(300, 300), actions, data, Qt.LeftButton, Qt.NoModifier)
        QApplication.sendEvent(app.window, event)
    assert event.dropAction() == Qt.DropAction.CopyAction
    app.press(app.dialog(ProfileDialog), "Connect")
    session = opened(app)
    assert (session.profile.path, session.profile.is_wordpress_user) == (str(wordpress.path), True)
    assert session.snapshot.code
    add_sites(app).read_paths([str(wordpress.path)])
    assert "Already saved as 'Lab'" in app.dialog(ProfileDialog).notices.notes[0].text


@pytest.mark.parametrize("text", ["{}", '"{}/wp-config.php"\n'])
def test_a_pasted_path_is_read(app, wordpress, text):
    paste(app, text.format(wordpress.path))
    app.press(app.dialog(ProfileDialog), "Connect")
    assert opened(app).profile.path == str(wordpress.path)


def test_three_pasted_folders_and_two_addresses_are_all_taken(app, make_wordpress, monkeypatch):
    monkeypatch.setattr(AddressDialog, "go", lambda dialog: None)
    folders = [str(make_wordpress().path) for _ in range(3)]
    paste(app, "\n".join(["one.example", *folders, "https://two.example/wp-admin/"]))
    app.press(app.dialog(ImportPreview), "Add 3 Sites")
    assert [session.profile.path for session in all_answered(app, 3)] == folders
    assert app.dialog(AddressDialog).inputs["url"].text == "https://one.example"
    app.press(app.dialog(AddressDialog), "Cancel")
    assert app.toast == "1 more site to add."
    app.press(app.window.context.toast, "Go On")
    assert app.dialog(AddressDialog).inputs["url"].text == "https://two.example"


def test_one_menu_entry_adds_sites(app):
    texts = [each.text() for each in app.window.menus.file.actions() if each.text()]
    assert [text for text in texts if "Export" not in text] == [
        *("Add Sites…", "Close Window", "Quit")
    ]


def test_a_pasted_network_share_is_not_read(app, wordpress):
    dialog = paste(app, f"/{wordpress.path}")
    assert "network share" in app.wait(lambda: dialog.notices.notes)[0].text


def test_what_a_pasted_config_lacks_is_asked_for_by_name(app, wordpress):
    config = (wordpress.path / "wp-config.php").read_text(encoding="utf-8")
    paste(app, config.replace(f"'{wordpress.password}'", "vault('db')"))
    dialog = app.dialog(ProfileDialog)
    assert "DB_PASSWORD" in dialog.notices.notes[0].text
    assert dialog.form.inputs["secret.database"].widget.property("invalid")
    type_in(dialog.form, {"secret.database": wordpress.password})
    app.press(dialog, "Connect")
    assert opened(app).name == "Lab"


def test_a_picked_sqlite_file(app, tmp_path):
    shutil.copy(demo_profiles()[0].sqlite_file, tmp_path / ".ht.sqlite")
    app.press(add_sites(app), "Choose Files…")
    pick_file(app, tmp_path / ".ht.sqlite")
    dialog = app.dialog(ProfileDialog)
    assert not dialog.form.inputs["host"].widget.isVisible()
    app.press(dialog, "Connect")
    assert opened(app).snapshot.events


def test_text_that_is_no_site_stays_in_the_dialog(app):
    dialog = paste(app, "hello there")
    assert app.wait(lambda: dialog.notices.notes)[0].text
    assert (dialog.isVisible(), dialog.text.toPlainText()) == (True, "hello there")


def test_a_list_is_previewed_completed_and_added(app, wordpress):
    app.connect(wordpress, prefix="")
    server, user = f"127.0.0.1;{wordpress.mariadb.port}", f"{wordpress.user};{wordpress.password}"
    paste(
        app,
        "Name;Host;Port;Database;User;Password;Prefix\n"
        f"Twin;{server};{wordpress.database};{user};\n"
        f"Whole;{server};{wordpress.database};{user};wp_\n"
        f"Partial;{server};;{user};wp_\n",
    )
    preview = app.dialog(ImportPreview)
    assert states(preview) == ["Already saved", "Ready", "Needs database"]
    type_in(preview.form, {"database": wordpress.database, "group": "Clients"})
    app.press(preview, "Use This Group, Colour and Environment for All")
    app.press(preview, "Add 2 Sites")
    assert all(session.snapshot for session in all_answered(app, 3))
    assert [(p.name, p.group) for p in ProfileStore().load()[1:]] == [
        ("Whole", "Clients"),
        ("Partial", "Clients"),
    ]
    assert app.view.title == "All sites"


def test_all_sites_of_an_ssh_account(app, make_wordpress, closing, monkeypatch, tmp_path):
    isolate_ssh(monkeypatch, tmp_path)
    sshd, sites = closing(Sshd()), [make_wordpress(), make_wordpress()]
    for name, site in zip(("one", "two"), sites, strict=True):
        shutil.copytree(site.path, tmp_path / "www" / name, symlinks=True)
    dialog = add_sites(app)
    assert not dialog.ssh["folder"].widget.isVisible()
    dialog.text.setPlainText(f"{sshd.user}@{sshd.host}:{sshd.port}")
    assert dialog.ssh["folder"].widget.isVisible()
    dialog.ssh["ssh.key_file"].text = str(sshd.key)
    dialog.ssh["folder"].text = str(tmp_path / "www")
    app.press(dialog, "Continue")
    app.answer("Trust This Server")
    app.press(app.dialog(ImportPreview), "Add 2 Sites")
    sessions = all_answered(app, 2)
    assert {session.snapshot.url for session in sessions} == {site.url for site in sites}
    assert {session.profile.ssh.port for session in sessions} == {sshd.port}


@pytest.mark.posix
def test_a_command_from_a_list_runs_only_once_it_is_allowed(app, wordpress, tmp_path):
    command = f"sh -c 'touch {tmp_path}/ran'"
    login = f"127.0.0.1,{wordpress.mariadb.port},{wordpress.database},{wordpress.user}"
    paste(
        app,
        "name,host,port,database,user,password,path,php\n"
        f"Plain,{login},{wordpress.password}\n"
        f"Own,{login},{wordpress.password},{wordpress.path},{command}\n",
    )
    question = app.dialog(Question)
    assert command in question.findChild(QPlainTextEdit).toPlainText()
    app.press(question, "Leave Out 1 Site")
    preview = app.dialog(ImportPreview)
    assert [draft.profile.name for draft in preview.drafts] == ["Plain"]
    preview.reject()

    row = f"{login},{wordpress.password},{wordpress.path},{command}"
    dialog = paste(app, f"host,port,database,user,password,path,php\n{row}")
    app.press(app.dialog(Question), "Cancel")
    assert (ProfileStore().load(), (tmp_path / "ran").exists()) == ([], False)
    app.press(dialog, "Continue")
    app.press(app.dialog(Question), "Allow")
    app.press(app.dialog(ProfileDialog), "Connect")
    app.wait((tmp_path / "ran").exists)


def test_another_ssh_port_is_another_site(app):
    live = Profile("Live", database="a", user="web", ssh=Ssh("box", 22))
    workspace = SimpleNamespace(saved=[SimpleNamespace(profile=live)])
    found = import_text("database,user,password,ssh\na,web,x,box:22\na,web,x,box:2222")
    assert states(ImportPreview(app.window, workspace, found, print)) == ["Already saved", "Ready"]


def test_sites_of_one_name_are_told_apart(app):
    profiles = [
        *(Profile("site", path=f"/srv/clients/{name}/site") for name in ("ab", "ac")),
        Profile("alone", path="/srv/clients/alone"),
        *(Profile("shop", host="db", database=name) for name in ("one", "two")),
    ]
    found = Import(tuple(map(SiteDraft, profiles)))
    preview = ImportPreview(app.window, app.workspace, found, print)
    assert [preview.list.topLevelItem(at).text(0) for at in range(5)] == [
        *("site (ab/site)", "site (ac/site)", "alone"),
        *("shop (one db:3306)", "shop (two db:3306)"),
    ]
