"""From a pasted address to an open site, with WordPress's own pages in the browser's place."""

import re
import zipfile
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox

from cronloupe_core.access.transport.tls import verifying_context
from cronloupe_core.base.profile import Secret
from cronloupe_core.fleet import authorising
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.secrets import load_secret
from cronloupe_gui.sites.address_dialog import AddressDialog
from cronloupe_gui.sites.fields import APPLICATION_PASSWORD, HTTP_PASSWORD
from cronloupe_gui.sites.profile_dialog import ProfileDialog
from tests.gui.site_forms import menu, opened, paste
from tests.lab.https import over_https, put_companion

PASSWORDS = (
    "return array_column(WP_Application_Passwords::get_user_application_passwords(1), 'name');"
)


@pytest.fixture
def pages(monkeypatch):
    """Those that the app has opened in the browser."""
    urls = []
    monkeypatch.setattr(
        QDesktopServices, "openUrl", lambda url: urls.append(bytes(url.toEncoded()).decode())
    )
    monkeypatch.setattr(authorising, "_LOOK_AGAIN_SECONDS", 0.2)
    return urls


def answer_in_browser(wordpress, page, button, auth=None):
    context = verifying_context(wordpress.login.tls.ca_file)
    with httpx.Client(verify=context, trust_env=False, auth=auth, timeout=60) as browser:
        browser.post(f"{wordpress.url}/wp-login.php", data={"log": "admin", "pwd": "admin"})
        form = browser.get(page).text
        fields = dict(parse_qsl(urlsplit(page).query))
        fields |= {"reject_url": fields["success_url"] + "?success=false", button: "1"}
        fields |= {"_wpnonce": re.search(r'name="_wpnonce" value="(\w+)"', form)[1]}
        fields |= {"action": "authorize_application_password"}
        back = browser.post(page.partition("?")[0], data=fields).headers["location"]
        assert browser.get(re.sub(r"(\d/)[\w-]+", r"\1guess", back, count=1)).status_code == 404
        return browser.get(back).text


def notes(dialog):
    return " ".join(note.text for note in dialog.notices.notes)


def test_paste_upload_approve_and_revoke(app, wordpress, pages, monkeypatch, tmp_path):
    over_https(wordpress, routes=None)
    monkeypatch.setenv("SSL_CERT_FILE", wordpress.login.tls.ca_file)
    paste(app, f"{wordpress.url}/wp-admin/")
    dialog = app.dialog(AddressDialog)
    app.wait(lambda: "needs the companion" in notes(dialog))
    dialog.save_zip(tmp_path / "companion.zip")
    assert app.wait(lambda: pages) == [f"{wordpress.url}/wp-admin/plugin-install.php?tab=upload"]

    with zipfile.ZipFile(tmp_path / "companion.zip") as archive:
        archive.extractall(wordpress.path / "wp-content/plugins")
    wordpress.php(
        "require_once ABSPATH . 'wp-admin/includes/plugin.php';"
        "activate_plugin('cronloupe-companion/cronloupe-companion.php');"
    )
    app.wait(lambda: len(pages) == 2)
    assert "Not approved" in answer_in_browser(wordpress, pages[1], "reject")
    app.wait(lambda: "not approved" in notes(dialog))
    app.press(dialog, "Continue")
    app.wait(lambda: len(pages) == 3)
    assert "Approved" in answer_in_browser(wordpress, pages[2], "approve")
    assert opened(app).snapshot.companion
    [profile] = ProfileStore().load()
    assert (profile.name, profile.url, profile.wordpress_user) == ("Lab", wordpress.url, "admin")
    assert load_secret(profile, Secret.WORDPRESS)
    assert sum(name.startswith("Cronloupe on") for name in wordpress.php(PASSWORDS)) == 1

    menu(app, "Edit Site…")
    form = app.dialog(ProfileDialog).form
    assert form.inputs["wordpress_user"].widget.isVisible()
    assert not form.inputs["database"].widget.isVisible()
    app.press(app.dialog(ProfileDialog), "Save")
    app.settle()

    menu(app, "Remove Site…")
    assert app.dialog().findChild(QCheckBox).isChecked()
    app.answer("Remove")
    app.wait(lambda: not ProfileStore().load())
    assert not any(name.startswith("Cronloupe") for name in wordpress.php(PASSWORDS))


def test_a_site_behind_basic_authentication(app, wordpress, pages, monkeypatch):
    over_https(wordpress, basic_auth=("staging", "sesame"))
    monkeypatch.setenv("SSL_CERT_FILE", wordpress.login.tls.ca_file)
    paste(app, wordpress.url)
    dialog = app.dialog(AddressDialog)
    app.wait(dialog.inputs["http_user"].widget.isVisible)
    dialog.inputs["http_user"].text, dialog.inputs["secret.http"].text = "staging", "sesame"
    app.press(dialog, "Continue")
    answer_in_browser(wordpress, app.wait(lambda: pages)[0], "approve", ("staging", "sesame"))
    assert opened(app).profile.http_user == "staging"


def test_a_closed_rest_api_gets_the_companion_first_and_a_second_password(
    app, wordpress, pages, monkeypatch
):
    over_https(wordpress, routes=None)
    wordpress.add_mu_plugin(
        "add_filter('rest_authentication_errors', fn ($e) => $e ?: (is_user_logged_in()"
        " ?: new WP_Error('guests', 'No.', ['status' => 401])), 200);"
    )
    monkeypatch.setenv("SSL_CERT_FILE", wordpress.login.tls.ca_file)
    for times in (1, 2):
        paste(app, wordpress.url)
        if times == 1:
            app.wait(lambda: "needs the companion" in notes(app.dialog(AddressDialog)))
            assert pages == []
            put_companion(wordpress)
        app.wait(lambda: pages)
        assert "Approved" in answer_in_browser(wordpress, pages.pop(), "approve")
        app.wait(lambda times=times: len(ProfileStore().load()) == times)
        app.wait(lambda times=times: len(app.workspace.sessions) == times)
        assert sum(name.startswith("Cronloupe on") for name in wordpress.php(PASSWORDS)) == times


def test_another_address_gets_neither_password(app):
    dialog = AddressDialog(app.window, app.workspace, print)
    passwords = [dialog.inputs[key] for key in (HTTP_PASSWORD, APPLICATION_PASSWORD)]
    dialog.inputs["url"].text = "https://one.example"
    for each in passwords:
        each.text = "sesame"
    dialog.inputs["url"].text = "https://two.example"
    assert [each.text for each in passwords] == ["", ""]
