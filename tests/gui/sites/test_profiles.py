import json

import keyring
import keyring.backends.fail
import pytest

from cronloupe_core.base.profile import Environment, Profile, Scheduler, Secret, Ssh, Tls, TlsMode
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.secrets import load_secret, save_secrets
from cronloupe_gui.sites.form import ProfileForm
from cronloupe_gui.sites.passwords import PasswordNeeded
from cronloupe_gui.sites.profile_dialog import ProfileDialog
from cronloupe_gui.sites.questions import PasswordDialog
from tests.gui.forms import pick_file
from tests.gui.site_forms import empty_form, menu, new_site, opened, type_in
from tests.lab.copies import copy_options
from tests.lab.sshd import Sshd, isolate_ssh


def failed_step(app, dialog):
    return app.wait(lambda: [step for step in dialog.steps.steps if not step.ok])[0]


def test_the_form_gives_back_every_setting(qtbot):
    profile = Profile(
        "Shop", "id", "db", 3307, "/run/s", "shop", "u", "", "x_", "latin1", True,
        Tls(TlsMode.PINNED, "ca", "cert", "key", "AB"), Ssh("h", 2, "me", "id", "j"),
        "https://a.test", "web", "/srv", "php8", "none", Scheduler.CRON_CONTROL,
        "Clients", "#123456", Environment.STAGING, True,
    )  # fmt: skip
    form = ProfileForm(["Clients", "Own"])
    qtbot.addWidget(form)
    form.load(profile, {Secret.REDIS: " r "})
    assert (form.profile, form.secrets) == (profile, {Secret.REDIS: " r "})


def test_a_failure_names_its_step_and_keeps_the_form(app, wordpress):
    dialog = new_site(app, wordpress, {"secret.database": "wrong", "name": "Mine"})
    app.press(dialog, "Connect")
    step = failed_step(app, dialog)
    assert (step.name, "password" in step.detail) == ("Database", True)
    assert (dialog.isVisible(), dialog.form.profile.name, ProfileStore().load()) == (
        True,
        "Mine",
        [],
    )

    type_in(dialog.form, {"secret.database": wordpress.password})
    app.press(dialog, "Test")
    app.wait(lambda: dialog.form.profile.prefix)
    assert "Write rights" in [step.name for step in dialog.steps.steps if step.ok]
    assert (dialog.form.profile.name, dialog.form.profile.url) == ("Mine", wordpress.url)
    assert ProfileStore().load() == []

    type_in(dialog.form, {"database": "another"})
    assert (dialog.form.profile.prefix, dialog.form.profile.url) == ("", "")


def test_a_bad_field_is_shown_on_its_tab(app):
    dialog = empty_form(app)
    type_in(dialog.form, {"database": "a", "user": "b", "object_cache": "memcached"})
    app.press(dialog, "Save")
    assert "redis://" in dialog.notices.notes[0].text
    assert dialog.form.inputs["object_cache"].widget.isVisible()
    assert ProfileStore().load() == []


def test_several_installs_are_offered(app, wordpress):
    copy_options(wordpress, ["old_"])
    wordpress.sql("CREATE TABLE old_posts LIKE wp_posts")
    dialog = new_site(app, wordpress)
    app.press(dialog, "Connect")
    assert f"{wordpress.url}/old_" in app.wait(lambda: dialog.notices.notes)[0].text
    dialog.form.inputs["prefix"].widget.setCurrentIndex(0)
    app.press(dialog, "Connect")
    assert (opened(app).profile.prefix, opened(app).profile.url) == (
        "old_",
        f"{wordpress.url}/old_",
    )


def test_an_edit_keeps_the_password_and_another_copys_change(app, wordpress):
    profile = app.connect(wordpress).profile
    menu(app, "Edit Site…")
    dialog = app.dialog(ProfileDialog)
    ProfileStore().update(profile.id, group="Theirs")
    type_in(dialog.form, {"name": "Renamed"})
    app.press(dialog, "Save")
    app.wait(lambda: app.workspace.find("Renamed"))
    assert opened(app).profile.group == "Theirs"
    assert load_secret(profile, Secret.DATABASE) == wordpress.password


def test_without_a_keyring_the_password_lasts_until_quitting(app, wordpress):
    keyring.set_keyring(keyring.backends.fail.Keyring())
    app.press(new_site(app, wordpress), "Connect")
    assert "no system keyring" in app.dialog().text
    assert opened(app).snapshot.events


