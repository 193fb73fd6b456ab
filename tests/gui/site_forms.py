"""Filling in the dialogs for saved sites."""

from PySide6.QtGui import QAction

from cronloupe_gui.sites.import_dialog import ImportDialog
from cronloupe_gui.sites.profile_dialog import ProfileDialog


def menu(app, text):
    action = next(each for each in app.window.findChildren(QAction) if each.text() == text)
    assert action.isEnabled(), f"{text} is disabled"
    action.trigger()


def add_sites(app):
    menu(app, "Add Sites…")
    return app.dialog(ImportDialog)


def paste(app, text):
    dialog = add_sites(app)
    dialog.text.setPlainText(text)
    app.press(dialog, "Continue")
    return dialog


def empty_form(app):
    app.press(add_sites(app), "Enter by Hand…")
    return app.dialog(ProfileDialog)


def type_in(form, values):
    for key, text in values.items():
        form.inputs[key].text = str(text)


def new_site(app, wordpress, more=()):
    """The open dialog, with no more than a user must type."""
    dialog = empty_form(app)
    login = {
        "host": wordpress.mariadb.host,
        "port": wordpress.mariadb.port,
        "database": wordpress.database,
        "user": wordpress.user,
        "secret.database": wordpress.password,
    }
    type_in(dialog.form, login | dict(more))
    return dialog


def opened(app):
    """The selected site, once it has answered."""
    app.wait(lambda: app.workspace.selected and app.workspace.selected[0].snapshot)
    app.settle()
    return app.workspace.selected[0]
