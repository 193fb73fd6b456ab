"""From an empty window to a released lock, with WordPress asked after each step."""

import time

from PySide6.QtGui import QDesktopServices

from cronloupe_core.base.profile import Secret
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.secrets import load_secret
from cronloupe_gui.shell.run_results import RunResults
from cronloupe_gui.sites.address_dialog import AddressDialog
from tests.gui.forms import fill, save
from tests.gui.site_forms import new_site, opened, paste, type_in


def add_site(app, wordpress, monkeypatch):
    """Returns the kind of password that was typed."""
    if not wordpress.login:
        app.press(new_site(app, wordpress), "Connect")
        return Secret.DATABASE
    monkeypatch.setenv("SSL_CERT_FILE", wordpress.login.tls.ca_file)
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: True)
    paste(app, wordpress.url)
    dialog = app.dialog(AddressDialog)
    app.wait(dialog.inputs["wordpress_user"].widget.isVisible)
    password = wordpress.secrets(Secret.WORDPRESS)
    type_in(dialog, {"wordpress_user": "admin", "secret.wordpress": password})
    app.press(dialog, "Continue")
    return Secret.WORDPRESS


def test_the_whole_main_job(each_way, app, wordpress, cronloupe_home, monkeypatch):
    wordpress.serve()
    secret = add_site(app, wordpress, monkeypatch)
    assert opened(app).snapshot.prefix == "wp_"
    [profile] = ProfileStore().load()
    assert (profile.name, profile.url) == ("Lab", wordpress.url)
    assert profile.prefix == ("" if wordpress.login else "wp_")
    assert load_secret(profile, secret) == wordpress.secrets(secret)
    assert sorted(app.column("Hook")) == sorted(event.hook for event in wordpress.events())

    save(app, fill(app, "Add Event…", hook="probe_ok", time="2033-05-18 03:33:20", args="[7]"))
    [event] = wordpress.events("probe_ok")
    assert (event.timestamp, event.args, event.schedule) == (2_000_000_000, [7], None)

    save(app, fill(app, "Edit…", schedule="(hourly)", args='[7, "é"]'))
    [event] = wordpress.events("probe_ok")
    assert (event.timestamp, event.args, event.schedule) == (2_000_000_000, [7, "é"], "hourly")

    app.act("Run Now")
    app.press(app.dialog(RunResults), "Close")
    app.settle()
    assert [firing.args for firing in wordpress.fired()] == [[7, "é"]]
    assert wordpress.events("probe_ok") == [event]

    app.act("Delete…")
    app.answer("Delete")
    app.settle()
    assert wordpress.events("probe_ok") == []

    app.keys("Ctrl+Z")
    app.settle()
    assert wordpress.events("probe_ok") == [event]

    take = """require_once ABSPATH . 'wp-admin/includes/class-wp-upgrader.php';
        return WP_Upgrader::create_lock($input, 10 ** 9);"""
    wordpress.set_option("core_updater.lock", str(int(time.time()) - 86400))
    assert wordpress.php(take, "auto_updater")
    app.window.open_view("Locks")
    app.refresh()
    states = dict(zip(app.column("Name"), app.column("State"), strict=True))
    assert states == {"core_updater.lock": "Stale", "auto_updater.lock": "Held"}
    for name, verb in (("core_updater", "Release"), ("auto_updater", "Force Release")):
        assert not wordpress.php(take, name)
        app.select_rows("Name", f"{name}.lock")
        app.act("Release Lock…")
        app.answer(verb)
        app.settle()
        assert f"{name}.lock" not in app.column("Name")
        assert wordpress.php(take, name)

    stored = b"".join(file.read_bytes() for file in cronloupe_home.rglob("*") if file.is_file())
    assert wordpress.secrets(secret).encode() not in stored