def test_only_the_site_in_view_prompts_and_others_go_on(app, wordpress):
    first, second, third = ProfileStore().save_all(
        wordpress.profile(name=name, id=name) for name in "abc"
    )
    save_secrets(third, wordpress.secret_values)
    app.workspace.load_saved()
    prompt = app.dialog(PasswordDialog)
    app.wait(lambda: app.workspace.find("c").snapshot and app.workspace.find("b").error)
    assert isinstance(app.workspace.find("b").error, PasswordNeeded)
    assert app.window.findChildren(PasswordDialog) == [prompt]
    prompt.password.setText(wordpress.password)
    app.press(prompt, "Continue")
    assert opened(app).profile == first
    app.wait(lambda: load_secret(first, Secret.DATABASE) == wordpress.password)

    app.select("b")
    app.press(app.view, "Enter Password…")
    prompt = app.dialog(PasswordDialog)
    prompt.password.setText(wordpress.password)
    prompt.remember.setChecked(False)
    app.press(prompt, "Continue")
    assert opened(app).profile == second
    menu(app, "Edit Site…")
    type_in(app.dialog(ProfileDialog).form, {"name": "Renamed"})
    app.press(app.dialog(ProfileDialog), "Connect")
    app.wait(lambda: app.workspace.find("Renamed"))
    assert opened(app).snapshot.events
    assert load_secret(second, Secret.DATABASE) is None


def test_a_declined_prompt_tries_no_login(app, wordpress):
    ProfileStore().save(wordpress.profile())
    app.workspace.load_saved()
    app.press(app.dialog(PasswordDialog), "Cancel")
    assert isinstance(app.wait(lambda: app.workspace.selected[0].error), PasswordNeeded)


def test_an_unknown_certificate_is_trusted_only_on_request(app, make_wordpress, make_mariadb):
    server = make_mariadb(tls=True)
    dialog = new_site(app, make_wordpress(mariadb=server), {"tls.mode": TlsMode.VERIFY.value})
    app.press(dialog, "Connect")
    app.answer("Use SSH…")
    assert dialog.form.inputs["ssh.host"].widget.isVisible()
    app.press(dialog, "Connect")
    app.answer("Trust This Certificate")
    tls = opened(app).profile.tls
    assert tls.mode is TlsMode.PINNED
    assert (
        tls.fingerprint.replace(":", "").lower()
        == server.certificates.fingerprint.replace(":", "").lower()
    )


def test_a_saved_site_can_go_without_encryption(app, wordpress):
    app.connect(wordpress, tls=Tls(TlsMode.VERIFY))
    app.press(app.view, "Choose How to Connect…")
    app.answer("Go Without Encryption")
    assert opened(app).profile.tls.mode is ProfileStore().load()[0].tls.mode is TlsMode.OFF


def test_an_unknown_host_key_is_shown_for_approval(app, wordpress, closing, monkeypatch, tmp_path):
    isolate_ssh(monkeypatch, tmp_path)
    sshd = closing(Sshd())
    session = app.connect(wordpress, ssh=sshd.ssh())
    assert session.snapshot is None
    app.press(app.view, "Check the Server's Key…")
    app.answer("Trust This Server")
    assert opened(app).snapshot.events


def test_duplicate_tag_export_and_remove(app, wordpress, memory_keyring, tmp_path):
    original = app.connect(wordpress).profile
    menu(app, "Duplicate Site")
    app.press(app.dialog(ProfileDialog), "Cancel")
    assert app.select("Lab copy").snapshot.events
    app.select("Lab", "Lab copy")
    menu(app, "Staging")
    app.wait(lambda: all(s.profile.environment is Environment.STAGING for s in app.workspace.saved))

    menu(app, "Export Sites…")
    pick_file(app, tmp_path / "sites.json")
    app.wait(lambda: "Exported 2 sites" in app.toast)
    text = (tmp_path / "sites.json").read_text(encoding="utf-8")
    assert [site["name"] for site in json.loads(text)["sites"]] == ["Lab", "Lab copy"]
    assert wordpress.password not in text

    app.select("Lab copy")
    menu(app, "Remove Site…")
    app.answer("Remove")
    app.wait(lambda: len(app.workspace.sessions) == 1)
    assert [profile.id for profile in ProfileStore().load()] == [original.id]
    assert len(memory_keyring.passwords) == 1


@pytest.mark.parametrize("start_afresh", [False, True])
def test_a_damaged_file_is_reported_and_kept(app, cronloupe_home, start_afresh):
    ProfileStore().path.write_bytes(b"[[site]\nname = 'Shop")
    app.workspace.load_saved()
    assert "sites.toml" in app.dialog().text
    app.answer("Keep It Aside and Start Afresh" if start_afresh else "Cancel")
    if start_afresh:
        assert app.dialog().title == "The damaged file was kept"
    [kept] = cronloupe_home.glob("sites*.toml")
    assert kept.read_bytes() == b"[[site]\nname = 'Shop"
    assert (kept.name != "sites.toml") is start_afresh


def test_going_to_a_site_by_keyboard(app):
    app.open_demo("Harbour Coffee")
    search = app.window.sidebar.search_box
    for text, keys, name in (
        ("blogs", ["Down", "Down"], "Field Notes"),
        ("da", ["Return"], "Daily Ledger"),
    ):
        app.keys("Ctrl+P")
        app.qtbot.keyClicks(app.window.focusWidget(), text)
        app.strike(app.window, *keys)
        assert [session.name for session in app.workspace.selected] == [name]
    assert search.text() == ""
